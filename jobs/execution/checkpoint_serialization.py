"""Saves a step's or an effect's result so that it is the same on the first run and on replay.

`type_metadata` is that of botplatform.sdk.codec: empty, or a JSON object. Release 0.1.0 stored a string or an array.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from botplatform.sdk import codec, serialization
from botplatform.sdk.annotations import resolve_annotation
from botplatform.sdk.codec import classes

_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class SerializedValue(NamedTuple):
    result: str
    type_metadata: str


def serialize_value(value: object) -> tuple[SerializedValue, Any]:
    """Returns the stored form, and the copy that a replay will return. Raises SerializationError."""
    encoded, restored = codec.copy_value(value)
    return SerializedValue(*encoded), restored


def deserialize_value(result: str, type_metadata: str, *, require_stable_defaults: bool = True) -> Any:
    """Raises SerializationError. `require_stable_defaults` rejects a new field with a generated default."""
    if not type_metadata or type_metadata.startswith("{"):
        return codec.decode_value(result, type_metadata, require_stable_defaults=require_stable_defaults)
    try:
        return _decode_released_value(json.loads(result), json.loads(type_metadata))
    except Exception as error:
        raise serialization.SerializationError(
            f"its type cannot be rebuilt from its JSON ({type(error).__name__})"
        ) from error


def parse_as_return_type(fn: Callable[..., Any], result: str) -> Any:
    """Parse the JSON that an operator entered as the return annotation of `fn`, or else as plain data."""
    with suppress(Exception):
        return TypeAdapter(resolve_annotation(fn, "return")).validate_json(result)
    return json.loads(result)


def _decode_released_value(data: Any, type_metadata: Any) -> Any:
    """In 0.1.0, `type_metadata` is a class's path or [container, {index: item's metadata}, {index: key's metadata}].

    It validates, as the first run under 0.1.0 did, so the replay gets the value that the first run got.
    """
    if isinstance(type_metadata, str):
        return _get_adapter(classes.find_class({"class": type_metadata})).validate_json(json.dumps(data), strict=False)
    container, metadata_by_item, metadata_by_key = type_metadata
    items = list(data.values() if container == "dict" else data)
    for index, item_metadata in metadata_by_item.items():
        items[int(index)] = _decode_released_value(items[int(index)], item_metadata)
    if container != "dict":
        return _COLLECTIONS[container](items)
    names = list(data)
    for index, item_metadata in metadata_by_key.items():
        names[int(index)] = _decode_released_value(names[int(index)], item_metadata)
    return dict(zip(names, items, strict=True))


@lru_cache(maxsize=256)
def _get_adapter(cls: type) -> TypeAdapter[Any]:
    return TypeAdapter(cls)
