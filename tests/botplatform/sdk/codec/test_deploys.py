"""Classes that change, move or are missing between saving and restoring."""

import importlib
import subprocess
import sys
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, create_model

from botplatform import InvalidPayload, get_job
from botplatform.sdk import registry
from botplatform.sdk.serialization import SerializationError
from jobs.execution import checkpoint_serialization
from jobs.lifecycle import operations
from jobs.models import Job
from tests.botplatform.sdk.codec import models
from tests.botplatform.sdk.codec.models import Charge, Line, Order
from tests.support import engine

ACCOUNT_AND_KEY = {"account": "acme-shop", "key": "1"}
GENERATED = (UUID, Field(default_factory=uuid4))


@pytest.fixture
def deploy_model(monkeypatch):
    """Defines `models.Deployed`, replacing any earlier definition."""

    def define_model(base=BaseModel, **fields):
        model = create_model("Deployed", __base__=base, __module__=models.__name__, **fields)
        monkeypatch.setattr(models, "Deployed", model, raising=False)
        registry._bots.pop("under_test", None)
        return model

    return define_model


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"count": int, "note": (str, "none")}, {"amount": 1250, "count": 2, "note": "none"}),
        ({}, {"amount": 1250}),
        ({"quantity": (int, Field(1, validation_alias="count"))}, {"amount": 1250, "quantity": 2}),
        ({"count": Decimal}, {"amount": 1250, "count": Decimal(2)}),
        ({"quantity": (int, 1)}, "quantity"),
        ({"count": int, "note": str}, "note"),
        ({"count": UUID}, "count"),
    ],
    ids=["added", "removed", "aliased", "retyped", "renamed", "required", "incompatible"],
)
@pytest.mark.parametrize("channel", ["step", "dict", "model"])
def test_a_changed_model_keeps_its_values_or_names_the_field(define_bot, deploy_model, channel, fields, expected):
    data = {"amount": 125000, "count": 2}
    old_model = deploy_model(Charge, count=int)
    if channel == "step":
        stored, _ = checkpoint_serialization.serialize_value(old_model(**data))
    else:
        job = define_bot(old_model).delay(data if channel == "dict" else old_model(**data), **ACCOUNT_AND_KEY)
    new_model = deploy_model(Charge, **fields)

    def restore_value():
        if channel == "step":
            return checkpoint_serialization.deserialize_value(*stored)
        defined = define_bot(new_model)
        if engine.run_attempt(job) == "review":
            raise SerializationError(job.snapshot().detail)
        return defined.payloads[0]

    if isinstance(expected, str):
        with pytest.raises(SerializationError, match=expected):
            restore_value()
    else:
        restored = restore_value()
        assert (type(restored), dict(restored)) == (new_model, expected)
        assert isinstance(getattr(restored, "count", 0), fields.get("count", int))


def test_a_checkpoint_never_gets_a_different_default_in_each_replay(deploy_model):
    stored, _ = checkpoint_serialization.serialize_value(deploy_model(count=int)(count=1))
    deploy_model(count=int, reference=GENERATED)

    with pytest.raises(SerializationError, match="reference"):
        checkpoint_serialization.deserialize_value(*stored)


@pytest.mark.parametrize("is_model", [False, True], ids=["dict", "model"])
def test_another_version_keeps_generated_defaults_and_fixes_its_own(define_bot, is_model):
    first_model = create_model("First", __base__=Charge, lines=list[Line], reference=GENERATED)
    second_line = create_model("SecondLine", sku=str, line_id=GENERATED, count=(int, 1))
    second_model = create_model(
        "Second", __base__=Charge, lines=list[second_line], reference=GENERATED, batch_id=GENERATED
    )
    first, data = define_bot(first_model), {"amount": 125000, "lines": [{"sku": "A1"}]}
    job = first.delay(first_model(**data) if is_model else data, **ACCOUNT_AND_KEY)
    engine.run_attempt(job)
    second = define_bot(second_model, version=2)
    define_bot(create_model("Third", amount=float, currency=str), version=3)

    with pytest.raises(InvalidPayload, match="currency"):
        operations.retry_job(job.id, actor="test", version=3)
    operations.retry_job(job.id, actor="test", version=2)
    engine.run_attempt(job)
    engine.run_attempt(job)

    (before,), (after, again) = first.payloads, second.payloads
    assert (type(after), type(after.lines[0]), after) == (second_model, second_line, again)
    assert (after.amount, after.reference, after.lines[0].line_id) == (1250, before.reference, before.lines[0].line_id)


