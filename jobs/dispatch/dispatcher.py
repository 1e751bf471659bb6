"""Creates offers for ready jobs within every limit, and publishes them. Any number of dispatchers may run."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from django.db import connection, transaction

from botplatform.sdk import registry
from jobs.database import functions, notifications
from jobs.database.connection import build_timeout_sql, close_connection, log_failure
from jobs.database.functions import Offer
from jobs.dispatch.fair_scheduler import FairScheduler
from jobs.dispatch.prefetch import CompletionRate
from jobs.dispatch.publisher import OfferPublisher
from jobs.dispatch.retry_slow_start import RetrySlowStart
from jobs.limits import circuit_breaker
from jobs.limits.capacity import Capacity
from jobs.limits.topology import AccountRoute, Topology
from jobs.models import Job, Reason

ADVISORY_LOCK_ID = 0x626F_7470_6C61_7466
POLL_SECONDS = 0.2
SCAN_INTERVAL_SECONDS = 0.5
# While workers have prefetched offers, fewer and larger passes cost less and delay no job.
BUSY_COOLDOWN_SECONDS = 0.02
MIN_REPUBLISH_DELAY_SECONDS = 1.0
MAX_REPUBLISH_DELAY_SECONDS = 8.0
SUSPEND_BATCH_SIZE = 2000


class Dispatcher:
    def __init__(self) -> None:
        self.topology = Topology()
        self._scheduler = FairScheduler()
        self._paused_account_ids: set[int] = set()  # Only those that have ready jobs.
        self._completion_rate = CompletionRate()
        self._retry_slow_start = RetrySlowStart()
        self._publisher = OfferPublisher(self.topology)
        self._listener = notifications.NotificationListener(notifications.WORK_CHANNEL)
        self._delayed_rechecks: deque[tuple[float, list[int]]] = deque()  # (due time, account ids)
        self._next_scan_at = 0.0
        self._policy_version = ""
        self._is_busy = False

    def run_loop(self, stopping: threading.Event) -> None:
        has_failed = has_more = False
        while not stopping.is_set():
            try:
                self._process_notifications(0 if has_more else POLL_SECONDS)
                if time.monotonic() >= self._next_scan_at:
                    self.refresh_state()
                has_more = bool(self._scheduler and self.topology.workers) and self.dispatch_jobs()
                has_failed = False
            except Exception as error:
                if not has_failed:
                    log_failure("dispatch", error)
                has_failed, has_more, self._next_scan_at = True, False, 0
                close_connection()
                stopping.wait(POLL_SECONDS)

    def refresh_state(self) -> None:
        """Poll for what notifications may have missed: workers, expired offers and accounts with ready jobs."""
        self.topology.load_workers()
        with self._acquire_advisory_lock():
            self._measure_capacity()
            offers = self._filter_deliverable(functions.republish_offers(MAX_REPUBLISH_DELAY_SECONDS))
        if offers:
            self._publisher.publish_offers(offers)
        started_at = time.monotonic()
        self._add_accounts(functions.list_ready_accounts(self._list_id_ranges_to_scan()))
        self._next_scan_at = time.monotonic() + max(SCAN_INTERVAL_SECONDS, (time.monotonic() - started_at) * 10)

    def dispatch_jobs(self) -> bool:
        """Run one pass. Return True if an immediate next pass may find more jobs to offer."""
        with self._acquire_advisory_lock():
            capacity = self._measure_capacity()
            slot_holder_ids = [
                job_id for route, job_id in capacity.slot_holders if capacity.acquire_slot(route, has_slot=True)
            ]
            allocations = self._scheduler.allocate_slots(capacity)
            offers = []
            if allocations or slot_holder_ids:
                job_counts = Counter(route.account_id for route in allocations)
                offers = functions.offer_jobs(job_counts, slot_holder_ids, MIN_REPUBLISH_DELAY_SECONDS)
            deliverable_offers = self._filter_deliverable(offers)
        if deliverable_offers:
            self._publisher.publish_offers(_sort_by_allocation(deliverable_offers, allocations))

        routes, worker_groups = self.topology.routes, self.topology.worker_groups
        offers_by_group = Counter(worker_groups[routes[offer.account_id].queue] for offer in deliverable_offers)
        self._completion_rate.record_load(capacity.load_by_group, offers_by_group)
        offers_by_account = Counter(offer.account_id for offer in offers)
        has_unused_allocations = self._scheduler.remove_drained_accounts(allocations, offers_by_account)
        has_more = has_unused_allocations or len(deliverable_offers) < len(offers)
        self._is_busy = (
            not has_more and not capacity.has_free_workers and any(self._completion_rate.get_prefetch_counts().values())
        )
        return has_more

    def _list_id_ranges_to_scan(self) -> list[tuple[int, int | None]]:
        """The gaps between the ids of accounts known to have ready jobs. Each account found costs an index descent."""
        known_ids = sorted([0, *self._paused_account_ids, *(route.account_id for route in self._scheduler)])
        return [*((low, high) for low, high in pairwise(known_ids) if high - low > 1), (known_ids[-1], None)]

    @contextmanager
    def _acquire_advisory_lock(self) -> Iterator[None]:
        # A separate statement, so that the snapshot of the slot count includes the previous lock holder's offers.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"{build_timeout_sql()}; SELECT pg_advisory_xact_lock({ADVISORY_LOCK_ID})")
            yield

    def _measure_capacity(self) -> Capacity:
        """If the policy version has changed, it also replaces the scheduler's routes."""
        capacity = Capacity.measure_usage(self.topology, self._completion_rate.get_prefetch_counts())
        if self._policy_version != self.topology.policy_version:
            circuit_breaker.clear_stale_limits()
            account_ids = [route.account_id for route in self._scheduler]
            self._policy_version, self._next_scan_at = self.topology.policy_version, 0
            self._scheduler.clear_accounts()
            self._paused_account_ids.clear()
            self._add_accounts(account_ids)
        return capacity

    def _add_accounts(self, account_ids: list[int]) -> None:
        for account_id in account_ids:
            route = self.topology.routes.get(account_id)
            if route is None:
                self._next_scan_at = 0
            elif route.pause_reason:
                self._paused_account_ids.add(account_id)
            else:
                self._scheduler.add_account(route)

    def _process_notifications(self, timeout: float) -> None:
        if self._listener.ensure_connected():
            self._next_scan_at = 0
        if self._is_busy:
            time.sleep(BUSY_COOLDOWN_SECONDS)
            self._is_busy = False
        wake_at = self._delayed_rechecks[0][0] if self._delayed_rechecks else self._next_scan_at
        payloads = self._listener.wait_for_notifications(max(min(timeout, wake_at - time.monotonic()), 0))
        now = time.monotonic()
        for payload in payloads:
            account_ids = [int(item) for item in payload if item.isdecimal()]
            self._add_accounts(account_ids)
            if notifications.RESCAN_PAYLOAD in payload:
                self._next_scan_at = 0
            if notifications.BURST_PAYLOAD in payload:
                self._delayed_rechecks.append((now + notifications.BURST_WINDOW_SECONDS, account_ids))
        while self._delayed_rechecks and self._delayed_rechecks[0][0] <= now:
            self._add_accounts(self._delayed_rechecks.popleft()[1])

    def _filter_deliverable(self, offers: list[Offer]) -> list[Offer]:
        """Withdraw offers that no worker can run, and retries above the slow start limit. Return the others."""
        deliverable_offers, withdrawal_delays, unserved_routes = [], {}, set()
        for offer in offers:
            route = self.topology.routes[offer.account_id]
            if not self.topology.list_eligible_workers(route.queue, offer.bot_label):
                withdrawal_delays[offer.job_id] = 0.0
                unserved_routes.add(route)
            elif offer.is_retry and (delay := self._retry_slow_start.reserve_retry(route.service_id)):
                withdrawal_delays[offer.job_id] = delay
            else:
                deliverable_offers.append(offer)
        if withdrawal_delays:
            functions.withdraw_offers(withdrawal_delays)
        for route in unserved_routes:
            self._suspend_unserved_versions(route)
        return deliverable_offers

    def _suspend_unserved_versions(self, route: AccountRoute) -> None:
        """Prevent head-of-line blocking by jobs whose bot version no worker has.

        `maintenance.VersionRequeueTask` makes them ready again.
        """
        if worker_group := self.topology.worker_groups.get(route.queue):
            served_labels = {label for name in worker_group for label in self.topology.workers[name].bots}
            ready_jobs = Job.objects.filter(account_id=route.account_id, ready=True).order_by("-priority", "position")
            ready_jobs = ready_jobs.select_for_update(no_key=True, skip_locked=True)
            rows = ready_jobs.values_list("pk", "bot", "version")[:SUSPEND_BATCH_SIZE]
            job_ids = [pk for pk, bot, version in rows if registry.format_label(bot, version) not in served_labels]
            Job.objects.filter(pk__in=job_ids).update(ready=False, reason=Reason.NO_WORKER_FOR_VERSION)


def _sort_by_allocation(offers: list[Offer], allocations: list[AccountRoute]) -> list[Offer]:
    """Restore the scheduler's fair order, which the queue preserves. Offers that needed no allocation come first."""
    offers_by_account: dict[int, deque[Offer]] = defaultdict(deque)
    for offer in offers:
        offers_by_account[offer.account_id].append(offer)
    allocated_offers = [
        offers_by_account[route.account_id].popleft() for route in allocations if offers_by_account[route.account_id]
    ]
    return [offer for remaining in offers_by_account.values() for offer in remaining] + allocated_offers
