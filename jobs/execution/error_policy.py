"""Records an attempt's result with the circuit breaker, the account and Sentry, and returns the job's transition.

error_transitions.py selects the transition. This module does the database reads and writes around that decision.
"""

import traceback
from collections.abc import Callable
from dataclasses import replace

import sentry_sdk
from django.db.models import F

from accounts import pausing
from accounts.block_reasons import AccountBlockReason
from audit import sentry
from botplatform.sdk.errors import AccountBlocked, NeedsReview, NotAuthorized, Reject, Throttled
from botplatform.sdk.states import State
from jobs.execution import error_transitions
from jobs.execution.attempt import AttemptInterrupt, RunningAttempt, sanitize_text
from jobs.execution.error_transitions import ServiceFailure
from jobs.execution.http.errors import HttpReject, HttpThrottled, PlatformAccountBlocked
from jobs.lifecycle import transitions
from jobs.lifecycle.transitions import Transition
from jobs.limits import circuit_breaker, client_error_streaks, rate_limits
from jobs.models import Attempt, Effect, Reason
from jobs.models.limits import get_scope_key

MAX_DEFERRAL_COUNT = 50
MAX_DEFERRAL_SECONDS = 24 * 3600

# These determine the transition even if a service failure caused them.
_OVERRIDING_ERRORS = (Throttled, AccountBlocked, Reject, NeedsReview)
# These are normal outcomes, so they are not reported to Sentry.
_EXPECTED_ERRORS = (AttemptInterrupt, Reject, NeedsReview, NotAuthorized)


def handle_success(attempt: RunningAttempt, result: str) -> Transition:
    _record_service_response(attempt)
    return Transition(State.SUCCEEDED, result=result)


def handle_error(attempt: RunningAttempt, error: BaseException) -> Transition:
    if not isinstance(error, _OVERRIDING_ERRORS) and (failure := error_transitions.find_service_failure(error)):
        return _handle_service_failure(attempt, error, failure)
    streak_status = error.streak_status if isinstance(error, HttpReject) else None
    if attempt.has_service_response:
        _record_service_response(attempt, resets_streak=streak_status is None)
    match error:
        case Throttled():
            return _handle_throttling(attempt, error)
        case PlatformAccountBlocked():
            return _block_account(attempt, sanitize_text(error.reason), error.block_reason, error.missing_name)
        case AccountBlocked():
            return _block_account(attempt, sanitize_text(error.reason), AccountBlockReason.RAISED_BY_BOT)
        case HttpReject() if streak_status:
            is_streak_complete = _record_client_error(attempt, streak_status)
            if is_streak_complete and streak_status == 403:
                job_count = client_error_streaks.CLIENT_ERROR_STREAK_LENGTH
                detail = f"{job_count} consecutive jobs received HTTP 403. {sanitize_text(error.reason)}"
                return _block_account(attempt, detail, AccountBlockReason.FORBIDDEN)
    if not isinstance(error, _EXPECTED_ERRORS):
        _report_to_sentry(attempt, error)
    return error_transitions.select_error_transition(attempt.job, error)


def is_service_failure(error: BaseException) -> bool:
    return error_transitions.find_service_failure(error) is not None


def apply_deferral_limit(attempt: RunningAttempt, transition: Transition) -> Transition:
    """A deferral does not count as an attempt, so consecutive deferrals are limited in number and in duration."""
    job = attempt.job
    deferral_count = 1 if attempt.checkpoint_timings else job.deferral_count + 1
    deferred_seconds = 0.0
    if deferral_count > 1 and job.deferred_since:
        deferred_seconds = attempt.get_min_database_time() - job.deferred_since
    if deferral_count >= MAX_DEFERRAL_COUNT or (
        deferred_seconds > MAX_DEFERRAL_SECONDS and not _has_requested_wait(attempt, transition)
    ):
        detail = f"The job was deferred {deferral_count} consecutive times. {transition.detail}"
        return replace(transition, state=State.REVIEW, reason=Reason.HELD_TOO_LONG, detail=detail)
    return replace(transition, deferral_count=deferral_count)


def _has_requested_wait(attempt: RunningAttempt, transition: Transition) -> bool:
    """Whether a service or the bot requested any of the job's consecutive waits. Those may be of any length."""
    throttled_attempts = Attempt.objects.filter(
        job_id=attempt.lease.job_id, ended_at__gte=F("job__deferred_since"), category=Reason.THROTTLED
    )
    return transition.reason == Reason.THROTTLED or _run_fenced(attempt, throttled_attempts.exists)


