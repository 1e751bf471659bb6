"""Converts a value to its metadata: a table of classes, and a tree of nodes that refer to it.

A primitive, a list, and a dict whose keys are all `str` are their own nodes. Any other node is an object whose "$" is
an index into the table, with these members:

    state                           a scalar's state, or an enum member's value or name
    items, keys, maxlen, factory    a container's contents
    hidden                          the fields of a struct sequence that are not items
    fields, set, extra, private     a record's values; the last three only for a pydantic model
    attributes                      what a subclass or a plain class adds
"""

import json
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from pydantic import BaseModel, Secret, SecretBytes, SecretStr

from botplatform.sdk import serialization
from botplatform.sdk.codec import classes, records, standard_types
from botplatform.sdk.codec.traversal import PRIMITIVES, get_key_label
from botplatform.sdk.serialization import SerializationError

TAG = "$"
MAX_METADATA_LENGTH = 8 * serialization.MAX_JSON_BYTES

_MAX_INTEGER = 10**4300  # The default of sys.int_info.default_max_str_digits.
_dump_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class OmittedField(NamedTuple):
    name: str
    value: Any
    error: SerializationError


class ValueEncoder:
    """With `may_omit`, a field that cannot be encoded is listed in `omitted`, and the decoder must be given it."""

    def __init__(self, value: object, *, may_omit: bool = False) -> None:
        self.classes: list[Any] = []
        self.omitted: list[OmittedField] = []
        self._may_omit = may_omit
        self._class_indexes: dict[Any, int] = {}
        self._table: list[classes.ClassReference] = []
        self._open_record_ids: set[int] = set()
        self._root = self._encode_fields({"": value}, -1)[""] if may_omit else self._encode_node(value, 0)

    def build_metadata(self) -> dict[str, Any]:
        omitted = {"omitted": [field.name for field in self.omitted]} if self.omitted else {}
        return {"types": self._table, "value": self._root, **omitted}

    def dump_metadata(self, **members: Any) -> str:
        text = _dump_json(self.build_metadata() | members)
        if len(text) > MAX_METADATA_LENGTH:
            raise SerializationError(
                f"its type metadata has {len(text):,} characters; the limit is {MAX_METADATA_LENGTH:,}"
            )
        return text

    def _encode_node(self, value: Any, depth: int) -> Any:
        cls = type(value)
        if cls in PRIMITIVES:
            if self._may_omit and cls is float and not math.isfinite(value):  # A default such as `limit = inf`.
                return {TAG: self._register_class(float), "state": repr(value)}
            return _check_primitive(value)
        base = standard_types.get_standard_base(cls)
        if depth >= serialization.MAX_JSON_DEPTH and (
            base not in standard_types.SCALARS or depth > serialization.MAX_JSON_DEPTH + 5
        ):
            raise SerializationError(serialization.TOO_DEEP_MESSAGE)
        if cls is list:
            return self._encode_items(value, depth)
        if cls is dict and TAG not in value and all(type(key) is str for key in value):
            keys = self._encode_items(value, depth)
            return dict(zip(keys, self._encode_items(value.values(), depth, keys), strict=True))
        if isinstance(value, Enum):
            is_primitive = type(value.value) in PRIMITIVES
            members = {"state": _check_primitive(value.value)} if is_primitive else {"name": value.name}
        elif records.is_record(cls):
            members = self._encode_record(value, depth)
        else:
            members = self._encode_object(value, base, depth)
        return {TAG: self._register_class(cls), **members}

    def _encode_items(self, items: Iterable[Any], depth: int, keys: list[Any] | None = None) -> list[Any]:
        nodes: list[Any] = []
        try:
            for item in items:
                nodes.append(self._encode_node(item, depth + 1))
        except SerializationError as error:
            error.add_prefix(get_key_label(keys[len(nodes)], len(nodes)) if keys else len(nodes))
            raise
        return nodes

    def _encode_fields(self, field_values: dict[str, Any], depth: int) -> dict[str, Any]:
        nodes = {}
        for name, value in field_values.items():
            try:
                nodes[name] = self._encode_node(value, depth + 1)
            except SerializationError as error:
                error.add_prefix(*([name] if name else []))
                if not self._may_omit:
                    raise
                nodes[name] = {TAG: None, "omitted": len(self.omitted)}
                self.omitted.append(OmittedField(name, value, error))
        return nodes

    def _encode_record(self, record: Any, depth: int) -> dict[str, Any]:
        if id(record) in self._open_record_ids:
            raise SerializationError(serialization.TOO_DEEP_MESSAGE)
        self._open_record_ids.add(id(record))
        try:
            members: dict[str, Any] = {"fields": self._encode_fields(records.get_field_values(record), depth)}
            if isinstance(record, BaseModel):
                if record.__pydantic_fields_set__ != members["fields"].keys():
                    members["set"] = sorted(record.__pydantic_fields_set__)
                if record.__pydantic_extra__ is not None:
                    members["extra"] = self._encode_node(record.__pydantic_extra__, depth)
                if private := getattr(record, "__pydantic_private__", None):
                    members["private"] = self._encode_fields(private, depth)
            return members
        finally:
            self._open_record_ids.remove(id(record))

    def _encode_object(self, value: Any, base: Any, depth: int) -> dict[str, Any]:
        cls, attributes = type(value), standard_types.get_attributes(value)
        members: dict[str, Any] = {}
        if base is Decimal and value.is_nan() and not self._may_omit:
            raise SerializationError("it is a Decimal NaN, which does not equal itself")
        if base in standard_types.SCALARS:
            state = standard_types.SCALARS[base].get_state(value)
            try:
                members["state"] = self._encode_node(state, depth)
            except SerializationError as error:
                raise SerializationError(error.reason) from None
        elif base in standard_types.COLLECTIONS:
            members["items"] = self._encode_items(base.__iter__(value), depth)
            if base is deque:
                members["maxlen"] = value.maxlen
            elif hidden_fields := standard_types.get_hidden_struct_fields(value):
                members["hidden"] = self._encode_node(hidden_fields, depth)
        elif base in standard_types.MAPPINGS:
            keys = list(base.keys(value))
            members["keys"] = self._encode_items(keys, depth)
            members["items"] = self._encode_items(base.values(value), depth, keys)
            if base is defaultdict and value.default_factory is not None:
                members["factory"] = self._register_factory(value.default_factory)
        if cls is not base or base is object:
            _check_rebuildable(value, base, attributes)
        if attributes:
            try:
                nodes = self._encode_items(attributes.values(), depth, list(attributes))
            except SerializationError:
                if base is tzinfo:
                    raise SerializationError(f"its time zone is a {cls.__name__}; use zoneinfo.ZoneInfo") from None
                if base is object:
                    raise SerializationError(f"its type, {cls.__name__}, cannot be rebuilt from JSON") from None
                raise
            members["attributes"] = dict(zip(attributes, nodes, strict=True))
        return members

    def _register_factory(self, factory: Any) -> int:
        is_named = hasattr(factory, "__qualname__") and classes.find_class(classes.build_reference(factory)) is factory
        if not is_named:
            raise SerializationError(
                "its default_factory is not a class or a module-level function; convert it with dict()"
            )
        return self._register_class(factory)

    def _register_class(self, cls: Any) -> int:
        if (index := self._class_indexes.get(cls)) is None:
            index = self._class_indexes[cls] = len(self._table)
            self._table.append(_build_table_entry(cls))
            self.classes.append(cls)
        return index


