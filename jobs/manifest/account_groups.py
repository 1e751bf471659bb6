"""Expands [account_groups], so that stored rows, reports and audit events name each account."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from accounts.validation import field_validators
from accounts.validation.base import KeyPath, PolicyFieldError
from botplatform.sdk.suggestions import format_suggestion

GROUPS_TABLE = "account_groups"

_ACCOUNT_PLACEHOLDER = "{ACCOUNT}"
_MERGED_TABLE_KEYS = ("config", "secrets")


@dataclass
class GroupExpansion:
    tables: dict[str, Any]
    errors: list[PolicyFieldError] = field(default_factory=list)
    # The path in the file of each derived row or key.
    source_paths: dict[KeyPath, KeyPath] = field(default_factory=dict)

    def add_error(self, path: KeyPath, message: str) -> None:
        self.errors.append(PolicyFieldError(path, message))

    def map_errors_to_source(self, errors: Iterable[PolicyFieldError]) -> list[PolicyFieldError]:
        """Report a group's error once, at the group's path, and not for each of its accounts."""
        return list(dict.fromkeys(PolicyFieldError(self._find_source_path(path), message) for path, message in errors))

    def _find_source_path(self, path: KeyPath) -> KeyPath:
        for length in range(len(path), 0, -1):
            if source_path := self.source_paths.get(path[:length]):
                return (*source_path, *path[length:])
        return path


def expand_groups(document: dict[str, Any]) -> GroupExpansion:
    """Malformed content in other tables is passed through, for their own validation to report."""
    expansion = GroupExpansion({table: content for table, content in document.items() if table != GROUPS_TABLE})
    members = _declare_accounts(document.get(GROUPS_TABLE, {}), expansion)
    for table, expand_row in (("authorizations", _expand_authorization), ("schedules", _expand_schedule)):
        if isinstance(rows := document.get(table), dict):
            expansion.tables[table] = expanded_rows = {}
            for name, keys in rows.items():
                new_rows = expand_row(name, keys, members, expansion) if isinstance(keys, dict) else [(name, keys)]
                for new_name, new_keys in new_rows:
                    if new_name in expanded_rows:
                        expansion.add_error((table, name), f"duplicates the name {new_name!r}. Rename one.")
                    expanded_rows[new_name] = new_keys
    return expansion


def _declare_accounts(groups: object, expansion: GroupExpansion) -> dict[str, list[str]]:
    """Merge each group's keys into its accounts in `expansion.tables`. Return the account names by group."""
    if not isinstance(groups, dict) or not all(isinstance(keys, dict) for keys in groups.values()):
        expansion.add_error((GROUPS_TABLE,), f"must be one table for each name, as in [{GROUPS_TABLE}.NAME].")
        return {}
    members = {
        name: _parse_names(keys.get("accounts"), (GROUPS_TABLE, name, "accounts"), expansion)
        for name, keys in groups.items()
    }
    explicit_rows = expansion.tables.get("accounts", {})
    if not (
        groups and isinstance(explicit_rows, dict) and all(isinstance(row, dict) for row in explicit_rows.values())
    ):
        return members
    settings_by_account = {account: dict(_flatten_settings(keys)) for account, keys in explicit_rows.items()}
    accounts_by_variable: dict[str, str] = {}
    for group, keys in groups.items():
        shared_keys = {key: value for key, value in keys.items() if key != "accounts"}
        if not shared_keys:  # The group only lists accounts, which another file may have declared.
            continue
        for account in members[group]:
            if not _validate_name(account, (GROUPS_TABLE, group, "accounts"), expansion):
                continue
            settings = settings_by_account.setdefault(account, {})
            if account not in explicit_rows:
                expansion.source_paths.setdefault(("accounts", account), (GROUPS_TABLE, group))
            for key_path, value in _flatten_settings(shared_keys):
                group_path, account_path = (GROUPS_TABLE, group, *key_path), ("accounts", account, *key_path)
                if key_path[0] == "secrets" and (variable := _expand_variable_name(account, value)):
                    value = value | {"env": variable}
                    if (other_account := accounts_by_variable.setdefault(variable, account)) != account:
                        message = f"{other_account!r} and {account!r} would read the same variable. Rename one."
                        expansion.add_error(group_path, message)
                if key_path not in settings:
                    settings[key_path], expansion.source_paths[account_path] = value, group_path
                elif account_path in expansion.source_paths and settings[key_path] != value:
                    other_group = expansion.source_paths[account_path][1]
                    message = f"the group {other_group!r} gives {account!r} another value. Remove one."
                    expansion.add_error(group_path, message)
    expansion.tables["accounts"] = {
        account: _nest_settings(settings) for account, settings in settings_by_account.items()
    }
    return members


