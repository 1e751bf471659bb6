"""Kills the processes that a bot started, such as a browser, when the process that ran the bot exits."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import NoReturn

import psutil
import sentry_sdk

_WATCHDOG_SCRIPT = "trap '' TERM INT HUP; read _; kill -s KILL 0"


class ProcessGroup:
    def __init__(self) -> None:
        self._watchdog: subprocess.Popen[bytes] | None = None

    def start_watchdog(self) -> None:
        """Become a process group leader, and start a shell that kills the group when its stdin closes.

        The pipe closes however this process dies, including SIGKILL. Keep a reference to this object, which owns it.
        """
        with suppress(PermissionError):  # This process is already a session leader.
            os.setpgid(0, 0)
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def kill_children_and_exit(self, exit_code: int) -> NoReturn:
        """Kill all descendants, including those that left the group, and exit without joining any thread."""
        watchdog_pid = self._watchdog.pid if self._watchdog else None
        for child in psutil.Process().children(recursive=True):
            if child.pid != watchdog_pid:
                with suppress(psutil.Error):
                    child.kill()
        with suppress(Exception):
            sentry_sdk.flush(timeout=1)
            sys.stdout.flush()
        os._exit(exit_code)
