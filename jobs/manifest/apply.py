"""Writes policy changes and their audit events with bulk statements."""

import json
import os
from collections import defaultdict
from collections.abc import Collection

from django.db import connection

from accounts import encryption
from accounts.models import Account, Authorization, Platform, Secret
from accounts.policy_changes import PolicyChange
from audit import event_mac
from audit.models import Event
from jobs.manifest.current_state import CurrentState
from jobs.manifest.diff import SECRET_KIND, compute_secret_digest
from jobs.manifest.parser import PLATFORM_TABLE, Manifest
from jobs.manifest.resource_types import ACCOUNT, AUTHORIZATION, CUSTOMER, RESOURCE_TYPES, SCHEDULE, ResourceType

ResourceIds = dict[ResourceType, dict[str, int]]

_INSERT_BATCH_SIZE = 2000
_COPY_EVENTS_SQL = f"COPY {Event._meta.db_table} (actor, action, subject, customer_id, data) FROM STDIN"


def apply_changes(changes: list[PolicyChange], manifest: Manifest, state: CurrentState, actor: str) -> None:
    """The caller must hold `policy_version.lock_policy()`, and must have loaded `state` under that lock."""
    changes_by_kind = defaultdict(list)
    for change in changes:
        changes_by_kind[change.kind].append(change)
    ids = {
        resource_type: {name: row["id"] for name, row in state.rows[resource_type].items()}
        for resource_type in RESOURCE_TYPES
    }
    for change in changes_by_kind[PLATFORM_TABLE]:
        Platform.objects.update(concurrency=change.fields["concurrency"][1])
    for resource_type in RESOURCE_TYPES:
        _save_rows(
            resource_type, _select_names(changes_by_kind[resource_type.name], "created", "updated"), manifest, ids
        )
        for action, enabled in (("enabled", True), ("disabled", False)):
            if names := _select_names(changes_by_kind[resource_type.name], action):
                resource_type.model.objects.filter(name__in=names).update(enabled=enabled, pruned=not enabled)
    _link_accounts(changes_by_kind[AUTHORIZATION.name], ids)
    _save_secrets(changes_by_kind[SECRET_KIND], manifest, ids)
    _record_events(changes, manifest, state, ids, actor)


def _select_names(changes: list[PolicyChange], *actions: str) -> list[str]:
    return [change.name for change in changes if change.action in actions]


def _save_rows(resource_type: ResourceType, names: list[str], manifest: Manifest, ids: ResourceIds) -> None:
    if not names:
        return
    rows = []
    for name in names:
        columns = manifest.rows[resource_type][name].to_field_values()
        columns.pop("accounts", None)
        for key, target in resource_type.references.items():
            if key in columns:
                columns[f"{key}_id"] = ids[target][columns.pop(key)]
        rows.append(resource_type.model(name=name, **columns))
    # Only the columns that the file declares are overwritten, which preserves pauses and revocations.
    resource_type.model.objects.bulk_create(
        rows, batch_size=_INSERT_BATCH_SIZE, update_conflicts=True, unique_fields=["name"], update_fields=list(columns)
    )
    ids[resource_type].update((row.name, row.pk) for row in rows)


def _link_accounts(changes: list[PolicyChange], ids: ResourceIds) -> None:
    link_model = Authorization.accounts.through
    added, removed = [], []
    for change in changes:
        old_names, new_names = change.fields.get("accounts", ((), ()))
        old_ids, new_ids = ({ids[ACCOUNT][name] for name in names or ()} for names in (old_names, new_names))
        authorization_id = ids[AUTHORIZATION][change.name]
        added += [
            link_model(authorization_id=authorization_id, account_id=account_id) for account_id in new_ids - old_ids
        ]
        removed += [(authorization_id, account_id) for account_id in old_ids - new_ids]
    if removed:
        link_ids = {
            (row[0], row[1]): row[2] for row in link_model.objects.values_list("authorization", "account", "id")
        }
        link_model.objects.filter(id__in=[link_ids[pair] for pair in removed]).delete()
    link_model.objects.bulk_create(added, batch_size=_INSERT_BATCH_SIZE)


def _save_secrets(changes: list[PolicyChange], manifest: Manifest, ids: ResourceIds) -> None:
    rows = []
    for change in changes:
        account, name = change.name.split("/")
        account_id, value = ids[ACCOUNT][account], os.environ[manifest.rows[ACCOUNT][account].secrets[name].env]
        ciphertext = encryption.encrypt_value(account_id, name, value)
        digest = compute_secret_digest(account, name, value)
        rows.append(Secret(account_id=account_id, name=name, ciphertext=ciphertext, applied_digest=digest))
    Secret.objects.bulk_create(
        rows,
        batch_size=_INSERT_BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["account", "name"],
        update_fields=["ciphertext", "applied_digest", "changed_at"],
    )


def _record_events(
    changes: list[PolicyChange], manifest: Manifest, state: CurrentState, ids: ResourceIds, actor: str
) -> None:
    customer_ids_by_account = dict(Account.objects.values_list("name", "customer"))

    def find_customer_id(change: PolicyChange) -> int | None:
        if change.kind == CUSTOMER.name:
            return ids[CUSTOMER][change.name]
        customers = {customer_ids_by_account[account] for account in _list_affected_accounts(change, manifest, state)}
        return customers.pop() if len(customers) == 1 else None

    events = [
        (
            actor,
            f"{change.kind}.{change.action}",
            change.subject,
            find_customer_id(change),
            json.dumps({"via": "apply", "fields": change.get_audit_diff()}),
        )
        for change in changes
    ]
    event_mac.set_mac_key()
    # COPY, because the ORM takes seconds to insert the events of 10,000 accounts.
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(_COPY_EVENTS_SQL) as copy:
        for event in events:
            copy.write_row(event)


def _list_affected_accounts(change: PolicyChange, manifest: Manifest, state: CurrentState) -> Collection[str]:
    if change.kind in (ACCOUNT.name, SECRET_KIND):
        return [change.name.partition("/")[0]]
    for resource_type in (AUTHORIZATION, SCHEDULE):
        if change.kind == resource_type.name:
            declared_row = manifest.rows[resource_type].get(change.name)
            row = declared_row.to_field_values() if declared_row else state.rows[resource_type][change.name]
            return row["accounts"] if resource_type is AUTHORIZATION else [row["account"]]
    return []
