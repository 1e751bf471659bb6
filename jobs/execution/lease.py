"""A worker's lease on one job, as of the worker's last write. runtime.py renews it."""

import os
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

# Unlike time.monotonic, CLOCK_BOOTTIME advances while the machine is suspended.
read_clock: Callable[[], float] = (
    partial(time.clock_gettime, time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic
)


class LeaseLost(BaseException):
    """The attempt no longer holds the job. It is a BaseException, so a bot's `except Exception` does not catch it."""


class Lease:
    def __init__(self, job_id: str, id: str = "") -> None:
        self.job_id = job_id
        self.id = id or generate_lease_id()
        self.renewed_at = 0.0  # When the last granted renewal was requested, so it errs towards expiry.
        self.is_renewing = False
        self.is_lost = False
        self.cancel_requested = False
        self.policy_version = ""  # As of the last write.
        self.deadline = float("inf")
        self.timed_out_at: float | None = None  # When it was fenced for running past its deadline.
        self.abort_attempt: Callable[[bool], None] | None = None  # Takes whether the attempt timed out.
        # Rows that commit with the job's next write, whichever thread makes it. A later row replaces one with its key.
        self.pending_requests: dict[object, dict[str, Any]] = {}
        self.pending_costs: dict[object, dict[str, Any]] = {}
        self._finish_lock = threading.Lock()

    def finish_renewal(self, _: object) -> None:
        self.is_renewing = False

    def acquire_finish_lock(self) -> bool:
        """True for only one caller: the attempt's own thread, or the thread that aborts it."""
        return self._finish_lock.acquire(blocking=False)

    @property
    def has_ended(self) -> bool:
        return self.is_lost or self._finish_lock.locked()


def generate_lease_id() -> str:
    return str(uuid.UUID(bytes=os.urandom(16)))
