"""Masks an account's secrets in results that are displayed, exported or returned by the HTTP API.

Stored results are never changed: a replayed bot and a parent job need the exact value.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cryptography.exceptions import InvalidTag

from accounts import encryption
from accounts.models import Secret
from audit.redaction import SecretMasker

MIN_MASKED_LENGTH = 8  # Shorter values, such as a PIN or "admin", also occur in ordinary results.

# Names of secrets that identify the account without authenticating it. Results often contain their values.
_IDENTIFIER_NAME = re.compile(r"(.*[_.-])?(user|user_?name|email|(client|account|tenant|user)_id)", re.IGNORECASE)


class ResultRedactor:
    """Loads the current secrets and OAuth 2 tokens of `account_ids` with one query."""

    def __init__(self, account_ids: Iterable[int]) -> None:
        self._ciphertexts: dict[int, set[tuple[str, str]]] = defaultdict(set)
        rows = Secret.objects.filter(account__in=set(account_ids)).values_list(
            "account", "name", "ciphertext", "oauthtokens__access", "oauthtokens__refresh"
        )
        for account_id, name, ciphertext, access_token, refresh_token in rows:
            if not _IDENTIFIER_NAME.fullmatch(name):
                self._ciphertexts[account_id].add((name, ciphertext))
            for label, token in (("oauth/access", access_token), ("oauth/refresh", refresh_token)):
                if token:
                    self._ciphertexts[account_id].add((label, token))

    def redact_value(self, account_id: int, value: Any) -> Any:
        """`value` is parsed JSON. It is returned as the same object if it contains no secret."""
        return _build_masker(account_id, frozenset(self._ciphertexts[account_id])).mask_json(value)

    def redact_json_text(self, account_id: int, text: str | None) -> str | None:
        if not text:
            return text
        value = json.loads(text)
        redacted = self.redact_value(account_id, value)
        return text if redacted is value else json.dumps(redacted, ensure_ascii=False)


@lru_cache(maxsize=256)
def _build_masker(account_id: int, ciphertexts: frozenset[tuple[str, str]]) -> SecretMasker:
    secrets = []
    for name, ciphertext in ciphertexts:
        with suppress(InvalidTag, ValueError):  # A corrupt secret must not make the account's jobs unreadable.
            secrets.append(encryption.decrypt_value(account_id, name, ciphertext))
    return SecretMasker(secret for secret in secrets if len(secret.strip()) >= MIN_MASKED_LENGTH)
