"""Parses rates such as "5/s", "100/10s", "250000/day"."""

import re
from typing import NamedTuple

_SECONDS_BY_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86_400),
}
_RATE_PATTERN = re.compile(r"\s*([0-9]{1,9})\s*/\s*([0-9]{0,6})\s*([a-z]+)\s*")
QUOTA_THRESHOLD_SECONDS = 60
MAX_PERIOD_SECONDS = 366 * 86_400


class Rate(NamedTuple):
    call_count: int
    period_seconds: int

    @property
    def is_quota(self) -> bool:
        """A quota may be spent in a burst; calls under a shorter period are spread evenly."""
        return self.period_seconds > QUOTA_THRESHOLD_SECONDS


def parse_rate(text: str) -> Rate:
    if (match := _RATE_PATTERN.fullmatch(text.lower())) and match[3] in _SECONDS_BY_UNIT:
        rate = Rate(int(match[1]), int(match[2] or 1) * _SECONDS_BY_UNIT[match[3]])
        if rate.call_count > 0 and 0 < rate.period_seconds <= MAX_PERIOD_SECONDS:
            return rate
    raise ValueError(
        f'{text!r} is not a rate. Write a number of calls above zero and a period, as in "5/s", "100/10s" or '
        '"250000/day".'
    )
