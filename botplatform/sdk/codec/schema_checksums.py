"""Checksums of a payload type's constraints, validators and defaults. They are the same in each process.

A validator's checksum covers its bytecode and the immutable values of its closure, but not the globals that it reads.
"""

import hashlib
import inspect
import sys
import typing
from annotationlib import Format
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from botplatform.sdk.codec import records, standard_types, traversal

_MAX_DEPTH = 30
_VALUE_CONFIG_PREFIXES = ("str_", "allow_inf_nan", "use_enum_values")  # The options that apply to a field's value.


class RecordRules(NamedTuple):
    validators: list[str]  # One checksum for each validator or hook that receives the whole record.
    fields: dict[str, str]  # By field name: its type, constraints and validators.
    defaults: dict[str, str]  # By field name: its constant default.


def compute_schema_checksum(annotation: Any) -> str:
    """Covers `annotation` and each record class that it refers to."""
    describer = _Describer()
    descriptions = [describer.describe_object(annotation)]
    for cls in describer.record_classes:  # The list grows while it is iterated.
        descriptions += [get_record_rules(cls), describer.describe_object(getattr(cls, "model_config", None))]
        descriptions += [describer.describe_object(field.info) for field in records.get_fields(cls).values()]
        descriptions.append(describer.describe_object(_get_annotations(cls)))
    return _hash_description(descriptions, 8)


def compute_checksum(value: Any) -> str:
    """Of an annotation, a validator or a default. It does not cover the fields of record classes."""
    return _hash_description(_Describer().describe_object(value), 4)


@standard_types.cache_by_class
def get_record_rules(cls: Any) -> RecordRules:
    fields, annotations = records.get_fields(cls), _get_annotations(cls)
    record_validators: list[Any] = []
    field_validators: list[Any] = []
    if decorators := getattr(cls, "__pydantic_decorators__", None):
        record_validators += [item.func for item in (decorators.model_validators | decorators.root_validators).values()]
        field_validators += [*decorators.field_validators.values(), *decorators.validators.values()]
    for hook in (getattr(cls, "model_post_init", None), getattr(cls, "__post_init__", None)):
        if hook and not inspect.unwrap(hook).__module__.startswith("pydantic."):
            record_validators.append(inspect.unwrap(hook))
    config = getattr(cls, "model_config", {})
    value_config = {option: config[option] for option in config if option.startswith(_VALUE_CONFIG_PREFIXES)}
    field_checksums, default_checksums = {}, {}
    for name, field in fields.items():
        validators = [
            (validator.func, validator.info.mode)
            for validator in field_validators
            if {name, "*"}.intersection(validator.info.fields)
        ]
        field_checksums[name] = compute_checksum([annotations[name], field.info.metadata, validators, value_config])
        if (default := records.get_constant_default(field)) is not records.MISSING:
            default_checksums[name] = compute_checksum(default)
    return RecordRules(list(map(compute_checksum, record_validators)), field_checksums, default_checksums)


def _get_annotations(cls: type) -> dict[str, Any]:
    """Unlike `RecordField.annotation`, these include the `Annotated` metadata of a dataclass's fields."""
    hints = {} if issubclass(cls, BaseModel) else _get_type_hints(cls)
    return {name: hints.get(name, field.annotation) for name, field in records.get_fields(cls).items()}


def _get_type_hints(cls: type) -> dict[str, Any]:
    with suppress(Exception):  # Evaluating an annotation runs the user's code.
        return typing.get_type_hints(cls, include_extras=True, format=Format.FORWARDREF)
    return {}


def _hash_description(description: Any, byte_count: int) -> str:
    return hashlib.blake2b(traversal.dump_canonical_json(description).encode(), digest_size=byte_count).hexdigest()


def _is_immutable(value: Any) -> bool:
    is_scalar = standard_types.get_standard_base(type(value)) in standard_types.SCALARS
    return is_scalar or isinstance(value, FunctionType | partial | type | Enum | tuple | frozenset)


class _Describer:
    """Converts an object to JSON data that has no memory address, line number or hash-dependent order."""

    def __init__(self) -> None:
        self.record_classes: list[type] = []
        self._ancestor_ids: set[int] = set()

    def describe_object(self, value: Any) -> Any:
        if type(value) in traversal.PRIMITIVES:
            return value
        if id(value) in self._ancestor_ids or len(self._ancestor_ids) > _MAX_DEPTH:
            return "recursive"
        self._ancestor_ids.add(id(value))
        try:
            parts = [self.describe_object(part) for part in self._list_parts(value)]
        finally:
            self._ancestor_ids.remove(id(value))
        return sorted(parts, key=traversal.dump_canonical_json) if isinstance(value, set | frozenset) else parts

    def _list_parts(self, value: Any) -> list[Any]:
        if origin := typing.get_origin(value):
            return [origin, *typing.get_args(value)]
        match value:
            case type():
                return self._list_class_parts(value)
            case typing.TypeAliasType():
                return [value.__value__]
            case typing.NewType():
                return [value.__supertype__]
            case typing.TypeVar():
                return [value.__name__]
            case FieldInfo():
                aliases = (value.validation_alias, value.discriminator)
                return [value.metadata, value.default, value.default_factory, value.validate_default, *aliases]
            case FunctionType():
                return self._list_function_parts(value)
            case MethodType():
                return [value.__func__]
            case partial():
                return [value.func, value.args, value.keywords]
            case CodeType():
                return [value.co_code.hex(), value.co_consts, value.co_names]
            case Enum():
                return [value.name, value.value]
            case dict():
                return list(value.items())
            case list() | tuple() | set() | frozenset():
                return list(value)
        if scalar := standard_types.SCALARS.get(standard_types.get_standard_base(type(value))):
            with suppress(ValueError):  # A ZoneInfo without a key has no state.
                return [type(value).__name__, scalar.get_state(value)]
        if inspect.isroutine(value):
            return [getattr(value, "__qualname__", "")]
        attributes = standard_types.get_attributes(value)
        return [type(value).__name__, *(item for item in attributes.items() if not item[0].startswith("__"))]

    def _list_class_parts(self, cls: Any) -> list[Any]:
        if records.is_record(cls):
            if cls not in self.record_classes:
                self.record_classes.append(cls)
            return ["record", self.record_classes.index(cls)]
        if issubclass(cls, Enum):
            return list(cls)
        if hasattr(cls, "__required_keys__"):  # A TypedDict.
            return [_get_type_hints(cls), cls.__required_keys__]
        return [cls.__name__]

    def _list_function_parts(self, function: FunctionType) -> list[Any]:
        closure_values = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The cell is empty.
                if _is_immutable(cell.cell_contents):
                    closure_values.append(cell.cell_contents)
        package = (function.__module__ or "").partition(".")[0]
        # Upgrading Python or pydantic changes their bytecode, and is not a change of the schema.
        is_library = package in sys.stdlib_module_names or package == "pydantic"
        return [function.__qualname__ if is_library else function.__code__, function.__defaults__, closure_values]
