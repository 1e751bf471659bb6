"""Writes events for an auditor, in constant memory."""

import csv
import json
from collections.abc import Iterator
from typing import Any, TextIO

from django.db.models import QuerySet

from audit.models import Event
from botplatform.csv_escaping import escape_formulas
from botplatform.pagination import iterate_pages
from botplatform.terminal import escape_unprintable

EXPORT_COLUMNS = ("id", "at", "actor", "action", "subject", "job_id", "customer_id", "data")
_EXPORT_BATCH_SIZE = 5000


def write_json_lines(events: QuerySet[Event], file: TextIO) -> None:
    for row in _iterate_rows(events):
        file.write(json.dumps(row, default=str) + "\n")


def write_csv(events: QuerySet[Event], file: TextIO) -> None:
    # Quote every cell: a spreadsheet that splits at semicolons could otherwise start a formula inside one.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(EXPORT_COLUMNS)
    for row in _iterate_rows(events):
        writer.writerow(map(_format_cell, (row | {"data": json.dumps(row["data"])}).values()))


def _iterate_rows(events: QuerySet[Event]) -> Iterator[dict[str, Any]]:
    for page in iterate_pages(events.values_list("pk", *EXPORT_COLUMNS, named=True), _EXPORT_BATCH_SIZE):
        for event in page:
            yield dict(zip(EXPORT_COLUMNS, event[1:], strict=True)) | {"at": event.at.isoformat()}


def _format_cell(value: object) -> str:
    return "" if value is None else escape_formulas(escape_unprintable(str(value)), is_quoted=True)
