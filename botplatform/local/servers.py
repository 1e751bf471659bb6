"""Private PostgreSQL and Redis. They listen only on Unix sockets in a directory with mode 0700."""

import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from botplatform.config.home_directory import HomeDirectory, create_private_directory
from botplatform.local import binaries, postgres_data_directory
from botplatform.local.processes import (
    LocalProcessError,
    ParentDeathWatchdog,
    build_exec_command,
    is_listening,
    kill_process_trees,
    read_log_tail,
    wait_until,
)

START_TIMEOUT_SECONDS = 300  # Crash recovery can take minutes.
STOP_TIMEOUT_SECONDS = 60

POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": 5432,
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": 300,
    "shared_buffers": "256MB",
    "jit": "off",
    "autovacuum_naptime": "10s",
    "timezone": "UTC",
    "log_checkpoints": "off",
    # Failed statements and their details quote payloads.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
# Redis holds only offers, which the dispatcher publishes again.
REDIS_SETTINGS = {"port": 0, "unixsocketperm": 700, "save": "", "appendonly": "no", "maxmemory-policy": "noeviction"}


class PrivateServer(ABC):
    """`up` runs `prepare_command()` under its supervisor. `start()` instead ties the server to the calling process."""

    name: str
    stop_signal: signal.Signals

    def __init__(self, home: HomeDirectory) -> None:
        self.home = home
        self.log_path = home.log_directory / f"{self.name}.log"
        self._running: tuple[subprocess.Popen[bytes], ParentDeathWatchdog] | None = None

    @abstractmethod
    def prepare_command(self) -> list[str]:
        """Installs and creates whatever is missing, and returns the command that runs the server."""

    @abstractmethod
    def is_ready(self) -> bool: ...

    @property
    def pid(self) -> int | None:
        return self._running[0].pid if self._running and self._running[0].poll() is None else None

    def start(self, pass_fds: Sequence[int] = ()) -> None:
        """Returns once the server accepts connections. Does nothing if it is running."""
        if self.pid:
            return
        self.kill()
        command = self.prepare_command()
        with self.log_path.open("ab") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=pass_fds, start_new_session=True
            )
        self._running = process, ParentDeathWatchdog.from_signal(process.pid, self.stop_signal)
        if not wait_until(lambda: not self.pid or self.is_ready(), START_TIMEOUT_SECONDS) or not self.pid:
            self.kill()
            raise LocalProcessError(
                f"The private {self.name} did not start. The end of {self.log_path}:\n{read_log_tail(self.log_path)}"
            )

    def stop(self) -> None:
        if pid := self.pid:
            os.kill(pid, self.stop_signal)
            os.kill(pid, signal.SIGCONT)
            wait_until(lambda: not self.pid, STOP_TIMEOUT_SECONDS)
        self.kill()

    def kill(self) -> None:
        """SIGKILLs the server and its children, as a crash would."""
        if pid := self.pid:
            kill_process_trees([psutil.Process(pid)])
        if self._running:
            process, watchdog = self._running
            watchdog.cancel()
            process.wait()
            self._running = None


class PostgresServer(PrivateServer):
    name = "postgres"
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to disconnect.

    def __init__(self, home: HomeDirectory, *, durable: bool = True) -> None:
        super().__init__(home)
        self._durable = durable

    def prepare_command(self) -> list[str]:
        bin_directory = postgres_data_directory.prepare_data_directory(
            self.home.postgres_directory, durable=self._durable
        )
        uid, socket_directory = postgres_data_directory.get_server_uid(), self.home.postgres_socket_directory
        socket_directory.mkdir(exist_ok=True)
        postgres_data_directory.set_directory_owner(socket_directory, uid)
        postgres_data_directory.remove_stale_lock_files(
            self.home.postgres_directory / "postmaster.pid", *socket_directory.glob("*.lock")
        )
        options = [f"--{name}={value}" for name, value in POSTGRES_SETTINGS.items()]
        return build_exec_command(
            uid,
            [self.home.postgres_directory, socket_directory],
            bin_directory / "postgres",
            "-D",
            "{0}",
            "-k",
            "{1}",
            *options,
        )

    def is_listening(self) -> bool:
        return is_listening(self.home.postgres_socket_directory / ".s.PGSQL.5432")

    def is_ready(self) -> bool:
        return psycopg.pq.PGconn.ping(f"{self.home.database_url}&connect_timeout=2".encode()) == psycopg.pq.Ping.OK


class RedisServer(PrivateServer):
    name = "redis"
    stop_signal = signal.SIGTERM

    def prepare_command(self) -> list[str]:
        settings = {**REDIS_SETTINGS, "unixsocket": self.home.redis_socket, "dir": self.home.socket_directory}
        options = [part for name, value in settings.items() for part in (f"--{name}", value)]
        return build_exec_command(os.geteuid(), [], binaries.ensure_redis_binary(), *options)

    def is_ready(self) -> bool:
        return is_listening(self.home.redis_socket)


@contextmanager
def create_socket_directory(home: HomeDirectory) -> Iterator[None]:
    socket_directory = home.socket_directory
    create_private_directory(socket_directory)
    descriptor = os.open(socket_directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)  # systemd-tmpfiles does not clean a locked directory.
        yield
    finally:
        os.close(descriptor)
        shutil.rmtree(socket_directory, ignore_errors=True)


@dataclass(frozen=True)
class ThrowawayServers:
    database_url: str
    redis_url: str
    postgres: PostgresServer
    redis: RedisServer


@contextmanager
def create_temporary_home() -> Iterator[HomeDirectory]:
    """An empty home that is removed afterwards, even if this process is killed."""
    with ExitStack() as stack:
        home = HomeDirectory(Path(tempfile.mkdtemp(prefix="botplatform-")).resolve())
        # The sleep gives the servers' own watchdogs time to stop them first.
        stack.callback(ParentDeathWatchdog('sleep 2; rm -rf "$@"', home.path, home.socket_directory).cancel)
        stack.callback(shutil.rmtree, home.path, ignore_errors=True)
        home.create_directories()
        yield home


@contextmanager
def throwaway_servers(*, durable: bool = False) -> Iterator[ThrowawayServers]:
    """Running servers with an empty database, removed afterwards. Needs no Django settings."""
    with ExitStack() as stack:
        home = stack.enter_context(create_temporary_home())
        stack.enter_context(create_socket_directory(home))
        servers = ThrowawayServers(
            home.database_url, home.redis_url, PostgresServer(home, durable=durable), RedisServer(home)
        )
        for server in (servers.postgres, servers.redis):
            stack.callback(server.stop)
            server.start()
        yield servers
