"""Fault injection. Each fault waits for traffic, disrupts its target and restores it. Faults can overlap."""

import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import redis
from django.db.models import QuerySet

from botplatform.local.processes import wait_until
from chaos import clock, constants
from chaos.cluster import Cluster, SupervisedProcess
from jobs.database import connection
from jobs.models import Job, Worker


class Freeze(NamedTuple):
    process: str
    started_at: float
    ended_at: float


@dataclass
class Injection:
    cluster: Cluster
    target: Any
    rng: random.Random
    freezes: list[Freeze]
    job_id: str | None = None  # The job whose call triggered the injection.
    started: threading.Event = field(default_factory=threading.Event)

    def sleep_random_duration(self) -> None:
        """Sleep for 0.2 to 2 lease durations, so that only some faults outlast a lease."""
        time.sleep(self.rng.uniform(0.2, 2) * constants.LEASE_SECONDS)


def kill_process(injection: Injection) -> None:
    """Kill the process tree, as in a power failure, or only the main process, as the OOM killer does."""
    if injection.rng.random() < 0.5:
        injection.target.kill()
    else:
        injection.target.send_signal(signal.SIGKILL, include_children=False)


def kill_worker(injection: Injection) -> None:
    pid = injection.target.process.pid
    kill_process(injection)
    _wait_for_restart(injection.target, pid)


def drain_worker(injection: Injection) -> None:
    pid = injection.target.process.pid
    injection.target.send_signal(signal.SIGTERM, include_children=False)
    _wait_for_restart(injection.target, pid)


def freeze_process(
    injection: Injection, while_frozen: Callable[[Injection], object] = Injection.sleep_random_duration
) -> None:
    started_at = time.time()
    injection.target.send_signal(signal.SIGSTOP)
    try:
        while_frozen(injection)
    finally:
        injection.target.send_signal(signal.SIGCONT)
        injection.freezes.append(Freeze(injection.target.name, started_at, time.time()))


def freeze_until_lease_lost(injection: Injection) -> None:
    leased_job = Job.objects.filter(
        pk=injection.job_id, state="running", worker__startswith=f"{injection.target.process.pid}-"
    )

    def wait_for_lease_loss(injection: Injection) -> None:
        wait_until(lambda: _has_rows(leased_job) is False, 20, 0.1)
        time.sleep(injection.rng.random())

    freeze_process(injection, wait_for_lease_loss)


def disconnect_host(injection: Injection) -> None:
    """Suspend the proxy and then kill it, which drops its connections and the data in transit."""

    def kill_after_delay(injection: Injection) -> None:
        injection.sleep_random_duration()
        injection.target.kill()

    freeze_process(injection, kill_after_delay)


def flush_redis(injection: Injection) -> None:
    with redis.Redis.from_url(injection.cluster.servers.redis_url) as client:
        client.flushall()


def kill_and_restart_server(injection: Injection) -> None:
    injection.target.kill()
    time.sleep(injection.rng.uniform(0, 0.5))
    injection.target.start()


def skew_clock(injection: Injection) -> None:
    clock.set_offset(injection.target, injection.rng.choice([-1, 1]) * injection.rng.choice([5, 90, 3600, 2 * 86_400]))


def build_service_fault(*fault_names: str) -> Callable[[Injection], None]:
    def inject_fault(injection: Injection) -> None:
        random_faults = injection.rng.choices([*fault_names, "none"], k=injection.rng.randint(4, 12))
        injection.cluster.call_fake_service("/inject-faults", faults=",".join([*fault_names, *random_faults]))

    return inject_fault


class Fault(NamedTuple):
    inject_fault: Callable[[Injection], None]
    target_group: str
    trigger_path: str = ""  # If set, inject the fault while the target waits for a response from this path.


