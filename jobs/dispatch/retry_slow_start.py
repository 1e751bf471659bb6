import math
import random
import time
from collections import Counter

INITIAL_RETRIES_PER_SECOND = 10


class RetrySlowStart:
    """Limits a service's retries in each second to twice those of the previous second.

    A backlog of retries after a restart, a pause or an outage is therefore released gradually.
    """

    def __init__(self) -> None:
        self._window_started_at = 0.0
        self._previous_counts: Counter[int] = Counter()
        self._request_counts: Counter[int] = Counter()

    def reserve_retry(self, service_id: int) -> float:
        """Return the seconds by which to delay this retry, or 0 to offer it now."""
        now = time.monotonic()
        if now - self._window_started_at > 1:
            is_consecutive = now - self._window_started_at < 3
            self._previous_counts = Counter(
                {pk: min(count, self._get_limit(pk)) for pk, count in self._request_counts.items()}
            )
            if not is_consecutive:
                self._previous_counts.clear()
            self._window_started_at, self._request_counts = now, Counter()
        self._request_counts[service_id] += 1
        load_ratio = self._request_counts[service_id] / self._get_limit(service_id)
        return 0 if load_ratio <= 1 else math.log2(load_ratio) + random.uniform(0.5, 1)

    def _get_limit(self, service_id: int) -> int:
        return max(INITIAL_RETRIES_PER_SECOND, 2 * self._previous_counts[service_id])
