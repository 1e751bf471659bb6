"""Rates and quotas, one attempt at a time."""

import time
from datetime import timedelta

import httpcore
from django.db.models import F

from accounts.models import Account
from botplatform import bot
from jobs.dispatch.dispatcher import Dispatcher
from jobs.models import Effect, QuotaUsage, RateReservation, Throttle
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import bots, engine
from tests.support.dispatcher import (
    add_worker,
    count_by_account,
    dispatch_jobs,
    get_blocking_reason,
    run_offered_jobs,
    submit_jobs,
)
from tests.support.fake_service import FakeResponse


def get_remaining_quota():
    (quota,) = PlatformSnapshot().quotas
    return quota["left"]


def test_retries_reconciliation_redirects_and_pace_all_count(apply_manifest, fake_service):
    @bot(backoff=bots.SHORT_BACKOFF)
    def make_mixed_calls(ctx, payload: dict):
        ctx.http.get("/moved")
        bots.create_order(ctx)
        ctx.pace(3)

    apply_manifest(account={"rate": "100/day"})
    fake_service.enqueue_responses("GET /moved", FakeResponse(302, headers={"Location": "/here"}))
    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))

    assert engine.run_job(submit_jobs(bot="make_mixed_calls")[0]) == "succeeded"

    assert len(fake_service.get_requests("GET /orders")) == 1
    assert get_remaining_quota() == 100 - len(fake_service.requests) - 3


def test_an_exhausted_quota_suspends_jobs_until_it_resets_or_is_raised(apply_manifest, fake_service):
    apply_manifest(account={"rate": ["2/day", "1000/s"]})
    add_worker()
    jobs, dispatcher = submit_jobs(5), Dispatcher()

    def run_dispatchable_jobs():
        while offered := dispatch_jobs(dispatcher):
            run_offered_jobs(offered)
        return len(fake_service.requests)

    assert (run_dispatchable_jobs(), get_remaining_quota()) == (2, 0)
    assert {(get_blocking_reason(job), engine.load_job_row(job).attempts) for job in jobs[2:]} == {("quota_spent", 0)}
    apply_manifest(account={"rate": "3/day"})
    assert run_dispatchable_jobs() == 3
    for hours, expected_request_count in [(23, 3), (2, 5)]:
        engine.advance_time(hours * 3600)
        QuotaUsage.objects.update(expires_at=F("expires_at") - timedelta(hours=hours))
        assert run_dispatchable_jobs() == expected_request_count


def test_a_quota_raised_during_the_attempt_creates_no_throttle(apply_manifest, fake_service):
    @bot
    def raise_quota(ctx, payload: dict):
        ctx.http.get("/data")
        Account.objects.update(rate=["5/day"])
        ctx.http.get("/data")

    apply_manifest(account={"rate": "1/day"})

    engine.run_attempt(submit_jobs(bot="raise_quota")[0])

    assert not Throttle.objects.exists()


def test_a_long_wait_frees_the_worker_before_the_intent_is_written(apply_manifest, fake_service):
    apply_manifest(service={"rate": "1/min"})
    add_worker()
    first, second = submit_jobs(2, bot="many_orders", payload={"count": 1})

    assert [engine.run_attempt(first), engine.run_attempt(second)] == ["succeeded", "waiting"]

    row = engine.load_job_row(second)
    assert (row.reason, row.attempts, row.slot_until) == ("rate_limit", 0, None)
    assert len(fake_service.orders) == Effect.objects.count() == 1
    (third,) = submit_jobs()
    assert not dispatch_jobs()
    assert get_blocking_reason(third) == "rate_limit"


def test_an_accounts_rate_does_not_slow_the_services_other_accounts(apply_manifest, fake_service):
    apply_manifest(service={"rate": "1000/s"}, account={"rate": "1/min"}, accounts={"other": {"concurrency": 5}})
    add_worker()
    assert [engine.run_attempt(job) for job in submit_jobs(3)] == ["succeeded", "waiting", "waiting"]
    other_jobs = submit_jobs(5, "other")

    offered = dispatch_jobs()
    run_offered_jobs(offered)

    assert count_by_account(offered) == {"other": 5}
    assert {job.state for job in other_jobs} == {"succeeded"}


def test_a_lowered_rate_applies_to_a_running_job(apply_manifest, fake_service):
    @bot(timeout=20)
    def fetch_pages(ctx, payload: dict):
        for page in range(3):
            ctx.step(f"page-{page}", lambda: ctx.http.get("/page").json())
            ctx.step(f"lower-{page}", lambda: Account.objects.update(rate=["1/min"]))

    apply_manifest(account={"rate": "1000/s"})

    assert engine.run_attempt(submit_jobs(bot="fetch_pages")[0]) == "waiting"
    assert len(fake_service.requests) == 2


def test_a_reservation_that_expires_while_connecting_is_renewed(apply_manifest, fake_service, monkeypatch):
    apply_manifest(account={"rate": "100/s"})
    original_connect = httpcore.SyncBackend.connect_tcp

    def connect_after_reservation_expires(*arguments, **options):
        time.sleep(0.1)
        RateReservation.objects.update(next_at=F("next_at") + timedelta(hours=1))
        return original_connect(*arguments, **options)

    monkeypatch.setattr(httpcore.SyncBackend, "connect_tcp", connect_after_reservation_expires)

    assert engine.run_attempt(submit_jobs(bot="many_orders", payload={"count": 1})[0]) == "waiting"
    assert not fake_service.requests
    assert Effect.objects.get().status == "not_applied"


def test_a_pace_call_count_above_the_rate_limit_goes_to_review(apply_manifest):
    @bot
    def exceed_rate(ctx, payload: dict):
        ctx.pace(6)

    apply_manifest(account={"rate": "5/s"})
    (job,) = submit_jobs(bot="exceed_rate")

    assert engine.run_attempt(job) == "review"
    assert "Split the calls" in engine.load_job_row(job).detail
