"""Walks a value, alone or beside its JSON form."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel

from botplatform.sdk.codec import records
from botplatform.sdk.codec.standard_types import COLLECTIONS, MAPPINGS, get_attributes, get_standard_base
from botplatform.sdk.serialization import MAX_JSON_DEPTH

FieldPath = tuple[str | int, ...]

PRIMITIVES = frozenset({str, int, float, bool, type(None)})

dump_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode

_FIELD_NAME = re.compile(r"[^\W\d][\w -]{0,63}")


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether JSON alone preserves `value`: it has only primitives, lists, and dicts with `str` keys."""
    cls = type(value)
    if cls is dict and depth < MAX_JSON_DEPTH:
        for key, item in value.items():
            if type(key) is not str or not (type(item) in PRIMITIVES or is_plain(item, depth + 1)):
                return False
        return True
    if cls is list and depth < MAX_JSON_DEPTH:
        return PRIMITIVES.issuperset(map(type, value)) or all(is_plain(item, depth + 1) for item in value)
    return cls in PRIMITIVES


def get_key_label(key: object, index: int) -> str | int:
    """A dict key in a path. One that does not look like a field's name may be data, so its index is used."""
    return str.__str__(key) if isinstance(key, str) and _FIELD_NAME.fullmatch(key) else index


def list_children(value: Any) -> list[tuple[str | int, Any]]:
    """The label and value of each field, item and attribute."""
    cls = type(value)
    if cls in PRIMITIVES or isinstance(value, Enum):
        return []
    if isinstance(value, BaseModel):
        extra, private = value.__pydantic_extra__ or {}, getattr(value, "__pydantic_private__", None) or {}
        return [*records.get_field_values(value).items(), *list_children(extra), *private.items()]
    if records.is_record(cls):
        return list(records.get_field_values(value).items())
    base = get_standard_base(cls)
    if base in MAPPINGS:
        labelled = [(get_key_label(key, index), item) for index, (key, item) in enumerate(base.items(value))]
        return [*labelled, *get_attributes(value).items()]
    if base in COLLECTIONS:
        return [*enumerate(base.__iter__(value)), *get_attributes(value).items()]
    return []


def find_path(value: Any, predicate: Callable[[Any], bool], depth: int = 0) -> FieldPath | None:
    """The path of the outermost part of `value` that satisfies `predicate`."""
    if predicate(value):
        return ()
    for label, child in list_children(value) if depth < MAX_JSON_DEPTH else ():
        if (path := find_path(child, predicate, depth + 1)) is not None:
            return (label, *path)
    return None


def has_time_zone_rules(value: Any) -> bool:
    """Whether it is a time whose ISO 8601 text, which has only a UTC offset, would lose its zone or `fold`."""
    if not isinstance(value, datetime | time):
        return False
    return bool(value.fold) or (value.tzinfo is not None and not isinstance(value.tzinfo.utcoffset(None), timedelta))


def find_difference(expected: Any, actual: Any, *, types_only: bool = False) -> FieldPath | None:
    """The path at which two values differ in type or value. Unlike `==`, it compares zones and exponents."""
    if type(expected) is not type(actual):
        return None if {type(expected), type(actual)} == {int, float} and expected == actual else ()
    if isinstance(expected, datetime | time):
        zones = [(item.tzinfo, item.fold) if has_time_zone_rules(item) else UTC for item in (expected, actual)]
        if zones[0] != zones[1]:
            return ()
    children, actual_children = list_children(expected), list_children(actual)
    has_keys = isinstance(expected, set | frozenset) or get_standard_base(type(expected)) in MAPPINGS
    if has_keys and set(map(type, expected)) != set(map(type, actual)):
        return ()
    if isinstance(expected, set | frozenset) or not (children or actual_children):
        is_equal = str(expected) == str(actual) if isinstance(expected, Decimal) else expected == actual
        return None if is_equal or types_only else ()
    if has_keys and not types_only and expected.keys() != actual.keys():
        return ()
    actual_by_label = dict(actual_children)
    for label, child in children:
        if (
            path := find_difference(child, actual_by_label.pop(label, records.MISSING), types_only=types_only)
        ) is not None:
            return (label, *path)
    return (next(iter(actual_by_label)),) if actual_by_label else None


def iterate_child_pairs(value: Any, data: Any) -> Iterator[tuple[Any, Any]]:
    """Each child of `value` with its part of the JSON `data`. A child that `data` lacks is skipped."""
    cls = type(value)
    if isinstance(value, RootModel):
        yield value.root, data
    elif isinstance(data, dict) and records.is_record(cls):
        field_values = records.get_field_values(value)
        for name, field in records.get_fields(cls).items():
            if name in field_values and (item := records.find_field_data(field, data)) is not records.MISSING:
                yield field_values[name], item
        yield from iterate_child_pairs(getattr(value, "__pydantic_extra__", None), data)
    elif isinstance(data, dict) and (base := get_standard_base(cls)) in MAPPINGS:
        if all(key in data for key in value):
            yield from ((item, data[key]) for key, item in base.items(value))
        elif len(value) == len(data):
            yield from zip(base.values(value), data.values(), strict=True)
    elif isinstance(data, list) and isinstance(value, set | frozenset):
        if len(set(map(type, value))) == 1:  # Their order is arbitrary, so one member stands for the type of all.
            yield from ((next(iter(value)), item) for item in data)
    elif isinstance(data, list) and get_standard_base(cls) in COLLECTIONS and len(value) == len(data):
        yield from zip(value, data, strict=True)


def iterate_set_arrays(value: Any, data: Any) -> Iterator[list[Any]]:
    """The arrays of the JSON `data` that stand for a set in `value`, innermost first."""
    if isinstance(data, dict | list):
        for child, item in iterate_child_pairs(value, data):
            yield from iterate_set_arrays(child, item)
        if isinstance(value, set | frozenset) and isinstance(data, list):
            yield data


def sort_set_arrays(value: Any, data: Any) -> None:
    """Make `data` independent of the hash seed."""
    for array in iterate_set_arrays(value, data):
        array.sort(key=dump_canonical_json)
