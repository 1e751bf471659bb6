"""Throughput as the backlog, the accounts and the history grow, over time, and under a long transaction."""

import argparse
import json
import sys
import time
from collections import Counter
from itertools import count, cycle, islice

import psycopg
from django.db import connection

import botplatform
from benchmarks import bots
from benchmarks.harness import start_harness
from benchmarks.seeding import copy_ended_job, copy_job
from botplatform.terminal import print_table

WINDOW_SECONDS = 5
ACCOUNT_COUNT, PROBE_ACCOUNT_COUNT = 10_000, 500  # Each account has its own customer.
_COUNT_WRONG_RESULTS_SQL = """
SELECT count(*) FROM jobs_job job LEFT JOIN django_celery_results_taskresult ON task_id = job.id::text
WHERE ended_at IS NOT NULL AND result IS DISTINCT FROM (2 * (payload::json ->> 'n')::integer - 1)::text
"""


def _fetch_scalar(query: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]


def _count_ended_jobs() -> int:
    """Every ended job inserts a result, and reading that table's sequence is cheaper than counting rows."""
    return _fetch_scalar("SELECT last_value FROM django_celery_results_taskresult_id_seq")


class LoadGenerator:
    def __init__(self, accounts: list[str], probe_accounts: list[str]) -> None:
        self._accounts, self._probe_accounts = accounts, cycle(probe_accounts)
        self._numbers = count()
        self.submitted_count = 0

    def measure_throughput(self, account_count: int, backlog: int, seconds: float) -> tuple[float, float]:
        """Return jobs/s and the maximum latency of another customer's job. Each window starts with `backlog` jobs."""
        completed_count, elapsed, max_latency = 0, 0.0, 0.0
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self._fill_backlog(account_count, backlog)
            initial_count, started_at = _count_ended_jobs(), time.perf_counter()
            while time.perf_counter() - started_at < WINDOW_SECONDS and self._count_queued_jobs() > backlog / 2:
                max_latency = max(max_latency, self._measure_probe_latency())
                time.sleep(0.5)
            completed_count += _count_ended_jobs() - initial_count
            elapsed += time.perf_counter() - started_at
        return completed_count / elapsed, max_latency

    def _count_queued_jobs(self) -> int:
        return self.submitted_count - _count_ended_jobs()

    def _fill_backlog(self, account_count: int, backlog: int) -> None:
        numbers = islice(self._numbers, max(0, backlog - self._count_queued_jobs()))
        jobs = [{"payload": {"n": n}, "account": self._accounts[n % account_count], "key": n} for n in numbers]
        self.submitted_count += len(botplatform.submit_many(bots.single, jobs))

    def _measure_probe_latency(self) -> float:
        started_at, n = time.perf_counter(), next(self._numbers)
        self.submitted_count += 1
        bots.single.delay({"n": n}, account=next(self._probe_accounts), key=n).get(timeout=120)
        return time.perf_counter() - started_at


def measure_scenario(name: str, account_count: int, backlog: int, seconds: float = 20) -> float:
    rate, max_latency = load.measure_throughput(account_count, backlog, seconds)
    rows.append([name, f"{rate:,.0f}", f"{max_latency:.2f}"])
    print(*rows[-1], sep="  ", file=sys.stderr)
    return max_latency


def run_size_scenarios() -> None:
    """Each scenario keeps the data that the previous one added."""
    load.measure_throughput(1000, 10_000, 5)
    measure_scenario("1,000 accounts, 10,000 jobs queued", 1000, 10_000)
    measure_scenario("10,000 accounts, at their first jobs", 10_000, 10_000, 30)
    measure_scenario("10,000 accounts, later", 10_000, 10_000)
    measure_scenario("and 100,000 queued", 10_000, 100_000)
    copy_count = 9 * _count_ended_jobs()
    copy_ended_job(Job.objects.filter(state="succeeded").first().pk, copy_count, days_ago=1)
    load.submitted_count += copy_count - copy_count // 1000
    measure_scenario(f"and ten times the history, {_count_ended_jobs():,} jobs", 10_000, 100_000)


def run_endurance_scenario() -> None:
    for third in ("first", "second", "last"):
        measure_scenario(f"{options.minutes:g} minutes of load, {third} third", 10_000, 100_000, options.minutes * 20)
    vacuum_count = _fetch_scalar("SELECT autovacuum_count FROM pg_stat_user_tables WHERE relname = 'jobs_job'")
    print(f"{_count_ended_jobs():,} jobs so far, and {vacuum_count} runs of autovacuum on their table.")


def run_snapshot_scenario() -> None:
    """One account has a million jobs, of which 200,000 fall due at once, while nothing can be vacuumed."""
    template_job = bots.single.delay({"n": 1}, account=account_names[0], key="template", run_at=10**7)
    account_ids = [Job.objects.get(pk=template_job.id).account_id]
    copy_job(template_job.id, account_ids, 800_000, ready="true", run_at="NULL", reason="''")
    copy_job(template_job.id, account_ids, 200_000, run_at="now() + interval '30 s'")
    load.submitted_count += 1_000_000
    with psycopg.connect(**connection.get_connection_params()) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT count(*) FROM accounts_account")
        for fifth in range(1, 6):
            max_latency = measure_scenario(
                f"A snapshot open, to minute {options.minutes * fifth / 15:.3g}", 1, 0, options.minutes * 4
            )
            if max_latency > 2:
                failures.append(f"Under the snapshot, another customer's job took {max_latency:.1f} s.")
    measure_scenario("Just after it has closed", 1, 0, 30)


SCENARIOS = {"size": run_size_scenarios, "endurance": run_endurance_scenario, "snapshot": run_snapshot_scenario}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=30, help="Steady load duration; the snapshot part takes a third.")
parser.add_argument("--only", action="append", choices=SCENARIOS)
options = parser.parse_args()

with start_harness() as harness:
    from jobs.models import Job

    account_names = harness.create_accounts(
        ACCOUNT_COUNT + PROBE_ACCOUNT_COUNT, ACCOUNT_COUNT + PROBE_ACCOUNT_COUNT, concurrency=1000
    )
    harness.start_engine(2)
    load, rows, failures = LoadGenerator(account_names[:ACCOUNT_COUNT], account_names[ACCOUNT_COUNT:]), [], []
    for scenario in options.only or SCENARIOS:
        SCENARIOS[scenario]()
    print_table(["", "Jobs/s", "Another customer's job at worst, s"], rows)
    log_entries = map(json.loads, (harness.directory / "dispatcher-0.log").read_text().splitlines())
    unexpected = (line for line in log_entries if line["level"] != "info" and line.get("kind") != "queue_age")
    if warnings := Counter(line.get("title", line["event"]) for line in unexpected):
        failures.append(f"The dispatcher logged warnings: {dict(warnings)}.")
    if wrong_count := _fetch_scalar(_COUNT_WRONG_RESULTS_SQL):
        failures.append(f"{wrong_count:,} results are missing or wrong.")
    sys.exit("\n".join(failures) or None)
