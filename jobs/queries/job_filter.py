"""Filters jobs, for the `job` command and the console.

Job's secondary indexes are all partial, so each filter also includes the condition of an index that can serve it.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left
from django.db.models.lookups import Exact, IsNull
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from accounts.models import Account
from botplatform.pagination import iterate_pages
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.states import PENDING_STATES, State
from botplatform.sdk.suggestions import format_suggestion
from jobs.models import Attempt, Effect, IdempotencyKey, Job, Reason, StateCount, Wait, job
from jobs.models.job import CORRELATION_INDEX_LENGTH, HAS_CUSTOM_CORRELATION_ID
from jobs.queries import job_counts
from jobs.queries.blocking_reasons import BlockingReasons

PAGE_SIZE = 500
# A job's id (UUIDv7) comes from the submitter's clock, and its created_at from the database's.
_MAX_CLOCK_SKEW = timedelta(days=1)
_DURATION_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

_HAS_REASON = ~Q(reason="")
_HAS_SLOT = Q(slot_until__isnull=False)
_INDEX_CONDITIONS: dict[str, Q] = {
    **dict.fromkeys(PENDING_STATES, Q(ready=True) | _HAS_SLOT | _HAS_REASON),
    State.RUNNING: _HAS_SLOT,
    State.SUCCEEDED: Q(),
}
_EXHAUSTED_REASONS = (Reason.ATTEMPTS_EXHAUSTED, Reason.HELD_TOO_LONG)
IS_DEAD_LETTER = _HAS_REASON & (Q(state=State.FAILED) | Q(state=State.REVIEW, reason__in=_EXHAUSTED_REASONS))
HAS_OPEN_PROMPT = Q(
    Exists(Wait.objects.filter(job=OuterRef("pk"), status=Wait.Status.OPEN).exclude(prompt="")),
    reason=Reason.AWAITING_SIGNAL,
)


def build_state_condition(state: str) -> Q:
    return Q(state=state) & _INDEX_CONDITIONS.get(state, _HAS_REASON)


@dataclass(frozen=True)
class JobFilter:
    """A job must match every field that is set, and any one of a field's values."""

    ids: Sequence[uuid.UUID] = ()
    states: Sequence[str] = ()
    reasons: Sequence[str] = ()
    failed_attempt_reasons: Sequence[str] = ()  # The category of any of its attempts, regardless of its current state.
    accounts: Sequence[int] = ()
    services: Sequence[int] = ()
    customers: Sequence[int] = ()
    bots: Sequence[str] = ()
    owner: str = ""
    since: datetime | None = None
    search: str = ""  # Exact match on a job id, key or correlation id, or on an effect key of a job in review.

    def __post_init__(self) -> None:
        reasons = [*self.reasons, *self.failed_attempt_reasons]
        for kind, values, valid_values in (("state", self.states, list(State)), ("reason", reasons, Reason.values)):
            for value in values:
                if value not in valid_values:
                    suggestion = format_suggestion(value, map(str, valid_values))
                    raise BotplatformError(
                        f"{value[:100]!r} is not a {kind}.{suggestion} Use one of: {', '.join(valid_values)}."
                    )

    @property
    def is_empty(self) -> bool:
        return not any(vars(self).values())

    @property
    def may_scan_table(self) -> bool:
        """True if the filter is selective and no index serves it."""
        is_indexed = self.ids or self.search or self.reasons or (self.states and State.SUCCEEDED not in self.states)
        return not is_indexed and any(
            (self.owner, self.failed_attempt_reasons, self.bots, self.accounts, self.services, self.customers)
        )

    def select_jobs(self, customer_scope: Sequence[int] | None = None, search_keys: bool = True) -> QuerySet[Job]:
        jobs = Job.objects.filter(pk__in=self.ids) if self.ids else Job.objects.all()
        if self.states:
            jobs = jobs.filter(reduce(or_, map(build_state_condition, self.states)))
        if self.reasons:
            jobs = jobs.filter(BlockingReasons().build_condition(self.reasons))
        scope_condition = Q(bot__in=self.bots) if self.bots else Q()
        if self.accounts or self.services or self.customers or customer_scope is not None:
            scope_condition &= Q(account_id__in=self._list_account_ids(customer_scope))
        # StateCount lists the (account, bot) pairs that have jobs. While it lags, the query scans Job instead.
        may_be_slow = (scope_condition or self.search) and not self.ids
        state_counts = (
            StateCount.objects.filter(scope_condition) if may_be_slow and job_counts.refresh_counts() else None
        )
        if state_counts is not None and not state_counts.exists():
            return jobs.none()
        jobs = jobs.filter(scope_condition)
        if self.owner:
            jobs = jobs.filter(owner=self.owner)
        if self.failed_attempt_reasons:
            # Not EXISTS, for which the planner may scan every attempt. This subquery runs only for jobs that were
            # executed more than once or have not succeeded.
            attempts = Attempt.objects.filter(job=OuterRef("pk"), category__in=self.failed_attempt_reasons)
            has_matching_attempt = IsNull(Subquery(attempts.values("number")[:1]), False)
            jobs = jobs.filter(Q(execution_count__gt=1) | ~Q(state=State.SUCCEEDED), has_matching_attempt)
        if self.since:
            jobs = jobs.filter(created_at__gte=self.since, pk__gte=_compute_min_job_id(self.since))
        if not self.search:
            return jobs
        condition = _build_id_condition(self.search)
        return jobs.filter(condition | _build_key_condition(self.search, state_counts) if search_keys else condition)

    def _list_account_ids(self, customer_scope: Sequence[int] | None) -> list[int]:
        """A list instead of a join, so that the planner can estimate the selectivity of each id."""
        lookups = {"pk__in": self.accounts, "service__in": self.services, "customer__in": self.customers}
        accounts = Account.objects.filter(**{lookup: ids for lookup, ids in lookups.items() if ids})
        if customer_scope is not None:
            accounts = accounts.filter(customer__in=customer_scope)
        return list(accounts.values_list("pk", flat=True))


