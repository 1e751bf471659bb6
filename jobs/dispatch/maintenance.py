"""The dispatcher's periodic tasks, which run in background threads. None of them needs Redis."""

import threading
import time
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from accounts import policy_version
from audit import sealing
from jobs import schedules
from jobs.database.connection import build_timeout_sql, open_transaction
from jobs.lifecycle import database_restore, sweeps
from jobs.limits.topology import Topology
from jobs.models import Job, QuotaUsage, RateReservation, Reason, Throttle, Worker
from jobs.periodic import PeriodicTask, run_periodic_tasks
from jobs.retention import purge

SWEEP_INTERVAL_SECONDS = 0.2


class SweepRunner:
    """Runs the latency-sensitive sweeps. One query finds which of them have rows to process."""

    def __init__(self) -> None:
        self._lease_sweep = sweeps.build_expired_lease_sweep()
        self._sweeps = [
            sweeps.build_due_job_sweep(),
            sweeps.build_expired_slot_sweep(),
            self._lease_sweep,
            sweeps.build_ended_child_sweep(),
            sweeps.build_resume_request_sweep(),
            sweeps.build_deadline_sweep(),
        ]
        self._reachable_since = 0.0

    def __call__(self) -> bool:
        try:
            return self._run_sweeps()
        except Exception:
            self._reachable_since = 0
            raise

    def _run_sweeps(self) -> bool:
        lease_seconds = settings.BOTPLATFORM_LEASE_SECONDS
        requested_at = time.monotonic()
        database_restore.detect_restore()  # Before any sweep reads leases or deadlines from a restored database.
        with connection.cursor() as cursor:
            cursor.execute(f"{build_timeout_sql()}; SELECT {', '.join(sweep.exists_sql for sweep in self._sweeps)}")
            while cursor.nextset():
                pass
            exists_results = cursor.fetchone()
        now = time.monotonic()
        if not self._reachable_since or now - requested_at > lease_seconds / 2:
            self._reachable_since = now
        # After an outage every lease looks expired. Workers get one lease period to renew before any is reaped.
        may_reap = now - self._reachable_since > lease_seconds
        due_sweeps = [sweep for sweep, has_rows in zip(self._sweeps, exists_results, strict=True) if has_rows]
        return any([sweep.run_batch() for sweep in due_sweeps if may_reap or sweep is not self._lease_sweep])  # noqa: C419


class VersionRequeueTask:
    """Requeues the jobs that the dispatcher suspended, once a worker on their queue has their bot version."""

    def __init__(self) -> None:
        self._topology = Topology()

    def __call__(self) -> bool:
        with open_transaction():
            if not Job.objects.filter(reason=Reason.NO_WORKER_FOR_VERSION).exists():
                return False
        topology = self._topology
        if topology.policy_version != policy_version.get_policy_version():
            topology.load_accounts()
        topology.load_workers()
        has_more = False
        for label in {label for worker in topology.workers.values() for label in worker.bots}:
            bot, version = label.split("@")
            queues = {queue for worker in topology.workers.values() if label in worker.bots for queue in worker.queues}
            account_ids = [route.account_id for route in topology.routes.values() if route.queue in queues]
            has_more |= sweeps.build_version_requeue_sweep(bot, int(version), account_ids).run_batch()
        return has_more


def delete_expired_rows() -> None:
    Worker.objects.filter_expired().delete()
    Throttle.objects.filter(until__lt=Now()).delete()
    QuotaUsage.objects.filter(expires_at__lt=Now()).delete()
    RateReservation.objects.filter(next_at__lt=Now() - timedelta(minutes=5)).delete()


def start_maintenance_threads(stopping: threading.Event) -> None:
    """Tasks are grouped into threads so that a slow one cannot delay a latency-sensitive one."""
    tasks_by_thread: dict[str, list[tuple[PeriodicTask, float]]] = {
        "recovery": [(SweepRunner(), SWEEP_INTERVAL_SECONDS)],
        "sealing": [(sealing.Sealer(), sealing.SEAL_INTERVAL_SECONDS)],
        "schedules": [
            (schedules.fire_due_schedules, schedules.POLL_INTERVAL_SECONDS),
            (schedules.delete_expired_runs, 3600),
        ],
        "retention": [(purge.run_periodic_purge, purge.PURGE_INTERVAL_SECONDS)],
        "maintenance": [
            (VersionRequeueTask(), 1),
            (delete_expired_rows, 60),
            (database_restore.maintain_restores, database_restore.MAINTENANCE_INTERVAL_SECONDS),
        ],
    }
    for name, tasks in tasks_by_thread.items():
        threading.Thread(target=run_periodic_tasks, args=(tasks, stopping), name=name, daemon=True).start()
