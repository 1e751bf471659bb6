"""The data directory of a private PostgreSQL."""

import os
import pwd
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from botplatform.config.home_directory import sync_directory
from botplatform.local import binaries
from botplatform.local.processes import LocalProcessError, build_exec_command, is_alive


def get_server_uid() -> int:
    """The effective uid, or for root an unassigned uid: any account with the server's uid could access its files."""
    if os.geteuid() != 0:
        return os.geteuid()
    if sys.platform != "linux":
        raise LocalProcessError(
            "Only on Linux can root run a private PostgreSQL. Run as another user, or set DATABASE_URL."
        )
    assigned_uids = {account.pw_uid for account in pwd.getpwall()}
    return next(uid for uid in range(65533, 0, -1) if uid not in assigned_uids)


def prepare_data_directory(data_directory: Path, *, durable: bool) -> Path:
    """Creates the data directory if it is missing. Returns the bin directory of the matching PostgreSQL version."""
    uid = get_server_uid()
    bin_directory = binaries.ensure_postgres_binaries(
        _read_major_version(data_directory) if data_directory.exists() else None, uid
    )
    if not data_directory.exists():
        _create_data_directory(data_directory, bin_directory, durable)
    set_directory_owner(data_directory, uid)
    return bin_directory


def set_directory_owner(directory: Path, uid: int) -> None:
    directory.chmod(0o700)
    if directory.stat().st_uid != uid:
        # Change `directory` itself last, so that the next call repeats an interrupted run.
        for path in [*directory.rglob("*"), directory]:
            os.chown(path, uid, uid, follow_symlinks=False)


def remove_stale_lock_files(*lock_files: Path) -> None:
    """PostgreSQL treats a zombie process as a running server, and a container may have no init process to reap it."""
    for lock_file in lock_files:
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            if not is_alive(psutil.Process(int(lock_file.read_bytes().partition(b"\n")[0]))):
                lock_file.unlink()


def _read_major_version(data_directory: Path) -> int:
    try:
        return int((data_directory / "PG_VERSION").read_text())
    except (OSError, ValueError) as error:
        raise LocalProcessError(
            f"{data_directory} is not a readable PostgreSQL data directory. "
            "Restore it from a backup, or move it elsewhere to start with an empty database."
        ) from error


def _create_data_directory(data_directory: Path, bin_directory: Path, durable: bool) -> None:
    # Unlike the server, initdb requires a uid that has a passwd entry.
    uid = os.geteuid() or pwd.getpwnam("nobody").pw_uid
    # Initialize a temporary directory and rename it, so that an interrupted run leaves no partial data directory.
    staging_directory = data_directory.with_suffix(".new")
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir(mode=0o700)
    set_directory_owner(staging_directory, uid)
    # The C locale sorts identically under every libc, so indexes survive a change of binaries.
    options = ["--username=botplatform", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"]
    if not durable:
        options.append("--no-sync")
    try:
        _run_command(build_exec_command(uid, [staging_directory], bin_directory / "initdb", "-D", "{0}/.", *options))
        _run_command(
            build_exec_command(
                uid,
                [staging_directory],
                bin_directory / "postgres",
                "--single",
                "-D",
                "{0}",
                "-c",
                "exit_on_error=on",
                "postgres",
            ),
            "CREATE DATABASE botplatform\n",
        )
    except subprocess.CalledProcessError as error:
        raise LocalProcessError(
            f"Cannot create a database in {data_directory}: {error.stderr.strip()}\n"
            "Fix that error, set BOTPLATFORM_HOME to a directory on a local disk, or set DATABASE_URL."
        ) from error
    staging_directory.rename(data_directory)
    sync_directory(data_directory.parent)


def _run_command(command: list[str], input_text: str = "") -> None:
    subprocess.run(command, input=input_text, capture_output=True, text=True, errors="replace", check=True)
