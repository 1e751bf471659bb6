"""Installs the PostgreSQL functions in jobs/sql, one in each file, during `migrate`.

Hot paths use functions because they cache plans, even behind PgBouncer, and run several statements in one round trip.
"""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.db import connection, transaction
from packaging.version import Version

# A backlog may be submitted and run before any ANALYZE, so planner statistics are unreliable. Every statement is
# designed as index scans in a nested loop, and these settings disable the alternatives.
PLANNER_SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}

# CREATE OR REPLACE cannot rename a parameter, and an added one would make an overload. The settings above identify our
# functions, whichever release installed them.
_DROP_FUNCTIONS_SQL = """
DO $$ DECLARE signature regprocedure; BEGIN
    FOR signature IN
        SELECT oid FROM pg_proc WHERE pronamespace = current_schema()::regnamespace AND starts_with(proname, 'jobs_')
            AND 'plan_cache_mode=force_generic_plan' = ANY (proconfig)
    LOOP
        EXECUTE format('DROP FUNCTION %s', signature);
    END LOOP;
END $$;
"""
_STORAGE_SQL = """
CREATE SEQUENCE IF NOT EXISTS jobs_submission_turn;
ALTER TABLE jobs_job SET (
    fillfactor = 85, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 20000,
    vacuum_index_cleanup = on, vacuum_truncate = false);
"""


@transaction.atomic
def install_functions(**_: object) -> None:
    if is_installation_current():
        return
    with connection.cursor() as cursor:
        cursor.execute(_build_script())
        cursor.execute(f"COMMENT ON SEQUENCE jobs_submission_turn IS '{_compute_fingerprint()} {_get_release()}'")


def is_installation_current() -> bool:
    """Whether the installed functions are this release's or a later release's.

    A later release's functions are never downgraded, because its migrations remain applied after a rollback.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT obj_description(to_regclass('jobs_submission_turn'), 'pg_class')")
        fingerprint, _, release = (cursor.fetchone()[0] or "").partition(" ")
    return fingerprint == _compute_fingerprint() or Version(release or "0") > _get_release()


@cache
def _get_release() -> Version:
    return Version(version("botplatform"))


@cache
def _build_script() -> str:
    settings = " ".join(f"SET {name} = {value}" for name, value in PLANNER_SETTINGS.items())
    files = sorted((Path(__file__).parents[1] / "sql").glob("*.sql"))
    definitions = "".join(f"{file.read_text()}ALTER FUNCTION {file.stem} {settings};\n" for file in files)
    return _STORAGE_SQL + _DROP_FUNCTIONS_SQL + definitions


def _compute_fingerprint() -> str:
    return hashlib.sha256(_build_script().encode()).hexdigest()
