"""Detects totals and notes that no formula or table declares, as in CSV. They are reported, never skipped."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from jobs.spreadsheets import cell_parsers
from jobs.spreadsheets.errors import MAX_ROW_ERRORS, RowError
from jobs.spreadsheets.file_readers import SourceTable
from jobs.spreadsheets.options import SkipReason, describe_row_options

_TOTAL_WORD = r"((grand|sub)[ -]?)?(totals?|totale|totaal)|sum|summe|gesamt"
_TOTAL_LABEL = re.compile(rf"({_TOTAL_WORD})\s*:?", re.IGNORECASE)
_TOTAL_IN_LABEL = re.compile(rf"\b({_TOTAL_WORD})\b", re.IGNORECASE)
_MAX_NOTE_VALUES = 2  # A label and its value, as in "Prepared by, Ann".


@dataclass
class _ColumnSum:
    total: Decimal = Decimal(0)
    term_count: int = 0
    distinct_terms: set[Decimal] = field(default_factory=set)  # At most two.

    def add_term(self, term: Decimal) -> None:
        if term:
            self.total += term
            self.term_count += 1
            if len(self.distinct_terms) < 2:
                self.distinct_terms.add(term)

    @property
    def is_distinctive(self) -> bool:
        """Whether a data row is unlikely to equal `total` by coincidence, as 10 does after 5 and 5."""
        if len(self.distinct_terms) < 2:
            return self.term_count >= 5
        has_fraction = self.total != self.total.to_integral_value()
        return self.term_count >= 3 or has_fraction or len(self.total.normalize().as_tuple().digits) >= 3


class FooterDetector:
    def __init__(self, table: SourceTable, key_index: int, include_rows: Collection[int]) -> None:
        self._table, self._key_index, self._include_rows = table, key_index, include_rows
        self._previous_row: list[Any] = []
        self._last_row: list[Any] = []
        self._last_number = 0
        self._trailing_notes: list[RowError] = []

    def check_row(self, row_number: int, row: list[Any]) -> RowError | None:
        if row_number not in self._include_rows:
            key = self._get_key(row)
            labels = row if key == "" else () if self._table.is_declared else (key,)
            if any(isinstance(cell, str) and _TOTAL_LABEL.fullmatch(cell.strip()) for cell in labels):
                return _build_error(row_number, "The row looks like a totals row: its label means total")
            follows_gap = row_number > self._last_number + 1
            may_be_note = isinstance(key, str) and (follows_gap or " " in key or len(row) == 1)
            if may_be_note and self._is_note(row_number, row, follows_gap):
                error = _build_error(
                    row_number, "The row looks like a note: its key and its empty cells differ from the rows above"
                )
                if _count_values(row) == 1:
                    return error
                self._trailing_notes.append(error)  # Discarded if a data row follows.
                return None
        self._trailing_notes.clear()
        self._previous_row, self._last_row, self._last_number = self._last_row, row, row_number
        return None

    def check_last_rows(self) -> list[RowError]:
        errors = self._trailing_notes[:MAX_ROW_ERRORS]
        if self._last_number not in self._include_rows and self._is_last_row_total():
            cause = "The row looks like a totals row: it has the sum of the rows above"
            errors.append(_build_error(self._last_number, cause))
        return errors

    def _is_last_row_total(self) -> bool:
        """Detect a total in any language: the row sums a column, and its key lacks the digits of the previous key."""
        if isinstance(key_cell := self._get_key(self._last_row), cell_parsers.InvalidCell):
            return False  # The row already has an error.
        key = str(key_cell)
        has_total_label = not self._table.is_declared and bool(_TOTAL_IN_LABEL.search(key))
        if not has_total_label and (_has_digit(key) or not _has_digit(self._get_key(self._previous_row))):
            return False
        totals = {index: candidates for index, cell in enumerate(self._last_row) if (candidates := _parse_number(cell))}
        if not totals:
            return False
        sums: dict[tuple[int, cell_parsers.LocaleFormat], _ColumnSum] = defaultdict(_ColumnSum)
        for row_number, row in self._table.iterate_rows():
            if row_number < self._last_number:
                for index in totals.keys() & range(len(row)):
                    for mark, value in _parse_number(row[index]).items():
                        sums[index, mark].add_term(value)
        return any(
            column_sum.is_distinctive or (has_total_label and column_sum.term_count > 1)
            for (index, mark), column_sum in sums.items()
            if column_sum.total and totals[index].get(mark) == column_sum.total
        )

    def _get_key(self, row: list[Any]) -> Any:
        return row[self._key_index] if self._key_index < len(row) else ""

    def _is_note(self, row_number: int, row: list[Any], follows_gap: bool) -> bool:
        key, last_key = self._get_key(row).strip(), str(self._get_key(self._last_row)).strip()
        value_count = _count_values(row)
        if not key or value_count >= _count_values(self._last_row) or not (follows_gap or value_count == 1):
            return False
        gains_space = " " in key and " " not in last_key
        loses_digits = _has_digit(last_key) and not _has_digit(key)
        totals_rows = self._table.skipped_rows.get(SkipReason.TOTALS, ())
        if any(number in totals_rows for number in range(self._last_number, row_number)):
            return gains_space or loses_digits
        # A space alone is weak evidence: a name such as "Blue Sky" has one.
        is_sentence = gains_space and (key.count(" ") > 1 or key.endswith((":", ".")))
        if value_count == 1:
            return loses_digits or is_sentence or (gains_space and len(row) == 1)
        return value_count <= _MAX_NOTE_VALUES and (is_sentence or (gains_space and loses_digits))


def _build_error(row_number: int, cause: str) -> RowError:
    return RowError(row_number, "", f"{cause}. {describe_row_options(row_number)}")


def _count_values(row: list[Any]) -> int:
    return sum(not cell_parsers.is_blank(cell) for cell in row)


def _has_digit(cell: Any) -> bool:
    return any(map(str.isdigit, str(cell)))


def _parse_number(cell: Any) -> cell_parsers.ParseCandidates:
    with suppress(cell_parsers.CellParseError):
        return cell_parsers.parse_number_candidates(cell_parsers.strip_currency_symbol(cell))
    return {}
