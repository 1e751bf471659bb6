"""Helpers to start, probe and kill local processes, and to stop children when their parent dies."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from botplatform.sdk.errors import BotplatformError


class LocalProcessError(BotplatformError):
    """A local server or supervised process could not be started."""


class ParentDeathWatchdog:
    """Runs a shell script if this process dies, even by SIGKILL, which closes the pipe that the shell is reading.

    PR_SET_PDEATHSIG is available only on Linux, and fires as soon as the starting *thread* ends.
    """

    def __init__(self, script: str, *arguments: object) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; {script}", "watchdog", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            cwd="/",
            start_new_session=True,
        )

    @classmethod
    def from_signal(cls, pid: int, stop_signal: signal.Signals) -> ParentDeathWatchdog:
        return cls('kill -s "$1" "$2"; kill -s CONT "$2"', stop_signal.name.removeprefix("SIG"), pid)

    def cancel(self) -> None:
        with self._shell:
            self._shell.kill()


def build_exec_command(uid: int, directories: Sequence[Path], *command: object) -> list[str]:
    script = Path(__file__).with_name("exec_server.py")
    return [sys.executable, "-I", "-S", *map(str, (script, uid, *directories, "--", *command))]


def wait_until(condition: Callable[[], object], timeout: float, interval: float = 0.02) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(interval)
    return True


def is_listening(address: Path | tuple[str, int]) -> bool:
    with socket.socket(socket.AF_UNIX if isinstance(address, Path) else socket.AF_INET) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(address) if isinstance(address, Path) else address) == 0


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_process_trees(roots: Iterable[psutil.Process]) -> None:
    processes_to_kill = []
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            root.suspend()  # Otherwise it could fork after its children are listed.
            processes_to_kill += [root, *root.children(recursive=True)]
    for process in processes_to_kill:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not any(map(is_alive, processes_to_kill)), timeout=10)


def read_log_tail(log_path: Path, line_count: int = 5) -> str:
    lines = log_path.read_text(errors="replace").strip().splitlines() if log_path.exists() else []
    return "\n".join(f"  {line}" for line in lines[-line_count:])
