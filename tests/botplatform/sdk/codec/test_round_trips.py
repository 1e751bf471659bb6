"""A value comes back equal and with the same type, through each channel, on the first run and on replay."""

from collections import OrderedDict
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django_celery_results.models import TaskResult

import botplatform
from accounts import encryption
from audit import keyring
from jobs.models import AccountState
from tests.botplatform.sdk.codec.models import (
    MADRID_MORNING,
    Booking,
    Charge,
    Invoice,
    Order,
    Refund,
    Statement,
    Weight,
)
from tests.support import engine
from tests.support.fake_service import FakeResponse

MODELS = {
    "validator": Charge(amount=125000),
    "alias": Invoice(isPaid=True),
    "zone": Booking(when=MADRID_MORNING),
    "subclass": Statement(charge=Refund(amount=100, cause="late"), value=(Decimal("1.10"), b"\xff\0")),
}
VALUES = MODELS | {"datetime": MADRID_MORNING, "containers": OrderedDict({(1, 2): Weight(2)})}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_payload_is_unchanged_in_each_attempt(define_bot, name):
    model = MODELS[name]
    defined = define_bot(type(model))
    job = defined.delay(model, account="acme-shop", key="1")
    engine.run_attempt(job)
    engine.run_attempt(job)

    assert repr(defined.payloads) == repr([model, model])


@pytest.mark.parametrize("name", VALUES)
def test_each_channel_returns_the_value_unchanged(define_bot, name):
    value, received = VALUES[name], []
    child = define_bot(dict, lambda ctx, payload: payload["value"], name="child")

    def use_each_channel(ctx, payload):
        step_result = ctx.step("step", lambda: value)
        effect_result = ctx.effect("create_order", lambda key: value)
        ctx.state.set("state", value)
        signal = ctx.wait_for("signal")
        received.extend([payload["value"], step_result, effect_result, ctx.state.get("state"), signal])
        spawned = ctx.spawn("child", child, {"value": value})
        return ctx.join([spawned])[0].result

    job = define_bot(dict, use_each_channel).delay({"value": value}, account="acme-shop", key="1")
    job.signal("signal", value)
    engine.run_attempt(job)
    engine.run_attempt(botplatform.get_job(engine.load_job_row(job).spawns.get().pk))

    assert engine.run_attempt(job) == "succeeded"
    assert [*map(repr, received[:10]), repr(job.get())] == [repr(value)] * 11


def test_a_day_after_a_steps_zoned_time_is_the_same_local_time(define_bot):
    def add_day(ctx, payload):
        return f"{ctx.step('time', lambda: MADRID_MORNING) + timedelta(days=1):%H:%M%z}"

    job = define_bot(dict, add_day).delay({}, account="acme-shop", key="1")
    engine.run_job(job)

    assert job.get() == "09:00+0200"


def test_a_generated_default_lets_reconcile_find_the_order(define_bot, fake_service):
    def create_order(ctx, order):
        def find_order(key):
            orders = ctx.http.get("/orders", params={"ref": str(order.reference)}).json()
            return botplatform.Done(orders[0]) if orders else botplatform.NotDone()

        def send(key):
            return ctx.http.post("/orders", json={"ref": str(order.reference)}).json()

        return ctx.effect("create_order", send, reconcile=find_order)

    defined = define_bot(Order, create_order)
    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
    job = defined.delay({"sku": "A1"}, account="acme-shop", key="1")

    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)
    assert defined.delay({"sku": "A1"}, account="acme-shop", key="1") == job


def test_released_signals_state_and_results_still_load(define_bot):
    def read_rows(ctx, payload):
        return {"when": f"{ctx.state.get('day')!r} {ctx.wait_for('signal')}"}

    job = define_bot(dict, read_rows, returns=Booking).delay({}, account="acme-shop", key="1")
    account_id = engine.load_job_row(job).account_id
    digest = keyring.compute_digest("state", str(account_id), "day").hex()
    ciphertext = encryption.encrypt_value(account_id, f"state/{digest}", r'["\"2027-01-04\"", "\"datetime:date\""]')
    AccountState.objects.create(account_id=account_id, name_digest=digest, ciphertext=ciphertext)
    with connection.cursor() as cursor:
        insert = "INSERT INTO jobs_signal (job_id, name, data, digest, actor) VALUES (%s, 'signal', '[1]', '', 'a')"
        cursor.execute(insert, [job.id])
    engine.run_job(job)
    assert job.get() == {"when": "datetime.date(2027, 1, 4) [1]"}

    TaskResult.objects.update(result='{"when":"2027-03-27T09:00:00+01:00"}')
    assert job.get() == Booking(when=MADRID_MORNING)
