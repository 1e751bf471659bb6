"""A payload is validated once, when it is submitted. Each attempt rebuilds that value from its metadata.

Its JSON holds only what the caller sent: an authorization's `fields` apply to that.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from botplatform.sdk import codec, registry, sent_fields, serialization
from botplatform.sdk.codec import classes, conversion, records, schema_checksums, standard_types, traversal
from botplatform.sdk.codec.decoder import ValueDecoder
from botplatform.sdk.codec.encoder import ValueEncoder
from botplatform.sdk.errors import InvalidPayload
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.serialization import SerializationError

# Prefixes of the core schema types that may reject their own output.
_TRANSFORMING_SCHEMAS = ("function-", "json'")


class PreparedPayload(NamedTuple):
    text: str
    metadata: str
    data: Any  # The parsed `text`.
    value: Any  # What the bot will get.
    has_sets: bool
    is_from_json: bool  # The caller passed plain JSON data.


def prepare_payload(bot: BotDefinition, payload: Any) -> PreparedPayload:
    """Raises InvalidPayload."""
    try:
        if traversal.is_plain(payload):
            text = codec.dump_plain_json(payload)
            value = validate_json(bot, text)
            encoder = encode_validated(bot, value, text)
            metadata = dump_metadata(bot, encoder, is_from_json=True)
            return PreparedPayload(text, metadata, json.loads(text), value, _has_sets(encoder), is_from_json=True)
        return _prepare_objects(bot, payload)
    except SerializationError as error:
        raise InvalidPayload(f"The payload cannot be stored: {error}.") from None


def validate_json(bot: BotDefinition, text: str) -> Any:
    with _explain_validation_errors(bot):
        return bot.schema.validate_json(text)


def encode_validated(bot: BotDefinition, value: Any, text: str) -> ValueEncoder | None:
    """None if the JSON `text` alone gives `value`.

    A field that cannot be stored, such as a SecretStr, is omitted if validating `text` gives it again.
    """
    if type(value) is dict and traversal.is_plain(value) and (bot.payload_type is dict or value == json.loads(text)):
        return None
    encoder = ValueEncoder(value, may_omit=True)
    if encoder.omitted:
        rebuilt = []
        with suppress(InvalidPayload):
            rebuilt = ValueEncoder(validate_json(bot, text), may_omit=True).omitted
        for index, field in enumerate(encoder.omitted):
            other = rebuilt[index] if len(rebuilt) == len(encoder.omitted) else None
            if not (other and other.name == field.name and _is_equivalent(field.name, field.value, other.value)):
                raise field.error
    return encoder


def dump_metadata(bot: BotDefinition, encoder: ValueEncoder | None, *, is_from_json: bool) -> str:
    """Also records the code that validated the payload, so that `restore_payload` can detect a change."""
    if encoder is None:
        return ""
    schema = [bot.code_version or bot.version, bot.schema_checksum]
    if is_from_json:
        return encoder.dump_metadata(schema=schema, is_from_json=True)
    rules = {
        index: schema_checksums.get_record_rules(cls)
        for index, cls in enumerate(encoder.classes)
        if isinstance(cls, type) and records.is_record(cls)
    }
    return encoder.dump_metadata(schema=schema, annotation=bot.annotation_checksum, rules=rules)


def check_importable(metadata: str, annotation: Any = Any) -> None:
    """Raises SerializationError if the value needs a class of the caller's script, which no worker imports."""
    if '"script":' in metadata:
        bot_modules = {bot.fn.__module__ for bot in registry.list_bots()}
        parsed = json.loads(metadata)
        if bot_modules.isdisjoint({"__main__", classes.get_script_module_name()}):
            ValueDecoder(parsed, omitted_values=parsed.get("omitted", ()), may_use_main=False).decode_root(annotation)


@contextmanager
def _explain_validation_errors(bot: BotDefinition, *prefix: str | int) -> Iterator[None]:
    """The error names fields, and never quotes a value."""
    try:
        yield
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, (*prefix, *problem['loc']))) or 'payload'}: {problem['msg']}"
            for problem in error.errors(include_input=False, include_url=False)[:10]
        ]
        raise InvalidPayload(f"The payload does not fit bot {bot.name}. {'; '.join(problems)}.") from None


