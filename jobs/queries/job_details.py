"""The details of one job, for `job show` and the console."""

import json
from dataclasses import dataclass, field
from typing import Any, TypedDict
from uuid import UUID

from django.utils import timezone
from django_celery_results.models import TaskResult

from audit.models import Event
from botplatform.sdk.formatting import format_timestamp
from botplatform.sdk.states import State
from jobs.models import Approval, Attempt, Effect, Evidence, Job, Note, Reason, Spawn, Step, Wait
from jobs.queries.ancestry import build_retry_warning
from jobs.queries.blocking_reasons import BlockingReasons, get_uncertain_slot_expirations
from jobs.queries.job_timeline import TimelineEntry, build_attempt_entries, build_attempt_start_entry, build_event_entry
from jobs.queries.result_redaction import ResultRedactor
from jobs.queries.suggested_actions import SuggestedAction, list_suggested_actions

Status = Effect.Status

_DECISION_SOURCES = {"send": "the service's response", "reconcile": "the bot's reconcile", "operator": "an operator"}


class ChildSummary(TypedDict):
    name: str
    id: UUID
    state: str


@dataclass
class JobDetails:
    job: Job
    reason: str
    result: str | None
    attempts: list[Attempt]
    steps: list[Step]
    effects: list[Effect]
    notes: list[Note]
    events: list[Event]
    waits: list[Wait]
    evidence: list[Evidence]
    parent: UUID | None
    children: list[ChildSummary]
    has_erased_child: bool
    last_checkpoint: str
    approval: Approval | None  # The pending approval request, if any.
    known_facts: list[str] = field(default_factory=list)
    unknown_facts: list[str] = field(default_factory=list)
    advice: list[SuggestedAction] = field(default_factory=list)

    @property
    def why(self) -> str:
        return describe_reason(self.reason)

    @property
    def can_retry(self) -> bool:
        is_retryable_state = self.job.state in (State.FAILED, State.CANCELLED, State.RETRYABLE, State.REVIEW)
        return is_retryable_state and not (self.job.purged_at or self.has_erased_child)

    @property
    def unresolved_effects(self) -> list[Effect]:
        """The effects that an operator can resolve: uncertain, or confirmed without a stored result."""
        return [effect for effect in self.effects if effect.status != Status.NOT_APPLIED and effect.result is None]

    @property
    def correctable_effects(self) -> list[Effect]:
        """The effects whose result an operator entered. A wrong result may be why the job stopped."""
        if self.job.state not in (State.REVIEW, State.FAILED) or self.unresolved_effects or not self.can_retry:
            return []
        return [
            effect for effect in self.effects if effect.status == Status.CONFIRMED and effect.decided_by == "operator"
        ]

    @property
    def open_signal_waits(self) -> list[Wait]:
        """The waits that a signal would end now."""
        open_waits = [wait for wait in self.waits if wait.status == Wait.Status.OPEN and wait.kind != Wait.Kind.SLEEP]
        return open_waits[-1:] if self.job.reason == Reason.AWAITING_SIGNAL else []

    def build_timeline(self) -> list[TimelineEntry]:
        entries = [entry for attempt in self.attempts for entry in build_attempt_entries(attempt)]
        if self.job.state == State.RUNNING:
            entries.append(
                build_attempt_start_entry(
                    self.job.changed_at, self.job.execution_count, self.job.worker, self.job.worker_version
                )
            )
        entries += [
            TimelineEntry(step.saved_at, "step", f"Step {step.name} saved", f"took {step.seconds:.3f} s", step.result)
            for step in self.steps
        ]
        entries += [
            TimelineEntry(wait.began_at, "wait", f"Wait {wait.name} began", wait.status, wait.prompt)
            for wait in self.waits
        ]
        entries += [
            TimelineEntry(file.saved_at, "evidence", "Evidence saved", f"{file.size:,} bytes", file.name)
            for file in self.evidence
        ]
        names = {effect.key: effect.name for effect in self.effects}
        entries += [build_event_entry(event, names) for event in self.events]
        entries += [TimelineEntry(note.at, "note", f"Note by {note.actor}", data=note.text) for note in self.notes]
        return sorted(entries, key=lambda entry: entry.at)

    def as_json(self) -> dict[str, Any]:
        job = self.job
        return summarize_job(job, self.reason) | {
            **_get_attributes(job, "detail owner purpose priority max_attempts run_at deadline ended_at purged_at"),
            "why": self.why,
            "payload": _parse_stored_json(job.payload),
            "result": _parse_stored_json(self.result),
            "last_checkpoint": self.last_checkpoint or None,
            "known": self.known_facts,
            "unknown": self.unknown_facts,
            "next": self.advice,
            "history": [
                _get_attributes(
                    attempt, "number worker worker_version bot_version started_at ended_at state category counted"
                )
                | _get_attributes(attempt, "cost error")
                for attempt in self.attempts
            ],
            "steps": [
                _get_attributes(step, "name attempt seconds saved_at") | {"result": _parse_stored_json(step.result)}
                for step in self.steps
            ],
            "effects": [
                _get_attributes(effect, "name action key status sends sent_at settles_at decided_by evidence")
                | {"result": _parse_stored_json(effect.result)}
                for effect in self.effects
            ],
            "waits": [_get_attributes(wait, "name kind status prompt began_at until") for wait in self.waits],
            "evidence": [
                _get_attributes(file, "name content_type size sha256 path saved_at") for file in self.evidence
            ],
            "parent": self.parent,
            "children": self.children,
            "notes": [_get_attributes(note, "at actor action text") for note in self.notes],
            "events": [_get_attributes(event, "at actor action data") for event in self.events],
        }


