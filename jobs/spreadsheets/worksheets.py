"""Combines a worksheet's values with its layout, into the rows that a spreadsheet program displays."""

import zipfile
from collections.abc import Collection, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet

from jobs.spreadsheets.cell_parsers import FORMULA_ERROR_MESSAGE, InvalidCell, is_blank
from jobs.spreadsheets.cell_references import CellRange, format_cell, format_column
from jobs.spreadsheets.column_schema import normalize_header
from jobs.spreadsheets.errors import InvalidFile
from jobs.spreadsheets.options import (
    HiddenMode,
    ImportOptions,
    SkippedRows,
    SkipReason,
    clean_header,
    describe_row_options,
    format_row_numbers,
)
from jobs.spreadsheets.sheet_layout import DeclaredTable, SheetLayout
lazy from jobs.spreadsheets import ods_layout, xls_layout, xlsx_layout


def read_layout(path: Path, sheet_name: str) -> SheetLayout:
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":  # `is_zipfile` also accepts an xls file with an embedded theme.
                return xls_layout.read_layout(path, sheet_name)
        with zipfile.ZipFile(path) as archive:
            if "content.xml" in archive.namelist():
                return ods_layout.read_layout(archive, sheet_name)
            if "xl/workbook.bin" not in archive.namelist():
                return xlsx_layout.read_layout(archive, sheet_name)
    except Exception as error:  # The parsers have no common exception for a damaged file.
        raise InvalidFile(
            f"The workbook's layout cannot be read ({error}). Save it again as xlsx, or as CSV."
        ) from None
    raise InvalidFile("The hidden rows and formulas of an xlsb workbook cannot be read. Save it as xlsx.")


