"""Keyset pagination. Without server-side cursors, which poolers break, `QuerySet.iterator()` would fetch every row."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet


def iterate_pages[Row](rows: QuerySet[Any, Row], page_size: int, *, descending: bool = False) -> Iterator[list[Row]]:
    """Ordered by `pk`, which each row must have. The caller may delete a page's rows before it takes the next."""
    ordering, cursor_lookup = ("-pk", "pk__lt") if descending else ("pk", "pk__gt")
    remaining_rows = rows = rows.order_by(ordering)
    while page := list(remaining_rows[:page_size]):
        remaining_rows = rows.filter(**{cursor_lookup: page[-1].pk})  # type: ignore[attr-defined]
        yield page
