"""How long each queue's jobs wait, and whether more workers would help."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from django.conf import settings

from botplatform.sdk.formatting import format_count
from jobs.database import functions
from jobs.limits.capacity import Capacity
from jobs.limits.topology import AccountRoute, Topology
from jobs.models import Reason
from jobs.queries import job_counts
from jobs.queries.blocking_reasons import BlockingReasons, get_uncertain_slot_expirations
from jobs.queries.report_filter import ReportFilter

NOT_DELIVERED = "not_delivered"
RECENT_START_SECONDS = 5


class OldestJob(NamedTuple):
    """A job at the head of its account's queue."""

    route: AccountRoute
    bot: str
    age_seconds: float
    reason: str
    is_offered: bool


@dataclass
class QueueStatistics:
    name: str
    workers: int
    slots: int
    age_seconds: float = 0  # Of the oldest job that is due and not paused.
    reason: str = ""  # That job's blocking reason.
    add_workers: int = 0
    limited_by: str = ""  # The cause of a delay that more workers would not reduce.
    advice: str = "Within the target."


def list_oldest_jobs(reasons: BlockingReasons, report_filter: ReportFilter) -> list[OldestJob]:
    """Oldest first. Paused accounts are excluded, because a pause does not count as queue delay."""
    oldest_jobs = []
    for account_id, bot, age, is_offered in functions.list_oldest_ready():
        route = reasons.topology.routes.get(account_id)
        if route and not route.pause_reason and report_filter.matches_job(account_id, bot):
            is_deliverable = is_offered and route.queue in reasons.topology.worker_groups
            reason = Reason.AWAITING_WORKER.value if is_deliverable else reasons.get_account_reason(account_id)
            oldest_jobs.append(OldestJob(route, bot, age, reason, is_offered))
    return sorted(oldest_jobs, key=lambda job: -job.age_seconds)


def compute_queue_statistics(
    topology: Topology,
    oldest_jobs: list[OldestJob],
    queue_names: set[str],
    running_counts: dict[str, int],
    recently_active_workers: set[str],
) -> list[QueueStatistics]:
    """`running_counts` is by worker name. `recently_active_workers` started a job within RECENT_START_SECONDS."""
    jobs_by_queue: dict[str, list[OldestJob]] = defaultdict(list)
    for job in oldest_jobs:
        jobs_by_queue[job.route.queue].append(job)

    @cache
    def measure_doubled_capacity() -> tuple[Capacity, dict[int, int]]:
        extra_slots = {
            worker_group: sum(topology.workers[name].slots for name in worker_group)
            for worker_group in set(topology.worker_groups.values())
        }
        return Capacity.measure_usage(topology, extra_slots), job_counts.count_pending_by_account()

    get_slot_expirations = cache(get_uncertain_slot_expirations)
    queues = []
    for name in queue_names | jobs_by_queue.keys():
        worker_group = topology.worker_groups.get(name, ())
        queue = QueueStatistics(name, len(worker_group), sum(topology.workers[worker].slots for worker in worker_group))
        if queue_jobs := jobs_by_queue.get(name):
            queue.age_seconds, queue.reason = round(queue_jobs[0].age_seconds, 3), queue_jobs[0].reason
        has_free_slots = sum(running_counts.get(worker, 0) for worker in worker_group) * 2 < queue.slots
        # Free slots alone do not indicate a stall: with short jobs, workers are CPU-bound while most slots are free.
        is_stalled = has_free_slots and recently_active_workers.isdisjoint(worker_group)
        _set_recommendation(queue, queue_jobs or [], is_stalled, measure_doubled_capacity)
        if (
            queue_jobs
            and queue.limited_by == Reason.ACCOUNT_CONCURRENCY
            and queue_jobs[0].route.account_id in get_slot_expirations()
        ):
            queue.advice += " An uncertain effect occupies a slot until its timeout and settle have passed."
        queues.append(queue)
    return sorted(queues, key=lambda queue: (-queue.age_seconds, queue.workers > 0, queue.name))


def _set_recommendation(
    queue: QueueStatistics,
    queue_jobs: list[OldestJob],
    is_stalled: bool,
    measure_doubled_capacity: Callable[[], tuple[Capacity, dict[int, int]]],
) -> None:
    target_seconds = settings.BOTPLATFORM_TARGET_DELAY_SECONDS
    delayed_jobs = [job for job in queue_jobs if job.age_seconds > target_seconds]
    jobs_awaiting_worker = [job for job in delayed_jobs if job.reason in (Reason.AWAITING_WORKER, Reason.NO_WORKER)]
    if not delayed_jobs:
        if not queue.workers:
            queue.advice = "No worker serves it."
    elif not jobs_awaiting_worker:
        queue.limited_by = delayed_jobs[0].reason
        queue.advice = f"More workers would not help. {Reason(queue.limited_by).label}"
    elif is_stalled:
        queue.limited_by = NOT_DELIVERED
        queue.advice = "More workers would not help. Slots are free: check the dispatcher and Redis."
    else:
        queue.add_workers = 1
        if queue.workers:
            usable_workers = math.ceil(
                _count_startable_jobs(queue_jobs, *measure_doubled_capacity()) * queue.workers / queue.slots
            )
            required_workers = math.ceil(queue.workers * (jobs_awaiting_worker[0].age_seconds / target_seconds - 1))
            queue.add_workers = max(min(usable_workers, required_workers, queue.workers), 1)
        queue.advice = f"Add {format_count(queue.add_workers, 'worker')}."


def _count_startable_jobs(queue_jobs: list[OldestJob], capacity: Capacity, pending_counts: dict[int, int]) -> int:
    """Count the additional jobs that concurrency limits, rate limits and breakers would allow to start."""
    startable_count = 0
    for route in {job.route for job in queue_jobs}:
        for _ in range(pending_counts.get(route.account_id, 1)):
            if not capacity.acquire_slot(route):
                break
            startable_count += 1
    return startable_count
