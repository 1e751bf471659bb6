"""Records are the classes with named fields: pydantic models, dataclasses and named tuples."""

import dataclasses
import re
import typing
import zlib
from annotationlib import Format
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, Field
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from botplatform.sdk.codec import standard_types
from botplatform.sdk.codec.standard_types import cache_by_class

MISSING: Any = object()

# A class that moves to another module, or a function's address, is not a change of type.
_MODULE_OR_ADDRESS = re.compile(r"(?:(?:\w+|<locals>)\.)+(?=\w)| at 0x\w+")


class RecordField(NamedTuple):
    annotation: Any
    signature: str  # A checksum of the annotation.
    info: FieldInfo
    input_paths: list[list[Any]]  # Where validation may read it from JSON, in order of preference.
    output_name: str


@cache_by_class
def is_record(cls: type) -> bool:
    return (
        issubclass(cls, BaseModel)
        or (dataclasses.is_dataclass(cls) and standard_types.get_standard_base(cls) is object)
        or (issubclass(cls, tuple) and hasattr(cls, "_field_defaults"))
    )


@cache_by_class
def get_fields(cls: Any) -> dict[str, RecordField]:
    infos: dict[str, FieldInfo] = getattr(cls, "__pydantic_fields__", {})
    if issubclass(cls, BaseModel):
        return {name: _describe_field(name, info.annotation, info) for name, info in infos.items()}
    annotations = {}
    with suppress(Exception):  # Evaluating an annotation runs the user's code.
        annotations = typing.get_type_hints(cls, format=Format.FORWARDREF)
    if issubclass(cls, tuple):
        infos = {name: Field(cls._field_defaults.get(name, PydanticUndefined)) for name in cls._fields}
    else:
        infos = {field.name: infos.get(field.name) or _convert_field(field) for field in dataclasses.fields(cls)}
    return {name: _describe_field(name, annotations.get(name, Any), info) for name, info in infos.items()}


@cache_by_class
def get_signatures(cls: type) -> dict[str, str]:
    return {name: field.signature for name, field in get_fields(cls).items()}


def get_field_values(record: Any) -> dict[str, Any]:
    """The values of its fields, and any other attribute that is set on the instance."""
    attributes = standard_types.get_attributes(record)
    return dict(zip(record._fields, record, strict=True)) | attributes if isinstance(record, tuple) else attributes  # type: ignore[attr-defined]


def build_record(cls: Any, field_values: dict[str, Any]) -> Any:
    """Runs no validator, `__init__` or post-init hook. A model's remaining state is for the caller to set."""
    if issubclass(cls, tuple):
        field_values = dict(field_values)
        record = tuple.__new__(cls, [field_values.pop(name) for name in get_fields(cls)])
    else:
        record = object.__new__(cls)
    standard_types.set_attributes(record, field_values)
    return record


def has_generated_default(field: RecordField) -> bool:
    """Whether it has a `default_factory` other than the class of an empty container."""
    return field.info.default_factory not in (None, list, dict, set, frozenset, tuple)


def get_constant_default(field: RecordField) -> Any:
    """MISSING if the field is required or its default is generated."""
    if field.info.is_required() or has_generated_default(field):
        return MISSING
    return field.info.get_default(call_default_factory=True) if field.info.default_factory else field.info.default


def has_validators(cls: type) -> bool:
    """Whether building an instance of the record may change the values of its fields."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    return bool(
        (decorators and (decorators.field_validators or decorators.model_validators or decorators.validators))
        or getattr(cls, "__pydantic_post_init__", None)
        or hasattr(cls, "__post_init__")
        or any("Validator(" in repr((field.annotation, field.info.metadata)) for field in get_fields(cls).values())
    )


def find_field_data(field: RecordField, data: Any) -> Any:
    """The part of the JSON `data` that holds `field`, or MISSING."""
    if isinstance(data, dict):
        for path in (*field.input_paths, [field.output_name]):
            if (item := AliasPath(*path).search_dict_for_path(data)) is not PydanticUndefined:
                return item
    return MISSING


def _convert_field(field: dataclasses.Field[Any]) -> Any:
    if isinstance(field.default, FieldInfo):
        return field.default
    if field.default_factory is not dataclasses.MISSING:
        return Field(default_factory=field.default_factory)
    return Field(PydanticUndefined if field.default is dataclasses.MISSING else field.default)


def _describe_field(name: str, annotation: Any, info: FieldInfo) -> RecordField:
    alias = info.validation_alias or name
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    input_paths: list[list[Any]] = [choice.path if isinstance(choice, AliasPath) else [choice] for choice in choices]
    if [name] not in input_paths:
        input_paths.append([name])
    signature = f"{zlib.crc32(_MODULE_OR_ADDRESS.sub('', repr(annotation)).encode()):x}"
    return RecordField(annotation, signature, info, input_paths, info.serialization_alias or name)
