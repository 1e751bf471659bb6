"""The Celery task that runs bots. Its name and arguments stay the same across releases."""

from typing import Any

from botplatform.celery import TASK_NAME, app
from botplatform.sdk.errors import DatabaseUnavailable
from botplatform.sdk.states import State
from jobs.execution.runner import FENCED
from jobs.worker import process

_FAILURE_STATES = (State.RETRYABLE, State.FAILED, State.REVIEW, FENCED.state)


class AttemptFailed(Exception):
    """Raised after the failure is recorded, only so that Flower shows it. It contains no job data."""


@app.task(
    name=TASK_NAME,
    shared=False,  # A project's own Celery app discovers this module too.
    acks_late=True,
    autoretry_for=(DatabaseUnavailable,),  # Raised only before the claim; after it, lease expiry recovers the job.
    max_retries=3,
    retry_backoff=1,
    retry_backoff_max=8,
    retry_jitter=True,
    throws=(AttemptFailed, DatabaseUnavailable),
)
def run_offers(offers: list[tuple[str, str, bool]], **routing: Any) -> str:
    """Each offer is (job id, single-use token, whether the job needs an isolated process)."""
    results = process.get_current_process().run_offers(offers)
    summary = ", ".join(sorted(set(map(str, results))))
    if any(result.state in _FAILURE_STATES for result in results):
        raise AttemptFailed(summary)
    return summary
