"""ctx.state: encrypted values that an account's jobs share. Reads and writes are fenced on the lease."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from accounts import encryption
from audit import keyring, redaction
from botplatform.sdk import serialization
from botplatform.sdk.errors import BotFault
from jobs.execution import checkpoint_serialization
from jobs.execution.attempt import RunningAttempt
from jobs.models import AccountState

MIN_REDACTED_LENGTH = 16
MAX_REDACTED_STRINGS = 1000  # Per value: each string slows every log line while the attempt runs.


class AccountStateStore:
    def __init__(self, attempt: RunningAttempt) -> None:
        self._attempt = attempt
        self._account_id = attempt.job.account_id
        # The attempt keeps a reference, because its error is scrubbed after the bot has returned.
        self._scoped_secrets = attempt.scoped_secrets = redaction.ScopedSecrets()

    def get(self, name: str, default: Any = None) -> Any:
        lookup = self._build_lookup(name)
        state_row = self._attempt.run_fenced(AccountState.objects.filter(**lookup).first)
        if state_row is None:
            return default
        result, type_metadata = json.loads(
            encryption.decrypt_value(self._account_id, _build_encryption_label(lookup), state_row.ciphertext)
        )
        self._register_secrets(result, type_metadata)
        try:
            return checkpoint_serialization.deserialize_value(result, type_metadata, require_stable_defaults=False)
        except serialization.SerializationError:
            # The value outlives the code that saved it, and must not fail all of the account's jobs.
            return json.loads(result)

    def set(self, name: str, value: object) -> None:
        lookup = self._build_lookup(name)
        if value is None:
            self._attempt.run_fenced(AccountState.objects.filter(**lookup).delete)
            return
        try:
            serialized, _ = checkpoint_serialization.serialize_value(value)
        except serialization.SerializationError as error:
            raise BotFault(f"The value for ctx.state.set cannot be stored: {error}.") from None
        self._register_secrets(*serialized)
        state_row = AccountState(
            **lookup,
            ciphertext=encryption.encrypt_value(
                self._account_id, _build_encryption_label(lookup), json.dumps(serialized)
            ),
        )
        self._attempt.run_fenced(lambda: _upsert_state(state_row))

    def _register_secrets(self, result: str, type_metadata: str) -> None:
        # The metadata also holds the excluded and private fields.
        parts = [json.loads(result), json.loads(type_metadata)["value"] if type_metadata.startswith("{") else None]
        self._scoped_secrets.register_secrets(islice(_iterate_long_strings(parts), MAX_REDACTED_STRINGS))

    def _build_lookup(self, name: str) -> dict[str, Any]:
        serialization.validate_name(name, "a value in ctx.state", BotFault)
        return {
            "account_id": self._account_id,
            "name_digest": keyring.compute_digest("state", str(self._account_id), name).hex(),
        }


def _upsert_state(state: AccountState) -> None:
    AccountState.objects.bulk_create(
        [state],
        update_conflicts=True,
        unique_fields=["account", "name_digest"],
        update_fields=["ciphertext", "changed_at"],
    )


def _iterate_long_strings(value: Any) -> Iterator[str]:
    """Strings that could be a cookie or a token. Masking shorter ones would also mask ordinary words."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_long_strings(item)
    elif isinstance(value, str) and len(value) >= MIN_REDACTED_LENGTH:
        yield value


def _build_encryption_label(lookup: dict[str, Any]) -> str:
    return f"state/{lookup['name_digest']}"
