"""Loads the stored policy, keyed by the names that platform.toml uses."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from accounts.models import Authorization, Platform, Secret
from jobs.manifest.resource_types import ACCOUNT, AUTHORIZATION, RESOURCE_TYPES, ResourceType


@dataclass(frozen=True)
class CurrentState:
    platform_concurrency: int | None
    rows: dict[ResourceType, dict[str, dict[str, Any]]]
    # By account and secret. The digest is empty for a secret that apply has never written.
    applied_digests: dict[str, dict[str, str]]


def load_current_state() -> CurrentState:
    rows = {resource_type: _load_rows(resource_type) for resource_type in RESOURCE_TYPES}
    links = Authorization.accounts.through.objects.values_list("authorization__name", "account__name")
    accounts_by_authorization = defaultdict(list)
    for authorization, account in links:
        accounts_by_authorization[authorization].append(account)
    for name, row in rows[AUTHORIZATION].items():
        row["accounts"] = sorted(accounts_by_authorization[name])
    digests: dict[str, dict[str, str]] = {name: {} for name in rows[ACCOUNT]}
    for account, name, digest in Secret.objects.values_list("account__name", "name", "applied_digest"):
        digests.setdefault(account, {})[name] = digest
    return CurrentState(Platform.objects.get().concurrency, rows, digests)


def _load_rows(resource_type: ResourceType) -> dict[str, dict[str, Any]]:
    fields = resource_type.model._meta.concrete_fields
    lookups = [f"{field.name}__name" if field.is_relation else field.name for field in fields]
    keys = [field.name for field in fields]
    rows = (
        dict(zip(keys, values, strict=True))
        for values in resource_type.model.objects.order_by("name").values_list(*lookups)
    )
    return {row["name"]: row for row in rows}
