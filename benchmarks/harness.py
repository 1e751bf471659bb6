"""A temporary installation for a benchmark: default settings, real processes and durable commits."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import django
import psutil
from django.core.management import call_command

from benchmarks.workloads import wait_until
from botplatform.local.processes import kill_process_trees
from botplatform.local.servers import ThrowawayServers, throwaway_servers

ROOT = Path(__file__).parents[1]


class Harness:
    def __init__(self, servers: ThrowawayServers, directory: Path) -> None:
        self.servers, self.directory = servers, directory
        self.processes: list[psutil.Popen] = []

    def create_accounts(
        self,
        account_count: int = 1,
        customer_count: int = 1,
        service: Any = None,
        prefix: str = "",
        **account_settings: Any,
    ) -> list[str]:
        """Create accounts a0, a1... across customers c0, c1..., authorized for every bot. Return their names."""
        from botplatform.sdk import registry
        from jobs.manifest import apply_text

        names = [f"{prefix}a{number}" for number in range(account_count)]
        manifest = {
            "customers": {f"c{number}": {} for number in range(customer_count)},
            "services": {f"{prefix}service": service or {}},
            "accounts": {
                name: {"customer": f"c{number % customer_count}", "service": f"{prefix}service", **account_settings}
                for number, name in enumerate(names)
            },
            "authorizations": {
                f"{prefix}benchmark": {
                    "accounts": names,
                    "bots": sorted({bot.name for bot in registry.list_bots()}),
                    "actions": ["act"],
                    "fields": ["n", "text"],
                    "owner": "benchmark",
                    "purpose": "Measuring",
                }
            },
        }
        apply_text(manifest, actor="benchmark")
        return names

    def start_command(self, *arguments: str) -> psutil.Popen:
        """Start a botplatform command in the background."""
        with (self.directory / f"{arguments[0]}-{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-m", "botplatform", *arguments]
            self.processes.append(psutil.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
        return self.processes[-1]

    def start_engine(self, worker_count: int = 1, *worker_options: str) -> None:
        from jobs.models import Worker

        self.start_command("dispatcher")
        for _ in range(worker_count):
            self.start_command("worker", *worker_options)
        wait_until(lambda: Worker.objects.filter_serving().count() >= worker_count)

    def stop_processes(self) -> None:
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        kill_process_trees(psutil.wait_procs(self.processes, 30)[1])
        self.processes.clear()


@contextmanager
def start_harness(bots: str = "benchmarks.bots") -> Iterator[Harness]:
    """Calls `django.setup()`, so use it only once per process, and import models inside the block."""
    with throwaway_servers(durable=True) as servers, tempfile.TemporaryDirectory() as directory:
        for name in [name for name in os.environ if name.startswith(("BOTPLATFORM_", "SENTRY_"))]:
            del os.environ[name]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="botplatform.settings",
            DATABASE_URL=servers.database_url,
            REDIS_URL=servers.redis_url,
            BOTPLATFORM_HOME=directory,
            BOTPLATFORM_SECRET_KEY=secrets.token_urlsafe(40),
            BOTPLATFORM_BOTS=bots,
            BOTPLATFORM_ALLOW_ROOT="1",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        harness = Harness(servers, Path(directory))
        try:
            yield harness
        finally:
            harness.stop_processes()


def get_cpu_seconds(*processes: psutil.Process) -> float:
    """Return the CPU time of `processes` and of their descendants, including those that have exited."""
    process_tree = [member for process in processes for member in (process, *process.children(recursive=True))]
    return sum(sum(member.cpu_times()[:4]) for member in process_tree)


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
