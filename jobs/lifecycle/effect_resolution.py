"""How an operator resolves a job in review: by stating whether its uncertain effect happened, or by failing it."""

from typing import Any

from django.db.models import Q
from django.db.models.functions import Now

from botplatform.sdk import serialization
from botplatform.sdk.errors import InvalidPayload, WrongState
from botplatform.sdk.formatting import describe_job_state, format_timestamp
from botplatform.sdk.states import State
from jobs.lifecycle import operations, transitions
from jobs.lifecycle.operations import (
    lock_job,
    record_operation,
    requeue_jobs,
    require_retryable,
    retry_locked_jobs,
    sanitize_note,
)
from jobs.lifecycle.transitions import Transition
from jobs.models import Effect, Job, Reason

Status = Effect.Status

NOTE_REQUIRED_MESSAGE = "A note is required: state what you found, and where."


def parse_result_input(result_json: str) -> Any:
    if not result_json.strip():
        raise InvalidPayload(
            "A result is required, as JSON: the bot continues with it. Write null if the bot uses none."
        )
    return operations.parse_json(result_json, "The result")


def resolve_from_input(job: Job, has_happened: bool, result: str, **options: Any) -> None:
    if has_happened:
        resolve_as_done(job.pk, parse_result_input(result), **options)
    elif result.strip():  # Contradictory input. If the effect did happen, accepting it would send it twice.
        raise InvalidPayload(
            "You gave a result, but said that it did not happen. To have it sent again, clear the result."
        )
    else:
        resolve_as_not_done(job.pk, **options)


def resolve_as_done(
    job_id: object, result: object, *, actor: str, note: str, effect: str | None = None, intent: int | None = None
) -> None:
    """Mark the effect confirmed, and requeue the job, which continues with `result`."""
    result_json = _serialize_result(result)
    with lock_job(job_id) as job:
        is_unresolved = Q(status=Status.UNCERTAIN) | Q(status=Status.CONFIRMED, result=None)
        record = _get_effect_to_resolve(job, is_unresolved, effect, intent, note)
        _resolve_effect(job, record, actor, note, status=Status.CONFIRMED, result=result_json, type_metadata="")


def correct_result(job_id: object, result: object, *, actor: str, note: str, effect: str | None = None) -> None:
    """Replace a result that an operator entered, and retry the job. The effect stays confirmed."""
    result_json = _serialize_result(result)
    with lock_job(job_id) as job:
        if job.state != State.FAILED or not note.strip():
            _require_review(job, note)
        require_retryable(job, None)
        operator_results = {
            record.name: record for record in job.effects.filter(status=Status.CONFIRMED, decided_by="operator")
        }
        if not operator_results:
            raise WrongState(f"No result of job {job} was entered by an operator, so there is none to correct.")
        record = _select_effect(operator_results, effect, "Entered by an operator")
        job.effects.filter(name=record.name).update(result=result_json, type_metadata="")
        record_operation(job, actor, "effect.result_corrected", note, effect_key=record.key)
        retry_locked_jobs([job], actor=actor, note="")


def resolve_as_not_done(
    job_id: object, *, actor: str, note: str, effect: str | None = None, intent: int | None = None
) -> None:
    """Mark the effect not_applied, and requeue the job, which may send it again."""
    with lock_job(job_id) as job:
        record = _get_effect_to_resolve(job, Q(status=Status.UNCERTAIN), effect, intent, note)
        if not job.effects.filter(name=record.name, settles_at__lte=Now()).exists():
            raise WrongState(
                f"The service may still apply {record.name} until {format_timestamp(record.settles_at)} "
                "(its timeout and settle). Check again after that."
            )
        # Two operators may have checked send 1. If the first one's decision caused send 2, the second one's decision
        # must not be applied to it.
        if intent is None and record.sends > 1 and job.notes.filter(action="effect.not_applied").exists():
            raise WrongState(
                f"{record.name} was sent again at {format_timestamp(record.sent_at)}, after an earlier decision. "
                f"If you have looked for that send, add --intent {record.sends}."
            )
        _resolve_effect(job, record, actor, note, status=Status.NOT_APPLIED)


def resolve_as_failed(job_id: object, *, actor: str, note: str) -> None:
    """Fail a job in review. Its uncertain effects keep the status `uncertain`."""
    with lock_job(job_id) as job:
        _require_review(job, note)
        record_operation(job, actor, "job.closed", note)
        transition = Transition(
            State.FAILED, Reason.CLOSED_BY_OPERATOR, sanitize_note(note), allows_uncertain_effects=True
        )
        transitions.apply_transitions({job: transition}, actor)


def _serialize_result(result: object) -> str:
    try:
        return serialization.to_json(result)
    except serialization.SerializationError as error:
        raise InvalidPayload(f"That result cannot be stored: {error}.") from None


def _require_review(job: Job, note: str) -> None:
    if job.state != State.REVIEW:
        raise WrongState(
            f"{describe_job_state(job, job.state)}, so it is not in review. Someone may have resolved it already."
        )
    if not note.strip():
        raise WrongState("A note is required: add --note TEXT, stating what you found, and where.")


def _select_effect(effects: dict[str, Effect], name: str | None, list_label: str) -> Effect:
    if name is None and len(effects) == 1:
        [name] = effects
    if name not in effects:
        raise WrongState(f"Name the effect with --effect. {list_label}: {', '.join(sorted(effects))}.")
    return effects[name]


def _get_effect_to_resolve(job: Job, is_unresolved: Q, name: str | None, intent: int | None, note: str) -> Effect:
    _require_review(job, note)
    candidates = {effect.name: effect for effect in job.effects.filter(is_unresolved)}
    if not candidates:
        raise WrongState(f"Job {job} has no uncertain effect. Retry it, or close it with `job resolve --fail`.")
    effect = _select_effect(candidates, name, "Unresolved")
    if intent is not None and intent != effect.sends:
        raise WrongState(f"The decision is for send {intent} of {effect.name}, but the last is send {effect.sends}.")
    return effect


def _resolve_effect(job: Job, effect: Effect, actor: str, note: str, status: str, **result: str) -> None:
    changes = {"status": status, "decided_by": "operator", "uncertain_since": None, "changed_at": Now()}
    job.effects.filter(name=effect.name).update(**changes, **result)
    record_operation(job, actor, f"effect.{status}", note, effect_key=effect.key, send=effect.sends, by="operator")
    requeue_jobs([job], actor)
