"""Installs triggers that reject UPDATE, DELETE and TRUNCATE on the audit tables. INSERT does not fire them."""

import sys

from django.conf import settings
from django.db import connection, transaction

from audit.models import Event, Seal

_CREATE_FUNCTION_SQL = """
CREATE OR REPLACE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The audit trail is append-only: % on % is refused.', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation';
END $$
"""
_FIND_TRIGGER_SQL = (
    "SELECT FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname = 'append_only' AND tgenabled <> 'D'"
)
_CREATE_TRIGGER_SQL = """
CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE {or_truncate} ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse_change()
"""


@transaction.atomic
def install_append_only_triggers(**_: object) -> None:
    with connection.cursor() as cursor:
        for table in (Event._meta.db_table, Seal._meta.db_table):
            cursor.execute(_FIND_TRIGGER_SQL, [table])
            if not cursor.rowcount:  # Creating a trigger blocks every job while it waits for the table lock.
                cursor.execute(_CREATE_FUNCTION_SQL)
                cursor.execute(
                    _CREATE_TRIGGER_SQL.format(table=table, or_truncate="" if _is_host_test_run() else "OR TRUNCATE")
                )


def _is_host_test_run() -> bool:
    """A host project's test runner truncates every table between transactional tests.

    The database name is not sufficient: a production database may also be named `test_...`.
    """
    runner_state = getattr(sys.modules.get("django.test.utils"), "_TestState", None)
    return hasattr(runner_state, "saved_data") and is_host_test_database()


def is_host_test_database() -> bool:
    name, test_name = connection.settings_dict["NAME"], connection.settings_dict["TEST"]["NAME"]
    return not settings.BOTPLATFORM_STANDALONE and (str(name).startswith("test_") or name == test_name)
