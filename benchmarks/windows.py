"""Sliding-window counts, to check a request log against a rate limit."""

from bisect import bisect_left
from collections.abc import Iterable


def count_max_calls_in_window(arrival_times: Iterable[float], window_seconds: float) -> int:
    timestamps = sorted(arrival_times)
    return max(bisect_left(timestamps, start + window_seconds) - index for index, start in enumerate(timestamps))
