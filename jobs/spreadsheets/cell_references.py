"""Converts between A1 references and row and column indexes, which start at 0."""

import re
from typing import NamedTuple, Self

_CELL_REFERENCE = r"\$?([A-Z]{1,3})\$?(\d+)"
_RANGE_REFERENCE = re.compile(rf"{_CELL_REFERENCE}(?::{_CELL_REFERENCE})?")


class CellRange(NamedTuple):
    """Both ends are included."""

    first_row: int
    first_column: int
    last_row: int
    last_column: int

    @classmethod
    def parse_reference(cls, reference: str) -> Self | None:
        """Parse `B2` or `B2:C4`. Return None for anything else."""
        if not (match := _RANGE_REFERENCE.fullmatch(reference)):
            return None
        last_letters, last_number = match[3] or match[1], match[4] or match[2]
        return cls(int(match[2]) - 1, parse_column(match[1]), int(last_number) - 1, parse_column(last_letters))

    @property
    def rows(self) -> range:
        return range(self.first_row, self.last_row + 1)

    @property
    def columns(self) -> range:
        return range(self.first_column, self.last_column + 1)

    def __str__(self) -> str:
        return f"{format_cell(self.first_row, self.first_column)}:{format_cell(self.last_row, self.last_column)}"


def parse_column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def format_column(column: int) -> str:
    prefix, letter = divmod(column, 26)
    return (format_column(prefix - 1) if prefix else "") + chr(ord("A") + letter)


def format_cell(row: int, column: int) -> str:
    return f"{format_column(column)}{row + 1}"
