"""Applies the rate limits, throttles and circuit breaker of an attempt's account and service to each of its calls."""

import threading
import time
from typing import NoReturn

from accounts import policy_version
from botplatform.sdk.errors import BotFault
from jobs.database import functions
from jobs.execution.attempt import RunningAttempt
from jobs.execution.error_policy import apply_deferral_limit
from jobs.execution.lease import LeaseLost, read_clock
from jobs.lifecycle import transitions
from jobs.limits import rate_limits
from jobs.models import Reason
from jobs.models.limits import get_breaker_key, get_scope_key

# A longer wait suspends the job. If that would discard calls made since the last checkpoint, MAX_WAIT_SECONDS applies.
MAX_IDLE_WAIT_SECONDS = 2.0
MAX_WAIT_SECONDS = 300.0
MAX_MISSED_RESERVATIONS = 5
# A throttle or an open breaker that another job caused is detected within this time, with one query per process.
BLOCKED_SCOPES_TTL_SECONDS = 0.05
# While a job waits for a throttle to end, it notices `resume` and cancellation this often.
THROTTLE_POLL_SECONDS = 1.0


class BlockedScopeCache:
    """This process's latest result of sql/jobs_list_blocked_scopes.sql."""

    def __init__(self) -> None:
        self.refreshed_at = 0.0
        self.reasons_by_scope: dict[str, str] = {}

    def is_stale(self, known_at: float = 0) -> bool:
        return read_clock() - max(self.refreshed_at, known_at) > BLOCKED_SCOPES_TTL_SECONDS

    def refresh_if_stale(self) -> None:
        if self.is_stale():
            self.reasons_by_scope, self.refreshed_at = (
                functions.list_blocked_scopes(),
                read_clock(),
            )


_blocked_scopes = BlockedScopeCache()


def get_remaining_seconds(attempt: RunningAttempt) -> float:
    return min(attempt.lease.deadline, attempt.send.deadline if attempt.send else float("inf")) - read_clock()


