"""The hash chain's format, which sealing writes and verification reads.

Events commit out of id order, and their rows are never updated. So a seal lists the ids that it covers (`covers`) and
those that may still commit (`awaited`). Every other id up to its `reach` was rolled back, and must never be used.
"""

import hashlib
import hmac
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson
import psycopg
from django.db import connection, transaction

from audit import keyring
from audit.models import Seal

TAG_BYTES = 8  # Enough, since without the key a guess cannot be tested.
MAX_EVENT_ID_SQL = "coalesce(pg_sequence_last_value('audit_event_id_seq'), 0)"

IdRange = list[Any]  # The first id, the last id, and optionally the transactions that may commit them.

# A row's binary form is the fastest to produce, and depends on no setting such as the time zone.
_READ_EVENTS_SQL = """
SELECT event.* FROM unnest($1::bigint[], $2::bigint[]) AS span(first, last), LATERAL (
    SELECT id, record_send(ROW(id, at, actor, action, subject, job_id, customer_id, data, mark))
    FROM audit_event WHERE id BETWEEN span.first AND span.last ORDER BY id LIMIT $3
) event ORDER BY id LIMIT $3
"""
# The table's statistics lag behind its size, and any other plan reads a whole id range for each batch.
_FORCE_INDEX_SCAN_SQL = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"


def build_genesis_seal() -> Seal:
    """The predecessor of the first seal."""
    return Seal(number=0, reach=0, awaited=[], signature="")


def get_head_seal() -> Seal:
    return Seal.objects.defer("tags").order_by("number").last() or build_genesis_seal()


def compute_event_tags(ranges: Sequence[IdRange], limit: int) -> dict[int, bytes]:
    """The tags of the first `limit` events in `ranges`, computed from the current rows, in order of id."""
    with transaction.atomic(), connection.wrap_database_errors, psycopg.RawCursor(connection.connection) as cursor:
        cursor.execute(_FORCE_INDEX_SCAN_SQL)
        cursor.execute(
            _READ_EVENTS_SQL,
            [[id_range[0] for id_range in ranges], [id_range[1] for id_range in ranges], limit],
            binary=True,
        )
        rows = cursor.fetchall()
    keyed_hash = hashlib.blake2b(key=keyring.get_key("audit"), digest_size=TAG_BYTES)
    tags = {}
    for event_id, row in rows:
        tag = keyed_hash.copy()
        tag.update(row)
        tags[event_id] = tag.digest()
    return tags


def iter_sealed_tags(seal: Seal) -> Iterator[tuple[int, bytes]]:
    ids = (event_id for first, last in seal.covers for event_id in range(first, last + 1))
    tags = bytes(seal.tags)
    return zip(ids, (tags[offset : offset + TAG_BYTES] for offset in range(0, len(tags), TAG_BYTES)), strict=True)


def sign_seal(previous: Seal, seal: Seal) -> str:
    # Sign every field that sealing read from `previous`: otherwise a temporary edit could reopen a closed id.
    previous_fields = [previous.signature, previous.reach, previous.awaited]
    fields = orjson.dumps([*previous_fields, seal.number, seal.at.timestamp(), seal.reach, seal.covers, seal.awaited])
    return hmac.digest(keyring.get_key("audit"), fields + bytes(seal.tags), "sha256").hex()


def get_pending_ranges(previous: Seal, max_event_id: int) -> list[IdRange]:
    """The ids up to `max_event_id` that were neither sealed nor closed as of `previous`."""
    return previous.awaited + ([[previous.reach + 1, max_event_id]] if max_event_id > previous.reach else [])


def group_into_ranges(ascending_ids: Iterable[int]) -> list[IdRange]:
    ranges: list[IdRange] = []
    for event_id in ascending_ids:
        if ranges and ranges[-1][1] == event_id - 1:
            ranges[-1][1] = event_id
        else:
            ranges.append([event_id, event_id])
    return ranges


def subtract_ranges(ranges: Iterable[IdRange], gaps: Sequence[IdRange]) -> Iterator[IdRange]:
    """Both arguments are sorted. A gap may overlap several ranges."""
    gap_index = 0
    for first, last, *extra_fields in ranges:
        while gap_index < len(gaps) and gaps[gap_index][0] <= last:
            if gaps[gap_index][0] > first:
                yield [first, gaps[gap_index][0] - 1, *extra_fields]
            first = max(first, gaps[gap_index][1] + 1)
            if gaps[gap_index][1] > last:
                break
            gap_index += 1
        if first <= last:
            yield [first, last, *extra_fields]
