"""Rebuilds a job's payload, also for another version of its bot or after a deploy that changed its model."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel, RootModel

from botplatform.sdk import payloads, revalidation
from botplatform.sdk.codec import conversion, records, standard_types, traversal
from botplatform.sdk.codec.decoder import ValueDecoder
from botplatform.sdk.codec.encoder import TAG, ValueEncoder
from botplatform.sdk.codec.schema_checksums import RecordRules
from botplatform.sdk.errors import InvalidPayload
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.serialization import SerializationError


class RestoredPayload(NamedTuple):
    value: Any
    metadata: str  # If it differs from the job's, it holds newly generated defaults, and must be stored before use.


def restore_payload(bot: BotDefinition, text: str, metadata: str) -> RestoredPayload:
    """Raises InvalidPayload."""
    try:
        if not metadata:
            return _encode_payload(bot, payloads.validate_json(bot, text), text, is_from_json=True)
        parsed = json.loads(metadata)
        version, checksum = parsed.get("schema") or (bot.version, bot.schema_checksum)
        # Another version may behave differently with the same checksum, which omits the helpers that validators call.
        is_other_version = version != bot.version
        is_other_schema = is_other_version or checksum != bot.schema_checksum
        if not parsed.get("is_from_json"):
            on_record = partial(_apply_current_rules, parsed, is_other_version) if is_other_schema else None
            decoder, value = _decode_payload(bot, text, parsed, on_record)
            if decoder.has_changed_classes:
                payloads.check_field_values(bot, value)
            if decoder.has_added_fields or is_other_schema:
                return _encode_payload(bot, value, text, is_from_json=False)
            return RestoredPayload(value, metadata)
        if not is_other_schema:
            with suppress(SerializationError):
                decoder, value = _decode_payload(bot, text, parsed)
                if not decoder.has_changed_classes:
                    return RestoredPayload(value, metadata)
        # The current model has not validated this JSON yet.
        value = payloads.validate_json(bot, text)
        _copy_unsent_fields(ValueDecoder(parsed), parsed["value"], value, json.loads(text), is_other_version)
        return _encode_payload(bot, value, text, is_from_json=True)
    except SerializationError as error:
        raise InvalidPayload(f"The payload does not fit bot {bot.name}. {error}.") from None


def _encode_payload(bot: BotDefinition, value: Any, text: str, *, is_from_json: bool) -> RestoredPayload:
    encoder = payloads.encode_validated(bot, value, text)
    return RestoredPayload(value, payloads.dump_metadata(bot, encoder, is_from_json=is_from_json))


def _apply_current_rules(metadata: dict[str, Any], is_other_version: bool, record: Any, class_index: int) -> None:
    stored_rules = RecordRules(*metadata["rules"][str(class_index)])
    if is_other_version:
        revalidation.replace_constant_defaults(record, stored_rules)
    revalidation.check_changed_rules(record, stored_rules)


def _decode_payload(
    bot: BotDefinition, text: str, metadata: dict[str, Any], on_record: Callable[[Any, int], None] | None = None
) -> tuple[ValueDecoder, Any]:
    omitted = ValueEncoder(payloads.validate_json(bot, text), may_omit=True).omitted if "omitted" in metadata else []
    is_aligned = [field.name for field in omitted] == metadata.get("omitted")
    omitted_values = [field.value for field in omitted] if is_aligned else ()
    decoder = ValueDecoder(metadata, omitted_values=omitted_values, on_record=on_record)
    value = decoder.decode_root(bot.payload_type)
    if metadata.get("is_from_json"):
        decoder.has_changed_classes |= not conversion.matches_annotation(value, bot.payload_type)
    elif isinstance(value, BaseModel) != (BaseModel in getattr(bot.payload_type, "__mro__", ())):
        decoder.has_added_fields = True  # The bot's annotation changed from a dict to a model, or the reverse.
        value = payloads.prepare_payload(bot, value).value
    elif isinstance(value, dict) and metadata.get("annotation") not in (None, bot.annotation_checksum):
        revalidation.check_dict_payload(bot.schema, value)
    return decoder, value


def _copy_unsent_fields(decoder: ValueDecoder, node: Any, value: Any, data: Any, is_other_version: bool) -> None:
    """Give each field of `value` that the caller's JSON `data` left empty the value that `node` has stored for it.

    With `is_other_version`, constant defaults are not copied.
    """
    if isinstance(node, list) and isinstance(value, list) and isinstance(data, list):
        for child_node, child, item in zip(node, value, data, strict=False):
            _copy_unsent_fields(decoder, child_node, child, item, is_other_version)
    elif not isinstance(node, dict):
        return
    elif TAG in node and "fields" in node and records.is_record(type(value)) and not isinstance(value, tuple):
        _copy_record_fields(decoder, node, value, data, is_other_version)
    elif TAG in node and "items" in node and not isinstance(value, set | frozenset):
        children, items = (list(form.values()) if isinstance(form, dict) else form for form in (value, data))
        if standard_types.get_standard_base(type(children)) in standard_types.COLLECTIONS:
            _copy_unsent_fields(decoder, node["items"], list(children), items, is_other_version)
    elif TAG not in node and isinstance(value, dict) and isinstance(data, dict):
        for key in node.keys() & value.keys() & data.keys():
            _copy_unsent_fields(decoder, node[key], value[key], data[key], is_other_version)


def _copy_record_fields(
    decoder: ValueDecoder, node: dict[str, Any], record: Any, data: Any, is_other_version: bool
) -> None:
    fields, field_values = records.get_fields(type(record)), records.get_field_values(record)
    sent = {
        name: data if isinstance(record, RootModel) else records.find_field_data(fields[name], data) for name in fields
    }
    set_names = record.model_fields_set if isinstance(record, BaseModel) else ()
    defaulted_names = [name for name in fields if sent[name] is records.MISSING and name not in set_names]
    decoder.check_renamed_fields(node, type(record), defaulted_names)
    for name in fields.keys() & node["fields"].keys():
        if is_other_version and sent[name] is records.MISSING:
            current_value = field_values.get(name)
            if traversal.find_difference(records.get_constant_default(fields[name]), current_value) is None:
                continue
            if fields[name].info.default_factory is type(current_value) and records.is_record(type(current_value)):
                sent[name] = {}  # The nested record has constant and generated defaults of its own.
        if sent[name] in (records.MISSING, None, ""):
            with suppress(SerializationError):  # The new type cannot hold the old default, so the new default stays.
                standard_types.set_attributes(record, {name: decoder.decode_field(node, name, fields[name])})
            continue
        try:
            _copy_unsent_fields(decoder, node["fields"][name], field_values.get(name), sent[name], is_other_version)
        except SerializationError as error:
            raise error.add_prefix(name) from None
