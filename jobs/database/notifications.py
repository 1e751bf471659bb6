"""Notifications that reduce the latency of dispatch and `job.get()`. Both poll too, in case one is lost."""

import math
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import batched
from typing import Any

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error, connections, transaction

from jobs.database import functions, libpq

# A payload is a list of items, separated by spaces.
# Items: ids of accounts with ready jobs, RESCAN_PAYLOAD or BURST_PAYLOAD. An empty payload means that a slot is free.
WORK_CHANNEL = "botplatform_work"
RESULT_CHANNEL = "botplatform_at_rest"  # Items: ids of jobs that are terminal or in review.
RESCAN_PAYLOAD = "*"
BURST_PAYLOAD = "+"  # The sender suppresses the account's notifications for BURST_WINDOW_SECONDS; recheck it then.
BURST_WINDOW_SECONDS = 0.02

_BURST_THRESHOLD_SECONDS = 0.002
_MAX_PAYLOAD_ITEMS = 200  # A NOTIFY payload is limited to 8,000 bytes.
_last_notifications: dict[int, tuple[float, bool]] = {}  # Account id: (sent at, whether it had BURST_PAYLOAD).


def notify_new_work(account_ids: Collection[int]) -> None:
    """Notify dispatchers after commit. A burst of calls for one account is coalesced."""
    transaction.on_commit(lambda: _send_coalesced(account_ids))


def notify_transitions(pending_account_ids: Collection[int], finished_job_ids: Collection[str]) -> None:
    """`finished_job_ids` are the jobs that are now terminal or in review."""
    transaction.on_commit(lambda: _send_notifications(_build_work_items(pending_account_ids), finished_job_ids))


def notify_rescan() -> None:
    """Notify dispatchers that workers or policy have changed."""
    transaction.on_commit(lambda: _send_notifications([RESCAN_PAYLOAD]))


def _send_coalesced(account_ids: Collection[int]) -> None:
    work_items = _build_work_items(account_ids)
    if len(account_ids) == 1:
        (account_id,) = account_ids
        now = time.monotonic()
        sent_at, was_burst = _last_notifications.get(account_id, (0.0, False))
        if was_burst:
            sent_at += BURST_WINDOW_SECONDS  # Measure from the end of the window.
            if now < sent_at:
                return
        is_burst = now - sent_at < _BURST_THRESHOLD_SECONDS
        _last_notifications[account_id] = (now, is_burst)
        if is_burst:
            work_items.append(BURST_PAYLOAD)
    _send_notifications(work_items)


def _build_work_items(account_ids: Collection[int]) -> list[str]:
    return list(map(str, account_ids)) if len(account_ids) <= _MAX_PAYLOAD_ITEMS else [RESCAN_PAYLOAD]


def _send_notifications(work_items: Iterable[str], finished_job_ids: Collection[str] = ()) -> None:
    # In a separate transaction: one that has sent NOTIFY holds a server-wide lock while it commits.
    notifications = [(WORK_CHANNEL, " ".join(work_items))]
    for job_ids in batched(finished_job_ids, _MAX_PAYLOAD_ITEMS, strict=False):
        notifications.append((RESULT_CHANNEL, " ".join(job_ids)))
    with suppress(Error):
        functions.send_notifications(notifications)


def open_listen_connection() -> psycopg.Connection[Any]:
    if url := settings.BOTPLATFORM_LISTEN_URL:
        return psycopg.connect(url, autocommit=True)
    return psycopg.connect(**connections[DEFAULT_DB_ALIAS].get_connection_params(), autocommit=True)


def is_pooled(connection: psycopg.Connection[Any]) -> bool:
    """A pooler reports a fake backend process id in its startup message."""
    return connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,)


class NotificationListener:
    """Listens on one channel with a dedicated connection. While disconnected, `wait_for_notifications` only sleeps."""

    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._connection: psycopg.Connection[Any] | None = None
        self._next_connect_at = 0.0

    def ensure_connected(self) -> bool:
        """Return True if this call connected, in which case earlier notifications may have been missed."""
        if self._connection or time.monotonic() < self._next_connect_at:
            return False
        self._next_connect_at = time.monotonic() + 1
        try:
            self._connection = open_listen_connection()
            if is_pooled(self._connection):
                # LISTEN would apply to a pooled server connection, whose next client would get the notifications.
                self.close()
                self._next_connect_at = math.inf
            else:
                self._connection.execute(f"LISTEN {self._channel}")
        except psycopg.Error:
            self.close()
        return self._connection is not None

    def wait_for_notifications(self, timeout: float) -> list[list[str]]:
        """Return the items of each received payload, waiting up to `timeout` seconds for the first."""
        if self._connection is None:
            time.sleep(timeout)
            return []
        try:
            return [payload.split() for payload in libpq.read_notifications(self._connection, timeout)]
        except psycopg.Error:
            self.close()
            return []

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