def test_a_dict_of_objects_moves_to_a_version_that_takes_a_model(define_bot):
    job = define_bot(dict).delay({"when": models.MADRID_MORNING}, **ACCOUNT_AND_KEY)
    second = define_bot(create_model("Second", __base__=models.Booking, reference=GENERATED), version=2)
    operations.retry_job(job.id, actor="test", version=2)
    engine.run_attempt(job)
    engine.run_attempt(job)

    first_attempt, second_attempt = second.payloads
    assert (first_attempt.when.tzinfo, first_attempt) == (models.MADRID_MORNING.tzinfo, second_attempt)


CALLER = """
import botplatform
from tests.botplatform.sdk.codec import models

class Order(models.Order):
    pass

class GiftOrder(models.Order):
    count: int

import shop_bots
job = botplatform.submit("under_test", Order(sku="B2"), account="acme-shop", key=1)
for submit in (
    lambda: botplatform.submit("under_test", GiftOrder(count=1), account="acme-shop", key=2),
    lambda: job.signal("signal", {"value": GiftOrder(count=1)}),
):
    try:
        submit()
    except botplatform.InvalidPayload as error:
        print(error)
"""


def test_a_class_of_the_callers_script_is_never_imported_by_the_worker(define_bot, tmp_path, monkeypatch):
    defined = define_bot(Order)
    (tmp_path / "shop_bots.py").write_text(
        "import botplatform\nfrom tests.botplatform.sdk.codec.models import Order\n"
        "@botplatform.bot\ndef under_test(ctx, order: Order): ..."
    )
    (tmp_path / "caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    process = subprocess.run([sys.executable, tmp_path / "caller.py"], capture_output=True, text=True)

    payload_error, signal_error = process.stdout.splitlines()
    assert "count" in payload_error and "GiftOrder" in payload_error
    assert "value" in signal_error and "__main__" in signal_error
    engine.run_attempt(get_job(Job.objects.get().pk))
    assert ([(type(order), order.sku) for order in defined.payloads], "caller" in sys.modules) == (
        [(Order, "B2")],
        False,
    )


SCRIPT = """
import sys
import botplatform
from pydantic import BaseModel
from tests.botplatform.sdk.codec.models import Charge

class Payment(BaseModel):
    charge: Charge
    value: object

class Note(BaseModel):
    text: str

@botplatform.bot
def pay(ctx, payment: Payment) -> Payment:
    assert (type(payment), type(payment.value)) == (Payment, Note)
    return payment

if __name__ == "__main__":
    payment = Payment(charge=Charge(amount=125000), value=Note(text="a"))
    job = pay.delay(payment, account="acme-shop", key=1)
    if not job.created:
        assert job.get(timeout=0) == payment
"""


def test_a_script_that_defines_its_bot_and_models_is_also_the_workers_module(apply_manifest, tmp_path, monkeypatch):
    (tmp_path / "payments.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    importlib.import_module("payments")
    apply_manifest(authorization={"fields": ["charge", "value"]})

    subprocess.run([sys.executable, tmp_path / "payments.py"], check=True)
    assert engine.run_attempt(get_job(Job.objects.get().pk)) == "succeeded"
    subprocess.run([sys.executable, tmp_path / "payments.py"], check=True)