class Worksheet:
    """Indexes start at 0 and are relative to cell A1. Row numbers, which users see, start at 1."""

    def __init__(
        self,
        sheet: CalamineSheet,
        layout: SheetLayout,
        header_index: int,
        options: ImportOptions,
        known_headers: Collection[str],
    ) -> None:
        self._sheet, self._layout, self._options, self._known_headers = sheet, layout, options, known_headers
        self.skipped_rows = SkippedRows()
        self.warnings: list[str] = []
        # Calamine's range excludes formulas that have no cached value.
        last_row, last_column = sheet.end or (0, 0)
        formula_runs = layout.uncalculated_cells.columns
        self._height = max([last_row + 1, *(runs[-1][1] for runs in formula_runs.values())])
        self._width = max([last_column, *formula_runs]) + 1

        labels = self._read_labels(header_index)
        key_columns = [
            column
            for column, label in enumerate(labels)
            if normalize_header(label) == normalize_header(options.key_column)
        ]
        key_merges = (area for area in layout.merges if area[:2] == (header_index, key_columns[0]))
        self.header_index = min(next((area.last_row for area in key_merges), header_index), self._height - 1)
        self.header = self._build_header(key_columns[0])
        if normalize_header(self.header[key_columns[0]]) != normalize_header(options.key_column):
            raise InvalidFile(f"A merged range covers the header {options.key_column!r}. Unmerge it.")
        self.tables = self._find_tables(key_columns)
        self._excluded_columns = self._remove_outside_columns() if self.tables else []
        self._key_column = next(column for column in key_columns if column not in self._excluded_columns)
        self._named_columns = [column for column, label in enumerate(self.header) if label]
        self._aggregates = layout.aggregate_finder.find_aggregates(self.header_index, self._named_columns)

    def iterate_rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield each data row with its number."""
        layout, mode = self._layout, self._options.hidden_rows
        has_hidden_rows = bool(layout.hidden_rows.columns) and mode != HiddenMode.INCLUDE
        hidden_numbers: list[int] = []
        previous: tuple[int, list[Any]] = (self.header_index, [])
        for index, row, merges in self._iterate_with_merges():
            for column in self._excluded_columns:
                row[column] = ""
            if index + 1 in self._options.skip_rows or all(map(is_blank, row)):
                continue
            if reason := self._classify_row(index, row, merges, previous):
                self.skipped_rows.add_row(index + 1, reason)
                continue
            for area, value in merges:
                self._apply_merge(row, area, value)
            previous = index, row
            if not (has_hidden_rows and layout.hidden_rows.get(index, 0)):
                if not hidden_numbers:
                    yield index + 1, row
            elif mode == HiddenMode.SKIP:
                self.skipped_rows.add_row(index + 1, SkipReason.HIDDEN)
            else:
                hidden_numbers.append(index + 1)
        if hidden_numbers:
            raise InvalidFile(
                f"Sheet {self._sheet.name!r} hides {format_row_numbers(hidden_numbers)}, by a filter, a collapsed "
                "group or manually. Use --hidden-rows skip to read only the visible rows, or --hidden-rows include."
            )

    def _iterate_values(self) -> Iterator[list[Any]]:
        """Yield the rows from row 1, each from column A to `_width`."""
        rows: Iterator[list[Any]] = self._sheet.iter_rows(preserve_errors=True)
        left_padding = [""] * (self._sheet.start or (0, 0))[1]
        for row in islice(chain(rows, repeat([])), self._height):
            row = left_padding + row if left_padding else row
            yield row if len(row) == self._width else row + [""] * (self._width - len(row))

    def _iterate_with_merges(self) -> Iterator[tuple[int, list[Any], list[tuple[CellRange, Any]]]]:
        """Yield each row below the header, with the merges that cover it and their values."""
        pending = sorted(
            (area for area in self._layout.merges if area.first_row > self.header_index),
            reverse=True,
        )
        merges: list[tuple[CellRange, Any]] = []
        for index, row in islice(enumerate(self._iterate_values()), self.header_index + 1, None):
            self._annotate_cells(index, row)
            if merges:
                merges = [merge for merge in merges if merge[0].last_row >= index]
            while pending and pending[-1].first_row == index:
                if (area := pending.pop()).first_column < self._width:
                    merges.append((area, row[area.first_column]))
            for area, _ in merges:  # A covered cell may retain a value that is not displayed.
                for column in area.columns[: self._width - area.first_column]:
                    if (index, column) != area[:2]:
                        row[column] = ""
            yield index, row, merges

    def _annotate_cells(self, index: int, row: list[Any]) -> None:
        layout = self._layout
        for column in layout.placeholder_cells.columns:
            if column < self._width and row[column] in (0, "") and layout.placeholder_cells.get(index, column):
                row[column] = _build_uncalculated_cell(index, column)
        for column in layout.number_formats.columns:
            if column < self._width and (number_format := layout.number_formats.get(index, column)):
                row[column] = number_format.format_cell(row[column])
        for column in layout.error_cells.columns:
            if column < self._width and layout.error_cells.get(index, column):
                row[column] = InvalidCell(FORMULA_ERROR_MESSAGE)
        for column in layout.uncalculated_cells.columns:
            if layout.uncalculated_cells.get(index, column):
                row[column] = _build_uncalculated_cell(index, column)

    def _apply_merge(self, row: list[Any], area: CellRange, value: Any) -> None:
        if is_blank(value):
            return
        if area.first_column not in self._excluded_columns:
            row[area.first_column] = value
        for column in self._named_columns:
            if area.first_column < column <= area.last_column:
                row[column] = InvalidCell(
                    f"The merged range {area} spans several columns, so its value has no single field. Unmerge it."
                )

    def _classify_row(
        self, index: int, row: list[Any], merges: list[tuple[CellRange, Any]], previous: tuple[int, list[Any]]
    ) -> SkipReason | None:
        """Return why `row` is not data, or None. If that is ambiguous, replace its key with an `InvalidCell`."""
        if not (merges or self.tables or index in self._aggregates) or index + 1 in self._options.include_rows:
            return None
        first_column, last_column = self._named_columns[0], self._named_columns[-1]
        for area, _ in merges:
            if area.first_column <= first_column < last_column <= area.last_column:
                return SkipReason.CAPTION
        table = next((table for table in self.tables if index in table.area.rows), None)
        if table and index == table.area.first_row:
            return SkipReason.TABLE_HEADER
        if table and index > table.area.last_row - table.totals_row_count:
            return SkipReason.TOTALS
        cause = ""
        if aggregates := self._aggregates.get(index):
            label_count = sum(not is_blank(row[column]) for column in self._named_columns if column not in aggregates)
            if is_blank(row[self._key_column]) or (label_count <= 1 and any(aggregates.values())):
                return SkipReason.TOTALS
            cause = f"Cell {format_cell(index, min(aggregates))} is calculated from several rows, as in a totals row"
        elif self.tables and not table:
            if not self._is_similar_to_data(index, row, *previous):
                return SkipReason.OUTSIDE_TABLE
            cause = f"The row is outside the table {self.tables[0].area}, but resembles its rows"
        if cause:
            row[self._key_column] = InvalidCell(f"{cause}. {describe_row_options(index + 1)}")
        return None

    def _is_similar_to_data(self, index: int, row: list[Any], previous_index: int, previous_row: list[Any]) -> bool:
        """Whether `row` has a key and a value, and follows the last data row directly or fills the same columns."""
        filled_columns = {column for column in self._named_columns if not is_blank(row[column])}
        if self._key_column not in filled_columns or len(filled_columns) < min(2, len(self._named_columns)):
            return False
        return index == previous_index + 1 or all(
            column in filled_columns
            for column, cell in enumerate(previous_row)
            if self.header[column] and not is_blank(cell)
        )

    def _read_labels(self, index: int) -> list[str]:
        return [str(cell).strip() for cell in next(islice(self._iterate_values(), index, None))]

    def _build_header(self, key_column: int) -> list[str]:
        """Join a label with the group label above it, as in `address.city`, if that names a field."""
        index = self.header_index
        labels = self._read_labels(index)
        # An unmerged cell above a label that is already a field is more likely a title than a group.
        group_labels = [
            "" if normalize_header(label) in self._known_headers else group
            for group, label in zip(self._read_labels(index - 1) if index else repeat(""), labels, strict=False)
        ]
        for area in self._layout.merges:
            if area.first_column < self._width and (index in area.rows or index - 1 in area.rows):
                value = self._read_labels(area.first_row)[area.first_column]
                for column in area.columns[: self._width - area.first_column]:
                    if index in area.rows:
                        labels[column] = value if column == area.first_column else ""
                    group_labels[column] = "" if index in area.rows or key_column in area.columns else value
        group_labels[key_column] = ""
        header = []
        for group, label in zip(group_labels, labels, strict=True):
            joined = (f"{group}.{label}", f"{group} {label}") if group and label else ()
            header.append(next((name for name in joined if normalize_header(name) in self._known_headers), label))
        return header

    def _find_tables(self, key_columns: list[int]) -> list[DeclaredTable]:
        """Return the table that has the header, followed by the tables below it that repeat the header."""

        def count_fields(table: DeclaredTable) -> int:
            labels = self.header[table.area.first_column : table.area.last_column + 1]
            return sum(normalize_header(label) in self._known_headers for label in labels)

        tables = sorted(table for table in self._layout.tables if table.area.first_row < self._height)
        candidates = [
            table
            for table in tables
            if table.area.first_row == self.header_index and any(column in table.area.columns for column in key_columns)
        ]
        if not candidates:
            return []
        best, *others = sorted(candidates, key=count_fields, reverse=True)
        if others and count_fields(others[0]) == count_fields(best):
            raise InvalidFile(
                f"The tables {best.area} and {others[0].area} both have the key column. Keep one per sheet."
            )
        columns = slice(best.area.first_column, best.area.last_column + 1)
        return [best] + [
            table
            for table in tables
            if table.area.first_row > best.area.last_row
            and table.area.columns == best.area.columns
            and self._read_labels(table.area.first_row)[columns] == self.header[columns]
        ]

    def _remove_outside_columns(self) -> list[int]:
        """Blank the header outside the table, except for adjacent columns that name a further field."""
        area = self.tables[0].area
        included = {column for column in area.columns if column < self._width}
        unused_names = set(self._known_headers) - {normalize_header(self.header[column]) for column in included}
        for columns in (range(area.last_column + 1, self._width), reversed(range(area.first_column))):
            for column in columns:
                if not self.header[column]:
                    break
                if normalize_header(self.header[column]) in unused_names:
                    included.add(column)
        excluded = [column for column in range(self._width) if column not in included]
        for column in excluded:
            if self.header[column]:
                self.warnings.append(f"Skipped {describe_column(column, self.header[column])}: outside the table.")
            self.header[column] = ""
        return excluded


def _build_uncalculated_cell(row: int, column: int) -> InvalidCell:
    return InvalidCell(
        f"Cell {format_cell(row, column)} has a formula with no calculated result. Open the workbook "
        "in a spreadsheet program, recalculate all formulas and save it, or write the value itself."
    )


def describe_column(column: int, label: str) -> str:
    return f"column {format_column(column)}" + (f" ({clean_header(label)[:40]!r})" if label else "")
