"""Runs a job that has lost leases in an isolated process, so that if it crashes the process, no other job fails."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from django.db.models.functions import Now

from botplatform.sdk import registry
from botplatform.sdk.errors import UnknownBot
from jobs.execution import runner
from jobs.execution.lease import generate_lease_id, read_clock
from jobs.execution.runner import FENCED, NOT_CLAIMED, AttemptResult
from jobs.execution.runtime import WorkerRuntime
from jobs.models import Job
from jobs.worker.identity import WorkerIdentity

MAX_ISOLATED_PROCESSES = 4
START_TIMEOUT_SECONDS = 90


class IsolatedRunner:
    def __init__(self, identity: WorkerIdentity, runtime: WorkerRuntime) -> None:
        self._identity, self._runtime = identity, runtime
        self._process_slots = threading.Semaphore(MAX_ISOLATED_PROCESSES)
        self._lock = threading.Lock()
        self._active_tokens: set[str] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._active_tokens)

    def run_attempt(self, job_id: str, token: str) -> AttemptResult:
        """The child process claims the job, so waiting for a process slot here consumes no attempt."""
        with self._lock:
            if token in self._active_tokens:
                return NOT_CLAIMED
            self._active_tokens.add(token)
        try:
            with self._process_slots:
                return self._run_isolated(job_id, token)
        finally:
            self._active_tokens.discard(token)

    def _run_isolated(self, job_id: str, token: str) -> AttemptResult:
        runtime, lease_id = self._runtime, generate_lease_id()
        bot = runtime.database_executor.run_call(
            Job.objects.filter(pk=job_id, offer_token=token).values_list("bot", "version").first
        )
        if not bot or self._identity.is_draining():
            return NOT_CLAIMED
        try:
            registry.get_bot(*bot)
        except UnknownBot:
            return runner.run_attempt(runtime, job_id, token)  # It declines an unknown bot version.
        claimed_job = Job.objects.filter(pk=job_id, lease_id=lease_id)
        result = self._run_child(
            [job_id, token, lease_id, *bot], lambda: not runtime.database_executor.run_call(claimed_job.exists)
        )
        if isinstance(result, AttemptResult):
            return result
        # The child has exited, so expire its lease now instead of waiting for the timeout.
        if runtime.database_executor.run_call(lambda: claimed_job.update(lease_expires_at=Now())):
            return FENCED
        if self._identity.is_draining():
            return NOT_CLAIMED
        # The child imports the code again, and it may have changed. Count an attempt, or the job is offered forever.
        failure = f"The isolated process for this job did not start. {result} Then restart the worker."
        return runner.run_attempt(runtime, job_id, token, failure=failure)

    def _run_child(self, job_arguments: list[object], is_unclaimed: Callable[[], bool]) -> AttemptResult | str:
        """Return the attempt's result, or an error message if the process exited without one."""
        identity = self._identity
        read_descriptor, write_descriptor = os.pipe()
        child_input = json.dumps(
            [identity.name, identity.release, identity.grace_seconds, *job_arguments, write_descriptor]
        )
        command = [sys.executable, "-m", "jobs.worker.isolated_main"]
        with open(read_descriptor, "rb") as pipe:  # noqa: PTH123
            try:
                child = subprocess.Popen(
                    command, stdin=subprocess.PIPE, pass_fds=[write_descriptor], start_new_session=True
                )
            except OSError as error:
                return f"Cannot execute {sys.executable}: {error}. Check that file and the system's resource limits."
            finally:
                os.close(write_descriptor)
            with child:
                assert child.stdin
                with suppress(BrokenPipeError), child.stdin:
                    child.stdin.write(child_input.encode())
                is_hung = self._wait_for_child(child, is_unclaimed)
            os.set_blocking(read_descriptor, False)
            if output := pipe.read():
                result = json.loads(output)
                return result if isinstance(result, str) else AttemptResult(*result)
        cause = f"It hung for {START_TIMEOUT_SECONDS} s" if is_hung else f"It exited with {child.returncode}"
        return f"{cause}: see the worker's log, and check that the bots' modules import."

    def _wait_for_child(self, child: subprocess.Popen[bytes], is_unclaimed: Callable[[], bool]) -> bool:
        """Return True if the child was killed for hanging before its claim, when the bot's timeout does not apply."""
        claim_deadline = read_clock() + START_TIMEOUT_SECONDS
        while child.poll() is None:
            if self._identity.is_draining():
                child.terminate()
            if read_clock() > claim_deadline:
                if is_unclaimed():
                    child.kill()
                    return True
                claim_deadline = float("inf")
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        return False