def iterate_job_pages(jobs: QuerySet[Job], *, newest_first: bool = False) -> Iterator[list[Job]]:
    return iterate_pages(jobs, PAGE_SIZE, descending=newest_first)


def parse_since(text: str) -> datetime:
    with suppress(ValueError, OverflowError):
        if text[-1:] in _DURATION_UNITS and text[:-1].isdecimal():
            return timezone.now() - timedelta(**{_DURATION_UNITS[text[-1]]: int(text[:-1])})
        if timestamp := parse_datetime(text):
            return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    raise BotplatformError(
        f"{text[:100]!r} is not a time. Write an age such as 30m, 2h or 7d, or an ISO time such as 2027-01-31T09:00Z."
    )


def _compute_min_job_id(timestamp: datetime) -> uuid.UUID:
    milliseconds = int((timestamp.timestamp() - _MAX_CLOCK_SKEW.total_seconds()) * 1000)
    return uuid.UUID(int=max(milliseconds, 0) << 80)


def _build_id_condition(text: str) -> Q:
    """Match a job id, a correlation id, or the idempotency key of an effect of a job in review."""
    prefix_condition = Exact(Left("correlation_id", CORRELATION_INDEX_LENGTH), text[:CORRELATION_INDEX_LENGTH])
    condition = Q(HAS_CUSTOM_CORRELATION_ID, prefix_condition, correlation_id=text)
    with suppress(ValueError):
        # Flower shows task ids as JOB_ID.OFFER_NUMBER.
        search_id = uuid.UUID(text.partition(".")[0])
        effects = Effect.objects.filter(job__reason=Reason.UNCERTAIN_EFFECT, key=str(search_id))
        condition |= Q(pk__in=[search_id, *effects.values_list("job", flat=True)])
    return condition


def _build_key_condition(key: str, state_counts: QuerySet[StateCount] | None) -> Q:
    """Job.key has no index, so look up the key's digest for each (bot, account) pair in `state_counts`."""
    if state_counts is None:
        return Q(key=key)
    digests = [
        job.compute_key_digest(bot, account, key)
        for bot, account in state_counts.values_list("bot", "account_id").distinct()
    ]
    # One array parameter, because there may be thousands of digests.
    records = IdempotencyKey.objects.filter(
        digest__in=RawSQL("SELECT unnest(%s::uuid[])", ["{" + ",".join(digests) + "}"])
    )
    return Q(key=key, pk__in=list(records.values_list("job_id", flat=True)))
