"""Executes statements through psycopg's libpq wrapper, with no cursor.

Django's cursor is slower, and interpolates parameters into the statement's text, which the server may log.
All uses of psycopg's undocumented names are here; tests/jobs/database/test_libpq.py checks them.
"""

import select
from typing import Any

import psycopg
import psycopg.generators
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult


def fetch_value(connection: psycopg.Connection[Any], statement: bytes, parameters: list[bytes | None]) -> bytes | None:
    """Return the first column of the first row. Signal handlers run while it waits."""
    with connection.lock:
        connection.pgconn.send_query_params(statement, parameters)
        result = connection.wait(psycopg.generators.execute(connection.pgconn))[0]
    return _get_value(connection, result)


def fetch_value_blocking(
    connection: psycopg.Connection[Any], statement: bytes, parameters: list[bytes | None]
) -> bytes | None:
    """Like `fetch_value`, but it releases the GIL only once, and no signal interrupts it."""
    return _get_value(connection, connection.pgconn.exec_params(statement, parameters))


def _get_value(connection: psycopg.Connection[Any], result: PGresult) -> bytes | None:
    if result.status != ExecStatus.TUPLES_OK:
        if connection.closed:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)
    return result.get_value(0, 0)


def ensure_transaction(connection: psycopg.Connection[Any]) -> None:
    """With autocommit off, psycopg sends BEGIN only with a cursor's first statement, which `fetch_value` bypasses."""
    if connection.pgconn.transaction_status == TransactionStatus.IDLE:
        connection.execute("SELECT")


def read_notifications(connection: psycopg.Connection[Any], timeout: float) -> list[str]:
    """Return the payloads of all received notifications, waiting up to `timeout` seconds for the first."""
    pgconn = connection.pgconn
    poll = select.poll()
    poll.register(pgconn.socket, select.POLLIN)
    if poll.poll(timeout * 1000):
        pgconn.consume_input()
    return [bytes(notification.extra).decode() for notification in iter(pgconn.notifies, None)]
