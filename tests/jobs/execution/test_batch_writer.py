"""Races between a worker's batched writes and other transactions, and sweeps over rows that fail."""

import threading
from contextlib import contextmanager

import psycopg
import pytest
from django.db import connection
from django.db.models import Q

from audit.models import Event
from jobs.database import functions
from jobs.execution import runner
from jobs.execution.batch_writer import WriteRequest, WriteType
from jobs.execution.lease import Lease
from jobs.lifecycle import sweeps
from jobs.lifecycle.transitions import Transition
from jobs.models import Job, Step
from tests.support import bots, engine, factories
from tests.support.polling import wait_until


@pytest.fixture
def jobs(apply_manifest):
    apply_manifest()
    return [bots.order.delay({}, account="acme-shop", key=key) for key in range(3)]


@contextmanager
def open_other_transaction():
    with psycopg.connect(**connection.get_connection_params()) as other_connection:
        yield other_connection


def claim_job(job, token=None, lease=None):
    lease = lease or Lease(job.id)
    lease.write_result = engine.get_runtime().batch_writer.commit_write(
        WriteType.CLAIM, lease, {"lease": lease.id, "token": token or engine.offer_job(job)}
    )
    return lease


def build_step_row(name="step", **changes):
    return {"name": name, "attempt": 1, "result": "1", "type_metadata": "", "seconds": 0, **changes}


def enqueue_as_one_batch(*writes):
    """Enqueue `writes` while the writer is blocked, so that they form one batch. Returns their results by index."""
    results, writer, blocked_event, release_event = (
        {},
        engine.get_runtime().batch_writer,
        threading.Event(),
        threading.Event(),
    )
    writer.enqueue_write(
        WriteRequest(
            WriteType.RENEWAL, Lease(str(Lease("").id)), {}, lambda _: (blocked_event.set(), release_event.wait())
        )
    )
    blocked_event.wait()
    for index, (write_type, lease, row) in enumerate(writes):
        writer.enqueue_write(
            WriteRequest(
                write_type, lease, row, lambda write_result, index=index: results.update({index: write_result})
            )
        )
    release_event.set()
    return results


def test_an_offer_token_is_consumed_by_its_first_claim(jobs):
    token = engine.offer_job(jobs[0])
    first, second = claim_job(jobs[0], token), claim_job(jobs[0], token)

    assert first.write_result.data and not second.write_result.data
    assert engine.load_job_row(jobs[0]).attempts == 1


def test_a_claim_repeated_after_a_lost_response_counts_once(jobs):
    token = engine.offer_job(jobs[0])
    lease = claim_job(jobs[0], token)

    assert claim_job(jobs[0], token, lease).write_result.data["attempts"] == 1
    assert Event.objects.filter(action="job.running").count() == 1


def test_the_fence_is_the_lease_and_not_the_attempt_number(jobs):
    old_lease = claim_job(jobs[0])
    engine.get_runtime().batch_writer.commit_write(
        WriteType.TRANSITION, old_lease, Transition("queued", is_uncounted=True).as_row(old_lease.job_id)
    )
    new_lease = claim_job(jobs[0])
    assert old_lease.write_result.data["attempts"] == new_lease.write_result.data["attempts"]

    assert (
        engine.get_runtime().batch_writer.commit_write(WriteType.STEP, old_lease, build_step_row()).fence_status
        == "lost"
    )
    assert not Step.objects.exists()


def test_a_write_is_fenced_by_the_reapers_uncommitted_update(jobs):
    reaped_lease, other_lease = claim_job(jobs[0]), claim_job(jobs[1])
    with open_other_transaction() as reaper:
        reaper.execute("UPDATE jobs_job SET state = 'retryable', lease_id = NULL WHERE id = %s", [reaped_lease.job_id])
        results = enqueue_as_one_batch(
            (WriteType.STEP, reaped_lease, build_step_row("locked")),
            (WriteType.STEP, other_lease, build_step_row("unlocked")),
        )
        wait_until(lambda: 1 in results)  # A locked row defers only its own write, not the batch.
        assert 0 not in results

    assert wait_until(lambda: results.get(0)).fence_status == "lost"
    assert [step.name for step in Step.objects.all()] == ["unlocked"]


def test_a_job_that_finishes_as_it_is_reaped_stays_succeeded(jobs):
    lease = claim_job(jobs[0])
    engine.advance_time(60)
    with open_other_transaction() as worker:
        transition_rows = psycopg.types.json.Jsonb([Transition("succeeded", result="1").as_row(lease.job_id)])
        worker.execute("SELECT jobs_apply_transitions('worker', %s)", [transition_rows])
        sweeps.build_expired_lease_sweep().run_batch()
    sweeps.build_expired_lease_sweep().run_batch()

    assert (jobs[0].state, jobs[0].get()) == ("succeeded", 1)


