"""Retries or cancels many jobs. GET shows a preview, and POST applies the operation to the previewed jobs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from accounts import permissions
from accounts.admin.base import get_request_actor
from jobs.admin import job_lists, view_helpers
from jobs.lifecycle import bulk_operations
from jobs.models import Job
from jobs.queries.job_filter import JobFilter, parse_since

PREVIEW_ROW_COUNT = 10
# By the value of the `back` query parameter.
_RETURN_URL_NAMES = {"review": "admin:jobs_job_review", "dead": "admin:jobs_job_dead"}


@dataclass(frozen=True)
class _BulkAction:
    name: str
    select_jobs: Callable[[JobFilter, QuerySet[Job]], QuerySet[Job]]
    apply_operation: Callable[..., Counter[str]]
    cutoff_field: str  # A job is excluded if this timestamp is later than the preview.
    count_skipped: Callable[[JobFilter, QuerySet[Job]], dict[str, int]] | None = None


_RETRY = _BulkAction(
    "retry",
    bulk_operations.select_jobs_to_retry,
    bulk_operations.retry_jobs,
    cutoff_field="changed_at",
    count_skipped=bulk_operations.count_skipped,
)
# A job that has changed state since the preview must still be cancelled, so only newer jobs are excluded.
_CANCEL = _BulkAction(
    "cancel", bulk_operations.select_jobs_to_cancel, bulk_operations.cancel_jobs, cutoff_field="created_at"
)


@view_helpers.handle_invalid_input
def retry_jobs(request: HttpRequest) -> HttpResponse:
    return _handle_bulk_action(request, _RETRY)


@view_helpers.handle_invalid_input
def cancel_jobs(request: HttpRequest) -> HttpResponse:
    return _handle_bulk_action(request, _CANCEL)


def _handle_bulk_action(request: HttpRequest, action: _BulkAction) -> HttpResponse:
    view_helpers.require_permission(request, permissions.OPERATE_JOBS)
    job_filter = view_helpers.parse_job_filter(request)
    visible_jobs = view_helpers.get_visible_jobs(request, job_filter)
    jobs = action.select_jobs(job_filter, visible_jobs)
    skipped_counts = action.count_skipped(job_filter, visible_jobs) if action.count_skipped else {}
    skip_warnings = bulk_operations.describe_skipped(skipped_counts)
    return_url_name = _RETURN_URL_NAMES.get(request.GET.get("back", ""))
    if request.method != "POST":
        return view_helpers.render_page(
            request,
            "bulk",
            f"{action.name.capitalize()} jobs",
            action_name=action.name,
            shown_at=timezone.now().isoformat(),
            preview=bulk_operations.build_preview(jobs),
            rows=job_lists.build_job_rows(jobs[:PREVIEW_ROW_COUNT]),
            skip_warnings=skip_warnings,
            return_url_name=return_url_name,
        )
    previewed_jobs = jobs.filter(**{f"{action.cutoff_field}__lte": parse_since(request.POST.get("shown_at", ""))})
    state_counts = action.apply_operation(
        previewed_jobs, actor=get_request_actor(request), note=request.POST.get("note", "")
    )
    summary = ", ".join(f"{count:,} now {state}" for state, count in sorted(state_counts.items()))
    messages.success(request, f"{action.name.capitalize()}: {summary or 'no job was left to change'}.")
    for warning in skip_warnings:
        messages.warning(request, warning)
    return redirect(return_url_name or "admin:jobs_job_changelist")
