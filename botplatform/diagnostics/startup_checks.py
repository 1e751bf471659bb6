"""Checks that a process runs at startup. Each error message includes a suggested action."""

import re
import socket
import sys
import time

from django import db
from django.conf import settings
from django.db import transaction

from botplatform.diagnostics.error_messages import OUTDATED_SCHEMA_MESSAGE, summarize_error
from botplatform.sdk import registry
from botplatform.sdk.errors import BotplatformError

LONG_RUNNING_COMMANDS = {"web", "dispatcher", "worker"}
MAX_RETRY_DELAY_SECONDS = 5
# libpq reports no SQLSTATE for a failed connection attempt, so only the message distinguishes a misconfiguration from
# an outage. An error that does not match is logged and retried.
_MISCONFIGURATION_PATTERN = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|does not exist|no such (database|user)|permission denied"
    "|not permitted to log in|certificate|does not support SSL|invalid .+ (value|option)|invalid integer"
)


def run_startup_checks() -> None:
    """Call before a long-running process starts, or it would appear healthy and fail on its first job."""
    require_valid_bots()
    retry_delay, reported_cause = 0.1, ""
    while cause := _try_database_checks():
        # Retry instead of exiting: a process manager stops restarting a process that keeps exiting in a long outage.
        if cause != reported_cause:
            print(f"Waiting for the database: {cause}. Check DATABASE_URL, and the server.", file=sys.stderr)
        time.sleep(retry_delay)
        retry_delay, reported_cause = min(retry_delay * 2, MAX_RETRY_DELAY_SECONDS), cause


def _try_database_checks() -> str | None:
    """Returns the error message if the database is unavailable, or None if the checks pass. Raises if one fails."""
    from audit import keyring

    try:
        require_suitable_database()
        require_current_schema()
        keyring.load_keys()
        if warning := describe_unsafe_durability():
            print(f"Warning: {warning}", file=sys.stderr)
    except db.OperationalError as error:
        if _MISCONFIGURATION_PATTERN.search(str(error)):
            raise
        return summarize_error(error)
    finally:
        db.connection.close()  # The caller may fork.
    return None


def require_suitable_database() -> None:
    """Slots are counted after taking a lock. Above READ COMMITTED, the count would use a snapshot from before it."""
    names = ("default_transaction_isolation", "transaction_isolation", "server_encoding")
    # An isolation_level set in a host project's DATABASES is visible only inside a transaction.
    with transaction.atomic(), db.connection.cursor() as cursor:
        cursor.execute("SELECT current_setting(%s), current_setting(%s), current_setting(%s)", names)
        *isolation_levels, encoding = cursor.fetchone()
    if stricter_levels := set(isolation_levels) - {"read committed"}:
        raise BotplatformError(
            f"The database's isolation level is {min(stricter_levels)}, which breaks concurrency limits. "
            "Run `ALTER ROLE USER SET default_transaction_isolation = 'read committed'`, "
            "and set no other level in DATABASE_URL or DATABASES."
        )
    if encoding != "UTF8":
        raise BotplatformError(f"The database's encoding is {encoding}. Use one created with ENCODING 'UTF8'.")


def describe_unsafe_durability() -> str:
    """Server settings that no transaction can override; jobs.database.durability overrides synchronous_commit."""
    with db.connection.cursor() as cursor:
        cursor.execute("SELECT name FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'")
        names = " and ".join(name for (name,) in cursor.fetchall())
    return names and f"A crash of PostgreSQL's machine could lose intents, and so repeat actions. Set {names} to on."


def require_current_schema() -> None:
    from django.db.migrations.executor import MigrationExecutor

    from jobs.database import installer

    executor = MigrationExecutor(db.connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()) or not installer.is_installation_current():
        raise BotplatformError(OUTDATED_SCHEMA_MESSAGE)


def require_valid_bots() -> None:
    for bot in registry.list_bots():
        bot.schema  # noqa: B018  The property validates the bot's annotations.


def require_redis() -> None:
    import kombu
    import redis

    options = {"socket_timeout": 5, "socket_connect_timeout": 5}
    try:
        with kombu.Connection(settings.BOTPLATFORM_REDIS_URL, transport_options=options) as connection:
            connection.connect()
    except (kombu.exceptions.KombuError, redis.RedisError, OSError) as error:
        raise BotplatformError(
            f"Cannot reach Redis: {summarize_error(error)}. Check REDIS_URL, and that the server is running."
        ) from error


def require_free_port(address: str, port: int, suggested_action: str) -> None:
    try:
        socket.create_server((address, port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise BotplatformError(f"Cannot listen on port {port}: {reason}. {suggested_action}") from error
