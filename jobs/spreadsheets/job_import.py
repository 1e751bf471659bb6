"""Validates a whole file, and only then enqueues its new rows. Memory use does not depend on the row count."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from accounts import policy
from botplatform.sdk.batching import iterate_batches
from botplatform.sdk.errors import BotplatformError, InvalidPayload, KeyConflict
from botplatform.sdk.formatting import format_count, format_truncated_list
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.serialization import to_storable_text
from jobs.lifecycle import enqueue
from jobs.lifecycle.validation import MAX_KEY_LENGTH
from jobs.spreadsheets import row_parsers
from jobs.spreadsheets.account_lookup import AccountLookup
from jobs.spreadsheets.errors import MAX_ROW_ERRORS, InvalidFile, InvalidRows, RowError
from jobs.spreadsheets.options import ImportOptions

# Receives the name of the phase, the number of processed rows, and the total if it is known.
ProgressCallback = Callable[[str, int, int | None], None]

ROW_BATCH_SIZE = 2000
_MAX_BATCH_CHARACTERS = 4_000_000

# Validated requests are spooled, not read again, so that a concurrent change to the file cannot bypass validation.
_SPOOL_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE checked (number INTEGER PRIMARY KEY, key BLOB UNIQUE, payload BLOB, new_request TEXT);
"""


@dataclass
class JobImportReport:
    rows: int = 0
    created: int = 0
    dry_run: bool = False
    paused: list[str] = field(default_factory=list)  # The paused accounts that have new jobs.
    encoding: str | None = None  # None for a workbook.
    notices: list[str] = field(default_factory=list)  # The rows and columns that were skipped.

    @property
    def duplicate_count(self) -> int:
        return self.rows - self.created

    def __str__(self) -> str:
        verb = "Would submit" if self.dry_run else "Submitted"
        sentences = [f"{verb} {format_count(self.created, 'new job')} from {format_count(self.rows, 'row')}."]
        if self.duplicate_count:
            sentences.append(f"{self.duplicate_count:,} had been submitted before, or repeat an earlier row.")
        if self.paused:
            sentences.append(f"Jobs wait while their account is paused: {format_truncated_list(self.paused)}.")
        sentences += self.notices
        if self.encoding:
            sentences.append(f"Encoding: {self.encoding}.")
        return " ".join(sentences)


def submit_file(
    bot: BotDefinition,
    path: Path,
    options: ImportOptions,
    *,
    actor: str,
    customers: Collection[int] | None = None,
    run_at: datetime | None = None,
    dry_run: bool = False,
    max_rows: int | None = None,
    progress: ProgressCallback = lambda *_: None,
) -> JobImportReport:
    parser = row_parsers.create_row_parser(bot, path, options, AccountLookup(policy.list_account_names(customers)))
    with closing(sqlite3.connect("")) as spool:  # An anonymous temporary file, deleted when it is closed.
        spool.executescript(_SPOOL_SCHEMA)
        validator = _RowValidator(parser, spool, customers)
        for batch in _iterate_batches(validator.iterate_requests(max_rows)):
            validator.validate_batch(batch)
            progress("Checking", validator.row_count, None)
        if validator.errors:
            raise InvalidRows(validator.errors)
        policies = policy.load_policies(name__in=validator.accounts)
        paused = sorted(account_policy.account.name for account_policy in policies if account_policy.is_paused)
        report = JobImportReport(
            validator.row_count, paused=paused, encoding=parser.encoding, notices=parser.build_warnings()
        )
        if dry_run:
            return replace(report, created=validator.new_job_count, dry_run=True)

        submitted_count = 0
        new_requests = spool.execute(
            "SELECT number, new_request FROM checked WHERE new_request IS NOT NULL ORDER BY number"
        )
        for spooled_rows in _iterate_batches(new_requests):
            try:
                requests = [json.loads(request) | {"run_at": run_at} for _, request in spooled_rows]
                accepted = enqueue.enqueue_jobs(bot, requests, actor, customers)
            except BotplatformError as error:
                raise BotplatformError(
                    f"Stopped at row {spooled_rows[0][0]}, after {report.created:,} new jobs. In the rows from there: "
                    f"{error} Submit the file again to add the remaining rows."
                ) from None
            report.created += sum(job.created for job in accepted)
            submitted_count += len(spooled_rows)
            progress("Submitting", submitted_count, validator.new_job_count)
        return report