def test_two_writes_to_one_job_are_both_committed(jobs):
    lease = claim_job(jobs[0])
    results = enqueue_as_one_batch(
        (WriteType.STEP, lease, build_step_row("a")), (WriteType.STEP, lease, build_step_row("b"))
    )
    wait_until(lambda: len(results) == 2)

    assert Step.objects.count() == 2


def test_only_one_of_two_claims_of_an_offer_in_a_batch_succeeds(jobs):
    token, leases = engine.offer_job(jobs[0]), [Lease(jobs[0].id), Lease(jobs[0].id)]
    results = enqueue_as_one_batch(*[(WriteType.CLAIM, lease, {"lease": lease.id, "token": token}) for lease in leases])
    wait_until(lambda: len(results) == 2)

    assert [bool(results[index].data) for index in (0, 1)] == [True, False]


def test_an_invalid_write_does_not_fail_its_batch(jobs):
    valid_lease, invalid_lease = claim_job(jobs[0]), claim_job(jobs[1])
    results = enqueue_as_one_batch(
        (WriteType.STEP, invalid_lease, build_step_row(result=None)), (WriteType.STEP, valid_lease, build_step_row())
    )
    wait_until(lambda: len(results) == 2)

    assert results[0].error and not results[1].error
    assert str(Step.objects.get().job_id) == valid_lease.job_id


def test_waiting_writes_share_one_commit(jobs):
    results = enqueue_as_one_batch(*[(WriteType.STEP, claim_job(job), build_step_row()) for job in jobs])
    wait_until(lambda: len(results) == 3)

    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT xmin::text) FROM jobs_step")
        assert cursor.fetchone() == (1,)


def test_a_reaped_job_keeps_its_slot_until_its_send_has_settled(submit_as_bot):
    def reap_during_send(ctx, payload):
        ctx.effect("create_order", lambda key: engine.reap_all_leases(), timeout=30, settle=30)

    job = submit_as_bot(reap_during_send)

    assert runner.run_attempt(engine.get_runtime(), job.id, engine.offer_job(job)) == runner.FENCED
    assert job.state == "review"
    for seconds, expected_slot_count in ((59, 1), (2, 0)):
        engine.advance_time(seconds)
        assert len(functions.get_slot_usage(0).slots) == expected_slot_count


def test_a_sweep_retries_failing_rows_after_the_others(apply_manifest, monkeypatch):
    def update_priority(jobs):
        if jobs.filter(key__in=failing_keys).exists():
            raise ValueError("refused")
        jobs.update(priority=1)

    monkeypatch.setattr(sweeps, "FAILED_ROW_COOLDOWN_SECONDS", 0)
    apply_manifest()
    factories.submit_empty_jobs(bots.fetch, 5)
    failing_keys = ["0", "1"]
    sweep = sweeps.Sweep("test", Q(priority=0), update_priority, ordering=("position",), batch_size=2)

    assert [sweep.run_batch() for _ in range(3)] == [True, True, False]
    assert Job.objects.filter(priority=1).count() == 3
    failing_keys.clear()
    sweep.run_batch()
    assert Job.objects.filter(priority=1).count() == 5


def test_failing_rows_do_not_block_lease_recovery(apply_manifest, settings):
    # Otherwise PostgreSQL may time out the transaction if this process stalls.
    settings.BOTPLATFORM_LEASE_SECONDS = 120
    apply_manifest()
    jobs = factories.submit_empty_jobs(bots.fetch, 5000)
    with connection.cursor() as cursor:
        cursor.execute(
            """UPDATE jobs_job SET state = 'running', ready = false, lease_id = id, attempts = 1,
                   execution_count = 1, slot_until = '9999-01-01', lease_expires_at = now() - interval '1 min';
               CREATE FUNCTION fail_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;
               CREATE TRIGGER fail_write BEFORE UPDATE ON jobs_job FOR EACH ROW
               WHEN (OLD.key::integer < 1000) EXECUTE FUNCTION fail_write()"""
        )
    sweep = sweeps.build_expired_lease_sweep()
    while sweep.run_batch():
        pass

    assert Job.objects.filter(state="retryable", ready=True).count() == 4000
    assert (jobs[0].state, engine.run_job(jobs[-1])) == ("running", "succeeded")
