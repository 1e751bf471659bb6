"""Generated defaults, idempotency keys and authorized fields."""

import json
import os
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from secrets import token_hex
from typing import Any, Literal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

import botplatform
from audit import keyring
from botplatform import InvalidPayload, KeyConflict, NotAuthorized
from jobs.models import IdempotencyKey, Job
from tests.botplatform.sdk.codec.models import MADRID_MORNING, Basket, Charge, Invoice, Line, Order, Statement
from tests.support import engine

ACCOUNT_AND_KEY = {"account": "acme-shop", "key": "1"}


def run_two_attempts(defined, job):
    engine.run_attempt(job)
    engine.run_attempt(job)
    first, second = defined.payloads
    assert first == second
    return first


def store_as_released(job, payload, *, is_purged=False):
    """Replaces the job's rows with those that 0.1.0 wrote for the JSON text `payload`."""
    canonical = json.dumps(json.loads(payload), sort_keys=True, separators=(",", ":"))
    IdempotencyKey.objects.update(payload_digest=keyring.compute_digest("payload", canonical).hex())
    Job.objects.filter(pk=job.id).update(payload="{}" if is_purged else payload, payload_metadata="")


@pytest.mark.parametrize("route", ["dict", "http", "released"])
def test_generated_defaults_are_fixed_once(define_bot, api_client, route):
    defined, payload = define_bot(Basket), {"lines": [{"sku": "A1"}, {"sku": "B2"}]}
    submit = api_client.submit if route == "http" else botplatform.submit
    job = submit("under_test", payload, **ACCOUNT_AND_KEY)
    if route == "released":
        store_as_released(job, json.dumps(payload))

    assert run_two_attempts(defined, job).token
    assert submit("under_test", payload, **ACCOUNT_AND_KEY) == job
    assert json.loads(engine.load_job_row(job).payload) == payload


@pytest.mark.parametrize(
    ("payload_type", "build_payload"),
    [(Order, lambda: Order(sku="A1")), (Basket, lambda: {"lines": [Line(sku="A1")]})],
)
def test_a_models_generated_default_is_neither_authorized_nor_compared(define_bot, payload_type, build_payload):
    defined, payload = define_bot(payload_type), build_payload()
    job = defined.delay(payload, **ACCOUNT_AND_KEY)

    assert defined.delay(build_payload(), **ACCOUNT_AND_KEY) == job
    received = run_two_attempts(defined, job)
    assert received == payload if payload_type is Order else received.lines == payload["lines"]


def test_a_mutated_default_and_an_excluded_field_count_as_sent(define_bot):
    defined, order = define_bot(Order), Order()
    defined.delay(order, **ACCOUNT_AND_KEY)
    defined.delay({}, account="acme-shop", key="2")
    order.tags.add("gift")
    for key in "12":
        with pytest.raises(KeyConflict):
            defined.delay(order, account="acme-shop", key=key)
    with pytest.raises(NotAuthorized, match="margin"):
        define_bot(Statement, name="other").delay(Statement(charge={"amount": 1}, margin=3), **ACCOUNT_AND_KEY)


def test_a_validator_runs_once_and_cannot_mutate_the_callers_dict(define_bot):
    calls = []

    class Ticket(BaseModel):
        when: datetime
        reference: UUID

        @model_validator(mode="before")
        @classmethod
        def generate_reference(cls, data):
            calls.append(data.setdefault("reference", uuid4()))
            return data

    defined, payload = define_bot(Ticket), {"when": MADRID_MORNING}
    job = defined.delay(payload, **ACCOUNT_AND_KEY)

    assert [run_two_attempts(defined, job).reference] == calls
    assert payload == {"when": MADRID_MORNING}


def test_a_dict_may_mix_objects_with_values_that_only_validate_as_json(define_bot):
    class Mixed(BaseModel):
        sku: str
        when: datetime
        charge: Charge
        value: Any

    defined = define_bot(Mixed)
    payload = {"sku": UUID(int=1), "when": MADRID_MORNING, "charge": Charge(amount=500), "value": Decimal("1.10")}
    received = run_two_attempts(defined, defined.delay(payload, **ACCOUNT_AND_KEY))

    assert repr(dict(received)) == repr(payload | {"sku": str(UUID(int=1))})


def test_a_strict_model_accepts_a_dict_as_json(define_bot):
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True)
        when: date
        value: Decimal

    defined = define_bot(Strict)
    job = defined.delay({"when": "2027-01-04", "value": Decimal("1.10")}, **ACCOUNT_AND_KEY)

    assert run_two_attempts(defined, job) == Strict(when=date(2027, 1, 4), value=Decimal("1.10"))


