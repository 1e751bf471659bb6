"""Crashes, base backups and failovers of the test process's own PostgreSQL."""

import shutil
import subprocess

import psycopg
from django.db import connection

from botplatform.local import binaries
from jobs.database.connection import close_connection
from tests.support.polling import wait_until


def execute_sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def get_program(name):
    return binaries.ensure_postgres_client_binaries(connection.get_database_version()[0]) / name


def crash_and_restart(server):
    server.kill()
    server.start()
    close_connection()


class Standby:
    """A copy made by pg_basebackup. It receives no later commit, and is promoted at the primary's address."""

    def __init__(self, servers):
        self._server, self._url = servers.postgres, servers.database_url
        self._data_directory = servers.postgres.home.postgres_directory
        self._copy_directory = self._data_directory.with_name("standby")
        self._primary_directory = self._data_directory.with_name("primary")

    def take_base_backup(self):
        options = ["--checkpoint=fast", "--no-sync", "--no-manifest", f"--dbname={self._url}"]
        subprocess.run([get_program("pg_basebackup"), "--pgdata", self._copy_directory, *options], check=True)

    def promote(self):
        self._replace_primary("standby.signal", "primary_conninfo = 'host=/nonexistent'")
        with psycopg.connect(self._url, autocommit=True) as standby_connection:
            wait_until(lambda: standby_connection.execute("SELECT pg_last_wal_receive_lsn()").fetchone()[0])
            standby_connection.execute("SELECT pg_promote()")

    def recover_from_archive(self):
        self._replace_primary("recovery.signal", "restore_command = 'false'")
        wait_until(lambda: execute_sql("SELECT pg_is_in_recovery()") == [(False,)])

    def close(self):
        """Restore the original primary for later tests."""
        if self._primary_directory.exists():
            self._server.kill()
            shutil.rmtree(self._data_directory)
            self._primary_directory.rename(self._data_directory)
            self._server.start()
            close_connection()
        shutil.rmtree(self._copy_directory, ignore_errors=True)

    def _replace_primary(self, signal_file, setting):
        (self._copy_directory / signal_file).touch()
        (self._copy_directory / "postgresql.auto.conf").write_text(f"{setting}\n")
        self._server.kill()
        if self._primary_directory.exists():
            shutil.rmtree(self._data_directory)
        else:
            self._data_directory.rename(self._primary_directory)
        self._copy_directory.rename(self._data_directory)
        self._server.start()
        close_connection()
