"""The console's index page: items that need an operator, then job statistics and capacity."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.http import HttpRequest, QueryDict
from django.urls import reverse

from accounts import permissions
from accounts.models import Customer
from botplatform.sdk.formatting import (
    format_count,
    format_duration,
    format_money,
    format_percent,
    format_truncated_list,
)
from botplatform.sdk.states import State
from jobs.admin import charts, view_helpers
from jobs.models import Reason, StateCount
from jobs.monitoring import alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.monitoring.time_series import PERIODS, SUBMITTED, Statistics, TimeSeries
from jobs.queries import job_counts
from jobs.queries.report_filter import ReportFilter

DEFAULT_PERIOD = "1h"
MAX_TABLE_ROWS = 8
MAX_FILTER_CHOICES = 500


class DashboardFilterForm(forms.Form):
    customer = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    service = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    account = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    bot = forms.ChoiceField(required=False)
    period = forms.ChoiceField(choices=[(name, period.label) for name, period in PERIODS.items()], required=False)

    def __init__(self, query: QueryDict, visible_scope: ReportFilter) -> None:
        super().__init__({"period": DEFAULT_PERIOD} | query.dict())
        customers = Customer.objects.all()
        if visible_scope.customer_scope is not None:
            customers = customers.filter(pk__in=visible_scope.customer_scope)
        for field_name, rows in (
            ("customer", customers),
            ("service", visible_scope.get_services()),
            ("account", visible_scope.get_accounts()),
        ):
            choices = list(rows.order_by("name").values_list("pk", "name"))
            selected_id = self.data.get(field_name)
            selected_beyond_limit = [choice for choice in choices[MAX_FILTER_CHOICES:] if str(choice[0]) == selected_id]
            self._set_choices(field_name, choices[:MAX_FILTER_CHOICES] + selected_beyond_limit)
        state_counts = visible_scope.filter_queryset(StateCount.objects.all())
        bots = state_counts.order_by("bot").values_list("bot", flat=True).distinct()
        self._set_choices("bot", [(bot, bot) for bot in bots])

    def _set_choices(self, field_name: str, choices: list[tuple[Any, str]]) -> None:
        field = self.fields[field_name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", f"All {field_name}s"), *choices]


class DashboardTile(NamedTuple):
    label: str
    value: object
    note: str = ""
    link: str = ""


@dataclass(frozen=True)
class BotRow:
    name: str
    jobs_url: str
    last_success: str
    succeeded_url: str
    success_count: str
    success_ratio: str
    retry_count: str
    median_duration: str
    p95_duration: str
    cost_per_success: str


@dataclass
class JobListLinks:
    """Builds job list URLs that carry the dashboard's filters."""

    report_filter: ReportFilter

    def build_url(self, page: str = "changelist", /, **extra_filters: object) -> str:
        filters = {name: getattr(self.report_filter, name) for name in ("customer", "service", "account", "bot")}
        query = urlencode({name: value for name, value in (filters | extra_filters).items() if value})
        return f"{reverse(f'admin:jobs_job_{page}')}?{query}"


