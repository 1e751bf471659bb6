"""The errors of an import."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from botplatform.sdk.errors import InvalidPayload
from jobs.spreadsheets.options import clean_header

MAX_ROW_ERRORS = 1000
_MAX_SIMILAR_ERRORS = 5
_QUOTED_OR_NUMBER = re.compile(r"'.*?'|\d+")


class RowError(NamedTuple):
    row: int
    column: str
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}{f', column {clean_header(self.column)}' if self.column else ''}: {self.message}"


class InvalidFile(InvalidPayload):
    """The file cannot be read as a table of jobs."""


class MissingKeyColumn(InvalidFile):
    pass


class InvalidRows(InvalidFile):
    def __init__(self, errors: Sequence[RowError], outcome: str = "Nothing was submitted.") -> None:
        super().__init__(errors)
        self._outcome = outcome
        self.errors = sorted(errors)[:MAX_ROW_ERRORS]

    def __str__(self) -> str:
        similar_counts = Counter[tuple[str, str]]()
        lines = []
        for error in self.errors:
            similarity_key = error.column, _QUOTED_OR_NUMBER.sub("", error.message)
            similar_counts[similarity_key] += 1
            if similar_counts[similarity_key] <= _MAX_SIMILAR_ERRORS:
                lines.append(str(error))
        if omitted_count := len(self.errors) - len(lines):
            lines.append(f"{omitted_count} more errors are similar to these. --json lists them.")
        if len(self.errors) == MAX_ROW_ERRORS:
            lines.append(f"Validation stopped at the limit of {MAX_ROW_ERRORS} errors.")
        return "\n".join([*lines, self._outcome])