class RateLimiter:
    def __init__(self, attempt: RunningAttempt) -> None:
        self._attempt = attempt
        self._first_call_expires_at: float | None = None  # Set by reserve_first_call, and consumed by acquire_calls.
        self._claimed_at = read_clock()
        self._throttled_until = 0.0
        self._cached_rules: tuple[str, rate_limits.RateLimitRules] | None = None  # With their policy version.
        self._thread_reservation = threading.local()  # A bot may call from several threads.

    @property
    def _rules(self) -> rate_limits.RateLimitRules:
        policy = self._attempt.policy
        if not self._cached_rules or self._cached_rules[0] != policy.version:
            self._cached_rules = policy.version, rate_limits.RateLimitRules.from_account(policy.account)
        return self._cached_rules[1]

    @property
    def has_rate_limits(self) -> bool:
        return bool(self._rules.scope_limits)

    def suspend_if_long_wait(self) -> None:
        """Call before work that a suspension would discard, such as an effect's `prepare`. Reserves nothing."""
        if self._rules.scope_limits:
            reservation, _ = self._reserve_calls(1, 1, should_reserve=False)
            if reservation.wait_seconds > self._compute_max_wait():
                self._suspend_job(reservation)

    def reserve_first_call(self, has_prepared: bool) -> None:
        """Wait for the reservation of an effect's first call, before its intent is written."""
        if has_prepared:
            self._attempt.calls_since_checkpoint += 1
        if self._rules.scope_limits:
            charged_count = 1 if self._first_call_expires_at is None else 0
            self._first_call_expires_at = self._wait_for_reservation(1, charged_count)
        while self._wait_if_blocked() and self._rules.scope_limits:
            self._first_call_expires_at = self._wait_for_reservation(1, charged_count=0)

    def discard_reservation(self) -> None:
        self._first_call_expires_at = None

    def acquire_calls(self, calls: int = 1) -> None:
        """Block until the calls may be sent, then check that the lease is still valid."""
        self._attempt.check_may_continue()
        if self._rules.scope_limits:
            if calls > self._rules.max_call_count:
                raise BotFault(
                    f"ctx.pace({calls}) exceeds the smallest rate limit, of {self._rules.max_call_count} calls per "
                    "period. Split the calls into smaller batches."
                )
            expires_at, self._first_call_expires_at = self._first_call_expires_at, None
            if expires_at is None or calls > 1 or read_clock() > expires_at:
                # reserve_first_call has already charged its call to the quotas.
                charged_count = calls if expires_at is None else calls - 1
                expires_at = self._wait_for_reservation(calls, charged_count)
            self._thread_reservation.expires_at = expires_at
        while self._wait_if_blocked() and self._rules.scope_limits:
            self._thread_reservation.expires_at = self._wait_for_reservation(calls, charged_count=0)
        self._attempt.check_lease()
        self._attempt.calls_since_checkpoint += 1

    def renew_expired_reservation(self) -> None:
        """Call between `acquire_calls` and the request's first byte, so that a late request causes no burst."""
        if read_clock() > self._thread_reservation.expires_at:
            self._thread_reservation.expires_at = self._wait_for_reservation(1, charged_count=0)

    def throttle_account(self, wait_seconds: float) -> None:
        """A response reported an exhausted limit. The attempt continues, and its next call waits for the reset."""
        attempt = self._attempt
        attempt.run_fenced(
            lambda: rate_limits.throttle_scope(get_scope_key(attempt.policy.account), Reason.THROTTLED, wait_seconds)
        )
        self._throttled_until = max(self._throttled_until, read_clock() + wait_seconds)

    def _wait_if_blocked(self) -> bool:
        """Apply an open breaker or a throttle. True if it slept, so that a rate reservation has expired."""
        attempt = self._attempt
        is_throttled = read_clock() < self._throttled_until
        if not attempt.send:
            if _blocked_scopes.is_stale(self._claimed_at):
                attempt.runtime.database_executor.run_call(_blocked_scopes.refresh_if_stale)
            if _blocked_scopes.reasons_by_scope and _blocked_scopes.refreshed_at > self._claimed_at:
                account = attempt.policy.account
                if not attempt.job.is_probe and get_breaker_key(account) in _blocked_scopes.reasons_by_scope:
                    self._defer_job(Reason.BREAKER_OPEN)
                is_throttled |= get_scope_key(account) in _blocked_scopes.reasons_by_scope
        return is_throttled and self._wait_for_throttle()

    def _wait_for_throttle(self) -> bool:
        """True if it slept. A longer wait defers the job, except in a send: that would leave its effect uncertain."""
        attempt, deadline, has_slept = self._attempt, read_clock() + self._compute_max_wait(), False
        while wait_seconds := attempt.runtime.database_executor.run_call(
            lambda: rate_limits.get_throttle_seconds(attempt.policy.account)
        ):
            if read_clock() + wait_seconds > deadline:
                if attempt.send:
                    break
                self._defer_job(Reason.THROTTLED)
            time.sleep(min(wait_seconds, THROTTLE_POLL_SECONDS))
            attempt.check_may_continue()
            has_slept = True
        return has_slept

    def _defer_job(self, reason: Reason) -> NoReturn:
        self._attempt.stop_with(
            apply_deferral_limit(self._attempt, transitions.build_wait_transition(reason, reason.label))
        )

    def _wait_for_reservation(self, calls: int, charged_count: int) -> float:
        """Reserve `calls`, charge `charged_count` of them to the quotas, and sleep until the reserved time.

        Returns the reservation's expiry time. If `sleep` overshoots that, reserve again, to avoid a burst.
        """
        missed_count = 0
        while True:
            reservation, requested_at = self._reserve_calls(calls, charged_count, should_reserve=True)
            if not reservation.is_reserved and reservation.wait_seconds > self._compute_max_wait():
                self._suspend_job(reservation)
            time.sleep(reservation.wait_seconds)
            if reservation.is_reserved:
                expires_at = requested_at + reservation.wait_seconds + self._rules.tolerance_seconds
                # If the database's latency exceeds `tolerance_seconds`, every reservation expires.
                if missed_count == MAX_MISSED_RESERVATIONS:
                    return read_clock() + self._rules.tolerance_seconds
                if read_clock() <= expires_at:
                    return expires_at
                charged_count, missed_count = 0, missed_count + 1
            self._attempt.check_may_continue()

    def _reserve_calls(
        self, calls: int, charged_count: int, should_reserve: bool
    ) -> tuple[functions.Reservation, float]:
        lease = self._attempt.lease
        arguments = (
            lease.job_id,
            lease.id,
            self._rules.scope_limits,
            calls,
            charged_count,
            self._compute_max_wait(),
            should_reserve,
        )
        requested_at, reservation = self._attempt.runtime.database_executor.run_call(
            lambda: (read_clock(), functions.reserve_calls(*arguments))
        )
        if reservation is None:
            lease.is_lost = True
            raise LeaseLost
        return reservation, requested_at

    def _compute_max_wait(self) -> float:
        attempt = self._attempt
        has_unsaved_work = attempt.send or attempt.calls_since_checkpoint
        max_wait_seconds = MAX_WAIT_SECONDS if has_unsaved_work else MAX_IDLE_WAIT_SECONDS
        return max(min(max_wait_seconds, get_remaining_seconds(attempt) * 0.8), 0)

    def _suspend_job(self, reservation: functions.Reservation) -> NoReturn:
        attempt, scope, wait_seconds = self._attempt, reservation.scope, reservation.wait_seconds
        scope_type = scope.partition(":")[0]
        if reservation.is_quota:

            def throttle_unless_policy_changed() -> None:  # The change may have raised the quota.
                if policy_version.get_policy_version() == attempt.policy.version:
                    rate_limits.throttle_scope(scope, Reason.QUOTA_SPENT, wait_seconds)

            attempt.runtime.database_executor.run_fenced(attempt.lease, throttle_unless_policy_changed)
            detail = f"A quota of the {scope_type} is exhausted."
            transition = transitions.build_wait_transition(Reason.QUOTA_SPENT, detail)
        else:
            detail = f"Rate limit reached for the {scope_type}; retrying in {wait_seconds:.1f} s."
            transition = transitions.build_wait_transition(Reason.RATE_LIMIT, detail, delay=wait_seconds)
        attempt.stop_with(apply_deferral_limit(attempt, transition) if attempt.calls_since_checkpoint else transition)
