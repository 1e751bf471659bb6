"""The history of each job, read from the database after the run."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast
from django_celery_results.models import TaskResult

from audit.models import Event
from botplatform.sdk.states import State
from jobs.models import Attempt, Effect, Job, Step

_STATE_BY_ACTION = {f"job.{state}": state.value for state in State}


class AuditEvent(NamedTuple):
    timestamp: float
    actor: str
    action: str
    data: dict[str, Any]

    @property
    def new_state(self) -> str | None:
        return _STATE_BY_ACTION.get(self.action)


@dataclass(slots=True)
class Execution:
    """One execution of a job, from the claim to the next transition in the audit trail."""

    worker: str
    started_at: float
    ended_at: float = float("inf")
    intent_at: float | None = None


@dataclass(slots=True)
class JobHistory:
    id: str
    bot: str
    account: str
    state: str
    reason: str
    execution_count: int
    result: Any = None
    effect_status: str = ""  # The status of its one effect, if that has a row.
    audit_events: list[AuditEvent] = field(default_factory=list)
    executions: dict[int, Execution] = field(default_factory=dict)
    # The execution number and timestamp of each saved step.
    steps: list[tuple[int, float]] = field(default_factory=list)
    attempt_row_count: int = 0

    def add_event(self, event: AuditEvent) -> None:
        self.audit_events.append(event)
        last_execution = next(reversed(self.executions.values()), None)
        if last_execution and last_execution.ended_at > event.timestamp:
            if event.new_state:
                last_execution.ended_at = event.timestamp
            elif event.action == "effect.intent" and event.actor == last_execution.worker:
                last_execution.intent_at = event.timestamp
        if event.new_state == State.RUNNING:
            self.executions[event.data["attempt"]] = Execution(event.actor, event.timestamp)


def load_job_histories() -> dict[str, JobHistory]:
    job_id_text = Cast("job_id", TextField())
    rows = Job.objects.values_list(
        Cast("id", TextField()), "bot", "account__name", "state", "reason", "execution_count"
    )
    histories = {row[0]: JobHistory(*row) for row in rows}
    events = (
        Event.objects.filter(job_id__isnull=False)
        .order_by("id")
        .values_list(job_id_text, "at", "actor", "action", "data")
    )
    for job_id, occurred_at, *event_fields in events:
        if job_id in histories:
            histories[job_id].add_event(AuditEvent(occurred_at.timestamp(), *event_fields))
    for job_id, status in Effect.objects.values_list(job_id_text, "status"):
        histories[job_id].effect_status = status
    for job_id, execution_number, saved_at in Step.objects.values_list(job_id_text, "attempt", "saved_at"):
        histories[job_id].steps.append((execution_number, saved_at.timestamp()))
    for job_id, row_count in Counter(Attempt.objects.values_list(job_id_text, flat=True)).items():
        histories[job_id].attempt_row_count = row_count
    for job_id, result in TaskResult.objects.filter(status="SUCCESS").values_list("task_id", "result"):
        histories[job_id].result = json.loads(result)
    return histories
