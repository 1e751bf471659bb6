"""Group commit: one thread commits the pending writes of all of a process's attempts in one statement."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from queue import Empty, SimpleQueue
from typing import Any

from django.conf import settings

from jobs.database import connection, functions
from jobs.execution.lease import Lease, read_clock
from jobs.lifecycle import transitions

MAX_BATCH_CHARACTERS = 8_000_000
# A batch costs far more than a row. While other attempts are busy writing too, it is faster to wait for half
# of them; the other half then run while the database works.
LINGER_SECONDS = 0.0004
MAX_LINGER_COUNT = 8
LOCKED_ROW_RETRY_SECONDS = 0.005


class WriteType(IntEnum):
    """In the order of sql/jobs_write_batch.sql's parameters."""

    CLAIM = 0
    RENEWAL = 1
    STEP = 2
    INTENT = 3
    EFFECT_STATUS = 4
    TRANSITION = 5


class FenceStatus(StrEnum):
    """See sql/jobs_write_batch.sql."""

    HELD = "held"
    CANCEL = "cancel"
    OFFERED = "offered"
    BUSY = "busy"
    LOST = "lost"


@dataclass(slots=True)
class WriteResult:
    fence_status: str = FenceStatus.LOST
    policy_version: str = ""
    database_time: float = 0
    requested_at: float = 0
    responded_at: float = 0
    data: Any = None
    error: Exception | None = None


@dataclass(slots=True)
class WriteRequest:
    write_type: WriteType
    lease: Lease
    row: dict[str, Any]
    callback: Callable[[WriteResult], object]
    account_id: int = 0
    deadline: float = float("inf")
    attached_rows: dict[str, dict[object, dict[str, Any]]] = field(default_factory=dict)

    def build_fence(self) -> dict[str, Any]:
        """Takes over the lease's pending rows, and keeps them in case this write is repeated."""
        lease = self.lease
        for name, pending_rows in (("requests", lease.pending_requests), ("costs", lease.pending_costs)):
            with suppress(KeyError):  # The attempt's thread may clear them at any time.
                while pending_rows:
                    key, row = pending_rows.popitem()
                    self.attached_rows.setdefault(name, {})[key] = row
        fence = {"id": lease.job_id, "lease": lease.id, "token": self.row.get("token")}
        return fence | {name: list(rows.values()) for name, rows in self.attached_rows.items()}


class BatchWriter:
    def __init__(self, worker_name: str, release: str, count_attempts: Callable[[], int] = lambda: 0) -> None:
        self._identity = (worker_name, release, settings.BOTPLATFORM_LEASE_SECONDS)
        self._count_attempts = count_attempts
        self._queue: SimpleQueue[WriteRequest] = SimpleQueue()
        self._deferred_requests: list[WriteRequest] = []
        threading.Thread(target=self._process_queue, name="batch-writer", daemon=True).start()

    def commit_write(self, write_type: WriteType, lease: Lease, row: dict[str, Any], **options: Any) -> WriteResult:
        """Returns once the write is committed or rejected. It retries while the database is unavailable."""
        completion_lock = threading.Lock()
        completion_lock.acquire()
        results: list[WriteResult] = []

        def store_result(result: WriteResult) -> None:
            results.append(result)
            completion_lock.release()

        self.enqueue_write(WriteRequest(write_type, lease, row, store_result, **options))
        completion_lock.acquire()
        if results[0].error:
            raise results[0].error
        return results[0]

    def enqueue_write(self, request: WriteRequest) -> None:
        """Write without waiting. `request.callback` runs on the writer's thread, and must not block."""
        request.row["id"] = request.lease.job_id
        self._queue.put(request)

    def _process_queue(self) -> None:
        retry_delay = 0.0
        while True:
            batch = self._collect_batch()
            try:
                self._commit_batch(batch)
                retry_delay = 0
            except Exception as error:
                if not connection.is_outage(error):
                    self._commit_separately(batch)
                    continue
                if not retry_delay:
                    connection.log_failure("batch_writer", error)
                self._defer_batch(batch, error)
                retry_delay = min(retry_delay * 2 + 0.01, settings.BOTPLATFORM_LEASE_SECONDS / 8, 1)
                time.sleep(retry_delay)

    def _collect_batch(self) -> list[WriteRequest]:
        requests, self._deferred_requests = self._deferred_requests, []
        self._drain_queue(requests, timeout=LOCKED_ROW_RETRY_SECONDS if requests else None)
        for _ in range(MAX_LINGER_COUNT):
            previous_count = len(requests)
            if not 1 < previous_count < self._count_attempts() / 2:
                break
            time.sleep(LINGER_SECONDS)
            self._drain_queue(requests, timeout=0)
            if len(requests) == previous_count:
                break

        # One write to a job in each statement: PostgreSQL would drop the second update of its row.
        batch: dict[str, WriteRequest] = {}
        character_count = 0
        for request in requests:
            if request.lease.job_id in batch or character_count > MAX_BATCH_CHARACTERS:
                self._deferred_requests.append(request)
            else:
                batch[request.lease.job_id] = request
                character_count += len(request.row.get("result") or "")
        return list(batch.values())

    def _drain_queue(self, requests: list[WriteRequest], timeout: float | None) -> None:
        try:
            requests.append(self._queue.get(timeout=timeout))
            while not self._queue.empty():
                requests.append(self._queue.get_nowait())
        except Empty:
            pass

    def _commit_batch(self, batch: list[WriteRequest]) -> None:
        rows: list[list[dict[str, Any]]] = [[] for _ in WriteType]
        fences = []
        for request in batch:
            rows[request.write_type].append(request.row)
            fences.append(request.build_fence())
        requested_at = read_clock()
        response = functions.call_function_blocking(
            "jobs_write_batch", *self._identity, fences, *(typed_rows or None for typed_rows in rows)
        )
        responded_at = read_clock()

        data_by_job = (response["claimed"] or {}) | (response["moved"] or {})
        locked_requests = []
        for request in batch:
            lease = request.lease
            fence_status = response["fence_statuses"][lease.job_id]
            if fence_status == FenceStatus.BUSY:
                locked_requests.append(request)
                continue
            lease.policy_version = response["policy_version"]
            lease.is_lost |= fence_status == FenceStatus.LOST
            lease.cancel_requested |= fence_status == FenceStatus.CANCEL
            if request.write_type <= WriteType.RENEWAL:
                lease.renewed_at = requested_at
            request.callback(
                WriteResult(
                    fence_status,
                    lease.policy_version,
                    response["now"],
                    requested_at,
                    responded_at,
                    data_by_job.get(lease.job_id),
                )
            )
        self._deferred_requests[:0] = locked_requests
        if response["moved"]:
            transitions.notify_state_changes(
                response["moved"], {request.lease.job_id: request.account_id for request in batch}
            )

    def _commit_separately(self, batch: list[WriteRequest]) -> None:
        for request in batch:
            try:
                self._commit_batch([request])
            except Exception as error:
                if connection.is_outage(error):
                    self._defer_batch([request], error)
                else:
                    request.callback(WriteResult(error=error))

    def _defer_batch(self, batch: list[WriteRequest], error: Exception) -> None:
        connection.close_connection()
        now = read_clock()
        self._deferred_requests[:0] = [request for request in batch if request.deadline > now]
        for request in batch:
            if request.deadline <= now:
                request.callback(WriteResult(error=connection.build_unavailable_error(error)))
