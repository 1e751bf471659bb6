import os
import signal
import stat
import subprocess
import sys
import threading

import psutil
import psycopg
import pytest
import redis

from botplatform.config.home_directory import HomeDirectory
from botplatform.local import binaries
from botplatform.local.processes import LocalProcessError, is_alive, wait_until
from botplatform.local.server_lock import ensure_private_database
from botplatform.local.servers import throwaway_servers


def execute_sql(url, sql):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchone() if cursor.description else None


def test_servers_are_private_and_durable_and_are_cleaned_up():
    with throwaway_servers() as servers:
        home = servers.postgres.home
        processes = [psutil.Process(server.pid) for server in (servers.postgres, servers.redis)]
        names = ("fsync", "synchronous_commit", "server_encoding", "listen_addresses")
        values = execute_sql(
            servers.database_url, "SELECT " + ", ".join(f"current_setting('{name}')" for name in names)
        )
        assert values == ("on", "on", "UTF8", "")
        with redis.from_url(servers.redis_url) as client:
            assert client.config_get("port", "maxmemory-policy") == {"port": "0", "maxmemory-policy": "noeviction"}
        assert stat.S_IMODE(home.socket_directory.stat().st_mode) == 0o700
        assert processes[0].uids().effective != 0

    assert not any(map(is_alive, processes))
    assert not home.path.exists()
    assert not home.socket_directory.exists()


def test_a_crash_keeps_commits_and_empties_redis():
    with throwaway_servers() as servers:
        execute_sql(servers.database_url, "CREATE TABLE kept AS SELECT 7")
        with redis.from_url(servers.redis_url) as client:
            client.set("lost", 1)
        for server in (servers.postgres, servers.redis):
            server.kill()
            assert server.pid is None
            assert not server.is_ready()
            # Outage tests restart from a timer, and the server must outlive that thread.
            thread = threading.Thread(target=server.start)
            thread.start()
            thread.join()

        assert execute_sql(servers.database_url, "TABLE kept") == (7,)
        with redis.from_url(servers.redis_url) as client:
            assert client.dbsize() == 0


def test_the_server_log_omits_values_of_failed_statements():
    with throwaway_servers() as servers:
        execute_sql(servers.database_url, "CREATE TABLE cards (number text CONSTRAINT never CHECK (false))")
        with pytest.raises(psycopg.IntegrityError):
            execute_sql(servers.database_url, "INSERT INTO cards VALUES ('planted-card-number')")
        log = servers.postgres.log_path.read_text()
    assert "never" in log
    assert "planted-card-number" not in log


def test_servers_stop_when_their_parent_is_killed():
    script = """
from botplatform.local.servers import throwaway_servers
with throwaway_servers() as servers:
    print(servers.postgres.home.path, flush=True)
    input()
"""
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        home = parent.stdout.readline().strip()
        children = parent.children(recursive=True)
        assert len(children) > 2
        parent.send_signal(signal.SIGKILL)
        assert wait_until(lambda: not any(map(is_alive, children)), 30)
    assert not os.path.lexists(home)


def test_existing_data_uses_its_own_major_version_when_a_newer_one_is_installed(tmp_path, monkeypatch):
    home = HomeDirectory(tmp_path / "home")
    with ensure_private_database(home):
        execute_sql(home.database_url, "CREATE TABLE kept AS SELECT 7")
    newer_bin_directory = tmp_path / "newer"
    newer_bin_directory.mkdir()
    for name in ("postgres", "initdb"):
        (newer_bin_directory / name).write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'\n")
        (newer_bin_directory / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{newer_bin_directory}:{os.environ['PATH']}")
    major_version = int((home.postgres_directory / "PG_VERSION").read_text())

    assert binaries.ensure_postgres_binaries(None, os.geteuid()) == newer_bin_directory
    assert binaries.ensure_postgres_binaries(major_version, os.geteuid()) != newer_bin_directory
    with ensure_private_database(home):
        assert execute_sql(home.database_url, "TABLE kept") == (7,)


def test_servers_come_from_conda_forge_when_the_machine_has_none(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with throwaway_servers() as servers:
        assert execute_sql(servers.database_url, "SHOW server_version")[0].startswith(
            f"{binaries.DEFAULT_POSTGRES_VERSION}."
        )
        assert binaries.ensure_redis_binary().is_relative_to(binaries.get_cache_directory())


def test_a_failed_installation_names_the_alternatives(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(binaries, "get_cache_directory", lambda: tmp_path / "file" / "cache")
    with pytest.raises(LocalProcessError, match="install Redis yourself, or set REDIS_URL"):
        binaries.ensure_redis_binary()
