"""Computes how many offers to queue for workers beyond their free slots."""

import math
import time
from collections import Counter

from jobs.limits.topology import WorkerGroup

COMPLETION_DECAY_SECONDS = 0.1


class CompletionRate:
    """An exponentially decaying count of the jobs that each worker group has completed.

    The prefetch count is proportional to it. With short jobs, workers never idle. With long jobs it is zero, so no
    prefetched offer delays another account's new job.
    """

    def __init__(self) -> None:
        self._load: Counter[WorkerGroup] = Counter()
        self._completion_counts: dict[WorkerGroup, float] = {}
        self._updated_at = time.monotonic()

    def get_prefetch_counts(self) -> dict[WorkerGroup, int]:
        decay = math.exp((self._updated_at - time.monotonic()) / COMPLETION_DECAY_SECONDS)
        return {group: int(completion_count * decay / 2) for group, completion_count in self._completion_counts.items()}

    def record_load(self, load: Counter[WorkerGroup], offer_counts: Counter[WorkerGroup]) -> None:
        now = time.monotonic()
        decay = math.exp((self._updated_at - now) / COMPLETION_DECAY_SECONDS)
        self._completion_counts = {
            group: self._completion_counts.get(group, 0) * decay + max(previous_load - load[group], 0)
            for group, previous_load in self._load.items()
        }
        self._load, self._updated_at = load + offer_counts, now
