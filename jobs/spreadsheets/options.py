"""The options of an import, and the formatting of the rows and headers that messages name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

_MAX_LISTED_RANGES = 20


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class HiddenMode(StrEnum):
    SKIP = "skip"
    INCLUDE = "include"


class PercentMode(StrEnum):
    FRACTION = "fraction"
    NUMBER = "number"


class Precision(StrEnum):
    DISPLAYED = "displayed"
    STORED = "stored"


@dataclass(frozen=True)
class ImportOptions:
    key_column: str = "key"
    account: str = ""
    account_column: str = ""
    ignore_columns: Sequence[str] = ()
    encoding: str = ""
    sheet: str = ""
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    years_from: int | None = None
    columns: Sequence[str] = ()  # Each is HEADER=FIELD.
    skip_rows: Sequence[int] = ()
    hidden_rows: HiddenMode | None = None
    hidden_columns: HiddenMode | None = None
    percent: PercentMode | None = None
    precision: Precision | None = None
    include_rows: Sequence[int] = ()  # Rows that are data, whatever the heuristics for totals, notes and damage find.


class SkipReason(StrEnum):
    CAPTION = "merged across all columns"
    HIDDEN = "hidden"
    OUTSIDE_TABLE = "outside the table"
    TABLE_HEADER = "table header"
    TOTALS = "totals"


class SkippedRows(dict[SkipReason, set[int]]):
    """The numbers of the rows that a sheet's structure excludes. They are sets because a sheet may be read twice."""

    def add_row(self, row_number: int, reason: SkipReason) -> None:
        self.setdefault(reason, set()).add(row_number)

    def build_warnings(self) -> list[str]:
        return [f"Skipped {format_row_numbers(sorted(numbers))}: {reason}." for reason, numbers in self.items()]


def describe_row_options(row_number: int) -> str:
    return f"Use --skip-row {row_number} to skip the row, or --include-row {row_number} to read it as data."


def format_row_numbers(numbers: Sequence[int]) -> str:
    """Format ascending `numbers` as in "rows 2-4, 7"."""
    labels = []
    for _, group in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        first, *remaining = (number for _, number in group)
        labels.append(f"{first}-{remaining[-1]}" if remaining else str(first))
    suffix = f", ... ({len(numbers):,} in all)" if len(labels) > _MAX_LISTED_RANGES else ""
    noun = "rows" if len(numbers) > 1 else "row"
    return f"{noun} {', '.join(labels[:_MAX_LISTED_RANGES])}{suffix}"


def clean_header(header: str) -> str:
    """Remove line breaks and zero-width characters, which cannot be copied from a message into an option."""
    return " ".join(re.sub("[\ufeff\u200b]", "", header).split())


def parse_column_mappings(columns: Sequence[str]) -> dict[str, str]:
    """Map each HEADER of `--column HEADER=FIELD` to its FIELD. Without "=", FIELD is HEADER."""
    parts = (column.rpartition("=") for column in columns)
    return {(header or name).strip(): name.strip() for header, _, name in parts}
