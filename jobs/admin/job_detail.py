"""A job's page: its details, its timeline, and the forms for an operator's decisions."""

import uuid
from typing import NamedTuple

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone

from accounts import permissions
from accounts.admin.base import get_request_actor
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.states import State
from jobs.admin import view_helpers
from jobs.admin.evidence import INLINE_CONTENT_TYPES
from jobs.admin.result_outline import describe_result_format
from jobs.lifecycle import operator_decisions
from jobs.lifecycle.operator_decisions import Decision, DecisionRequest
from jobs.models import Effect, Job, Reason
from jobs.queries.job_details import JobDetails, get_job_details
from jobs.queries.job_filter import JobFilter

MAX_TIMELINE_ENTRIES = 500

_SUCCESS_MESSAGES = {
    Decision.DONE: "Recorded that the action happened. The job continues with that result.",
    Decision.NOT_DONE: "Recorded that the action did not happen. The job may send it again.",
    Decision.CORRECT: "The result is corrected. The job continues with it.",
    Decision.FAIL: "The job is closed as failed.",
    Decision.RETRY: "The job is queued, and its attempt count is reset.",
    Decision.CANCEL: "Cancellation is requested.",
    Decision.APPROVE: "Approved. The job continues.",
    Decision.REJECT: "Refused. The job does not send the action.",
    Decision.SIGNAL_JSON: "The signal is sent.",
    Decision.SIGNAL_TEXT: "The signal is sent.",
}


class Link(NamedTuple):
    text: str
    url: str


def show_job(request: HttpRequest, job_id: uuid.UUID) -> HttpResponse:
    job = view_helpers.get_job_or_404(request, job_id)
    if request.method == "POST":
        try:
            messages.success(request, _submit_decision(request, job))
            return redirect("admin:jobs_job_change", job_id)
        except BotplatformError as error:
            messages.error(request, str(error))
            job = view_helpers.get_job_or_404(request, job_id)
    details = get_job_details(job)
    timeline = details.build_timeline()
    is_in_progress = operator_decisions.is_in_progress(job)
    is_in_review = job.state == State.REVIEW
    return view_helpers.render_page(
        request,
        "job",
        f"Job {view_helpers.format_job_label(request, job)}: {job.bot} on {job.account}",
        status=409 if request.method == "POST" else 200,
        details=details,
        job=job,
        revision=operator_decisions.get_revision(job),
        timeline=timeline[-MAX_TIMELINE_ENTRIES:],
        omitted_entry_count=max(len(timeline) - MAX_TIMELINE_ENTRIES, 0),
        can_cancel=is_in_progress,
        can_retry=details.can_retry and not is_in_review,  # The review forms have their own retry button.
        unblock_link=_build_unblock_link(details),
        unresolved_effects=_attach_result_formats(job, details.unresolved_effects if is_in_review else []),
        correctable_effects=_attach_result_formats(job, details.correctable_effects),
        next_review_job_id=_find_next_review_job_id(request, details),
        should_refresh=is_in_progress and not (details.approval or details.open_signal_waits),
        now=timezone.now(),
        inline_content_types=INLINE_CONTENT_TYPES,
        can_use_flower=permissions.can_use_flower(request.user),
    )


def _submit_decision(request: HttpRequest, job: Job) -> str:
    """Return the success message."""
    permission = operator_decisions.get_required_permission(request.POST.get("decision", ""))
    view_helpers.require_permission(request, permission)
    decision_request = _parse_decision_request(request.POST)
    if not operator_decisions.apply_decision(job.pk, decision_request, actor=get_request_actor(request)):
        return "The job had already ended."
    return _SUCCESS_MESSAGES[decision_request.decision]


def _parse_decision_request(form: QueryDict) -> DecisionRequest:
    try:
        decision = Decision(form.get("decision", ""))
    except ValueError:
        raise BotplatformError("The form's decision field is not valid. Use one of the page's buttons.") from None
    intent = form.get("intent", "")
    return DecisionRequest(
        decision,
        revision=form.get("seen", ""),
        note=form.get("note", ""),
        effect_name=form.get("effect"),
        send_number=int(intent[:9]) if intent.isdecimal() else None,
        result_text=form.get("result", ""),
        signal_name=form.get("wait", ""),
        signal_text=form.get("answer", "").replace("\r\n", "\n").strip(),
    )


def _attach_result_formats(job: Job, effects: list[Effect]) -> list[tuple[Effect, str]]:
    return [(effect, describe_result_format(job, effect)) for effect in effects]


def _find_next_review_job_id(request: HttpRequest, details: JobDetails) -> uuid.UUID | None:
    """The job after this one in the review list, wrapping to the first. None if this job was never in review."""
    job = details.job
    if not any(event.action == "job.review" for event in details.events):
        return None
    other_jobs = view_helpers.get_visible_jobs(request, JobFilter(states=[State.REVIEW])).exclude(pk=job.pk)
    if job.state == State.REVIEW:
        is_earlier = Q(changed_at__lt=job.changed_at) | Q(changed_at=job.changed_at, pk__lt=job.pk)
        other_jobs = other_jobs.alias(is_earlier=is_earlier).order_by("is_earlier", "changed_at", "pk")
    else:
        other_jobs = other_jobs.order_by("changed_at", "pk")
    return other_jobs.values_list("pk", flat=True).first()


def _build_unblock_link(details: JobDetails) -> Link | None:
    """Link to the page that ends the pause, or closes the circuit breaker, that blocks the job."""
    account = details.job.account
    targets_by_reason: dict[str, tuple[str, str, int]] = {
        Reason.ACCOUNT_BLOCKED: ("See how to unblock it", "account", account.pk),
        Reason.ACCOUNT_PAUSED: ("Resume it", "account", account.pk),
        Reason.SERVICE_PAUSED: ("Resume it", "service", account.service_id),
        Reason.BREAKER_OPEN: ("If the service has recovered, close the breaker", "service", account.service_id),
        Reason.CUSTOMER_PAUSED: ("Resume it", "customer", account.customer_id),
    }
    if details.reason not in targets_by_reason:
        return None
    instruction, model_name, pk = targets_by_reason[details.reason]
    return Link(f"{instruction} on the {model_name}'s page", view_helpers.build_scope_url(model_name, pk))
