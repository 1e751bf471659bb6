"""Validates one submission request: its payload, its key and its options."""

import os
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from botplatform.sdk import payloads, serialization, suggestions
from botplatform.sdk.codec.traversal import FieldPath
from botplatform.sdk.durations import to_utc_datetime
from botplatform.sdk.errors import InvalidPayload
from botplatform.sdk.registry import BotDefinition
from jobs.lifecycle import payload_digests

MAX_KEY_LENGTH = 255
MAX_TEXT_LENGTH = 1000
MAX_PRIORITY = 2**31 - 1
JOB_OPTIONS = ("run_at", "deadline", "priority", "owner", "purpose", "correlation_id")

_REQUIRED_FIELDS = ("payload", "account", "key")
_ALLOWED_FIELDS = frozenset((*_REQUIRED_FIELDS, *JOB_OPTIONS, "generated_fields"))


@dataclass(slots=True, kw_only=True)
class ValidatedRequest:
    job_id: str
    index: int  # In the submission.
    account_name: str
    key: str
    original_payload: Any
    payload_text: str
    payload_data: Any  # The parsed `payload_text`.
    payload_metadata: str
    payload_digest: str
    generated_paths: frozenset[FieldPath]
    priority: int
    run_at: str | None
    deadline: str | None
    correlation_id: str | None
    owner: str | None
    purpose: str | None


def validate_payload(bot: BotDefinition, payload: str) -> Any:
    """The value that the bot receives for the JSON text `payload`. An error names fields, and never quotes a value."""
    return payloads.validate_json(bot, payload)


def validate_request(bot: BotDefinition, index: int, request: Mapping[str, Any]) -> ValidatedRequest:
    """Raises InvalidPayload."""
    if not isinstance(request, Mapping):
        raise InvalidPayload('A request must be a dict, as in {"payload": {...}, "account": "...", "key": "..."}.')
    if unknown_names := request.keys() - _ALLOWED_FIELDS:
        name = unknown_names.pop()
        hint = suggestions.suggest_celery_equivalent(name) or suggestions.format_suggestion(name, _ALLOWED_FIELDS)
        raise InvalidPayload(f"{name!r} is not an option of a job.{hint}")
    for name in _REQUIRED_FIELDS:
        if request.get(name) is None:
            raise InvalidPayload(f"`{name}` is required.")
    payload, key, priority = request["payload"], request["key"], request.get("priority") or 0
    prepared = payloads.prepare_payload(bot, payload)
    if type(priority) is not int or abs(priority) > MAX_PRIORITY:
        raise InvalidPayload(f"`priority` must be an int from {-MAX_PRIORITY} to {MAX_PRIORITY}; higher runs first.")
    generated_paths = _parse_paths(request.get("generated_fields") or ())
    return ValidatedRequest(
        job_id=_generate_job_id(),
        index=index,
        key=_validate_text(str(key) if type(key) in (int, uuid.UUID) else key, "key", MAX_KEY_LENGTH),
        account_name=_validate_text(request["account"], "account"),
        original_payload=payload,
        payload_text=prepared.text,
        payload_data=prepared.data,
        payload_metadata=prepared.metadata,
        payload_digest=payload_digests.compute_digest(bot, payload, prepared, generated_paths),
        generated_paths=generated_paths,
        priority=priority,
        run_at=_parse_time_option(request, "run_at"),
        deadline=_parse_time_option(request, "deadline"),
        correlation_id=_parse_text_option(request, "correlation_id"),
        owner=_parse_text_option(request, "owner"),
        purpose=_parse_text_option(request, "purpose"),
    )


def _validate_text(value: Any, name: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > max_length:
        raise InvalidPayload(f"`{name}` must be text of 1 to {max_length} characters.")
    if not value.isprintable() and serialization.to_storable_text(value) != value:
        raise InvalidPayload(f"`{name}` contains a NUL character or a lone surrogate, which cannot be stored.")
    return value


def _parse_text_option(request: Mapping[str, Any], name: str) -> str | None:
    return _validate_text(value, name) if (value := request.get(name)) else None


def _parse_time_option(request: Mapping[str, Any], name: str) -> str | None:
    if (value := request.get(name)) is None:
        return None
    try:
        return to_utc_datetime(value, name).isoformat()
    except ValueError as error:
        raise InvalidPayload(str(error)) from None


def _parse_paths(paths: Any) -> frozenset[FieldPath]:
    try:
        return frozenset(map(tuple, paths))
    except TypeError:
        raise InvalidPayload('`generated_fields` must be a list of paths, as in [["lines", 0, "id"]].') from None


def _generate_job_id() -> str:
    """A UUID of version 7. It sorts by time, which keeps every index on it compact.

    Not uuid.uuid7, whose timestamp can run ahead of the clock, and so sort a job after later ones of other processes.
    """
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    time_hex, random_hex = f"{milliseconds:012x}", os.urandom(8).hex()
    return f"{time_hex[:8]}-{time_hex[8:]}-7{nanoseconds * 4096 // 1_000_000:03x}-8{random_hex[:3]}-{random_hex[3:15]}"
