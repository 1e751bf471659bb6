"""Makes each transaction that writes the platform's tables commit synchronously, whatever the session's default.

A trigger covers every writer: the SQL functions, the ORM and a host project's own transactions.
It changes the setting for that transaction only, so nothing leaks to a pooler's other clients.
"""

from django.apps import apps
from django.conf import settings
from django.db import connection

from jobs.database.connection import open_transaction

_PLATFORM_APPS = ("jobs", "accounts", "audit")
_CREATE_FUNCTION_SQL = """
CREATE OR REPLACE FUNCTION jobs_commit_synchronously() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- `local` does not wait for a synchronous standby. remote_write and remote_apply do, and are kept.
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN NULL;
END $$
"""
_TABLES_WITHOUT_TRIGGER_SQL = """
SELECT to_regclass(name)::text FROM unnest(%s::text[]) name
WHERE to_regclass(name) IS NOT NULL
  AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass(name) AND tgname = 'commit_synchronously')
"""
_CREATE_TRIGGER_SQL = """
CREATE OR REPLACE TRIGGER commit_synchronously BEFORE INSERT OR UPDATE OR DELETE ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION jobs_commit_synchronously()
"""


def install_triggers() -> None:
    """In a host project, the tables of its own apps keep their default."""
    tables = [
        connection.ops.quote_name(model._meta.db_table)
        for model in apps.get_models(include_auto_created=True)
        if settings.BOTPLATFORM_STANDALONE or model._meta.app_label in _PLATFORM_APPS
    ]
    with connection.cursor() as cursor:
        cursor.execute(_CREATE_FUNCTION_SQL)
        cursor.execute(_TABLES_WITHOUT_TRIGGER_SQL, [tables])
        for (table,) in cursor.fetchall():
            with open_transaction():  # One table's lock at a time, so it cannot deadlock with running workers.
                cursor.execute(_CREATE_TRIGGER_SQL.format(table=table))
