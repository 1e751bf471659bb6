"""Restores a stored value equal and with the same type, or raises SerializationError with the field's path.

The stored form is two texts. The JSON is for people, the API and Celery. The metadata is empty for plain JSON data;
otherwise it holds the exact state of each object, from which the value is rebuilt without running any validator.
"""

import json
from typing import Any, NamedTuple

from botplatform.sdk import serialization
from botplatform.sdk.codec import rendering, traversal
from botplatform.sdk.codec.decoder import ValueDecoder
from botplatform.sdk.codec.encoder import ValueEncoder


class EncodedValue(NamedTuple):
    text: str
    metadata: str


def encode_value(value: object) -> EncodedValue:
    if traversal.is_plain(value):
        return EncodedValue(dump_plain_json(value), "")
    metadata = ValueEncoder(value).dump_metadata()
    return EncodedValue(serialization.dump_json(rendering.render_value(value)), metadata)


def decode_value(text: str, metadata: str, *, require_stable_defaults: bool = False) -> Any:
    if not metadata:
        return json.loads(text)
    return ValueDecoder(json.loads(metadata), require_stable_defaults=require_stable_defaults).decode_root()


def copy_value(value: object) -> tuple[EncodedValue, Any]:
    """Return the stored form of `value`, and the copy that decoding it gives."""
    if traversal.is_plain(value):
        text = dump_plain_json(value)
        return EncodedValue(text, ""), json.loads(text)
    encoder = ValueEncoder(value)
    encoded = EncodedValue(serialization.dump_json(rendering.render_value(value)), encoder.dump_metadata())
    return encoded, ValueDecoder(json.loads(encoded.metadata), known_classes=encoder.classes).decode_root()


def dump_plain_json(value: object) -> str:
    try:
        return serialization.dump_json(value)
    except serialization.SerializationError:
        ValueEncoder(value)  # Raises the same error with the field's path, unless the cause is the total size.
        raise
