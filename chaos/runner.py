"""Runs the workload and the faults on an empty database, and builds the report."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from audit.models import Event, Seal
from benchmarks.harness import Harness
from botplatform.local.processes import wait_until
from botplatform.sdk.states import State
from chaos import checker, job_history
from chaos.cluster import Cluster
from chaos.fake_service import read_ledger
from chaos.faults import FaultInjector, is_serving
from chaos.workload import BLOCKED_ACCOUNT, Workload, retry_while_unavailable
from jobs.models import Job

MIN_FAULT_INTERVAL_SECONDS = 0.7
BACKLOG_TIMEOUT_SECONDS = 10
# After the faults have ended, jobs count as stuck if none finishes for this long.
STUCK_SECONDS = 60


def run_chaos(
    harness: Harness, output_directory: Path, job_count: int, fault_count: int, seed: int, kinds: Sequence[str]
) -> dict[str, Any]:
    started_at = time.monotonic()
    with Cluster(harness.servers, output_directory) as cluster:
        cluster.start_fake_service()
        workload = Workload(cluster.service_url, seed)
        workload.set_up()
        cluster.start_hosts()
        if not wait_until(lambda: all(map(is_serving, cluster.workers)), 120, 0.2):
            raise TimeoutError("The workers did not start within 120 s. Run again with --keep to see their logs.")
        injector = FaultInjector(cluster, seed, kinds)
        try:
            _inject_faults(injector, workload, job_count, fault_count)
        finally:
            injector.wait_for_completion()
        starved_job_count = _drain_jobs(workload.select_unfinished_jobs().exclude(account__name=BLOCKED_ACCOUNT))
        workload.resume_blocked_account()
        _drain_jobs(workload.select_unfinished_jobs())
        last_event_id = Event.objects.latest("id").pk
        wait_until(Seal.objects.filter(reach__gte=last_event_id).exists, STUCK_SECONDS, 0.2)
        exit_codes = {process.name: dict(process.exit_codes) for process in (*cluster.workers, *cluster.dispatchers)}

    run = checker.RunData(
        manifest=workload.manifest,
        accepted_ids=workload.accepted_ids,
        histories=job_history.load_job_histories(),
        calls=read_ledger(cluster.ledger_path),
        cancelled_ids=workload.cancelled_ids,
        revoked_at=workload.revoked_at,
        freezes=injector.freezes,
        starved_job_count=starved_job_count,
        last_event_id=last_event_id,
        log_paths=[*output_directory.rglob("*.log"), harness.servers.postgres.log_path, harness.servers.redis.log_path],
    )
    return {
        "seed": seed,
        "faults": dict(injector.injected_counts),
        "exit_codes": exit_codes,
        **_compute_statistics(run),
        "breaches": checker.run_checks(run),
        "seconds": round(time.monotonic() - started_at),
    }


def _inject_faults(injector: FaultInjector, workload: Workload, job_count: int, fault_count: int) -> None:
    """Submit an equal share of the jobs with each fault, so that jobs are in progress at any machine speed."""
    for index in range(fault_count):
        injection = injector.start_next_fault()
        next_fault_at = time.monotonic() + MIN_FAULT_INTERVAL_SECONDS
        workload.submit_jobs(job_count * (index + 1) // fault_count - job_count * index // fault_count)
        if index == fault_count // 2:
            workload.revoke_authorization()
        if index % 100 == 5:
            workload.submit_rate_limit_burst()
        injection.started.wait()
        time.sleep(max(next_fault_at - time.monotonic(), 0))
        wait_until(lambda: workload.count_backlog() <= 3 * job_count / fault_count, BACKLOG_TIMEOUT_SECONDS, 0.1)
        if index % 10 == 9:
            print(f"{index + 1} of {fault_count} faults, {len(workload.accepted_ids)} jobs", file=sys.stderr)


def _drain_jobs(unfinished_jobs: QuerySet[Job]) -> int:
    """Wait until `unfinished_jobs` is empty or stops shrinking. Return the number of stuck jobs."""
    min_count, last_progress_at = float("inf"), 0.0
    while remaining_count := retry_while_unavailable(unfinished_jobs.count):
        if remaining_count < min_count:
            min_count, last_progress_at = remaining_count, time.monotonic()
        elif time.monotonic() - last_progress_at > STUCK_SECONDS:
            break
        time.sleep(0.3)
    return remaining_count


def _compute_statistics(run: checker.RunData) -> dict[str, Any]:
    histories = run.histories.values()
    events = [event for job in histories for event in job.audit_events]
    return {
        "jobs": len(run.accepted_ids),
        "states": dict(Counter(job.state for job in histories)),
        "orders": sum(map(len, run.orders.values())),
        "leases_lost": sum(event.actor == "dispatcher" and event.data.get("from") == "running" for event in events),
        "reconciled": dict(Counter(event.action for event in events if event.data.get("by") == "reconcile")),
        "reconciling_jobs": len(run.reconciling_jobs),
        "reconciling_jobs_in_review": sum(job.state == State.REVIEW for job in run.reconciling_jobs),
        "late_sends": [
            {"job": call.job_id, "sender": call.sender, "is_repeat": len(run.orders[call.job_id]) > 1}
            for call in run.late_sends
        ],
    }
