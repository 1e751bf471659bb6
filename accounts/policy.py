"""Authorization checks. Everything is denied unless one authorization, by itself, allows it."""

import copy
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from typing import Any

from django.db.models import Subquery

from accounts import encryption
from accounts.models import Account, Authorization, Platform
from audit import redaction
from botplatform.sdk.errors import NotAuthorized
from botplatform.sdk.suggestions import format_suggestion


@dataclass(frozen=True)
class AccountPolicy:
    """One account's policy as of `version`. Using it needs no database."""

    version: str
    account: Account
    authorizations: list[Authorization]
    ciphertexts: dict[str, str]
    is_paused: bool

    @property
    def base_url(self) -> str:
        return self.account.base_url or self.account.service.base_url

    @cached_property
    def secrets(self) -> dict[str, str]:
        secrets = {
            name: encryption.decrypt_value(self.account.pk, name, text) for name, text in self.ciphertexts.items()
        }
        redaction.register_static_secrets(secrets.values())
        return secrets

    def authorize_bot(
        self, bot: str, payload: Any, actions: Collection[str] = (), now: float | None = None
    ) -> Authorization:
        """The authorization that covers this bot, these fields and all of these actions."""
        account = self.account
        for row in (account, account.customer, account.service):
            if not row.enabled:
                kind = type(row).__name__.lower()
                suggestion = "Declare it in platform.toml and apply that." if row.pruned else "Enable it in the admin."
                raise NotAuthorized(f"The {kind} {row} is disabled. {suggestion}")
        covering, denials = [], []
        for candidate in self.authorizations:
            if bot in candidate.bots:
                if denial := _get_denial_reason(candidate, payload, actions, now or time.time()):
                    denials.append(f"Authorization {candidate} {denial}.")
                else:
                    covering.append(candidate)
        if covering:
            return covering[0] if len(covering) == 1 else _merge_approval_requirements(covering, actions)
        explanation = " ".join(denials) or "No authorization lists both."
        raise NotAuthorized(
            f"Bot {bot} is not authorized on account {account}. {explanation} "
            "Change [authorizations] in platform.toml and run `botplatform apply`."
        )


def load_policies(**filters: Any) -> list[AccountPolicy]:
    """The policies of the accounts that match a filter."""
    # The policy version is read with the first query: if a change lands between the queries, the copy counts as stale.
    accounts = (
        Account.objects.filter(**filters)
        .select_related("customer", "service")
        .annotate(
            policy_version=Subquery(Platform.objects.values("policy_version")),
            all_paused=Subquery(Platform.objects.values("paused")),
        )
        .prefetch_related("authorizations", "secrets")
    )
    return [
        AccountPolicy(
            version=account.policy_version,
            account=account,
            authorizations=sorted(account.authorizations.all(), key=lambda authorization: authorization.name),
            ciphertexts={secret.name: secret.ciphertext for secret in account.secrets.all()},
            is_paused=account.all_paused or account.paused or account.customer.paused or account.service.paused,
        )
        for account in accounts
    ]


def list_account_names(customers: Collection[int] | None) -> list[str]:
    """A caller who is scoped to `customers` must not learn other accounts' names."""
    accounts = Account.objects.all() if customers is None else Account.objects.filter(customer__in=customers)
    return list(accounts.values_list("name", flat=True))


def build_unknown_account_error(name: object, customers: Collection[int] | None = None) -> NotAuthorized:
    suggestion = format_suggestion(name, list_account_names(customers))
    return NotAuthorized(
        f"There is no account named {name!r}.{suggestion} Declare it under [accounts] in platform.toml and run "
        "`botplatform apply`."
    )


def _merge_approval_requirements(covering: list[Authorization], actions: Collection[str]) -> Authorization:
    """Requires every approval that any of `covering` does: a later action may be covered by only one of them."""
    strictest = copy.copy(
        max(covering, key=lambda authorization: sum(action in authorization.needs_approval for action in actions))
    )
    strictest.needs_approval = sorted({action for authorization in covering for action in authorization.needs_approval})
    return strictest


def _get_denial_reason(authorization: Authorization, payload: Any, actions: Collection[str], now: float) -> str:
    if not authorization.enabled:
        return "is revoked"
    if authorization.expires and authorization.expires.timestamp() <= now:
        return f"expired at {authorization.expires.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if field := next(_find_unlisted_fields(authorization.fields, payload), None):
        return f"does not list the field {field[:100]!r} in `fields`"
    if action := next((action for action in actions if action not in authorization.actions), None):
        return f"does not list the action {action!r} in `actions`"
    return ""


def _find_unlisted_fields(allowed: list[str], value: Any, path: str = "") -> Iterator[str]:
    """A list adds nothing to a path: "lines.sku" covers the sku of every line."""
    if isinstance(value, list):
        for item in value:
            yield from _find_unlisted_fields(allowed, item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            field = path + name
            if field in allowed:
                continue
            if any(entry.startswith(field + ".") for entry in allowed):
                yield from _find_unlisted_fields(allowed, item, field + ".")
            else:
                yield field or '""'
    elif value is not None:
        yield path.rstrip(".") or "(the payload is not an object)"
