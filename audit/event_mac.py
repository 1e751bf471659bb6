"""Detects an event that was forged, or edited before it was sealed. The hash chain would accept both.

A transaction that writes events sets a MAC key that the database never stores. A trigger sets each row's `mark` column
to a MAC of the row's id, followed by a MAC of its content. Release 0.1.0 stored only other bytes of the first hash, so
its MACs still verify and cannot be derived from a current one.
"""

from typing import Any

import psycopg
from django.db import connection

from audit import keyring
from audit.models import MAC_KEY_SETTING, Event, build_id_mac_sql

# As in the trigger, which migrations/0002_content_marks.py defines.
_ID_MAC_SQL = "substr(sha256(decode($1::text, 'hex') || int8send(id)), 9, 4)"
_CONTENT_SQL = "record_send(ROW(id, at, actor, action, subject, job_id, customer_id, data))"
_CONTENT_MAC_SQL = f"substr(sha256(decode($1::text, 'hex') || {_CONTENT_SQL}), 1, 8)"


def get_mac_key() -> str:
    return keyring.compute_digest("audit mark").hex()


def set_mac_key() -> None:
    """Set the MAC key for the events that the current transaction inserts."""
    _fetch_value("SELECT set_config($1, $2, true)", MAC_KEY_SETTING, get_mac_key())


def find_first_forged_event() -> int | None:
    """The lowest id of an event whose MAC is invalid."""
    legacy_mac = build_id_mac_sql("$1::text", "id")
    expected = f"CASE WHEN length(mark) = 8 THEN {legacy_mac} ELSE {_ID_MAC_SQL} || {_CONTENT_MAC_SQL} END"
    return _fetch_value(
        f"SELECT min(id + 0) FROM {Event._meta.db_table} WHERE mark IS DISTINCT FROM {expected}", get_mac_key()
    )


def has_valid_id_mac(event_id: int) -> bool:
    """Whether the platform wrote an event with this id, whatever its content is now."""
    is_valid = f"id = {event_id:d} AND substr(mark, 1, 4) = {_ID_MAC_SQL}"
    return _fetch_value(f"SELECT EXISTS (SELECT FROM {Event._meta.db_table} WHERE {is_valid})", get_mac_key())


def _fetch_value(statement: str, *parameters: str) -> Any:
    # Bound by the server, so that the MAC key never appears in a statement's text.
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.RawCursor(connection.connection) as cursor:
        return cursor.execute(statement, parameters).fetchall()[0][0]
