"""Rotates the root key. Both keys work until `retire_old_root_keys`, so processes can restart one at a time."""

from django.conf import settings
from django.db import transaction

from audit import events, keyring
from audit.models import Key
from botplatform.config.environment import GENERATE_KEY_COMMAND, MIN_ROOT_KEY_LENGTH
from botplatform.sdk.errors import BotplatformError


@transaction.atomic
def add_root_key(root_key: str, *, actor: str) -> None:
    if len(root_key) < MIN_ROOT_KEY_LENGTH:
        raise BotplatformError(
            f"The new key is under {MIN_ROOT_KEY_LENGTH} characters. Generate one with: {GENERATE_KEY_COMMAND}"
        )
    for key_row in _lock_keys():
        other_wrapped_keys = [wrapped for wrapped in key_row.wrapped if not keyring.try_unwrap_key(wrapped, root_key)]
        key_row.wrapped = [*other_wrapped_keys, keyring.wrap_key(keyring.unwrap_key(key_row), root_key)]
        key_row.save()
    events.record_event(actor, "root_key.added", subject="platform")


@transaction.atomic
def retire_old_root_keys(*, actor: str) -> int:
    """Returns the number retired. The caller must use the newest key, which proves that it has not been lost."""
    retired_count = 0
    for key_row in _lock_keys():
        *older, newest = key_row.wrapped
        if not keyring.try_unwrap_key(newest, settings.BOTPLATFORM_SECRET_KEY):
            raise BotplatformError(
                "Nothing was retired: BOTPLATFORM_SECRET_KEY is not the key that was added last. "
                "Set it to that key for every process, including this command."
            )
        key_row.wrapped, retired_count = [newest], len(older)
        key_row.save()
    if retired_count:
        events.record_event(actor, "root_key.retired", subject="platform", count=retired_count)
    return retired_count


def _lock_keys() -> list[Key]:
    keyring.load_keys()
    return list(Key.objects.select_for_update().order_by("name"))