def build_dashboard_context(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    """Unfold's DASHBOARD_CALLBACK."""
    if not request.user.has_perm(permissions.VIEW_JOBS):
        return context
    customer_scope = permissions.get_customer_scope(request.user)
    job_counts.refresh_counts()  # The form reads its bot choices from these counts, which may lack a new bot.
    filter_form = DashboardFilterForm(request.GET, ReportFilter(customer_scope))
    context |= {"title": "Dashboard", "filter_form": filter_form}
    if not filter_form.is_valid():
        return context
    filters = dict(filter_form.cleaned_data)
    period = PERIODS[filters.pop("period") or DEFAULT_PERIOD]
    snapshot = PlatformSnapshot(ReportFilter(customer_scope, **filters))
    time_series = TimeSeries(snapshot, period)
    links = JobListLinks(snapshot.report_filter)
    since = time_series.since.isoformat()
    return context | {
        "snapshot": snapshot,
        "period": period,
        "has_jobs": any(snapshot.state_counts.values()),
        "has_alert_urls": bool(settings.BOTPLATFORM_ALERT_URLS),
        "alerts": [
            # The odd-indexed parts were between backticks, and are rendered as <code>.
            (alert, alert.message.split("`"), _build_alert_links(alert, links))
            for alert in alert_rules.list_active_alerts(snapshot)
        ],
        "attention": list(_build_attention_tiles(snapshot, links)),
        "states": [
            DashboardTile(state, f"{job_count:,}", link=links.build_url(state=state))
            for state, job_count in snapshot.state_counts.items()
        ],
        "outcomes": list(_build_outcome_tiles(time_series.total, links, since)),
        "charts": charts.build_charts(time_series, period, partial(links.build_url, since=since)),
        "errors": [
            DashboardTile(
                category,
                f"{error_count:,}",
                format_percent(error_count / time_series.total.attempt_count),
                links.build_url(setback=category),
            )
            for category, error_count in time_series.total.error_counts.most_common()
        ],
        "bots": list(_build_bot_rows(snapshot, time_series, links, since)),
        "queues": [
            (queue, format_duration(queue.age_seconds), links.build_url(reason=queue.reason) if queue.reason else "")
            for queue in snapshot.queues
        ],
        "target_delay": format_duration(settings.BOTPLATFORM_TARGET_DELAY_SECONDS),
        "quotas": [
            (quota, quota["limit"] - quota["left"], links.build_url(**{quota["kind"]: quota["id"]}))
            for quota in snapshot.quotas
        ],
        "max_rows": MAX_TABLE_ROWS,
    }


def _build_alert_links(alert: alert_rules.AlertRuleMatch, links: JobListLinks) -> dict[str, str]:
    urls_by_label = {}
    if alert.related_resource:
        model_name, pk = alert.related_resource
        urls_by_label[model_name.capitalize()] = view_helpers.build_scope_url(model_name, pk)
    if alert.job_filter:
        urls_by_label["Jobs"] = links.build_url(**alert.job_filter)
    return urls_by_label


def _build_attention_tiles(snapshot: PlatformSnapshot, links: JobListLinks) -> Iterator[DashboardTile]:
    review_count = snapshot.state_counts[State.REVIEW]
    review_note = f"oldest {format_duration(snapshot.oldest_review_seconds)}" if review_count else ""
    yield DashboardTile("In review", review_count, review_note, links.build_url("review"))

    request_counts = {"approval": snapshot.approval_count, "prompt": snapshot.prompt_count}
    request_note = ", ".join(format_count(count, kind) for kind, count in request_counts.items() if count)
    yield DashboardTile(
        "Approvals and prompts", sum(request_counts.values()), request_note, links.build_url("approvals")
    )

    paused_scopes = snapshot.paused_scopes
    paused_names = ["everything" if scope["kind"] == "platform" else scope["name"] for scope in paused_scopes]
    pause_reason: str = Reason.ACCOUNT_PAUSED
    if paused_scopes:
        pause_reason = Reason.ACCOUNT_BLOCKED if paused_scopes[0]["blocked"] else f"{paused_scopes[0]['kind']}_paused"
    yield _build_name_list_tile("Paused", paused_names, links.build_url(reason=pause_reason))

    breakers = snapshot.open_breakers
    if len(breakers) == 1:
        breakers_url = view_helpers.build_scope_url("service", breakers[0]["service_id"])
    else:
        breakers_url = links.build_url(reason=Reason.BREAKER_OPEN)
    yield _build_name_list_tile("Open breakers", [breaker["name"] for breaker in breakers], breakers_url)

    yield DashboardTile("Stuck leases", snapshot.stuck_lease_count, link=links.build_url(state=State.RUNNING))

    unserved_queues = [queue.name for queue in snapshot.queues if not queue.workers]
    yield _build_name_list_tile("Queues with no worker", unserved_queues, links.build_url(reason=Reason.NO_WORKER))


def _build_name_list_tile(label: str, names: list[str], url: str) -> DashboardTile:
    return DashboardTile(label, len(names), format_truncated_list(names, 2), url)


def _build_outcome_tiles(total: Statistics, links: JobListLinks, since: str) -> Iterator[DashboardTile]:
    succeeded_url = links.build_url(state=State.SUCCEEDED, since=since)
    yield DashboardTile("Submitted", f"{total.job_counts[SUBMITTED]:,}", link=links.build_url(since=since))
    yield DashboardTile("Succeeded", f"{total.success_count:,}", link=succeeded_url)

    failure_note = f"{total.job_counts[State.FAILED]:,} failed, {total.job_counts[State.REVIEW]:,} to review"
    unsuccessful_url = links.build_url(state=f"{State.FAILED},{State.REVIEW}", since=since)
    yield DashboardTile("Success ratio", format_percent(total.success_ratio), failure_note, unsuccessful_url)

    attempts_note = f"of {format_count(total.attempt_count, 'attempt')}"
    yield DashboardTile("Retries", f"{total.retry_count:,}", attempts_note, links.build_url(state=State.RETRYABLE))

    median, p95 = (format_duration(total.estimate_completion_seconds(quantile)) for quantile in (0.5, 0.95))
    yield DashboardTile("Median completion", median, f"95% within {p95}" if total.success_count else "", succeeded_url)

    cost = format_money(total.compute_per_success(total.total_cost))
    cost_note = ""
    if total.success_count:
        cost_note = f"{format_duration(total.compute_per_success(total.worker_seconds))} of worker time"
    yield DashboardTile("Cost per success", cost, cost_note, succeeded_url)


def _build_bot_rows(
    snapshot: PlatformSnapshot, time_series: TimeSeries, links: JobListLinks, since: str
) -> Iterator[BotRow]:
    statistics_by_bot = time_series.aggregate_by_bot()
    for name, counts in snapshot.bot_counts.items():
        statistics = statistics_by_bot.get(name, Statistics())
        last_success = "never"
        if counts.last_success_at:
            last_success = f"{format_duration(snapshot.get_age_seconds(counts.last_success_at))} ago"
        yield BotRow(
            name=name,
            jobs_url=links.build_url(bot=name, since=since),
            last_success=last_success,
            succeeded_url=links.build_url(bot=name, state=State.SUCCEEDED),
            success_count=f"{statistics.success_count:,}",
            success_ratio=format_percent(statistics.success_ratio),
            retry_count=f"{statistics.retry_count:,}",
            median_duration=format_duration(statistics.estimate_completion_seconds(0.5)),
            p95_duration=format_duration(statistics.estimate_completion_seconds(0.95)),
            cost_per_success=format_money(statistics.compute_per_success(statistics.total_cost)),
        )
