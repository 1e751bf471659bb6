"""The handle of a job, for a process that reaches the database itself."""

import asyncio
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from itertools import chain
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connection

from audit import events
from botplatform.sdk.errors import BotplatformError, DatabaseUnavailable
from botplatform.sdk.job_handle import Job, JobSnapshot, iter_poll_intervals
from botplatform.sdk.states import State
from jobs.database import functions, notifications
from jobs.database.connection import run_with_reconnect
from jobs.lifecycle import job_signals, operations
from jobs.models import Reason
from jobs.queries.blocking_reasons import BlockingReasons

INITIAL_POLL_SECONDS = 0.25
LISTENER_IDLE_SECONDS = 30


class SubmissionTransaction:
    """Whether the transaction that submitted some jobs is still open."""

    def __init__(self) -> None:
        self._thread_id = threading.get_ident() if connection.in_atomic_block else None
        if self._thread_id:
            connection.on_commit(self._mark_committed)

    def _mark_committed(self) -> None:
        self._thread_id = None

    def is_open_in_thread(self) -> bool:
        return self._thread_id == threading.get_ident() and connection.in_atomic_block


class LocalJob[R](Job[R]):
    def __init__(
        self,
        id: str,
        created: bool = False,
        read_result: Callable[[Any, str], R] | None = None,
        transaction: SubmissionTransaction | None = None,
    ) -> None:
        super().__init__(id, created, read_result)
        self._transaction = transaction

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalJob, (self.id, self.created)

    @property
    def state(self) -> str:
        return self._read_row().state

    def snapshot(self) -> JobSnapshot:
        row = self._read_row()
        if account_id := row.ready_account_id:
            row = row._replace(reason=_run_database_call(lambda: BlockingReasons().get_account_reason(account_id)))
        elif row.is_offered:
            row = row._replace(reason=Reason.AWAITING_WORKER.value)
        return _build_snapshot(row)

    def cancel(self) -> bool:
        return _run_database_call(lambda: operations.cancel_job(self.id, actor=events.get_local_actor()))

    def signal(self, name: str, data: Any = None) -> None:
        _run_database_call(lambda: job_signals.send_signal(self.id, name, data, actor=events.get_local_actor()))

    def wait(self, timeout: float, idle: Callable[[], AbstractContextManager[None]] = nullcontext) -> JobSnapshot:
        """The context manager `idle()` wraps each sleep between polls, during which no connection is needed."""
        deadline, poll_intervals = time.monotonic() + timeout, iter_poll_intervals(INITIAL_POLL_SECONDS)
        notified = threading.Event()
        with _waiters.register_waiter(self.id, notified.set):
            while (remaining_seconds := deadline - time.monotonic()) > 0:
                notified.clear()
                try:
                    if (snapshot := self._read_basic_snapshot()).is_terminal_or_in_review:
                        return snapshot
                except DatabaseUnavailable:
                    if connection.in_atomic_block:
                        raise
                with idle():
                    notified.wait(min(next(poll_intervals), remaining_seconds))
        return self.snapshot()

    async def _await_snapshot(self, timeout: float) -> JobSnapshot:
        loop, notified = asyncio.get_running_loop(), asyncio.Event()

        def notify_waiter() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(notified.set)

        with _waiters.register_waiter(self.id, notify_waiter):
            return await self._poll_snapshot(timeout, self._read_basic_snapshot, notified)

    async def _run_in_thread[T](self, call: Callable[[], T]) -> T:
        return await sync_to_async(call)()

    def _read_basic_snapshot(self) -> JobSnapshot:
        """One query: unlike `snapshot`, it omits the blocking reason of a ready job."""
        if self.created and self._transaction and self._transaction.is_open_in_thread():
            raise BotplatformError("The job cannot start before its transaction commits. Call get() after that.")
        return _build_snapshot(self._read_row())

    def _read_row(self) -> functions.JobStatus:
        row = _run_database_call(lambda: functions.read_job_status(self.id))
        if row is None:
            raise operations.build_not_found_error(self.id)
        return row


def run_outside_event_loop[T](call: Callable[[], T]) -> T:
    """Django raises SynchronousOnlyOperation for queries in an event loop's thread, as in Jupyter or Playwright."""
    if asyncio._get_running_loop() is None or connection.in_atomic_block:
        return call()
    return _get_executor(os.getpid()).submit(call).result()


def _run_database_call[T](call: Callable[[], T]) -> T:
    return run_outside_event_loop(lambda: run_with_reconnect(call))


@cache
def _get_executor(pid: int) -> ThreadPoolExecutor:
    """Cached by `pid`, because a forked process inherits no threads."""
    return ThreadPoolExecutor(1, "botplatform calls")


def get_job_handle(job_id: object) -> LocalJob[Any]:
    job: LocalJob[Any] = LocalJob(operations.parse_job_id(job_id))
    job._read_row()
    return job


def _build_snapshot(row: functions.JobStatus) -> JobSnapshot:
    result = json.loads(row.result) if row.result else None
    # A project that shares the table of results may have deleted this one. A result of None is stored as "null".
    is_purged = row.is_purged or (row.state == State.SUCCEEDED and not row.result)
    return JobSnapshot(row.state, row.reason, row.detail, result, is_purged, row.result_metadata)


class _ResultWaiters:
    """One listening connection for all of a process's waiting threads and tasks."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wakers: dict[str, list[Callable[[], None]]] = {}
        self._is_listening = False
        self._last_used_at = 0.0

    @contextmanager
    def register_waiter(self, job_id: str, notify_waiter: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._wakers.setdefault(job_id, []).append(notify_waiter)
            if not self._is_listening:
                self._is_listening = True
                threading.Thread(target=self._receive_notifications, name="botplatform results", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._last_used_at = time.monotonic()
                self._wakers[job_id].remove(notify_waiter)
                if not self._wakers[job_id]:
                    del self._wakers[job_id]

    def _receive_notifications(self) -> None:
        listener = notifications.NotificationListener(notifications.RESULT_CHANNEL)
        while True:
            # Notifications sent before the connection was made are lost, so every waiter must poll.
            has_reconnected = listener.ensure_connected()
            payloads = [] if has_reconnected else listener.wait_for_notifications(1)
            with self._lock:
                job_ids = self._wakers if has_reconnected else chain.from_iterable(payloads)
                for job_id in job_ids:
                    for notify_waiter in self._wakers.get(job_id, ()):
                        notify_waiter()
                if not self._wakers and time.monotonic() - self._last_used_at > LISTENER_IDLE_SECONDS:
                    self._is_listening = False
                    return listener.close()


_waiters = _ResultWaiters()
os.register_at_fork(after_in_child=lambda: _ResultWaiters.__init__(_waiters))
