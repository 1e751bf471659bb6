"""Backup and restore. A backup is a directory with a pg_dump archive, evidence files and metadata, but no root key."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from pydantic import BaseModel, ValidationError

from audit import keyring
from audit.models import Key
from botplatform import dumps
from botplatform.config.home_directory import HomeDirectory, sync_directory
from botplatform.local import binaries
from botplatform.local.server_lock import ensure_private_database
from botplatform.sdk.errors import BotplatformError
from jobs.database import notifications

DUMP_FILE_NAME, METADATA_FILE_NAME, EVIDENCE_DIRECTORY_NAME = "database.dump", "backup.json", "evidence"
# Runs in the restore's transaction, so no process sees the restored jobs unpaused. It precedes `migrate`, so the table
# and the column must exist in the backups of every release.
_PAUSE_AND_COMMIT = b"\nRESET search_path; UPDATE accounts_platform SET paused = true; COMMIT;\n"
_STOP_ON_ERROR = b"\n\\set ON_ERROR_STOP on\n\\set ON_ERROR_ROLLBACK off\n"
_SKIP_ON_ERROR = b"\n\\set ON_ERROR_STOP off\n\\set ON_ERROR_ROLLBACK on\n"


class BackupMetadata(BaseModel):
    taken_at: datetime
    wrapped_key: list[str]  # Used to verify the root key before anything is restored.
    excluded_tables: list[str] = []  # Other roles' tables that the role taking the backup could not read.


@contextmanager
def ensure_database_running() -> Iterator[None]:
    """Runs the private database for the duration of the block, if it is in use and `up` has not started it."""
    home = HomeDirectory(Path(settings.BOTPLATFORM_HOME))
    with ensure_private_database(home) if settings.BOTPLATFORM_PRIVATE_DATABASE else nullcontext():
        yield


def create_backup(backup_directory: Path) -> BackupMetadata:
    if os.path.lexists(backup_directory):
        raise BotplatformError(f"{backup_directory} already exists. Use a new directory for each backup.")
    _require_no_pooler()
    with connection.cursor() as cursor:
        cursor.execute("SELECT now()")
        metadata = BackupMetadata(taken_at=cursor.fetchone()[0], wrapped_key=Key.objects.get(name="digest").wrapped)
    metadata.excluded_tables = dumps.list_unreadable_tables()
    # Write to a temporary directory and rename it, so that an interrupted run leaves no partial backup.
    with (
        _translate_errors(f"write the backup to {backup_directory}"),
        tempfile.TemporaryDirectory(dir=backup_directory.parent, prefix=".partial-") as temporary_directory,
    ):
        staging_directory = Path(temporary_directory, "backup")
        staging_directory.mkdir(mode=0o700)
        # Copy evidence both before and after the dump: a file may be moved into the database while pg_dump runs.
        _copy_evidence(Path(settings.BOTPLATFORM_HOME), staging_directory)
        command = [
            _find_client_program("pg_dump"),
            "--format=custom",
            "--no-password",
            "--file",
            str(staging_directory / DUMP_FILE_NAME),
            _build_dbname_option(),
        ]
        command += [f"--exclude-table={name}" for name in metadata.excluded_tables]
        subprocess.run(command, env=_build_client_environment(), stderr=subprocess.PIPE, check=True)
        _copy_evidence(Path(settings.BOTPLATFORM_HOME), staging_directory)
        (staging_directory / METADATA_FILE_NAME).write_text(metadata.model_dump_json(indent=2))
        for path in [*staging_directory.rglob("*"), staging_directory]:
            sync_directory(path)
        staging_directory.rename(backup_directory)
        sync_directory(backup_directory.parent)
    return metadata


def read_backup_metadata(backup_directory: Path) -> BackupMetadata:
    """Raises BotplatformError if the directory is not a backup, or if the root key cannot unwrap its key."""
    try:
        metadata = BackupMetadata.model_validate_json((backup_directory / METADATA_FILE_NAME).read_bytes())
    except OSError, ValidationError:
        raise BotplatformError(
            f"Cannot read {backup_directory / METADATA_FILE_NAME}. Pass a directory created by `backup`."
        ) from None
    if not any(keyring.try_unwrap_key(wrapped, settings.BOTPLATFORM_SECRET_KEY) for wrapped in metadata.wrapped_key):
        raise BotplatformError(
            "This backup was taken under another root key. Set BOTPLATFORM_SECRET_KEY to that key, or, for private "
            "servers, put its secret.key file in BOTPLATFORM_HOME."
        )
    return metadata


def restore_backup(backup_directory: Path) -> list[str]:
    """Restores into an empty database in one transaction. Returns the error messages of skipped statements."""
    if dumps.has_tables():
        suggested_action = "Point DATABASE_URL at a new, empty one."
        if settings.BOTPLATFORM_PRIVATE_DATABASE:
            suggested_action = (
                f"Stop `up`, and move {HomeDirectory(Path(settings.BOTPLATFORM_HOME)).postgres_directory} elsewhere."
            )
        raise BotplatformError(f"The database is not empty, and `restore` overwrites nothing. {suggested_action}")
    _require_no_pooler()
    pg_restore_command = [
        _find_client_program("pg_restore"),
        "--no-owner",
        "--no-privileges",
        "--no-tablespaces",
        str(backup_directory.absolute() / DUMP_FILE_NAME),
    ]
    psql_command = [
        _find_client_program("psql"),
        "--no-psqlrc",
        "--no-password",
        "--set=VERBOSITY=terse",
        _build_dbname_option(),
    ]
    is_superuser = connection.connection.info.parameter_status("is_superuser") == "on"
    with _translate_errors(f"restore {backup_directory}"):
        table_of_contents = subprocess.run(
            [*pg_restore_command, "--list"], capture_output=True, check=True
        ).stdout.decode(errors="replace")
        _copy_evidence(backup_directory, Path(settings.BOTPLATFORM_HOME))
        with tempfile.TemporaryFile() as error_file:
            is_dump_complete = False
            with (
                subprocess.Popen(
                    psql_command,
                    bufsize=0,
                    env=_build_client_environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=error_file,
                ) as psql,
                suppress(BrokenPipeError),
            ):
                assert psql.stdin
                psql.stdin.write(_STOP_ON_ERROR + b"BEGIN;\n")
                sections = dumps.split_sections(table_of_contents, is_superuser=is_superuser)
                if is_dump_complete := all(
                    _write_section(pg_restore_command, section, psql.stdin, error_file) for section in sections
                ):
                    psql.stdin.write(_STOP_ON_ERROR + _PAUSE_AND_COMMIT)
            error_file.seek(0)
            error_lines = error_file.read().decode(errors="replace").splitlines()
            if psql.returncode or not is_dump_complete:
                raise subprocess.CalledProcessError(1, psql_command, stderr="".join(error_lines[-1:]).encode())
            return error_lines


def _write_section(
    pg_restore: list[str], section: dumps.DumpSection, psql_input: IO[bytes], error_file: IO[bytes]
) -> bool:
    """Writes the SQL of `section` to `psql_input`. Returns False if pg_restore failed."""
    psql_input.write(_STOP_ON_ERROR if section.is_required else _SKIP_ON_ERROR)
    command = [*pg_restore, "--use-list=/dev/stdin", "--file=-"]
    return subprocess.run(command, input=section.entries.encode(), stdout=psql_input, stderr=error_file).returncode == 0


def _require_no_pooler() -> None:
    """The client tools clear their session's search_path, and a pooler would reuse that session for a worker."""
    with notifications.open_listen_connection() as listen_connection:
        if notifications.is_pooled(listen_connection):
            raise BotplatformError(
                "Cannot run PostgreSQL's backup tools through a pooler: they clear search_path on shared connections. "
                "Set BOTPLATFORM_LISTEN_URL to the server's own address, and try again."
            )


