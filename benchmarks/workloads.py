"""The workloads, shared by all engines. Standard library only: it runs in each engine's own virtualenv."""

import atexit
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

KEY_COUNT = 1000
WARM_UP_JOB_COUNT = 300


class Engine(Protocol):
    """A job computes 2n - 1 in three checkpointed steps. In the keyed workload, its key is n % KEY_COUNT."""

    def start_workers(self) -> None: ...

    def submit_job(self, n: int) -> Any:
        """One durable, idempotent submission. Returns a handle."""

    def get_result(self, handle: Any) -> int: ...

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        """Submit one job per number, so that workers see the jobs only when this returns."""

    def is_drained(self) -> bool: ...

    def list_results(self) -> list[int]:
        """Return the results of all jobs so far."""

    def submit_order(self, url: str) -> Any:
        """Submit a job that POSTs to `url` with the engine's standard side-effect API. Returns a handle."""

    def kill_workers(self) -> None: ...


def measure_drain(engine: Engine, job_count: int) -> float:
    engine.start_workers()
    for numbers in (range(WARM_UP_JOB_COUNT), range(WARM_UP_JOB_COUNT, WARM_UP_JOB_COUNT + job_count)):
        engine.submit_bulk(numbers)
        started_at = time.perf_counter()
        wait_until(engine.is_drained, interval=0.05)
        elapsed = time.perf_counter() - started_at
    _verify_results(engine, WARM_UP_JOB_COUNT + job_count)
    return job_count / elapsed


def measure_latency(engine: Engine, job_count: int) -> float:
    engine.start_workers()
    durations = []
    for n in range(job_count + 20):
        time.sleep(0.02 + n % 7 * 0.001)  # Idle between jobs, and out of step with any polling.
        started_at = time.perf_counter()
        result = engine.get_result(engine.submit_job(n))
        durations.append(time.perf_counter() - started_at)
        if result != 2 * n - 1:
            raise AssertionError(f"Job {n} returned {result}, expected {2 * n - 1}.")
    return statistics.median(durations[20:]) * 1000


def measure_submit(engine: Engine, job_count: int) -> float:
    return _measure_submission_rate(engine, job_count, lambda numbers: [engine.submit_job(n) for n in numbers])


def measure_bulk(engine: Engine, job_count: int) -> float:
    return _measure_submission_rate(engine, job_count, engine.submit_bulk)


def measure_crash(engine: Engine, job_count: int) -> float:
    """Return the number of duplicate orders when workers are killed between the POSTs and their responses."""
    orders: list[str] = []
    killed = threading.Event()

    class OrderHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            orders.append(self.path)
            killed.wait()
            self.do_GET()

        def do_GET(self) -> None:
            with suppress(OSError):
                self.send_response(200 if self.path in orders else 404)
                self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), OrderHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    engine.start_workers()
    handles = [engine.submit_order(f"http://127.0.0.1:{server.server_port}/{n}") for n in range(job_count)]
    wait_until(lambda: len(orders) == job_count)
    engine.kill_workers()
    killed.set()
    engine.start_workers()
    if (statuses := [engine.get_result(handle) for handle in handles]) != [200] * job_count:
        raise AssertionError(f"The order jobs returned {statuses}, expected 200 from each.")
    return len(orders) - job_count


def send_post(url: str) -> int:
    with urllib.request.urlopen(url, b"") as response:
        return response.status


def _measure_submission_rate(engine: Engine, job_count: int, submit_jobs: Callable[[range], object]) -> float:
    submit_jobs(range(WARM_UP_JOB_COUNT))
    started_at = time.perf_counter()
    submit_jobs(range(WARM_UP_JOB_COUNT, WARM_UP_JOB_COUNT + job_count))
    elapsed = time.perf_counter() - started_at
    engine.start_workers()
    wait_until(engine.is_drained, interval=0.2)
    _verify_results(engine, WARM_UP_JOB_COUNT + job_count)
    return job_count / elapsed


def _verify_results(engine: Engine, job_count: int) -> None:
    if sorted(engine.list_results()) != [2 * n - 1 for n in range(job_count)]:
        raise AssertionError(f"Expected {job_count} results of 2n - 1; one is missing, duplicated or wrong.")


def wait_until(condition: Callable[[], object], timeout: float = 600, interval: float = 0.02) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Condition not met within {timeout} s: {condition}")
        time.sleep(interval)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class ProcessGroup:
    """An engine's background processes."""

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        atexit.register(self.kill_processes)

    def start_process(self, *command: str) -> subprocess.Popen[bytes]:
        self._processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True))
        return self._processes[-1]

    def start_python(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self.start_process(sys.executable, "-m", *arguments)

    def kill_processes(self) -> None:
        self._send_signal(signal.SIGKILL)
        while self._processes:
            self._processes.pop().wait()

    @contextmanager
    def suspend_processes(self) -> Iterator[None]:
        """Suspend the workers while loading a backlog that cannot be committed in one transaction."""
        self._send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._send_signal(signal.SIGCONT)

    def _send_signal(self, signal_number: int) -> None:
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal_number)


def run_workload(engine: Engine, workload: str, job_count: int) -> None:
    workload_functions = {
        "drain": measure_drain,
        "keyed": measure_drain,
        "latency": measure_latency,
        "submit": measure_submit,
        "bulk": measure_bulk,
        "crash": measure_crash,
    }
    print(json.dumps(workload_functions[workload](engine, job_count)))
