"""Rules for a decision that an operator makes about a job as it was displayed earlier.

`operations` and `effect_resolution` change the job. This module adds the permission for each decision, the optimistic
lock on the displayed revision, and the mandatory note.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from django.db.models import QuerySet

from accounts import permissions
from botplatform.sdk.errors import BotplatformError, InvalidPayload, JobNotFound, WrongState
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs.database import connection
from jobs.lifecycle import effect_resolution, job_signals, operations
from jobs.models import Job


class Decision(StrEnum):
    """The values are those of the console's form fields."""

    DONE = "done"
    NOT_DONE = "not-done"
    CORRECT = "correct"
    FAIL = "fail"
    RETRY = "retry"
    CANCEL = "cancel"
    APPROVE = "approve"
    REJECT = "refuse"
    SIGNAL_JSON = "answer"
    SIGNAL_TEXT = "answer-text"


@dataclass(frozen=True)
class DecisionRequest:
    decision: Decision
    revision: str  # `get_revision(job)` when the job was displayed.
    note: str = ""
    effect_name: str | None = None
    send_number: int | None = None  # `effect.sends` when the job was displayed.
    result_text: str = ""
    signal_name: str = ""
    signal_text: str = ""


@dataclass(frozen=True)
class EffectResolution:
    """One job's entry in `resolve_effects`."""

    decision: str  # Valid values: Decision.DONE and Decision.NOT_DONE.
    revision: str
    effect_name: str
    result_text: str


class ResolutionErrors(BotplatformError):
    """Every entry that `resolve_effects` rejected, so that the operator can correct them all in one submission."""

    def __init__(self, messages_by_job: dict[Job, str]) -> None:
        super().__init__(f"Resolutions rejected: {len(messages_by_job)}.")
        self.messages_by_job = messages_by_job


def get_revision(job: Job) -> str:
    return job.changed_at.isoformat()


def get_required_permission(decision: str) -> str:
    return permissions.APPROVE_JOBS if decision in (Decision.APPROVE, Decision.REJECT) else permissions.OPERATE_JOBS


def is_in_progress(job: Job) -> bool:
    """Pending or running. A job in review is not: it is resolved instead of cancelled."""
    return job.state not in (*TERMINAL_STATES, State.REVIEW)


def apply_decision(job_id: UUID, request: DecisionRequest, *, actor: str) -> bool:
    """Return False if a cancellation found the job already ended. The caller checks `get_required_permission`."""
    # A cancellation or a signal is still valid after the job has advanced, so neither checks the revision.
    match request.decision:
        case Decision.CANCEL:
            return operations.cancel_job(job_id, actor=actor, note=request.note)
        case Decision.SIGNAL_TEXT:
            job_signals.send_signal(job_id, request.signal_name, request.signal_text, actor=actor)
        case Decision.SIGNAL_JSON:
            data = operations.parse_json(request.signal_text, "The signal's data")
            job_signals.send_signal(job_id, request.signal_name, data, actor=actor)
        case _:
            with operations.lock_job(job_id) as job:
                _require_revision(job, request.revision)
                if job.state == State.REVIEW or request.decision == Decision.CORRECT:
                    _require_note(request.note)
                _apply_to_locked_job(job, request, actor)
    return True


def resolve_effects(
    visible_jobs: QuerySet[Job], resolutions: Mapping[UUID, EffectResolution], *, actor: str, note: str
) -> None:
    """Resolve one uncertain effect of each job, in one transaction. Raises ResolutionErrors if any entry is invalid."""
    _require_note(note)
    with connection.open_transaction():
        jobs = visible_jobs.filter(pk__in=list(resolutions)).order_by("pk").defer("payload")
        locked_jobs = list(jobs.select_for_update(no_key=True))
        if len(locked_jobs) < len(resolutions):
            raise JobNotFound("The form names a job that does not exist or that you may not view. Reload the page.")
        messages_by_job = {}
        for job in locked_jobs:
            try:
                _resolve_effect(job, resolutions[job.pk], actor, note)
            except BotplatformError as error:
                messages_by_job[job] = str(error)
        if messages_by_job:
            raise ResolutionErrors(messages_by_job)


def _resolve_effect(job: Job, resolution: EffectResolution, actor: str, note: str) -> None:
    _require_revision(job, resolution.revision)
    if resolution.decision not in (Decision.DONE, Decision.NOT_DONE):
        raise InvalidPayload("A result was entered without a decision. Choose “It happened”, or clear the result.")
    request = DecisionRequest(
        Decision(resolution.decision),
        resolution.revision,
        note,
        effect_name=resolution.effect_name,
        # The revision is unchanged, so the latest send is the one that was displayed.
        send_number=job.effects.filter(name=resolution.effect_name).values_list("sends", flat=True).first(),
        result_text=resolution.result_text,
    )
    _apply_to_locked_job(job, request, actor)


def _apply_to_locked_job(job: Job, request: DecisionRequest, actor: str) -> None:
    note = request.note
    match request.decision:
        case Decision.DONE | Decision.NOT_DONE:
            effect_resolution.resolve_from_input(
                job,
                request.decision == Decision.DONE,
                request.result_text,
                actor=actor,
                note=note,
                effect=request.effect_name,
                intent=request.send_number,
            )
        case Decision.CORRECT:
            result = effect_resolution.parse_result_input(request.result_text)
            effect_resolution.correct_result(job.pk, result, actor=actor, note=note, effect=request.effect_name)
        case Decision.FAIL:
            effect_resolution.resolve_as_failed(job.pk, actor=actor, note=note)
        case Decision.RETRY:
            operations.retry_job(job.pk, actor=actor, note=note)
        case Decision.APPROVE | Decision.REJECT:
            operations.decide_approval(job.pk, actor=actor, note=note, reject=request.decision == Decision.REJECT)


def _require_revision(locked_job: Job, revision: str) -> None:
    """Only one of two concurrent decisions succeeds, and nobody approves or resolves what they were not shown."""
    if get_revision(locked_job) != revision:
        raise WrongState("The job has changed since the page was loaded. Check its current state and decide again.")


def _require_note(note: str) -> None:
    if not note.strip():
        raise WrongState(effect_resolution.NOTE_REQUIRED_MESSAGE)
