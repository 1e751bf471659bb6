"""Compares a valid manifest with the stored policy."""

import json
import os
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from accounts.policy_changes import PolicyChange
from audit import keyring
from jobs.manifest.current_state import CurrentState
from jobs.manifest.parser import PLATFORM_TABLE, Manifest
from jobs.manifest.resource_types import ACCOUNT, RESOURCE_TYPES, ResourceType

SECRET_KIND = "secret"


def compute_changes(manifest: Manifest, state: CurrentState, prune: bool) -> list[PolicyChange]:
    changes = list(_compute_platform_changes(manifest, state, prune))
    for resource_type in RESOURCE_TYPES:
        changes += _compute_row_changes(resource_type, manifest, state)
    changes += _compute_secret_changes(manifest, state)
    if prune:
        changes += [
            PolicyChange("disabled", resource_type.name, name)
            for resource_type, name in find_undeclared_resources(manifest, state)
        ]
    return changes


def find_undeclared_resources(manifest: Manifest, state: CurrentState) -> list[tuple[ResourceType, str]]:
    """Return the enabled rows that the file does not declare."""
    return [
        (resource_type, name)
        for resource_type in RESOURCE_TYPES
        for name, row in state.rows[resource_type].items()
        if row["enabled"] and name not in manifest.rows[resource_type]
    ]


def compute_secret_digest(account: str, name: str, value: str) -> str:
    return keyring.compute_digest(SECRET_KIND, account, name, value).hex()


def _compute_platform_changes(manifest: Manifest, state: CurrentState, prune: bool) -> Iterator[PolicyChange]:
    old, new = state.platform_concurrency, manifest.platform.concurrency if manifest.platform else None
    if old != new and (manifest.platform or prune):
        yield PolicyChange("updated", PLATFORM_TABLE, "", {"concurrency": (old, new)})


def _compute_row_changes(
    resource_type: ResourceType, manifest: Manifest, state: CurrentState
) -> Iterator[PolicyChange]:
    for name, row in manifest.rows[resource_type].items():
        columns, old = row.to_field_values(), state.rows[resource_type].get(name)
        if old is None:
            initial_fields = {key: (None, value) for key, value in columns.items() if value not in (None, "", [], {})}
            yield PolicyChange("created", resource_type.name, name, initial_fields)
            continue
        if changed_fields := {
            key: (old[key], value) for key, value in columns.items() if _is_different(old[key], value)
        }:
            yield PolicyChange("updated", resource_type.name, name, changed_fields)
        if old["pruned"] and not old["enabled"]:
            yield PolicyChange("enabled", resource_type.name, name)


def _compute_secret_changes(manifest: Manifest, state: CurrentState) -> Iterator[PolicyChange]:
    for account, row in manifest.rows[ACCOUNT].items():
        applied_digests = state.applied_digests.get(account, {})
        for name, source in row.secrets.items():
            value = os.environ.get(source.env)
            if value and compute_secret_digest(account, name, value) != applied_digests.get(name):
                yield PolicyChange(
                    "updated" if name in applied_digests else "created", SECRET_KIND, f"{account}/{name}"
                )


def _is_different(old: Any, new: Any) -> bool:
    if isinstance(new, dict) and new:
        return _normalize_as_jsonb(old) != _normalize_as_jsonb(new)
    return bool(old != new)


def _normalize_as_jsonb(table: object) -> object:
    """Compare as jsonb does. In Python, `True == 1`, and 1e30 differs from the integer that PostgreSQL returns."""

    def parse_number(digits: str) -> tuple[Decimal]:
        return (Decimal(digits),)

    return json.loads(json.dumps(table), parse_int=parse_number, parse_float=parse_number)
