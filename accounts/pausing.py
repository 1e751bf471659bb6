"""Pauses and resumes an account, a service, a customer or the platform."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.dispatch import Signal

from accounts import policy_version
from accounts.block_reasons import AccountBlockReason
from accounts.models import Account, Customer, Platform, Service
from audit import events, redaction
from botplatform.sdk.serialization import to_storable_text

PauseTarget = Platform | Customer | Service | Account

# Sent with `target`, inside resume_scope's transaction. A receiver returns True if it reset a throttle or breaker.
scope_resuming = Signal()

_MAX_REASON_LENGTH = 2000


@transaction.atomic
def pause_scope(target: PauseTarget, *, actor: str, note: str = "") -> bool:
    """False if already paused. A block becomes an operator's pause, which a new secret does not end."""
    _lock_and_refresh(target)
    if target.paused and not (isinstance(target, Account) and target.blocked):
        return False
    note = _sanitize_reason(note)
    if note:
        _save_pause(target, paused=True, reason=note)
    else:
        _save_pause(target, paused=True, reason=target.pause_reason, block_reason=getattr(target, "block_reason", ""))
    _record_event(target, "paused", actor, note)
    return True


@transaction.atomic
def resume_scope(target: PauseTarget, *, actor: str, note: str = "") -> bool:
    """Also ends an account's throttling and closes a service's breaker. Returns False if nothing changed."""
    _lock_and_refresh(target)
    was_restricted = any(was_lifted for _, was_lifted in scope_resuming.send(type(target), target=target))
    if not target.paused and not was_restricted:
        return False
    _save_pause(target, paused=False, reason="")
    _record_event(target, "resumed", actor, _sanitize_reason(note))
    return True


@transaction.atomic
def block_account(
    account_id: int,
    reason: str,
    used_ciphertexts: Mapping[str, str] | None = None,
    *,
    block_reason: AccountBlockReason = AccountBlockReason.UNKNOWN,
) -> bool:
    """Pause an account that cannot run jobs. Returns False if it was already paused, or its secrets have changed.

    `reason` is display text. `used_ciphertexts` is the secrets, by name, that the failed attempt used.
    """
    # Checked before locking, so that the account's other rejected jobs do not wait for the lock.
    account = Account.objects.get(pk=account_id)
    if not account.paused:
        _lock_and_refresh(account)
    if account.paused:
        return False
    # Compared under the lock: a new secret that commits just before the block would not end it.
    if used_ciphertexts is not None and used_ciphertexts != dict(account.secrets.values_list("name", "ciphertext")):
        return False
    reason = _sanitize_reason(reason)
    _save_pause(account, paused=True, reason=reason, blocked=True, block_reason=block_reason.code)
    _record_event(account, "blocked", "platform", reason)
    return True


def find_overlapping_pauses(target: PauseTarget) -> list[PauseTarget]:
    """The other pauses that affect any of this target's jobs. Each must be resumed separately."""
    accounts = Account.objects.all()
    if isinstance(target, Account):
        accounts = accounts.filter(pk=target.pk)
    elif not isinstance(target, Platform):
        accounts = target.accounts.all()
    paused: list[PauseTarget] = [
        *Platform.objects.filter(paused=True),
        *Customer.objects.filter(paused=True, pk__in=accounts.values("customer")).order_by("name"),
        *Service.objects.filter(paused=True, pk__in=accounts.values("service")).order_by("name"),
        *accounts.filter(paused=True).order_by("name"),
    ]
    return [other for other in paused if other != target]


def describe_scope(target: PauseTarget) -> str:
    return "platform" if isinstance(target, Platform) else f"{target._meta.model_name} {target.name}"


def _lock_and_refresh(target: PauseTarget) -> None:
    policy_version.lock_policy()
    target.refresh_from_db()


def _save_pause(
    target: PauseTarget, *, paused: bool, reason: str, blocked: bool = False, block_reason: str = ""
) -> None:
    values: dict[str, Any] = {"paused": paused, "pause_reason": reason}
    if isinstance(target, Account):
        values |= {"blocked": blocked, "block_reason": block_reason}
    for field, value in values.items():
        setattr(target, field, value)
    target.save(update_fields=list(values))


def _record_event(target: PauseTarget, verb: str, actor: str, note: str) -> None:
    customer_id = target.pk if isinstance(target, Customer) else getattr(target, "customer_id", None)
    events.record_event(
        actor, f"{target._meta.model_name}.{verb}", subject=describe_scope(target), customer_id=customer_id, note=note
    )


def _sanitize_reason(text: str) -> str:
    return to_storable_text(redaction.scrub_text(text), _MAX_REASON_LENGTH)
