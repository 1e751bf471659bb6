"""Warnings about declarations that are valid, but probably unintended."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from contextlib import redirect_stdout
from typing import Any

from django.utils import timezone

from accounts.policy_changes import PolicyChange
from accounts.validation.auth_schemas import get_required_config_keys, get_required_secret_names
from accounts.validation.schemas import AccountRow
from botplatform.sdk import registry
from botplatform.sdk.errors import ConfigurationError
from botplatform.sdk.formatting import MAX_LISTED_NAMES, format_truncated_list
from botplatform.sdk.suggestions import format_suggestion
from jobs.manifest.current_state import CurrentState
from jobs.manifest.diff import SECRET_KIND
from jobs.manifest.parser import Manifest
from jobs.manifest.resource_types import ACCOUNT, AUTHORIZATION, RESOURCE_TYPES, SCHEDULE, SERVICE, ResourceType


def find_bot_warnings(manifest: Manifest) -> list[str]:
    referenced_bots = {bot for row in manifest.rows[AUTHORIZATION].values() for bot in row.bots}
    referenced_bots |= {row.bot for row in manifest.rows[SCHEDULE].values()}
    if not referenced_bots:
        return []
    try:
        # A bot module that prints on import must not corrupt the command's JSON output.
        with redirect_stdout(sys.stderr):
            defined_bots = {definition.name for definition in registry.list_bots()}
    except ConfigurationError as error:
        # Not an error: broken bot code must not block a revocation.
        return [f"The bots' names were not checked. {error}"]
    return [
        f"The bot {bot} is not defined here.{format_suggestion(bot, defined_bots)} Check its name and BOTPLATFORM_BOTS."
        for bot in sorted(referenced_bots - defined_bots)
    ]


def find_resource_warnings(
    manifest: Manifest, state: CurrentState, changes: list[PolicyChange], prune: bool
) -> Iterator[str]:
    if manifest.platform is None and state.platform_concurrency and not prune:
        yield (
            f"The file has no [platform], so its concurrency stays {state.platform_concurrency}. "
            "An empty [platform] or --prune removes the limit."
        )
    yield from _check_revoked_rows(manifest, state)
    yield from _check_paused_accounts(state, changes)
    yield from _check_secret_sources(manifest, state)
    yield from _check_required_secrets(manifest, state)
    yield from _check_required_config(manifest, state)
    yield from _check_schedule_authorizations(manifest, state, prune)
    yield from _check_expiry(manifest)


def _check_expiry(manifest: Manifest) -> Iterator[str]:
    now = timezone.now()
    if names := [name for name, row in manifest.rows[AUTHORIZATION].items() if row.expires and row.expires <= now]:
        yield f"Expired: authorization {format_truncated_list(names)}. Change `expires` to renew it."


def _check_revoked_rows(manifest: Manifest, state: CurrentState) -> Iterator[str]:
    for resource_type in RESOURCE_TYPES:
        rows = state.rows[resource_type]
        if names := [name for name in manifest.rows[resource_type] if name in rows and _is_revoked(rows[name])]:
            yield (
                f"Disabled by an operator, and not enabled by apply: {resource_type.name} "
                f"{format_truncated_list(names)}. Enable it in the console."
            )


def _check_paused_accounts(state: CurrentState, changes: list[PolicyChange]) -> Iterator[str]:
    updated_accounts = {change.name.partition("/")[0] for change in changes if change.kind == SECRET_KIND}
    for name, row in state.rows[ACCOUNT].items():
        if row["paused"] and name in updated_accounts:
            yield f"Account {name} stays paused with its new secret. Run `botplatform resume --account {name}`."


def _check_secret_sources(manifest: Manifest, state: CurrentState) -> Iterator[str]:
    unset_secrets, undeclared_secrets = [], []
    for account, row in manifest.rows[ACCOUNT].items():
        unset_secrets += [f"{account}/{name}" for name, source in row.secrets.items() if not os.environ.get(source.env)]
        applied_digests = state.applied_digests.get(account, {})
        undeclared_secrets += [
            f"{account}/{name}" for name, digest in applied_digests.items() if digest and name not in row.secrets
        ]
    if unset_secrets:
        names = format_truncated_list(unset_secrets)
        yield f"The environment variable is not set, so the stored value stays: secret {names}."
    if undeclared_secrets:
        yield (
            f"No longer in the file, but still stored: secret {format_truncated_list(undeclared_secrets)}. "
            "`botplatform secret remove ACCOUNT NAME` deletes one."
        )


def _check_required_secrets(manifest: Manifest, state: CurrentState) -> Iterator[str]:
    def list_secret_names(account: str, row: AccountRow) -> set[str]:
        return {*row.secrets, *state.applied_digests.get(account, ())}

    missing = _find_missing_auth_values(manifest, state, get_required_secret_names, list_secret_names)
    for (service, name), accounts in missing.items():
        command = "import FILE" if len(accounts) > MAX_LISTED_NAMES else f"set {accounts[0]} {name}"
        yield (
            f"The auth of service {service} needs the secret {name}, which is missing for account "
            f"{format_truncated_list(accounts)}. Add it to `secrets`, or run `botplatform secret {command}`."
        )


def _check_required_config(manifest: Manifest, state: CurrentState) -> Iterator[str]:
    missing = _find_missing_auth_values(manifest, state, get_required_config_keys, lambda _, row: set(row.config))
    for (service, name), accounts in missing.items():
        yield (
            f"The auth of service {service} needs config.{name}, which is missing for account "
            f"{format_truncated_list(accounts)}."
        )


def _find_missing_auth_values(
    manifest: Manifest,
    state: CurrentState,
    get_required_names: Callable[[Any], Set[str]],
    get_available_names: Callable[[str, AccountRow], set[str]],
) -> dict[tuple[str, str], list[str]]:
    """Return the accounts that lack a value, by service and value name."""
    required = {name: get_required_names(row["auth"]) for name, row in _merge_rows(SERVICE, manifest, state).items()}
    missing = defaultdict(list)
    for account, row in manifest.rows[ACCOUNT].items():
        for name in sorted(required[row.service] - get_available_names(account, row)):
            missing[row.service, name].append(account)
    return missing


def _check_schedule_authorizations(manifest: Manifest, state: CurrentState, prune: bool) -> Iterator[str]:
    if not manifest.rows[SCHEDULE]:
        return
    authorized_pairs = {
        (bot, account)
        for name, row in _merge_rows(AUTHORIZATION, manifest, state).items()
        if name in manifest.rows[AUTHORIZATION] or (row["enabled"] and not prune)
        for bot in row["bots"]
        for account in row["accounts"]
    }
    if names := [
        name for name, row in manifest.rows[SCHEDULE].items() if (row.bot, row.account) not in authorized_pairs
    ]:
        schedules = format_truncated_list(names)
        yield f"No authorization lists both the bot and the account of schedule {schedules}. Add one."


def _merge_rows(resource_type: ResourceType, manifest: Manifest, state: CurrentState) -> dict[str, dict[str, Any]]:
    """Return the rows as they will be after the manifest is applied."""
    return state.rows[resource_type] | {
        name: row.to_field_values() for name, row in manifest.rows[resource_type].items()
    }


def _is_revoked(row: dict[str, Any]) -> bool:
    return not row["enabled"] and not row["pruned"]
