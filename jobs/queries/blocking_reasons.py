"""Why a job is not running. For a ready job this depends on the current limits, so it is computed, not stored."""

import copy
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Min, Q
from django.db.models.functions import Now

from jobs.limits.capacity import Capacity
from jobs.limits.topology import Topology
from jobs.models import Job, Reason


class BlockingReasons:
    """A snapshot of the topology and slot usage, reusable for any number of jobs."""

    _cached_topology = Topology()  # Shared between instances, because loading the accounts is expensive.

    def __init__(self) -> None:
        self.topology = copy.copy(self._cached_topology)
        self.topology.load_workers()
        self._capacity = Capacity.measure_usage(self.topology, prefetch_counts={})
        BlockingReasons._cached_topology = self.topology

    def get_account_reason(self, account_id: int) -> str:
        """Return the reason that this account's ready jobs do not start."""
        route = self.topology.routes.get(account_id)
        return str((route and self._capacity.get_blocking_reason(route)) or Reason.AWAITING_WORKER)

    def get_job_reason(self, job: Job) -> str:
        if job.ready:
            return self.get_account_reason(job.account_id)
        return Reason.AWAITING_WORKER.value if job.offer_token else job.reason

    def build_condition(self, reasons: Iterable[str]) -> Q:
        """Match the jobs for which `get_job_reason` returns one of `reasons`."""
        requested_reasons = {str(reason) for reason in reasons}
        account_ids = [
            account_id
            for account_id in self.topology.routes
            if self.get_account_reason(account_id) in requested_reasons
        ]
        condition = Q(ready=True, account_id__in=account_ids) | (
            Q(ready=False, offer_token=None, reason__in=requested_reasons) & ~Q(reason="")
        )
        if Reason.AWAITING_WORKER in requested_reasons:
            condition |= Q(slot_until__isnull=False, offer_token__isnull=False)
        return condition


def get_uncertain_slot_expirations() -> dict[int, datetime]:
    """Return, by account id, the earliest expiry of a slot that an uncertain effect occupies.

    Such slots explain an account that is at its concurrency limit with no running job.
    """
    slot_holders = Job.objects.filter(slot_until__gt=Now(), lease_id=None, offer_token=None)
    return dict(slot_holders.values_list("account").annotate(Min("slot_until")))
