"""Runs `up`'s processes under supervisord, which restarts them, rotates their logs and stops them in order."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from xmlrpc.client import Fault, ServerProxy

from supervisor.xmlrpc import SupervisorTransport

from botplatform.config.home_directory import HomeDirectory
from botplatform.local import orphan_processes
from botplatform.local.processes import LocalProcessError, ParentDeathWatchdog, is_listening, read_log_tail, wait_until
from botplatform.local.servers import START_TIMEOUT_SECONDS

# supervisord's format cannot quote "%", " ;" or " #", so commands are passed in variables and logs use a symlink.
SUPERVISORD_CONFIG_TEMPLATE = """\
[supervisord]
nodaemon = true
silent = true
nocleanup = true
logfile = %(here)s/logs/supervisor.log
logfile_maxbytes = 1MB
logfile_backups = 1
pidfile = %(here)s/up.pid

[unix_http_server]
file = %(here)s/{socket}

[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
"""
PROGRAM_CONFIG_TEMPLATE = """
[program:{program.name}]
command = %(ENV_UP_COMMAND_{program.name})s
priority = {priority}
autostart = false
autorestart = true
startretries = 1000000
stopsignal = {program.stop_signal.name}
stopwaitsecs = {program.stop_seconds}
stopasgroup = false
killasgroup = true
redirect_stderr = true
stdout_logfile = %(here)s/logs/{program.name}.log
stdout_logfile_maxbytes = 10MB
stdout_logfile_backups = 5
"""


@dataclass(frozen=True)
class SupervisedProgram:
    name: str
    command: Sequence[str]
    is_ready: Callable[[], bool] = lambda: True
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: int = 30


class Supervisor:
    def __init__(self, home: HomeDirectory) -> None:
        self._home = home
        self._pids: dict[str, int] = {}

    def start_programs(self, programs: Sequence[SupervisedProgram]) -> None:
        """Waits until all `programs` are ready. Raises if one exits first, since a restart would fail the same way."""
        for program in programs:
            self._call_rpc("startProcess", program.name, False)

        def is_every_program_ready() -> bool:
            if exited_names := self.poll_exited_programs():
                name = exited_names[0]
                log_path = self.get_log_path(name)
                raise LocalProcessError(
                    f"The {name} process did not start. The end of {log_path}:\n{read_log_tail(log_path)}"
                )
            return all(program.is_ready() for program in programs)

        if not wait_until(is_every_program_ready, START_TIMEOUT_SECONDS, interval=0.1):
            unready_names = ", ".join(program.name for program in programs if not program.is_ready())
            raise LocalProcessError(
                f"Not ready after {START_TIMEOUT_SECONDS} seconds: {unready_names}. "
                f"See the logs in {self._home.log_directory}."
            )

    def restart_programs(self, names: Sequence[str]) -> None:
        """Stops the programs gracefully in reverse order, then starts them in order."""
        for name in reversed(names):
            with suppress(LocalProcessError):  # It is not running.
                self._call_rpc("stopProcess", name, True)
        for name in names:
            self._call_rpc("startProcess", name, False)
        self._pids = self._fetch_pids()
        orphan_processes.record_process_ids(self._home, filter(None, self._pids.values()))

    def poll_exited_programs(self) -> list[str]:
        """The programs that have exited since the last call."""
        pids = self._fetch_pids()
        exited = [name for name, pid in pids.items() if self._pids.get(name, pid or None) not in (pid, 0)]
        if pids != self._pids:
            self._pids = pids
            orphan_processes.record_process_ids(self._home, filter(None, pids.values()))
        return exited

    def kill_program(self, name: str) -> int | None:
        """Returns the id of the process that it killed."""
        if pid := self._pids.get(name):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        return pid

    def get_log_path(self, name: str) -> Path:
        return self._home.log_directory / f"{name}.log"

    def _fetch_pids(self) -> dict[str, int]:
        """The pid of each program that has ever been started, or 0 if it is not running now."""
        return {info["name"]: info["pid"] for info in self._call_rpc("getAllProcessInfo") if info["start"]}

    def _call_rpc(self, method: str, *arguments: object) -> Any:
        transport = SupervisorTransport(serverurl=f"unix://{self._home.supervisor_socket}")
        try:
            with ServerProxy("http://localhost", transport=transport) as server:
                return getattr(server.supervisor, method)(*arguments)
        except (OSError, Fault) as error:
            log_path = self.get_log_path("supervisor")
            raise LocalProcessError(
                f"The supervisor failed: {error}. See {log_path}, then run `botplatform up` again."
            ) from error


@contextmanager
def run_supervisor(
    home: HomeDirectory, programs: Sequence[SupervisedProgram], environment: Mapping[str, str], lock: IO[str]
) -> Iterator[Supervisor]:
    """When the block exits or this process is killed, `programs` stop one at a time, in reverse order."""
    (home.socket_directory / "logs").unlink(missing_ok=True)
    (home.socket_directory / "logs").symlink_to(home.log_directory)
    config_path = home.socket_directory / "supervisord.conf"
    config_path.write_text(
        SUPERVISORD_CONFIG_TEMPLATE.format(socket=home.supervisor_socket.name)
        + "".join(
            PROGRAM_CONFIG_TEMPLATE.format(program=program, priority=index) for index, program in enumerate(programs)
        )
    )
    variables = {f"UP_COMMAND_{program.name}": shlex.join(program.command) for program in programs}
    output_path = home.log_directory / "supervisor.out"
    with output_path.open("wb") as file:
        # Start a new session, or Ctrl-C would signal every process at once.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", config_path],
            env={**os.environ, **environment, **variables},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    watchdog = ParentDeathWatchdog.from_signal(process.pid, signal.SIGTERM)
    try:
        wait_until(lambda: process.poll() is not None or is_listening(home.supervisor_socket), timeout=60)
        if not is_listening(home.supervisor_socket):
            raise LocalProcessError(
                f"The supervisor did not start. The end of {output_path}:\n{read_log_tail(output_path)}"
            )
        yield Supervisor(home)
    finally:
        process.terminate()
        process.wait()
        watchdog.cancel()
        orphan_processes.kill_orphan_processes(home)
