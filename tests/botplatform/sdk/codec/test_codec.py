"""The codec that every channel uses, through `checkpoint_serialization`."""

import collections
import dataclasses
import enum
import json
import os
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path, PurePosixPath, PureWindowsPath
from time import gmtime
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

import pytest
import pytz
from dateutil import tz
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, HttpUrl, NameEmail, SecretStr

from botplatform.sdk.payloads import prepare_payload
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.request_json import build_payload_data
from botplatform.sdk.sent_fields import describe_sent_value
from botplatform.sdk.serialization import SerializationError
from botplatform.sdk.stored_payloads import restore_payload
from jobs.execution import checkpoint_serialization
from tests.botplatform.sdk.codec import models
from tests.botplatform.sdk.codec.models import Charge, Invoice, Page, Pair, Parcel, Statement, Status, Weight


def describe_value(value):
    """All that can be observed of a value, written independently of the codec."""
    if isinstance(value, BaseModel):
        state = [value.__dict__, value.model_extra, value.__pydantic_private__, value.model_fields_set]
    elif dataclasses.is_dataclass(value):
        state = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, set | frozenset):
        return type(value), Counter(repr(describe_value(item)) for item in value).total(), set(value)
    elif isinstance(value, dict | frozendict):
        state = [*value.keys(), *value.values(), repr(getattr(value, "default_factory", None))]
    elif isinstance(value, list | tuple | deque):
        state = [*value, getattr(value, "maxlen", None), getattr(value, "source", None)]
    else:
        return type(value), repr(value), value if isinstance(value, enum.Enum) else None
    return type(value), [describe_value(item) for item in state]


def build_statement(charge, value, total, margin, extra):
    return Statement(charge=charge, value=value, total=total, card="4111111111111111", margin=margin, note=extra)


TEXTS = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=8)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
ZONES = st.one_of(
    st.none(),
    st.sampled_from(["Europe/Madrid", "America/New_York", "Australia/Lord_Howe", "UTC"]).map(ZoneInfo),
    st.sampled_from([UTC, timezone(timedelta(hours=-3, minutes=-30)), timezone(timedelta(hours=1), "CET")]),
)
DECIMALS = st.decimals(allow_nan=False) | st.sampled_from(["1.10", "1E+3", "-0.00"]).map(Decimal)
KEYS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), FLOATS, TEXTS, st.just("$"), st.binary(max_size=8), DECIMALS),
    *(st.uuids(), st.dates(), st.times(timezones=ZONES), st.timedeltas(), st.fractions(), st.ip_addresses()),
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=ZONES),
    *(st.sampled_from(Status), st.integers(0, 7).map(models.Permission), TEXTS.map(models.Sku)),
    *(st.integers().map(models.Cents), TEXTS.map(Path), TEXTS.map(PureWindowsPath)),
)
COMPOSITE_KEYS = KEYS | st.tuples(KEYS, KEYS) | st.frozensets(KEYS, max_size=2) | st.builds(Weight, st.integers(), KEYS)
CHARGES = st.builds(Charge, amount=FLOATS) | st.builds(models.Refund, amount=FLOATS, cause=TEXTS)
LEAVES = st.one_of(
    *(KEYS, CHARGES, st.builds(Invoice, isPaid=st.booleans()), st.builds(Invoice), st.builds(bytearray, st.binary())),
    st.builds(models.Order, tags=st.sets(TEXTS, max_size=3)),
    st.lists(CHARGES, max_size=2).map(lambda charges: Page[Charge](items=charges)),
    *(st.lists(COMPOSITE_KEYS, max_size=3).map(container) for container in (set, frozenset, models.Labels, Counter)),
)


def build_containers(children):
    lists, dicts = st.lists(children, max_size=3), st.dictionaries(COMPOSITE_KEYS, children, max_size=3)
    return st.one_of(
        *(lists.map(container) for container in (list, tuple, deque, models.Batch)),
        *(dicts.map(container) for container in (dict, OrderedDict, models.Headers, frozendict)),
        st.dictionaries(TEXTS, children, max_size=3),
        st.builds(defaultdict, st.sampled_from([list, int, Decimal, None]), dicts),
        st.builds(deque, lists, st.integers(0, 5)),
        st.builds(models.Rows, lists, TEXTS),
        *(st.builds(Pair, children, children), st.builds(Parcel, children), st.builds(Weight, st.integers(), children)),
        st.builds(build_statement, CHARGES, children, st.integers() | TEXTS, st.integers(), children),
        lists.map(lambda items: Page(items=items)),
    )


VALUES = st.recursive(LEAVES, build_containers, max_leaves=8)
# Shrinking a failure of this recursive strategy exceeds the test timeout, which hides the failure.
SETTINGS = settings(
    max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)


@seed(20270108)
@SETTINGS
@given(VALUES)
def test_no_generated_value_is_changed_or_rejected(value):
    expected = describe_value(value)
    stored, first_run = checkpoint_serialization.serialize_value(value)

    assert (
        describe_value(first_run)
        == describe_value(checkpoint_serialization.deserialize_value(*stored))
        == describe_value(value)
        == expected
    )


def define_bot(payload_type):
    def run(ctx, payload): ...

    run.__annotations__ = {"payload": payload_type}
    return BotDefinition(run, "under_test", 1, 1, 1, (1, 1), 1)


class Envelope(BaseModel):
    value: Any


DICT_BOT, MODEL_BOT = define_bot(dict), define_bot(Envelope)


