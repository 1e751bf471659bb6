"""Resets the database between tests. Django's flush would take longer than most tests."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection, connections

from accounts import policy_version
from audit import append_only

_SAVE_ROWS_SQL = """
CREATE SCHEMA pristine;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
        EXECUTE format('CREATE TABLE pristine.%1$I AS TABLE public.%1$I', name);
        EXECUTE format('ALTER TABLE %I SET (autovacuum_enabled = false)', name);  -- It would make plans vary.
    END LOOP;
END $$
"""
# The replica role skips triggers, including the audit trail's append-only guard. TRUNCATE is slow, so it is used only
# for a table that is large, or has statistics that would change the next test's query plans.
_RESTORE_ROWS_SQL = """
DO $$ DECLARE names text[] := ARRAY(SELECT tablename FROM pg_tables WHERE schemaname = 'pristine'); name text; BEGIN
    SET LOCAL session_replication_role = replica;
    FOREACH name IN ARRAY names LOOP
        IF (SELECT pg_relation_size(oid) > 200000 OR reltuples >= 0 FROM pg_class WHERE oid = name::regclass) THEN
            EXECUTE format('TRUNCATE %I CASCADE', name);
        ELSE
            EXECUTE format('DELETE FROM %I', name);
        END IF;
    END LOOP;
    FOREACH name IN ARRAY names LOOP
        EXECUTE format('INSERT INTO public.%1$I TABLE pristine.%1$I', name);
    END LOOP;
END $$
"""


def save_initial_rows():
    with connection.cursor() as cursor:
        cursor.execute(_SAVE_ROWS_SQL)


def restore_initial_rows(*_, **__):
    with connection.cursor() as cursor:
        cursor.execute("DROP FUNCTION IF EXISTS fail_write CASCADE")  # The trigger function that tests create.
        cursor.execute(_RESTORE_ROWS_SQL)
    policy_version.install_version_triggers()
    append_only.install_append_only_triggers()


def run_in_new_connection(query):
    """Call `query` on a separate connection, which sees only committed data."""

    def run_query():
        try:
            return query()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(run_query).result()
