"""Contract tests for the undocumented psycopg names that jobs.database.libpq uses."""

import psycopg
import pytest
from psycopg.pq import TransactionStatus

from jobs.database import libpq, notifications

each_fetch_function = pytest.mark.parametrize("fetch_value", [libpq.fetch_value, libpq.fetch_value_blocking])


@pytest.fixture
def connection(db):
    with notifications.open_listen_connection() as new_connection:
        yield new_connection


@each_fetch_function
def test_parameters_are_bound_and_the_value_is_text(connection, fetch_value):
    assert fetch_value(connection, b"SELECT $1::integer + 1", [b"41"]) == b"42"
    assert fetch_value(connection, b"SELECT $1::integer", [None]) is None


@each_fetch_function
def test_an_error_has_its_sqlstate_class_and_leaves_the_connection_usable(connection, fetch_value):
    with pytest.raises(psycopg.errors.DivisionByZero):
        fetch_value(connection, b"SELECT 1 / $1::integer", [b"0"])

    assert fetch_value(connection, b"SELECT 1", []) == b"1"


@each_fetch_function
def test_a_terminated_connection_raises_an_operational_error(connection, fetch_value):
    with pytest.raises(psycopg.OperationalError):
        fetch_value(connection, b"SELECT pg_terminate_backend(pg_backend_pid())", [])


def test_ensure_transaction_begins_one_if_autocommit_is_off(connection):
    connection.autocommit = False
    libpq.ensure_transaction(connection)

    assert connection.info.transaction_status == TransactionStatus.INTRANS


def test_notifications_from_another_connection_are_read_once(connection):
    connection.execute("LISTEN contract_test")
    with notifications.open_listen_connection() as sender:
        sender.execute("NOTIFY contract_test, '1 2'")

    assert libpq.read_notifications(connection, timeout=30) == ["1 2"]
    assert libpq.read_notifications(connection, timeout=0) == []
