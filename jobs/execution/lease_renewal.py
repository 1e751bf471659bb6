"""Renews the leases of a process's attempts, and aborts an attempt that has passed its deadline."""

import time
from collections.abc import Callable

from jobs.execution.batch_writer import BatchWriter, WriteRequest, WriteType
from jobs.execution.lease import Lease, read_clock


def run_renewal_loop(
    leases: set[Lease], batch_writer: BatchWriter, lease_seconds: float, on_tick: Callable[[], None]
) -> None:
    """Never returns. Each lease is renewed about four times in `lease_seconds`."""
    while True:
        time.sleep(min(lease_seconds / 12, 0.25))
        now = read_clock()
        for lease in list(leases):
            if now > lease.deadline and (abort_attempt := lease.abort_attempt):  # The attempt clears it as it ends.
                lease.deadline = float("inf")
                abort_attempt(True)
            elif not lease.is_lost and not lease.is_renewing and now - lease.renewed_at > lease_seconds / 4:
                lease.is_renewing = True
                batch_writer.enqueue_write(WriteRequest(WriteType.RENEWAL, lease, {}, lease.finish_renewal))
        on_tick()
