"""Formats numbers, times and lists of names for display."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

MAX_LISTED_NAMES = 5
MISSING_VALUE_TEXT = "\N{EN DASH}"
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING_VALUE_TEXT
    for unit, unit_seconds in _UNITS:
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"


def format_count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def format_percent(ratio: float | None) -> str:
    """Rounded down, so that 100% means all."""
    return MISSING_VALUE_TEXT if ratio is None else f"{math.floor(round(ratio * 1000, 6)) / 10:g}%"


def format_money(amount: float | None) -> str:
    if amount is None:
        return MISSING_VALUE_TEXT
    return f"{amount:,.{max(2, 1 - math.floor(math.log10(abs(amount) or 1)))}f}"


def format_timestamp(timestamp: datetime) -> str:
    return f"{timestamp.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def describe_job_state(job: object, state: str) -> str:
    verb = {"succeeded": "has", "failed": "has", "review": "is in"}.get(state, "is")
    return f"Job {job} {verb} {state}"


def format_truncated_list(names: Sequence[str], max_count: int = MAX_LISTED_NAMES) -> str:
    omitted_count = len(names) - max_count
    return ", ".join(names[:max_count]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
