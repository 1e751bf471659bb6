"""The job lists: all jobs, jobs in review, approvals and prompts, and dead letters."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from accounts import permissions
from botplatform.sdk.formatting import format_duration
from botplatform.sdk.states import State
from jobs.admin import view_helpers
from jobs.models import Job, Reason
from jobs.queries import job_details
from jobs.queries.blocking_reasons import BlockingReasons
from jobs.queries.job_filter import HAS_OPEN_PROMPT, IS_DEAD_LETTER, JobFilter, build_state_condition

PAGE_SIZE = 50
MAX_FILTER_CHOICES = 100
MAX_GROUP_COUNT = 100
MAX_OFFSET = 10**9
SCAN_RANGE_SIZE = 50_000
SEARCH_TIMEOUT_SECONDS = 1.0


@dataclass
class JobRow:
    job: Job
    reason: str
    reason_description: str
    age: str
    last_checkpoint: str = ""


@dataclass(frozen=True)
class JobPage:
    rows: list[JobRow]
    next_before: uuid.UUID | None = None  # The next page's `before` parameter, in a list ordered by id.
    next_skip: int | None = None  # The next page's `skip` parameter, in a list ordered by waiting time.
    oldest_scanned_job: Job | None = None  # Set if the scan timed out before the page was full.


@dataclass(frozen=True)
class CauseGroup:
    state: str
    reason: str
    reason_description: str
    bot: str
    service_id: int
    service_name: str
    job_count: int
    newest_age: str


@dataclass(frozen=True)
class OwnerGroup:
    owner: str
    job_count: int
    oldest_age: str


@dataclass(frozen=True)
class ScopeMenu:
    parameter: str
    selected_ids: Sequence[int]
    names_by_id: dict[int, str]


@view_helpers.handle_invalid_input
def list_jobs(request: HttpRequest) -> HttpResponse:
    job_filter = view_helpers.parse_job_filter(request)
    is_unindexed = job_filter.may_scan_table or (job_filter.is_empty and permissions.has_customer_scope(request.user))
    page = _paginate_by_id(request, view_helpers.get_visible_jobs(request, job_filter), scan_in_ranges=is_unindexed)
    if job_filter.search and len(page.rows) == 1 and "before" not in request.GET:
        return redirect("admin:jobs_job_change", page.rows[0].job.pk)
    return _render_list(request, "jobs", "Jobs", job_filter, page, states=list(State), reasons=sorted(Reason.values))


@view_helpers.handle_invalid_input
def list_jobs_in_review(request: HttpRequest) -> HttpResponse:
    job_filter = view_helpers.parse_job_filter(request)
    jobs = view_helpers.get_visible_jobs(request, job_filter).filter(build_state_condition(State.REVIEW))
    return _render_list(
        request,
        "review",
        "Review",
        job_filter,
        _paginate_by_waiting_time(request, jobs),
        owner_groups=_group_by_owner(jobs),
        cause_groups=_group_by_cause(jobs),
        list_name="review",
    )


@view_helpers.handle_invalid_input
def list_approvals(request: HttpRequest) -> HttpResponse:
    job_filter = view_helpers.parse_job_filter(request)
    jobs = view_helpers.get_visible_jobs(request, job_filter).filter(Q(reason=Reason.NEEDS_APPROVAL) | HAS_OPEN_PROMPT)
    page = _paginate_by_waiting_time(request, jobs)
    return _render_list(
        request, "approvals", "Approvals and prompts", job_filter, page, owner_groups=_group_by_owner(jobs)
    )


@view_helpers.handle_invalid_input
def list_dead_letters(request: HttpRequest) -> HttpResponse:
    job_filter = view_helpers.parse_job_filter(request)
    jobs = view_helpers.get_visible_jobs(request, job_filter).filter(IS_DEAD_LETTER)
    page = _paginate_by_id(request, jobs)
    checkpoints = job_details.get_last_checkpoints([row.job.pk for row in page.rows])
    for row in page.rows:
        row.last_checkpoint = checkpoints.get(row.job.pk, "")
    return _render_list(
        request, "dead_letters", "Dead letters", job_filter, page, cause_groups=_group_by_cause(jobs), list_name="dead"
    )


def build_job_rows(queryset: QuerySet[Job]) -> list[JobRow]:
    jobs = list(queryset.defer("payload").prefetch_related("account"))
    # BlockingReasons makes queries, and only a job that is ready or offered needs it.
    blocking_reasons = BlockingReasons() if any(job.ready or job.offer_token for job in jobs) else None
    rows = []
    for job in jobs:
        reason = blocking_reasons.get_job_reason(job) if blocking_reasons else job.reason
        rows.append(JobRow(job, reason, job_details.describe_reason(reason), _format_age(job.changed_at)))
    return rows


def _format_age(timestamp: datetime) -> str:
    return format_duration(max(round((timezone.now() - timestamp).total_seconds()), 0))


def _group_by_cause(jobs: QuerySet[Job]) -> list[CauseGroup]:
    causes = jobs.values("state", "reason", "bot", "account__service", "account__service__name")
    groups = causes.annotate(job_count=Count("pk"), newest=Max("changed_at")).order_by("-job_count", "bot", "reason")
    return [
        CauseGroup(
            state=group["state"],
            reason=group["reason"],
            reason_description=job_details.describe_reason(group["reason"]),
            bot=group["bot"],
            service_id=group["account__service"],
            service_name=group["account__service__name"],
            job_count=group["job_count"],
            newest_age=_format_age(group["newest"]),
        )
        for group in groups[:MAX_GROUP_COUNT]
    ]


def _group_by_owner(jobs: QuerySet[Job]) -> list[OwnerGroup]:
    groups = jobs.values("owner").annotate(job_count=Count("pk"), oldest=Min("changed_at")).order_by("oldest")
    return [
        OwnerGroup(group["owner"], group["job_count"], _format_age(group["oldest"]))
        for group in groups[:MAX_GROUP_COUNT]
    ]


def _paginate_by_id(request: HttpRequest, jobs: QuerySet[Job], *, scan_in_ranges: bool = False) -> JobPage:
    """Newest first, with keyset pagination, so that new jobs do not shift the pages."""
    before = min(view_helpers.parse_query_values(request, "before", uuid.UUID), default=None)
    oldest_scanned_job = None
    if scan_in_ranges:
        jobs, oldest_scanned_job = _scan_id_ranges(jobs, before)
    elif before:
        jobs = jobs.filter(pk__lt=before)
    rows = build_job_rows(jobs.order_by("-pk")[: PAGE_SIZE + 1])
    if len(rows) > PAGE_SIZE:
        return JobPage(rows[:PAGE_SIZE], next_before=rows[PAGE_SIZE - 1].job.pk)
    return JobPage(rows, oldest_scanned_job=oldest_scanned_job)


def _scan_id_ranges(jobs: QuerySet[Job], before: uuid.UUID | None) -> tuple[QuerySet[Job], Job | None]:
    """Return up to PAGE_SIZE + 1 matches and, if SEARCH_TIMEOUT_SECONDS elapsed first, the oldest job scanned.

    An index for every filter would slow every job. Without one, a selective filter would read the whole table.
    """
    matching_ids: list[uuid.UUID] = []
    deadline = time.monotonic() + SEARCH_TIMEOUT_SECONDS
    while not jobs.query.is_empty():
        upper_bound = Q(pk__lt=before) if before else Q()
        remaining_ids = Job.objects.filter(upper_bound).order_by("-pk").values_list("pk", flat=True)
        lowest_id = remaining_ids[SCAN_RANGE_SIZE - 1 :].first()
        range_jobs = jobs.filter(upper_bound, Q(pk__gte=lowest_id) if lowest_id else Q())
        matching_ids += range_jobs.order_by("-pk").values_list("pk", flat=True)[: PAGE_SIZE + 1 - len(matching_ids)]
        if lowest_id is None or len(matching_ids) > PAGE_SIZE:
            break
        if time.monotonic() >= deadline:
            return Job.objects.filter(pk__in=matching_ids), Job.objects.only("created_at").get(pk=lowest_id)
        before = lowest_id
    return Job.objects.filter(pk__in=matching_ids), None


def _paginate_by_waiting_time(request: HttpRequest, jobs: QuerySet[Job]) -> JobPage:
    offset = min(max([0, *view_helpers.parse_query_values(request, "skip", int)]), MAX_OFFSET)
    rows = build_job_rows(jobs.order_by("changed_at", "pk")[offset : offset + PAGE_SIZE + 1])
    return JobPage(rows[:PAGE_SIZE], next_skip=offset + PAGE_SIZE if len(rows) > PAGE_SIZE else None)


def _render_list(
    request: HttpRequest, template: str, title: str, job_filter: JobFilter, page: JobPage, **context: Any
) -> HttpResponse:
    filter_parameters = [
        (name, value)
        for name, values in request.GET.lists()
        for value in values
        if value and name not in ("before", "skip")
    ]
    return view_helpers.render_page(
        request,
        template,
        title,
        job_filter=job_filter,
        page=page,
        rows=page.rows,
        scope_menus=_build_scope_menus(request, job_filter),
        filter_parameters=filter_parameters,
        **context,
    )


def _build_scope_menus(request: HttpRequest, job_filter: JobFilter) -> list[ScopeMenu]:
    customers, services, accounts = view_helpers.get_visible_scopes(request).values()
    if job_filter.customers:
        accounts = accounts.filter(customer__in=job_filter.customers)
    return [
        _build_scope_menu("customer", customers, job_filter.customers),
        _build_scope_menu("service", services, job_filter.services),
        _build_scope_menu("account", accounts, job_filter.accounts),
    ]


def _build_scope_menu(parameter: str, scopes: QuerySet[Any], selected_ids: Sequence[int]) -> ScopeMenu:
    """Lists the selected rows and the first MAX_FILTER_CHOICES. Any other row's own page links to its jobs."""
    options = scopes.order_by("name").values_list("pk", "name")
    names_by_id = dict([*options.filter(pk__in=selected_ids), *options[:MAX_FILTER_CHOICES]])
    return ScopeMenu(parameter, selected_ids, names_by_id)
