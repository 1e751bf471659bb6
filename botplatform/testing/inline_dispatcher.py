"""Replaces the dispatcher and the clock, on whichever database is connected. It is not part of the public kit."""

from datetime import timedelta
from typing import NoReturn

from django.db.models import F, Min, Model
from django.utils import timezone

from jobs.database import functions
from jobs.execution import runner
from jobs.execution.lease import LeaseLost
from jobs.execution.runtime import WorkerRuntime
from jobs.lifecycle import sweeps
from jobs.models import Breaker, Effect, Job, QuotaUsage, RateReservation, Throttle, Wait

_TIMESTAMP_FIELDS: dict[type[Model], tuple[str, ...]] = {
    Job: ("run_at", "lease_expires_at", "slot_until", "deferred_since", "deadline", "offered_at", "offer_expires_at"),
    Effect: ("sent_at", "in_flight_until", "settles_at", "uncertain_since"),
    Throttle: ("until",),
    Breaker: ("opened_at", "probe_at", "closed_at"),
    Wait: ("began_at", "until"),
    RateReservation: ("next_at",),
    QuotaUsage: ("expires_at",),
}


def create_offer(job_id: str) -> str:
    """The token of an offer for this job, due or not."""
    Job.objects.filter(pk=job_id).update(ready=True, run_at=None)
    (offer,) = functions.offer_jobs({}, [job_id], 60)
    return offer.token


def run_attempt(runtime: WorkerRuntime, job_id: str) -> None:
    """Run one attempt now, in this thread."""
    runner.run_attempt(runtime, job_id, create_offer(job_id))


def advance_time(seconds: float) -> None:
    """Move every stored timestamp `seconds` into the past."""
    for model, names in _TIMESTAMP_FIELDS.items():
        model._default_manager.update(**{name: F(name) - timedelta(seconds=seconds) for name in names})


def reap_all_leases() -> None:
    """Expire every lease, and run the sweep."""
    Job.objects.filter(state="running").update(lease_expires_at=F("changed_at"))
    sweeps.build_expired_lease_sweep().run_batch()


def simulate_crash(runtime: WorkerRuntime) -> NoReturn:
    """Call from a bot. Its leases are reaped first, so that its `finally` blocks can write nothing either."""
    runtime.database_executor.run_call(reap_all_leases)
    for lease in runtime.leases:
        lease.is_lost = True
    raise LeaseLost


def run_sweeps() -> None:
    """Run the dispatcher's sweeps of due jobs, ended children, resume requests and deadlines."""
    for build_sweep in (
        sweeps.build_due_job_sweep,
        sweeps.build_ended_child_sweep,
        sweeps.build_resume_request_sweep,
        sweeps.build_deadline_sweep,
    ):
        while build_sweep().run_batch():
            pass


def advance_to_next_job() -> str | None:
    """Advance the time until some job may start, and return its id. None if all have ended or need a person."""
    run_sweeps()
    jobs = Job.objects.filter(account__paused=False)
    job = jobs.filter(ready=True).order_by("position").first() or jobs.exclude(run_at=None).order_by("run_at").first()
    if job is None:
        return None
    now = timezone.now()
    block_end_times = [
        *Throttle.objects.values_list("until", flat=True),
        Breaker.objects.aggregate(at=Min("probe_at"))["at"],
    ]
    if wait_seconds := (max(filter(None, [now, job.run_at, *block_end_times])) - now).total_seconds():
        advance_time(wait_seconds)
    return str(job.pk)
