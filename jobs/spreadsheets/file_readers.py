"""Detects a file's format, encoding and delimiter, and finds its header row."""

import csv
import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from botplatform.sdk import serialization
from jobs.spreadsheets import worksheets
from jobs.spreadsheets.cell_parsers import is_blank
from jobs.spreadsheets.column_schema import normalize_header
from jobs.spreadsheets.errors import InvalidFile, MissingKeyColumn
from jobs.spreadsheets.options import HiddenMode, ImportOptions, SkippedRows, clean_header

NumberedRows = Iterator[tuple[int, list[Any]]]

DETECTED_ENCODINGS = ["utf_16", "cp1252"]
DELIMITERS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 100
MAX_LINE_CHARACTERS = 2 * serialization.MAX_JSON_BYTES
MAX_WORKBOOK_BYTES = 500_000_000  # Unpacked. A workbook is read into memory; text is not.

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMMENT_PREFIXES = ("#", "//", "```")
_SAMPLE_BYTES = 1 << 20
# Both patterns consume pairs of bytes, which keeps UTF-16 aligned.
_REST_OF_CHARACTERS = re.compile(rb"(?:[\x80-\xff].?|.[\x80-\xff])*", re.DOTALL)
_LONG_ASCII_RUN = re.compile(rb"([\0-\x7f]{6})(?:[\0-\x7f]{2})+([\0-\x7f]{6})")


@dataclass(frozen=True)
class SourceTable:
    header_row: int
    header: list[str]
    _iterate_all_rows: Callable[[], NumberedRows]
    delimiter: str = ""  # Empty for a workbook.
    is_declared: bool = False  # Whether the workbook declares the range as a table.
    hidden_columns: Collection[int] = ()
    skipped_rows: SkippedRows = field(default_factory=SkippedRows)
    _warnings: list[str] = field(default_factory=list)

    def iterate_rows(self) -> NumberedRows:
        """Yield the data rows, numbered from 1 as in a spreadsheet. Empty rows and repeated headers are skipped."""
        index, label = next((index, label) for index, label in enumerate(self.header) if label)
        for number, row in self._iterate_all_rows():
            is_repeated_header = (
                len(row) > index and str(row[index]).strip() == label and _convert_to_labels(row) == self.header
            )
            if number > self.header_row and not is_repeated_header and not all(map(is_blank, row)):
                yield number, row

    def build_warnings(self) -> list[str]:
        """Describe what was skipped. The list is complete once `iterate_rows` is exhausted."""
        return self.skipped_rows.build_warnings() + self._warnings

    def resolve_hidden_columns(self, used_columns: Collection[int], mode: HiddenMode | None) -> set[int]:
        """Return the hidden columns to skip. Those in `used_columns` that have a value require a `mode`."""
        hidden = {index for index in used_columns if index in self.hidden_columns}
        if not hidden or mode == HiddenMode.INCLUDE:
            return set()
        filled = {index for _, row in self.iterate_rows() for index in hidden if not is_blank(row[index])}
        names = ", ".join(worksheets.describe_column(index, self.header[index]) for index in sorted(filled))
        if filled and mode is None:
            raise InvalidFile(
                f"The sheet hides {names}. Use --hidden-columns skip to read only the visible columns, "
                "or --hidden-columns include."
            )
        if filled:
            self._warnings.append(f"Skipped {names}: hidden.")
        return hidden


def resolve_encoding(path: Path, options: ImportOptions) -> str | None:
    """Return None for a workbook."""
    if not path.is_file():
        raise InvalidFile(f"{path} is not a regular file. Pass a CSV, xlsx or JSON Lines file, not a pipe.")
    try:
        return None if is_workbook(path) else options.encoding or detect_encoding(path)
    except OSError as error:
        raise InvalidFile(f"Cannot read {path}: {error.strerror}.") from None


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _WORKBOOK_SIGNATURES


def is_json_lines(path: Path, encoding: str) -> bool:
    """Also true for a JSON array and after a comment line: parsed as CSV, those would get a misleading error."""
    lines = filter(None, map(str.strip, read_lines(path, encoding)))
    first = next(lines, "")
    if first.startswith(_COMMENT_PREFIXES):  # A CSV header may also start with `#`, above keys in braces.
        return next((line for line in lines if not line.startswith(_COMMENT_PREFIXES)), "").startswith('{"')
    return bool(re.match(r"\{|\[\s*(\{|$)", first))


