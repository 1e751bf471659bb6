"""A process that runs attempts: a threads worker, a prefork child, or the isolated process of one job."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import structlog
from django.db import close_old_connections

from audit import output_redaction
from jobs.execution import runner
from jobs.execution.lease import read_clock
from jobs.execution.runtime import WorkerRuntime
from jobs.worker.identity import WorkerIdentity
from jobs.worker.isolation import IsolatedRunner
from jobs.worker.process_group import ProcessGroup

log = structlog.get_logger()

EXIT_STUCK = 70
# A timed-out thread gets time to detect its lost lease. A process that runs only one attempt can be killed at once.
STUCK_THREAD_SECONDS = 3.0
STUCK_PROCESS_SECONDS = 0.2

# Celery calls a task with only its message's arguments, so the task finds its process here.
_current_process: WorkerProcess | None = None


class WorkerProcess:
    def __init__(
        self,
        identity: WorkerIdentity,
        process_group: ProcessGroup,
        *,
        is_shared: bool,
        before_exit: Callable[[], None] = lambda: None,
    ) -> None:
        """`is_shared` is True in a threads worker, where several attempts run concurrently."""
        self._identity, self._is_shared, self._before_exit = identity, is_shared, before_exit
        self._process_group = process_group
        self.runtime = WorkerRuntime(identity.name, identity.release, identity.is_draining, self._check_leases)
        self.exit_code = 0
        self._slots = threading.BoundedSemaphore(identity.slots)
        self._batch_executor = ThreadPoolExecutor(identity.slots, "batch", _disable_wakeup_preemption)
        self._isolated_runner = IsolatedRunner(identity, self.runtime)
        self._draining_since: float | None = None

    def run_offers(self, offers: list[tuple[str, str, bool]]) -> list[runner.AttemptResult]:
        if not self._is_shared:
            with self._defer_sigterm():
                return [self._run_offer(offer) for offer in offers]
        if len(offers) == 1:
            return [self._run_offer(offers[0])]
        # Concurrently, so that a slow job does not delay the others in its message.
        return list(self._batch_executor.map(self._run_offer, offers))

    def _run_offer(self, offer: tuple[str, str, bool]) -> runner.AttemptResult:
        job_id, token, needs_isolation = offer
        if needs_isolation and self._is_shared:
            return self._isolated_runner.run_attempt(job_id, token)
        with self._slots:
            try:
                return runner.run_attempt(self.runtime, job_id, token)
            finally:
                close_old_connections()  # Those that the bot itself opened.

    @contextmanager
    def _defer_sigterm(self) -> Iterator[None]:
        """Some supervisors send SIGTERM to every process, which would end a prefork child during a send."""
        is_sigterm_pending = False

        def handle_sigterm(*_: object) -> None:
            nonlocal is_sigterm_pending
            is_sigterm_pending = True
            if not self._identity.is_draining():
                self._identity.start_draining()
                os.kill(os.getppid(), signal.SIGTERM)

        original_handler = signal.signal(signal.SIGTERM, handle_sigterm)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, original_handler)
            if is_sigterm_pending:
                # Delayed, so that Celery's parent process first receives the task's result.
                threading.Timer(1, os.kill, (os.getpid(), signal.SIGTERM)).start()

    def _check_leases(self, runtime: WorkerRuntime) -> None:
        now, leases = read_clock(), list(runtime.leases)
        stuck_timeout = STUCK_THREAD_SECONDS if self._is_shared else STUCK_PROCESS_SECONDS
        if not self.exit_code and any(
            lease.timed_out_at and now - lease.timed_out_at > stuck_timeout for lease in leases
        ):
            log.error(
                "attempt_stuck",
                worker=runtime.worker_name,
                detail=f"Still running {stuck_timeout} s after its timeout. Exiting with code {EXIT_STUCK}.",
            )
            self.exit_code = EXIT_STUCK
            if not self._is_shared:
                self._process_group.kill_children_and_exit(EXIT_STUCK)
            if not runtime.is_draining():
                os.kill(os.getpid(), signal.SIGTERM)
        if not runtime.is_draining():
            return
        self._draining_since = self._draining_since or now
        is_grace_over = now - self._draining_since > self._identity.grace_seconds
        if is_grace_over:
            for lease in leases:
                if abort_attempt := lease.abort_attempt:
                    abort_attempt(False)  # False: it did not time out.
        # Attempts that have lost their lease can write nothing, and may never return.
        are_all_leases_lost = leases and all(lease.is_lost for lease in leases) and not self._isolated_runner.is_busy
        if are_all_leases_lost and (is_grace_over or self.exit_code):
            self._before_exit()
            self._process_group.kill_children_and_exit(self.exit_code)


def _disable_wakeup_preemption() -> None:
    """A thread that preempts the GIL's holder only blocks on the GIL, at the cost of two context switches."""
    with suppress(AttributeError, OSError):  # SCHED_BATCH exists only on Linux.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def start_process(
    identity: WorkerIdentity,
    process_group: ProcessGroup,
    *,
    is_shared: bool,
    before_exit: Callable[[], None] = lambda: None,
) -> WorkerProcess:
    global _current_process
    output_redaction.install_descriptor_redaction()
    _current_process = WorkerProcess(identity, process_group, is_shared=is_shared, before_exit=before_exit)
    return _current_process


def get_current_process() -> WorkerProcess:
    if _current_process is None:
        raise RuntimeError("Start workers with `botplatform worker`, not with `celery worker`.")
    return _current_process