class _RowValidator:
    def __init__(
        self, parser: row_parsers.RowParser, spool: sqlite3.Connection, customers: Collection[int] | None
    ) -> None:
        self._parser, self._spool, self._customers = parser, spool, customers
        self.errors: list[RowError] = []
        self.row_count = self.new_job_count = 0
        self.accounts: set[str] = set()  # The accounts that have new jobs.

    def iterate_requests(self, max_rows: int | None) -> Iterator[tuple[int, str, row_parsers.RowRequest]]:
        for number, parsed_row in self._parser:
            if len(self.errors) >= MAX_ROW_ERRORS:
                return
            if self.row_count == max_rows:
                raise InvalidFile(f"The file has over {max_rows:,} rows. Split it, or use `botplatform submit`.")
            self.row_count += 1
            if isinstance(parsed_row, list):
                self.errors += parsed_row
            else:
                yield number, json.dumps(parsed_row), parsed_row

    def validate_batch(self, batch: list[tuple[int, str, row_parsers.RowRequest]]) -> None:
        results = enqueue.check_requests(self._parser.bot, [request for *_, request in batch], self._customers)
        for (number, text, request), result in zip(batch, results, strict=True):
            if isinstance(result, enqueue.CheckedRequest):
                self._store_request(number, text, result)
                if not result.is_stored:
                    self.accounts.add(request["account"])
            else:
                self.errors += [RowError(number, *description) for description in self._describe_error(result, request)]

    def _store_request(self, number: int, request: str, checked: enqueue.CheckedRequest) -> None:
        key, payload = bytes.fromhex(checked.key_digest), bytes.fromhex(checked.payload_digest)
        row = (number, key, payload, None if checked.is_stored else request)
        if self._spool.execute("INSERT OR IGNORE INTO checked VALUES (?, ?, ?, ?)", row).rowcount:
            self.new_job_count += not checked.is_stored
            return
        first_number, first_payload = self._spool.execute(
            "SELECT number, payload FROM checked WHERE key = ?", [key]
        ).fetchone()
        if first_payload != payload:
            message = f"Row {first_number} has the same key but a different payload. Keys must be unique."
            self.errors.append(RowError(number, self._parser.options.key_column, message))

    def _describe_error(self, error: BotplatformError, request: row_parsers.RowRequest) -> list[tuple[str, str]]:
        """Return the column and the message of each error."""
        options = self._parser.options
        if isinstance(error, InvalidPayload):
            try:
                self._parser.bot.schema.validate_json(json.dumps(request["payload"]))
            except ValidationError as validation_error:
                return [
                    self._describe_field_error(details) for details in validation_error.errors(include_input=False)[:10]
                ]
        if isinstance(error, KeyConflict) or (isinstance(error, InvalidPayload) and not _is_valid_key(request["key"])):
            return [(options.key_column, str(error))]
        return [("" if isinstance(error, InvalidPayload) else options.account_column, str(error))]

    def _describe_field_error(self, details: Any) -> tuple[str, str]:
        path = tuple(map(str, details["loc"]))
        headers = (self._parser.headers.get(path[:length]) for length in range(len(path), 0, -1))
        header = self._parser.headers.get(path)
        if header and details["type"] == "missing":
            return header, "The cell is empty, but the field is required."
        prefix = "" if header or not path else f"{'.'.join(path)}: "
        return next(filter(None, headers), ""), f"{prefix}{details['msg']}."


def _is_valid_key(key: str) -> bool:
    return len(key) <= MAX_KEY_LENGTH and to_storable_text(key) == key


def _iterate_batches[T: tuple[Any, ...]](items: Iterable[T]) -> Iterator[list[T]]:
    """Limit each batch by row count and by size. The second member of each item is a request as JSON."""
    return iterate_batches(
        items, max_count=ROW_BATCH_SIZE, max_size=_MAX_BATCH_CHARACTERS, get_size=lambda item: len(item[1])
    )
