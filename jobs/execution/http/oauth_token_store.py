"""Stores accounts' OAuth 2 tokens, and allows one refresh per account at a time. Every function is idempotent."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models.functions import Now

from accounts import encryption
from accounts.models import Secret
from audit import keyring, redaction
from jobs.database import connection
from jobs.models import OAuthTokens

# Longer than a token request may take. If the lock's holder is killed, the account's jobs wait this long.
REFRESH_LOCK_SECONDS = 30

_SECRET_NAMES = ("client_id", "client_secret", "refresh_token")


@dataclass(frozen=True)
class AccessToken:
    token: str = field(repr=False)
    remaining_seconds: float


@dataclass(frozen=True)
class RefreshLock:
    """The exclusive permission to request an account's tokens, and the secrets to send."""

    account_id: int
    secret_id: int
    holder_id: str
    secrets: dict[str, str] = field(repr=False)
    access_source: str  # A digest of the secrets and settings for which the access token is valid.
    refresh_source: str  # A digest of the configured refresh token, from which the rotated ones descend.


def get_token_or_lock(
    account_id: int, settings: dict[str, Any], rejected_token: str, holder_id: str
) -> AccessToken | RefreshLock | None:
    """A stored token other than `rejected_token`; or else the refresh lock; or None while another holder has it."""
    with connection.open_transaction():
        # Not the attempt's cached secrets: an attempt that began before `secret set` would restore the old credential.
        secret_rows = {row.name: row for row in Secret.objects.filter(account_id=account_id, name__in=_SECRET_NAMES)}
        secrets = {
            name: encryption.decrypt_value(account_id, name, row.ciphertext) for name, row in secret_rows.items()
        }
        redaction.register_static_secrets(secrets.values())
        if not (secret := secret_rows.get("refresh_token") or secret_rows.get("client_secret")):
            return None
        OAuthTokens.objects.bulk_create([OAuthTokens(secret=secret)], ignore_conflicts=True)
        row = OAuthTokens.objects.select_for_update().annotate(now=Now()).get(secret=secret)
        now: datetime = row.now

        access_source = keyring.compute_digest("oauth", json.dumps([secrets, settings], sort_keys=True)).hex()
        if row.access and row.access_source == access_source:
            token = _decrypt_token(account_id, "access", row.access)
            remaining_seconds = (row.renew_at - now).total_seconds() if row.renew_at else float("inf")
            if token != rejected_token and remaining_seconds > 0:
                return AccessToken(token, remaining_seconds)
        if row.refresher != holder_id and row.refresher_until and row.refresher_until > now:
            return None

        # A rotated token survives a change of client_secret, because the token that it replaced is no longer valid.
        refresh_source = keyring.compute_digest("oauth", secrets.get("refresh_token", "")).hex()
        if row.refresh_source != refresh_source:
            row.refresh, row.refresh_source = "", refresh_source
        if row.refresh:
            secrets["refresh_token"] = _decrypt_token(account_id, "refresh", row.refresh)
        row.access = ""
        row.refresher, row.refresher_until = holder_id, now + timedelta(seconds=REFRESH_LOCK_SECONDS)
        row.save()
        return RefreshLock(account_id, secret.pk, holder_id, secrets, access_source, refresh_source)


def save_tokens_and_unlock(lock: RefreshLock, access_token: AccessToken | None = None, refresh_token: str = "") -> None:
    """Not fenced by the lease: the service has invalidated the old refresh token, so the new one must be saved."""
    rows = OAuthTokens.objects.filter(secret_id=lock.secret_id)
    with connection.open_transaction():
        if refresh_token and refresh_token != lock.secrets["refresh_token"]:
            ciphertext = _encrypt_token(lock.account_id, "refresh", refresh_token)
            rows.filter(refresh_source=lock.refresh_source).update(refresh=ciphertext)
        locked_rows = rows.filter(refresher=lock.holder_id)
        if access_token:
            has_expiry = access_token.remaining_seconds != float("inf")
            renew_at = Now() + timedelta(seconds=access_token.remaining_seconds) if has_expiry else None
            ciphertext = _encrypt_token(lock.account_id, "access", access_token.token)
            locked_rows.update(access=ciphertext, access_source=lock.access_source, renew_at=renew_at)
        locked_rows.update(refresher="", refresher_until=None)


def _encrypt_token(account_id: int, kind: str, token: str) -> str:
    return encryption.encrypt_value(account_id, f"oauth/{kind}", token)


def _decrypt_token(account_id: int, kind: str, ciphertext: str) -> str:
    token = encryption.decrypt_value(account_id, f"oauth/{kind}", ciphertext)
    redaction.register_rotating_secrets(account_id, [token])
    return token
