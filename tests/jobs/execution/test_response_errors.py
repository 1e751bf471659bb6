"""Which error responses are retried and when, and whether they affect the job, its account or the breaker."""

import copy
import socket

import httpx
import pytest

from accounts.models import Account
from botplatform import AccountBlocked, Reject, Throttled, bot
from jobs.execution.error_serialization import deserialize_error, serialize_error
from jobs.execution.http.response_errors import build_response_error
from jobs.models import Breaker, ClientErrorStreak, Effect, Throttle
from tests.support import engine
from tests.support.dispatcher import submit_jobs
from tests.support.fake_service import FakeResponse, FakeService


def get_delay_seconds(job):
    row = engine.load_job_row(job)
    return (row.run_at - row.changed_at).total_seconds()


def count_breaker_failures():
    return sum(breaker.failures for breaker in Breaker.objects.all())


def build_retry_after_response(seconds=1800, status=503, **options):
    return FakeResponse(status, headers={"Retry-After": str(seconds)}, **options)


@pytest.fixture
def other_host(apply_manifest):
    server = FakeService()
    apply_manifest(service={"allowed_hosts": [server.url.removeprefix("http://")]})
    yield server
    server.close()


@pytest.mark.parametrize(
    ("status", "failure_count"), [(407, 0), (421, 0), (423, 0), (425, 0), (444, 1), (460, 1), (499, 1)]
)
def test_a_transient_client_error_is_retried(apply_manifest, fake_service, status, failure_count):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", status)
    (job,) = submit_jobs()

    assert (engine.run_attempt(job), count_breaker_failures(), ClientErrorStreak.objects.count()) == (
        "retryable",
        failure_count,
        0,
    )
    assert engine.run_attempt(job) == "succeeded"


@pytest.mark.parametrize("status", [407, 421, 423, 425])
def test_a_post_that_gets_a_transient_client_error_is_sent_again(apply_manifest, fake_service, status):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", status)

    assert engine.run_job(submit_jobs(bot="order", payload={"can_reconcile": False})[0]) == "succeeded"
    assert len(fake_service.orders) == 1


@pytest.mark.parametrize("status", [409, 413, 423])
def test_retry_after_on_a_client_error_delays_only_that_job(apply_manifest, fake_service, status):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", build_retry_after_response(status=status))
    (job,) = submit_jobs()

    assert (engine.run_attempt(job), get_delay_seconds(job), Throttle.objects.count()) == ("retryable", 1800, 0)


@pytest.mark.parametrize("status", [502, 503])
def test_retry_after_on_a_server_error_throttles_the_account_and_counts_no_attempt(
    apply_manifest, fake_service, status
):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", *[build_retry_after_response(status=status)] * 7)
    job, other_job = submit_jobs(2)

    for request_count in range(1, 8):
        assert engine.run_attempt(job) == "waiting"
        assert "30 min" in engine.load_job_row(job).detail
        engine.advance_time(1700)
        assert (engine.run_attempt(other_job), len(fake_service.requests)) == ("waiting", request_count)
        engine.advance_time(100)

    assert (count_breaker_failures(), engine.load_job_row(job).attempts) == (7, 0)
    assert engine.run_attempt(job) == "succeeded"


