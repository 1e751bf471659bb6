"""Decides whether a submission under a known key has the same payload as the first.

A key stores one of three digests, which never equal each other:

    plain JSON      of the JSON data
    Python objects  of the JSON data and `describe_sent_value`, because different objects can have the same JSON
    release 0.1.0   of the JSON data alone, with sets in iteration order and some models with their defaults
"""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, permutations, product
from math import factorial, prod
from typing import Any

from pydantic import BaseModel

from audit import keyring
from botplatform.sdk import payloads, sent_fields, serialization, stored_payloads
from botplatform.sdk.codec import records, rendering, traversal
from botplatform.sdk.codec.traversal import FieldPath
from botplatform.sdk.errors import InvalidPayload
from botplatform.sdk.payloads import PreparedPayload
from botplatform.sdk.registry import BotDefinition
from jobs.models import IdempotencyKey, Job

MAX_SET_ORDERINGS = 5040
MAX_SEARCHED_CHARACTERS = 50_000_000

_PURGED_PAYLOADS = ("", "{}")


def compute_digest(
    bot: BotDefinition, payload: Any, prepared: PreparedPayload, generated_paths: Collection[FieldPath] = ()
) -> str:
    """Independent of the order of keys and of sets' members, and of the generated defaults at `generated_paths`."""
    if prepared.is_from_json and generated_paths:
        data = _remove_generated_fields(prepared, generated_paths)
        traversal.sort_set_arrays(prepared.value, data)
    else:
        data = _load_sorted_data(prepared.text, payload, prepared) if prepared.has_sets else prepared.data
    return _compute_json_digest(data) if prepared.is_from_json else _compute_object_digest(bot, data, payload)


def compute_released_digest(data: Any) -> str:
    return keyring.compute_digest("payload", traversal.dump_canonical_json(data)).hex()


def is_same_payload(
    bot: BotDefinition, key: IdempotencyKey, payload: Any, generated_paths: Collection[FieldPath] = ()
) -> bool:
    """For a payload whose digest differs from the key's: it may be the same value in another form."""
    # Validated again, so that a large submission does not retain the validated value of each row.
    prepared = payloads.prepare_payload(bot, payload)
    stored_text, metadata = Job.objects.filter(pk=key.job_id).values_list("payload", "payload_metadata").first() or (
        "",
        "",
    )
    is_retained = bool(metadata) or stored_text not in _PURGED_PAYLOADS
    stored_digest = key.payload_digest.hex
    if _matches_released_digest(bot, stored_digest, stored_text if is_retained else None, payload, prepared):
        return True
    with suppress(InvalidPayload):
        if prepared.is_from_json and generated_paths:
            payload = _remove_generated_fields(prepared, generated_paths)
            prepared = payloads.prepare_payload(bot, payload)
        data = _load_sorted_data(prepared.text, payload, prepared)
        value_digest = _compute_object_digest(bot, data, prepared.value)
        if stored_digest == value_digest:  # The first submission was the model that this one builds.
            return True
        if stored_digest == _compute_json_digest(data):
            return value_digest == _compute_object_digest(bot, data, payloads.validate_json(bot, prepared.text))
        if is_retained and _load_sorted_data(stored_text, payload, prepared) == data:
            stored_value = stored_payloads.restore_payload(bot, stored_text, metadata).value
            return value_digest == _compute_object_digest(bot, data, stored_value)
    return False


def _compute_json_digest(data: Any) -> str:
    return keyring.compute_digest("payload", traversal.dump_canonical_json(data), "json").hex()


def _compute_object_digest(bot: BotDefinition, data: Any, value: Any) -> str:
    description = sent_fields.describe_sent_value(value, bot.payload_type)
    return keyring.compute_digest("payload", traversal.dump_canonical_json([data, description]), "objects").hex()


