"""An operator's declarations that a failover or a relocation of the database loses no commit."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from audit import events
from botplatform.sdk.states import State
from jobs.database import connection
from jobs.lifecycle import database_restore, transitions
from jobs.models import DatabaseIdentity, Effect, Job, Reason, Restore

# Short, because a backup taken meanwhile contains the declaration too.
PLANNED_MOVE_WINDOW = timedelta(hours=1)


@connection.open_transaction()
def declare_synchronous_standby(is_synchronous: bool, *, actor: str) -> None:
    database_restore.detect_restore()  # The declaration does not cover a failover that has already happened.
    DatabaseIdentity.objects.update(is_standby_synchronous=is_synchronous)
    events.record_event(actor, "platform.standby_declared", subject="platform", synchronous=is_synchronous)


@connection.open_transaction()
def declare_planned_move(*, actor: str) -> None:
    database_restore.detect_restore()
    DatabaseIdentity.objects.update(planned_move_until=Now() + PLANNED_MOVE_WINDOW)
    events.record_event(actor, "platform.move_planned", subject="platform")


@connection.open_transaction()
def declare_lossless(*, actor: str) -> int | None:
    """Undo the latest restore. Returns the number of jobs unmarked, or None unless that restore was detected."""
    database_restore.detect_restore()
    restore = Restore.objects.select_for_update().order_by("pk").last()
    if restore is None or not restore.cause or restore.is_lossless:
        return None
    Restore.objects.filter(pk=restore.pk).update(is_lossless=True, is_open=False, closes_at=Now())
    jobs = Job.objects.filter(restore=restore)
    _reinstate_previous_restore(jobs)
    stopped_ids = list(jobs.exclude(state=State.RUNNING).select_for_update(no_key=True).values_list("pk", flat=True))
    _clear_presumed_sends(stopped_ids, restore, actor)

    uncertain_effects = Effect.objects.filter(status=Effect.Status.UNCERTAIN, job__restore=restore)
    jobs_to_requeue = jobs.filter(state=State.REVIEW, reason=Reason.UNCERTAIN_EFFECT).exclude(
        pk__in=uncertain_effects.values("job")
    )
    transitions_by_job = dict.fromkeys(jobs_to_requeue.only("account_id"), transitions.Transition(State.QUEUED))
    jobs_to_requeue.update(attempts=0)
    unmarked_count = jobs.update(restore=None)
    transitions.apply_transitions(transitions_by_job, actor)
    events.record_event(
        actor, "platform.declared_lossless", subject="platform", cause=restore.cause, jobs=unmarked_count
    )
    return unmarked_count


def _reinstate_previous_restore(jobs: QuerySet[Job]) -> None:
    """Reassign to the previous restore those of `jobs` that it had marked, and their descendants."""
    if previous_restore := Restore.objects.filter(is_lossless=False).order_by("pk").last():
        is_bounded = previous_restore.closes_at and not previous_restore.is_open
        (jobs.filter(created_at__lte=previous_restore.closes_at) if is_bounded else jobs).update(
            restore=previous_restore
        )
        while jobs.filter(parent__restore=previous_restore).update(restore=previous_restore):
            pass


def _clear_presumed_sends(job_ids: list[UUID], restore: Restore, actor: str) -> None:
    """Set to not_applied each effect that is uncertain only because of `database_restore.mark_effect_uncertain`."""
    effects = Effect.objects.filter(
        job__in=job_ids, status=Effect.Status.UNCERTAIN, sent_at=restore.at, uncertain_since=restore.since
    )
    for job_id, customer_id, key, sends in effects.values_list("job", "job__account__customer", "key", "sends"):
        event_data = {"effect_key": key, "send": sends, "by": "operator"}
        events.record_job_events(actor, "effect.not_applied", {job_id: customer_id}, event_data)
    effects.update(status=Effect.Status.NOT_APPLIED, decided_by="operator", uncertain_since=None, changed_at=Now())
