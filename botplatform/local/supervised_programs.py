"""The programs that `up` and `demo` supervise, with their readiness checks, restart reports and signal handling."""

import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from http.client import HTTPConnection, HTTPException

from django.db.models.functions import Now

from botplatform.local.processes import is_listening
from botplatform.local.servers import STOP_TIMEOUT_SECONDS, PrivateServer
from botplatform.local.supervisor import SupervisedProgram, Supervisor
from jobs.models import Worker

BOTPLATFORM_COMMAND = [sys.executable, "-u", "-P", "-m", "botplatform"]
LOOPBACK_ADDRESS = "127.0.0.1"


def build_server_program(server: PrivateServer) -> SupervisedProgram:
    return SupervisedProgram(
        server.name, server.prepare_command(), server.is_ready, server.stop_signal, STOP_TIMEOUT_SECONDS
    )


def build_console_programs(port: int, flower_port: int) -> list[SupervisedProgram]:
    return [
        SupervisedProgram(
            "web", [*BOTPLATFORM_COMMAND, "web", "--port", str(port)], lambda: _is_console_responding(port)
        ),
        SupervisedProgram(
            "flower", [*BOTPLATFORM_COMMAND, "flower"], lambda: is_listening((LOOPBACK_ADDRESS, flower_port))
        ),
    ]


def build_engine_programs(drain_seconds: int) -> list[SupervisedProgram]:
    start_time = time.monotonic()
    return [
        SupervisedProgram("dispatcher", [*BOTPLATFORM_COMMAND, "dispatcher"]),
        SupervisedProgram(
            "worker",
            [*BOTPLATFORM_COMMAND, "worker"],
            lambda: _has_worker_started_since(start_time),
            stop_seconds=drain_seconds,
        ),
    ]


def report_restarts(supervisor: Supervisor, on_poll: Callable[[], None] = lambda: None) -> None:
    while True:
        on_poll()
        for name in supervisor.poll_exited_programs():
            print_status(f"The {name} process exited and is being restarted. See {supervisor.get_log_path(name)}.")
        time.sleep(0.5)


def set_stop_signal_handler(handler: Callable[[int], object]) -> None:
    signal_numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores SIGHUP; preserve that.
        signal_numbers.append(signal.SIGHUP)
    for signal_number in signal_numbers:
        signal.signal(signal_number, lambda received_signal, frame: handler(received_signal))


def raise_keyboard_interrupt(signal_number: int) -> None:
    set_stop_signal_handler(lambda signal_number: None)  # A second signal must not interrupt cleanup.
    raise KeyboardInterrupt


def print_status(message: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(message, file=sys.stderr, flush=True)


def _is_console_responding(port: int) -> bool:
    try:
        with closing(HTTPConnection(LOOPBACK_ADDRESS, port, timeout=10)) as connection:
            connection.request("GET", "/")
            return connection.getresponse().status < 500
    except OSError, HTTPException:
        return False


def _has_worker_started_since(monotonic_time: float) -> bool:
    elapsed = timedelta(seconds=time.monotonic() - monotonic_time)
    return Worker.objects.filter_serving().filter(started_at__gte=Now() - elapsed).exists()


def find_free_port() -> int:
    with socket.create_server((LOOPBACK_ADDRESS, 0)) as probe:
        return probe.getsockname()[1]
