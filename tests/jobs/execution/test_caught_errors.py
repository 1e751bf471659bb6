"""An error that the bot caught and continued from is raised again on replay."""

import json
import threading
from contextlib import suppress

import httpx
import pytest
import requests
from pydantic import TypeAdapter

from botplatform import NeedsReview, Reject, ServiceUnavailable, Throttled
from jobs.lifecycle import operations
from jobs.models import CaughtError
from tests.conftest import ACCOUNT_TOKEN
from tests.support import engine
from tests.support.bots import create_order
from tests.support.fake_service import FakeResponse


class OutOfStock(Exception):
    def __init__(self, sku, *, available):
        super().__init__(f"{sku} is out of stock")
        self.available = available


def fetch_customer(ctx):
    return ctx.step("customer", lambda: ctx.http.get("/customer").json())


def raise_error(error):
    raise error


def count_fetches(fake_service):
    return len(fake_service.get_requests("GET /customer"))


@pytest.mark.parametrize("status", [404, 500, 429, 401])
def test_a_caught_response_error_is_replayed(submit_as_bot, fake_service, status):
    responses = []

    def create_if_missing(ctx, payload):
        try:
            fetch_customer(ctx)
        except Exception as error:
            response = error.response
            responses.append((type(error), response.status_code, response.json(), response.headers["X-Id"]))
            create_order(ctx, "create")
        ctx.sleep("delay", 60)
        create_order(ctx, "notify")

    fake_service.enqueue_responses("GET /customer", FakeResponse(status, {"code": "missing"}, {"X-Id": "7"}))

    assert (engine.run_job(submit_as_bot(create_if_missing)), len(fake_service.orders)) == ("succeeded", 2)
    assert (count_fetches(fake_service), responses[1]) == (1, responses[0])


@pytest.mark.parametrize(
    "fail",
    [
        lambda: {}["sku"],
        lambda: json.loads("{"),
        lambda: open("/no/such/file"),  # noqa: PTH123, SIM115
        lambda: b"\xff".decode(),
        lambda: raise_error(OutOfStock("A1", available=(1, 2))),
        lambda: raise_error(Throttled(3)),
        lambda: raise_error(httpx.ConnectTimeout("timed out")),
        lambda: raise_error(ExceptionGroup("both", [KeyError("a"), OutOfStock("A1", available=0)])),
    ],
)
def test_any_error_is_replayed_with_its_type_and_attributes(submit_as_bot, fail):
    caught, step_functions = [], iter([fail, lambda: "recovered"])

    def handle_error_and_sleep(ctx, payload):
        try:
            ctx.step("check", next(step_functions))
        except Exception as error:
            caught.append((type(error), str(error), repr(error), getattr(error, "available", None)))
        ctx.sleep("delay", 60)

    assert (engine.run_job(submit_as_bot(handle_error_and_sleep)), caught[1]) == ("succeeded", caught[0])


@pytest.mark.parametrize("still_fails", [True, False])
def test_an_error_with_an_unstorable_attribute_is_replayed(submit_as_bot, still_fails):
    has_attribute = []

    def check_stock():
        if still_fails or not has_attribute:
            raise OutOfStock("A1", available=threading.Lock())

    def handle_error_and_sleep(ctx, payload):
        try:
            ctx.step("check", check_stock)
        except OutOfStock as error:
            has_attribute.append(hasattr(error, "available"))
        ctx.sleep("delay", 60)

    assert (engine.run_job(submit_as_bot(handle_error_and_sleep)), has_attribute) == ("succeeded", [True, still_fails])


@pytest.mark.parametrize("source", ["requests", "pydantic", "cause"])
def test_the_details_of_a_librarys_error_are_replayed(submit_as_bot, fake_service, monkeypatch, source):
    monkeypatch.setenv("no_proxy", "*")
    details = []

    def fetch_with_cause(ctx):
        try:
            ctx.http.get("/customer")
        except Reject as error:
            raise LookupError from error

    fetch, get_details = {
        "requests": (
            lambda ctx: requests.get(f"{fake_service.url}/customer").raise_for_status(),
            lambda error: (error.response.status_code, error.response.json()),
        ),
        "pydantic": (
            lambda ctx: TypeAdapter(dict[str, int]).validate_python(ctx.http.get("/customer", allow=(404,)).json()),
            lambda error: [(line["type"], line["loc"], line["msg"], line["input"]) for line in error.errors()],
        ),
        "cause": (fetch_with_cause, lambda error: error.__cause__.response.status_code),
    }[source]

    def handle_error_and_sleep(ctx, payload):
        try:
            ctx.step("customer", lambda: fetch(ctx))
        except Exception as error:
            details.append((type(error), get_details(error)))
        ctx.sleep("delay", 60)

    fake_service.enqueue_responses("GET /customer", FakeResponse(404, {"code": "missing"}))

    assert (engine.run_job(submit_as_bot(handle_error_and_sleep)), details[1]) == ("succeeded", details[0])