def _handle_service_failure(attempt: RunningAttempt, error: BaseException, failure: ServiceFailure) -> Transition:
    breaker_cooldown = None
    if not failure.is_job_scoped:
        breaker_cooldown = _record_breaker_failure(attempt, failure)
        if failure.retry_after_seconds:
            _throttle_account(attempt, failure.retry_after_seconds)
    elif attempt.has_service_response:
        _record_service_response(attempt)
    transition = error_transitions.select_service_failure_transition(
        attempt.job,
        error,
        failure,
        breaker_cooldown=breaker_cooldown,
        # It matters only with Retry-After, so other failures skip the query.
        has_uncertain_effects=failure.retry_after_seconds > 0 and _has_uncertain_effects(attempt),
    )
    is_deferral = transition.state == State.WAITING and not isinstance(error, AttemptInterrupt)
    return apply_deferral_limit(attempt, transition) if is_deferral else transition


def _handle_throttling(attempt: RunningAttempt, error: Throttled) -> Transition:
    wait_seconds = error_transitions.compute_throttle_wait(attempt.job, error)
    is_job_scoped = isinstance(error, HttpThrottled) and error.is_job_scoped
    if not is_job_scoped:
        _throttle_account(attempt, wait_seconds)
    transition = error_transitions.build_throttled_transition(wait_seconds, is_job_scoped=is_job_scoped)
    return apply_deferral_limit(attempt, transition)


def _has_uncertain_effects(attempt: RunningAttempt) -> bool:
    uncertain_effects = Effect.objects.filter(job_id=attempt.lease.job_id, status=Effect.Status.UNCERTAIN)
    return _run_fenced(attempt, uncertain_effects.exists)


def _record_breaker_failure(attempt: RunningAttempt, failure: ServiceFailure) -> float | None:
    return _run_fenced(
        attempt,
        lambda: circuit_breaker.record_failure(
            attempt.policy.account, is_probe=attempt.job.is_probe, error=failure.summary, job_id=attempt.lease.job_id
        ),
    )


def _throttle_account(attempt: RunningAttempt, wait_seconds: float) -> None:
    scope = get_scope_key(attempt.policy.account)
    _run_fenced(attempt, lambda: rate_limits.throttle_scope(scope, Reason.THROTTLED, wait_seconds))


def _block_account(
    attempt: RunningAttempt, detail: str, block_reason: AccountBlockReason, missing_name: str = ""
) -> Transition:
    """The account's row outlives the job's data, so `pause_reason` holds no text from the bot or the service."""
    account = attempt.policy.account

    def block_unless_secrets_changed() -> None:
        client_error_streaks.reset_client_error_streak(account)
        cause = f"{block_reason} {missing_name!r}" if missing_name else block_reason
        pause_reason = f"{cause}; see job {attempt.lease.job_id}."
        pausing.block_account(account.pk, pause_reason, attempt.first_policy.ciphertexts, block_reason=block_reason)

    _run_fenced(attempt, block_unless_secrets_changed)
    return transitions.build_wait_transition(Reason.ACCOUNT_BLOCKED, detail, error=detail)


def _record_client_error(attempt: RunningAttempt, status: int) -> bool:
    return _run_fenced(
        attempt, lambda: client_error_streaks.record_client_error(attempt.policy.account, status, attempt.lease.job_id)
    )


def _record_service_response(attempt: RunningAttempt, *, resets_streak: bool = True) -> None:
    def reset_failure_counts() -> None:
        circuit_breaker.record_success(attempt.policy.account, is_probe=attempt.job.is_probe)
        if resets_streak:
            client_error_streaks.reset_client_error_streak(attempt.policy.account)

    if attempt.job.has_recent_failures or attempt.job.is_probe:
        _run_fenced(attempt, reset_failure_counts)


def _report_to_sentry(attempt: RunningAttempt, error: BaseException) -> None:
    job = attempt.job
    if not sentry_sdk.is_initialized() or (job.execution_count > 1 and _is_already_reported(attempt, error)):
        return
    sentry_sdk.capture_exception(error, tags=sentry.get_job_tags(job), fingerprint=["{{ default }}", job.bot])


def _is_already_reported(attempt: RunningAttempt, error: BaseException) -> bool:
    """Whether an earlier attempt of the job, on any worker, raised the same exception class at the same line."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    source_location = sanitize_text(f'File "{frame.filename}", line {frame.lineno},')
    matching_attempts = Attempt.objects.filter(
        job_id=attempt.lease.job_id, category__in=(Reason.ERROR, Reason.BOT_FAULT), error__contains=source_location
    ).filter(error__contains=type(error).__name__)
    return _run_fenced(attempt, matching_attempts.exists)


def _run_fenced[T](attempt: RunningAttempt, database_call: Callable[[], T]) -> T:
    """Commits before the transition frees the job's slot, so the next job sees the new breaker, throttle or block."""
    return attempt.runtime.database_executor.run_fenced(attempt.lease, database_call)
