"""The JSON that the HTTP client sends for a payload or a signal. The API accepts no type metadata."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter, ValidationError

from botplatform.sdk import codec, sent_fields, serialization
from botplatform.sdk.codec import conversion, records, rendering, traversal
from botplatform.sdk.codec.encoder import ValueEncoder
from botplatform.sdk.codec.standard_types import COLLECTIONS, MAPPINGS, cache_by_class, get_standard_base
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.serialization import SerializationError

_CHANGED_MESSAGE = "the server would build a different value from its JSON; send a dict of the input that builds it"


def require_plain(value: Any) -> None:
    """For data that no schema converts back from JSON."""
    if not traversal.is_plain(value):
        ValueEncoder(value)
        path = traversal.find_path(value, _is_not_json) or ()
        raise SerializationError("over HTTP it would arrive as another type; convert it to plain JSON data", *path)


def build_payload_data(payload: Any, bot: BotDefinition | None) -> Any:
    """Plain JSON data from which the server builds `payload`. `bot` is None if the caller has only its name."""
    if traversal.is_plain(payload):
        return payload
    ValueEncoder(payload, may_omit=isinstance(payload, BaseModel))
    # A model's defaults are left out if possible: an authorization lists the fields that callers may send.
    data = _convert_record(payload, (True, False)) if isinstance(payload, BaseModel) else _convert_value(payload)
    if bot and not isinstance(payload, BaseModel):
        expected = actual = None
        with suppress(ValueError):  # The server reports an invalid payload.
            expected, actual = (
                conversion.validate_objects(bot.schema, payload),
                bot.schema.validate_json(json.dumps(data)),
            )
        if (path := traversal.find_difference(expected, actual, types_only=True)) is not None:
            raise SerializationError("over HTTP it would arrive as another type; convert it to plain JSON data", *path)
    elif bot and bot.payload_type is dict:
        require_plain(payload.model_dump(by_alias=True, round_trip=True, warnings=False))
    elif bot and bot.payload_type in type(payload).__mro__[1:]:
        undeclared_names = payload.model_fields_set - records.get_fields(bot.payload_type).keys()
        if undeclared_names:
            raise SerializationError(
                f"the server builds a {bot.payload_type.__name__}, which lacks this field", min(undeclared_names)
            )
    return data


def list_generated_paths(payload: Any, data: Any) -> list[list[str | int]]:
    """The paths in `data` of the values that a model's `default_factory` produced. The server does not compare them."""
    if data is payload:  # Plain JSON data has no models.
        return []
    return [
        list(location.path)
        for location in sent_fields.iterate_field_locations(payload, data)
        if location.path[-1] in location.container and sent_fields.is_generated(location)
    ]


def _is_not_json(value: Any) -> bool:
    if type(value) is dict:
        return any(type(key) is not str for key in value)
    return type(value) is not list and type(value) not in traversal.PRIMITIVES


def _convert_value(value: Any, exclude_unset: bool | None = None) -> Any:
    """With `exclude_unset` not None, an enclosing record is being written by its fields' validation aliases."""
    if traversal.has_time_zone_rules(value):
        raise SerializationError(
            "JSON carries only a UTC offset; convert it to UTC, and send the zone's name in another field"
        )
    base = get_standard_base(type(value))
    if records.is_record(type(value)) and base is not tuple:
        if exclude_unset is None:  # Defaults first: the server may need one, such as a union's discriminator.
            return _convert_record(value, (False, True))
        return _build_input_data(value, exclude_unset)
    if base not in COLLECTIONS and base not in MAPPINGS:
        return json.loads(serialization.to_json(value))
    items = []
    for label, child in traversal.list_children(value)[: len(value)]:
        try:
            items.append(_convert_value(child, exclude_unset))
        except SerializationError as error:
            raise error.add_prefix(label) from None
    if base in MAPPINGS:
        keys = json.loads(serialization.to_json(dict.fromkeys(value)))
        if len(keys) < len(items):
            raise SerializationError("two of its keys have the same JSON form")
        return dict(zip(keys, items, strict=True))
    return sorted(items, key=traversal.dump_canonical_json) if base in (set, frozenset) else items


def _convert_record(record: Any, exclude_unset_order: tuple[bool, bool]) -> Any:
    """The first candidate from which validation builds an equal record."""
    path: traversal.FieldPath | None = ()
    for data in _iterate_candidates(record, exclude_unset_order):
        traversal.sort_set_arrays(record, data)
        try:
            path = traversal.find_difference(
                record, _get_adapter(type(record)).validate_json(codec.dump_plain_json(data))
            )
        except ValidationError as error:
            path = error.errors()[0]["loc"]
        except ValueError as error:
            path = error.path if isinstance(error, SerializationError) else ()
        if path is None:
            return data
    ValueEncoder(record)  # A more specific cause, such as a Secret field.
    raise SerializationError(_CHANGED_MESSAGE, *path or ())


def _iterate_candidates(record: Any, exclude_unset_order: tuple[bool, bool]) -> Iterator[Any]:
    """The record as its serializer writes it, then by its fields' validation aliases."""
    if exclude_unset_order[0]:
        yield sent_fields.build_sent_data(record, type(record))
        yield _add_generated_defaults(record, sent_fields.build_sent_data(record, type(record)))
    for exclude_unset in exclude_unset_order:
        yield rendering.render_value(record, exclude_unset=exclude_unset)
    for exclude_unset in exclude_unset_order:
        yield _build_input_data(record, exclude_unset)


def _add_generated_defaults(record: Any, data: Any) -> Any:
    """Without them the server would generate other values."""
    for location in list(sent_fields.iterate_field_locations(record, data)):
        if sent_fields.is_generated(location):
            value = rendering.render_value(getattr(location.record, location.name))
            location.container.setdefault(str(location.path[-1]), value)
    return data


def _build_input_data(record: Any, exclude_unset: bool) -> Any:
    if isinstance(record, RootModel):
        return _convert_value(record.root, exclude_unset)
    data = _convert_value(getattr(record, "__pydantic_extra__", None) or {}, exclude_unset)
    field_values = records.get_field_values(record)
    for name, field in records.get_fields(type(record)).items():
        is_unset = isinstance(record, BaseModel) and name not in record.model_fields_set
        if name in field_values and not (exclude_unset and is_unset):
            try:
                data = _insert_at(data, field.input_paths[0], _convert_value(field_values[name], exclude_unset))
            except SerializationError as error:
                raise error.add_prefix(name) from None
    return data


def _insert_at(container: Any, path: list[Any], item: Any) -> Any:
    if not path:
        return item
    key, *remaining_path = path
    if isinstance(key, int):
        items = container if isinstance(container, list) else []
        items += [None] * (max(key + 1, -key) - len(items))
        items[key] = _insert_at(items[key], remaining_path, item)
        return items
    members = container if isinstance(container, dict) else {}
    members[key] = _insert_at(members.get(key), remaining_path, item)
    return members


@cache_by_class
def _get_adapter(cls: type) -> TypeAdapter[Any]:
    return TypeAdapter(cls)
