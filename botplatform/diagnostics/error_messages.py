"""Converts expected exceptions to one-line messages for the command line."""

import psycopg
from django import db
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError

from botplatform.sdk.errors import BotplatformError

OUTDATED_SCHEMA_MESSAGE = "The database's tables are missing or out of date. Run `botplatform migrate`."


def explain_error(error: Exception) -> str | None:
    """Returns the message for an error that the user can fix, or None if the traceback should be shown."""
    if isinstance(error, BotplatformError | ImproperlyConfigured | CommandError):
        return str(error)
    cause = error.__cause__ if isinstance(error, db.Error) else error
    if isinstance(
        cause, psycopg.errors.UndefinedTable | psycopg.errors.UndefinedColumn | psycopg.errors.UndefinedFunction
    ):
        return f"{OUTDATED_SCHEMA_MESSAGE} PostgreSQL error: {summarize_error(cause)}."
    if isinstance(cause, psycopg.errors.InsufficientPrivilege):
        return (
            f"Insufficient database privileges: {summarize_error(cause)}. "
            "Make the user in DATABASE_URL the database's owner."
        )
    if not isinstance(cause, psycopg.OperationalError):
        return None
    # SQLSTATEs 08* and 57P* mean a lost connection. A failed connection attempt has no SQLSTATE.
    if cause.sqlstate and not cause.sqlstate.startswith(("08", "57P")):
        return f"The database could not finish the command: {summarize_error(cause)}. Check the server, then try again."
    if settings.BOTPLATFORM_PRIVATE_DATABASE:
        return (
            f"Cannot reach the private database in {settings.BOTPLATFORM_HOME}. "
            "Start it with `botplatform up`, or set DATABASE_URL."
        )
    return f"Cannot reach the database: {summarize_error(cause)}. Check DATABASE_URL, and that the server is running."


def summarize_error(error: Exception) -> str:
    return str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
