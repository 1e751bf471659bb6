"""Separates the platform's objects in a database or dump from an administrator's, which other roles cannot copy."""

import re
from itertools import groupby
from typing import NamedTuple

from django.db import connection

# A line of `pg_restore --list`: "ID; CATALOG_OID OID KIND SCHEMA NAME OWNER".
_ENTRY_PATTERN = re.compile(r"^\d+; \d+ (?P<oid>\d+) (?P<description>.*)$", re.MULTILINE)
_JOB_TABLE_PATTERN = re.compile(r"^\d+; \d+ \d+ TABLE (?!DATA ).+? jobs_job (?P<owner>.*)$", re.MULTILINE)
_DATA_KINDS = ("TABLE ", "INDEX ", "CONSTRAINT ", "CHECK CONSTRAINT ", "FK CONSTRAINT ", "BLOB", "LARGE OBJECT")

_UNREADABLE_TABLES_SQL = """
SELECT format('%I.%I', nspname, relname) FROM pg_class relation JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'S', 'm') AND nspname !~ '^(pg_|information_schema$)'
  AND relowner <> (SELECT relowner FROM pg_class WHERE oid = 'jobs_job'::regclass)
  AND (row_security_active(relation.oid)
       OR NOT (has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(relation.oid, 'SELECT')))
ORDER BY 1
"""
_HAS_TABLES_SQL = """
SELECT EXISTS (
    SELECT FROM pg_class relation
    WHERE relkind IN ('r', 'p') AND relnamespace <> 'pg_catalog'::regnamespace AND pg_table_is_visible(relation.oid)
      AND NOT EXISTS (
          SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = relation.oid AND deptype = 'e'))
"""


class DumpSection(NamedTuple):
    is_required: bool
    entries: str  # For `pg_restore --use-list`.


def list_unreadable_tables() -> list[str]:
    """Other roles' tables and sequences on which pg_dump would fail."""
    with connection.cursor() as cursor:
        cursor.execute(_UNREADABLE_TABLES_SQL)
        return [name for (name,) in cursor.fetchall()]


def has_tables() -> bool:
    """An extension's own tables do not count."""
    with connection.cursor() as cursor:
        cursor.execute(_HAS_TABLES_SQL)
        return cursor.fetchone()[0]


def split_sections(table_of_contents: str, *, is_superuser: bool) -> list[DumpSection]:
    """Split the output of `pg_restore --list`, in order, into groups of required or optional entries.

    Tables and their data are required, and so is whatever the owner of jobs_job owns. Schemas, extensions and other
    roles' views, functions, event triggers and publications may exist already, or need a superuser.
    """
    entries = list(_ENTRY_PATTERN.finditer(table_of_contents))
    job_table = _JOB_TABLE_PATTERN.search(table_of_contents)
    owner_suffix = f" {job_table['owner']}" if job_table else ""
    table_oids = {entry["oid"] for entry in entries if re.match("TABLE (?!DATA )", entry["description"])}

    def is_extension_data(entry: re.Match[str]) -> bool:
        return entry["description"].startswith("TABLE DATA ") and entry["oid"] not in table_oids

    def is_required(entry: re.Match[str]) -> bool:
        description = entry["description"]
        is_schema = description.startswith(("SCHEMA ", "COMMENT - SCHEMA "))
        return description.startswith(_DATA_KINDS) or (description.endswith(owner_suffix) and not is_schema)

    # Omit extension data instead of making it optional: after a rejected COPY, psql would execute its rows as SQL.
    restorable = [entry for entry in entries if is_superuser or not is_extension_data(entry)]
    return [
        DumpSection(required, "".join(f"{entry[0]}\n" for entry in group))
        for required, group in groupby(restorable, is_required)
    ]
