"""Measures the idle CPU cost of sleeping jobs, and how spawn and join time grows with the number of children."""

import json
import time
from typing import Annotated

import psutil
import typer

from benchmarks.harness import start_harness
from benchmarks.workloads import wait_until

# Copies the rows of one real sleeping job.
_COPY_ROWS_SQL = """
INSERT INTO {table} SELECT (jsonb_populate_record(original, jsonb_build_object('{key}', md5(n::text)::uuid))).*
FROM {table} original, generate_series(2, %s) n
"""


def measure_idle_cpu_percent(seconds: float) -> float:
    """Return the combined CPU usage of the dispatcher, worker, PostgreSQL and Redis, in percent of one core."""
    processes = psutil.Process().children(recursive=True)

    def sum_cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in processes if process.is_running())

    initial_cpu_seconds, started_at = sum_cpu_seconds(), time.monotonic()
    time.sleep(seconds)
    return round((sum_cpu_seconds() - initial_cpu_seconds) / (time.monotonic() - started_at) * 100, 2)


def create_sleeping_jobs(count: int, account: str) -> None:
    from django.db import connection

    from benchmarks.waiting_bots import sleeper
    from jobs.models import Job

    job = sleeper.delay({}, account=account, key="sleeper")
    wait_until(lambda: job.reason == "sleeping")
    with connection.cursor() as cursor:
        for table, key in (("jobs_job", "id"), ("jobs_wait", "job_id")):
            cursor.execute(_COPY_ROWS_SQL.format(table=table, key=key), [count])
            cursor.execute(f"VACUUM ANALYZE {table}")
    assert Job.objects.filter(state="waiting").count() == count


def measure_spawn_and_join(children: int, account: str) -> dict[str, float]:
    from benchmarks.waiting_bots import parent

    started_at = time.monotonic()
    total = parent.delay({"n": children}, account=account, key=children).get()
    seconds = time.monotonic() - started_at
    assert total == sum(2 * n - 1 for n in range(children))
    return {"children": children, "seconds": round(seconds, 2), "ms_per_child": round(seconds / children * 1000, 2)}


def main(
    sleepers: int = 100_000,
    children: int = 5000,
    idle_seconds: Annotated[float, typer.Option(help="The duration of each idle measurement.")] = 30,
) -> None:
    with start_harness("benchmarks.waiting_bots") as harness:
        (account,) = harness.create_accounts(concurrency=32)
        harness.start_engine()
        time.sleep(3)
        baseline_percent = measure_idle_cpu_percent(idle_seconds)
        create_sleeping_jobs(sleepers, account)
        time.sleep(3)
        idle = {"empty": baseline_percent, f"with_{sleepers}_sleeping": measure_idle_cpu_percent(idle_seconds)}
        join_results = [measure_spawn_and_join(count, account) for count in (children // 10, children // 2, children)]
    print(json.dumps({"idle_percent_of_a_core": idle, "spawn_and_join": join_results}, indent=2))


if __name__ == "__main__":
    typer.run(main)
