"""The accounts, limits and jobs of a run, and the caller and operator actions made during the faults."""

import os
import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import QuerySet

import botplatform
from accounts import pausing
from accounts.models import Account
from botplatform.sdk.errors import DatabaseUnavailable
from botplatform.sdk.states import PENDING_STATES, State
from chaos import constants
from chaos.cluster import PREFORK_QUEUE
from jobs.database import connection
from jobs.lifecycle import operations
from jobs.manifest import apply_text
from jobs.models import Job

BOT_WEIGHTS = {"reconciling": 25, "reconciling_in_batches": 65, "blind": 5, "blind_in_batches": 5}
CUSTOMER_COUNT = 10
# For each group of accounts: the account count, its percentage of the jobs, and its settings.
ACCOUNT_GROUPS: dict[str, tuple[int, float, dict[str, Any]]] = {
    "single": (200, 74, {"service": "shop"}),
    "wide": (10, 20, {"service": "shop", "concurrency": 4}),
    "prefork": (10, 3, {"service": "shop", "queue": PREFORK_QUEUE}),
    "metered": (10, 3, {"service": "metered"}),
    "blocked": (1, 0, {"service": "shop", "secrets": {"token": {"env": "CHAOS_BLOCKED_TOKEN"}}}),
    "revoked": (1, 0, {"service": "shop"}),
}
BLOCKED_ACCOUNT, REVOKED_ACCOUNT = "blocked-0", "revoked-0"
JOBS_PER_SPECIAL_ACCOUNT = 20


def retry_while_unavailable[T](operation: Callable[[], T]) -> T:
    """Call the idempotent `operation`, and retry for up to 120 s while the database is unavailable."""
    deadline = time.monotonic() + 120
    while True:
        try:
            return connection.run_with_reconnect(operation)
        except DatabaseUnavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Workload:
    def __init__(self, service_url: str, seed: int) -> None:
        self._rng = random.Random(seed)
        self.manifest = _build_manifest(service_url)
        self._accounts = list(self.manifest["accounts"])
        self._weights = [share / size for size, share, _ in ACCOUNT_GROUPS.values() for _ in range(size)]
        self._submitted_count = 0
        self.accepted_ids: set[str] = set()
        self.cancelled_ids: set[str] = set()
        self.revoked_at = float("inf")

    def set_up(self) -> None:
        """Apply the manifest, and submit jobs on an account that gets 401 until `resume_blocked_account`."""
        os.environ.update(CHAOS_TOKEN=f"{constants.CANARY}-token", CHAOS_BLOCKED_TOKEN=constants.EXPIRED_TOKEN)
        self._apply_manifest()
        self._submit_for_accounts([BLOCKED_ACCOUNT] * JOBS_PER_SPECIAL_ACCOUNT)

    def submit_jobs(self, count: int) -> None:
        """Submit `count` jobs, and cancel one of them, whatever its state."""
        if job_ids := self._submit_for_accounts(self._rng.choices(self._accounts, self._weights, k=count)):
            self.cancelled_ids.add(cancelled_id := self._rng.choice(job_ids))
            retry_while_unavailable(partial(operations.cancel_job, cancelled_id, actor="chaos"))

    def submit_rate_limit_burst(self) -> None:
        """Submit more calls than the rate limit allows in one period, whatever the rate of the other submissions."""
        self._submit_for_accounts([name for name in self._accounts if name.startswith("metered")] * 7)

    def revoke_authorization(self) -> None:
        """Revoke the `order` action from an account that has jobs in progress."""
        self._submit_for_accounts([REVOKED_ACCOUNT] * JOBS_PER_SPECIAL_ACCOUNT)
        time.sleep(0.1)
        self.manifest["authorizations"]["revoked"]["actions"] = []
        self._apply_manifest()
        self.revoked_at = time.time()

    def resume_blocked_account(self) -> None:
        os.environ["CHAOS_BLOCKED_TOKEN"] = f"{constants.CANARY}-renewed-token"
        self._apply_manifest()
        pausing.resume_scope(Account.objects.get(name=BLOCKED_ACCOUNT), actor="chaos")

    def count_backlog(self) -> int:
        return retry_while_unavailable(Job.objects.filter(ready=True).count) - JOBS_PER_SPECIAL_ACCOUNT

    def select_unfinished_jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(state__in=[*PENDING_STATES, State.RUNNING])

    def _apply_manifest(self) -> None:
        retry_while_unavailable(partial(apply_text, self.manifest, actor="chaos"))

    def _submit_for_accounts(self, accounts: list[str]) -> list[str]:
        jobs_by_bot = defaultdict(list)
        for account, bot in zip(
            accounts, self._rng.choices(list(BOT_WEIGHTS), list(BOT_WEIGHTS.values()), k=len(accounts)), strict=True
        ):
            self._submitted_count += 1
            payload = {
                "sku": f"{constants.CANARY}-sku-{self._submitted_count}",
                "needs_quote": self._rng.random() < 0.15,
            }
            jobs_by_bot[bot].append(
                {"payload": payload, "account": account, "key": f"{constants.CANARY}-key-{self._submitted_count}"}
            )
        job_ids = [
            job.id
            for bot, jobs in jobs_by_bot.items()
            for job in retry_while_unavailable(partial(botplatform.submit_many, bot, jobs))
        ]
        self.accepted_ids.update(job_ids)
        return job_ids


def _build_manifest(url: str) -> dict[str, Any]:
    service = {
        "base_url": url,
        "auth": {"header": "Authorization", "value": "Bearer {token}"},
        "breaker": {"failures": 5, "cooldown": 0.5},
    }
    accounts = {
        f"{group}-{number}": {
            "customer": f"customer-{number % CUSTOMER_COUNT}",
            "concurrency": 1,
            "secrets": {"token": {"env": "CHAOS_TOKEN"}},
            **settings,
        }
        for group, (size, _, settings) in ACCOUNT_GROUPS.items()
        for number in range(size)
    }
    authorization = {
        "bots": list(BOT_WEIGHTS),
        "actions": ["order"],
        "fields": ["sku", "needs_quote"],
        "owner": "chaos",
        "purpose": "Testing",
    }
    return {
        "platform": {"concurrency": 80},
        "customers": {f"customer-{number}": {"concurrency": 10} for number in range(CUSTOMER_COUNT)},
        "services": {"shop": service | {"concurrency": 76}, "metered": service | {"concurrency": 6, "rate": "60/3s"}},
        "accounts": accounts,
        "authorizations": {
            "orders": authorization | {"accounts": [name for name in accounts if name != REVOKED_ACCOUNT]},
            "revoked": authorization | {"accounts": [REVOKED_ACCOUNT]},
        },
    }
