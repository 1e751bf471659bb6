"""The real engine, driven one attempt at a time from the test's own thread, with no dispatcher or broker."""

from functools import cache

from botplatform.sdk.states import PENDING_STATES
from botplatform.testing import inline_dispatcher
from jobs.execution.runtime import WorkerRuntime
from jobs.models import Job, Throttle

advance_time, reap_all_leases, run_sweeps = (
    inline_dispatcher.advance_time,
    inline_dispatcher.reap_all_leases,
    inline_dispatcher.run_sweeps,
)


@cache
def get_runtime():
    return WorkerRuntime("test", "test")


def offer_job(job):
    return inline_dispatcher.create_offer(job.id)


def run_attempt(job):
    """Run one attempt now, whatever delay was due. Returns the state that it leaves."""
    inline_dispatcher.run_attempt(get_runtime(), job.id)
    return job.state


def run_job(job):
    """Run attempts, passing over each wait, until the job ends or needs a person."""
    for _ in range(100):
        if run_attempt(job) not in PENDING_STATES:
            break
        current = load_job_row(job)
        due_at = max(
            filter(None, [current.changed_at, current.run_at, *Throttle.objects.values_list("until", flat=True)])
        )
        advance_time((due_at - current.changed_at).total_seconds())
    return job.state


def load_job_row(job):
    return Job.objects.get(pk=job.id)


def simulate_crash():
    """Call from a bot: the attempt loses its lease and writes nothing more, as if its worker had died."""
    inline_dispatcher.simulate_crash(get_runtime())
