"""Steps, retries, results, and misuse of the context."""

import asyncio
import dataclasses
import enum
import uuid
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from celery.result import AsyncResult
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr

from botplatform import AccountBlocked, JobCancelled, JobFailed, JobInReview, NeedsReview, Reject, Throttled, get_job
from jobs.execution import checkpoint_serialization
from jobs.lifecycle import effect_resolution, operations, retry_policy
from jobs.models import Attempt
from tests.support import engine
from tests.support.bots import create_order
from tests.support.fake_service import FakeResponse


class Receipt(BaseModel):
    total: Decimal = Field(alias="grandTotal")
    day: date


class Page[T](BaseModel):
    items: list[T]


class Login(BaseModel):
    password: SecretStr


class Colour(enum.StrEnum):
    RED = "red"


class Point(NamedTuple):
    x: int


@dataclasses.dataclass
class Line:
    price: Decimal


def build_nested_list(depth):
    return [build_nested_list(depth - 1)] if depth > 1 else []


RECEIPT = Receipt(grandTotal=Decimal("1.10"), day=date(2027, 1, 4))
SERIALIZABLE_VALUES = [
    *(None, "text \\u0000", 2**70, 1.0, {"b": 1, "a": [2]}, build_nested_list(100)),
    *(date(2027, 1, 4), datetime(2027, 1, 4, 3), timedelta(hours=1), Decimal("1.10"), uuid.UUID(int=7)),
    *(RECEIPT, {"all": [RECEIPT]}, Page[Receipt](items=[RECEIPT]), Line(Decimal(2)), Colour.RED, Point(1)),
    *((1, date(2027, 1, 4)), {3}, {1: "one", date(2027, 1, 4): Decimal(1)}, b"bytes"),
]
UNSERIALIZABLE_VALUES = {
    "NUL": {"a": "b\0"},
    "surrogate": ["\ud800"],
    "NaN": {"a": float("nan")},
    "object": object(),
    "deep": build_nested_list(101),
    "large": "x" * (4 * 2**20),
}


@pytest.mark.parametrize("value", SERIALIZABLE_VALUES, ids=lambda value: type(value).__name__)
def test_a_saved_value_round_trips(value):
    stored, restored = checkpoint_serialization.serialize_value(value)

    assert repr(restored) == repr(checkpoint_serialization.deserialize_value(*stored)) == repr(value)


def test_a_secret_field_is_never_saved_as_its_mask():
    with pytest.raises(ValueError, match="masked"):
        checkpoint_serialization.serialize_value(Login(password="hunter2"))


def test_a_step_runs_once_and_replays_with_the_same_type(submit_as_bot):
    runs, step_results = [], []

    def fail_first_attempt(ctx, payload) -> Receipt:
        class Local(BaseModel):
            day: date

        step_result = ctx.step("receipt", lambda: runs.append(1) or [RECEIPT, Local(day=RECEIPT.day)])
        step_results.append(repr(step_result))
        if ctx.attempt == 1:
            raise RuntimeError
        return step_result[0]

    job = submit_as_bot(fail_first_attempt)

    assert (engine.run_job(job), runs, step_results[0]) == ("succeeded", [1], step_results[1])
    assert job.get() == RECEIPT
    assert get_job(job.id).get() == AsyncResult(job.id).get(timeout=5) == {"grandTotal": "1.10", "day": "2027-01-04"}


@pytest.mark.parametrize("value_name", UNSERIALIZABLE_VALUES)
@pytest.mark.parametrize("source", ["step", "effect", "bot"])
def test_a_result_that_cannot_be_stored_goes_to_review_and_is_not_sent_again(
    submit_as_bot, fake_service, source, value_name
):
    def produce_value(ctx, payload):
        def send(key):
            ctx.http.post("/orders", json={"ref": key})
            return UNSERIALIZABLE_VALUES[value_name] if source == "effect" else None

        with suppress(Exception):
            ctx.effect("create_order", send)
            ctx.step("step", lambda: UNSERIALIZABLE_VALUES[value_name] if source == "step" else None)
        return UNSERIALIZABLE_VALUES[value_name] if source == "bot" else None

    job = submit_as_bot(produce_value)
    for _ in range(2):
        assert (engine.run_job(job), job.reason) == ("review", "unstorable_result")
        operations.retry_job(job.id, actor="test")

    assert len(fake_service.orders) == 1


