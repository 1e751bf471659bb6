"""A database that lost commits is detected automatically, before anything is sent again."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connections
from django.db.models import F
from django.utils import timezone

import botplatform
from accounts import pausing
from accounts.models import Platform
from audit import event_mac
from audit.models import Event
from jobs import schedules
from jobs.dispatch.maintenance import SweepRunner
from jobs.execution import runner
from jobs.lifecycle import database_restore, operations
from jobs.models import Alert, Job, Restore, Schedule
from jobs.monitoring import alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import bots, engine
from tests.support.polling import wait_for_state, wait_until
from tests.support.postgres import Standby, crash_and_restart, execute_sql


@pytest.fixture
def standby(transactional_db, servers):
    standby_server = Standby(servers)
    yield standby_server
    standby_server.close()


def submit_order(key, **payload):
    return bots.order.delay(payload, account="acme-shop", key=key)


def simulate_move():
    """Change the stored identity as if a dump had been loaded into another cluster."""
    execute_sql("UPDATE jobs_databaseidentity SET system_identifier = system_identifier + 1, server_started_at = now()")


def list_alert_kinds():
    return [alert.kind for alert in alert_rules.evaluate_rules(PlatformSnapshot())]


def test_running_processes_repeat_nothing_after_a_failover_to_a_lagging_standby(
    apply_manifest, standby, cluster, fake_service
):
    apply_manifest(account={"concurrency": 10})
    jobs = [submit_order(key) for key in range(3)]
    unverifiable = submit_order("unverifiable", can_reconcile=False)
    standby.take_base_backup()
    cluster.start_dispatcher()
    cluster.start_worker()
    for job in [*jobs, unverifiable, submit_order("lost")]:
        wait_for_state(job, "succeeded")

    standby.promote()
    resubmitted, new = submit_order("lost"), submit_order("new")

    for job in [*jobs, resubmitted, new]:
        wait_for_state(job, "succeeded")
    wait_for_state(unverifiable, "review", "succeeded")
    assert (len(fake_service.orders), unverifiable.state, resubmitted.created) == (6, "review", True)
    assert Event.objects.get(action="platform.restored").data["cause"] == "timeline"
    assert event_mac.find_first_forged_event() is None
    wait_until(Alert.objects.filter(key__startswith="database_restored", is_raised=True).exists)


def test_a_lease_and_an_offer_from_before_the_failover_are_revoked(apply_manifest, standby, fake_service):
    apply_manifest(account={"concurrency": 10})
    running, offered = submit_order("running", can_reconcile=False), submit_order("offered", can_reconcile=False)
    running_token, offered_token = engine.offer_job(running), engine.offer_job(offered)
    release = fake_service.block_responses("GET /quote")

    def run_attempt():
        try:
            return runner.run_attempt(engine.get_runtime(), running.id, running_token)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as executor:
        first_attempt = executor.submit(run_attempt)
        fake_service.wait_for_requests("GET /quote")
        standby.take_base_backup()
        engine.reap_all_leases()
        assert engine.run_job(running) == "succeeded"
        assert runner.run_attempt(engine.get_runtime(), offered.id, offered_token).state == "succeeded"
        standby.promote()
        release.set()
        assert first_attempt.result() == runner.FENCED

    assert runner.run_attempt(engine.get_runtime(), offered.id, offered_token) == runner.NOT_CLAIMED
    assert (
        engine.load_job_row(running).attempts,
        engine.load_job_row(running).lost_leases,
        engine.load_job_row(offered).ready,
    ) == (0, 0, True)
    assert (engine.run_job(running), engine.run_job(offered), len(fake_service.orders)) == ("review", "review", 2)


def test_a_synchronous_standby_is_trusted_and_a_point_in_time_recovery_is_not(
    apply_manifest, standby, fake_service, run_management_command
):
    apply_manifest()
    first, second = submit_order("1", can_reconcile=False), submit_order("2", can_reconcile=False)
    run_management_command("failover", "synchronous")
    standby.take_base_backup()
    standby.promote()
    assert engine.run_job(first) == "succeeded"
    assert Event.objects.get(action="platform.moved").data["cause"] == "timeline"

    standby.take_base_backup()
    assert engine.run_job(second) == "succeeded"
    standby.recover_from_archive()

    assert (engine.run_job(second), len(fake_service.orders)) == ("review", 2)


def test_crash_recovery_is_not_a_failover(apply_manifest, servers):
    apply_manifest()
    job = submit_order("1", can_reconcile=False)
    crash_and_restart(servers.postgres)

    assert (engine.run_job(job), Restore.objects.count()) == ("succeeded", 0)


def test_a_lost_occurrence_of_a_schedule_is_not_sent_again(apply_manifest, standby, fake_service):
    apply_manifest(schedules={"daily": {"bot": "order", "account": "acme-shop", "cron": "0 0 1 1 *"}})
    schedules.fire_due_schedules()
    due_at = Schedule.objects.get().next_run_at

    def run_occurrence():
        schedules.fire_due_schedules(due_at)
        return engine.run_job(botplatform.get_job(Job.objects.get().pk))

    standby.take_base_backup()
    assert run_occurrence() == "succeeded"
    standby.promote()
    SweepRunner()()

    assert (run_occurrence(), len(fake_service.orders)) == ("succeeded", 1)


def test_a_job_whose_approval_was_lost_reconciles_without_another(apply_manifest, standby, fake_service):
    apply_manifest(authorization={"needs_approval": ["create_order"]})
    job = submit_order("1")
    assert engine.run_attempt(job) == "waiting"
    standby.take_base_backup()
    operations.decide_approval(job.id, actor="test")
    assert engine.run_job(job) == "succeeded"
    standby.promote()
    SweepRunner()()

    assert engine.load_job_row(job).ready
    assert (engine.run_attempt(job), len(fake_service.orders)) == ("succeeded", 1)


def test_new_jobs_are_checked_until_the_resubmission_window_closes(apply_manifest):
    apply_manifest()
    simulate_move()
    SweepRunner()()
    database_restore.maintain_restores()
    job_in_window = submit_order("inside", can_reconcile=False)
    assert "database_restored" in list_alert_kinds()

    Restore.objects.update(closes_at=F("closes_at") - database_restore.RESUBMISSION_WINDOW)
    database_restore.maintain_restores()

    assert "database_restored" not in list_alert_kinds()
    assert (engine.run_job(job_in_window), engine.run_job(submit_order("after", can_reconcile=False))) == (
        "review",
        "succeeded",
    )


def test_the_resubmission_window_stays_open_during_a_pause(apply_manifest):
    apply_manifest()
    simulate_move()
    call_command("after_restore")
    database_restore.maintain_restores()
    Restore.objects.update(closes_at=timezone.now())
    database_restore.maintain_restores()
    job = submit_order("1", can_reconcile=False)
    pausing.resume_scope(Platform.objects.get(), actor="test")

    assert engine.run_job(job) == "review"


@pytest.mark.parametrize(("hours", "expected_state"), [(1, "succeeded"), (25, "review")])
def test_the_lost_interval_starts_when_a_dispatcher_last_saw_the_old_database(apply_manifest, hours, expected_state):
    apply_manifest(service={"idempotency_header": "Idempotency-Key"})
    job = submit_order("1", can_reconcile=False, idempotent=True)
    execute_sql(f"UPDATE jobs_databaseidentity SET verified_at = now() - interval '{hours} hours'")
    simulate_move()
    database_restore.maintain_restores()

    assert engine.run_job(job) == expected_state


def test_a_job_that_was_not_yet_due_is_not_checked(apply_manifest):
    apply_manifest()
    job = bots.order.delay({"can_reconcile": False}, account="acme-shop", key="1", run_at=timedelta(days=1))
    database_restore.maintain_restores()
    simulate_move()

    assert (engine.run_job(job), Restore.objects.count()) == ("succeeded", 1)


@pytest.mark.parametrize(("is_expired", "expected_state"), [(False, "succeeded"), (True, "review")])
def test_a_planned_move_is_trusted_once_and_only_until_it_expires(
    apply_manifest, run_management_command, is_expired, expected_state
):
    apply_manifest()
    first, second = submit_order("1", can_reconcile=False), submit_order("2", can_reconcile=False)
    run_management_command("failover", "planned")
    if is_expired:
        execute_sql("UPDATE jobs_databaseidentity SET planned_move_until = now()")
    simulate_move()
    assert engine.run_job(first) == expected_state

    simulate_move()
    assert engine.run_job(second) == "review"


def test_declaring_a_move_lossless_afterwards_releases_its_jobs(apply_manifest, fake_service, run_management_command):
    apply_manifest(account={"concurrency": 10})
    in_review, queued, uncertain, cancelled = (submit_order(key, can_reconcile=False) for key in range(4))
    fake_service.enqueue_responses("POST /orders", 504)
    assert engine.run_job(uncertain) == "review"
    simulate_move()
    operations.retry_job(uncertain.id, actor="test")
    operations.cancel_job(cancelled.id, actor="test")
    assert (engine.run_job(in_review), engine.run_job(uncertain), cancelled.state) == ("review", "review", "review")

    run_management_command("failover", "lossless")

    assert [job.state for job in (in_review, uncertain, cancelled)] == ["queued", "review", "cancelled"]
    for job in (in_review, queued, submit_order("new", can_reconcile=False)):
        assert engine.run_job(job) == "succeeded"
    assert engine.load_job_row(uncertain).effects.get().status == "uncertain"
    assert "database_restored" not in list_alert_kinds()


def test_declaring_a_move_lossless_keeps_the_checks_of_an_earlier_restore(apply_manifest, run_management_command):
    apply_manifest()
    old = submit_order("old", can_reconcile=False)
    call_command("after_restore")
    pausing.resume_scope(Platform.objects.get(), actor="test")
    new = submit_order("new", can_reconcile=False)
    simulate_move()

    run_management_command("failover", "lossless")
    assert "nothing to undo" in run_management_command("failover", "lossless")

    assert (engine.run_job(old), engine.run_job(new)) == ("review", "succeeded")