def test_a_post_that_gets_503_with_retry_after_stays_uncertain(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", build_retry_after_response(apply=True))
    (job,) = submit_jobs(bot="order", payload={"can_reconcile": False})

    assert (engine.run_attempt(job), Effect.objects.get().status, Throttle.objects.count()) == (
        "review",
        "uncertain",
        1,
    )


@pytest.mark.parametrize("status", [423, 503])
def test_reconcile_is_not_repeated_before_retry_after(apply_manifest, fake_service, status):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
    fake_service.enqueue_responses("GET /orders", build_retry_after_response(status=status))
    (job,) = submit_jobs(bot="order")

    assert [engine.run_attempt(job), engine.run_attempt(job), get_delay_seconds(job)] == ["retryable", "waiting", 1800]


def test_reconcile_runs_after_retry_after_and_honours_its_own(apply_manifest, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", build_retry_after_response(apply=True))
    fake_service.enqueue_responses("GET /orders", build_retry_after_response())
    (job,) = submit_jobs(bot="order")

    assert (engine.run_attempt(job), get_delay_seconds(job)) == ("retryable", 1800)
    engine.advance_time(1800)
    assert engine.run_attempt(job) == "waiting"
    engine.advance_time(1700)
    assert (engine.run_attempt(job), len(fake_service.get_requests("GET /orders"))) == ("waiting", 1)
    engine.advance_time(100)

    assert (engine.run_attempt(job), len(fake_service.orders)) == ("succeeded", 1)


@pytest.mark.parametrize("is_redirect", [False, True])
@pytest.mark.parametrize(
    ("response", "expected_state"),
    [
        (FakeResponse(401), "failed"),
        (FakeResponse(403), "failed"),
        (FakeResponse(500), "retryable"),
        (build_retry_after_response(status=403), "waiting"),
        (build_retry_after_response(status=429), "waiting"),
        (build_retry_after_response(status=503), "waiting"),
        (FakeResponse(headers={"x-ratelimit-remaining": "0", "x-ratelimit-reset": "600"}), "succeeded"),
    ],
)
def test_a_response_from_another_host_affects_only_that_job(
    other_host, fake_service, response, expected_state, is_redirect
):
    other_host.request_handler = lambda request: response
    fake_service.enqueue_responses("GET /data", FakeResponse(302, headers={"Location": other_host.url}))
    (job,) = submit_jobs(payload={"path": "/data" if is_redirect else other_host.url})

    assert engine.run_attempt(job) == expected_state

    assert expected_state != "waiting" or get_delay_seconds(job) == 1800
    assert (Account.objects.get().paused, Throttle.objects.count(), ClientErrorStreak.objects.count()) == (False, 0, 0)
    assert count_breaker_failures() == 0


def test_a_connection_error_from_another_host_is_no_breaker_failure(apply_manifest):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        apply_manifest(service={"allowed_hosts": [host]})
        (job,) = submit_jobs(payload={"path": f"http://{host}"})

        assert (engine.run_attempt(job), job.reason, count_breaker_failures()) == ("retryable", "service_error", 0)


def test_an_error_from_another_host_does_not_reset_the_breaker(other_host, fake_service):
    fake_service.enqueue_responses("GET /data", 500)
    other_host.enqueue_responses("GET /", 404)
    engine.run_attempt(submit_jobs()[0])

    assert (engine.run_attempt(submit_jobs(payload={"path": other_host.url})[0]), count_breaker_failures()) == (
        "failed",
        1,
    )


def test_every_error_has_its_response(apply_manifest, fake_service):
    statuses = [401, 403, 404, 423, 429, 499, 503]

    @bot
    def collect_statuses(ctx, payload: dict):
        def get_status():
            try:
                ctx.http.get("/data")
            except Exception as error:
                return error.response.status_code

        return [get_status() for _ in statuses]

    apply_manifest()
    fake_service.enqueue_responses("GET /data", *statuses)
    (job,) = submit_jobs(bot="collect_statuses")
    engine.run_attempt(job)

    assert job.get(timeout=0) == statuses


@pytest.mark.parametrize("retry_after", ["60", "9" * 400], ids=["finite", "infinite"])
@pytest.mark.parametrize(
    ("status", "public_class"),
    [(401, AccountBlocked), (404, Reject), (429, Throttled), (503, httpx.HTTPStatusError)],
)
def test_a_response_error_keeps_its_class_and_attributes_when_stored_or_copied(status, public_class, retry_after):
    def get_attributes(error):
        response = error.response
        unstored_attributes = dict.fromkeys(("_request", "created_at", "thread_id"))
        return vars(error) | unstored_attributes | {"response": (response.status_code, response.text)}

    request = httpx.Request("GET", "https://shop.example/data")
    error = build_response_error(httpx.Response(status, headers={"Retry-After": retry_after}, request=request))
    text, is_complete = serialize_error(error)
    # httpx.HTTPStatusError cannot be copied: its constructor has required keyword arguments.
    copies = [deserialize_error(text)] if status == 503 else [deserialize_error(text), copy.copy(error)]

    assert is_complete
    assert isinstance(error, public_class)
    assert type(error).__name__.endswith(public_class.__name__)
    for copied in copies:
        assert (type(copied), str(copied), get_attributes(copied)) == (type(error), str(error), get_attributes(error))


def test_a_replayed_server_error_is_still_a_service_failure(submit_as_bot, fake_service):
    def reraise_after_sleep(ctx, payload):
        try:
            ctx.step("fetch", lambda: ctx.http.get("/data").json())
        except httpx.HTTPStatusError:
            ctx.sleep("delay", 60)
            raise

    fake_service.enqueue_responses("GET /data", build_retry_after_response())
    job = submit_as_bot(reraise_after_sleep)
    engine.run_attempt(job)
    engine.advance_time(61)

    assert (engine.run_attempt(job), engine.load_job_row(job).reason) == ("waiting", "throttled")
    assert (len(fake_service.requests), Breaker.objects.get().last_error) == (1, "HTTP 503")


def test_a_status_error_that_the_bot_raises_itself_is_no_service_failure(submit_as_bot, fake_service):
    fake_service.enqueue_responses("GET /data", build_retry_after_response())
    job = submit_as_bot(lambda ctx, _: ctx.http.get("/data", allow=(503,)).raise_for_status())

    assert (engine.run_attempt(job), job.reason, count_breaker_failures()) == ("retryable", "error", 0)
    assert not Throttle.objects.exists()
