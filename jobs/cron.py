"""Converts a cron expression's wall-clock times to instants, across the offset changes of a time zone."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import tee
from zoneinfo import ZoneInfo

from cronsim import CronSim


def iterate_times(expression: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    """The instants later than `after`, ascending and in UTC.

    An expression that matches every hour is an interval: it runs in both passes of a repeated hour, and not in a
    skipped one. Any other names times of day: each runs once, when the clock first reaches or passes it.
    """
    after = after.astimezone(UTC)
    local = after.astimezone(zone)
    # In the first pass of a repeated hour, the second pass of earlier wall-clock times is still to come.
    start = (after + (local.replace(fold=1).utcoffset() or timedelta())).replace(tzinfo=None)
    wall_times = CronSim(expression, start)  # Naive, because cronsim's handling of offset changes is not uniform.
    instants: Iterable[datetime]
    if len(wall_times.hours) == 24:
        passes = (_convert_existing(times, zone, fold) for fold, times in enumerate(tee(wall_times)))
        instants = heapq.merge(*passes)
    else:
        instants = (_find_first_instant(wall_time, zone) for wall_time in wall_times)
    for instant in instants:
        if instant > after:
            yield (after := instant)


def _convert_existing(wall_times: Iterable[datetime], zone: ZoneInfo, fold: int) -> Iterator[datetime]:
    for wall_time in wall_times:
        if not _is_skipped(wall_time, zone):
            yield wall_time.replace(tzinfo=zone, fold=fold).astimezone(UTC)


def _find_first_instant(wall_time: datetime, zone: ZoneInfo) -> datetime:
    while _is_skipped(wall_time, zone):
        wall_time = wall_time.replace(second=0) + timedelta(minutes=1)
    return wall_time.replace(tzinfo=zone).astimezone(UTC)


def _is_skipped(wall_time: datetime, zone: ZoneInfo) -> bool:
    """PEP 495: only in a gap does fold=1 give an earlier instant than fold=0."""
    return wall_time.replace(tzinfo=zone, fold=1).timestamp() < wall_time.replace(tzinfo=zone).timestamp()
