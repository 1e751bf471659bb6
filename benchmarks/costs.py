"""Measures one job's CPU time in each process and its disk usage, as inputs for sizing."""

import os
import time

import psutil
from django.db import connection

import botplatform
from benchmarks import bots, features
from benchmarks.harness import find_free_port, get_cpu_seconds, start_harness
from benchmarks.workloads import wait_until
from botplatform.terminal import print_table

JOB_COUNT = 20_000
SCENARIOS = {
    "Three steps": (bots.single, JOB_COUNT),
    "Three steps, batch=32": (bots.batched, JOB_COUNT),
    "One effect through ctx.http": (features.run_effects, JOB_COUNT // 4),
}
_DISK_USAGE_SQL = "SELECT pg_database_size(current_database()), pg_current_wal_lsn() - '0/0'"


def _read_usage() -> list[float]:
    """Return each component's CPU time in ms, followed by the database size and the WAL position in kB."""
    with connection.cursor() as cursor:
        cursor.execute(_DISK_USAGE_SQL)
        kilobytes = [float(byte_count) / 1000 for byte_count in cursor.fetchone()]
    return [get_cpu_seconds(*processes) * 1000 for processes in components.values()] + kilobytes


def _run_jobs(bot: botplatform.Bot, job_count: int, round_name: str) -> None:
    requests = [
        {"payload": {"n": 1}, "account": accounts[n % 100], "key": f"{round_name}{n}"} for n in range(job_count)
    ]
    botplatform.submit_many(bot, requests)[-1].get(timeout=600)
    wait_until(lambda: not Job.objects.exclude(state="succeeded").exists(), interval=0.2)
    time.sleep(2)  # Sealing, state counts and Flower lag behind the jobs.


with start_harness("benchmarks.bots,benchmarks.features") as harness, features.run_fake_service() as base_url:
    from jobs.models import Job

    accounts = harness.create_accounts(100, service={"base_url": base_url}, concurrency=100)
    harness.start_engine(2)
    os.environ["BOTPLATFORM_FLOWER_PORT"] = str(find_free_port())
    dispatcher, *workers = harness.processes
    components = {
        "Workers": workers,
        "PostgreSQL": [psutil.Process(harness.servers.postgres.pid)],
        "Dispatcher": [dispatcher],
        "Redis": [psutil.Process(harness.servers.redis.pid)],
        "Flower": [harness.start_command("flower")],
    }
    rows = []
    for name, (bot, job_count) in SCENARIOS.items():
        _run_jobs(bot, 1000, "warm-up")
        usage_before = _read_usage()
        _run_jobs(bot, job_count, "timed")
        rows.append(
            [
                name,
                *(f"{(end - start) / job_count:.2f}" for start, end in zip(usage_before, _read_usage(), strict=True)),
            ]
        )
    print_table(["One job", *(f"{name}, ms" for name in components), "Tables, kB", "WAL, kB"], rows)
