"""Builds the dashboard's chart data, which static/dashboard/dashboard.js renders."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypedDict

from botplatform.sdk.states import State
from jobs.monitoring.time_series import SUBMITTED, ReportPeriod, Statistics, TimeSeries

BLUE, GREEN, RED, AMBER, VIOLET, TEAL = "#3b82f6", "#10b981", "#ef4444", "#f59e0b", "#8b5cf6", "#06b6d4"
_ERROR_COLORS = (RED, AMBER, VIOLET, TEAL)


class Dataset(TypedDict):
    type: str
    label: str
    color: str
    data: list[float | None]


class Chart(TypedDict):
    title: str
    unit: str
    link: str
    labels: list[str]
    datasets: list[Dataset]


def build_charts(time_series: TimeSeries, period: ReportPeriod, build_url: Callable[..., str]) -> list[Chart]:
    """`build_url` takes job list filters as keyword arguments."""
    label_format = "%d %b" if period.interval >= timedelta(days=1) else "%H:%M"
    labels = [start.strftime(label_format) for start in time_series.intervals]

    def build_chart(title: str, unit: str, link: str, *datasets: Dataset) -> Chart:
        return Chart(title=title, unit=unit, link=link, labels=labels, datasets=list(datasets))

    def build_dataset(
        chart_type: str, label: str, color: str, get_value: Callable[[Statistics], float | None]
    ) -> Dataset:
        data = [get_value(interval) for interval in time_series.intervals.values()]
        return Dataset(type=chart_type, label=label, color=color, data=data)

    def build_ratio_dataset(label: str, color: str, count_attempts: Callable[[Statistics], int]) -> Dataset:
        def compute_ratio(interval: Statistics) -> float | None:
            return count_attempts(interval) / interval.attempt_count if interval.attempt_count else None

        return build_dataset("bar", label, color, compute_ratio)

    def build_error_dataset(label: str, color: str, categories: list[str]) -> Dataset:
        return build_ratio_dataset(
            label, color, lambda interval: sum(interval.error_counts[category] for category in categories)
        )

    categories = [category for category, _ in time_series.total.error_counts.most_common()]
    error_datasets = [
        build_error_dataset(category, color, [category])
        for category, color in zip(categories, _ERROR_COLORS, strict=False)
    ]
    if other_categories := categories[len(_ERROR_COLORS) :]:
        error_datasets.append(build_error_dataset("other errors", BLUE, other_categories))
    succeeded_url = build_url(state=State.SUCCEEDED)
    return [
        build_chart(
            "Arrivals and completions",
            "count",
            build_url(),
            build_dataset("line", "submitted", BLUE, lambda interval: interval.job_counts[SUBMITTED]),
            build_dataset("bar", "succeeded", GREEN, lambda interval: interval.success_count),
            build_dataset("bar", "failed", RED, lambda interval: interval.job_counts[State.FAILED]),
            build_dataset("bar", "to review", AMBER, lambda interval: interval.job_counts[State.REVIEW]),
        ),
        build_chart(
            "Queue age",
            "seconds",
            build_url(state=State.QUEUED, since=None),
            build_dataset("line", "oldest due job", VIOLET, lambda interval: interval.max_queue_age_seconds),
        ),
        build_chart(
            "Attempts by outcome",
            "ratio",
            build_url(state=State.FAILED),
            build_ratio_dataset("succeeded", GREEN, lambda interval: interval.success_count),
            *error_datasets,
        ),
        build_chart(
            "Completion time",
            "seconds",
            succeeded_url,
            build_dataset("line", "median", BLUE, lambda interval: interval.estimate_completion_seconds(0.5)),
            build_dataset(
                "line", "95th percentile", AMBER, lambda interval: interval.estimate_completion_seconds(0.95)
            ),
        ),
        build_chart(
            "Retries",
            "count",
            build_url(state=State.RETRYABLE),
            build_dataset("bar", "retries", AMBER, lambda interval: interval.retry_count),
        ),
        build_chart(
            "Cost per success",
            "money",
            succeeded_url,
            build_dataset(
                "bar",
                "failed attempts included",
                TEAL,
                lambda interval: interval.compute_per_success(interval.total_cost),
            ),
        ),
    ]
