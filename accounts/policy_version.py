"""Every write to a policy table changes the policy version, so a process can detect a stale cached copy.

Submissions and intents carry the version that they were checked against, and are rejected if it has changed.
"""

from django.db import connection, transaction

from accounts.models import Account, Authorization, Customer, Platform, Secret, Service

# Random, not a counter: a rolled-back change's version must not be reused.
# BEFORE the statement: all writers of policy lock the platform row first, so they cannot deadlock.
_CREATE_FUNCTION_SQL = """
CREATE OR REPLACE FUNCTION accounts_change_policy_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_trigger_depth() = 1 THEN
        UPDATE accounts_platform SET policy_version = gen_random_uuid();
    END IF;
    RETURN NULL;
END $$
"""
_CREATE_TRIGGER_SQL = """
CREATE OR REPLACE TRIGGER change_policy_version {when} INSERT OR UPDATE OR DELETE ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION accounts_change_policy_version()
"""


def get_policy_version() -> str:
    return Platform.objects.values_list("policy_version", flat=True).get()


def lock_policy() -> Platform:
    """Block other writers of policy until this transaction ends. The policy version does not change."""
    return Platform.objects.select_for_update(no_key=True).get()


@transaction.atomic
def install_version_triggers(**_: object) -> None:
    Platform.objects.get_or_create()
    with connection.cursor() as cursor:
        cursor.execute(_CREATE_FUNCTION_SQL)
        cursor.execute(_CREATE_TRIGGER_SQL.format(when="AFTER", table=Platform._meta.db_table))
        for model in (Customer, Service, Account, Secret, Authorization, Authorization.accounts.through):
            cursor.execute(_CREATE_TRIGGER_SQL.format(when="BEFORE", table=model._meta.db_table))
