"""Periodic updates for expired leases, due jobs, deadlines and the like. Each sweep is safe to run concurrently."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

import structlog
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Now

from audit import sentry
from botplatform.sdk.states import PENDING_STATES, State
from jobs.database import notifications
from jobs.database.connection import is_outage, open_transaction
from jobs.lifecycle import resumption, retry_policy, transitions
from jobs.models import Effect, Job, Reason
from jobs.models.job import HAS_UNREPORTED_END

log = structlog.get_logger()

FAILED_ROW_COOLDOWN_SECONDS = 30


@dataclass
class Sweep:
    """Applies `action` in batches to the jobs that match `condition`. A row that fails does not block the others."""

    name: str
    condition: Q
    action: Callable[[QuerySet[Job]], object]
    ordering: tuple[str, ...] = ()
    batch_size: int = 500
    locks_parents: bool = False
    _cooldown_deadlines: dict[UUID, float] = field(default_factory=dict)  # By id of a failed row; time.monotonic().

    @cached_property
    def exists_sql(self) -> str:
        """SQL that tests whether any job matches. Cached, so that an idle dispatcher does not compile ORM queries."""
        sql, parameters = Job.objects.filter(self.condition).values("pk").query.sql_with_params()
        return f"EXISTS ({connection.ops.compose_sql(sql, parameters)})"  # type: ignore[attr-defined]

    def run_batch(self) -> bool:
        """Return True if the batch was full, in which case more jobs may match."""
        job_ids: list[UUID] = []
        try:
            with open_transaction():
                job_ids = self._lock_batch(Job.objects.exclude(pk__in=list(self._cooldown_deadlines)))
                self._apply_action(job_ids)
        except Exception as error:
            if is_outage(error) or not job_ids:
                raise
            self._run_individually(job_ids)
        if len(job_ids) == self.batch_size:
            return True
        # Expire cooldowns only after the backlog is done, or failing rows could fill every batch and starve the rest.
        now = time.monotonic()
        self._cooldown_deadlines = {pk: until for pk, until in self._cooldown_deadlines.items() if until > now}
        return False

    def _run_individually(self, job_ids: list[UUID]) -> None:
        for pk in job_ids:
            try:
                with open_transaction():
                    self._apply_action(self._lock_batch(Job.objects.filter(pk=pk)))
            except Exception as error:
                if is_outage(error):
                    raise
                self._cooldown_deadlines[pk] = time.monotonic() + FAILED_ROW_COOLDOWN_SECONDS
                log.error("sweep_skipped_job", sweep=self.name, job=str(pk), error=type(error).__name__)

    def _lock_batch(self, jobs: QuerySet[Job]) -> list[UUID]:
        if self.locks_parents:
            # FOR UPDATE locks, or skips, the rows on both sides of a join.
            jobs = jobs.filter(parent__state__isnull=False)
        locked = jobs.filter(self.condition).order_by(*self.ordering).select_for_update(no_key=True, skip_locked=True)
        return list(locked.values_list("pk", flat=True)[: self.batch_size])

    def _apply_action(self, job_ids: list[UUID]) -> None:
        if job_ids:
            self.action(Job.objects.filter(pk__in=job_ids))


def mark_ready(jobs: QuerySet[Job]) -> None:
    notifications.notify_transitions(set(jobs.values_list("account_id", flat=True).distinct()), ())
    # Queue age counts from run_at, not from when the job was deferred.
    jobs.update(ready=True, run_at=None, changed_at=Coalesce("run_at", "changed_at"))


def _reap_leases(jobs: QuerySet[Job]) -> None:
    transitions_by_job = {job: retry_policy.build_lost_lease_transition(job) for job in jobs.defer("payload")}
    outcomes = transitions.apply_transitions(transitions_by_job, "dispatcher")
    for job in transitions_by_job:
        state, reason = outcomes[str(job.pk)]
        fields = {"job": str(job.pk), "correlation_id": job.correlation_id, "bot": job.bot, "worker": job.worker}
        log.warning("lease_expired", **fields, state=state, reason=reason)
        if state == State.REVIEW:
            sentry.report_aborted_attempt("WorkerLost", job)


def _release_slots(jobs: QuerySet[Job]) -> None:
    jobs.update(slot_until=None)
    notifications.notify_transitions((), ())


def build_expired_lease_sweep() -> Sweep:
    return Sweep(
        "expired leases", Q(slot_until__gt=Now(), state=State.RUNNING.value, lease_expires_at__lt=Now()), _reap_leases
    )


def build_due_job_sweep() -> Sweep:
    return Sweep("due jobs", Q(run_at__lte=Now()), mark_ready, ordering=("run_at",), batch_size=2000)


def build_expired_slot_sweep() -> Sweep:
    return Sweep("expired slots", Q(slot_until__lte=Now()), _release_slots)


def build_resume_request_sweep() -> Sweep:
    return Sweep(
        "resume requests", Q(resume_requested=True) & ~Q(state=State.RUNNING.value), resumption.process_resume_requests
    )


def build_ended_child_sweep() -> Sweep:
    return Sweep("ended children", HAS_UNREPORTED_END, resumption.notify_parents, locks_parents=True)


def build_deadline_sweep() -> Sweep:
    """Fails pending jobs whose deadline has passed.

    A job with an uncertain effect is skipped until that is resolved. So is a job that was interrupted after a confirmed
    effect, because it may only need to return its result.
    """

    def fail_jobs(jobs: QuerySet[Job]) -> None:
        transition = transitions.Transition(State.FAILED, Reason.DEADLINE_PASSED)
        transitions.apply_transitions(dict.fromkeys(jobs.only("account_id"), transition), "dispatcher")

    def has_effect(*statuses: str) -> Q:
        return Q(Exists(Effect.objects.filter(job=OuterRef("pk"), status__in=statuses)))

    is_overdue = Q(deadline__lte=Now(), ended_at=None, state__in=[state.value for state in PENDING_STATES])
    # A job that a restore marked may have acted without a record, so it runs and reconciles too.
    can_fail = Q(state=State.WAITING.value) | (~has_effect("confirmed") & Q(restore=None))
    return Sweep("passed deadlines", is_overdue & can_fail & ~has_effect("uncertain"), fail_jobs)


def build_version_requeue_sweep(bot: str, version: int, account_ids: list[int]) -> Sweep:
    """Requeues the jobs that were suspended because no worker had this version."""

    def requeue_jobs(jobs: QuerySet[Job]) -> None:
        jobs.update(reason="")
        mark_ready(jobs)

    is_suspended = Q(reason=Reason.NO_WORKER_FOR_VERSION.value, bot=bot, version=version, account_id__in=account_ids)
    return Sweep("versions served again", is_suspended, requeue_jobs, batch_size=2000)
