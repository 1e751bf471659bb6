"""A stored payload under a model whose defaults, constraints or validators have changed."""

import json
import os
import subprocess
import sys
from dataclasses import make_dataclass
from datetime import date
from typing import Annotated, TypedDict

import pytest
from pydantic import AfterValidator, Field, create_model, field_validator, model_validator

from botplatform import InvalidPayload, PlatformUnavailable, get_job
from botplatform.sdk import registry
from jobs.lifecycle import enqueue, operations
from jobs.queries import newest_version
from tests.botplatform.sdk.codec.models import Charge
from tests.botplatform.sdk.codec.test_deploys import ACCOUNT_AND_KEY, GENERATED
from tests.support import engine

DATA = {"amount": 125000, "count": 500, "when": "2027-01-04"}


def create_purchase_model(currency="USD", count=int, **validators):
    fields = {"currency": (str, currency), "count": count, "when": date, "reference": GENERATED}
    return create_model("Purchase", __base__=Charge, __module__=__name__, __validators__=validators, **fields)


def limit_count(count):
    if count > 10:
        raise ValueError("count must be at most 10")
    return count


def limit_purchase(purchase):
    limit_count(purchase.count)
    return purchase


def build_payload(model, form):
    return {"json": DATA, "objects": DATA | {"when": date(2027, 1, 4)}, "model": model(**DATA)}[form]


STRICTER_MODELS = {
    "constraint": create_purchase_model(count=(int, Field(le=10))),
    "annotated validator": create_purchase_model(count=Annotated[int, AfterValidator(limit_count)]),
    "field validator": create_purchase_model(check=field_validator("count")(limit_count)),
    "model validator": create_purchase_model(check=model_validator(mode="after")(limit_purchase)),
}
each_form = pytest.mark.parametrize("form", ["json", "objects", "model"])


@each_form
@pytest.mark.parametrize("change", STRICTER_MODELS)
def test_a_stricter_model_rejects_a_stored_payload(define_bot, form, change):
    old_model = create_purchase_model()
    job = define_bot(old_model).delay(build_payload(old_model, form), **ACCOUNT_AND_KEY)
    define_bot(STRICTER_MODELS[change], version=2)
    with pytest.raises(InvalidPayload, match="count"):
        operations.retry_job(job.id, actor="test", version=2)

    del registry._bots["under_test"]
    redeployed = define_bot(STRICTER_MODELS[change])
    assert (engine.run_attempt(job), redeployed.payloads) == ("review", [])


@each_form
@pytest.mark.parametrize(("version", "currency"), [(1, "USD"), (2, "EUR")])
def test_only_another_version_replaces_a_constant_default(define_bot, form, version, currency):
    old_bot = define_bot(old_model := create_purchase_model())
    job = old_bot.delay(build_payload(old_model, form), **ACCOUNT_AND_KEY)
    engine.run_attempt(job)
    del registry._bots["under_test"]
    new_bot = define_bot(create_purchase_model("EUR", count=(int, Field(le=1000))), version=version)
    operations.retry_job(job.id, actor="test", version=version)
    engine.run_attempt(job)
    engine.run_attempt(job)

    assert list(map(dict, new_bot.payloads)) == [dict(old_bot.payloads[0]) | {"currency": currency}] * 2


@each_form
def test_a_new_transforming_validator_runs_on_json_and_rejects_objects(define_bot, form):
    old_model = create_purchase_model()
    job = define_bot(old_model).delay(build_payload(old_model, form), **ACCOUNT_AND_KEY)
    new_bot = define_bot(create_purchase_model(halve=field_validator("count")(lambda count: count // 2)), version=2)
    if form == "json":
        operations.retry_job(job.id, actor="test", version=2)
        engine.run_attempt(job)
        assert (new_bot.payloads[0].count, new_bot.payloads[0].amount) == (250, 1250)
    else:
        with pytest.raises(InvalidPayload, match="count"):
            operations.retry_job(job.id, actor="test", version=2)


def test_a_new_constraint_applies_inside_a_dataclass_and_a_dict(define_bot):
    for name, build_type in {
        "nested": lambda count: create_model("Outer", value=make_dataclass("Inner", [("count", count), ("day", date)])),
        "mapping": lambda count: TypedDict("Outer", {"value": dict[str, count | date]}),
    }.items():
        payload = {"value": {"count": 500, "day": date(2027, 1, 4)}}
        job = define_bot(build_type(int), name=name).delay(payload, **ACCOUNT_AND_KEY)
        define_bot(build_type(Annotated[int, Field(le=10)]), name=name, version=2)
        with pytest.raises(InvalidPayload, match="count"):
            operations.retry_job(job.id, actor="test", version=2)


@pytest.fixture
def find_stale_definition(define_bot, monkeypatch):
    """Looks up the bot as a process that has only version 1 does, while the workers have version 2."""

    def find_definition(old_model, new_model):
        define_bot(old_model)
        new_definition = define_bot(new_model, version=2).definition
        advertised = json.loads(json.dumps(newest_version.describe_submission(new_definition)))
        with monkeypatch.context() as patch:
            patch.setattr(newest_version, "_get_deployed_versions", lambda: {"under_test": {2: advertised}})
            patch.delitem(registry._bots["under_test"], 2)
            return newest_version.find_newest_definition("under_test")

    return find_definition


@pytest.mark.parametrize("new_model", [create_purchase_model("EUR"), *STRICTER_MODELS.values()])
def test_a_stale_process_does_not_submit_to_a_changed_model(find_stale_definition, new_model):
    with pytest.raises(PlatformUnavailable):
        find_stale_definition(create_purchase_model(), new_model)


def test_the_worker_validates_what_a_stale_process_accepted(find_stale_definition):
    def create_limited_model(limits):  # The schema checksum does not cover the contents of `limits`.
        return create_purchase_model(check=field_validator("count")(lambda count: limits[0](count)))

    definition = find_stale_definition(create_limited_model([int]), create_limited_model([limit_count]))
    (job,) = enqueue.enqueue_jobs(definition, [{"payload": DATA, **ACCOUNT_AND_KEY}])

    assert (definition.version, engine.run_attempt(get_job(job.id))) == (2, "review")


PRINT_CHECKSUM = """
from pydantic import create_model
from botplatform.sdk.codec.schema_checksums import compute_schema_checksum
from tests.botplatform.sdk.codec.models import Basket, Statement, Status, Weight

fields = {"tags": (set[str], set("abcdef")), "marker": (object, object())}
print(compute_schema_checksum(create_model("Outer", parts=Basket | Statement | Status | Weight, **fields)))
"""


def test_the_schema_checksum_is_the_same_in_each_process():
    command = [sys.executable, "-c", PRINT_CHECKSUM]

    assert len({subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1
