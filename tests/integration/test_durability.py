"""The platform's commits are synchronous, whatever the default of synchronous_commit."""

import pytest
from django.contrib.sessions.models import Session
from django.db import transaction

from accounts import pausing
from accounts.models import Account
from botplatform.diagnostics import startup_checks
from jobs.database import connection
from jobs.models import Job
from tests.integration.test_startup_checks import run_doctor_checks
from tests.support import bots, engine
from tests.support.polling import wait_until
from tests.support.postgres import crash_and_restart, execute_sql


@pytest.fixture
def configure_server(transactional_db):
    def apply_settings(**values):
        for name, value in values.items():
            execute_sql(f"ALTER SYSTEM SET {name} = '{value}'")
        execute_sql("SELECT pg_reload_conf()")
        wait_until(lambda: all(execute_sql(f"SHOW {name}") == [(value,)] for name, value in values.items()))

    yield apply_settings
    execute_sql("ALTER SYSTEM RESET ALL")
    execute_sql("SELECT pg_reload_conf()")


@pytest.fixture
def asynchronous_database(apply_manifest, configure_server, servers):
    apply_manifest()
    configure_server(wal_writer_delay="10s")
    execute_sql("ALTER DATABASE botplatform SET synchronous_commit = off")
    crash_and_restart(servers.postgres)
    yield
    execute_sql("ALTER DATABASE botplatform RESET synchronous_commit")
    crash_and_restart(servers.postgres)


def test_a_crash_loses_no_submission_intent_or_pause(asynchronous_database, fake_service, servers):
    with transaction.atomic():
        job = bots.order.delay({"can_reconcile": False}, account="acme-shop", key="1")
    crash_and_restart(servers.postgres)
    assert Job.objects.count() == 1

    assert engine.run_job(job) == "succeeded"
    crash_and_restart(servers.postgres)
    assert (job.state, len(fake_service.orders)) == ("succeeded", 1)

    pausing.pause_scope(Account.objects.get(), actor="test")
    crash_and_restart(servers.postgres)
    assert Account.objects.get().paused


@pytest.mark.parametrize(
    ("default", "expected"),
    [("off", "on"), ("local", "on"), ("remote_write", "remote_write"), ("remote_apply", "remote_apply")],
)
def test_synchronous_commit_is_raised_only_by_a_write_and_never_lowered(apply_manifest, default, expected):
    apply_manifest()
    execute_sql(f"SET synchronous_commit = {default}")
    try:
        with transaction.atomic():
            assert execute_sql("SHOW synchronous_commit") == [(default,)]
            with transaction.atomic():
                bots.order.delay({}, account="acme-shop", key="1")
            assert execute_sql("SHOW synchronous_commit") == [(expected,)]
        assert execute_sql("SHOW synchronous_commit") == [(default,)]  # A session's value would leak through a pooler.
        with transaction.atomic():
            Session.objects.filter(pk="signed-out").delete()
            assert execute_sql("SHOW synchronous_commit") == [(expected,)]
    finally:
        connection.close_connection()


def test_startup_checks_report_unsafe_server_settings(configure_server, capsys):
    configure_server(full_page_writes="off")
    startup_checks.run_startup_checks()

    assert "full_page_writes" in capsys.readouterr().err
    assert "full_page_writes" in run_doctor_checks()["durability"].detail