def test_a_secret_field_is_built_from_the_sent_text_and_a_generated_one_is_rejected(define_bot):
    class Login(Order):
        password: SecretStr = Field(default_factory=lambda: SecretStr(token_hex()))

    defined = define_bot(Login)
    job = defined.delay({"password": "hunter2"}, **ACCOUNT_AND_KEY)

    assert run_two_attempts(defined, job).password.get_secret_value() == "hunter2"
    for payload in ({}, Login(password="hunter2"), {"password": SecretStr("hunter2")}):
        with pytest.raises(InvalidPayload, match="password") as raised:
            defined.delay(payload, account="acme-shop", key="2")
        assert "hunter2" not in str(raised.value)


def test_an_unvalidated_or_unrelated_model_is_checked_against_the_schema(define_bot):
    class Purchase(BaseModel):
        sku: str

    defined, order = define_bot(Order), Order()
    order.sku = 7
    with pytest.raises(InvalidPayload, match="sku"):
        defined.delay(order, **ACCOUNT_AND_KEY)

    received = run_two_attempts(defined, defined.delay(Purchase(sku="B2"), **ACCOUNT_AND_KEY))
    assert (type(received), received.sku) == (Order, "B2")


class Card(BaseModel):
    kind: Literal["card"] = "card"
    limit: float = float("inf")


class Cash(BaseModel):
    kind: Literal["cash"] = "cash"


class Payment(BaseModel):
    value: Card | Cash = Field(discriminator="kind")


@pytest.mark.parametrize(
    ("route", "payload"),
    [("direct", Payment(value=Card())), ("direct", {"value": Cash()}), ("http", {"value": Cash()})],
)
def test_a_default_discriminator_and_an_infinite_default_are_preserved(define_bot, api_client, route, payload):
    defined = define_bot(Payment)
    job = (api_client.submit if route == "http" else botplatform.submit)(defined, payload, **ACCOUNT_AND_KEY)

    assert dict(run_two_attempts(defined, job)) == dict(payload)


def test_a_child_keeps_its_generated_defaults(define_bot):
    child = define_bot(Order, name="child")
    parent = define_bot(dict, lambda ctx, payload: ctx.spawn("child", child, {"sku": "A1"}).id)
    job = parent.delay({}, **ACCOUNT_AND_KEY)
    engine.run_job(job)

    assert run_two_attempts(child, botplatform.get_job(job.get())).reference


SUBMIT_TAGS = """
import botplatform
from tests.botplatform.sdk.codec.models import Order

@botplatform.bot
def under_test(ctx, order: Order): ...

tags = {"gift", "urgent", "fragile", "heavy"}
print(*(under_test.delay(payload, account="acme-shop", key=1).id for payload in (Order(tags=tags), {"tags": tags})))
"""


def test_a_set_gives_the_same_job_under_each_hash_seed(define_bot):
    define_bot(Order)
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        process = subprocess.run([sys.executable, "-c", SUBMIT_TAGS], env=environment, capture_output=True, text=True)
        assert process.stdout.split() == [str(Job.objects.get().pk)] * 2, process.stderr


@pytest.mark.parametrize(("tag_count", "is_purged"), [(4, True), (40, False)])
def test_a_released_key_matches_in_any_set_order(define_bot, api_client, tag_count, is_purged):
    defined, tags = define_bot(Order), [f"tag-{index * 7 % 41}" for index in range(tag_count)][::-1]
    job = defined.delay({}, **ACCOUNT_AND_KEY)
    store_as_released(job, json.dumps({"tags": tags}), is_purged=is_purged)

    assert defined.delay({"tags": set(tags)}, **ACCOUNT_AND_KEY) == job
    assert api_client.submit("under_test", {"tags": sorted(tags)}, **ACCOUNT_AND_KEY) == job
    with pytest.raises(KeyConflict):
        defined.delay({"tags": set(tags[1:])}, **ACCOUNT_AND_KEY)


def test_the_order_of_a_list_still_matters(define_bot):
    defined = define_bot(dict)
    defined.delay({"tags": {"a", "b"}, "value": [1, 2]}, **ACCOUNT_AND_KEY)
    with pytest.raises(KeyConflict):
        defined.delay({"tags": {"a", "b"}, "value": [2, 1]}, **ACCOUNT_AND_KEY)


@pytest.mark.parametrize(
    ("model", "released_json"),
    [
        (Invoice(isPaid=True), '{"is_paid":true}'),
        (Order(reference=UUID(int=1)), '{"reference":"00000000-0000-0000-0000-000000000001"}'),
        (
            Order.model_construct({"sku"}, reference=UUID(int=1)),
            '{"sku":"A1","tags":[],"reference":"00000000-0000-0000-0000-000000000001"}',
        ),
    ],
)
def test_a_released_key_matches_the_same_model(define_bot, model, released_json):
    defined = define_bot(type(model), fields=["reference"])
    job = defined.delay({}, **ACCOUNT_AND_KEY)
    store_as_released(job, released_json)

    assert defined.delay(model, **ACCOUNT_AND_KEY) == job
