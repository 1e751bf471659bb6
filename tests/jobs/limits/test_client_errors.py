"""How 429, 401, 403 and repeated client errors affect the job and its account."""

import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now

from accounts import pausing, secret_store
from accounts.models import Account
from audit.models import Event
from botplatform import AccountBlocked, bot
from jobs.execution import error_policy, rate_limiter, runner
from jobs.models import Breaker, ClientErrorStreak, Throttle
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
from tests.support.polling import wait_until


def build_429_response(retry_after=None):
    return FakeResponse(429, headers={} if retry_after is None else {"Retry-After": retry_after})


def get_throttle_seconds():
    throttle = Throttle.objects.annotate(now=Now()).get()
    return (throttle.until - throttle.now).total_seconds()


@pytest.fixture
def long_backoff_bot():
    @bot(backoff=(100, 100_000))
    def fetch_with_long_backoff(ctx, payload: dict):
        ctx.http.get("/data")


@pytest.mark.parametrize(
    ("build_header", "min_seconds", "max_seconds"),
    [
        (lambda: "500", 470, 500),
        (lambda: formatdate(time.time() + 900, usegmt=True), 870, 900),
        *[
            (lambda invalid=invalid: invalid, 70, 125)
            for invalid in (None, "soon", "-5", "nan", formatdate(0, usegmt=True))
        ],
        *[
            (lambda excessive=excessive: excessive, 3570, 3600)
            for excessive in ("9" * 400, "Fri, 31 Dec 9999 23:59:59 GMT")
        ],
    ],
)
def test_a_429_throttles_the_account_for_retry_after_or_else_for_the_backoff(
    long_backoff_bot, apply_manifest, fake_service, build_header, min_seconds, max_seconds
):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", build_429_response(build_header()))
    (job,) = submit_jobs(bot="fetch_with_long_backoff")

    assert engine.run_attempt(job) == "waiting"

    assert min_seconds < get_throttle_seconds() <= max_seconds
    assert engine.load_job_row(job).attempts == 0


def test_twenty_429s_count_no_attempt_and_a_500_then_gets_the_initial_delay(
    long_backoff_bot, apply_manifest, fake_service
):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", *[build_429_response("600")] * 20, 500)
    (job,) = submit_jobs(bot="fetch_with_long_backoff")

    for request_count in range(1, 21):
        assert engine.run_attempt(job) == engine.run_attempt(job) == "waiting"
        assert len(fake_service.requests) == request_count
        engine.advance_time(600)

    assert engine.run_attempt(job) == "retryable"
    row = engine.load_job_row(job)
    assert row.attempts == 1
    assert 100 <= (row.run_at - row.changed_at).total_seconds() <= 125


def test_a_throttle_affects_only_its_account_and_ends_on_resume(apply_manifest, fake_service):
    apply_manifest(account={"concurrency": 5}, accounts={"other": {}})
    add_worker()
    fake_service.enqueue_responses("GET /data", build_429_response("3000"))
    jobs = submit_jobs(3)
    engine.run_attempt(jobs[0])
    submit_jobs(1, "other")

    assert count_by_account(dispatch_jobs()) == {"other": 1}
    assert {get_blocking_reason(job) for job in jobs} == {"throttled"}

    account = Account.objects.get(name="acme-shop")
    assert pausing.resume_scope(account, actor="ops")
    assert not pausing.resume_scope(account, actor="ops")
    run_offered_jobs(dispatch_jobs())
    assert {job.state for job in jobs} == {"succeeded"}
    assert Event.objects.get(actor="ops").action == "account.resumed"


@pytest.mark.parametrize(("blocked_route", "expected_order_count"), [("GET /quote", 0), ("GET /before-sending", 1)])
def test_a_429_defers_the_accounts_running_jobs_without_interrupting_a_send(
    apply_manifest, fake_service, monkeypatch, blocked_route, expected_order_count
):
    monkeypatch.setattr(rate_limiter, "BLOCKED_SCOPES_TTL_SECONDS", 0)
    apply_manifest(account={"concurrency": 2})
    release_event = fake_service.block_responses(blocked_route)
    fake_service.enqueue_responses("GET /data", build_429_response("600"))
    running_job = bots.order.delay({"pause_before": True, "timeout": 60}, account="acme-shop", key="running")

    with ThreadPoolExecutor() as pool:
        pool.submit(runner.run_attempt, engine.get_runtime(), running_job.id, engine.offer_job(running_job))
        fake_service.wait_for_requests(blocked_route)
        engine.run_attempt(submit_jobs()[0])
        release_event.set()

    row = engine.load_job_row(running_job)
    assert (row.state, row.reason, row.attempts) == ("waiting", "throttled", 0)
    assert len(fake_service.orders) == expected_order_count
    assert not fake_service.get_requests("GET /after-confirming")
    engine.advance_time(600)
    assert engine.run_attempt(running_job) == "succeeded"
    assert len(fake_service.orders) == 1


