"""Decides whether another job may start, by checking one snapshot of the slots in use against every limit."""

from collections import Counter
from collections.abc import Mapping

from jobs.database import functions
from jobs.limits.topology import AccountRoute, Topology, WorkerGroup
from jobs.models import Reason

# Under a rate limit, jobs are offered only for the calls that can be reserved within this many seconds.
RESERVATION_HORIZON_SECONDS = 0.6
# After a breaker closes, the limit on its service's running jobs doubles this often.
SLOW_START_DOUBLING_SECONDS = 0.5
SLOW_START_SECONDS = 5


class Capacity:
    def __init__(
        self, topology: Topology, usage: functions.SlotUsage, prefetch_counts: Mapping[WorkerGroup, int]
    ) -> None:
        """`usage` is from sql/jobs_get_slot_usage.sql. `prefetch_counts` is how many offers may await a busy group."""
        self._topology = topology
        self._now: float = usage.now
        self._throttle_reasons: dict[str, str] = usage.throttle_reasons
        self._breakers = {breaker_key: (probe_at, closed_at) for breaker_key, probe_at, closed_at in usage.breakers}
        self._slots_by_scope: Counter[str] = Counter()
        self._offers_by_scope: Counter[str] = Counter()
        # Excludes slots that are held only for an uncertain effect, which make no calls.
        self._active_by_breaker: Counter[str] = Counter()
        self.slot_holders: list[tuple[AccountRoute, str]] = []  # Ready jobs that still hold a slot, and need no other.
        self.load_by_group: Counter[WorkerGroup] = Counter()

        slots_by_worker: Counter[str | None] = Counter()
        offers_by_group: Counter[WorkerGroup] = Counter()
        for account_id, worker, slot_count, offer_count, ready_ids in usage.slots:
            route = topology.routes[account_id]
            group = topology.worker_groups.get(route.queue, ())
            for scope in route.scopes:
                self._slots_by_scope[scope] += slot_count
            for scope, _ in route.call_intervals:
                self._offers_by_scope[scope] += offer_count
            slots_by_worker[worker] += slot_count
            offers_by_group[group] += offer_count
            self._active_by_breaker[route.breaker_key] += slot_count if worker else offer_count
            self.load_by_group[group] += slot_count if worker else offer_count
            if ready_ids:
                self.slot_holders += [(route, job_id) for job_id in ready_ids]
        self._free_slots_by_group = {
            group: sum(topology.workers[name].slots - slots_by_worker[name] for name in group)
            + prefetch_counts.get(group, 0)
            - offers_by_group[group]
            for group in set(topology.worker_groups.values())
        }
        self._available_group_count = sum(free_slots > 0 for free_slots in self._free_slots_by_group.values())

    @classmethod
    def measure_usage(cls, topology: Topology, prefetch_counts: Mapping[WorkerGroup, int]) -> Capacity:
        usage = functions.get_slot_usage(RESERVATION_HORIZON_SECONDS)
        if usage.policy_version != topology.policy_version or any(row[0] not in topology.routes for row in usage.slots):
            topology.load_accounts()
        return cls(topology, usage, prefetch_counts)

    @property
    def has_free_workers(self) -> bool:
        return self._available_group_count > 0

    def get_blocking_reason(self, route: AccountRoute, *, has_slot: bool = False) -> str | None:
        """The reason that no job of the account may start now, or None."""
        if route.pause_reason:
            return route.pause_reason
        throttles = self._throttle_reasons
        if throttles and (throttle_reason := throttles.get(route.scopes[0]) or throttles.get(route.scopes[1])):
            return throttle_reason
        if route.breaker_key in self._breakers and self._is_at_breaker_limit(route.breaker_key):
            return Reason.BREAKER_OPEN
        group = self._topology.worker_groups.get(route.queue)
        if not group:
            return Reason.NO_WORKER
        if not has_slot:
            for scope, concurrency, reason in route.concurrency_limits:
                if self._slots_by_scope[scope] >= concurrency:
                    return reason
        for scope, interval_seconds in route.call_intervals:
            if self._offers_by_scope[scope] * interval_seconds >= RESERVATION_HORIZON_SECONDS:
                return Reason.RATE_LIMIT
        return Reason.AWAITING_WORKER if self._free_slots_by_group[group] <= 0 else None

    def acquire_slot(self, route: AccountRoute, *, has_slot: bool = False) -> bool:
        if self.get_blocking_reason(route, has_slot=has_slot):
            return False
        if not has_slot:
            for scope, _, _ in route.concurrency_limits:
                self._slots_by_scope[scope] += 1
        for scope, _ in route.call_intervals:
            self._offers_by_scope[scope] += 1
        self._active_by_breaker[route.breaker_key] += 1
        group = self._topology.worker_groups[route.queue]
        self._free_slots_by_group[group] -= 1
        if self._free_slots_by_group[group] == 0:
            self._available_group_count -= 1
        return True

    def _is_at_breaker_limit(self, breaker_key: str) -> bool:
        return self._active_by_breaker[breaker_key] >= self._get_breaker_limit(breaker_key)

    def _get_breaker_limit(self, breaker_key: str) -> float:
        """The number of jobs that may be active: 0 during the cooldown, 1 for the probe, then slow start."""
        probe_at, closed_at = self._breakers[breaker_key]
        if probe_at is not None:
            return int(self._now >= probe_at)
        elapsed_seconds = max(self._now - closed_at, 0)
        if elapsed_seconds >= SLOW_START_SECONDS:
            return float("inf")
        return 2 ** (1 + int(elapsed_seconds / SLOW_START_DOUBLING_SECONDS))
