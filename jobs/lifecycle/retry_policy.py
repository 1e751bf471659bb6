"""When a failed attempt is retried. jobs/execution/error_transitions.py decides which errors are retryable."""

import random
from dataclasses import replace
from typing import Any, Protocol

from botplatform.sdk.states import State
from jobs.lifecycle.transitions import Transition
from jobs.models import Reason

JITTER_RATIO = 0.25


class RetryState(Protocol):
    attempts: int
    lost_leases: int
    initial_delay: float
    max_delay: float


def compute_backoff(job: RetryState, failure_count: int) -> float:
    """Exponential backoff with jitter. The result is always between `initial_delay` and `max_delay`."""
    exponential_delay = job.initial_delay * 2 ** min(max(failure_count - 1, 0), 60)
    jittered_delay = min(exponential_delay, job.max_delay / (1 + JITTER_RATIO)) * random.uniform(1, 1 + JITTER_RATIO)
    return max(jittered_delay, job.initial_delay)


def build_retry_transition(job: RetryState, reason: Reason, detail: str = "", **fields: Any) -> Transition:
    """For a failed attempt. The SQL overrides it with `review` if `max_attempts` is reached."""
    detail = detail or reason.label
    return Transition(State.RETRYABLE, reason, detail, delay=compute_backoff(job, job.attempts), **fields)


def build_lost_lease_transition(job: RetryState) -> Transition:
    transition = build_retry_transition(job, Reason.LEASE_LOST, abandoned=True, lease_lost=True)
    # No backoff the first time: the job is unlikely to be the cause, and has already waited for its lease to expire.
    return transition if job.lost_leases else replace(transition, delay=0)
