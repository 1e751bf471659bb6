"""Writes the audit trail. Events for job transitions are written by the functions in jobs/sql."""

import json
import os
import pwd
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.db import connection

from audit import event_mac, keyring
from audit.models import Event


def record_event(
    actor: str,
    action: str,
    *,
    subject: str = "",
    job_id: Any = None,
    customer_id: int | None = None,
    note: str = "",
    **data: Any,
) -> None:
    if not connection.in_atomic_block:
        raise RuntimeError(f"record_event({action!r}) must be called inside the transaction of the change.")
    event_mac.set_mac_key()
    Event.objects.create(
        actor=actor,
        action=action,
        subject=subject,
        job_id=job_id,
        customer_id=customer_id,
        data=data | build_note_digest(note),
    )


def record_job_events(actor: str, action: str, customer_id_by_job: Mapping[Any, int], data: dict[str, Any]) -> None:
    event_mac.set_mac_key()
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Event._meta.db_table} (actor, action, data, job_id, customer_id) "
            "SELECT %s, %s, %s::jsonb, * FROM unnest(%s::uuid[], %s::bigint[])",
            [actor, action, json.dumps(data), list(customer_id_by_job), list(customer_id_by_job.values())],
        )


def build_note_digest(note: str) -> dict[str, str]:
    """Free text may hold personal data, and the trail cannot be erased: store only a digest."""
    return {"note": keyring.compute_digest("note", note).hex()} if note else {}


@cache
def get_local_actor() -> str:
    """The actor for a command or script: the operating system user."""
    try:
        return f"os:{pwd.getpwuid(os.getuid()).pw_name}"
    except KeyError:
        return f"os:{os.getuid()}"