def test_an_operator_can_supply_the_result_that_could_not_be_stored(submit_as_bot):
    def send(key) -> Receipt:
        return object()

    job = submit_as_bot(lambda ctx, payload: str(ctx.effect("create_order", send).total + 1))
    engine.run_job(job)
    effect_resolution.resolve_as_done(
        job.id, {"grandTotal": "2.50", "day": "2027-01-04"}, actor="test", note="From the portal."
    )

    assert (engine.run_job(job), job.get()) == ("succeeded", "3.50")


class Unprintable(Exception):
    def __str__(self):
        raise TypeError


@pytest.mark.parametrize("error", [ValueError("a\0b \ud800 " * 50_000), Unprintable(), SystemExit(3)], ids=type)
def test_any_error_can_be_recorded(submit_as_bot, error):
    def raise_error(ctx, payload):
        raise error

    assert engine.run_attempt(submit_as_bot(raise_error)) == "retryable"
    assert type(error).__name__ in Attempt.objects.get().error


@pytest.mark.parametrize(
    ("error_class", "state"),
    [(Reject, "failed"), (NeedsReview, "review"), (AccountBlocked, "waiting"), (Throttled, "waiting")],
)
def test_a_subclass_of_a_public_error_may_define_its_own_constructor(submit_as_bot, error_class, state):
    class OutOfStock(error_class):
        def __init__(self, sku):
            self.sku = sku

    def raise_error(ctx, payload):
        raise OutOfStock("A1")

    assert engine.run_attempt(submit_as_bot(raise_error)) == state


@pytest.mark.parametrize(
    ("error", "expected_error_class", "celery_state"),
    [(Reject("out of stock"), JobFailed, "FAILURE"), (NeedsReview("out of stock"), JobInReview, "PENDING")],
)
def test_reject_and_needs_review_are_raised_to_the_caller(submit_as_bot, error, expected_error_class, celery_state):
    def raise_error(ctx, payload):
        raise error

    job = submit_as_bot(raise_error)
    engine.run_attempt(job)

    with pytest.raises(expected_error_class, match="out of stock"):
        job.get()
    assert AsyncResult(job.id).state == celery_state


def test_a_cancelled_job_stops_at_its_next_step_whatever_the_bot_catches(submit_as_bot, fake_service):
    def suppress_interrupts(ctx, payload):
        ctx.step("first", lambda: job.cancel())
        for name in ("second", "third"):
            with suppress(BaseException):
                create_order(ctx, name)

    job = submit_as_bot(suppress_interrupts)

    assert (engine.run_attempt(job), fake_service.requests, job.cancel()) == ("cancelled", [], False)
    assert AsyncResult(job.id).state == "REVOKED"
    with pytest.raises(JobCancelled):
        job.get()


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(0, 100), st.floats(0, 1000), st.integers(1, 10_000))
def test_backoff_stays_between_the_initial_and_the_maximum_delay(initial_delay, delay_range, failure_count):
    delay = retry_policy.compute_backoff(
        SimpleNamespace(initial_delay=initial_delay, max_delay=initial_delay + delay_range), failure_count
    )

    assert initial_delay <= delay <= (initial_delay + delay_range) * 1.000001


