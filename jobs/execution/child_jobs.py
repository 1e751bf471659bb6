"""ctx.spawn and ctx.join."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.db.models import Exists, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django_celery_results.models import TaskResult

from audit import keyring
from botplatform.sdk import registry
from botplatform.sdk.context import Child, Outcome
from botplatform.sdk.errors import BotFault, DatabaseUnavailable
from botplatform.sdk.results import ResultReader
from botplatform.sdk.serialization import SerializationError
from botplatform.sdk.states import State
from jobs.execution.attempt import RunningAttempt
from jobs.execution.lease import read_clock
from jobs.lifecycle import enqueue, transitions
from jobs.lifecycle.transitions import Transition
from jobs.models import Job, Reason, Spawn


class ChildJobs:
    def __init__(self, attempt: RunningAttempt, code_fingerprint: str) -> None:
        self._attempt, self._code_fingerprint = attempt, code_fingerprint
        self._job_id = attempt.lease.job_id
        self._result_readers: dict[str, ResultReader | None] = {}  # By the id of each child that this attempt reached.

    def create_handle(self, child_id: str, bot: Any) -> Child[Any]:
        self._result_readers[child_id] = getattr(bot, "_result_reader", None)
        return Child(child_id)

    def spawn_child(self, name: str, bot: Any, payload: Any, account: str) -> Child[Any]:
        attempt, started_at = self._attempt, read_clock()
        definition = registry.get_bot(bot) if isinstance(bot, str) else getattr(bot, "definition", None)
        if not isinstance(definition, registry.BotDefinition):
            raise BotFault("ctx.spawn takes a name, then a bot or a bot's name, then a payload.")
        attempt.check_deadline()
        key = f"child-{keyring.compute_digest('child', attempt.job.key_digest, name).hex()}"
        request = {"payload": payload, "account": account, "key": key, **self._inherited_options}
        child_id = attempt.run_fenced(lambda: self._submit_child(name, definition, request))
        if child_id is None:
            attempt.stop_with(Transition(State.CANCELLED, Reason.CANCELLED, is_uncounted=True))
        attempt.record_checkpoint(name, read_clock() - started_at)
        return self.create_handle(child_id, bot)

    def join_children(self, children: Iterable[Child[Any]]) -> list[Outcome[Any]]:
        handles = list(children) if isinstance(children, Iterable) else [None]
        child_ids = [child.id for child in handles if isinstance(child, Child) and child.id in self._result_readers]
        if len(child_ids) < len(handles):
            raise BotFault("ctx.join takes a list of what this job's ctx.spawn returned.")
        if unsaved := [child_id for child_id in child_ids if child_id not in self._joined_spawns]:
            self._attempt.check_before_new_work()
            spawns_or_transition = self._attempt.run_fenced(lambda: self._collect_outcomes(unsaved))
            if isinstance(spawns_or_transition, Transition):
                self._attempt.stop_with(spawns_or_transition)
            self._joined_spawns.update(spawns_or_transition)
        return [self._build_outcome(self._joined_spawns[child_id]) for child_id in child_ids]

    @cached_property
    def _inherited_options(self) -> dict[str, Any]:
        job = self._attempt.job
        priority = self._attempt.store.run_query(lambda: self._select_parent().values_list("priority", flat=True).get())
        deadline = job.deadline and datetime.fromtimestamp(job.deadline, UTC)
        return {"priority": priority, "deadline": deadline, "correlation_id": job.correlation_id}

    @cached_property
    def _joined_spawns(self) -> dict[str, Spawn]:
        return self._attempt.store.run_query(lambda: _load_joined_spawns(Spawn.objects.filter(job_id=self._job_id)))

    def _select_parent(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self._job_id)

    def _submit_child(self, name: str, bot: registry.BotDefinition, request: dict[str, Any]) -> str | None:
        """None if the parent is cancelled: the cancellation has listed its children, and would miss this one."""
        if self._select_parent().values_list("cancel_requested", flat=True).get():
            return None
        customers = [self._attempt.policy.account.customer_id]
        try:
            (child,) = enqueue.enqueue_jobs(bot, [request], f"job:{self._job_id}", customers)
        except DatabaseUnavailable as error:
            raise OperationalError from error  # DatabaseExecutor retries only on database errors.
        if child.created:
            Job.objects.filter(pk=child.id).update(parent_id=self._job_id, restore_id=self._attempt.job.restore_id)
            Spawn.objects.create(child_id=child.id, job_id=self._job_id, name=name, code=self._code_fingerprint)
        return child.id

    def _collect_outcomes(self, child_ids: list[str]) -> dict[str, Spawn] | Transition:
        """Save the outcomes if all have ended, or return the parent's transition. It locks no child's row."""
        spawns = Spawn.objects.filter(pk__in=[UUID(child_id) for child_id in child_ids])
        unsaved = spawns.filter(state="")
        child = Job.objects.filter(pk=OuterRef("child_id"))
        end_times = unsaved.values_list("pk", Subquery(child.values("ended_at")), Subquery(child.values("purged_at")))
        rows = list(end_times)
        if unfinished_ids := [pk for pk, ended_at, _ in rows if not ended_at]:
            Spawn.objects.filter(job_id=self._job_id, awaited=True).update(awaited=False)
            Spawn.objects.filter(pk__in=unfinished_ids).update(awaited=True)
            detail = (
                f"It was suspended to wait for {len(unfinished_ids):,} of its children, such as {unfinished_ids[0]}."
            )
            return transitions.build_wait_transition(Reason.AWAITING_CHILDREN, detail, until_resumed=True)
        if erased_ids := [pk for pk, _, purged_at in rows if purged_at]:
            return Transition(
                State.REVIEW, Reason.UNSTORABLE_RESULT, f"Child {erased_ids[0]} was erased before it was joined."
            )
        result = TaskResult.objects.filter(task_id=Cast(OuterRef("child_id"), TextField()), status="SUCCESS")
        ended_child = child.filter(ended_at__isnull=False, purged_at=None)
        unsaved.filter(Exists(ended_child)).update(
            awaited=False,
            state=Subquery(child.values("state")),
            reason=Subquery(child.values("reason")),
            result=Subquery(result.order_by().values("result")),
            result_metadata=Subquery(child.values("result_metadata")),
        )
        if unsaved.exists():  # An operator retried one between the two statements.
            return self._collect_outcomes(child_ids)
        return _load_joined_spawns(spawns)

    def _build_outcome(self, spawn: Spawn) -> Outcome[Any]:
        result, reader = spawn.result and json.loads(spawn.result), self._result_readers[str(spawn.pk)]
        if reader and spawn.result is not None:
            try:
                result = reader.read_result(result, spawn.result_metadata)
            except SerializationError as error:
                detail = f"The result of child {spawn.pk} cannot be restored: {error}."
                self._attempt.stop_for_review(Reason.UNSTORABLE_RESULT, detail)
        return Outcome(str(spawn.pk), spawn.state, result, spawn.reason)


def _load_joined_spawns(spawns: QuerySet[Spawn]) -> dict[str, Spawn]:
    return {str(spawn.pk): spawn for spawn in spawns.exclude(state="")}
