"""Command output. Text may come from users or services, so it is never interpreted as markup or terminal escapes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from botplatform.sdk.formatting import format_timestamp

# Control characters except line feed, bidirectional formatting characters, and lone surrogates.
_UNSAFE_CHARACTER_PATTERN = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 100_000


def print_json(data: object) -> None:
    """Dates, decimals, UUIDs, dataclasses and pydantic models are serialized as pydantic does."""
    print(json.dumps(data, indent=2, default=to_jsonable_python))


def print_text(text: str) -> None:
    print(escape_unprintable(text))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(_format_cell(column), overflow="fold")
    for row in rows:
        table.add_row(*map(_format_cell, row))
    # In a pipe each row stays on one line, so that `grep` and `cut` see whole ids.
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    if title:
        console.print(_format_cell(title), style="bold")
    console.print(table)


def escape_unprintable(text: str) -> str:
    escaped_text = _UNSAFE_CHARACTER_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return escaped_text.encode(encoding, "backslashreplace").decode(encoding)


def _format_cell(value: object) -> Text:
    if isinstance(value, datetime):
        value = format_timestamp(value)
    return Text("" if value is None else escape_unprintable(str(value)))
