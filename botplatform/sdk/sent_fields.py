"""Separates what the caller set in a payload from its defaults. Authorization and idempotency apply to the former."""

import typing
from collections.abc import Iterator
from datetime import datetime, time
from enum import Enum
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, RootModel

from botplatform.sdk.codec import conversion, records, rendering, standard_types, traversal
from botplatform.sdk.codec.classes import get_qualified_name
from botplatform.sdk.codec.records import MISSING, RecordField
from botplatform.sdk.codec.standard_types import COLLECTIONS, MAPPINGS, SCALARS
from botplatform.sdk.codec.traversal import PRIMITIVES, FieldPath


class FieldLocation(NamedTuple):
    record: Any
    name: str
    field: RecordField
    container: dict[str, Any]  # The record's JSON object.
    path: FieldPath  # In the JSON. The last segment is the field's key, which `container` may lack.


def build_sent_data(payload: Any, annotation: Any) -> Any:
    """The JSON data of the fields that the caller set, and of the defaults that identify a record's class."""
    data = rendering.render_value(payload, exclude_unset=True)
    # An unrelated model is converted to the bot's type, so its class does not matter.
    is_converted = isinstance(payload, BaseModel) and annotation not in type(payload).__mro__
    _add_omitted_fields(payload, data, type(payload) if is_converted else annotation)
    return data


def describe_sent_value(value: Any, annotation: Any, ancestor_ids: tuple[int, ...] = ()) -> Any:
    """JSON data that differs for any two payloads that differ in more than generated defaults or the order of sets.

    Unlike the payload's JSON, it has types, time zones, and values before serializers. Use it only for keyed digests.
    """
    cls = type(value)
    if cls in PRIMITIVES:
        return value
    if id(value) in ancestor_ids:  # A private attribute may refer to an enclosing record.
        return {"ancestor": ancestor_ids.index(id(value))}
    ancestor_ids = (*ancestor_ids, id(value))
    if records.is_record(cls):
        return _describe_record(value, annotation, ancestor_ids)
    if isinstance(value, Enum):
        return {"type": _get_type_name(cls), "state": value.name or repr(value.value)}

    def describe_child(child: Any) -> Any:
        return describe_sent_value(child, annotation, ancestor_ids)

    base = standard_types.get_standard_base(cls)
    state: Any = None
    if isinstance(value, datetime | time) and not traversal.has_time_zone_rules(value):
        state = value.isoformat()  # Parsing gives another tzinfo class for the same UTC offset.
    elif base in SCALARS:
        state = describe_child(SCALARS[base].get_state(value))
    elif base in MAPPINGS:
        pairs = ([describe_child(key), describe_child(item)] for key, item in base.items(value))
        state = sorted(pairs, key=lambda pair: traversal.dump_canonical_json(pair[0]))
    elif base in COLLECTIONS:
        state = list(map(describe_child, base.__iter__(value)))
        if base in (set, frozenset):
            state.sort(key=traversal.dump_canonical_json)
    attributes = standard_types.get_attributes(value) | standard_types.get_hidden_struct_fields(value)
    return {
        "type": _get_type_name(cls),
        "state": state,
        "attributes": {name: describe_child(item) for name, item in attributes.items()},
    }


def iterate_field_locations(value: Any, data: Any, path: FieldPath = ()) -> Iterator[FieldLocation]:
    """Each field of each record in `value`, with its location in the JSON `data`. Members of sets are skipped."""
    if isinstance(value, RootModel):
        yield from iterate_field_locations(value.root, data, path)
    elif isinstance(data, dict) and records.is_record(type(value)):
        field_values = records.get_field_values(value)
        for name, field in records.get_fields(type(value)).items():
            key = next((keys[0] for keys in field.input_paths if len(keys) == 1 and keys[0] in data), field.output_name)
            if name in field_values:
                yield FieldLocation(value, name, field, data, (*path, key))
                yield from iterate_field_locations(field_values[name], data.get(key), (*path, key))
    elif isinstance(data, dict | list) and not isinstance(value, set | frozenset):
        keys = data if isinstance(data, dict) else range(len(data))
        key_by_item_id = {id(data[key]): key for key in keys}
        for child, item in traversal.iterate_child_pairs(value, data):
            yield from iterate_field_locations(child, item, (*path, key_by_item_id[id(item)]))


def is_generated(location: FieldLocation) -> bool:
    """Whether a `default_factory` produced the field's value. Only a pydantic model records that."""
    record, name, field = location[:3]
    return isinstance(record, BaseModel) and records.has_generated_default(field) and not is_set(record, name, field)