def _prepare_objects(bot: BotDefinition, payload: Any) -> PreparedPayload:
    is_validated = isinstance(payload, BaseModel) and bot.payload_type in type(payload).__mro__
    input_encoder = ValueEncoder(payload, may_omit=is_validated)
    data = sent_fields.build_sent_data(payload, bot.payload_type)
    if _has_sets(input_encoder):
        traversal.sort_set_arrays(payload, data)
    text = serialization.dump_json(data)
    if is_validated:
        check_field_values(bot, payload)
        value = payload
    else:
        value = _validate_objects(bot, payload, input_encoder)
    encoder = input_encoder if is_validated and not input_encoder.omitted else encode_validated(bot, value, text)
    metadata = dump_metadata(bot, encoder, is_from_json=False)
    check_importable(metadata, bot.payload_type)
    return PreparedPayload(
        text, metadata, data, value, _has_sets(encoder) or _has_sets(input_encoder), is_from_json=False
    )


def _validate_objects(bot: BotDefinition, payload: Any, encoder: ValueEncoder) -> Any:
    """For a dict that contains objects, or a model that is not the bot's."""
    copy = ValueDecoder(encoder.build_metadata(), known_classes=encoder.classes).decode_root()
    source = copy.model_dump(by_alias=True, round_trip=True, warnings=False) if isinstance(copy, BaseModel) else copy
    with _explain_validation_errors(bot):
        value = conversion.validate_objects(bot.schema, source)
    if isinstance(payload, BaseModel) and isinstance(value, BaseModel) and records.has_validators(type(payload)):
        for name, item in payload:
            other = getattr(value, name, item)
            if (type(item) is type(other) or traversal.is_plain(item)) and item != other:
                raise SerializationError(
                    f"validating it again as {type(value).__name__} changes it; submit that class", name
                )
    # pydantic runs a model validator on an instance too.
    path = traversal.find_difference(payload, copy)
    if path is not None and any(_has_model_validators(cls) for cls in encoder.classes):
        raise SerializationError(
            "a model validator changes it when it runs again; give a dict, or the bot's model", *path
        )
    return value


def _has_model_validators(cls: Any) -> bool:
    return hasattr(cls, "__pydantic_decorators__") and bool(cls.__pydantic_decorators__.model_validators)


def _has_sets(encoder: ValueEncoder | None) -> bool:
    return bool(encoder and any(isinstance(cls, type) and issubclass(cls, set | frozenset) for cls in encoder.classes))


def _is_equivalent(name: str, value: Any, other: Any) -> bool:
    """A private attribute, such as a lock, and an object that has no equality are compared by type."""
    if type(value) is not type(other):
        return False
    return name.startswith("_") or type(value).__eq__ is object.__eq__ or value == other or value != value


def check_field_values(bot: BotDefinition, value: Any, *path: str | int) -> None:
    """Assignment and `model_construct` skip validation, so check each field that no validator could have changed."""
    if isinstance(value, BaseModel):
        for name, field in records.get_fields(type(value)).items():
            if name not in vars(value) and field.info.is_required():
                raise SerializationError("this required field is missing", *path, name)
        for name, adapter in _get_field_checkers(type(value)).items():
            if name in value.model_fields_set:
                with _explain_validation_errors(bot, *path, name):
                    adapter.validate_python(vars(value)[name], strict=False)
    for label, child in traversal.list_children(value):
        if type(child) not in traversal.PRIMITIVES and not str(label).startswith("_"):
            check_field_values(bot, child, *path, label)


@standard_types.cache_by_class
def _get_field_checkers(cls: type[BaseModel]) -> dict[str, TypeAdapter[Any]]:
    decorators, checkers = cls.__pydantic_decorators__, {}
    validators = [*decorators.field_validators.values(), *decorators.validators.values()]
    validated_names = {name for validator in validators for name in validator.info.fields}  # type: ignore[attr-defined]
    if (
        decorators.model_validators
        or decorators.root_validators
        or cls.__pydantic_post_init__
        or "*" in validated_names
    ):
        return {}
    for name, field in records.get_fields(cls).items():
        with suppress(Exception):  # An arbitrary type has no schema outside its model.
            constrained: Any = Annotated[field.annotation, None, *field.info.metadata]
            adapter: TypeAdapter[Any] = TypeAdapter(constrained)
            schema = repr(adapter.core_schema)
            if name not in validated_names and not any(f"'type': '{kind}" in schema for kind in _TRANSFORMING_SCHEMAS):
                checkers[name] = adapter
    return checkers
