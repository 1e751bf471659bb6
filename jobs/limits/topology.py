"""Caches each account's queue and limits, and the workers that serve each queue."""

import random
from dataclasses import dataclass

from accounts.models import Account, Platform
from jobs.limits import rate_limits
from jobs.models import Reason, Worker
from jobs.models.limits import get_breaker_key, get_scope_key

WorkerGroup = tuple[str, ...]  # The names of the workers that serve a queue.


@dataclass(frozen=True, slots=True)
class AccountRoute:
    """An account's queue, pause state and limits, as the dispatcher uses them."""

    account_id: int
    customer_id: int
    service_id: int
    breaker_key: str
    queue: str
    pause_reason: Reason | None
    concurrency_limits: tuple[tuple[str, int, Reason], ...]  # Scope, concurrency, and the reason when it is reached.
    scopes: tuple[str, ...]  # The account's, the service's, the customer's and the platform's.
    call_intervals: tuple[tuple[str, float], ...]  # Scope, and the seconds between two calls under its rates.


class Topology:
    """A snapshot of the accounts, reloaded when the policy version changes, and of the live workers."""

    def __init__(self) -> None:
        self.policy_version = ""
        self.routes: dict[int, AccountRoute] = {}
        self.workers: dict[str, Worker] = {}
        self.worker_groups: dict[str, WorkerGroup] = {}

    def load_accounts(self) -> None:
        platform = Platform.objects.get()  # Read first, so that a concurrent policy change makes this snapshot stale.
        accounts = Account.objects.select_related("customer", "service").defer("config", "service__auth")
        self.routes = {account.pk: _build_account_route(account, platform) for account in accounts}
        self.policy_version = platform.policy_version

    def load_workers(self) -> None:
        workers = {worker.name: worker for worker in Worker.objects.filter_serving().order_by("name")}
        worker_groups: dict[str, WorkerGroup] = {}
        for worker in workers.values():
            for queue in worker.queues:
                worker_groups[queue] = (*worker_groups.get(queue, ()), worker.name)
        self.workers, self.worker_groups = workers, worker_groups

    def list_eligible_workers(self, queue: str, bot_label: str) -> list[Worker]:
        return [
            self.workers[name] for name in self.worker_groups.get(queue, ()) if bot_label in self.workers[name].bots
        ]

    def select_queue(self, account_id: int, bot_label: str) -> str | None:
        """The account's queue; or during a deploy, the private queue of one of its workers that has this version."""
        if route := self.routes.get(account_id):
            eligible_workers = self.list_eligible_workers(route.queue, bot_label)
            if eligible_workers and len(eligible_workers) == len(self.worker_groups[route.queue]):
                return route.queue
            if eligible_workers:
                return get_private_queue_name(
                    random.choices(eligible_workers, [worker.slots for worker in eligible_workers])[0].name
                )
        return None


def get_private_queue_name(worker_name: str) -> str:
    return f"worker.{worker_name}"


def _build_account_route(account: Account, platform: Platform) -> AccountRoute:
    service, customer = account.service, account.customer
    scopes = (get_scope_key(account), get_scope_key(service), f"customer:{customer.pk}", "platform")
    account_pause_reason = Reason.ACCOUNT_BLOCKED if account.blocked else Reason.ACCOUNT_PAUSED
    levels = (
        (account, account_pause_reason, Reason.ACCOUNT_CONCURRENCY),
        (service, Reason.SERVICE_PAUSED, Reason.SERVICE_CONCURRENCY),
        (customer, Reason.CUSTOMER_PAUSED, Reason.CUSTOMER_CONCURRENCY),
        (platform, Reason.PLATFORM_PAUSED, Reason.PLATFORM_CONCURRENCY),
    )
    return AccountRoute(
        account_id=account.pk,
        customer_id=customer.pk,
        service_id=service.pk,
        breaker_key=get_breaker_key(account),
        queue=account.queue_name,
        pause_reason=next((reason for row, reason, _ in levels if row.paused), None),
        concurrency_limits=tuple(
            (scope, row.concurrency, reason)
            for scope, (row, _, reason) in zip(scopes, levels, strict=True)
            if row.concurrency
        ),
        scopes=scopes,
        call_intervals=tuple(
            (get_scope_key(row), interval_seconds)
            for row in (account, service)
            if (interval_seconds := rate_limits.compute_call_interval(row.rate))
        ),
    )
