"""Cancel, retry and approve. Each operation is one audited transaction that holds the job's row lock."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.utils import timezone
from django_celery_results.models import TaskResult

from accounts.models import Account
from audit import events, redaction
from botplatform.sdk import registry, serialization, stored_payloads
from botplatform.sdk.errors import InvalidPayload, JobNotFound, WrongState
from botplatform.sdk.formatting import describe_job_state
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs.database import connection
from jobs.lifecycle import transitions
from jobs.lifecycle.transitions import Transition
from jobs.models import Approval, Effect, Job, Note, Reason, Spawn


def parse_job_id(job_id: object) -> str:
    try:
        return str(uuid.UUID(str(job_id).strip()))
    except ValueError:
        raise build_not_found_error(job_id) from None


def parse_json(text: str, subject: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise InvalidPayload(f'{subject} is not JSON. Write it as in {{"id": 17}}, "some text" or null.') from None


def build_not_found_error(job_id: object) -> JobNotFound:
    return JobNotFound(f"There is no job {str(job_id)[:100]!r}. `botplatform job list` shows the ids.")


def cancel_job(job_id: object, *, actor: str, note: str = "") -> bool:
    """Return False if the job had already ended.

    A running job stops at its next step. A job with an uncertain effect stays in review.
    """
    with lock_job(job_id) as job:
        if job.state in TERMINAL_STATES:
            return False
        cancel_locked_jobs([job], actor=actor, note=note)
        return True


def cancel_locked_jobs(jobs: Sequence[Job], *, actor: str, note: str) -> Counter[str]:
    """Return the number of `jobs` in each resulting state. Their descendants are cancelled too, but not counted."""
    state_counts = _request_cancellation(jobs, actor, note)
    # List each generation after its parents are locked and have cancel_requested set, so no new child is missed.
    job_ids = [job.pk for job in jobs]
    while job_ids := list(Spawn.objects.filter(job_id__in=job_ids).values_list("pk", flat=True)):
        children = Job.objects.filter(pk__in=job_ids, ended_at=None, cancel_requested=False).defer("payload")
        _request_cancellation(list(children.order_by("pk").select_for_update(no_key=True)), actor, note)
    return state_counts


def _request_cancellation(jobs: Sequence[Job], actor: str, note: str) -> Counter[str]:
    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(cancel_requested=True)
    _record_operations(jobs, actor, "job.cancel_requested", note)
    transitions_by_job = {
        job: Transition(State.CANCELLED, Reason.CANCELLED) for job in jobs if job.state != State.RUNNING
    }
    return _apply_and_count_states(transitions_by_job, actor) + Counter(
        {State.RUNNING.value: len(jobs) - len(transitions_by_job)}
    )


def retry_job(job_id: object, *, actor: str, note: str = "", version: int | None = None) -> None:
    """Reset `attempts` and requeue. Checkpoints and uncertain effects are kept, so nothing is resent blindly."""
    with lock_job(job_id) as job:
        require_retryable(job, version)
        retry_locked_jobs([job], actor=actor, note=note, version=version)


def require_retryable(job: Job, version: int | None) -> None:
    if job.state in (State.RUNNING, State.SUCCEEDED):
        raise WrongState(f"{describe_job_state(job, job.state)}, so there is nothing to retry.")
    if job.purged_at:
        raise WrongState(f"The data of job {job} has been erased. Submit the work under a new key.")
    if job.spawns.filter(child__purged_at__isnull=False).exists():
        raise WrongState(f"The data of a child of job {job} has been erased. Submit the work under a new key.")
    if version is not None:
        try:
            stored_payloads.restore_payload(registry.get_bot(job.bot, version), job.payload, job.payload_metadata)
        except InvalidPayload as error:
            raise InvalidPayload(f"Job {job} cannot move to version {version}. {error}") from None


def retry_locked_jobs(jobs: Sequence[Job], *, actor: str, note: str, version: int | None = None) -> Counter[str]:
    """The caller must have checked each job with `require_retryable`."""
    job_ids = [job.pk for job in jobs]
    if version is not None:
        for name in {job.bot for job in jobs}:
            bot = registry.get_bot(name, version)
            Job.objects.filter(pk__in=job_ids, bot=name).update(
                version=version,
                attempts=0,
                max_attempts=bot.max_attempts,
                initial_delay=bot.backoff[0],
                max_delay=bot.backoff[1],
            )
    _record_operations(jobs, actor, "job.retried", note, **({} if version is None else {"version": version}))
    Effect.objects.filter(job__in=job_ids).update(unknown_count=0)
    TaskResult.objects.filter(task_id__in=map(str, job_ids)).delete()
    return requeue_jobs(jobs, actor, cancel_requested=False)


def decide_approval(
    job_id: object, *, actor: str, note: str = "", reject: bool = False, effect: str | None = None
) -> str:
    """Approve or reject the job's pending request, which must be for `effect` if that is set. Returns its action."""
    with lock_job(job_id) as job:
        approval = Approval.objects.filter(job=job, approved_by="").first()
        if approval is None or job.reason != Reason.NEEDS_APPROVAL:
            raise WrongState(f"{describe_job_state(job, job.state)}, and is not waiting for an approval.")
        if effect is not None and effect != approval.effect:
            raise WrongState(
                f"Job {job} waits for approval of effect {approval.effect}, not {effect}. Nothing was done."
            )
        record_operation(
            job, actor, "job.approval_refused" if reject else "job.approved", note, approval_for=approval.action
        )
        if reject:
            transition = Transition(State.FAILED, Reason.APPROVAL_REFUSED, sanitize_note(note))
        else:
            approval.approved_by = actor
            approval.save()
            transition = Transition(State.QUEUED)
        transitions.apply_transitions({job: transition}, actor)
        return approval.action


@contextmanager
def lock_job(job_id: object) -> Iterator[Job]:
    with connection.open_transaction():
        job = Job.objects.filter(pk=parse_job_id(job_id)).select_for_update(no_key=True).first()
        if job is None:
            raise build_not_found_error(job_id)
        yield job


def record_operation(job: Job, actor: str, action: str, note: str, **data: Any) -> None:
    _record_operations([job], actor, action, note, **data)


def _record_operations(jobs: Sequence[Job], actor: str, action: str, note: str, **data: Any) -> None:
    note = sanitize_note(note)
    data |= events.build_note_digest(note)
    customer_ids = dict(Account.objects.filter(pk__in={job.account_id for job in jobs}).values_list("pk", "customer"))
    events.record_job_events(actor, action, {job.pk: customer_ids[job.account_id] for job in jobs}, data)
    if note:
        Note.objects.bulk_create(Note(job=job, actor=actor, action=action, text=note) for job in jobs)


def sanitize_note(note: str) -> str:
    return serialization.to_storable_text(redaction.scrub_text(note.strip()))


def requeue_jobs(jobs: Sequence[Job], actor: str, **changes: Any) -> Counter[str]:
    def build_transition(job: Job) -> Transition:
        if job.not_before and (delay_seconds := (job.not_before - timezone.now()).total_seconds()) > 0:
            return Transition(State.QUEUED, Reason.SCHEDULED, delay=delay_seconds)
        return Transition(State.QUEUED)

    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(attempts=0, **changes)
    return _apply_and_count_states({job: build_transition(job) for job in jobs}, actor)


def _apply_and_count_states(transitions_by_job: Mapping[Job, Transition], actor: str) -> Counter[str]:
    return Counter(state for state, _ in transitions.apply_transitions(transitions_by_job, actor).values())
