"""The typed reads and writes of one attempt. Every write is fenced on the attempt's lease."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from jobs.execution.batch_writer import FenceStatus, WriteResult, WriteType
from jobs.execution.checkpoint_serialization import SerializedValue
from jobs.execution.lease import Lease, LeaseLost
from jobs.execution.request_log import RequestRecord
from jobs.execution.runtime import WorkerRuntime
from jobs.models import Approval, CaughtError, Effect, EffectRequest, Job, Spawn, Step


@dataclass
class Checkpoints:
    """What earlier attempts saved, by name."""

    steps: dict[str, SerializedValue] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    spawns: dict[str, Spawn] = field(default_factory=dict)
    caught_errors: dict[str, CaughtError] = field(default_factory=dict)


@dataclass
class Intent:
    """An element of `intents` in sql/jobs_write_batch.sql."""

    customer: int
    policy_version: str
    name: str
    action: str
    key: str
    sends: int
    attempt: int
    code: str
    authorization: str
    recoverable: bool
    timeout: float
    settle: float
    request_tracking: str


@dataclass
class EffectUpdate:
    """A change of an effect's status, as sql/jobs_write_batch.sql takes it."""

    customer: int
    name: str
    status: str
    source: str  # "send" or "reconcile".
    evidence: str
    unknown_count: int
    result: str | None
    type_metadata: str


class AttemptStore:
    def __init__(self, runtime: WorkerRuntime, lease: Lease) -> None:
        self._runtime, self._lease, self._job_id = runtime, lease, lease.job_id

    def run_query[T](self, query: Callable[[], T]) -> T:
        """Use the ORM with no lock. `query` must be safe to repeat."""
        return self._runtime.database_executor.run_call(query)

    def run_fenced[T](self, operation: Callable[[], T]) -> T:
        """Use the ORM with the job's row locked. `operation` must be safe to repeat."""
        if self._lease.has_ended:
            raise LeaseLost
        return self._runtime.database_executor.run_fenced(self._lease, operation)

    def load_checkpoints(self) -> Checkpoints:
        def query_checkpoints() -> Checkpoints:
            steps = Step.objects.filter(job_id=self._job_id).values_list("name", "result", "type_metadata")
            return Checkpoints(
                {name: SerializedValue(result, type_metadata) for name, result, type_metadata in steps},
                {effect.name: effect for effect in Effect.objects.filter(job_id=self._job_id)},
                {spawn.name: spawn for spawn in Spawn.objects.filter(job_id=self._job_id).only("name", "code")},
                {error.name: error for error in CaughtError.objects.filter(job_id=self._job_id)},
            )

        return self.run_query(query_checkpoints)

    def load_requests(self, effect_name: str) -> list[EffectRequest]:
        requests = EffectRequest.objects.filter(job_id=self._job_id, effect=effect_name).order_by("number")
        return self.run_query(lambda: list(requests))

    def renew_lease(self) -> None:
        """Also commits the rows that `queue_request` and `queue_cost` have queued."""
        self._commit_write(WriteType.RENEWAL, {})

    def save_payload_metadata(self, metadata: str) -> None:
        self.run_fenced(lambda: Job.objects.filter(pk=self._job_id).update(payload_metadata=metadata))

    def save_step(self, name: str, value: SerializedValue, attempt_number: int, elapsed_seconds: float) -> None:
        row = {"name": name, "attempt": attempt_number, "seconds": elapsed_seconds}
        self._commit_write(WriteType.STEP, row | {"result": value.result, "type_metadata": value.type_metadata})

    def record_intent(self, intent: Intent) -> bool:
        """False if it was not written, because the job is cancelled or `intent.policy_version` is outdated."""
        result = self._commit_write(WriteType.INTENT, vars(intent))
        return result.fence_status == FenceStatus.HELD and result.policy_version == intent.policy_version

    def update_effect(self, update: EffectUpdate) -> None:
        self._commit_write(WriteType.EFFECT_STATUS, vars(update))

    def replace_effect_result(self, name: str, value: SerializedValue) -> None:
        effects = Effect.objects.filter(job_id=self._job_id, name=name)
        self.run_fenced(lambda: effects.update(result=value.result, type_metadata=value.type_metadata))

    def request_approval(self, action: str, effect_name: str) -> bool:
        """Returns whether it has been granted."""

        def get_or_create_approval() -> Approval:
            approvals = Approval.objects.filter(job_id=self._job_id)
            # Release 0.1.0 stored no effect name. Such an approval covers the job's first effect of that action.
            if not Effect.objects.filter(job_id=self._job_id, action=action).exclude(name=effect_name).exists():
                approvals.filter(action=action, effect="").update(effect=effect_name)
            # A request left open by an earlier attempt could be approved in place of this one.
            approvals.filter(approved_by="").exclude(action=action, effect=effect_name).delete()
            return approvals.get_or_create(job_id=self._job_id, action=action, effect=effect_name)[0]

        return bool(self.run_fenced(get_or_create_approval).approved_by)

    def save_caught_errors(self, errors: list[CaughtError]) -> None:
        self.run_fenced(lambda: CaughtError.objects.bulk_create(errors, ignore_conflicts=True))

    def delete_caught_errors(self, names: list[str]) -> None:
        self.run_fenced(CaughtError.objects.filter(job_id=self._job_id, name__in=names).delete)

    def queue_request(self, effect_name: str, record: RequestRecord) -> None:
        self._lease.pending_requests[effect_name, record.number] = record.build_row(effect_name)

    def discard_queued_requests(self) -> None:
        self._lease.pending_requests.clear()

    def queue_cost(self, name: str, attempt_number: int, amount: Decimal) -> None:
        self._lease.pending_costs[name] = {"name": name, "attempt": attempt_number, "amount": str(amount)}

    def _commit_write(self, write_type: WriteType, row: dict[str, Any]) -> WriteResult:
        if self._lease.has_ended:
            raise LeaseLost
        result = self._runtime.batch_writer.commit_write(write_type, self._lease, row)
        if self._lease.is_lost:
            raise LeaseLost
        return result