def get_job_details(job: Job) -> JobDetails:
    results = TaskResult.objects.filter(task_id=str(job.pk)).values_list("result", flat=True)
    spawns = job.spawns.order_by("pk").values_list("name", "child", "child__state", "child__purged_at")
    steps, effects = list(job.steps.order_by("saved_at")), list(job.effects.order_by("sent_at"))
    details = JobDetails(
        job=job,
        reason=BlockingReasons().get_job_reason(job) if job.ready or job.offer_token else job.reason,
        result=results.first() if job.state == State.SUCCEEDED else None,
        attempts=list(job.history.order_by("number")),
        steps=steps,
        effects=effects,
        notes=list(job.notes.order_by("at")),
        events=list(Event.objects.filter(job_id=job.pk).order_by("at", "pk")),
        waits=list(job.waits.order_by("began_at")),
        evidence=list(job.evidence.filter(stored=True).order_by("pk")),
        parent=Spawn.objects.filter(child=job).values_list("job", flat=True).first(),
        children=[{"name": name, "id": child, "state": state} for name, child, state, _ in spawns],
        has_erased_child=any(purged_at for *_, purged_at in spawns),
        last_checkpoint=_find_last_checkpoint(steps, effects),
        approval=job.approvals.filter(approved_by="").first() if job.reason == Reason.NEEDS_APPROVAL else None,
    )
    _redact_results(details)
    _add_effect_facts(details)
    _add_saved_step_warning(details)
    if details.can_retry and (warning := build_retry_warning(job)):
        details.known_facts.append(warning)
    if details.reason == Reason.ACCOUNT_CONCURRENCY and (until := get_uncertain_slot_expirations().get(job.account_id)):
        details.known_facts.append(
            f"An uncertain effect of another job occupies a slot of the account until {format_timestamp(until)}."
        )
    details.advice = list_suggested_actions(details)
    return details


def _redact_results(details: JobDetails) -> None:
    """Modifies the loaded steps and effects, which are for display only and must not be saved."""
    account_id = details.job.account_id
    redactor = ResultRedactor([account_id])
    details.result = redactor.redact_json_text(account_id, details.result)
    for step in details.steps:
        step.result = redactor.redact_json_text(account_id, step.result) or ""
    for effect in details.effects:
        effect.result = redactor.redact_json_text(account_id, effect.result)


