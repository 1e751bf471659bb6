"""Measures the console's lists, a job's page and bulk actions, with a long job history."""

import argparse
import statistics
import time
from typing import Any

from benchmarks.harness import start_harness

TARGET_MS = 500
ACCOUNT_COUNT, CUSTOMER_COUNT = 1000, 50

# One job a second, oldest first. The last tenth is queued; of the rest, 2% failed and 0.2% are in review.
_INSERT_JOBS_SQL = """
INSERT INTO jobs_job (
    id, position, bot, version, account_id, authorization_id, key, key_digest, payload, owner, purpose, correlation_id,
    max_attempts, initial_delay, max_delay, state, reason, ready, created_at, changed_at, ended_at, attempts)
SELECT id, n, 'bot' || mod(n, 7), 1, %(first_account)s + mod(n / 3, %(accounts)s), %(authorization)s, 'order-' || n,
       gen_random_uuid(), jsonb_build_object('n', n, 'text', repeat('x', 100)), 'owner' || mod(n, 9), 'Measuring',
       CASE WHEN mod(n, 10) = 0 THEN 'trace-' || n / 100 ELSE id::text END, 5, 5, 600, state,
       CASE state WHEN 'failed' THEN 'rejected' WHEN 'review' THEN 'attempts_exhausted' ELSE '' END,
       state = 'queued', at, at, CASE WHEN state IN ('succeeded', 'failed') THEN at END, (state <> 'queued')::integer
FROM generate_series(1, %(jobs)s) n,
     LATERAL (SELECT now() - make_interval(secs => %(jobs)s - n) AS at) job_time,
     LATERAL (SELECT (lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || left(md5(n::text), 20))::uuid
              AS id) job_uuid,
     LATERAL (SELECT CASE WHEN n > %(jobs)s * 0.9 THEN 'queued' WHEN mod(n, 50) = 1 THEN 'failed'
                          WHEN mod(n, 500) = 2 THEN 'review' ELSE 'succeeded' END AS state) job_state
"""
_INSERT_HISTORY_SQL = """
INSERT INTO jobs_idempotencykey (digest, payload_digest, job_id) SELECT key_digest, key_digest, id FROM jobs_job;
INSERT INTO jobs_step (job_id, name, attempt, result, type_metadata, seconds, saved_at)
SELECT id, 'quote', 1, '1', '', 0.1, created_at FROM jobs_job WHERE state <> 'queued';
INSERT INTO audit_event (at, actor, action, job_id, customer_id)
SELECT created_at, 'benchmark', action, job.id, customer_id
FROM jobs_job job JOIN accounts_account account ON account.id = account_id,
     unnest(ARRAY['job.submitted', 'job.' || state]) action
ORDER BY position;
-- Set the state counts as if a dispatcher had processed every event.
INSERT INTO jobs_statecount (account_id, bot, state, jobs)
SELECT account_id, bot, state, count(*) FROM jobs_job GROUP BY 1, 2, 3;
DELETE FROM jobs_unprocessedeventrange;
INSERT INTO jobs_unprocessedeventrange (ids, horizon) SELECT int8range(max(id) + 1, NULL), 0 FROM audit_event
"""


def seed_jobs(job_count: int) -> None:
    from django.db import connection

    from accounts.models import Account, Authorization
    from jobs.models import IdempotencyKey, Job, job

    parameters = {"first_account": Account.objects.earliest("pk").pk, "authorization": Authorization.objects.get().pk}
    with connection.cursor() as cursor:
        # The last account has no jobs.
        cursor.execute(_INSERT_JOBS_SQL, parameters | {"jobs": job_count, "accounts": ACCOUNT_COUNT - 1})
        cursor.execute(_INSERT_HISTORY_SQL)
        cursor.execute("VACUUM ANALYZE")
    oldest_job = Job.objects.earliest("pk")
    digest = job.compute_key_digest(oldest_job.bot, oldest_job.account_id, oldest_job.key)
    IdempotencyKey.objects.create(digest=digest, payload_digest=digest, job_id=oldest_job.pk)


def build_page_urls() -> dict[str, str]:
    from accounts.models import Account
    from jobs.models import Job

    oldest_job, empty_account = Job.objects.earliest("pk"), Account.objects.latest("pk")
    queries = ["", "state=succeeded", "state=queued", "state=running", "state=failed", "state=cancelled"]
    queries += ["reason=no_worker", "since=1h", "bot=bot3", "bot=none", "q=order-1", "q=trace-1", "q=missing"]
    queries += [f"account={oldest_job.account_id}", f"customer={empty_account.customer_id}"]
    return {f"jobs {query}": f"/admin/jobs/job/?{query}" for query in queries} | {
        "jobs of an account with none": f"/admin/jobs/job/?account={empty_account.pk}",
        "search by id": f"/admin/jobs/job/?q={oldest_job.pk}",
        "a job's page": f"/admin/jobs/job/{oldest_job.pk}/change/",
        "review": "/admin/jobs/job/review/",
        "approvals": "/admin/jobs/job/approvals/",
        "dead letters": "/admin/jobs/job/dead/",
        "preview of a bulk retry": "/admin/jobs/job/retry/?state=failed",
        "accounts": "/admin/accounts/account/",
        "audit trail": "/admin/audit/event/",
        "audit trail of a job": f"/admin/audit/event/?q={oldest_job.pk}",
        "audit trail of policy": "/admin/audit/event/?kind=people",
    }


def create_client(name: str, customer: str | None) -> Any:
    from django.contrib.auth.models import Group, User
    from django.test import Client

    from accounts.models import Confinement, Customer

    user = User.objects.create_user(name, is_staff=True)
    user.groups.set(Group.objects.all())
    if customer:
        Confinement.objects.create(user=user).customers.set(Customer.objects.filter(name=customer))
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


def measure_page_ms(client: Any, url: str) -> float:
    durations_ms = []
    for _ in range(5):
        started_at = time.perf_counter()
        assert client.get(url).status_code in (200, 302), url
        durations_ms.append((time.perf_counter() - started_at) * 1000)
    return statistics.median(durations_ms)


def measure_bulk_actions() -> None:
    from jobs.lifecycle import bulk_operations
    from jobs.queries.job_filter import JobFilter

    for operation, state in ((bulk_operations.cancel_jobs, "queued"), (bulk_operations.retry_jobs, "cancelled")):
        started_at = time.perf_counter()
        count = operation(JobFilter(states=[state]).select_jobs(), actor="benchmark").total()
        print(f"Bulk {operation.__name__} of {count:,} jobs: {time.perf_counter() - started_at:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    job_count = parser.parse_args().jobs
    with start_harness() as harness:
        harness.create_accounts(ACCOUNT_COUNT, CUSTOMER_COUNT)
        seed_jobs(job_count)
        clients = [create_client("unscoped", None), create_client("scoped", "c0")]
        print(f"{job_count:,} jobs; median of 5, in ms\n{'':32}{'all':>9}{'scoped':>9}")
        max_duration_ms = 0.0
        for name, url in build_page_urls().items():
            durations_ms = [measure_page_ms(client, url) for client in clients]
            max_duration_ms = max(max_duration_ms, *durations_ms)
            print(f"{name:32}{durations_ms[0]:9.0f}{durations_ms[1]:9.0f}")
        measure_bulk_actions()
    if max_duration_ms > TARGET_MS:
        raise SystemExit(f"The slowest page took {max_duration_ms:.0f} ms; the target is {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
