"""Selects the transition that follows an error. Nothing here reads or writes the database; error_policy.py does."""

import traceback
from dataclasses import dataclass, replace

import httpx

from botplatform.sdk.durations import format_wait
from botplatform.sdk.errors import BotFault, NeedsReview, NotAuthorized, Reject, Throttled
from botplatform.sdk.states import State
from jobs.execution.attempt import AttemptInterrupt, Claim, describe_error, sanitize_text
from jobs.execution.http.errors import HttpThrottled, get_failure_details
from jobs.execution.http.throttling import MIN_WAIT_SECONDS, clamp_wait
from jobs.execution.send_tracker import iterate_causes
from jobs.lifecycle import retry_policy, transitions
from jobs.lifecycle.transitions import Transition
from jobs.models import Reason

# The backoff for an exhausted quota may grow to this, so that MAX_DEFERRAL_COUNT retries outlast a daily quota.
MAX_QUOTA_BACKOFF_SECONDS = 3600
# A failed probe is due this long after the next probe, so that another job makes that one: the failure may be
# specific to this job.
PROBE_DELAY_MARGIN_SECONDS = 0.5


@dataclass(frozen=True)
class ServiceFailure:
    # A status or a class name, never a message: the breaker is shared by customers and outlives the job's data.
    summary: str
    is_job_scoped: bool
    retry_after_seconds: float


def find_service_failure(error: BaseException) -> ServiceFailure | None:
    """The first service failure among `error` and its causes."""
    for cause in iterate_causes(error):
        if (details := get_failure_details(cause)) and details.is_service_failure:
            response = getattr(cause, "response", None)
            summary = f"HTTP {response.status_code}" if isinstance(response, httpx.Response) else type(cause).__name__
            return ServiceFailure(summary, details.is_job_scoped, _find_retry_after_seconds(error))
    return None


def select_error_transition(job: Claim, error: BaseException) -> Transition:
    """For an error that affects neither the account nor the breaker."""
    match error:
        case AttemptInterrupt():
            return _get_interrupt_transition(error)
        case Reject():
            state, reason, detail = State.FAILED, Reason.REJECTED, error.reason
        case NeedsReview():
            state, reason, detail = State.REVIEW, Reason.NEEDS_REVIEW, error.reason
        case NotAuthorized():
            state, reason, detail = State.FAILED, Reason.NOT_AUTHORIZED, str(error)
        case BotFault():
            state, reason, detail = State.REVIEW, Reason.BOT_FAULT, str(error)
        case _:
            return _build_retry_transition(job, Reason.ERROR, error)
    return Transition(state, reason, sanitize_text(detail), error=_format_traceback(error))


def select_service_failure_transition(
    job: Claim,
    error: BaseException,
    failure: ServiceFailure,
    *,
    breaker_cooldown: float | None,
    has_uncertain_effects: bool,
) -> Transition:
    """`breaker_cooldown` is None unless the breaker was open before this failure."""
    if isinstance(error, AttemptInterrupt):
        return _get_interrupt_transition(error)
    if breaker_cooldown is not None and breaker_cooldown >= failure.retry_after_seconds:
        return transitions.build_wait_transition(
            Reason.BREAKER_OPEN,
            describe_error(error),
            error=_format_traceback(error),
            delay=breaker_cooldown + PROBE_DELAY_MARGIN_SECONDS,
        )
    # An uncertain send counts as an attempt: that bounds its resends, and an unrecoverable one goes to review now.
    if failure.retry_after_seconds and not has_uncertain_effects:
        transition = build_throttled_transition(failure.retry_after_seconds, is_job_scoped=failure.is_job_scoped)
        detail = f"{transition.detail} {describe_error(error)}"
        return replace(transition, detail=detail, error=_format_traceback(error))
    return _build_retry_transition(job, Reason.SERVICE_ERROR, error)


def compute_throttle_wait(job: Claim, error: Throttled) -> float:
    """The seconds in `error.wait`, or else the job's backoff for its number of consecutive deferrals."""
    if error.wait is not None:
        return clamp_wait(error.wait)
    if isinstance(error, HttpThrottled) and error.is_quota:
        initial_delay = max(job.initial_delay, MIN_WAIT_SECONDS)
        job = replace(job, initial_delay=initial_delay, max_delay=max(job.max_delay, MAX_QUOTA_BACKOFF_SECONDS))
    return clamp_wait(retry_policy.compute_backoff(job, job.deferral_count + 1))


def build_throttled_transition(wait_seconds: float, *, is_job_scoped: bool) -> Transition:
    """A job whose account is throttled has no delay of its own, so that `resume` releases it."""
    detail = f"The {'job' if is_job_scoped else 'account'} is throttled for {format_wait(wait_seconds)}."
    return transitions.build_wait_transition(Reason.THROTTLED, detail, delay=wait_seconds if is_job_scoped else 0)


def _build_retry_transition(job: Claim, reason: Reason, error: BaseException) -> Transition:
    transition = retry_policy.build_retry_transition(job, reason, describe_error(error), error=_format_traceback(error))
    return _apply_retry_after(transition, error)


def _get_interrupt_transition(interrupt: AttemptInterrupt) -> Transition:
    transition = interrupt.transition
    return _apply_retry_after(transition, interrupt) if transition.reason == Reason.RECONCILING else transition


def _apply_retry_after(transition: Transition, error: BaseException) -> Transition:
    return replace(transition, delay=max(transition.delay, _find_retry_after_seconds(error)))


def _find_retry_after_seconds(error: BaseException) -> float:
    """The seconds in the Retry-After header of the response that led to `error`, or 0."""
    for cause in iterate_causes(error):
        if (details := get_failure_details(cause)) and details.retry_after_seconds:
            return details.retry_after_seconds
    return 0


def _format_traceback(error: BaseException) -> str:
    return sanitize_text("".join(traceback.format_exception(error)))
