"""The process-wide registry of secrets, and the functions that mask them in text."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any
from weakref import WeakSet, finalize

from audit.escapes import TextSpan, find_decoded_spans, needs_decoding
from audit.matching import VariantIndex, merge_spans
from audit.variants import SecretVariant, build_fragments, build_variants

MASK = "[hidden]"
MAX_ROTATING_SECRETS = 12

# Longer text is searched in overlapping windows, which bounds the memory that its decoded copies take.
_MIN_WINDOW_LENGTH = 64 * 1024
_MAX_ESCAPED_LENGTH = 32  # Per character of a variant. The overlap of windows is derived from it.

_variant_index = VariantIndex()
_static_secrets: set[str] = set()
_rotating_secrets: dict[int, list[str]] = {}
_lock = threading.RLock()
_listeners: list[Callable[[list[object]], None]] = []
# Filled by finalizers, which may run in the middle of an update of the index and so must not change it themselves.
_expired_secrets: deque[tuple[VariantIndex, set[str]]] = deque()
_URL_USERINFO = re.compile(r'://[^/@\s"]+(?=@)')
_URL_PARAMETER = re.compile(r'([?&][\w.-]{0,30}(?i:key|token|secret|password|signature|sig)=)[^&\s"\'\\]+')
# Pydantic truncates the value that it quotes, so part of a secret would not be recognized.
_PYDANTIC_INPUT = re.compile(r"(input_value=).{0,200}?(?=, input_type=)")


def register_static_secrets(secrets: Iterable[str]) -> None:
    """Mask these values and their encoded variants for the lifetime of the process."""
    with _lock:
        new_secrets = list(set(secrets) - _static_secrets)
        _notify_listeners("static", new_secrets)
        for secret in new_secrets:
            _static_secrets.add(secret)
            _variant_index.add(_build_credential_variants(secret))


def register_rotating_secrets(account_id: int, tokens: Iterable[str]) -> None:
    """Mask tokens that are replaced periodically: each account's MAX_ROTATING_SECRETS most recently used ones."""
    with _lock:
        account_tokens = _rotating_secrets.setdefault(account_id, [])
        new_tokens = list(filter(None, tokens))
        _notify_listeners("rotating", new_tokens, account_id)
        for token in new_tokens:
            if token in account_tokens:
                account_tokens.remove(token)
            else:
                _variant_index.add(_build_credential_variants(token))
            account_tokens.append(token)
        while len(account_tokens) > MAX_ROTATING_SECRETS:
            _variant_index.remove(_build_credential_variants(account_tokens.pop(0)))


def set_secret_listener(listener: Callable[[list[object]], None]) -> None:
    """Call `listener` with the secrets registered so far, and with each later one before it can be used."""
    with _lock:
        _listeners[:] = [listener]
        _notify_listeners("static", list(_static_secrets))
        for account_id, tokens in _rotating_secrets.items():
            _notify_listeners("rotating", tokens, account_id)


def _notify_listeners(kind: str, secrets: list[str], *details: object) -> None:
    if not secrets:
        return
    for listener in _listeners:
        listener([kind, secrets, *details])


def _build_credential_variants(secret: str) -> set[SecretVariant]:
    return build_variants(secret) | build_fragments(secret)


class ScopedSecrets:
    """Values that are masked only while this object exists, because there are too many to register permanently.

    They get no fragments: a value such as a timestamp shares its prefix with text that is not secret.
    """

    _scope_ids = count()

    def __init__(self) -> None:
        self.scope_id = next(self._scope_ids)
        self._index = _variant_index
        self.secrets: set[str] = set()
        finalize(self, _expired_secrets.append, (self._index, self.secrets))
        with _lock:
            _scoped_secrets.add(self)

    def register_secrets(self, secrets: Iterable[str]) -> None:
        with _lock:
            new_secrets = list(set(secrets) - self.secrets)
            _notify_listeners("scoped", new_secrets, self.scope_id, [scope.scope_id for scope in _scoped_secrets])
            self.secrets.update(new_secrets)
            for secret in new_secrets:
                self._index.add(build_variants(secret))


