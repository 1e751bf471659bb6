"""Backups and restores by a role that is not a superuser, in databases that contain an administrator's objects."""

import json
import subprocess

import psycopg
import pytest
from django.db import transaction

from jobs.lifecycle import database_restore
from tests.support.postgres import execute_sql, get_program

ADMINISTRATORS_OBJECTS = """
    CREATE EXTENSION pg_stat_statements;
    CREATE VIEW slow_queries AS SELECT query FROM pg_stat_statements;
    CREATE SCHEMA monitoring;
    CREATE TABLE monitoring.samples (id serial);
    CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
    CREATE EVENT TRIGGER log_ddl ON ddl_command_end EXECUTE FUNCTION log_ddl();
    CREATE PUBLICATION warehouse FOR ALL TABLES;
    CREATE TABLE extension_data (id integer);
    GRANT SELECT ON extension_data TO PUBLIC;
    ALTER EXTENSION pg_stat_statements ADD TABLE extension_data;
"""


@pytest.fixture
def create_database(transactional_db, servers):
    """Returns the ordinary role's URL for a new database, in which the administrator has run `statements`."""
    names = []

    def create_owned_database(statements=""):
        names.append(f"ordinary_{len(names)}")
        execute_sql(f"CREATE DATABASE {names[-1]} OWNER ordinary")
        url = servers.database_url.replace("@/botplatform", f"@/{names[-1]}")
        with psycopg.connect(url) as administrator:
            administrator.execute(statements)
        return url.replace("//botplatform@", "//ordinary@")

    execute_sql("CREATE ROLE ordinary LOGIN")
    yield create_owned_database
    for name in names:
        execute_sql(f"DROP DATABASE {name} WITH (FORCE)")
    execute_sql("DROP ROLE ordinary")


def run_command(cluster, url, *arguments):
    result = cluster.run_command(*arguments, DATABASE_URL=url)
    assert result.returncode == 0, result.stderr
    return result


def test_a_backup_is_restored_with_or_without_the_administrators_objects(create_database, cluster, tmp_path):
    source_url, backup_directory = create_database(ADMINISTRATORS_OBJECTS), str(tmp_path / "backup")
    run_command(cluster, source_url, "migrate")
    assert "monitoring.samples" in run_command(cluster, source_url, "backup", backup_directory).stderr

    with_objects = run_command(cluster, create_database(ADMINISTRATORS_OBJECTS), "restore", backup_directory, "--json")
    assert json.loads(with_objects.stdout) == {"paused": True, "jobs": 0}
    without_objects = run_command(cluster, create_database(), "restore", backup_directory, "--json")
    assert (json.loads(without_objects.stdout)["paused"], "pg_stat_statements" in without_objects.stderr) == (
        True,
        True,
    )


def test_a_dump_loaded_manually_into_another_database_is_detected(create_database, servers):
    target_url = create_database()
    pg_dump = [get_program("pg_dump"), "--no-owner", "--schema=public", servers.database_url]
    dump = subprocess.run(pg_dump, capture_output=True, check=True).stdout
    subprocess.run([get_program("psql"), target_url], input=dump, capture_output=True, check=True)

    with psycopg.connect(target_url) as connection:
        connection.execute("SELECT jobs_write_batch('test', 'test', 3, '[]', NULL, NULL, NULL, NULL, NULL, NULL)")
        assert connection.execute("SELECT cause FROM jobs_restore").fetchall() == [("database",)]
        assert connection.execute("SELECT timeline IS NOT NULL FROM jobs_databaseidentity").fetchall() == [(True,)]


def test_where_the_timeline_cannot_be_read_a_restart_counts_as_a_failover(transactional_db):
    with transaction.atomic():
        execute_sql("CREATE ROLE restricted; GRANT ALL ON ALL TABLES IN SCHEMA public TO restricted")
        execute_sql("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO restricted")
        execute_sql("REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC; SET LOCAL ROLE restricted")
        execute_sql("UPDATE jobs_databaseidentity SET server_started_at = now()")
        database_restore.detect_restore()
        database_restore.detect_restore()

        assert execute_sql("SELECT cause FROM jobs_restore") == [("restart",)]
        transaction.set_rollback(True)
