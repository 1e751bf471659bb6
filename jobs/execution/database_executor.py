"""Runs an attempt's infrequent database calls on one dedicated thread.

Bot code then holds no connection, and the ORM never runs on a thread that has a bot's event loop.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from jobs.database import connection
from jobs.execution.lease import Lease, LeaseLost
from jobs.models import Job

MIN_RETRY_DELAY_SECONDS = 0.01
MAX_RETRY_DELAY_SECONDS = 1.0


class DatabaseExecutor:
    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._process_queue, name="database-executor", daemon=True).start()

    def run_call[T](self, function: Callable[[], T]) -> T:
        """It retries for as long as the database is unavailable, so `function` must be safe to repeat."""
        retry_delay = MIN_RETRY_DELAY_SECONDS
        while True:
            future: Future[T] = Future()
            self._queue.put((function, future))
            try:
                return future.result()
            except Exception as error:
                if not connection.is_outage(error):
                    raise
            time.sleep(retry_delay)
            retry_delay = min(retry_delay * 2, MAX_RETRY_DELAY_SECONDS)

    def run_fenced[T](self, lease: Lease, function: Callable[[], T]) -> T:
        """Run `function` in a transaction that has locked the job's row. Raises LeaseLost."""

        def run_with_lock() -> T:
            with connection.open_transaction():
                leased_job = Job.objects.filter(pk=lease.job_id, lease_id=lease.id).select_for_update(no_key=True)
                if not leased_job.values_list("pk"):
                    lease.is_lost = True
                    raise LeaseLost
                return function()

        return self.run_call(run_with_lock)

    def _process_queue(self) -> None:
        while True:
            function, future = self._queue.get()
            try:
                future.set_result(function())
            except BaseException as error:
                if connection.is_outage(error):
                    connection.close_connection()
                future.set_exception(error)
