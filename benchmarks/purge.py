"""Purges expired jobs while new ones run."""

import argparse
import json
import statistics
import time

from benchmarks.commands import measure_command
from benchmarks.harness import start_harness
from benchmarks.seeding import copy_ended_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    job_count = parser.parse_args().jobs
    with start_harness() as harness:
        from django.db import connection

        from benchmarks.bots import single
        from jobs.models import Job

        [account] = harness.create_accounts()
        harness.start_engine()
        original = single.delay({"n": 1}, account=account, key="original")
        original.get(60)
        harness.stop_processes()
        with connection.cursor() as cursor:
            cursor.execute("UPDATE accounts_authorization SET retention_days = 365")
            cursor.execute("UPDATE jobs_job SET ended_at = now() - interval '40 days'")
        copy_ended_job(original.id, job_count, days_ago=40)
        harness.start_engine()
        latencies: list[float] = []

        def run_job() -> None:
            started_at = time.perf_counter()
            assert single.delay({"n": 2}, account=account, key=len(latencies)).get(60) == 3
            latencies.append(time.perf_counter() - started_at)

        for _ in range(50):
            run_job()
        with connection.cursor() as cursor:
            cursor.execute("UPDATE accounts_authorization SET retention_days = 30")
        measurement = measure_command("purge", "--json", while_running=run_job)

        purged_count = Job.objects.filter(purged_at__isnull=False).count()
        assert purged_count == job_count - job_count // 1000 + 1
        assert Job.objects.filter(state="review", purged_at=None).count() == job_count // 1000
        assert not Job.objects.filter(lost_leases__gt=0).exists()
        assert not single.delay({"n": 1}, account=account, key="original").created
        purged_by_command = json.loads(measurement.output)["purged"]
        print(
            f"Purged {purged_count:,} jobs in {measurement}; "
            f"the dispatcher purged {purged_count - purged_by_command:,} of them. No lease lost."
        )
        for label, samples in (("before", latencies[1:50]), ("during the purge", latencies[50:])):
            median, maximum = statistics.median(samples) * 1000, max(samples) * 1000
            print(f"{len(samples)} new jobs {label}: median {median:.0f} ms to the result, max {maximum:.0f} ms")


if __name__ == "__main__":
    main()
