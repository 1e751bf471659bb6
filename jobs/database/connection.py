"""Transaction timeouts, outage detection and reconnection for long-lived processes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg
import structlog
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections
from django.db import transaction as django_transaction

from botplatform.sdk.errors import DatabaseUnavailable

CONNECTION_ERRORS = (OperationalError, InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)


def build_timeout_sql() -> str:
    """Without timeouts, a frozen process would hold its locks forever. SET LOCAL works behind PgBouncer."""
    lease_seconds = settings.BOTPLATFORM_LEASE_SECONDS
    return (
        f"SET LOCAL idle_in_transaction_session_timeout = {int(lease_seconds * 800)}; "
        f"SET LOCAL lock_timeout = {int(max(lease_seconds, 5) * 2000)}; "
        "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
    )


@contextmanager
def open_transaction() -> Iterator[None]:
    """`atomic()` with the platform's timeouts. Inside another transaction, it is a savepoint and changes no setting."""
    wrapper = connections[DEFAULT_DB_ALIAS]
    is_outermost = not wrapper.in_atomic_block
    with django_transaction.atomic():
        if is_outermost:
            with wrapper.cursor() as cursor:
                cursor.execute(build_timeout_sql())
        yield


def is_outage(error: BaseException) -> bool:
    """Whether the error is transient, so that the same statement may succeed later."""
    sqlstate = getattr(error.__cause__ or error, "sqlstate", None) or ""
    is_limit_exceeded = sqlstate.startswith("54")
    is_invalid_transaction_state = sqlstate.startswith("25")  # An idle timeout, or a read-only standby.
    return (isinstance(error, CONNECTION_ERRORS) and not is_limit_exceeded) or is_invalid_transaction_state


def close_connection() -> None:
    """Close this thread's connection; the next query opens another."""
    connections[DEFAULT_DB_ALIAS].close()


def run_with_reconnect[T](idempotent_call: Callable[[], T]) -> T:
    """Retry once on a new connection, because a database restart may have closed an idle one."""
    try:
        try:
            return idempotent_call()
        except CONNECTION_ERRORS:
            if connections[DEFAULT_DB_ALIAS].in_atomic_block:
                raise
            close_connection()
            return idempotent_call()
    except CONNECTION_ERRORS as error:
        raise build_unavailable_error(error) from None


def log_failure(activity: str, error: Exception) -> None:
    """For a loop that will retry. A database error's message may quote a row, so an outage logs only its type."""
    if is_outage(error):
        structlog.get_logger().warning("database_unavailable", activity=activity, error=type(error).__name__)
    else:
        structlog.get_logger().error("internal_error", activity=activity, exc_info=error)


def build_unavailable_error(error: BaseException) -> DatabaseUnavailable:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return DatabaseUnavailable(
        f"The database is not available: {cause.rstrip('.')}. Check DATABASE_URL, or start the private servers with "
        "`botplatform up`. Repeating a submission with the same key is safe."
    )


def _discard_inherited_connection() -> None:
    # Processes that share a socket read each other's responses. psycopg does not close a connection of the parent.
    if settings.configured:
        for wrapper in connections.all(initialized_only=True):
            if wrapper.alias == DEFAULT_DB_ALIAS and not wrapper.in_atomic_block:
                wrapper.connection = None


os.register_at_fork(after_in_child=_discard_inherited_connection)
