"""Removes a guard from the run's own temporary database, to show that the checker detects the violations."""

from django.db import connection

_FENCE_CONDITION = "job.lease_id = fence.lease"


def remove_intent() -> None:
    """Discard every inserted intent, while the write still reports success."""
    with connection.cursor() as cursor:
        cursor.execute("""
            CREATE FUNCTION chaos_discard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER chaos_discard BEFORE INSERT ON jobs_effect FOR EACH ROW EXECUTE FUNCTION chaos_discard()
        """)


def remove_fence() -> None:
    """Make `jobs_write_batch` accept any lease id. A claim still requires its offer token."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_get_functiondef('jobs_write_batch'::regproc)")
        (definition,) = cursor.fetchone()
        if _FENCE_CONDITION not in definition:
            raise LookupError(
                f"jobs_write_batch does not contain `{_FENCE_CONDITION}`. Update _FENCE_CONDITION in {__name__}."
            )
        cursor.execute(
            definition.replace(_FENCE_CONDITION, f"({_FENCE_CONDITION} OR fence.token IS NULL AND job.id IS NOT NULL)")
        )


GUARDS = {"intent": remove_intent, "fence": remove_fence}
