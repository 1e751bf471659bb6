"""The processes of a run: the fake service, and three simulated hosts that reach the servers through proxies."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.harness import ROOT
from botplatform.local.processes import ParentDeathWatchdog, kill_process_trees
from botplatform.local.servers import ThrowawayServers
from chaos import clock, constants

PREFORK_QUEUE = "prefork"
RESTART_DELAY_SECONDS = 0.3


class SupervisedProcess:
    """A process that is restarted whenever it exits."""

    def __init__(
        self, name: str, directory: Path, command: Sequence[object], sockets: Sequence[int] = (), **variables: str
    ) -> None:
        self.name, self._directory, self._sockets = name, directory, sockets
        self._command = [sys.executable, "-m", *map(str, command)]
        self._environment = os.environ | {"PYTHONPATH": str(ROOT), "CHAOS_PROCESS": name} | variables
        self.exit_codes: Counter[int] = Counter()
        self._closing, self._start_lock = threading.Event(), threading.Lock()
        self._start_process()
        self._supervisor_thread = threading.Thread(target=self._restart_after_exit, daemon=True)
        self._supervisor_thread.start()

    def send_signal(self, signal_number: signal.Signals, *, include_children: bool = True) -> None:
        process = self.process
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)
            for child in process.children(recursive=True) if include_children else ():
                with suppress(psutil.NoSuchProcess):
                    child.send_signal(signal_number)

    def kill(self) -> None:
        kill_process_trees([self.process])

    def close(self) -> None:
        with self._start_lock:
            self._closing.set()
        self.kill()
        self._supervisor_thread.join()

    def _start_process(self) -> None:
        with (self._directory / f"{self.name}.log").open("a") as log:
            self.process = psutil.Popen(
                self._command,
                cwd=self._directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=self._sockets,
                start_new_session=True,
            )
        self._watchdog = ParentDeathWatchdog.from_signal(self.process.pid, signal.SIGKILL)

    def _restart_after_exit(self) -> None:
        while True:
            self.exit_codes[int(self.process.wait())] += 1
            self._watchdog.cancel()
            self._closing.wait(RESTART_DELAY_SECONDS)
            with self._start_lock:
                if self._closing.is_set():
                    return
                self._start_process()


class Cluster(ExitStack):
    def __init__(self, servers: ThrowawayServers, directory: Path) -> None:
        super().__init__()
        self.servers, self.directory = servers, directory
        self.ledger_path, self.clock_offset_path = directory / "ledger.jsonl", directory / "clock"
        self.proxies: list[SupervisedProcess] = []
        self.workers: list[SupervisedProcess] = []
        self.dispatchers: list[SupervisedProcess] = []

    def start_fake_service(self) -> None:
        descriptor, port = self._create_listener()
        self.service_url = f"http://127.0.0.1:{port}"
        self._spawn_process(
            "fake-service", self.directory, ["chaos.fake_service", descriptor, self.ledger_path], [descriptor]
        )
        self._service_client = self.enter_context(httpx.Client(base_url=self.service_url, timeout=60, trust_env=False))

    def call_fake_service(self, path: str, /, **parameters: str) -> Any:
        return self._service_client.get(path, params=parameters).json()

    def start_hosts(self) -> None:
        threads_command = ["botplatform", "worker", "--concurrency", 32, "--grace", 2]
        prefork_command = ["botplatform", "worker", "--concurrency", 3, "--grace", 2, "--pool", "prefork"]
        for host in "abc":
            home = self.directory / host
            variables = self._start_proxy(home)
            clock_variables = clock.create_environment(self.clock_offset_path) if host == "c" else {}
            self.workers.append(
                self._spawn_process(f"threads-{host}", home, threads_command, **variables, **clock_variables)
            )
            if host == "c":
                self.workers.append(
                    self._spawn_process("prefork-c", home, [*prefork_command, "--queue", PREFORK_QUEUE], **variables)
                )
            else:
                self.dispatchers.append(
                    self._spawn_process(f"dispatcher-{host}", home, ["botplatform", "dispatcher"], **variables)
                )

    def _start_proxy(self, home: Path) -> dict[str, str]:
        """Return the environment variables for the host's processes."""
        home.mkdir(mode=0o700)
        (postgres_fd, postgres_port), (redis_fd, redis_port) = self._create_listener(), self._create_listener()
        server_home = self.servers.postgres.home
        command = [
            "chaos.proxy",
            postgres_fd,
            server_home.postgres_socket_directory / ".s.PGSQL.5432",
            redis_fd,
            server_home.redis_socket,
        ]
        self.proxies.append(self._spawn_process(f"proxy-{home.name}", home, command, [postgres_fd, redis_fd]))
        return {
            "DATABASE_URL": f"postgresql://botplatform@127.0.0.1:{postgres_port}/botplatform?sslmode=disable",
            "REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
            "BOTPLATFORM_HOME": str(home),
            "BOTPLATFORM_LEASE_SECONDS": str(constants.LEASE_SECONDS),
            "no_proxy": "127.0.0.1",
        }

    def _create_listener(self) -> tuple[int, int]:
        """Return a listening socket's descriptor and port. It stays open here, so that the port survives a restart."""
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))
        return listener.fileno(), listener.getsockname()[1]

    def _spawn_process(self, *arguments: Any, **variables: str) -> SupervisedProcess:
        process = SupervisedProcess(*arguments, **variables)
        self.callback(process.close)
        return process