def test_delays_double_with_jitter_until_max_attempts_sends_the_job_to_review(submit_as_bot):
    job = submit_as_bot(lambda ctx, payload: ctx.step("saved", lambda: 1) / 0, max_attempts=4, backoff=(10, 600))
    for min_delay in (10, 20, 40):
        assert engine.run_attempt(job) == "retryable"
        row = engine.load_job_row(job)
        assert min_delay < (row.run_at - row.changed_at).total_seconds() <= min_delay * 1.25

    assert (engine.run_attempt(job), job.reason) == ("review", "attempts_exhausted")
    assert [step.name for step in engine.load_job_row(job).steps.all()] == ["saved"]


@pytest.mark.parametrize(
    ("misuse", "expected_text"),
    [
        (lambda ctx, _: [ctx.step("same", int), ctx.step("same", int)], "used twice"),
        (lambda ctx, _: [ctx.step("same", int), create_order(ctx, "same")], "used twice"),
        (lambda ctx, _: ctx.step("a\0", int), "must be text"),
        (lambda ctx, _: [ctx.step(f"s{number}", int) for number in range(4)], "3 steps"),
        (lambda ctx, _: ctx.step("outer", lambda: create_order(ctx)), "a replay would skip it"),
        (lambda ctx, _: create_order(ctx, idempotent="yes"), "idempotent must be"),
        (lambda ctx, _: ctx.effect("create_order", asyncio.sleep), "send must be a plain function"),
        (lambda ctx, _: ctx.effect("create_order", {"id": 1}), "send must be a plain function"),
        (lambda ctx, _: create_order(ctx, prepare=asyncio.sleep), "prepare must be a plain function"),
        (lambda ctx, _: ctx.step("post", lambda: ctx.http.post("/orders")), "read_only=True"),
        (lambda ctx, _: ctx.http.request("delete", "/orders"), "read_only=True"),
        (lambda ctx, _: get_job(ctx.job_id).get(), "inside a bot"),
    ],
)
def test_a_misuse_is_named_and_sends_nothing(submit_as_bot, fake_service, monkeypatch, misuse, expected_text):
    monkeypatch.setattr("jobs.execution.replay.MAX_STEPS", 3)
    job = submit_as_bot(misuse)

    assert (engine.run_job(job), fake_service.requests) == ("review", [])
    assert expected_text in job.snapshot().detail


@pytest.mark.parametrize(
    ("status", "state", "attempts"),
    [(404, "failed", 1), (401, "waiting", 0), (429, "waiting", 0), (409, "retryable", 1), (503, "retryable", 1)],
)
def test_the_status_of_a_read_determines_the_jobs_state(submit_as_bot, fake_service, status, state, attempts):
    fake_service.enqueue_responses("GET /data", status)
    job = submit_as_bot(lambda ctx, payload: ctx.http.get("/data"))

    assert (engine.run_attempt(job), engine.load_job_row(job).attempts) == (state, attempts)


def test_reads_follow_redirects_and_may_allow_a_status_or_be_a_post(submit_as_bot, fake_service):
    def send_reads(ctx, payload):
        responses = [
            ctx.http.get("/old"),
            ctx.http.get("/gone", allow=(404,)),
            ctx.http.post("/search", read_only=True),
        ]
        return [(response.url.path, response.status_code) for response in responses]

    fake_service.enqueue_responses("GET /old", FakeResponse(301, headers={"Location": "/new"}))
    fake_service.enqueue_responses("GET /gone", 404)
    job = submit_as_bot(send_reads)
    engine.run_job(job)

    assert job.get() == [("/new", 200), ("/gone", 404), ("/search", 200)]


def test_a_bot_sees_its_own_account_and_secret(submit_as_bot):
    def read_account(ctx, payload):
        return [ctx.account.name, ctx.account.config, ctx.secret("token")[::-1]]

    job = submit_as_bot(read_account, {"account": {"config": {"region": "eu"}}})
    engine.run_job(job)

    assert job.get() == ["acme-shop", {"region": "eu"}, "pohs-emca-fo-nekot"]
