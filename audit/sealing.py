"""Adds committed events to the hash chain. It takes no lock, and waits for no transaction."""

import time

import structlog
from django.db import connection
from django.utils import timezone

from audit import hash_chain
from audit.models import Seal

SEAL_INTERVAL_SECONDS = 1
HEAD_LOG_INTERVAL_SECONDS = 10
SEAL_BATCH_SIZE = 10_000

_READ_HEAD_SQL = f"""
SELECT {hash_chain.MAX_EVENT_ID_SQL} > coalesce(reach, 0) OR awaited <> '[]', number || ':' || signature
FROM (SELECT) AS always LEFT JOIN (SELECT * FROM audit_seal ORDER BY number DESC LIMIT 1) AS head ON true
"""
# A transaction holds this lock from before it allocates an event id until its commit is visible.
# A prepared transaction has no pid, and its virtual transaction id may have changed.
_LIST_WRITERS_SQL = """
SELECT CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END FROM pg_locks
WHERE relation = 'audit_event'::regclass AND mode = 'RowExclusiveLock'
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Sealer:
    """A periodic task of the dispatcher. The heads that it logs can later prove that the chain was not truncated."""

    def __init__(self) -> None:
        self._logged_head = None
        self._next_log_at = 0.0

    def __call__(self) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(_READ_HEAD_SQL)
            has_work, head = cursor.fetchone()
        if head != self._logged_head and time.monotonic() >= self._next_log_at:
            structlog.get_logger().info("audit_head", head=head)
            self._logged_head, self._next_log_at = head, time.monotonic() + HEAD_LOG_INTERVAL_SECONDS
        return bool(has_work) and seal_next_batch()


def seal_all_events() -> None:
    while seal_next_batch():
        pass


def seal_next_batch() -> bool:
    """Returns True if more unsealed events may remain."""
    previous = hash_chain.get_head_seal()
    # The order matters: a transaction with an id <= max_event_id is then in `writers` or visible to the read.
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {hash_chain.MAX_EVENT_ID_SQL}")
        max_event_id = max(cursor.fetchone()[0], previous.reach)
        cursor.execute(_LIST_WRITERS_SQL)
        writers = {name for (name,) in cursor.fetchall()}
    pending_ranges = hash_chain.get_pending_ranges(previous, max_event_id)
    tags = hash_chain.compute_event_tags(pending_ranges, SEAL_BATCH_SIZE)

    has_more = len(tags) == SEAL_BATCH_SIZE
    last_read_id = max(tags) if has_more else max_event_id
    sealed_ranges = hash_chain.group_into_ranges(tags)
    uncommitted_ranges = []
    for first, last, *previous_writers in hash_chain.subtract_ranges(pending_ranges, sealed_ranges):
        possible_writers = (
            writers if first > previous.reach or "prepared" in writers else writers.intersection(previous_writers)
        )
        if possible_writers or last > last_read_id:
            uncommitted_ranges.append([first, last, *sorted(possible_writers)])

    if tags or (max_event_id, uncommitted_ranges) != (previous.reach, previous.awaited):
        seal = Seal(
            number=previous.number + 1,
            at=timezone.now(),
            reach=max_event_id,
            covers=sealed_ranges,
            awaited=uncommitted_ranges,
        )
        seal.tags = b"".join(tags.values())
        seal.signature = hash_chain.sign_seal(previous, seal)
        Seal.objects.bulk_create([seal], ignore_conflicts=True)  # Of two dispatchers, the first to write wins.
    return has_more