def _load_sorted_data(text: str, payload: Any, prepared: PreparedPayload) -> Any:
    data = json.loads(text)
    for value in (payload, prepared.value):
        traversal.sort_set_arrays(value, data)
    return data


def _remove_generated_fields(prepared: PreparedPayload, generated_paths: Collection[FieldPath]) -> Any:
    """A path to a field that has no `default_factory` is ignored, so that field is still compared."""
    data = json.loads(prepared.text)
    for location in sent_fields.iterate_field_locations(prepared.value, data):
        if location.path in generated_paths and records.has_generated_default(location.field):
            location.container.pop(str(location.path[-1]), None)
    return data


def _matches_released_digest(
    bot: BotDefinition, stored_digest: str, stored_text: str | None, payload: Any, prepared: PreparedPayload
) -> bool:
    """`stored_text` is None if the job's payload has been purged."""
    released_texts = _iterate_released_texts(bot, payload, prepared)
    if stored_text is None:
        return any(stored_digest in _iterate_ordering_digests(text, payload, prepared) for text in released_texts)
    if compute_released_digest(json.loads(stored_text)) != stored_digest:
        return False  # A later release stored the key.
    sorted_digest = compute_released_digest(_load_sorted_data(stored_text, payload, prepared))
    return any(
        compute_released_digest(_load_sorted_data(text, payload, prepared)) == sorted_digest for text in released_texts
    )


def _iterate_released_texts(bot: BotDefinition, payload: Any, prepared: PreparedPayload) -> Iterator[str]:
    """Each JSON text that release 0.1.0, or its HTTP client, may have stored for this payload."""

    def dump_model(model: BaseModel, *, exclude_unset: bool) -> str:
        return serialization.to_json(
            model.model_dump(exclude_unset=exclude_unset, by_alias=True, round_trip=True, warnings=False)
        )

    def is_equivalent(text: str) -> bool:
        with suppress(InvalidPayload):
            return bool(payloads.validate_json(bot, text) == prepared.value)
        return False

    yield prepared.text
    with suppress(ValueError, TypeError):  # 0.1.0 would have rejected the payload.
        if isinstance(payload, BaseModel):
            yield dump_model(payload, exclude_unset=False)
            # If `prepared` has more, such as a mutated default, the set fields alone may be another payload.
            set_text = dump_model(payload, exclude_unset=True)
            texts = (json.dumps(rendering.render_value(payload, exclude_unset=True)), prepared.text)
            set_data, sent_data = (_load_sorted_data(text, payload, prepared) for text in texts)
            if set_data == sent_data or is_equivalent(set_text):
                yield set_text
        elif not prepared.is_from_json:
            yield serialization.to_json(payload)
        elif isinstance(prepared.value, BaseModel):  # The 0.1.0 client sent all of a model's defaults, or none.
            data = json.loads(prepared.text)
            for location in sent_fields.iterate_field_locations(prepared.value, data):
                if sent_fields.is_literal_tag(location.field):
                    location.container.pop(str(location.path[-1]), None)
            yield from filter(is_equivalent, (json.dumps(data), dump_model(prepared.value, exclude_unset=False)))


def _iterate_ordering_digests(text: str, payload: Any, prepared: PreparedPayload) -> Iterator[str]:
    """Only the digest of a purged job remains, so try each order of its sets, up to MAX_SET_ORDERINGS."""
    data = json.loads(text)
    yield compute_released_digest(data)
    set_arrays = (array for value in (payload, prepared.value) for array in traversal.iterate_set_arrays(value, data))
    arrays = list({id(array): array for array in set_arrays if len(array) > 1}.values())
    if prod(factorial(min(len(array), 8)) for array in arrays[:13]) <= MAX_SET_ORDERINGS:
        for orderings in islice(product(*map(permutations, arrays)), MAX_SEARCHED_CHARACTERS // len(text)):
            for array, ordering in zip(arrays, orderings, strict=True):
                array[:] = ordering
            yield compute_released_digest(data)