def is_set(model: BaseModel, name: str, field: RecordField) -> bool:
    """Whether the field was passed, assigned or mutated in place."""
    if name in model.model_fields_set:
        return True
    value = vars(model)[name]
    base = standard_types.get_standard_base(type(value))
    if not (base in COLLECTIONS or base in MAPPINGS or records.is_record(type(value))):
        return False  # It cannot be mutated in place, and assigning it would have marked it as set.
    first, second = (field.info.get_default(call_default_factory=True, validated_data=vars(model)) for _ in range(2))
    if type(first) is not type(value):
        return False
    return _is_mutated(value, first, second)


def is_literal_tag(field: RecordField) -> bool:
    """Whether the field is a `Literal` whose only value is its default, as a union's discriminator is."""
    is_literal = typing.get_origin(field.annotation) is Literal
    return is_literal and typing.get_args(field.annotation) == (field.info.default,)


def _is_mutated(value: Any, first_default: Any, second_default: Any) -> bool:
    """A part in which the two defaults differ is generated, so it is not compared."""
    if isinstance(value, BaseModel) and value.model_fields_set != getattr(first_default, "model_fields_set", None):
        return True
    if first_default == second_default:
        return bool(first_default != value)
    children, first_children, second_children = (
        dict(traversal.list_children(item)) for item in (value, first_default, second_default)
    )
    if first_children.keys() != second_children.keys():
        return len(children) != len(first_children)
    return children.keys() != first_children.keys() or any(
        _is_mutated(child, first_children[label], second_children[label]) for label, child in children.items()
    )


def _list_declared_classes(annotation: Any) -> list[type]:
    if isinstance(annotation, type):
        return [annotation] if records.is_record(annotation) else []
    return [cls for cls in conversion.iterate_classes(annotation) if records.is_record(cls)]


def _get_type_name(cls: type) -> str:
    """A standard type has no module in its name, because that changes between Python releases."""
    return cls.__name__ if cls in standard_types.STANDARD_TYPES else get_qualified_name(cls)


def _describe_record(record: Any, annotation: Any, ancestor_ids: tuple[int, ...]) -> dict[str, Any]:
    cls = type(record)
    fields, field_values = records.get_fields(cls), records.get_field_values(record)
    if isinstance(record, BaseModel):
        field_values = {
            name: value
            for name, value in field_values.items()
            if name not in fields or (is_set(record, name, fields[name]) and not is_literal_tag(fields[name]))
        }
        field_values |= record.__pydantic_extra__ or {}
        for name, value in (getattr(record, "__pydantic_private__", None) or {}).items():
            if not getattr(cls.__private_attributes__.get(name), "default_factory", None):
                field_values[name] = value
    return {
        # Without the name of the only declared class, the description survives renaming that class.
        "record": "" if _list_declared_classes(annotation) == [cls] else get_qualified_name(cls),
        "fields": {
            name: describe_sent_value(value, fields[name].annotation if name in fields else Any, ancestor_ids)
            for name, value in field_values.items()
        },
    }


def _add_omitted_fields(value: Any, data: Any, annotation: Any) -> None:
    """Add what pydantic leaves out: excluded fields, a subclass's, mutated defaults, and discriminators."""
    if not isinstance(data, dict | list) or isinstance(value, set | frozenset):
        return
    cls = type(value)
    if isinstance(value, RootModel):
        _add_omitted_fields(value.root, data, records.get_fields(cls)["root"].annotation)
        return
    if not (records.is_record(cls) and isinstance(data, dict)):
        for child, item in traversal.iterate_child_pairs(value, data):
            _add_omitted_fields(child, item, annotation)
        return
    is_model = isinstance(value, BaseModel)
    may_add_fields = is_model and not cls.__pydantic_decorators__.model_serializers
    field_values, declared_classes = records.get_field_values(value), _list_declared_classes(annotation)
    for name, field in records.get_fields(cls).items():
        if name not in field_values:
            continue
        child = field_values[name]
        if (may_add_fields and field.output_name not in data) and (
            is_set(value, name, field) or (declared_classes != [cls] and _is_tag(name, field, declared_classes))
        ):
            data[field.output_name] = rendering.render_value(child, exclude_unset=True)
        if type(child) not in PRIMITIVES:
            _add_omitted_fields(child, records.find_field_data(field, data), field.annotation)
    if is_model and value.__pydantic_extra__:
        _add_omitted_fields(value.__pydantic_extra__, data, Any)


def _is_tag(name: str, field: RecordField, declared_classes: list[type]) -> bool:
    """Whether the field's default distinguishes its class from another that the annotation allows."""
    default = records.get_constant_default(field)
    other_fields = (records.get_fields(cls).get(name) for cls in declared_classes)
    return is_literal_tag(field) or (
        default is not MISSING
        and any(other and records.get_constant_default(other) not in (MISSING, default) for other in other_fields)
    )
