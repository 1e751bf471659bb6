"""Throttling as services report it: in statuses, headers and error bodies, before and after the limit is reached."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from email.utils import formatdate
from unittest import mock

import pytest
from django.db.models.functions import Now

from accounts.models import Account
from botplatform import Throttled, bot
from jobs.execution import rate_limiter, runner
from jobs.lifecycle import retry_policy
from jobs.limits import rate_limits
from jobs.models import Breaker, ClientErrorStreak, Effect, Throttle
from tests.support import engine
from tests.support.dispatcher import submit_jobs
from tests.support.fake_service import FakeResponse

BACKOFF_SECONDS = 20
HOUR = 3600


@pytest.fixture(autouse=True)
def define_reader(isolate_bot_registry):
    bot(name="reader", backoff=(BACKOFF_SECONDS, BACKOFF_SECONDS))(lambda ctx, _: ctx.http.get("/data").status_code)


def get_throttle_seconds():
    throttle = Throttle.objects.annotate(now=Now()).get()
    return (throttle.until - throttle.now).total_seconds()


def build_headers(reset, prefix="x-ratelimit", remaining="0"):
    return {f"{prefix}-remaining": remaining, f"{prefix}-reset": str(reset)}


def build_google_error(reason, message="Forbidden", **fields):
    return {"error": {"code": 403, "message": message, "errors": [{"reason": reason}], **fields}}


def build_graphql_body(available):
    status = {"maximumAvailable": 1000.0, "currentlyAvailable": available, "restoreRate": 2.0}
    return {"data": {}, "extensions": {"cost": {"requestedQueryCost": 700, "throttleStatus": status}}}


# Each takes the current Unix time, and reports that no requests remain for 600 s.
EXHAUSTED_HEADERS = {
    "unix time": lambda now: build_headers(int(now) + 600),
    "unix milliseconds": lambda now: build_headers(int(now + 600) * 1000, "x-rate-limit"),
    "seconds": lambda now: build_headers(600, "ratelimit", "0.0"),
    "http date": lambda now: build_headers(formatdate(now + 600, usegmt=True)),
    "iso date": lambda now: build_headers(datetime.fromtimestamp(now + 600, UTC).isoformat(), "a-ratelimit-requests"),
    "duration": lambda now: {
        **{"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "9m59.5s"},
        **{"x-ratelimit-remaining-tokens": "5", "x-ratelimit-reset-tokens": "2h"},
    },
    "reset-after": lambda now: build_headers(1) | {"x-ratelimit-reset-after": "599.5"},
    "ietf draft 7": lambda now: {"RateLimit": "limit=100, remaining=0, reset=600"},
    "ietf draft 10": lambda now: {"RateLimit": '"burst";r=0;t=5, "a,b";r=0;t=600, "day";r=7;t=9000'},
    "ietf draft 12": lambda now: {"RateLimit": "default;a=0;w=600"},
}
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41.5s"}
SECONDARY_LIMIT = {"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}
SALESFORCE_LIMIT = [{"message": "TotalRequests Limit exceeded.", "errorCode": "REQUEST_LIMIT_EXCEEDED"}]


@pytest.mark.parametrize("form", EXHAUSTED_HEADERS)
@pytest.mark.parametrize(("status", "state"), [(200, "succeeded"), (403, "waiting")])
def test_an_exhausted_limit_throttles_the_account_until_its_reset(apply_manifest, fake_service, form, status, state):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", FakeResponse(status, headers=EXHAUSTED_HEADERS[form](time.time())))
    first, second = submit_jobs(2, bot="reader")

    assert (engine.run_attempt(first), engine.run_attempt(second)) == (state, "waiting")

    assert 570 < get_throttle_seconds() <= 601
    assert (len(fake_service.requests), ClientErrorStreak.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    ("response", "expected_seconds"),
    [
        (FakeResponse(403, headers={"Retry-After": "300"}), 300),
        (FakeResponse(403, headers={"Retry-After": "300", **build_headers(900)}), 300),
        (FakeResponse(403, SECONDARY_LIMIT, build_headers(3000, remaining="4000")), 60),
        (FakeResponse(429, SECONDARY_LIMIT, build_headers(3000, remaining="4000")), 60),
        (FakeResponse(403, {"message": "API rate limit exceeded for user ID 1."}), BACKOFF_SECONDS),
        (FakeResponse(403, build_google_error("rateLimitExceeded")), BACKOFF_SECONDS),
        (FakeResponse(403, build_google_error("userRateLimitExceeded")), BACKOFF_SECONDS),
        (FakeResponse(403, build_google_error("dailyLimitExceeded")), BACKOFF_SECONDS),
        (FakeResponse(403, build_google_error("quotaExceeded")), BACKOFF_SECONDS),
        (FakeResponse(403, {"error": {"status": "RESOURCE_EXHAUSTED"}}), BACKOFF_SECONDS),
        (FakeResponse(429, {"error": {"status": "RESOURCE_EXHAUSTED", "details": [RETRY_INFO]}}), 41.5),
        (FakeResponse(403, SALESFORCE_LIMIT), BACKOFF_SECONDS),
        (FakeResponse(429, headers={"Retry-After": "90.5", "X-Shopify-Shop-Api-Call-Limit": "40/40"}), 90.5),
        (FakeResponse(429, headers={"retry-after-ms": "90500"}), 90.5),
        (FakeResponse(429, headers={"x-ratelimit-reset": "300"}), 300),
        (FakeResponse(429, headers={"Retry-After": str(62 * HOUR)}), 62 * HOUR),
    ],
)
def test_a_throttling_response_throttles_the_account_and_counts_no_attempt(
    apply_manifest, fake_service, response, expected_seconds
):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", response)
    (job,) = submit_jobs(bot="reader")

    assert (engine.run_attempt(job), engine.load_job_row(job).reason, engine.load_job_row(job).attempts) == (
        "waiting",
        "throttled",
        0,
    )

    jitter_seconds = BACKOFF_SECONDS * retry_policy.JITTER_RATIO
    assert expected_seconds - 10 < get_throttle_seconds() <= expected_seconds + jitter_seconds


@pytest.mark.parametrize(
    "response",
    [
        FakeResponse(403, {"message": "Resource not accessible by integration"}, build_headers(600, remaining="4999")),
        FakeResponse(403, {"message": "Only an administrator may change the rate limit."}),
        FakeResponse(403, build_google_error("storageQuotaExceeded")),
        FakeResponse(403, build_google_error("quotaExceeded", "The user's Drive storage quota has been exceeded.")),
        FakeResponse(403, [{"errorCode": "API_DISABLED_FOR_ORG"}], {"Sforce-Limit-Info": "api-usage=5/5000"}),
        FakeResponse(403, {"error": {"errors": 5, "status": [], "details": [None]}}, {"RateLimit": '"'}),
        FakeResponse(422, {"message": "Too many requests in this batch."}),
    ],
)
def test_a_permanent_client_error_is_not_throttling(apply_manifest, fake_service, response):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", response)

    assert (engine.run_attempt(submit_jobs(bot="reader")[0]), Throttle.objects.count()) == ("failed", 0)


def test_a_post_that_gets_a_throttling_403_is_sent_again_after_the_wait(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", *[FakeResponse(403, headers={"Retry-After": "300"})] * 6)
    (job,) = submit_jobs(bot="order", payload={"can_reconcile": False})

    for _ in range(6):
        assert (engine.run_attempt(job), Effect.objects.get().status) == ("waiting", "not_applied")
        engine.advance_time(300)

    assert (engine.run_attempt(job), len(fake_service.orders), Account.objects.get().paused) == ("succeeded", 1, False)


def test_a_daily_quota_without_a_reset_time_is_retried_for_a_whole_day(apply_manifest, fake_service):
    apply_manifest()
    fake_service.request_handler = lambda request: FakeResponse(403, SALESFORCE_LIMIT)
    (job,) = submit_jobs(bot="reader")

    elapsed_seconds = 0
    while elapsed_seconds < 24 * HOUR:
        assert engine.run_attempt(job) == "waiting"
        elapsed_seconds += (throttle_seconds := get_throttle_seconds())
        engine.advance_time(throttle_seconds)

    fake_service.request_handler = None
    assert engine.run_attempt(job) == "succeeded"


@pytest.mark.parametrize(
    ("response", "state", "expected_seconds"),
    [
        (FakeResponse(headers={"X-Shopify-Shop-Api-Call-Limit": "40/40"}), "succeeded", 1),
        (FakeResponse(headers={"Sforce-Limit-Info": "api-usage=5000/5000"}), "succeeded", 60),
        (FakeResponse(body=build_graphql_body(available=100)), "succeeded", 300),
        (FakeResponse(302, headers={"Location": "/moved", **build_headers(600)}), "succeeded", 600),
        (FakeResponse(404, headers=build_headers(600)), "failed", 600),
    ],
)
def test_any_response_can_report_an_exhausted_limit(apply_manifest, fake_service, response, state, expected_seconds):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", response)

    assert engine.run_attempt(submit_jobs(bot="reader")[0]) == state

    assert expected_seconds - 10 < get_throttle_seconds() <= expected_seconds


def test_an_ordinary_response_writes_no_throttle(apply_manifest, fake_service):
    responses = [
        FakeResponse(headers=build_headers(600, remaining="1")),
        FakeResponse(headers=build_headers(600, remaining="-1")),
        FakeResponse(headers=build_headers(600) | {"x-ratelimit-limit": "0"}),
        *(FakeResponse(headers=build_headers(reset)) for reset in ("soon", "nan", "", "-5", int(time.time()) - 100)),
        FakeResponse(headers={"RateLimit": '"default";r=50;t=30'}),
        FakeResponse(headers={"RateLimit": '"default";r=0;t="soon"'}),
        FakeResponse(202, headers={"Retry-After": "600"}),
        FakeResponse(headers={"X-Shopify-Shop-Api-Call-Limit": "39/40"}),
        FakeResponse(headers={"Sforce-Limit-Info": "api-usage=5200/5000"}),
        FakeResponse(body=build_graphql_body(available=700)),
        FakeResponse(body={"throttleStatus": 1}),
    ]
    apply_manifest()
    fake_service.enqueue_responses("GET /data", *responses)

    with mock.patch.object(rate_limits, "throttle_scope", side_effect=AssertionError):
        assert {engine.run_attempt(job) for job in submit_jobs(len(responses), bot="reader")} == {"succeeded"}


def test_the_job_that_exhausts_a_limit_keeps_its_effect_and_defers_its_next_request(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", FakeResponse(headers=build_headers(600)))
    (job,) = submit_jobs(bot="order")

    assert (engine.run_attempt(job), engine.load_job_row(job).attempts) == ("waiting", 0)
    assert not fake_service.get_requests("GET /after-confirming")
    engine.advance_time(600)

    assert engine.run_attempt(job) == "succeeded"
    assert [request.path for request in fake_service.requests] == ["/quote", "/orders", "/after-confirming"]


@pytest.mark.parametrize("rate", [[], "100/s"])
@pytest.mark.parametrize("checkpoint", ["step", "effect"])
def test_a_short_reset_is_awaited_without_repeating_earlier_requests(apply_manifest, fake_service, checkpoint, rate):
    @bot
    def paginate(ctx, payload: dict):
        getattr(ctx, checkpoint)("create_order", lambda *_: [ctx.http.get("/data").status_code for _ in range(2)])

    apply_manifest(account={"rate": rate})
    fake_service.enqueue_responses("GET /data", FakeResponse(headers=build_headers(0.4)))

    assert engine.run_attempt(submit_jobs(bot="paginate")[0]) == "succeeded"

    first, second = fake_service.requests
    assert second.received_at - first.received_at >= 0.4


def test_another_running_job_awaits_a_short_reset_too(apply_manifest, fake_service, monkeypatch):
    @bot
    def paginate(ctx, payload: dict):
        ctx.step("pages", lambda: [ctx.http.get(path).status_code for path in ("/first", "/second")])

    monkeypatch.setattr(rate_limiter, "BLOCKED_SCOPES_TTL_SECONDS", 0)
    apply_manifest(account={"concurrency": 2})
    release_event = fake_service.block_responses("GET /first")
    fake_service.enqueue_responses("GET /data", FakeResponse(headers=build_headers(1)))
    (running_job,) = submit_jobs(bot="paginate")

    with ThreadPoolExecutor() as pool:
        pool.submit(runner.run_attempt, engine.get_runtime(), running_job.id, engine.offer_job(running_job))
        fake_service.wait_for_requests("GET /first")
        engine.run_attempt(submit_jobs(bot="reader")[0])
        release_event.set()

    _, exhausting_request, second = fake_service.requests
    assert (running_job.state, second.received_at - exhausting_request.received_at >= 1) == ("succeeded", True)


def test_a_long_reset_does_not_interrupt_a_send(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("GET /before-sending", FakeResponse(headers=build_headers(600)))

    engine.run_attempt(submit_jobs(bot="order", payload={"pause_before": True})[0])

    assert (len(fake_service.orders), Effect.objects.get().status) == (1, "confirmed")


@pytest.mark.parametrize(("seconds", "text"), [(62 * HOUR, "2 d 14 h"), (30 * 24 * HOUR, "30 d"), (1800, "30 min")])
def test_the_wait_that_a_bot_requests_is_honoured_and_readable(apply_manifest, seconds, text):
    @bot
    def throttled(ctx, payload: dict):
        raise Throttled(seconds)

    apply_manifest()
    (job,) = submit_jobs(bot="throttled")

    for _ in range(3):
        assert engine.run_attempt(job) == "waiting"
        assert seconds - 30 < get_throttle_seconds() <= seconds
        assert f"for {text}." in engine.load_job_row(job).detail
        engine.advance_time(seconds)


@pytest.mark.parametrize(("first_status", "expected_state"), [(429, "waiting"), (500, "review")])
def test_only_a_requested_wait_is_exempt_from_the_one_day_deferral_limit(
    apply_manifest, fake_service, first_status, expected_state
):
    def open_breaker():
        Breaker.objects.update_or_create(service=Account.objects.get().service, defaults={"probe_at": Now()})

    apply_manifest()
    fake_service.enqueue_responses("GET /data", FakeResponse(first_status, headers={"Retry-After": "0"}), 500)
    (job,) = submit_jobs(bot="reader")
    open_breaker()
    assert engine.run_attempt(job) == "waiting"
    engine.advance_time(62 * HOUR)
    open_breaker()

    assert engine.run_attempt(job) == expected_state
