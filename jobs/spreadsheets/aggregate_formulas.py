"""Finds the formulas that summarize other rows, by the cells that they refer to. Indexes start at 0."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from jobs.spreadsheets.cell_references import CellRange, parse_column

# A string literal, a reference to another sheet, or the brackets of a structured or external reference.
_IGNORED_TEXT = re.compile(r""""[^"]*"|(?:'[^']*'|\b\w+)?![$\w:]+|\[[^\]]*\]""")
_CELL = r"(\$?)([A-Z]{1,3})(\$?)(\d+)"
_REFERENCE = re.compile(rf"(?<![\w.$]){_CELL}(?::{_CELL})?(?![\w(])")
# What AutoSum and the Subtotal command write for a single row.
_SINGLE_CELL_SUM = re.compile(rf"(?:SUM\(|SUBTOTAL\([\d.]+,){_CELL}\)")
_TABLE_TOTAL = re.compile(r"SUBTOTAL\(\d+,[^()@]*\[[^()@]*\)")  # What a table's totals row has.
_INCREMENT = re.compile(r"\)\+1(?![\d.])|(?<![\w.])1\+[A-Z]+\(")

_parse_column = cache(parse_column)


class _Reference(NamedTuple):
    area: CellRange
    is_relative: tuple[bool, bool, bool, bool]  # For each member of `area`.
    is_range: bool

    def translate_area(self, row_offset: int, column_offset: int) -> CellRange:
        if not (row_offset or column_offset):
            return self.area
        members = zip(self.area, (row_offset, column_offset) * 2, self.is_relative, strict=True)
        return CellRange(*(index + offset if is_relative else index for index, offset, is_relative in members))


class _Formula(NamedTuple):
    """`row` and `column` locate the cell that has the text. The other cells of a shared formula translate it."""

    row: int
    column: int
    references: list[_Reference]
    has_increment: bool
    is_table_total: bool


@dataclass(frozen=True, slots=True)
class _Candidate:
    own_column_ranges: list[CellRange]  # Above or below the formula.
    own_column_rows: set[int]  # Of the references to single cells.
    ranges_above: list[CellRange]  # Multi-row ranges in other columns.
    is_table_total: bool


class AggregateFinder:
    """Collects formulas in row order. Only `find_aggregates` knows the header, so it makes the final decision."""

    def __init__(self) -> None:
        self._candidates: dict[tuple[int, int], _Candidate] = {}
        self._shared_formulas: dict[str, _Formula | None] = {}

    def add_formula(self, row: int, column: int, text: str, shared_index: str = "") -> None:
        """Only the first cell of a shared formula has its `text`."""
        formula = _parse_formula(text, row, column) if text else self._shared_formulas.get(shared_index)
        if text and shared_index:
            self._shared_formulas[shared_index] = formula
        if formula and (candidate := self._build_candidate(formula, row, column)):
            self._candidates[row, column] = candidate

    def find_aggregates(self, header_index: int, data_columns: Collection[int]) -> dict[int, dict[int, bool]]:
        """Map row and column to whether the aggregate there refers to its own column, which is stronger evidence."""
        aggregates: dict[int, dict[int, bool]] = {}
        for (row, column), candidate in self._candidates.items():
            if row <= header_index or column not in data_columns:
                continue
            source_rows = [index for index in candidate.own_column_rows if index > header_index]
            has_data_range = any(area.last_row > header_index for area in candidate.own_column_ranges)
            if candidate.is_table_total or has_data_range or len(source_rows) > 1:
                aggregates.setdefault(row, {})[column] = True
            elif source_rows and column in aggregates.get(source_rows[0], ()):  # Such as the tax on a total.
                aggregates.setdefault(row, {})[column] = aggregates[source_rows[0]][column]
            elif not self._is_filled_down(row, column) and any(
                area.last_row > header_index and any(index in area.columns for index in data_columns)
                for area in candidate.ranges_above
            ):
                aggregates.setdefault(row, {})[column] = False
        return aggregates

    def _build_candidate(self, formula: _Formula, row: int, column: int) -> _Candidate | None:
        offsets = row - formula.row, column - formula.column
        areas = [reference.translate_area(*offsets) for reference in formula.references]
        reads_own_row = any(area.first_row == row == area.last_row for area in areas)
        own_column_ranges, own_column_rows, ranges_above = [], set(), []
        for reference, area in zip(formula.references, areas, strict=True):
            if area.first_row <= row <= area.last_row:
                continue
            # A range such as `C$2:C7` grows as it is filled down, as in the counter `MAX(C$2:C7)+1`.
            is_expanding = reference.is_relative[2] and not reference.is_relative[0] and area.last_row == row - 1
            if is_expanding and (reads_own_row or formula.has_increment):
                continue
            if area.first_column == column == area.last_column:
                if reference.is_range:
                    own_column_ranges.append(area)
                elif not reads_own_row:
                    own_column_rows.add(area.first_row)
            elif area.first_row < area.last_row < row and not reads_own_row:  # Otherwise it is a lookup or a share.
                ranges_above.append(area)
        if (
            formula.is_table_total
            or ranges_above
            or own_column_ranges
            or len(own_column_rows) > 1
            or any((index, column) in self._candidates for index in own_column_rows)
        ):
            return _Candidate(own_column_ranges, own_column_rows, ranges_above, formula.is_table_total)
        return None

    def _is_filled_down(self, row: int, column: int) -> bool:
        """Whether an adjacent row has the same ranges moved by one row, as a running total or a moving average has."""
        last_rows = [area.last_row for area in self._candidates[row, column].ranges_above]
        return any(
            [area.last_row - offset for area in adjacent.ranges_above] == last_rows
            for offset in (-1, 1)
            if (adjacent := self._candidates.get((row + offset, column)))
        )


def _parse_formula(text: str, row: int, column: int) -> _Formula | None:
    """Return None if the formula reads only its own row, as most do."""
    text = text.upper().lstrip("=+")
    compact_text = text.replace(" ", "")
    is_table_total = bool(_TABLE_TOTAL.match(compact_text)) and "#THISROW" not in compact_text
    matches = _REFERENCE.findall(_IGNORED_TEXT.sub("", text))
    row_number = str(row + 1)
    if not is_table_total and all(match[3] == row_number and match[7] in ("", row_number) for match in matches):
        return None
    is_single_cell_sum = bool(_SINGLE_CELL_SUM.search(compact_text))
    references = []
    for match in matches:
        first, last = match[:4], match[4:] if match[7] else match[:4]
        area = CellRange(int(first[3]) - 1, _parse_column(first[1]), int(last[3]) - 1, _parse_column(last[1]))
        is_relative = not first[2], not first[0], not last[2], not last[0]
        references.append(_Reference(area, is_relative, is_range=bool(match[7]) or is_single_cell_sum))
    return _Formula(row, column, references, bool(_INCREMENT.search(compact_text)), is_table_total)
