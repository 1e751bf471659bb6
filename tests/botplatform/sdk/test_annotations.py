"""Annotations are evaluated late, and only those that the platform needs."""

import decimal
import subprocess
import sys
from typing import TYPE_CHECKING

import pytest
from pydantic import BaseModel

from botplatform import ConfigurationError, bot
from jobs.execution import checkpoint_serialization
from tests.support import engine

if TYPE_CHECKING:
    from decimal import Decimal

    from botplatform import Context

type Counts = dict[str, int]


class Priced(BaseModel):
    amount: Decimal


class Receipt(BaseModel):
    id: int


def test_a_bot_may_be_defined_before_its_model_and_import_context_for_typing_only(apply_manifest):
    @bot
    def early(ctx: Context, payload: Later) -> Later:
        return payload

    class Later(BaseModel):
        sku: str

    apply_manifest()
    job = early.delay({"sku": "A1"}, account="acme-shop", key="1")
    engine.run_job(job)
    assert job.get() == Later(sku="A1")


def test_a_payload_may_be_annotated_with_an_alias(apply_manifest):
    @bot
    def counting(ctx, payload: Counts):
        return payload

    assert counting.definition.schema.validate_json('{"n": "2"}') == {"n": 2}


def run_with_undefined_field(ctx, payload: Priced): ...
def run_with_nested_undefined_field(ctx, payload: dict[str, Priced]): ...
def run_with_undefined_model(ctx, payload: Context): ...
def run_with_misspelled_type(ctx, payload: decimal.Decimel): ...


@pytest.mark.parametrize(
    ("fn", "name"),
    [
        (run_with_undefined_field, "Decimal"),
        (run_with_nested_undefined_field, "Decimal"),
        (run_with_undefined_model, "Context"),
        (run_with_misspelled_type, "Decimel"),
    ],
)
def test_a_payloads_type_that_cannot_be_found_is_named(apply_manifest, fn, name):
    with pytest.raises(ConfigurationError, match=f"{name}.*import it at run time"):
        bot(fn).definition.schema  # noqa: B018


def test_an_operators_result_gets_the_type_that_send_returns():
    def send(key: Context) -> Receipt: ...

    assert checkpoint_serialization.parse_as_return_type(send, '{"id": 1}') == Receipt(id=1)


def test_reading_every_name_as_freezegun_does_needs_no_django_setup():
    code = """
import os, sys
os.environ.clear()
import botplatform.client, botplatform.testing
for name, module in list(sys.modules.items()):
    if name.startswith("botplatform"):
        for attribute in dir(module):
            getattr(module, attribute)
"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