@pytest.mark.parametrize("final_error", [ServiceUnavailable, NeedsReview])
def test_a_step_runs_again_if_its_handler_sends_an_effect_and_raises(submit_as_bot, fake_service, final_error):
    def fetch_or_alert(ctx, payload):
        try:
            return fetch_customer(ctx)
        except httpx.HTTPError:
            create_order(ctx, "alert")
            raise final_error  # noqa: B904

    fake_service.enqueue_responses("GET /customer", 503)
    job = submit_as_bot(fetch_or_alert)
    engine.run_attempt(job)
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), count_fetches(fake_service)) == ("succeeded", 2)


def test_a_step_whose_error_cannot_be_rebuilt_runs_again(submit_as_bot):
    def parse_number(text):
        if not text.isdecimal():
            raise UnicodeDecodeError("ascii", memoryview(b"\xff"), 0, 1, "not a number")
        return int(text)

    inputs = iter(["not a number", "7", "8"])

    def parse_and_sleep(ctx, payload):
        number = None
        with suppress(ValueError):
            number = ctx.step("parse", lambda: parse_number(next(inputs)))
        ctx.sleep("first delay", 60)
        ctx.sleep("second delay", 60)
        return number

    job = submit_as_bot(parse_and_sleep)

    assert (engine.run_job(job), job.get()) == ("succeeded", 7)


@pytest.mark.parametrize("cleanup", [lambda ctx: ctx.step("log out", dict), lambda ctx: create_order(ctx, "alert")])
def test_an_error_that_ends_the_attempt_is_not_replayed(submit_as_bot, fake_service, cleanup):
    def fetch_and_clean_up(ctx, payload):
        try:
            return fetch_customer(ctx)
        finally:
            cleanup(ctx)

    fake_service.enqueue_responses("GET /customer", 500)

    assert (engine.run_job(submit_as_bot(fetch_and_clean_up)), count_fetches(fake_service)) == ("succeeded", 2)


def test_a_retry_runs_failed_steps_again_if_no_effect_followed_them(submit_as_bot, fake_service):
    def poll_customer(ctx, payload):
        for index in range(2):
            with suppress(Reject):
                return ctx.step(f"poll-{index}", lambda: ctx.http.get("/customer").json())
            ctx.sleep(f"delay-{index}", 60)
        raise Reject("The customer does not exist.")

    fake_service.enqueue_responses("GET /customer", 404, 404)
    job = submit_as_bot(poll_customer)
    assert (engine.run_job(job), count_fetches(fake_service)) == ("failed", 2)
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), count_fetches(fake_service)) == ("succeeded", 3)


def test_an_error_stays_saved_when_a_later_error_ends_the_attempt(submit_as_bot, fake_service):
    def create_if_missing(ctx, payload):
        try:
            fetch_customer(ctx)
        except Reject:
            ctx.http.get("/before")
            create_order(ctx, "create")
            ctx.http.get("/after")
        create_order(ctx, "notify")

    fake_service.enqueue_responses("GET /customer", 404)
    fake_service.enqueue_responses("GET /before", 200, 500)
    fake_service.enqueue_responses("GET /after", 500)

    assert (engine.run_job(submit_as_bot(create_if_missing)), len(fake_service.orders)) == ("succeeded", 2)
    assert count_fetches(fake_service) == 1


def test_a_caught_error_of_prepare_is_replayed(submit_as_bot, fake_service):
    def send_with_fallback(ctx, payload):
        try:
            create_order(ctx, "preferred", prepare=lambda: ctx.http.get("/login"))
        except Reject:
            create_order(ctx, "fallback")
        ctx.sleep("delay", 60)

    fake_service.enqueue_responses("GET /login", 404)

    assert (engine.run_job(submit_as_bot(send_with_fallback)), len(fake_service.orders)) == ("succeeded", 1)


def test_a_caught_rejection_of_an_effect_is_replayed_after_a_wait(submit_as_bot, fake_service):
    def send_and_sleep(ctx, payload):
        with suppress(Reject):
            create_order(ctx)
        ctx.sleep("delay", 60)

    fake_service.enqueue_responses("POST /orders", 402)

    assert (engine.run_job(submit_as_bot(send_and_sleep)), len(fake_service.requests)) == ("succeeded", 1)


def test_a_saved_error_holds_no_secret(submit_as_bot, fake_service):
    def handle_error_and_sleep(ctx, payload):
        with suppress(Reject):
            fetch_customer(ctx)
        with suppress(OutOfStock):
            ctx.step("check", lambda: raise_error(OutOfStock(ACCOUNT_TOKEN, available={"token": ACCOUNT_TOKEN})))
        ctx.sleep("delay", 60)

    fake_service.enqueue_responses(
        "GET /customer",
        FakeResponse(400, ACCOUNT_TOKEN, {"X-Echo": ACCOUNT_TOKEN, "Set-Cookie": "session=cookie-value"}),
    )
    engine.run_attempt(submit_as_bot(handle_error_and_sleep))

    errors = list(CaughtError.objects.values_list("error", flat=True))
    assert len(errors) == 2
    assert not any(ACCOUNT_TOKEN in error or "cookie-value" in error for error in errors)
