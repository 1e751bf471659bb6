"""File locks that give one process at a time, `up` or another command, ownership of the private servers."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from botplatform.config.home_directory import HomeDirectory
from botplatform.local import orphan_processes
from botplatform.local.processes import LocalProcessError, is_listening, wait_until
from botplatform.local.servers import START_TIMEOUT_SECONDS, PostgresServer, create_socket_directory


def require_running_servers(home: HomeDirectory) -> None:
    if not PostgresServer(home).is_listening():
        raise LocalProcessError(
            f"The private servers in {home.path} are not running. "
            "Start them with `botplatform up`, or set DATABASE_URL and REDIS_URL."
        )


@contextmanager
def ensure_private_database(home: HomeDirectory) -> Iterator[bool]:
    """Uses the database of a running `up`, or runs it for the duration of the block. Yields whether it started it."""
    home.create_directories()
    postgres = PostgresServer(home)
    with open_server_lock(home) as lock:
        if not wait_for_server_lock(home, lock, allow_sharing=True):
            yield False
            return
        with create_socket_directory(home):
            try:
                postgres.start(pass_fds=[lock.fileno()])
                yield True
            finally:
                postgres.stop()


@contextmanager
def acquire_up_lock(home: HomeDirectory) -> Iterator[IO[str]]:
    """Raises LocalProcessError if another `up` is running. Otherwise waits for servers.lock and yields it."""
    home.create_directories()
    with (home.path / "up.lock").open("a+") as up_lock, open_server_lock(home) as lock:
        if not try_lock(up_lock):
            up_lock.seek(0)
            raise LocalProcessError(
                f"`botplatform up` is already running for {home.path} (process {up_lock.read() or 'starting'}). "
                "Use that one, or stop it first."
            )
        up_lock.truncate(0)
        print(os.getpid(), end="", file=up_lock, flush=True)
        wait_for_server_lock(home, lock)
        with create_socket_directory(home):
            yield lock


def open_server_lock(home: HomeDirectory) -> IO[str]:
    """A plain flock, which a child can inherit: it stays held until the servers of a killed owner have stopped."""
    return (home.path / "servers.lock").open("a")


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_server_lock(home: HomeDirectory, lock: IO[str], *, allow_sharing: bool = False) -> bool:
    """Returns True once `lock` is acquired. With `allow_sharing`, returns False once `up` has the database ready."""

    def is_lock_or_database_available() -> bool:
        return try_lock(lock) or (
            allow_sharing and is_listening(home.supervisor_socket) and PostgresServer(home).is_ready()
        )

    if not wait_until(is_lock_or_database_available, timeout=2):
        print(f"Waiting for another command that is using the servers in {home.path}.", file=sys.stderr)
        if not wait_until(is_lock_or_database_available, START_TIMEOUT_SECONDS):
            raise LocalProcessError(
                f"Another command is still using the servers in {home.path}. Stop it, then try again."
            )
    if not try_lock(lock):
        return False
    orphan_processes.kill_orphan_processes(home)
    return True
