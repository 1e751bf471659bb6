"""Applies a changed schema to a payload that was submitted as Python objects.

Its original input is not stored, and an unchanged validator must not transform a value twice. So only the fields whose
rules have changed are validated, on a copy, and the payload is rejected if that fails or changes them.
"""

from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter, ValidationError

from botplatform.sdk.codec import conversion, records, schema_checksums, standard_types, traversal
from botplatform.sdk.codec.schema_checksums import RecordRules
from botplatform.sdk.serialization import SerializationError

_CHANGED_MESSAGE = "its validation has changed, and would change the stored value; submit the payload under a new key"


def replace_constant_defaults(record: Any, stored_rules: RecordRules) -> None:
    """Give each unset field that still holds its old constant default the current default."""
    if not isinstance(record, BaseModel):  # Other records do not track which fields were set.
        return
    for name, field in records.get_fields(type(record)).items():
        if name in record.model_fields_set or name not in vars(record) or name not in stored_rules.defaults:
            continue
        if schema_checksums.compute_checksum(vars(record)[name]) != stored_rules.defaults[name]:
            continue
        if field.info.is_required():
            raise SerializationError(f"{type(record).__name__} now requires this field, which was not set", name)
        default = field.info.get_default(call_default_factory=True, validated_data=vars(record))
        standard_types.set_attributes(record, {name: default})


def check_changed_rules(record: Any, stored_rules: RecordRules) -> None:
    """Raises SerializationError if a rule that `stored_rules` lacks rejects or changes `record`."""
    rules = schema_checksums.get_record_rules(type(record))
    field_values = {name: value for name, value in records.get_field_values(record).items() if name in rules.fields}
    has_new_validator = not set(rules.validators) <= set(stored_rules.validators)
    set_names = record.model_fields_set if isinstance(record, BaseModel) else stored_rules.fields.keys()
    changed_names = [
        name
        for name in field_values
        if has_new_validator or (name in set_names and rules.fields[name] != stored_rules.fields.get(name))
    ]
    if not changed_names:
        return
    # pydantic does not validate a constant default, which may not match its field's type.
    input_values = {
        name: value
        for name, value in field_values.items()
        if name in set_names or schema_checksums.compute_checksum(value) != rules.defaults.get(name)
    }

    def validate_copy() -> Any:
        data = deepcopy(record.root if isinstance(record, RootModel) else input_values)
        return TypeAdapter(type(record)).validate_python(data, strict=False, by_alias=False, by_name=True)

    is_whole_record = has_new_validator or isinstance(record, RootModel)
    copy = _run_validation(validate_copy, () if is_whole_record else rules.fields.keys() - changed_names)
    if copy is not None:
        copied_values = records.get_field_values(copy)
        for name in changed_names:
            _check_unchanged(field_values[name], copied_values.get(name), name)


def check_dict_payload(schema: TypeAdapter[Any], payload: Any) -> None:
    """For a bot whose `dict` or TypedDict annotation has changed."""
    _check_unchanged(payload, _run_validation(lambda: conversion.validate_objects(schema, deepcopy(payload))))


def _run_validation(validate: Callable[[], Any], ignored_names: Collection[str] = ()) -> Any:
    """Returns None if only fields in `ignored_names` fail: an unchanged validator may reject its own output."""
    try:
        return validate()
    except ValidationError as error:
        for problem in error.errors(include_input=False, include_url=False):
            if not problem["loc"] or problem["loc"][0] not in ignored_names:
                raise SerializationError(problem["msg"], *problem["loc"]) from None
        return None
    except Exception as error:  # Its text may quote the value.
        raise SerializationError(f"its validation has changed, and raises {type(error).__name__}") from None


def _check_unchanged(stored_value: Any, validated_value: Any, *prefix: str) -> None:
    if (path := traversal.find_difference(stored_value, validated_value)) is not None:
        raise SerializationError(_CHANGED_MESSAGE, *prefix, *path)