_scoped_secrets: WeakSet[ScopedSecrets] = WeakSet()


def _remove_expired_secrets() -> None:
    with _lock:
        while _expired_secrets:
            index, secrets = _expired_secrets.popleft()
            for secret in secrets:
                index.remove(build_variants(secret))


def build_account_scrubber(
    account_id: int, secrets: Iterable[str], scoped_secrets: ScopedSecrets | None = None
) -> Callable[[str], str]:
    """Masks only `secrets`, `scoped_secrets` and this account's tokens, for text that must otherwise stay exact."""
    with _lock:
        credentials = {*secrets, *_rotating_secrets.get(account_id, ())}
        scoped_values = list(scoped_secrets.secrets) if scoped_secrets else []
    index = VariantIndex(variant for secret in credentials for variant in _build_credential_variants(secret))
    index.add(variant for value in scoped_values for variant in build_variants(value))
    return lambda text: _mask_spans(text, _find_spans(text, index))


class SecretMasker:
    """Masks a fixed set of secrets in JSON data.

    It does not match truncated tokens: unrelated tokens in the data may share a prefix, such as a JWT header.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        self._index = VariantIndex(variant for secret in secrets for variant in build_variants(secret))

    def mask_json(self, value: Any) -> Any:
        """Returns `value` itself if it contains no secret."""
        if not self._index.counts or not _find_spans(_dump_json(value), self._index):
            return value
        return scrub_json(value, lambda text: _mask_spans(text, _find_spans(text, self._index)))


def scrub_text(text: str) -> str:
    if _expired_secrets:
        _remove_expired_secrets()
    if spans := _find_spans(text, _variant_index):
        text = _mask_spans(text, spans)
    if "=" in text:
        if "input_value=" in text:
            text = _PYDANTIC_INPUT.sub(rf"\1{MASK}", text)
        if "?" in text or "://" in text:
            text = _URL_PARAMETER.sub(rf"\1{MASK}", text)
    return _URL_USERINFO.sub(f"://{MASK}", text) if "@" in text else text


def scrub_json(value: Any, scrub: Callable[[str], str] = scrub_text) -> Any:
    """Scrub a decoded JSON value. A number, object or array whose own JSON text is a secret becomes a string."""
    if isinstance(value, dict):
        value = {scrub_json(key, scrub): scrub_json(item, scrub) for key, item in value.items()}
    elif isinstance(value, list):
        value = [scrub_json(item, scrub) for item in value]
    text = value if isinstance(value, str) else _dump_json(value)
    return value if (scrubbed := scrub(text)) == text else scrubbed


def _dump_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=str)


def _find_spans(text: str, index: VariantIndex) -> list[TextSpan]:
    if not index.counts:
        return []
    if len(text) <= _MIN_WINDOW_LENGTH:
        is_escaped = needs_decoding(text, include_quotes=index.has_quotes)
        return find_decoded_spans(text, index.find_spans) if is_escaped else index.find_spans(text)
    overlap = index.max_length * _MAX_ESCAPED_LENGTH
    step = max(_MIN_WINDOW_LENGTH, 4 * overlap)
    spans = []
    for step_start in range(0, len(text), step):
        # With context on both sides, so that a window's edge is never mistaken for a word boundary or a truncation.
        offset = max(step_start - overlap, 0)
        for start, end in find_decoded_spans(text[offset : step_start + step + overlap], index.find_spans):
            if step_start <= offset + start < step_start + step:
                spans.append((offset + start, offset + end))
    return spans


def _mask_spans(text: str, spans: list[TextSpan]) -> str:
    parts, position = [], 0
    for start, end in merge_spans(spans):
        parts.append(text[position:start])
        position = end
    return MASK.join([*parts, text[position:]])


_GENERATED_FIELDS = ("timestamp", "level")


def scrub_log_fields(entry: dict[str, Any]) -> dict[str, Any]:
    """A short secret may equal part of a generated field, which must stay parseable."""
    return {
        scrub_text(name): value if name in _GENERATED_FIELDS else scrub_json(value) for name, value in entry.items()
    }