def _copy_evidence(source: Path, target: Path) -> None:
    def copy_if_exists(source_path: str, target_path: str) -> None:
        with suppress(FileNotFoundError):  # A concurrent purge deleted it.
            shutil.copy2(source_path, target_path)

    if (source / EVIDENCE_DIRECTORY_NAME).is_dir():
        shutil.copytree(
            source / EVIDENCE_DIRECTORY_NAME,
            target / EVIDENCE_DIRECTORY_NAME,
            copy_function=copy_if_exists,
            dirs_exist_ok=True,
        )


def _find_client_program(name: str) -> str:
    return str(binaries.ensure_postgres_client_binaries(connection.get_database_version()[0]) / name)


def _get_direct_connection_parameters() -> dict[str, Any]:
    url = settings.BOTPLATFORM_LISTEN_URL
    return conninfo_to_dict(url) if url else connection.get_connection_params()


def _build_dbname_option() -> str:
    """Omits the password, which `ps` would show."""
    parameters = _get_direct_connection_parameters()
    excluded_names = {"password", "context", "cursor_factory", "prepare_threshold"}
    return "--dbname=" + make_conninfo(
        **{name: value for name, value in parameters.items() if name not in excluded_names}
    )


def _build_client_environment() -> dict[str, str]:
    password = _get_direct_connection_parameters().get("password")
    return {**os.environ, "PGPASSWORD": password} if password else dict(os.environ)


@contextmanager
def _translate_errors(operation: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BotplatformError(f"Cannot {operation}: {error.strerror or error}.") from error
    except subprocess.CalledProcessError as error:
        first_error_line = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise BotplatformError(f"Cannot {operation}: {first_error_line}. The database is unchanged.") from error
