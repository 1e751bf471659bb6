"""Measures the dashboard, `status` and /metrics with a million jobs: first queued, then ended over 30 days."""

import argparse
import statistics
import time
from functools import partial

from benchmarks.harness import start_harness

INSERT_QUEUED_JOBS_SQL = """
WITH job AS (
    INSERT INTO jobs_job (
        id, position, bot, version, account_id, authorization_id, key, key_digest, payload, owner, purpose,
        correlation_id, max_attempts, initial_delay, max_delay, state, ready, created_at)
    SELECT lpad(to_hex(n), 32, '0')::uuid, n, 'bot' || n %% 3, 1, (%(accounts)s::bigint[])[1 + n %% %(account_count)s],
           1, n, gen_random_uuid(), '{}', 'benchmark', 'Measuring', n, 5, 5, 600, 'queued', true,
           now() - interval '1 min' - interval '29 days' * (1 - n::float8 / %(jobs)s)
    FROM generate_series(1, %(jobs)s) n RETURNING id, created_at
)
INSERT INTO audit_event (at, actor, action, job_id) SELECT created_at, 'benchmark', 'job.submitted', id FROM job
"""
END_JOBS_SQL = """
WITH job AS (
    UPDATE jobs_job SET
        ready = false, ended_at = created_at + interval '50 s' * random() ^ 3,
        state = CASE WHEN position % 50 = 0 THEN 'failed' ELSE 'succeeded' END,
        reason = CASE WHEN position % 50 = 0 THEN 'rejected' ELSE '' END
    RETURNING id, state, reason, created_at, ended_at
), attempt AS (
    INSERT INTO jobs_attempt (
        job_id, number, worker, worker_version, bot_version, started_at, ended_at, state, category, counted, cost,
        error)
    SELECT id, 1, 'w', '1', 1, created_at, ended_at, state, reason, true, 0.01, '' FROM job
)
INSERT INTO audit_event (at, actor, action, job_id, data)
SELECT event.at, 'benchmark', event.action, id, event.data::jsonb FROM job, LATERAL (
    VALUES (created_at, 'job.running', '{"attempt": 1}'), (ended_at, 'job.' || state, '{"from": "running"}')
) event(at, action, data)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--accounts", type=int, default=1000)
    options = parser.parse_args()
    with start_harness() as harness:
        from django.db import connection

        from accounts.models import Account

        harness.create_accounts(options.accounts, customer_count=10)
        account_ids = list(Account.objects.values_list("pk", flat=True))
        with connection.cursor() as cursor:
            cursor.execute(
                INSERT_QUEUED_JOBS_SQL,
                {"jobs": options.jobs, "accounts": account_ids, "account_count": len(account_ids)},
            )
            measure_pages("queued, not yet aggregated", {"queued": options.jobs})
            aggregate_and_vacuum()
            measure_pages("queued", {"queued": options.jobs})
            cursor.execute(END_JOBS_SQL)
            aggregate_and_vacuum()
            failed_count = options.jobs // 50
            measure_pages("ended", {"succeeded": options.jobs - failed_count, "failed": failed_count})


def aggregate_and_vacuum() -> None:
    """Do the aggregation and vacuuming that a dispatcher and autovacuum would have done."""
    from django.db import connection

    from jobs.monitoring import periodic_tasks
    from jobs.queries import job_counts

    started_at, event_count = time.perf_counter(), 0
    while batch_count := job_counts.aggregate_events():
        event_count += batch_count
    print(f"Aggregated {event_count:,} events in {time.perf_counter() - started_at:.1f} s")
    periodic_tasks.StatisticsMaintenanceTask()()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def measure_pages(scenario: str, expected_counts: dict[str, int]) -> None:
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.test import Client

    from accounts.models import Customer
    from jobs.monitoring import status

    settings.BOTPLATFORM_METRICS_TOKEN = "token"
    client = Client(headers={"Host": "localhost", "Authorization": "Bearer token"})
    client.force_login(User.objects.get_or_create(username="admin", is_staff=True, is_superuser=True)[0])

    def fetch_page(path: str) -> None:
        assert client.get(path).status_code == 200

    def check_status() -> None:
        state_counts = status.build_status_report()["states"]
        assert {state: job_count for state, job_count in state_counts.items() if job_count} == expected_counts

    customer_id = Customer.objects.earliest("pk").pk
    paths = ("/metrics", "/admin/", "/admin/?period=30d", f"/admin/?period=30d&customer={customer_id}")
    print(scenario)
    for name, operation in {"status": check_status, **{path: partial(fetch_page, path) for path in paths}}.items():
        durations_ms = []
        for _ in range(5):
            started_at = time.perf_counter()
            operation()
            durations_ms.append((time.perf_counter() - started_at) * 1000)
        print(f"  {name:<34} median {statistics.median(durations_ms):5.0f} ms, slowest {max(durations_ms):5.0f} ms")


if __name__ == "__main__":
    main()
