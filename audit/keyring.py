"""The platform's own keys. They are random, so that changing the root key changes no digest."""

import base64
import hashlib
import hmac
import secrets
from functools import cache
from typing import Literal, get_args

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from audit.models import Key
from botplatform.sdk.errors import ConfigurationError

KeyName = Literal["credential", "digest", "audit"]


@cache
def get_key(name: KeyName) -> bytes:
    key_row = Key.objects.filter(name=name).first()
    if key_row is None:
        raise ConfigurationError("The database has no keys yet. Run `botplatform migrate`.")
    return unwrap_key(key_row)


def load_keys() -> None:
    """Fail early on a wrong root key, and fill the cache."""
    for name in get_args(KeyName):
        get_key(name)


def compute_digest(*parts: str) -> bytes:
    """A keyed digest: it shows that two values are equal, and cannot be reversed by guessing them."""
    text = "\0".join(parts).encode(errors="surrogatepass")  # A command's argument need not be UTF-8.
    return hashlib.blake2b(text, key=get_key("digest"), digest_size=16).digest()


def create_missing_keys(**_: object) -> None:
    # Created by `migrate`, not on first use: a key created in a transaction that rolls back would stay cached.
    get_key.cache_clear()
    root_key = settings.BOTPLATFORM_SECRET_KEY
    new_keys = [Key(name=name, wrapped=[wrap_key(secrets.token_bytes(32), root_key)]) for name in get_args(KeyName)]
    Key.objects.bulk_create(new_keys, ignore_conflicts=True)
    load_keys()


def wrap_key(plaintext: bytes, root_key: str) -> str:
    return _build_cipher(root_key).encrypt(plaintext).decode()


def unwrap_key(key_row: Key) -> bytes:
    for wrapped in key_row.wrapped:
        if plaintext := try_unwrap_key(wrapped, settings.BOTPLATFORM_SECRET_KEY):
            return plaintext
    raise ConfigurationError(
        "BOTPLATFORM_SECRET_KEY is not the key that this database was set up with, or it has been retired. "
        "Set it to the current key."
    )


def try_unwrap_key(wrapped: str, root_key: str) -> bytes | None:
    try:
        return _build_cipher(root_key).decrypt(wrapped)
    except InvalidToken:
        return None


def _build_cipher(root_key: str) -> Fernet:
    derived = hmac.digest(root_key.encode(), b"botplatform key wrapping", "sha256")
    return Fernet(base64.urlsafe_b64encode(derived))