def _find_last_checkpoint(steps: list[Step], effects: list[Effect]) -> str:
    """As get_last_checkpoints, without a query."""
    checkpoints = [(step.saved_at, step.name) for step in steps]
    checkpoints += [(effect.changed_at, effect.name) for effect in effects if effect.status == Status.CONFIRMED]
    return max(checkpoints)[1] if checkpoints else ""


def get_last_checkpoints(job_ids: list[UUID]) -> dict[UUID, str]:
    """The name of each job's latest saved step or confirmed effect."""
    steps = Step.objects.filter(job__in=job_ids).values_list("saved_at", "job", "name")
    effects = Effect.objects.filter(job__in=job_ids, status=Status.CONFIRMED).values_list("changed_at", "job", "name")
    return {job_id: name for _, job_id, name in sorted(steps.union(effects, all=True))}


def summarize_job(job: Job, reason: str) -> dict[str, Any]:
    return {
        "id": str(job.pk),
        "state": job.state,
        "reason": reason,
        "account": job.account.name,
        "customer": job.account.customer.name,
        **_get_attributes(job, "bot version key correlation_id attempts created_at changed_at"),
    }


def describe_reason(reason: str) -> str:
    return str(dict(Reason.choices).get(reason, reason))


def _add_effect_facts(details: JobDetails) -> None:
    for effect in details.effects:
        source = _DECISION_SOURCES.get(effect.decided_by, effect.decided_by)
        if effect.status == Status.CONFIRMED:
            details.known_facts.append(f"{effect.name} happened, according to {source}. It will not be sent again.")
        elif effect.status == Status.NOT_APPLIED and effect.decided_by == "send":
            details.known_facts.append(f"{effect.name} did not happen: it never reached the service, or was rejected.")
        elif effect.status == Status.NOT_APPLIED:
            details.known_facts.append(f"{effect.name} did not happen, according to {source}.")
        else:
            details.known_facts.append(
                f"Sending {effect.name} began at {format_timestamp(effect.sent_at)} (send {effect.sends})."
            )
            uncertainty = (
                f"Whether {effect.name} happened. Look in {details.job.account.service} for the key {effect.key}."
            )
            if effect.settles_at > timezone.now():
                uncertainty += f" The service may still apply it until {format_timestamp(effect.settles_at)}."
            details.unknown_facts.append(uncertainty)
    if (restore := details.job.restore) and details.job.state != State.SUCCEEDED:
        details.unknown_facts.append(
            f"Whether it sent an action that has no record here: the database may have lost commits between "
            f"{format_timestamp(restore.since)} and {format_timestamp(restore.at)}. "
            f"Look in {details.job.account.service}."
        )
    if details.job.purged_at:
        details.known_facts.append(f"Its data was erased at {format_timestamp(details.job.purged_at)}.")
    elif not details.effects and not restore:
        details.known_facts.append("It has sent no action.")
    if details.has_erased_child and not details.job.purged_at:
        details.known_facts.append("The data of a child has been erased, so this job cannot be retried.")
    if details.last_checkpoint:
        details.known_facts.append(f"Its last checkpoint is {details.last_checkpoint}.")


def _add_saved_step_warning(details: JobDetails) -> None:
    if details.steps and details.can_retry and details.job.state in (State.FAILED, State.REVIEW):
        # Suggest a new key only if neither this job nor a child can have applied an effect, which would be repeated.
        has_acted = details.children or any(effect.status != Status.NOT_APPLIED for effect in details.effects)
        may_have_acted = has_acted or details.job.restore_id
        suggestion = "" if may_have_acted else " To use corrected data, submit the work under a new key instead."
        details.known_facts.append(f"A retry reuses what its steps saved, and does not read it again.{suggestion}")


def _get_attributes(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}


def _parse_stored_json(text: str | None) -> Any:
    return json.loads(text) if text else None
