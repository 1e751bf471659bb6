"""Statistics per interval of a reporting period, aggregated from Activity."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.conf import settings
from django.db.models import DateTimeField, Func, Max, QuerySet, Sum, Value

from botplatform.sdk.states import State
from jobs.models import Activity
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.queries.job_counts import FAILED_ATTEMPT_STATES

SUBMITTED = "submitted"
BUCKETS_PER_DOUBLING = 4  # Of completion time, as sql/jobs_aggregate_events.sql assigns them.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def get_bucket_midpoint(bucket_index: int) -> float:
    return 2 ** ((bucket_index - 0.5) / BUCKETS_PER_DOUBLING)


class ReportPeriod(NamedTuple):
    label: str
    interval: timedelta
    interval_count: int

    def list_interval_starts(self, now: datetime) -> list[datetime]:
        """The last interval contains `now`."""
        current = now - (now - _EPOCH) % self.interval
        return [current - self.interval * offset for offset in reversed(range(self.interval_count))]


PERIODS = {
    "15m": ReportPeriod("Last 15 minutes", timedelta(minutes=1), 15),
    "1h": ReportPeriod("Last hour", timedelta(minutes=1), 60),
    "24h": ReportPeriod("Last 24 hours", timedelta(hours=1), 24),
    "7d": ReportPeriod("Last 7 days", timedelta(days=1), 7),
    "30d": ReportPeriod("Last 30 days", timedelta(days=1), 30),
}


@dataclass
class Statistics:
    job_counts: Counter[str] = field(default_factory=Counter)  # By state entered, plus SUBMITTED.
    error_counts: Counter[str] = field(default_factory=Counter)  # Failed attempts, by category.
    completion_histogram: Counter[int] = field(default_factory=Counter)  # Successes, by completion time bucket.
    attempt_count: int = 0
    worker_seconds: float = 0
    reported_cost: Decimal = Decimal(0)
    max_queue_age_seconds: float = 0

    def add_activity(
        self, measure: str, detail: str, jobs: int, attempts: int, seconds: float, cost: Decimal, peak: float
    ) -> None:
        self.job_counts[measure] += jobs
        self.attempt_count += attempts
        self.worker_seconds += seconds
        self.reported_cost += cost
        self.max_queue_age_seconds = max(self.max_queue_age_seconds, peak)
        if measure == State.SUCCEEDED:
            self.completion_histogram[int(detail)] += jobs
        elif measure in FAILED_ATTEMPT_STATES and attempts:
            self.error_counts[detail] += attempts

    @property
    def success_count(self) -> int:
        return self.job_counts[State.SUCCEEDED]

    @property
    def retry_count(self) -> int:
        return self.job_counts[State.RETRYABLE]

    @property
    def success_ratio(self) -> float | None:
        outcomes = self.success_count + self.job_counts[State.FAILED] + self.job_counts[State.REVIEW]
        return self.success_count / outcomes if outcomes else None

    @property
    def total_cost(self) -> float:
        return float(self.reported_cost) + self.worker_seconds / 3600 * settings.BOTPLATFORM_SLOT_COST_PER_HOUR

    def compute_per_success(self, amount: float) -> float | None:
        return amount / self.success_count if self.success_count else None

    def estimate_completion_seconds(self, quantile: float) -> float | None:
        """Time from submission to success. Returns a bucket midpoint, which is within 10% of the exact value."""
        cumulative_count = 0
        for bucket_index, jobs in sorted(self.completion_histogram.items()):
            cumulative_count += jobs
            if cumulative_count >= quantile * self.success_count:
                return get_bucket_midpoint(bucket_index)
        return None

    def count_completed_within(self, exponent: int) -> int:
        """Count the successes that took at most 2 ** exponent seconds."""
        return sum(
            jobs
            for bucket_index, jobs in self.completion_histogram.items()
            if bucket_index <= exponent * BUCKETS_PER_DOUBLING
        )

    def build_summary(self) -> dict[str, object]:
        outcomes = (SUBMITTED, State.SUCCEEDED, State.FAILED, State.REVIEW, State.CANCELLED)
        return {str(name): self.job_counts[name] for name in outcomes} | {
            "retries": self.retry_count,
            "success_ratio": self.success_ratio,
            "errors": dict(self.error_counts.most_common()),
            "median_seconds": self.estimate_completion_seconds(0.5),
            "p95_seconds": self.estimate_completion_seconds(0.95),
            "cost_per_success": self.compute_per_success(self.total_cost),
            "worker_seconds_per_success": self.compute_per_success(self.worker_seconds),
        }


class TimeSeries:
    def __init__(self, snapshot: PlatformSnapshot, period: ReportPeriod) -> None:
        self.intervals = {start: Statistics() for start in period.list_interval_starts(snapshot.now)}
        self.since = min(self.intervals)
        self.total = Statistics()
        self._activity = query_activity(snapshot).filter(
            start__gte=self.since, start__lt=max(self.intervals) + period.interval
        )
        interval_start = Func(
            Value(period.interval), "start", Value(_EPOCH), function="date_bin", output_field=DateTimeField()
        )
        for start, *sums in _sum_activity(self._activity.annotate(interval_start=interval_start), "interval_start"):
            self.intervals[start].add_activity(*sums)
            self.total.add_activity(*sums)

    def aggregate_by_bot(self) -> dict[str, Statistics]:
        return aggregate_activity_by_bot(self._activity)


def query_activity(snapshot: PlatformSnapshot) -> QuerySet[Activity]:
    return Activity.objects.filter(snapshot.report_filter.build_activity_filter())


def aggregate_activity_by_bot(activity: QuerySet[Activity]) -> dict[str, Statistics]:
    bots: dict[str, Statistics] = {}
    for bot, *sums in _sum_activity(activity, "bot"):
        bots.setdefault(bot, Statistics()).add_activity(*sums)
    return bots


def _sum_activity(activity: QuerySet[Activity], group_column: str) -> Iterable[tuple]:
    groups = activity.values_list(group_column, "measure", "detail")
    return groups.annotate(Sum("jobs"), Sum("attempts"), Sum("seconds"), Sum("cost"), Max("peak"))
