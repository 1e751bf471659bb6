"""/metrics, for Prometheus. Every value is read from PostgreSQL, so all console processes report the same.

Labels are bots, services, pools and fixed codes. Cardinality does not grow with jobs, accounts or customers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from accounts.models import OWN_QUEUE, OWN_QUEUE_PREFIX
from botplatform.sdk.states import State
from jobs.database import connection
from jobs.monitoring import alert_rules, time_series
from jobs.monitoring.queue_statistics import QueueStatistics
from jobs.monitoring.snapshot import PlatformSnapshot

_OUTCOME_STATES = (State.SUCCEEDED, State.FAILED, State.CANCELLED, State.REVIEW)
_BUCKET_EXPONENTS = range(-4, 17, 2)  # The histogram's bounds, as powers of two: 62 ms to 18 hours.


@require_safe
@never_cache
def serve_metrics(request: HttpRequest) -> HttpResponse:
    token = settings.BOTPLATFORM_METRICS_TOKEN
    scheme, _, request_token = request.headers.get("Authorization", "").partition(" ")
    if not (token and scheme.lower() == "bearer" and constant_time_compare(request_token, token)):
        message = "Set BOTPLATFORM_METRICS_TOKEN for the console, and send it as `Authorization: Bearer TOKEN`.\n"
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    try:
        return HttpResponse(generate_latest(MetricsCollector()), CONTENT_TYPE_PLAIN_0_0_4)
    except connection.CONNECTION_ERRORS:
        return HttpResponse("The database is not available.\n", "text/plain", 503)


class MetricsCollector:
    def collect(self) -> Iterable[Metric]:
        snapshot = PlatformSnapshot()
        return [
            *_collect_job_metrics(snapshot),
            *_collect_activity_metrics(snapshot),
            *_collect_queue_metrics(snapshot),
            *_collect_health_metrics(snapshot),
        ]


def _build_family(family_class: Any, name: str, help_text: str, labels: str, values: Mapping[Any, float]) -> Metric:
    family = family_class(f"botplatform_{name}", help_text, labels=labels.split())
    for key, value in values.items():
        family.add_metric(list(map(str, key)) if isinstance(key, tuple) else [key], value)
    return family


def _build_gauge(name: str, help_text: str, labels: str, values: Mapping[Any, float]) -> Metric:
    return _build_family(GaugeMetricFamily, name, help_text, labels, values)


def _build_counter(name: str, help_text: str, labels: str, values: Mapping[Any, float]) -> Metric:
    return _build_family(CounterMetricFamily, name, help_text, labels, values)


def _build_unlabelled_gauge(name: str, help_text: str, value: float) -> Metric:
    return _build_gauge(name, help_text, "", {(): value})


def _collect_job_metrics(snapshot: PlatformSnapshot) -> Iterator[Metric]:
    states = {
        (name, state): job_count
        for name, bot in snapshot.bot_counts.items()
        for state, job_count in bot.state_counts.items()
    }
    yield _build_gauge("jobs", "Jobs in each state.", "bot state", states)
    successes = {
        name: bot.last_success_at.timestamp() for name, bot in snapshot.bot_counts.items() if bot.last_success_at
    }
    yield _build_gauge("last_success_timestamp_seconds", "When a job last succeeded.", "bot", successes)
    yield _build_unlabelled_gauge(
        "oldest_review_age_seconds", "How long the oldest review has waited.", snapshot.oldest_review_seconds
    )
    yield _build_unlabelled_gauge("approvals_waiting", "Jobs that wait for an approval.", snapshot.approval_count)


def _collect_activity_metrics(snapshot: PlatformSnapshot) -> Iterator[Metric]:
    bots = time_series.aggregate_activity_by_bot(time_series.query_activity(snapshot))

    yield _build_counter(
        "submitted",
        "Jobs accepted.",
        "bot",
        {name: bot.job_counts[time_series.SUBMITTED] for name, bot in bots.items()},
    )
    outcomes = {(name, state): bot.job_counts[state] for name, bot in bots.items() for state in _OUTCOME_STATES}
    yield _build_counter("outcomes", "Jobs that ended or went to review.", "bot state", outcomes)
    errors = {(name, category): count for name, bot in bots.items() for category, count in bot.error_counts.items()}
    yield _build_counter("failed_attempts", "Attempts that failed.", "bot category", errors)
    yield _build_counter(
        "attempts", "Attempts that ended.", "bot", {name: bot.attempt_count for name, bot in bots.items()}
    )
    yield _build_counter(
        "retries", "Failed attempts that will be retried.", "bot", {name: bot.retry_count for name, bot in bots.items()}
    )
    seconds = {name: bot.worker_seconds for name, bot in bots.items()}
    yield _build_counter("worker_seconds", "Time spent in attempts.", "bot", seconds)
    yield _build_counter(
        "cost", "ctx.cost plus the price of worker time.", "bot", {name: bot.total_cost for name, bot in bots.items()}
    )

    histogram = HistogramMetricFamily("botplatform_completion_seconds", "From submission to success.", labels=["bot"])
    for name, bot in bots.items():
        buckets = [(str(2.0**exponent), bot.count_completed_within(exponent)) for exponent in _BUCKET_EXPONENTS]
        total = sum(
            time_series.get_bucket_midpoint(bucket_index) * job_count
            for bucket_index, job_count in bot.completion_histogram.items()
        )
        histogram.add_metric([name], [*buckets, ("+Inf", bot.success_count)], total)
    yield histogram


def _collect_queue_metrics(snapshot: PlatformSnapshot) -> Iterator[Metric]:
    queues_by_label: dict[str, list[QueueStatistics]] = defaultdict(list)
    for queue in snapshot.queues:
        queues_by_label[OWN_QUEUE if queue.name.startswith(OWN_QUEUE_PREFIX) else queue.name].append(queue)
    for name, field, aggregate, help_text in (
        ("age_seconds", "age_seconds", max, "How long the oldest due job has waited, excluding paused accounts."),
        ("workers", "workers", min, "Workers that serve the queue."),
        ("workers_to_add", "add_workers", max, "More workers that would shorten a delay above the target."),
    ):
        values = {
            label: aggregate(getattr(queue, field) for queue in queues) for label, queues in queues_by_label.items()
        }
        yield _build_gauge(f"queue_{name}", help_text, "queue", values)
    target_worker_counts = {
        label: max(queue.workers + queue.add_workers for queue in queues) for label, queues in queues_by_label.items()
    }
    yield _build_gauge(
        "queue_workers_wanted", "Workers that serve the queue, plus those to add.", "queue", target_worker_counts
    )
    limited = {
        (label, queue.limited_by): 1
        for label, queues in queues_by_label.items()
        for queue in queues
        if queue.limited_by
    }
    yield _build_gauge(
        "queue_limited", "The queue is delayed by a limit that more workers would not lift.", "queue reason", limited
    )


def _collect_health_metrics(snapshot: PlatformSnapshot) -> Iterator[Metric]:
    yield _build_unlabelled_gauge(
        "dispatcher_up", "Whether any dispatcher is alive.", snapshot.dispatcher_status["alive"]
    )
    workers = Counter(worker["state"] for worker in snapshot.workers)
    yield _build_gauge(
        "workers", "Workers.", "state", {state: workers[state] for state in ("serving", "draining", "lost")}
    )
    yield _build_unlabelled_gauge(
        "stuck_leases", "Expired leases that have not been reaped.", snapshot.stuck_lease_count
    )
    yield _build_gauge(
        "breaker_open", "The service's breaker is open.", "service", {row["name"]: 1 for row in snapshot.open_breakers}
    )
    paused = Counter(row["kind"] for row in snapshot.paused_scopes)
    kinds = ("platform", "customer", "service", "account")
    yield _build_gauge("paused", "Active pauses.", "kind", {kind: paused[kind] for kind in kinds})
    remaining_calls = {(row["name"], row["rate"]): row["left"] for row in snapshot.quotas if row["kind"] == "service"}
    yield _build_gauge(
        "service_quota_left", "Calls that remain under a service's quota.", "service rate", remaining_calls
    )
    alerts = Counter(alert.kind for alert in alert_rules.list_active_alerts(snapshot))
    yield _build_gauge("alerts", "Active alerts.", "kind", {kind: alerts[kind] for kind in alert_rules.ALERT_KINDS})
    yield _build_unlabelled_gauge(
        "alerts_undelivered", "Messages that a destination has not accepted.", snapshot.undelivered_alert_count
    )
