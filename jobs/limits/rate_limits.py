"""Rate limits and throttles. Their state is in PostgreSQL, so they apply across workers and survive restarts."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.db.models.functions import Greatest, Now

from accounts import rates
from accounts.models import Account
from jobs.models import Reason, Throttle
from jobs.models.limits import get_scope_key

# The interval between calls exceeds the rate's by this ratio. Half of the margin is tolerance for `sleep` overshooting;
# the rest absorbs network jitter, so that the service never receives too many calls in one window.
RATE_MARGIN_RATIO = 0.08


@dataclass(frozen=True)
class RateLimitRules:
    """An account's rates and its service's, in the form that sql/jobs_reserve_calls.sql takes."""

    scope_limits: list[dict[str, Any]]
    tolerance_seconds: float  # How long a reservation stays valid after its reserved time.
    max_call_count: float

    @classmethod
    def from_account(cls, account: Account) -> RateLimitRules:
        scope_limits, all_rates = [], []
        for row in (account, account.service):
            if scope_rates := [rates.parse_rate(text) for text in row.rate]:
                quotas = {
                    rate.period_seconds: list(rate) for rate in sorted(scope_rates, reverse=True) if rate.is_quota
                }
                scope_limits.append(
                    {
                        "scope": get_scope_key(row),
                        "gap": compute_call_interval(row.rate),
                        "quotas": list(quotas.values()),
                    }
                )
                all_rates += scope_rates
        return cls(
            scope_limits,
            tolerance_seconds=min(
                (rate.period_seconds * RATE_MARGIN_RATIO / 2 for rate in all_rates if not rate.is_quota),
                default=float("inf"),
            ),
            max_call_count=min((rate.call_count for rate in all_rates), default=float("inf")),
        )


def compute_call_interval(rate_texts: list[str]) -> float:
    """The seconds between two calls under these rates."""
    intervals = [
        rate.period_seconds / rate.call_count for rate in map(rates.parse_rate, rate_texts) if not rate.is_quota
    ]
    return max(intervals, default=0) * (1 + RATE_MARGIN_RATIO)


def throttle_scope(scope: str, reason: Reason, seconds: float) -> None:
    until = Now() + timedelta(seconds=seconds)
    Throttle.objects.bulk_create([Throttle(scope=scope, reason=reason, until=until)], ignore_conflicts=True)
    Throttle.objects.filter(scope=scope, reason=reason).update(until=Greatest("until", until))


def get_throttle_seconds(account: Account) -> float:
    """The seconds until the account's throttle ends, or 0."""
    throttles = Throttle.objects.filter(scope=get_scope_key(account), reason=Reason.THROTTLED, until__gt=Now())
    remaining = throttles.values_list(F("until") - Now(), flat=True).first()
    return remaining.total_seconds() if remaining else 0
