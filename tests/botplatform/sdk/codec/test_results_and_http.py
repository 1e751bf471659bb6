"""Job results, and what the HTTP client can send and receive."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NotRequired, TypedDict

import pytest
from celery.result import AsyncResult
from pydantic import AliasPath, BaseModel, Field

from botplatform import BotplatformError, InvalidPayload, get_job
from jobs.database import functions
from jobs.models import Job, Signal, Spawn
from tests.botplatform.sdk.codec.models import MADRID_MORNING, Booking, Charge, Invoice, Order, Refund, Statement
from tests.support import engine

ACCOUNT_AND_KEY = {"account": "acme-shop", "key": "1"}


class Receipt(TypedDict):
    id: int
    day: NotRequired[date]


class Address(BaseModel):
    sku: str = Field("", validation_alias=AliasPath("value", "codes", 0))
    count: int = Field(0, exclude=True)


@pytest.mark.parametrize(
    ("returns", "result", "expected"),
    [
        (Charge, Charge(amount=125000), Charge(amount=125000)),
        (Charge, {"amount": 125000}, Charge(amount=125000)),
        (Charge | None, Refund(amount=100, cause="late"), Refund(amount=100, cause="late")),
        (list[Invoice], [Invoice(isPaid=True)], [Invoice(isPaid=True)]),
        (Booking, {"when": MADRID_MORNING}, Booking(when=MADRID_MORNING)),
        (dict, {"total": Decimal("1.10")}, {"total": Decimal("1.10")}),
        (dict, Charge(amount=100), {"amount": 1.0}),
        (Receipt, {"id": 1, "total": 5}, {"id": 1, "total": 5}),
        (list[Receipt], [{"id": "1", "total": 5}], [{"id": 1, "total": 5}]),
        (Receipt, {"id": "1", "total": Decimal(5)}, {"id": 1, "total": Decimal(5)}),
        (Receipt, {"id": 1, "day": "2027-01-04", "total": 5}, {"id": 1, "day": date(2027, 1, 4), "total": 5}),
        (float, 2**60 + 1, 2**60 + 1),
        (int, "not a number", "not a number"),
    ],
)
def test_a_result_has_the_bots_return_type_directly_and_over_http(define_bot, api_client, returns, result, expected):
    defined = define_bot(dict, lambda ctx, payload: result, returns=returns)
    job = defined.delay({}, **ACCOUNT_AND_KEY)
    engine.run_job(job)

    assert repr(job.get()) == repr(api_client.submit(defined, {}, **ACCOUNT_AND_KEY).get()) == repr(expected)


def test_a_result_is_plain_json_by_id_and_for_celery(define_bot, api_client):
    job = define_bot(dict, lambda ctx, payload: [Charge(amount=125000), MADRID_MORNING]).delay({}, **ACCOUNT_AND_KEY)
    engine.run_job(job)

    results = [
        get_job(job.id).get(),
        api_client.get_job(job.id).get(),
        AsyncResult(job.id).get(5),
        job.snapshot().result,
    ]
    assert results == [[{"amount": 1250}, "2027-03-27T09:00:00+01:00"]] * 4


def test_the_api_never_returns_what_a_results_json_omits(define_bot, api_client):
    statement = Statement(charge={"amount": 100}, card="4111111111111111", margin=987654321)
    defined = define_bot(dict, lambda ctx, payload: statement, returns=Statement)
    job = api_client.submit(defined, {}, **ACCOUNT_AND_KEY)
    engine.run_job(job)

    body = api_client._http.get(f"/jobs/{job.id}", params={"metadata": True}).text
    assert "****1111" in body and "4111111111111111" not in body and "987654321" not in body
    with pytest.raises(BotplatformError, match=r"charge\.amount"):
        job.get()
    assert defined.delay({}, **ACCOUNT_AND_KEY).get() == statement


@pytest.mark.parametrize(
    "model",
    [
        Invoice(isPaid=True),
        Booking(when=datetime(2027, 1, 4, tzinfo=UTC)),
        Order(tags={"gift", "urgent"}),
        Address(value={"codes": ["A1"]}, count=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_client_sends_json_that_builds_an_equal_model(define_bot, api_client, model):
    defined = define_bot(type(model), fields=["reference"])
    engine.run_attempt(api_client.submit("under_test", model, **ACCOUNT_AND_KEY))

    assert defined.payloads == [model]


@pytest.mark.parametrize(
    ("payload_type", "payload", "path"),
    [
        (Charge, Charge(amount=125000), "amount"),
        (Booking, Booking(when=MADRID_MORNING), "when"),
        (Booking, {"when": MADRID_MORNING}, "when"),
        (Statement, {"charge": Charge(amount=125000)}, r"charge\.amount"),
        (dict, {"value": [1, Decimal(2)]}, r"value\[1\]"),
    ],
)
def test_the_client_rejects_what_json_would_change(define_bot, api_client, payload_type, payload, path):
    with pytest.raises(InvalidPayload, match=path) as raised:
        api_client.submit(define_bot(payload_type), payload, **ACCOUNT_AND_KEY)

    assert not Job.objects.exists() and "1250" not in str(raised.value)


def test_the_client_converts_a_dicts_values_for_a_model_and_rejects_them_in_a_signal(define_bot, api_client):
    defined = define_bot(Booking)
    job = api_client.submit(defined, {"when": datetime(2027, 1, 4, tzinfo=UTC)}, **ACCOUNT_AND_KEY)
    engine.run_attempt(job)

    assert defined.payloads == [Booking(when=datetime(2027, 1, 4, tzinfo=UTC))]
    with pytest.raises(InvalidPayload, match="day"):
        job.signal("signal", {"day": date(2027, 1, 4)})


def test_json_that_looks_like_type_metadata_is_only_data(define_bot, api_client):
    data = {"types": [{"class": "decimal:Decimal"}], "value": {"$": 0, "state": "1"}}
    defined = define_bot(dict, lambda ctx, payload: [ctx.wait_for("signal"), Decimal(1)], fields=["types"])
    job = api_client.submit(defined, data, **ACCOUNT_AND_KEY)
    job.signal("signal", data)
    engine.run_job(job)

    assert (defined.payloads, job.get(), engine.load_job_row(job).payload_metadata) == ([data], [data, Decimal(1)], "")
    request = {"bot": "under_test", "payload": {}, "payload_metadata": json.dumps(data), **ACCOUNT_AND_KEY}
    assert api_client._http.post("/jobs", json=request).status_code == 422


def test_purge_and_a_held_wait_erase_type_metadata(define_bot):
    child = define_bot(dict, lambda ctx, payload: payload, name="child")

    def join_child(ctx, payload):
        return ctx.join([ctx.spawn("child", child, payload)])[0].result, ctx.wait_for("code", hold=True)

    job = define_bot(dict, join_child).delay({"value": Decimal(1)}, **ACCOUNT_AND_KEY)
    engine.run_attempt(job)
    engine.run_attempt(get_job(Spawn.objects.get().pk))
    job.signal("code", Decimal(2))
    engine.run_attempt(job)
    assert (job.get(), Signal.objects.get().metadata) == (({"value": Decimal(1)}, Decimal(2)), "")

    functions.purge_jobs("test", "job.purged", {}, [str(pk) for pk in Job.objects.values_list("pk", flat=True)])
    assert set(Job.objects.values_list("payload_metadata", "result_metadata")) == {("", "")}
    assert Spawn.objects.get().result_metadata == ""
