"""API tokens. Only a hash is stored; a token is random and long, so a fast hash is enough."""

import hashlib
import hmac
import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import Customer, Token
from audit import events
from botplatform.sdk.errors import BotplatformError

_TOKEN_ID = re.compile(r"bp_[0-9a-f]{12}")
_LAST_USED_UPDATE_INTERVAL = timedelta(minutes=1)


@transaction.atomic
def create_token(customer: Customer, *, actor: str, label: str = "") -> str:
    """Returns the token text, which is not stored."""
    if len(label) > 100 or not label.isprintable():
        raise BotplatformError("The token's label must be one line of at most 100 printable characters.")
    token_id = f"bp_{secrets.token_hex(6)}"
    text = f"{token_id}_{secrets.token_hex(24)}"
    token = Token.objects.create(id=token_id, customer=customer, label=label, digest=_compute_digest(text))
    events.record_event(actor, "token.created", subject=get_token_actor(token), customer_id=customer.pk)
    return text


@transaction.atomic
def revoke_token(token_or_id: str, *, actor: str) -> Token:
    """Revoking a token again changes nothing."""
    token = Token.objects.select_for_update().filter(pk=parse_token_id(token_or_id)).first()
    if token is None:
        raise BotplatformError("There is no such token. `botplatform token list` shows their ids.")
    if token.revoked_at is None:
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        events.record_event(actor, "token.revoked", subject=get_token_actor(token), customer_id=token.customer_id)
    return token


def authenticate_token(text: str) -> Token | None:
    token = Token.objects.filter(pk=parse_token_id(text), revoked_at=None).first()
    if token is None or not hmac.compare_digest(token.digest, _compute_digest(text)):
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > _LAST_USED_UPDATE_INTERVAL:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def parse_token_id(text: str) -> str:
    match = _TOKEN_ID.match(text.strip())
    return match[0] if match else ""


def get_token_actor(token: Token) -> str:
    return f"token:{token.pk}"


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
