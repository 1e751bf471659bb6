"""The JSON form of payloads and results, and its limits."""

import json
from typing import Any, Self

from pydantic_core import to_jsonable_python

MAX_JSON_BYTES = 4 * 1024 * 1024
MAX_JSON_DEPTH = 100
MAX_NAME_LENGTH = 255
TOO_DEEP_MESSAGE = f"it is nested more than {MAX_JSON_DEPTH} levels deep, or contains itself"

_MAX_PATH_LENGTH = 20
_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")).encode


class SerializationError(ValueError):
    """A value cannot be stored and restored unchanged. The message names the field's path, never its value."""

    def __init__(self, reason: str, *path: str | int) -> None:
        super().__init__(reason)
        self.reason, self.path = reason, path

    def add_prefix(self, *prefix: str | int) -> Self:
        self.path = (*prefix, *self.path)
        return self

    def __str__(self) -> str:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path[:_MAX_PATH_LENGTH])
        return f"{path.removeprefix('.')}: {self.reason}" if path else self.reason


def to_json(value: object) -> str:
    """Convert `value` to JSON text, discarding its types. `botplatform.sdk.codec` preserves them."""
    try:
        plain = to_jsonable_python(value, by_alias=True, round_trip=True, fallback=_raise_unsupported_type)
    except SerializationError:
        raise
    except UnicodeError:
        raise SerializationError("it holds a lone surrogate, or bytes that are not text") from None
    except Exception as error:
        raise SerializationError(
            TOO_DEEP_MESSAGE if "Circular reference" in str(error) else "it has no JSON form"
        ) from None
    return dump_json(plain)


def dump_json(plain: Any) -> str:
    """Serialize plain JSON data, and enforce the limits on size, depth and characters."""
    try:
        text = _encode_json(plain)
        size = len(text.encode())
    except UnicodeError:
        raise SerializationError("it holds a lone surrogate") from None
    except ValueError:
        raise SerializationError("it holds NaN, an infinity or a number with thousands of digits") from None
    if size > MAX_JSON_BYTES:
        raise SerializationError(f"it is {size:,} bytes as JSON, and the limit is {MAX_JSON_BYTES:,} (4 MiB)")
    if "\\u0000" in text and "\\u0000" in text.replace("\\\\", ""):
        raise SerializationError("it holds a NUL character")
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _is_too_deep(plain):
        raise SerializationError(TOO_DEEP_MESSAGE)
    return text


def to_storable_text(text: str, limit: int = 20_000) -> str:
    """Escape NUL and lone surrogates, which PostgreSQL rejects, and keep the first and last `limit / 2` characters."""
    text = text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-limit // 2 :]}"


def validate_name(name: object, subject: str, error_class: type[Exception]) -> None:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH or to_storable_text(name) != name:
        raise error_class(f"The name of {subject} must be text of 1 to {MAX_NAME_LENGTH} characters.")


def _raise_unsupported_type(value: object) -> None:
    raise SerializationError(f"it holds a {type(value).__name__}, which has no JSON form")


def _is_too_deep(plain: Any) -> bool:
    level = [plain]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
