"""The page that resolves the uncertain effects of many jobs in one submission."""

import uuid
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone

from accounts import permissions
from accounts.admin.base import get_request_actor
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import format_count
from botplatform.sdk.serialization import to_storable_text
from botplatform.sdk.states import State
from jobs.admin import view_helpers
from jobs.admin.result_outline import describe_result_format
from jobs.lifecycle import operator_decisions
from jobs.lifecycle.operator_decisions import Decision, EffectResolution, ResolutionErrors
from jobs.models import Effect, Job, Reason
from jobs.queries.job_filter import JobFilter

PAGE_SIZE = 50


@dataclass(frozen=True)
class ResolutionCard:
    job: Job
    label: str
    revision: str
    effect: Effect
    result_format: str
    submitted: EffectResolution | None  # The values to display again after a rejected POST.
    error_message: str


@view_helpers.handle_invalid_input
def resolve_effects(request: HttpRequest) -> HttpResponse:
    view_helpers.require_permission(request, permissions.OPERATE_JOBS)
    errors_by_job: dict[Job, str] = {}
    if request.method == "POST":
        try:
            messages.success(request, _submit_resolutions(request))
            return redirect("admin:jobs_job_review")
        except ResolutionErrors as error:
            errors_by_job = error.messages_by_job
        except BotplatformError as error:
            messages.error(request, f"Nothing was changed. {error}")
    uncertain_jobs = view_helpers.get_visible_jobs(request, view_helpers.parse_job_filter(request)).filter(
        state=State.REVIEW, reason=Reason.UNCERTAIN_EFFECT
    )
    uncertain_jobs = uncertain_jobs.order_by("changed_at", "pk").prefetch_related("account__service", "effects")
    jobs = list(uncertain_jobs[: PAGE_SIZE + 1])
    page_jobs = jobs[:PAGE_SIZE]
    if errors_by_job:
        messages.error(request, f"Nothing was changed. {_summarize_errors(request, errors_by_job, page_jobs)}")
    return view_helpers.render_page(
        request,
        "effect_resolution",
        "Resolve uncertain actions",
        status=409 if request.method == "POST" else 200,
        cards=_build_cards(request, page_jobs, errors_by_job),
        has_more=len(jobs) > PAGE_SIZE,
        now=timezone.now(),
    )


def _submit_resolutions(request: HttpRequest) -> str:
    """Return the success message."""
    try:
        entries = {uuid.UUID(job_id): _parse_resolution(request.POST, job_id) for job_id in request.POST.getlist("job")}
    except ValueError:
        raise BotplatformError("The form's job field is not a UUID. Reload the page.") from None
    resolutions = {job_id: entry for job_id, entry in entries.items() if entry.decision or entry.result_text.strip()}
    if not resolutions:
        raise BotplatformError("Choose “It happened” or “It did not happen” for at least one job.")
    operator_decisions.resolve_effects(
        view_helpers.get_visible_jobs(request, JobFilter(ids=list(resolutions))),
        resolutions,
        actor=get_request_actor(request),
        note=request.POST.get("note", ""),
    )
    done_count = sum(resolution.decision == Decision.DONE for resolution in resolutions.values())
    return (
        f"Resolved {format_count(len(resolutions), 'job')}: {done_count} happened, "
        f"and {len(resolutions) - done_count} may be sent again."
    )


def _parse_resolution(form: QueryDict, job_id: object) -> EffectResolution:
    return EffectResolution(
        decision=form.get(f"answer-{job_id}", ""),
        revision=form.get(f"seen-{job_id}", ""),
        effect_name=to_storable_text(form.get(f"effect-{job_id}", "")),
        result_text=form.get(f"result-{job_id}", ""),
    )


def _summarize_errors(request: HttpRequest, errors_by_job: dict[Job, str], page_jobs: list[Job]) -> str:
    def format_error(job: Job) -> str:
        return f"Job {view_helpers.format_job_label(request, job)}: {errors_by_job[job]}"

    if len(errors_by_job) == 1:
        return format_error(next(iter(errors_by_job)))
    sentences = [f"{len(errors_by_job)} decisions were rejected."]
    # A job that another operator has resolved has no card on which to display its error.
    sentences += [format_error(job) for job in errors_by_job if job not in page_jobs]
    if any(job in page_jobs for job in errors_by_job):
        sentences.append("See the errors in red below.")
    return " ".join(sentences)


def _build_cards(request: HttpRequest, jobs: list[Job], errors_by_job: dict[Job, str]) -> list[ResolutionCard]:
    """One card per job, for its first uncertain effect. A job that has another returns to review for it."""
    cards = []
    result_formats: dict[tuple[object, ...], str] = {}
    for job in jobs:
        effect = next((effect for effect in job.effects.all() if effect.status == Effect.Status.UNCERTAIN), None)
        if effect is None:
            continue
        cache_key = (job.account_id, job.bot, job.version, effect.name)
        if cache_key not in result_formats:
            result_formats[cache_key] = describe_result_format(job, effect)
        revision = operator_decisions.get_revision(job)
        submitted = _parse_resolution(request.POST, job.pk)
        cards.append(
            ResolutionCard(
                job=job,
                label=view_helpers.format_job_label(request, job),
                revision=revision,
                effect=effect,
                result_format=result_formats[cache_key],
                # A decision about an earlier send must not stay selected for a later one.
                submitted=submitted if submitted.revision == revision else None,
                error_message=errors_by_job.get(job, ""),
            )
        )
    return cards
