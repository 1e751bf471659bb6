"""Which two submissions under one key have the same payload."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field, field_serializer, field_validator, model_serializer, model_validator

from botplatform import KeyConflict, NotAuthorized
from jobs.models import Job
from tests.botplatform.sdk.codec.models import MADRID_MORNING, Basket, Charge, Line, Order
from tests.botplatform.sdk.codec.test_payloads import ACCOUNT_AND_KEY, store_as_released
from tests.support import engine


class Buy(BaseModel):
    side: Literal["buy"] = "buy"
    count: int


class Sell(BaseModel):
    side: Literal["sell"] = "sell"
    count: int


class Deposit(BaseModel):
    count: int


class Withdrawal(Deposit):
    pass


class Trade(BaseModel):
    value: Buy | Sell | Deposit


class MaskedCard(BaseModel):
    sku: str

    @field_serializer("sku")
    def mask_number(self, number):
        return f"****{number[-4:]}"


class Summary(BaseModel):
    count: int

    @model_serializer
    def hide_fields(self):
        return {}


class Envelope(BaseModel):
    value: Any = None
    order: Order = Field(default_factory=Order)


class Product(BaseModel):
    sku: str

    @field_validator("sku")
    @classmethod
    def strip_sku(cls, sku):
        return sku.strip()


class Ticket(BaseModel):
    sku: str
    reference: UUID | None = None

    @model_validator(mode="after")
    def generate_reference(self):
        self.reference = self.reference or uuid4()
        return self


@dataclass
class Item:
    sku: str
    reference: UUID = field(default_factory=uuid4)


class Shipment(BaseModel):
    value: Item


def build_tagged_envelope(tag):
    envelope = Envelope()
    envelope.order.tags.add(tag)
    return envelope


def purge_payloads():
    Job.objects.update(payload="{}", payload_metadata="")


DIFFERENT_PAYLOADS = {
    "union member": (Trade, Trade(value=Sell(count=5)), Trade(value=Buy(count=5))),
    "union member in a dict": (Trade, {"value": Sell(count=5)}, {"value": {"count": 5}}),
    "subclass": (Trade, Trade(value=Deposit(count=5)), Trade(value=Withdrawal(count=5))),
    "field serializer": (MaskedCard, MaskedCard(sku="11110000"), MaskedCard(sku="22220000")),
    "model serializer": (Summary, Summary(count=1), Summary(count=2)),
    "validator": (Charge, Charge(amount=125000), {"amount": 1250.0}),
    "zone": (dict, {"when": MADRID_MORNING}, {"when": MADRID_MORNING.replace(tzinfo=ZoneInfo("Africa/Lagos"))}),
    "type": (Envelope, {"value": Decimal(1)}, {"value": "1"}),
    "mutated default": (Envelope, build_tagged_envelope("a"), build_tagged_envelope("b")),
    # An instance does not record whether the caller or the class set these two fields.
    "dataclass field": (Shipment, *(Shipment(value=Item("A1", uuid4())) for _ in range(2))),
    "validated field": (Ticket, *(Ticket(sku="A1", reference=uuid4()) for _ in range(2))),
}


@pytest.mark.parametrize("name", DIFFERENT_PAYLOADS)
def test_different_payloads_conflict_in_either_order(define_bot, name):
    payload_type, *payloads = DIFFERENT_PAYLOADS[name]
    defined = define_bot(payload_type, fields=["reference", "order"])
    for key, (first, second) in enumerate([payloads, payloads[::-1]]):
        job = defined.delay(first, account="acme-shop", key=key)
        for _ in ("retained", "purged"):
            assert defined.delay(first, account="acme-shop", key=key) == job
            with pytest.raises(KeyConflict):
                defined.delay(second, account="acme-shop", key=key)
            purge_payloads()


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_model_and_the_json_that_builds_it_are_one_payload(define_bot, is_purged):
    defined, payloads = define_bot(Product), [Product(sku="A1"), {"sku": "A1"}]
    for key, (first, second) in enumerate([payloads, payloads[::-1]]):
        job = defined.delay(first, account="acme-shop", key=key)
        if is_purged:
            purge_payloads()
        assert defined.delay(second, account="acme-shop", key=key) == job


@pytest.mark.parametrize("member", [Buy(count=5), Sell(count=5)], ids=["buy", "sell"])
def test_the_stored_json_identifies_a_union_member(define_bot, api_client, member):
    defined = define_bot(Trade)
    defined.delay(Trade(value=member), **ACCOUNT_AND_KEY)
    api_client.submit("under_test", Trade(value=member), account="acme-shop", key="2")

    assert [json.loads(job.payload) for job in Job.objects.all()] == [{"value": {"side": member.side, "count": 5}}] * 2


@pytest.mark.parametrize("is_purged", [False, True])
@pytest.mark.parametrize(
    ("model", "released_json"),
    [
        (Trade(value=Buy(count=5)), '{"value":{"count":5}}'),
        (Trade(value=Sell(count=5)), '{"value":{"side":"sell","count":5}}'),
        (MaskedCard(sku="11110000"), '{"sku":"****0000"}'),
        (Charge(amount=125000), '{"amount":1250.0}'),
    ],
)
def test_a_released_key_still_returns_its_job(define_bot, model, released_json, is_purged):
    defined = define_bot(type(model))
    job = defined.delay(model, **ACCOUNT_AND_KEY)
    store_as_released(job, released_json, is_purged=is_purged)

    assert defined.delay(model, **ACCOUNT_AND_KEY) == job
    if isinstance(model, Trade):
        with pytest.raises(KeyConflict):
            defined.delay(Trade(value=(Sell if model.value.side == "buy" else Buy)(count=5)), **ACCOUNT_AND_KEY)


def test_a_generated_default_is_sent_over_http_and_not_compared(define_bot, api_client):
    defined, order = define_bot(Order, fields=["reference"]), Order(sku="A1")
    job = api_client.submit("under_test", order, **ACCOUNT_AND_KEY)
    engine.run_attempt(job)

    assert defined.payloads == [order]
    assert api_client.submit("under_test", Order(sku="A1"), **ACCOUNT_AND_KEY) == job
    assert api_client.submit_many(defined, [{"payload": Order(sku="A1"), **ACCOUNT_AND_KEY}]) == [job]
    assert defined.delay(Order(sku="A1"), **ACCOUNT_AND_KEY) == job
    for other in (Order(sku="B2"), Order(sku="A1", reference=uuid4())):
        with pytest.raises(KeyConflict):
            api_client.submit("under_test", other, **ACCOUNT_AND_KEY)


def test_a_nested_generated_default_is_not_compared_over_http(define_bot, api_client):
    defined = define_bot(Basket, fields=["lines"])
    first, second = (api_client.submit(defined, {"lines": [Line(sku="A1")]}, **ACCOUNT_AND_KEY) for _ in range(2))

    assert first == second


def test_generated_fields_exempts_nothing_from_authorization_and_only_factories_from_comparison(define_bot, api_client):
    define_bot(Order)
    with pytest.raises(NotAuthorized, match="reference"):
        api_client.submit("under_test", Order(sku="A1"), **ACCOUNT_AND_KEY)

    request = {"bot": "under_test", "generated_fields": [["sku"], ["missing", 3], []], **ACCOUNT_AND_KEY}
    responses = [api_client._http.post("/jobs", json=request | {"payload": {"sku": sku}}) for sku in "AB"]
    assert [response.status_code for response in responses] == [201, 409]


@pytest.mark.parametrize(
    ("payload_type", "data"),
    [(Ticket, {"sku": "A1"}), (Shipment, {"value": {"sku": "A1"}})],
    ids=["validator", "field"],
)
def test_a_conflict_on_an_instance_recommends_the_dict_that_can_be_resubmitted(define_bot, payload_type, data):
    defined = define_bot(payload_type, fields=["reference"])
    defined.delay(payload_type(**data), account="acme-shop", key="2")
    with pytest.raises(KeyConflict, match="dict"):
        defined.delay(payload_type(**data), account="acme-shop", key="2")

    assert defined.delay(data, **ACCOUNT_AND_KEY) == defined.delay(data, **ACCOUNT_AND_KEY)
