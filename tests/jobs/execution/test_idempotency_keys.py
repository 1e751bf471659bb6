"""With an `idempotency_header`, each distinct request of an effect has one key, in every attempt."""

import io
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import pytest

from botplatform import NotDone, Reject
from jobs.lifecycle import operations
from jobs.models import Effect
from tests.support import engine
from tests.support.fake_service import FakeResponse

POLICY = {"service": {"idempotency_header": "Idempotency-Key"}}


@pytest.fixture
def submit_send(submit_as_bot):
    def submit_job(send, **options):
        options = {"idempotent": True} | options
        return submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: send(ctx), **options), POLICY)

    return submit_job


def list_key_suffixes(fake_service, path):
    key = Effect.objects.get().key
    return [
        request.headers["Idempotency-Key"].removeprefix(key) for request in fake_service.get_requests(f"POST {path}")
    ]


def simulate_crash_once(ctx):
    if ctx.attempt == 1:
        engine.simulate_crash()


@pytest.mark.parametrize("statuses", [(200, 422), (422, 200), (504, 422)])
def test_a_key_does_not_depend_on_earlier_responses(submit_send, fake_service, statuses):
    def send(ctx):
        with suppress(Reject, httpx.HTTPError):
            ctx.http.post("/customers", json={"name": "Ada"})
        ctx.http.post("/charges", json={"amount": 5})
        simulate_crash_once(ctx)

    fake_service.enqueue_responses("POST /customers", *statuses)

    assert (engine.run_job(submit_send(send)), list_key_suffixes(fake_service, "/charges")) == (
        "succeeded",
        ["-2", "-2"],
    )


@pytest.mark.parametrize("first_path", ["/customers", "/graphql"])
def test_a_key_does_not_depend_on_skipped_requests(submit_send, fake_service, first_path):
    def send(ctx):
        if ctx.attempt == 1:
            ctx.http.post(first_path, json={"name": "Ada"})
        ctx.http.post("/graphql", json={"amount": 5})
        simulate_crash_once(ctx)

    assert engine.run_job(submit_send(send)) == "succeeded"
    assert list_key_suffixes(fake_service, "/graphql")[-2:] == ["-2", "-2"]


def test_a_key_does_not_depend_on_the_order_of_requests(submit_send, fake_service):
    def send(ctx):
        for sku in "AB" if ctx.attempt == 1 else "BA":
            ctx.http.post("/charges", json={"sku": sku})
        simulate_crash_once(ctx)

    assert engine.run_job(submit_send(send)) == "succeeded"
    assert list_key_suffixes(fake_service, "/charges") == ["", "-2", "-2", ""]


@pytest.mark.parametrize(
    "build_options",
    [
        lambda: {"files": {"file": ("a.pdf", io.BytesIO(b"x" * 2_000_000))}},
        lambda: {"content": iter([b"a", b"b"]), "headers": {"Content-Length": "2"}},
        lambda: {"json": {"sent_at": datetime.now(UTC).isoformat()}},
        lambda: {"json": {"sent_at": str(datetime.now())}},
        lambda: {"params": {"at": time.time_ns()}, "data": {"at": datetime.now(UTC).isoformat()}},
    ],
)
def test_a_request_repeated_after_a_timeout_keeps_its_key(submit_send, fake_service, build_options):
    def send(ctx):
        try:
            ctx.http.post("/uploads", **build_options())
        except httpx.HTTPError:
            ctx.http.post("/uploads", **build_options())

    fake_service.enqueue_responses("POST /uploads", 504, 504)

    assert (engine.run_job(submit_send(send)), list_key_suffixes(fake_service, "/uploads")) == ("succeeded", [""] * 3)
    assert all(request.body for request in fake_service.requests)


def test_a_request_repeated_after_a_truncated_response_keeps_its_key(submit_send, fake_service):
    def send(ctx):
        with suppress(httpx.HTTPError):
            ctx.http.post("/charges", json={"amount": 5})
        ctx.http.post("/charges", json={"amount": 5})

    fake_service.enqueue_responses(
        "POST /charges", FakeResponse(headers={"Content-Length": "99", "Connection": "close"})
    )

    assert (engine.run_job(submit_send(send)), list_key_suffixes(fake_service, "/charges")) == ("succeeded", ["", ""])


