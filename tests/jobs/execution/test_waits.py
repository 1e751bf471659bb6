"""ctx.sleep, ctx.wait_for and job deadlines."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from pydantic import SecretStr

from accounts import pausing
from accounts.models import Account
from audit.models import Event
from botplatform import InvalidPayload, WrongState
from jobs.database.connection import open_transaction
from jobs.execution import error_policy
from jobs.lifecycle import job_signals, operations, sweeps
from jobs.models import Signal, Wait
from tests.support import bots, engine
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_until

HOUR = 3600


def send_signal(job, data="yes", name="response"):
    return job_signals.send_signal(job.id, name, data, actor="test")


def wait_for_response(ctx, **options):
    try:
        return ctx.wait_for("response", **options)
    except TimeoutError:
        return "timed out"


def wait_then_sleep(ctx):
    signal_data = wait_for_response(ctx, timeout=HOUR)
    ctx.sleep("delay", HOUR)
    return signal_data


@contextmanager
def run_until_live_wait(job):
    """Run an attempt in another thread, and enter the block once it is in `wait_for(hold=True)`."""

    def run_attempt():
        engine.run_attempt(job)
        connection.close()

    with ThreadPoolExecutor() as pool:
        future = pool.submit(run_attempt)
        wait_until(lambda: (job.state, job.reason) == ("running", "awaiting_signal"))
        yield
        future.result()


def test_a_sleeping_job_holds_no_slot_and_resumes_when_due(run_script, fake_service):
    job = run_script(lambda ctx: [bots.create_order(ctx), ctx.sleep("delay", timedelta(hours=1)), ctx.attempt][-1])
    row = engine.load_job_row(job)
    assert (row.state, row.reason, row.slot_until, row.attempts) == ("waiting", "sleeping", None, 0)
    assert row.run_at >= Wait.objects.get().began_at + timedelta(hours=1)
    engine.advance_time(HOUR - 60)
    engine.run_sweeps()
    assert not engine.load_job_row(job).ready
    engine.advance_time(120)
    engine.run_sweeps()
    assert engine.load_job_row(job).ready
    engine.run_attempt(job)
    assert (job.get(0), len(fake_service.orders)) == (1, 1)


def test_sleeps_count_as_neither_attempts_nor_deferrals(run_script, monkeypatch):
    monkeypatch.setattr(error_policy, "MAX_DEFERRAL_COUNT", 3)
    job = run_script.submit(lambda ctx: [ctx.sleep(f"day-{day}", 25 * HOUR) for day in range(7)] and ctx.attempt)
    assert engine.run_job(job) == "succeeded"
    assert (job.get(), engine.load_job_row(job).execution_count) == (1, 8)


def test_retry_pause_and_drain_neither_shorten_nor_restart_a_sleep(run_script, monkeypatch):
    job = run_script(lambda ctx: ctx.sleep("delay", HOUR))
    engine.advance_time(HOUR / 2)
    until, account = Wait.objects.get().until, Account.objects.get(name="acme-shop")
    operations.retry_job(job.id, actor="test")
    with monkeypatch.context() as patch:
        patch.setattr(engine.get_runtime(), "is_draining", lambda: True)
        assert engine.run_attempt(job) == "queued"
    pausing.pause_scope(account, actor="test")
    engine.run_attempt(job)
    pausing.resume_scope(account, actor="test")
    engine.run_attempt(job)
    assert (job.reason, Wait.objects.get().until, engine.load_job_row(job).attempts) == ("sleeping", until, 0)
    assert until <= engine.load_job_row(job).run_at < until + timedelta(minutes=5)


def test_a_suppressed_wait_interrupt_still_stops_the_bot(run_script, fake_service):
    def suppress_sleep(ctx):
        try:  # noqa: SIM105
            ctx.sleep("delay", HOUR)
        except BaseException:
            pass
        bots.create_order(ctx)

    assert (run_script(suppress_sleep).reason, fake_service.orders) == ("sleeping", [])


def test_a_waiting_job_shows_its_prompt_and_resumes_on_its_signal(run_script, capsys):
    job = run_script(lambda ctx: ctx.wait_for("response", prompt="May it ship?"))
    assert (job.state, job.reason, engine.load_job_row(job).run_at) == ("waiting", "awaiting_signal", None)
    call_command("job", "show", job.id)
    assert "May it ship?" in capsys.readouterr().out
    send_signal(job, name="another")
    assert job.state == "waiting"
    call_command("job", "signal", job.id, "response", '{"otp": "481516"}', "--json")
    assert json.loads(capsys.readouterr().out)["state"] == "queued"
    engine.run_attempt(job)
    assert job.get(0) == {"otp": "481516"}
    assert Event.objects.filter(action="job.signalled").count() == 2
    assert "otp" not in str(list(Event.objects.values()))


@pytest.mark.parametrize("data", ["yes", None])
def test_a_signal_may_come_before_the_wait(run_script, data):
    job = run_script.submit(lambda ctx: wait_for_response(ctx, timeout=0))
    send_signal(job, data)
    engine.run_attempt(job)
    assert job.get(0) == data


def test_a_signal_sent_while_the_job_suspends_is_not_lost(run_script, run_before_suspend):
    job = run_script.submit(wait_for_response)
    run_before_suspend(lambda: [send_signal(job), engine.run_sweeps()])
    assert engine.run_attempt(job) == "waiting"
    engine.run_sweeps()
    assert (engine.load_job_row(job).ready, engine.load_job_row(job).resume_requested) == (True, False)
    engine.run_attempt(job)
    assert job.get(0) == "yes"


def test_a_timed_out_wait_times_out_on_replay(run_script):
    job = run_script(wait_then_sleep)
    engine.advance_time(HOUR + 60)
    for _ in ("before the job has seen it", "after"):
        with pytest.raises(WrongState, match="timed out"):
            send_signal(job)
        engine.run_attempt(job)
    assert (engine.run_job(job), job.get()) == ("succeeded", "timed out")


def test_a_signal_sent_before_the_timeout_is_delivered_after_it(run_script):
    job = run_script(wait_then_sleep)
    send_signal(job)
    engine.advance_time(2 * HOUR)
    assert (engine.run_job(job), job.get()) == ("succeeded", "yes")


def test_a_repeated_signal_is_idempotent_and_cannot_change_the_data(run_script):
    job = run_script(wait_for_response)
    assert [send_signal(job, {"a": 1, "b": 2}), send_signal(job, {"b": 2, "a": 1})] == [True, False]
    with pytest.raises(WrongState, match="other data"):
        send_signal(job, "no")
    engine.run_attempt(job)
    assert (job.get(0), send_signal(job, {"a": 1, "b": 2})) == ({"a": 1, "b": 2}, False)
    with pytest.raises(WrongState, match="succeeded"):
        send_signal(job, name="another")


@pytest.mark.parametrize(
    "signal_options",
    [{"name": ""}, {"name": "a\0"}, {"data": float("nan")}, {"data": "\0"}, {"data": [SecretStr("1234")]}],
)
def test_an_unstorable_signal_is_rejected(run_script, signal_options):
    with pytest.raises(InvalidPayload):
        send_signal(run_script(wait_for_response), **signal_options)
    assert not Signal.objects.exists()


def test_wait_with_hold_delivers_to_the_running_attempt_and_is_never_replayed(run_script):
    codes = []

    def log_in(ctx):
        codes.append(ctx.wait_for("response", prompt="The SMS code?", hold=True))
        raise ConnectionError

    job = run_script.submit(lambda ctx: ctx.step("log in", lambda: log_in(ctx)))
    with run_until_live_wait(job):
        assert "The SMS code?" in job.snapshot().detail
        send_signal(job, "111")
    assert (Signal.objects.get().data, send_signal(job, "111")) == (None, False)
    with run_until_live_wait(job):
        send_signal(job, "222")
    assert (codes, engine.load_job_row(job).execution_count) == (["111", "222"], 2)


def test_wait_with_hold_accepts_an_early_signal_and_may_be_repeated(run_script):
    job = run_script.submit(
        lambda ctx: [wait_for_response(ctx, hold=True), wait_for_response(ctx, hold=True, timeout=0.05)]
    )
    send_signal(job)
    engine.run_attempt(job)
    assert job.get(0) == ["yes", "timed out"]


def test_a_drain_ends_a_wait_with_hold_and_the_next_wait_ignores_its_late_signal(run_script, monkeypatch):
    job = run_script.submit(lambda ctx: wait_for_response(ctx, hold=True))
    with monkeypatch.context() as patch, run_until_live_wait(job):
        patch.setattr(engine.get_runtime(), "is_draining", lambda: True)
    assert (job.state, engine.load_job_row(job).attempts) == ("queued", 0)
    send_signal(job, "for the old browser")
    with run_until_live_wait(job):
        send_signal(job, "for the new one")
    assert job.get(0) == "for the new one"


def test_cancelling_ends_a_wait_with_hold(run_script):
    job = run_script.submit(lambda ctx: wait_for_response(ctx, hold=True))
    with run_until_live_wait(job):
        job.cancel()
    assert job.state == "cancelled"


@pytest.mark.parametrize(
    ("script", "expected_text"),
    [
        (lambda ctx: [ctx.sleep("delay", 0), ctx.sleep("delay", 0)], "used twice"),
        (lambda ctx: [ctx.step("x", int), ctx.wait_for("x", hold=True)], "used twice"),
        (lambda ctx: ctx.step("x", lambda: ctx.sleep("delay", 1)), "from the bot itself"),
        (lambda ctx: ctx.step("x", lambda: ctx.wait_for("response")), "from the bot itself"),
        (lambda ctx: ctx.sleep("delay", "1h"), "seconds or a timedelta"),
    ],
)
def test_a_misused_wait_sends_the_job_to_review(run_script, script, expected_text):
    snapshot = run_script(script).snapshot()
    assert (snapshot.state, snapshot.reason) == ("review", "bot_fault")
    assert expected_text in snapshot.detail


def test_a_sleep_that_became_another_wait_goes_to_review(run_script):
    versions = [wait_for_response, lambda ctx: ctx.sleep("response", HOUR)]
    assert engine.run_attempt(run_script(lambda ctx: versions.pop()(ctx))) == "review"


def test_a_deadline_fails_jobs_that_are_queued_waiting_or_paused(run_script):
    short_deadline = {"deadline": timedelta(minutes=10)}
    expired_jobs = [
        run_script(lambda ctx: [bots.create_order(ctx), ctx.sleep("delay", HOUR)], **short_deadline),
        run_script(wait_for_response, **short_deadline),
        run_script.submit(wait_for_response, run_at=timedelta(hours=1), **short_deadline),
        run_script.submit(wait_for_response, "other", **short_deadline),
    ]
    unexpired_job = run_script(wait_for_response, deadline=timedelta(hours=1))
    pausing.pause_scope(Account.objects.get(name="other"), actor="test")
    engine.advance_time(601)
    engine.run_sweeps()
    assert {(job.state, job.reason) for job in expired_jobs} == {("failed", "deadline_passed")}
    assert unexpired_job.state == "waiting"


def test_an_uncertain_effect_is_reconciled_after_the_deadline(run_script, fake_service):
    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
    job = run_script(bots.create_order, deadline=timedelta(minutes=10))
    engine.advance_time(601)
    engine.run_sweeps()
    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("sweep", "index"),
    [
        (sweeps.build_due_job_sweep, "job_due"),
        (sweeps.build_ended_child_sweep, "job_resumption"),
        (sweeps.build_resume_request_sweep, "job_resumption"),
        (sweeps.build_deadline_sweep, "job_deadline"),
    ],
)
def test_idle_sweeps_do_not_read_sleeping_jobs(transactional_db, sweep, index):
    with open_transaction(), connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN SELECT {sweep().exists_sql}")
        assert index in str(cursor.fetchall())
