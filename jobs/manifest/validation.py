"""Validates a manifest against the database and the environment."""

import os
from collections.abc import Iterator

from accounts import secret_store
from accounts.validation.base import PolicyFieldError
from botplatform.sdk.suggestions import format_suggestion
from jobs.manifest.current_state import CurrentState
from jobs.manifest.parser import Manifest
from jobs.manifest.resource_types import ACCOUNT, RESOURCE_TYPES
from jobs.models import Job

# Each suggestion compares a name with all the others.
_MAX_SUGGESTIONS = 10


def find_errors(manifest: Manifest, state: CurrentState, prune: bool) -> Iterator[PolicyFieldError]:
    yield from _find_reference_errors(manifest, state, prune)
    yield from _find_secret_errors(manifest, state)
    yield from _find_customer_change_errors(manifest, state)


def _find_reference_errors(manifest: Manifest, state: CurrentState, prune: bool) -> Iterator[PolicyFieldError]:
    unknown_count = 0
    for resource_type in RESOURCE_TYPES:
        for key, target in resource_type.references.items():
            declared, existing = manifest.valid_keys[target], state.rows[target]
            for name, keys in manifest.valid_keys[resource_type].items():
                references = keys.get(key, [])
                for reference in [references] if isinstance(references, str) else references:
                    if reference in declared or (reference in existing and not prune):
                        continue
                    if reference in existing:
                        cause = f"--prune would disable the {target.name} {reference!r}, which is not in this file."
                    else:
                        unknown_count += 1
                        suggestion = ""
                        if unknown_count <= _MAX_SUGGESTIONS:
                            suggestion = format_suggestion(reference, declared | existing)
                        cause = f"there is no {target.name} named {reference!r}.{suggestion}"
                    yield PolicyFieldError(
                        (resource_type.table, name, key), f"{cause} Declare it under [{target.table}], or name another."
                    )


def _find_secret_errors(manifest: Manifest, state: CurrentState) -> Iterator[PolicyFieldError]:
    for account, keys in manifest.valid_keys[ACCOUNT].items():
        for name, source in keys.get("secrets", {}).items():
            path, variable = (ACCOUNT.table, account, "secrets", name), secret_store.describe_variable(source["env"])
            if value := os.environ.get(source["env"]):
                try:
                    secret_store.validate_secret_value(value)
                except ValueError as error:
                    yield PolicyFieldError(path, f"{variable} {error}")
            elif name not in state.applied_digests.get(account, {}):
                yield PolicyFieldError(path, f"{variable} is empty or not set, and no value is stored yet. Set it.")


def _find_customer_change_errors(manifest: Manifest, state: CurrentState) -> Iterator[PolicyFieldError]:
    declared = manifest.valid_keys[ACCOUNT]
    reassigned_rows = {
        row["id"]: row
        for name, row in state.rows[ACCOUNT].items()
        if declared.get(name, {}).get("customer", row["customer"]) != row["customer"]
    }
    for account_id in (
        Job.objects.filter(account__in=list(reassigned_rows)).values_list("account", flat=True).distinct()
    ):
        row = reassigned_rows[account_id]
        yield PolicyFieldError(
            (ACCOUNT.table, row["name"], "customer"),
            f"the account has jobs of the customer {row['customer']!r}, which another customer must not see. "
            "Declare an account with a new name instead.",
        )