@pytest.mark.parametrize("status", [402, 504])
@pytest.mark.parametrize("values", ["AB", ["2031-05-01T10:00:00Z", "2031-05-01T11:00:00Z"]])
def test_distinct_requests_have_distinct_keys(submit_send, fake_service, status, values):
    def send(ctx):
        with suppress(Reject, httpx.HTTPError):
            ctx.http.post("/charges", json={"value": values[0]})
        ctx.http.post("/charges", json={"value": values[1]})

    fake_service.enqueue_responses("POST /charges", status)

    assert (engine.run_job(submit_send(send)), list_key_suffixes(fake_service, "/charges")) == ("succeeded", ["", "-2"])


def test_another_request_after_a_rejected_attempt_has_another_key(submit_send, fake_service):
    cards = iter("AB")
    fake_service.enqueue_responses("POST /charges", 402)
    job = submit_send(lambda ctx: ctx.http.post("/charges", json={"card": next(cards)}).json())
    assert engine.run_job(job) == "failed"
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), list_key_suffixes(fake_service, "/charges")) == ("succeeded", ["", "-2"])


@pytest.mark.parametrize("options", [{}, {"idempotent": False, "reconcile": lambda key: NotDone()}])
def test_a_request_with_a_random_value_keeps_its_key(submit_send, fake_service, options):
    fake_service.enqueue_responses("POST /charges", 504)
    job = submit_send(lambda ctx: ctx.http.post("/charges", json={"nonce": str(uuid.uuid4())}).json(), **options)

    assert (engine.run_job(job), list_key_suffixes(fake_service, "/charges")) == ("succeeded", ["", ""])


def test_a_retry_after_an_allowed_error_status_keeps_its_key(submit_send, fake_service):
    def send_with_retries(ctx):
        while not ctx.http.post("/charges", json={"amount": 5}, allow=(429, 504)).is_success:
            pass

    fake_service.enqueue_responses("POST /charges", 504, 429)

    assert engine.run_job(submit_send(send_with_retries)) == "succeeded"
    assert list_key_suffixes(fake_service, "/charges") == [""] * 3


def test_a_retry_with_a_new_random_value_gets_no_second_key(submit_send, fake_service):
    def send_with_retries(ctx):
        for _ in range(2):
            with suppress(httpx.HTTPError):
                return ctx.http.post("/charges", json={"nonce": uuid.uuid4().hex}).json()

    fake_service.enqueue_responses("POST /charges", 504)

    assert (engine.run_job(submit_send(send_with_retries)), list_key_suffixes(fake_service, "/charges")) == (
        "review",
        [""],
    )


@pytest.mark.parametrize("items", [list("ABC"), [uuid.UUID(int=number).hex for number in range(3)]])
def test_a_new_request_never_gets_the_key_of_a_skipped_one(submit_send, fake_service, items):
    unpaid_items = list(items)

    def send_payments(ctx):
        while unpaid_items:
            ctx.http.post("/charges", json={"item": unpaid_items[0]})
            unpaid_items.pop(0)

    fake_service.enqueue_responses("POST /charges", 201, 503)

    assert engine.run_job(submit_send(send_payments)) == "review"
    assert list_key_suffixes(fake_service, "/charges") == ["", "-2", "-2"]


def test_a_request_that_may_be_new_or_a_repeat_goes_to_review(submit_send, fake_service):
    def send(ctx):
        sku = ctx.http.get("/next-sku").json()
        ctx.http.post("/charges", json={"sku": sku})
        simulate_crash_once(ctx)

    fake_service.enqueue_responses("GET /next-sku", FakeResponse(body="A"), FakeResponse(body="B"))
    job = submit_send(send)

    assert (engine.run_job(job), job.reason) == ("review", "uncertain_effect")
    assert list_key_suffixes(fake_service, "/charges") == [""]


@pytest.mark.parametrize(("status", "state", "suffixes"), [(200, "succeeded", ["-2"]), (422, "review", [])])
def test_an_effect_with_no_request_log_keeps_positional_keys(submit_send, fake_service, status, state, suffixes):
    """The first release recorded no requests, and a restore loses them."""

    def send(ctx):
        simulate_crash_once(ctx)
        with suppress(Reject):
            ctx.http.post("/customers")
        ctx.http.post("/charges")

    job = submit_send(send)
    engine.run_attempt(job)
    Effect.objects.update(request_tracking="unknown")
    fake_service.enqueue_responses("POST /customers", status)

    assert (engine.run_job(job), list_key_suffixes(fake_service, "/charges")) == (state, suffixes)
    assert list_key_suffixes(fake_service, "/customers") == [""]