FAULTS = {
    "kill-worker": Fault(kill_worker, "workers"),
    "kill-worker-in-send": Fault(kill_worker, "workers", "/orders"),
    "drain-worker": Fault(drain_worker, "workers"),
    "freeze-worker": Fault(freeze_process, "workers"),
    "freeze-worker-in-step": Fault(freeze_until_lease_lost, "workers", "/quote"),
    "freeze-worker-in-send": Fault(freeze_until_lease_lost, "workers", "/orders"),
    "kill-dispatcher": Fault(kill_process, "dispatchers"),
    "freeze-dispatcher": Fault(freeze_process, "dispatchers"),
    "empty-redis": Fault(flush_redis, "redis"),
    "restart-redis": Fault(kill_and_restart_server, "redis"),
    "crash-postgres": Fault(kill_and_restart_server, "postgres"),
    "stall-host": Fault(freeze_process, "proxies"),
    "cut-off-host": Fault(disconnect_host, "proxies"),
    "skew-clock": Fault(skew_clock, "clock"),
    "drop-answers": Fault(build_service_fault("drop", "hang", "error", "lose"), "fake_service"),
    "apply-late": Fault(build_service_fault("late"), "fake_service"),
}


class FaultInjector:
    """Injects the fault kinds in shuffled cycles, so that even a short run covers every kind."""

    def __init__(self, cluster: Cluster, seed: int, kinds: Sequence[str]) -> None:
        self._cluster, self._rng = cluster, random.Random(seed)
        self._kinds = self._iter_shuffled_kinds(kinds)
        self._targets: dict[str, list[Any]] = {
            "workers": cluster.workers,
            "dispatchers": cluster.dispatchers,
            "proxies": cluster.proxies,
            "redis": [cluster.servers.redis],
            "postgres": [cluster.servers.postgres],
            "clock": [cluster.clock_offset_path],
            "fake_service": ["fake_service"],
        }
        self._executor = ThreadPoolExecutor(sum(map(len, self._targets.values())))
        self._last_injections: dict[Any, Future[None]] = {}
        self.injected_counts: Counter[str] = Counter()
        self.freezes: list[Freeze] = []

    def start_next_fault(self) -> Injection:
        kind = next(self._kinds)
        fault, rng = FAULTS[kind], random.Random(self._rng.random())
        candidates = rng.sample(self._targets[fault.target_group], len(self._targets[fault.target_group]))
        while not (idle_targets := list(filter(self._is_idle, candidates))):
            time.sleep(0.05)
        injection = Injection(self._cluster, idle_targets[0], rng, self.freezes)
        self._last_injections[injection.target] = self._executor.submit(self._run_injection, fault, injection)
        self.injected_counts[kind] += 1
        return injection

    def wait_for_completion(self) -> None:
        self._executor.shutdown()
        for future in self._last_injections.values():
            future.result()

    def _iter_shuffled_kinds(self, kinds: Sequence[str]) -> Iterator[str]:
        while True:
            yield from self._rng.sample(kinds, len(kinds))

    def _is_idle(self, target: Any) -> bool:
        """Re-raises the exception of the target's previous injection, if it failed."""
        future = self._last_injections.get(target)
        return future is None or (future.done() and future.result() is None)

    def _run_injection(self, fault: Fault, injection: Injection) -> None:
        try:
            call_filter = {"sender": injection.target.name, "path": fault.trigger_path} if fault.trigger_path else {}
            injection.job_id = self._cluster.call_fake_service("/wait-for-call", **call_filter)
            if not call_filter:
                time.sleep(injection.rng.uniform(0, 0.2))
        finally:
            injection.started.set()
        try:
            fault.inject_fault(injection)
        finally:
            connection.close_connection()


def is_serving(worker: SupervisedProcess) -> bool:
    return bool(_has_rows(Worker.objects.filter_serving().filter(name__startswith=f"{worker.process.pid}-")))


def _wait_for_restart(worker: SupervisedProcess, pid: int) -> None:
    if not wait_until(lambda: worker.process.pid != pid and is_serving(worker), 120, 0.2):
        raise TimeoutError(f"{worker.name} was not restarted within 120 s. See {worker.name}.log.")


def _has_rows(queryset: QuerySet[Any]) -> bool | None:
    """Return whether `queryset` has rows, or None while the database is unavailable."""
    with suppress(*connection.CONNECTION_ERRORS):
        return queryset.exists()
    connection.close_connection()
    return None