@standard_types.cache_by_class
def _build_table_entry(cls: Any) -> classes.ClassReference:
    entry = classes.build_reference(cls)
    if isinstance(cls, type) and records.is_record(cls):
        entry["fields"] = records.get_signatures(cls)
        if bases := [base.__name__ for base in cls.__mro__[1:] if records.is_record(base) and base is not BaseModel]:
            entry["bases"] = bases
    return entry


def _check_primitive(value: Any) -> Any:
    cls = type(value)
    if cls is str:
        if not value.isprintable() and serialization.to_storable_text(value, len(value)) != value:
            raise SerializationError("it holds a NUL character or a lone surrogate")
    elif (cls is float and not math.isfinite(value)) or (cls is int and abs(value) >= _MAX_INTEGER):
        raise SerializationError("it holds NaN, an infinity or a number with thousands of digits")
    return value


def _check_rebuildable(value: Any, base: Any, attributes: dict[str, Any]) -> None:
    """A subclass or a plain class may keep state that Python cannot read, as an extension type does."""
    cls = type(value)
    if isinstance(value, Secret | SecretStr | SecretBytes):
        raise SerializationError(
            "a Secret field would be stored masked; keep secrets with the account, or give its value"
        )
    if isinstance(value, Iterator):
        raise SerializationError(
            f"it is an iterator ({cls.__name__}), which can be read only once; convert it with list()"
        )
    try:
        if scalar := standard_types.SCALARS.get(base):
            copy = scalar.build(cls, scalar.get_state(value))
        elif standard_types.is_struct_sequence(cls):
            copy = standard_types.build_struct_sequence(cls, list(value), {})
        else:
            copy = base.__new__(cls)
        standard_types.set_attributes(copy, attributes)
        is_rebuildable = base is tzinfo or (not scalar and base is not object) or bool(copy == value)
    except Exception:
        is_rebuildable = False
    if is_rebuildable and base is object and "<locals>" in cls.__qualname__:
        is_rebuildable = classes.find_class(classes.build_reference(cls)) is cls
    if not is_rebuildable:
        raise SerializationError(f"its type, {cls.__name__}, cannot be rebuilt from JSON")
