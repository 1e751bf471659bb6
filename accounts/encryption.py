"""Encrypts an account's secrets, tokens and state with AES-GCM."""

import base64
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from audit import keyring

_NONCE_BYTES = 12


def encrypt_value(account_id: int, name: str, value: str) -> str:
    nonce = os.urandom(_NONCE_BYTES)
    encrypted = AESGCM(keyring.get_key("credential")).encrypt(
        nonce, value.encode(), _build_associated_data(account_id, name)
    )
    return base64.b64encode(nonce + encrypted).decode()


def decrypt_value(account_id: int, name: str, ciphertext: str) -> str:
    raw = base64.b64decode(ciphertext)
    nonce, encrypted = raw[:_NONCE_BYTES], raw[_NONCE_BYTES:]
    return (
        AESGCM(keyring.get_key("credential"))
        .decrypt(nonce, encrypted, _build_associated_data(account_id, name))
        .decode()
    )


def _build_associated_data(account_id: int, name: str) -> bytes:
    """Authenticated with the value, so that a ciphertext copied to another account fails to decrypt."""
    return f"{account_id}/{name}".encode()