def _validate_name(name: str, path: KeyPath, expansion: GroupExpansion) -> bool:
    try:
        field_validators.validate_name(name)
    except ValueError as error:
        expansion.add_error(path, f"{name!r} {error}")
        return False
    return True


def _flatten_settings(keys: dict[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in keys.items():
        if key in _MERGED_TABLE_KEYS and isinstance(value, dict):
            yield from (((key, member), member_value) for member, member_value in value.items())
        else:
            yield (key,), value


def _nest_settings(settings: dict[KeyPath, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for key_path, value in settings.items():
        if len(key_path) == 2:
            keys.setdefault(key_path[0], {})[key_path[1]] = value
    # A `config` or `secrets` that is not a table must reach validation.
    return keys | {key_path[0]: value for key_path, value in settings.items() if len(key_path) == 1}


def _expand_variable_name(account: str, source: object) -> str | None:
    template = source.get("env") if isinstance(source, dict) else None
    if isinstance(template, str) and _ACCOUNT_PLACEHOLDER in template:
        return template.replace(_ACCOUNT_PLACEHOLDER, re.sub(r"\W", "_", account).upper())
    return None


def _expand_authorization(
    name: str, keys: dict[str, Any], members: dict[str, list[str]], expansion: GroupExpansion
) -> Iterator[tuple[str, dict[str, Any]]]:
    if GROUPS_TABLE in keys:
        accounts = _resolve_accounts(keys, ("authorizations", name), members, expansion)
        keys = {key: value for key, value in keys.items() if key != GROUPS_TABLE} | {"accounts": accounts}
    yield name, keys


def _expand_schedule(
    name: str, keys: dict[str, Any], members: dict[str, list[str]], expansion: GroupExpansion
) -> Iterator[tuple[str, dict[str, Any]]]:
    if keys.keys().isdisjoint(("accounts", GROUPS_TABLE)):
        yield name, keys
        return
    if "account" in keys:
        message = f"cannot be combined with `accounts` or `{GROUPS_TABLE}`. Move it to `accounts`."
        expansion.add_error(("schedules", name, "account"), message)
    shared_keys = {key: value for key, value in keys.items() if key not in ("accounts", GROUPS_TABLE)}
    for account in _resolve_accounts(keys, ("schedules", name), members, expansion):
        expansion.source_paths["schedules", f"{name}.{account}"] = ("schedules", name)
        yield f"{name}.{account}", shared_keys | {"account": account}


def _resolve_accounts(
    keys: dict[str, Any], path: KeyPath, members: dict[str, list[str]], expansion: GroupExpansion
) -> list[str]:
    accounts = _parse_names(keys.get("accounts", []), (*path, "accounts"), expansion)
    for group in _parse_names(keys.get(GROUPS_TABLE, []), (*path, GROUPS_TABLE), expansion):
        if group not in members:
            suggestion = format_suggestion(group, members)
            message = f"this file has no group {group!r}.{suggestion} Declare it under [{GROUPS_TABLE}]."
            expansion.add_error((*path, GROUPS_TABLE), message)
        accounts += members.get(group, [])
    return list(dict.fromkeys(accounts))


def _parse_names(value: object, path: KeyPath, expansion: GroupExpansion) -> list[str]:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return list(dict.fromkeys(value))
    expansion.add_error(path, 'must be a list of names, as in ["one", "two"].')
    return []