@pytest.mark.parametrize("wait_seconds", [60, 50_000])
def test_a_job_that_is_always_throttled_goes_to_review(apply_manifest, fake_service, wait_seconds):
    max_request_count = error_policy.MAX_DEFERRAL_COUNT
    apply_manifest()
    fake_service.request_handler = lambda request: build_429_response(str(wait_seconds))
    (job,) = submit_jobs()

    while engine.run_attempt(job) == "waiting" and len(fake_service.requests) <= max_request_count:
        engine.advance_time(wait_seconds)

    assert (job.state, get_blocking_reason(job), len(fake_service.requests)) == (
        "review",
        "held_too_long",
        max_request_count,
    )


@pytest.mark.parametrize("repair", ["secret set", "resume"])
def test_a_401_pauses_the_account_until_it_is_repaired(apply_manifest, fake_service, repair):
    apply_manifest()
    add_worker()
    fake_service.enqueue_responses("GET /data", 401)
    jobs = submit_jobs(2)

    run_offered_jobs(dispatch_jobs())

    assert not dispatch_jobs()
    assert [(get_blocking_reason(job), engine.load_job_row(job).attempts) for job in jobs] == [
        ("account_blocked", 0)
    ] * 2
    assert not Breaker.objects.exists()
    if repair == "resume":
        pausing.resume_scope(Account.objects.get(), actor="ops")
    else:
        secret_store.set_secret(Account.objects.get(), "token", "the-new-token", actor="ops")
    run_offered_jobs(dispatch_jobs())
    assert jobs[0].state == "succeeded"
    assert (fake_service.requests[-1].headers["Authorization"] == "Bearer the-new-token") == (repair == "secret set")


def test_rejection_of_a_secret_that_was_replaced_during_the_attempt_does_not_pause_the_account(apply_manifest):
    @bot
    def with_own_client(ctx, payload: dict):
        token = ctx.secret("token")
        ctx.step("rotate", lambda: secret_store.set_secret(Account.objects.get(), "token", "renewed", actor="ops"))
        ctx.step("later", lambda: None)
        if token != "renewed":
            raise AccountBlocked("401")

    apply_manifest()
    (job,) = submit_jobs(bot="with_own_client")

    assert (engine.run_attempt(job), Account.objects.get().paused) == ("waiting", False)
    assert engine.run_attempt(job) == "succeeded"


def test_a_secret_that_commits_while_the_block_waits_for_its_lock_prevents_it(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", 401)
    (job,) = submit_jobs()
    token = engine.offer_job(job)

    def has_lock_waiter():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    with ThreadPoolExecutor() as pool, transaction.atomic():
        secret_store.set_secret(Account.objects.get(), "token", "renewed", actor="ops")
        pool.submit(runner.run_attempt, engine.get_runtime(), job.id, token)
        wait_until(has_lock_waiter)

    assert (job.state, Account.objects.get().paused) == ("waiting", False)


def test_storing_a_missing_secret_of_any_name_resumes_the_account(apply_manifest):
    bot(name="read_second_token")(lambda ctx, _: len(ctx.secret("token2")))
    apply_manifest()
    (job,) = submit_jobs(bot="read_second_token")
    assert engine.run_attempt(job) == "waiting"
    assert "no secret named 'token2'" in Account.objects.get().pause_reason

    assert secret_store.set_secret(Account.objects.get(), "token2", "the-second", actor="ops")
    assert engine.run_attempt(job) == "succeeded"


def test_403_for_five_consecutive_jobs_pauses_the_account(apply_manifest, fake_service):
    apply_manifest()
    add_worker()
    fake_service.enqueue_responses("GET /data", *[403] * 4, 200, *[403] * 10)
    jobs = submit_jobs(15)

    while offered := dispatch_jobs():
        run_offered_jobs(offered)

    assert [job.state for job in jobs[:10]] == ["failed"] * 4 + ["succeeded"] + ["failed"] * 4 + ["waiting"]
    assert (len(fake_service.requests), get_blocking_reason(jobs[-1])) == (10, "account_blocked")


def test_a_streak_of_another_status_is_recorded_and_does_not_pause_the_account(apply_manifest, fake_service):
    apply_manifest()
    fake_service.request_handler = lambda request: FakeResponse(422)

    assert {engine.run_attempt(job) for job in submit_jobs(6)} == {"failed"}

    streak = ClientErrorStreak.objects.get()
    assert (streak.status, len(streak.job_ids), Account.objects.get().paused) == (422, 5, False)