@seed(20270109)
@SETTINGS
@given(VALUES)
def test_no_generated_payload_is_changed(value):
    for bot, payload in (
        (DICT_BOT, {"value": value}),
        (MODEL_BOT, {"value": value}),
        (MODEL_BOT, Envelope(value=value)),
    ):
        prepared = prepare_payload(bot, payload)
        restored, metadata = restore_payload(bot, prepared.text, prepared.metadata)
        assert (describe_value(dict(restored)["value"]), metadata) == (describe_value(value), prepared.metadata)
        descriptions = (describe_sent_value(copy, bot.payload_type) for copy in (restored, prepared.value))
        assert len({json.dumps(description, sort_keys=True) for description in descriptions}) == 1

        try:
            request = json.dumps(build_payload_data(payload, bot))
        except SerializationError as error:
            assert error.path[0] == "value"
        else:
            assert describe_value(dict(bot.schema.validate_json(request))["value"]) == describe_value(value)


@pytest.mark.parametrize(
    "value",
    [
        *(HttpUrl("https://shop.example/a"), AnyUrl("ftp://shop.example"), NameEmail("A", "a@shop.example")),
        *(range(1, 9, 2), 1 + 2j, PurePosixPath("a/b"), SimpleNamespace(day=date(2027, 1, 4))),
        *(collections.UserDict(a=(1,)), collections.ChainMap({"a": 1}, {"a": 2}), time(2, 30, fold=1)),
        *(datetime(2027, 1, 4, tzinfo=zone) for zone in (tz.tzutc(), tz.tzoffset("EST", -18000), pytz.utc)),
        datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Madrid")),
        *(gmtime(0), date(2027, 1, 1).isocalendar(), Path(__file__).stat(), os.terminal_size((80, 24))),
        models.Booking(when="2027-01-04T09:00:00+01:00"),
        Page[dict[str, Charge | None]](items=[{"a": Charge(amount=100)}]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_library_value_is_unchanged(value):
    restored = checkpoint_serialization.deserialize_value(*checkpoint_serialization.serialize_value(value)[0])

    assert (type(restored), restored, repr(restored)) == (type(value), value, repr(value))


def test_a_struct_sequence_keeps_the_fields_that_are_not_items():
    stored, _ = checkpoint_serialization.serialize_value([gmtime(0), Path(__file__).stat()])
    epoch, file_status = checkpoint_serialization.deserialize_value(*stored)

    assert (epoch.tm_zone, file_status.st_mtime_ns) == (gmtime(0).tm_zone, Path(__file__).stat().st_mtime_ns)
    assert json.loads(stored.result)[0] == list(epoch)


def test_plain_json_has_no_metadata_and_other_json_is_readable():
    assert checkpoint_serialization.serialize_value({"a": [1, 2.5, None, "é"]})[0] == ('{"a":[1,2.5,null,"é"]}', "")
    assert (
        checkpoint_serialization.serialize_value([Charge(amount=125000), {"b", "a"} - {"b"}])[0].result
        == '[{"amount":1250.0},["a"]]'
    )


def build_cycle():
    cycle = []
    cycle.append(cycle)
    return cycle


@pytest.mark.parametrize(
    "value",
    [
        *(SecretStr("4111"), "4111\0", "4111\ud800", float("nan"), threading.Lock(), object(), build_cycle()),
        *(Decimal("NaN"), Decimal("sNaN4111"), sys.version_info),
        *(iter(["4111"]), defaultdict(lambda: 4111), pytz.timezone("CET").localize(datetime(2027, 1, 4))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_serialization_error_names_the_path_and_no_value(value):
    for container in (Parcel(value), {"value": value}):
        with pytest.raises(SerializationError, match=r"lines\[2\]\.value") as raised:
            checkpoint_serialization.serialize_value({"lines": [0, 1, container]})
        assert "4111" not in str(raised.value)


def test_a_serialization_error_omits_a_key_that_may_be_data():
    with pytest.raises(SerializationError) as raised:
        checkpoint_serialization.serialize_value({"customers": {"ana@shop.example": object()}})

    assert "customers" in str(raised.value) and "ana" not in str(raised.value)


def test_a_local_class_is_the_one_that_the_caller_defined():
    def define_and_restore(stored):
        class Colour(enum.Enum):
            RED = 1

        newer = stored and define_and_restore(None)
        return (
            checkpoint_serialization.deserialize_value(*stored) is Colour.RED and bool(newer)
            if stored
            else checkpoint_serialization.serialize_value(Colour.RED)[0]
        )

    assert define_and_restore(define_and_restore(None))


@pytest.mark.parametrize(
    ("result", "type_metadata", "expected"),
    [
        ('{"a":[1]}', "", {"a": [1]}),
        ('"1.10"', '"decimal:Decimal"', Decimal("1.10")),
        ('{"amount":1250.0}', '"tests.botplatform.sdk.codec.models:Charge"', Charge(amount=1250)),
        ("[1,2]", '"tests.botplatform.sdk.codec.models:Pair"', Pair(1, 2)),
        ('{"items":[1]}', f'"{Page[int].__module__}:Page[int]"', Page[int](items=[1])),
        (
            '{"1":["2027-01-04",[3]],"b":"open"}',
            '["dict", {"0": ["tuple", {"0": "datetime:date", "1": ["set", {}, {}]}, {}],'
            ' "1": "tests.botplatform.sdk.codec.models:Status"}, {"0": "builtins:int"}]',
            {1: (date(2027, 1, 4), {3}), "b": Status.OPEN},
        ),
    ],
)
def test_a_released_checkpoint_gives_what_its_first_run_got(result, type_metadata, expected):
    assert describe_value(checkpoint_serialization.deserialize_value(result, type_metadata)) == describe_value(expected)
