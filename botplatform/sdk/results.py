"""Gives a job's stored result the type that its bot returned, or is annotated to return."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from botplatform.sdk import codec
from botplatform.sdk.annotations import resolve_annotation
from botplatform.sdk.codec import conversion, rendering, traversal
from botplatform.sdk.codec.decoder import ValueDecoder
from botplatform.sdk.serialization import SerializationError

# Sent by the API in place of metadata that holds more than the result's JSON shows.
WITHHELD_METADATA = "withheld"


class ResultReader:
    def __init__(self, fn: Callable[..., Any]) -> None:
        self._fn = fn

    def read_result(self, data: Any, metadata: str, *, may_import: bool = True) -> Any:
        """`data` is the result's parsed JSON. Raises SerializationError if only a changed value can be built."""
        if not metadata:
            return data if self._matches_annotation(data) else self._validate_json(data)
        if metadata != WITHHELD_METADATA:
            with suppress(SerializationError):  # The caller may lack the class, or have another version of it.
                return self._convert_value(
                    ValueDecoder(json.loads(metadata), may_import=may_import).decode_root(self._annotation)
                )
        value = self._validate_json(data)
        rendered = rendering.render_value(value)
        for form in (rendered, data):
            traversal.sort_set_arrays(value, form)
        if (path := traversal.find_difference(data, _select_keys(rendered, data))) is not None:
            raise SerializationError("validating the result's JSON changes it", *path)
        return value

    @cached_property
    def _annotation(self) -> Any:
        with suppress(Exception):
            return resolve_annotation(self._fn, "return")
        return Any

    @cached_property
    def _adapter(self) -> TypeAdapter[Any] | None:
        if self._annotation is not Any:
            with suppress(Exception):
                adapter: TypeAdapter[Any] = TypeAdapter(self._annotation)
                adapter.rebuild()
                return adapter
        return None

    def _validate_json(self, data: Any) -> Any:
        with suppress(ValueError):  # An older version of the bot may have returned something else.
            return _restore_dropped_keys(data, self._adapter.validate_json(to_json(data))) if self._adapter else data
        return data

    def _convert_value(self, value: Any) -> Any:
        if self._adapter and not self._matches_annotation(value):
            with suppress(ValueError):
                return _restore_dropped_keys(value, conversion.validate_objects(self._adapter, value))
        return value

    def _matches_annotation(self, value: Any) -> bool:
        return self._adapter is None or conversion.matches_annotation(value, self._annotation)


def get_public_metadata(data: Any, metadata: str) -> str:
    """The metadata that the API may return. Excluded, private and masked fields never leave through it."""
    with suppress(SerializationError):
        if not metadata or rendering.is_fully_rendered(codec.decode_value("", metadata), json.loads(to_json(data))):
            return metadata
    return WITHHELD_METADATA


def _restore_dropped_keys(original: Any, converted: Any) -> Any:
    """Validation drops the keys that a TypedDict does not declare."""
    if type(original) is dict and type(converted) is dict:
        if converted.keys() <= original.keys():
            return original | {key: _restore_dropped_keys(original[key], item) for key, item in converted.items()}
        if len(converted) == len(original) and converted.keys().isdisjoint(original):  # The keys were converted.
            items = map(_restore_dropped_keys, original.values(), converted.values(), strict=True)
            return dict(zip(converted, items, strict=True))
    elif type(original) in (list, tuple) and type(converted) in (list, tuple) and len(original) == len(converted):
        return type(converted)(map(_restore_dropped_keys, original, converted, strict=True))
    return converted


def _select_keys(rendered: Any, data: Any) -> Any:
    """`rendered` without the keys that `data` lacks, which are defaults."""
    if isinstance(rendered, dict) and isinstance(data, dict):
        return {key: _select_keys(rendered[key], item) for key, item in data.items() if key in rendered}
    if isinstance(rendered, list) and isinstance(data, list) and len(rendered) == len(data):
        return list(map(_select_keys, rendered, data, strict=True))
    return rendered
