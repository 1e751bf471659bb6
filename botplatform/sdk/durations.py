"""Parses and formats the durations and times that callers pass."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

Duration = float | timedelta

MAX_DURATION_SECONDS = timedelta(days=36_500).total_seconds()
_MIN_UNIX_TIMESTAMP = 10**9  # Read as a delay in seconds, time.time() would postpone a job by decades.


def to_seconds(duration: Duration, name: str) -> float:
    """A negative duration gives zero. `name` is the parameter's name, for the ValueError."""
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(value, bool) or not isinstance(value, int | float) or not value <= MAX_DURATION_SECONDS:
        raise ValueError(f"{name} must be seconds or a timedelta, of 100 years at most; got {duration!r}.")
    return max(float(value), 0.0)


def format_wait(wait_seconds: float) -> str:
    """In the largest unit and the next one, as in "2 d 14 h"."""
    if wait_seconds < 60:
        return f"{round(wait_seconds, 2):g} s"
    minutes, second_count = divmod(round(wait_seconds), 60)
    hours, minute_count = divmod(minutes, 60)
    day_count, hour_count = divmod(hours, 24)
    parts = [(day_count, "d"), (hour_count, "h"), (minute_count, "min"), (second_count, "s")]
    first_index = 0 if day_count else 1 if hour_count else 2
    return " ".join(f"{count} {unit}" for count, unit in parts[first_index : first_index + 2] if count)


def to_utc_datetime(value: datetime | Duration, name: str) -> datetime:
    """A duration is relative to now. `name` is the parameter's name, for the ValueError."""
    now = datetime.now(UTC)
    with suppress(ValueError, OverflowError):
        if isinstance(value, datetime):
            if value.utcoffset() is not None and (value - now).total_seconds() <= MAX_DURATION_SECONDS:
                return value.astimezone(UTC)
        elif (delay_seconds := to_seconds(value, name)) < _MIN_UNIX_TIMESTAMP or isinstance(value, timedelta):
            return now + timedelta(seconds=delay_seconds)
    raise ValueError(
        f"`{name}` must be a datetime with a time zone, as in datetime.now(UTC), or a timedelta, "
        "at most 100 years from now."
    )
