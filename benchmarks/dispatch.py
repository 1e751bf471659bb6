"""Measures the effect of a backlog on another customer's start latency, and on the duration of a dispatch pass."""

import statistics
import time
from datetime import timedelta
from typing import Annotated, Any

import typer
from django.db import connection, transaction
from django.db.models.functions import Now

import botplatform
from benchmarks.harness import Harness, start_harness
from benchmarks.seeding import copy_job
from botplatform.terminal import print_json

SAMPLE_COUNT = 20
PASS_COUNT = 30


def execute_sql(sql: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql)


def measure_start_latency(harness: Harness, backlog: int) -> dict[str, Any]:
    from jobs.models import Attempt, Job

    busy_account, idle_account = harness.create_accounts(2, 2, concurrency=1000)
    template_job = botplatform.submit("single", {"n": 1}, account=busy_account, key="first")
    copy_job(template_job.id, [Job.objects.get().account_id], backlog - 1)
    harness.start_engine()
    template_job.get(timeout=60)
    latencies = []
    for number in range(SAMPLE_COUNT):
        job = botplatform.submit("single", {"n": 1}, account=idle_account, key=str(number))
        job.get(timeout=60)
        attempt = Attempt.objects.select_related("job").get(job_id=job.id)
        latencies.append((attempt.started_at - attempt.job.created_at).total_seconds())
    remaining_count = Job.objects.filter(ready=True).count()
    harness.stop_processes()
    return {
        "backlog": backlog,
        "remaining_backlog": remaining_count,
        "median_seconds": round(statistics.median(latencies), 3),
        "max_seconds": round(max(latencies), 3),
        "passed": max(latencies) < 1 and remaining_count > 0,
    }


def measure_dispatch_pass(account_names: list[str], job_count: int) -> dict[str, float]:
    """Of every ten accounts, three are at their limit, three are paused, three have no due job, and one is ready."""
    from accounts.models import Account
    from jobs.dispatch.dispatcher import Dispatcher

    execute_sql("TRUNCATE jobs_job, jobs_idempotencykey CASCADE")
    account_ids = list(Account.objects.filter(name__in=account_names).order_by("pk").values_list("pk", flat=True))
    saturated_ids, paused_ids, scheduled_ids = (
        [pk for index, pk in enumerate(account_ids) if index % 10 // 3 == group_index] for group_index in range(3)
    )
    Account.objects.filter(pk__in=paused_ids).update(paused=True)
    template_job = botplatform.submit("single", {"n": 1}, account=account_names[-1], key="first")
    copy_job(template_job.id, sorted(set(account_ids) - set(scheduled_ids)), job_count * 7 // 10)
    copy_job(
        template_job.id,
        scheduled_ids,
        job_count * 3 // 10,
        ready="false",
        run_at="now() + interval '1 day'",
        reason="'scheduled'",
    )
    running_columns = {
        "state": "'running'",
        "lease_id": "gen_random_uuid()",
        "worker": "'other-worker'",
        "ready": "false",
    }
    copy_job(
        template_job.id,
        saturated_ids,
        len(saturated_ids),
        **running_columns,
        slot_until="'9999-01-01'",
        lease_expires_at="'9999-01-01'",
    )
    execute_sql("VACUUM ANALYZE jobs_job")

    dispatcher = Dispatcher()
    dispatcher.refresh_state()
    phases = {"refresh": dispatcher.refresh_state, "dispatch": dispatcher.dispatch_jobs}
    seconds: dict[str, list[float]] = {"refresh": [], "dispatch": []}
    for _ in range(PASS_COUNT):
        with transaction.atomic():  # Rolled back, so that every pass has the same work.
            for name, durations in seconds.items():
                started_at = time.perf_counter()
                phases[name]()
                durations.append(time.perf_counter() - started_at)
            transaction.set_rollback(True)
    return {"jobs": job_count} | {
        f"{name}_ms": round(statistics.median(durations) * 1000, 2) for name, durations in seconds.items()
    }


def compare_backlog_sizes(harness: Harness, account_count: int) -> dict[str, Any]:
    from jobs.models import Worker

    account_names = harness.create_accounts(account_count, max(account_count // 100, 1))
    bots = {"single@1": {"timeout": 300, "batch": 1}}
    Worker.objects.create(name="idle", slots=32, queues=["shared"], bots=bots, alive_until=Now() + timedelta(days=1))
    small = measure_dispatch_pass(account_names, account_count)
    large = measure_dispatch_pass(account_names, account_count * 100)
    ratio = (large["refresh_ms"] + large["dispatch_ms"]) / (small["refresh_ms"] + small["dispatch_ms"])
    return {"accounts": account_count, "small": small, "large": large, "ratio": round(ratio, 2), "passed": ratio <= 2}


def main(scale: Annotated[float, typer.Option(help="Multiplies 100,000 jobs and 10,000 accounts.")] = 1) -> None:
    """Fail if another customer's job waits 1 s, or if 100 times as many jobs more than doubles the pass duration."""
    with start_harness() as harness:
        report = {"start_latency": measure_start_latency(harness, int(100_000 * scale))}
        report["pass"] = compare_backlog_sizes(harness, int(10_000 * scale))
    print_json(report)
    raise typer.Exit(not all(result["passed"] for result in report.values()))


if __name__ == "__main__":
    typer.run(main)
