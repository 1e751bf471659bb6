"""Writes jobs and their outcomes to CSV or xlsx. Text never becomes a formula."""

import csv
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import xlsxwriter
from django.db import transaction
from django.db.models import QuerySet
from django_celery_results.models import TaskResult
from xlsxwriter.exceptions import XlsxFileError

from audit import events
from botplatform.csv_escaping import escape_formulas
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.states import State
from jobs.models import Job
from jobs.queries.blocking_reasons import BlockingReasons
from jobs.queries.job_filter import iterate_job_pages
from jobs.queries.result_redaction import ResultRedactor

BASE_COLUMNS = ("id", "bot", "account", "key", "state", "reason", "detail", "created_at", "ended_at")
MAX_COLUMN_COUNT = 200
MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767


def export_jobs(jobs: QuerySet[Job], path: Path, *, actor: str, overwrite: bool = False) -> int:
    """Return the number of jobs. The file is written atomically, and only its owner can read it."""
    write_file = _WRITERS.get(path.suffix.lower())
    if write_file is None:
        raise BotplatformError(f"Unknown export format for {path}: the extension must be .csv or .xlsx.")
    if path.exists() and not (overwrite and path.is_file()):
        raise BotplatformError(f"{path} exists. Choose another name, or add --force to replace it.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as temporary_directory:
            # The columns are known only after every job has been read.
            columns, job_count = dict.fromkeys(BASE_COLUMNS), 0
            with tempfile.TemporaryFile("w+", dir=temporary_directory) as spool:
                for record in _iterate_records(jobs):
                    spool.write(json.dumps(_flatten_record(record, columns)) + "\n")
                    job_count += 1
                spool.seek(0)
                header = [
                    *BASE_COLUMNS,
                    *sorted(list(columns)[len(BASE_COLUMNS) :], key=lambda name: name.partition(".")[0]),
                ]
                temporary_path = Path(temporary_directory, path.name)
                write_file(
                    temporary_path, header, ([record.get(name) for name in header] for record in map(json.loads, spool))
                )
            temporary_path.chmod(0o600)
            with transaction.atomic():
                events.record_event(actor, "jobs.exported", count=job_count)
                temporary_path.replace(path)
    except (OSError, XlsxFileError) as error:
        raise BotplatformError(f"Cannot write {path}: {getattr(error, 'strerror', error)}.") from None
    return job_count


def _iterate_records(jobs: QuerySet[Job]) -> Iterator[dict[str, Any]]:
    reasons = BlockingReasons()
    for page in iterate_job_pages(jobs.select_related("account")):
        succeeded_ids = [str(job.pk) for job in page if job.state == State.SUCCEEDED]
        results = dict(TaskResult.objects.filter(task_id__in=succeeded_ids).values_list("task_id", "result"))
        redactor = ResultRedactor(job.account_id for job in page)
        for job in page:
            yield {
                **{name: str(getattr(job, name)) for name in ("id", "bot", "account", "key", "state", "detail")},
                "reason": reasons.get_job_reason(job) or ("purged" if job.purged_at else ""),
                "created_at": job.created_at.isoformat(timespec="seconds"),
                "ended_at": job.ended_at and job.ended_at.isoformat(timespec="seconds"),
                "payload": json.loads(job.payload or "null"),
                "result": redactor.redact_value(job.account_id, json.loads(results.get(str(job.pk)) or "null")),
            }


def _flatten_record(record: dict[str, Any], columns: dict[str, None]) -> dict[str, Any]:
    """Give each member of the payload and the result a column, up to `MAX_COLUMN_COUNT`, and add it to `columns`."""
    for name in ("payload", "result"):
        value = record.pop(name)
        parts = {f"{name}.{member}": part for member, part in value.items()} if isinstance(value, dict) else None
        if parts is None or len(columns.keys() | parts.keys()) > MAX_COLUMN_COUNT:
            parts = {} if value is None else {name: value}
        columns.update(dict.fromkeys(parts))
        record |= {column: _convert_to_cell(part) for column, part in parts.items()}
    return record


def _convert_to_cell(value: Any) -> Any:
    exceeds_precision = isinstance(value, int) and abs(value) >= 10**15
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) or exceeds_precision else value


def _write_csv(path: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    def escape_row(row: list[Any]) -> list[Any]:
        return [escape_formulas(cell) if isinstance(cell, str) else cell for cell in row]

    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM to read UTF-8.
        writer = csv.writer(file)
        writer.writerow(escape_row(header))
        writer.writerows(map(escape_row, rows))


def _write_xlsx(path: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as workbook:
        sheet = workbook.add_worksheet("Jobs")
        sheet.add_write_handler(str, _write_text)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, header, workbook.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            if number == MAX_SHEET_ROWS:
                raise BotplatformError(
                    f"A sheet is limited to {MAX_SHEET_ROWS:,} rows. Export to CSV, or select fewer jobs."
                )
            sheet.write_row(number, 0, row)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    if len(text) >= MAX_CELL_CHARACTERS:
        text = text[: MAX_CELL_CHARACTERS - 50] + " [truncated: export to CSV for the full text]"
    # XlsxWriter copies text between <r> and </r> into the file as markup, unless something follows.
    if text.endswith("</r>"):
        text += " "
    return sheet.write_string(row, column, text, style)


_WRITERS: dict[str, Callable[[Path, list[str], Iterable[list[Any]]], None]] = {".csv": _write_csv, ".xlsx": _write_xlsx}