def detect_encoding(path: Path) -> str:
    sample = _read_encoding_sample(path)
    # UTF-8 is the default, not a candidate: the detector can rank cp1252 above valid UTF-8 that has symbols.
    with suppress(UnicodeDecodeError):
        sample.decode()
        return "utf-8"
    match = charset_normalizer.from_bytes(sample, cp_isolation=DETECTED_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InvalidFile(
            "The file is not recognizable as UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8, or name its "
            "encoding with --encoding, such as cp1252 (Western), cp1250 (Central European) or cp1251 (Cyrillic)."
        )
    return match.encoding.replace("_", "-")


def _read_encoding_sample(path: Path) -> bytes:
    """Return the first block that is not ASCII, with its ASCII runs shortened: they dilute the detector's score."""
    with path.open("rb") as file:
        block = next((block for block in iter(partial(file.read, _SAMPLE_BYTES), b"") if not block.isascii()), b"")
        block += _REST_OF_CHARACTERS.findall(file.read(_SAMPLE_BYTES // 16))[0]
    return _LONG_ASCII_RUN.sub(rb"\1\2", block)


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InvalidFile(f"Line {number} is too long. The limit for a job's payload is 4 MiB.")
                if "\0" in line:
                    raise InvalidFile(f"Line {number} contains a NUL character. If this is text, name its --encoding.")
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidFile(f"Part of the file is not {encoding} text. Name its encoding with --encoding.") from None
    except LookupError:
        raise InvalidFile(
            f"--encoding: there is no text encoding named {encoding!r}. Try cp1250, or shift_jis."
        ) from None


def read_text_table(
    path: Path, encoding: str, options: ImportOptions, known_headers: Collection[str], keep_spaces: bool = False
) -> SourceTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))

    def iterate_rows(delimiter: str, strict: bool = True) -> NumberedRows:
        number = 0
        try:
            reader = csv.reader(
                read_lines(path, encoding), delimiter=delimiter, strict=strict, skipinitialspace=not keep_spaces
            )
            for number, row in enumerate(reader, 1):
                yield number, row
        except csv.Error as error:
            raise InvalidFile(
                f"Row {number + 1}: a quotation mark is not closed, or text follows it ({error})."
            ) from None

    def iterate_selected_rows(delimiter: str) -> NumberedRows:
        return (entry for entry in iterate_rows(delimiter) if entry[0] not in options.skip_rows)

    tables = [
        replace(
            _find_header(
                iterate_rows(delimiter, False), partial(iterate_selected_rows, delimiter), options, known_headers
            ),
            delimiter=delimiter,
        )
        for delimiter in DELIMITERS
    ]
    return _require_key_column(
        max(tables, key=lambda table: _score_header(table.header, options, known_headers)), options
    )


def read_workbook_table(path: Path, options: ImportOptions, known_headers: Collection[str]) -> SourceTable:
    sheets, hidden_names = _load_sheets(path, options.sheet)
    tables = {
        sheet.name: _find_header(
            _iterate_sheet_rows(sheet), partial(_iterate_sheet_rows, sheet), options, known_headers
        )
        for sheet in sheets
    }
    names_with_key = [name for name, table in tables.items() if _score_header(table.header, options, known_headers)[0]]
    if len(names_with_key) > 1:
        raise InvalidFile(
            f"The sheets {_format_names(names_with_key)} each have the key column. Choose one with --sheet."
        )
    sheet = max(sheets, key=lambda sheet: _score_header(tables[sheet.name].header, options, known_headers))
    if hidden_names and not names_with_key:
        raise InvalidFile(
            f"No visible sheet has the column {options.key_column!r}. Correct --key-column, or select a hidden "
            f"sheet ({_format_names(hidden_names)}) with --sheet."
        )
    header_index = _require_key_column(tables[sheet.name], options).header_row - 1
    layout = worksheets.read_layout(path, sheet.name)
    worksheet = worksheets.Worksheet(sheet, layout, header_index, options, known_headers)
    return SourceTable(
        worksheet.header_index + 1,
        worksheet.header,
        worksheet.iterate_rows,
        is_declared=bool(worksheet.tables),
        hidden_columns=layout.hidden_columns,
        skipped_rows=worksheet.skipped_rows,
        _warnings=worksheet.warnings,
    )


def _load_sheets(path: Path, requested_name: str) -> tuple[list[CalamineSheet], list[str]]:
    """Return the sheets to search, and the names of the hidden sheets that `requested_name` could select."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InvalidFile("The workbook is over 500 MB unpacked. Save it as CSV, which has no limit.")
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        names = (
            [sheet.name for sheet in sheets if normalize_header(sheet.name) == normalize_header(requested_name)]
            if requested_name
            else visible
        )
        if not names:
            choices = _format_names([sheet.name for sheet in sheets])
            raise InvalidFile(f"The workbook has no such sheet. --sheet must be one of {choices}.")
        hidden_names = [] if requested_name else [sheet.name for sheet in sheets if sheet.name not in visible]
        return [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names], hidden_names
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InvalidFile(f"The workbook cannot be read ({error}). Save it again as xlsx, with no password.") from None


def _iterate_sheet_rows(sheet: CalamineSheet) -> NumberedRows:
    return enumerate(sheet.iter_rows(preserve_errors=True) if sheet.start else (), 1)


def _find_header(
    first_rows: NumberedRows,
    iterate_rows: Callable[[], NumberedRows],
    options: ImportOptions,
    known_headers: Collection[str],
) -> SourceTable:
    candidates = [
        SourceTable(number, _convert_to_labels(row), iterate_rows)
        for number, row in islice(first_rows, MAX_ROWS_ABOVE_HEADER + 1)
    ]
    return max(
        candidates,
        key=lambda table: _score_header(table.header, options, known_headers),
        default=SourceTable(0, [], iterate_rows),
    )


def _score_header(row: list[str], options: ImportOptions, known_headers: Collection[str]) -> tuple[bool, int, int]:
    """Rank a candidate header: by whether it has the key column, then by known headers, then by non-empty cells."""
    normalized_labels = set(map(normalize_header, filter(None, row)))
    return (
        normalize_header(options.key_column) in normalized_labels,
        len(normalized_labels.intersection(known_headers)),
        sum(map(bool, row)),
    )


def _require_key_column(table: SourceTable, options: ImportOptions) -> SourceTable:
    if not any(table.header):
        raise InvalidFile("The file is empty. It needs a header, and a row for each job.")
    if not _score_header(table.header, options, ())[0]:
        raise MissingKeyColumn(
            f"The file has no column {options.key_column!r}; row {table.header_row} has {_format_names(table.header)}. "
            "Set --key-column to a column that is unique for each row, such as an order number."
        )
    return table


def _convert_to_labels(row: list[Any]) -> list[str]:
    return [str(cell).strip() for cell in row]


def _format_names(names: list[str]) -> str:
    return ", ".join(repr(clean_header(name)[:40]) for name in names[:30] if name)
