"""The structure of a worksheet, which calamine does not report. Row and column indexes start at 0."""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from jobs.spreadsheets.aggregate_formulas import AggregateFinder
from jobs.spreadsheets.cell_references import CellRange
from jobs.spreadsheets.number_formats import NumberFormat

MIN_VISIBLE_SIZE = 0.1  # A row's height or a column's width, in the file's unit.


class DeclaredTable(NamedTuple):
    """An Excel table or a named database range. `area` includes the header row and the totals rows."""

    area: CellRange
    totals_row_count: int = 0


class CellMap[T]:
    """A value per cell, run-length encoded by column: a uniform column takes constant memory."""

    def __init__(self) -> None:
        self.columns: dict[int, list[tuple[int, int, T]]] = {}

    def add_value(self, row: int, column: int, value: T, row_count: int = 1) -> None:
        """Within a column, `row` must increase from call to call."""
        runs = self.columns.setdefault(column, [])
        start = runs.pop()[0] if runs and runs[-1][1] == row and runs[-1][2] == value else row
        runs.append((start, row + row_count, value))

    def get(self, row: int, column: int) -> T | None:
        runs = self.columns.get(column, [])
        index = bisect_right(runs, row, key=itemgetter(0)) - 1
        return runs[index][2] if index >= 0 and row < runs[index][1] else None


@dataclass
class SheetLayout:
    merges: list[CellRange] = field(default_factory=list)
    tables: list[DeclaredTable] = field(default_factory=list)
    hidden_rows: CellMap[bool] = field(default_factory=CellMap)  # In column 0.
    hidden_columns: set[int] = field(default_factory=set)
    number_formats: CellMap[NumberFormat] = field(default_factory=CellMap)
    uncalculated_cells: CellMap[bool] = field(default_factory=CellMap)
    error_cells: CellMap[bool] = field(default_factory=CellMap)  # Only those that calamine reports as text.
    # The cells of each array formula, in a workbook whose writer stores 0 for each.
    placeholder_cells: CellMap[bool] = field(default_factory=CellMap)
    aggregate_finder: AggregateFinder = field(default_factory=AggregateFinder)
