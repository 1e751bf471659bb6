"""Resolves account names case-insensitively."""

from collections import defaultdict
from collections.abc import Iterable

from jobs.spreadsheets.cell_parsers import CellParseError


class AccountLookup:
    def __init__(self, names: Iterable[str]) -> None:
        """`names` must be limited to the caller's customer scope: an error message can quote any of them."""
        self._names_by_casefold: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            self._names_by_casefold[name.casefold()].append(name)

    def resolve_name(self, text: str) -> str:
        """Return the declared name, or `text` unchanged if no account matches."""
        name = text.strip()
        matches = self._names_by_casefold.get(name.casefold())
        if not matches:
            return text
        if name in matches:
            return name
        if len(matches) > 1:
            choices = " or ".join(map(repr, matches))
            raise CellParseError(
                f"The name is ambiguous: it matches account {choices} case-insensitively. Use the exact name."
            )
        return matches[0]
