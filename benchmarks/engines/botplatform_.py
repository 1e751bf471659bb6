"""botplatform with its defaults: one dispatcher, a threads worker for each core, Flower's events on."""

import json
import sys
from collections.abc import Sequence

from django.db import connection

import botplatform
from benchmarks import bots, idle, workloads
from benchmarks.harness import Harness, start_harness
from botplatform.local.processes import kill_process_trees


class BotplatformEngine:
    def __init__(self, harness: Harness, workload: str, is_batched: bool) -> None:
        self._harness = harness
        self._worker_count = 1 if workload == "latency" else 2
        self._bot = bots.batched if is_batched else bots.single
        if workload == "keyed":
            self._accounts = harness.create_accounts(workloads.KEY_COUNT)
        else:
            self._accounts = harness.create_accounts(service={"allowed_hosts": ["127.0.0.1"]}, concurrency=100_000)

    def start_workers(self) -> None:
        self._harness.start_engine(self._worker_count)

    def kill_workers(self) -> None:
        kill_process_trees(self._harness.processes)

    def submit_order(self, url: str) -> botplatform.Job[int]:
        return bots.order.delay({"text": url}, account=self._accounts[0], key=url)

    def submit_job(self, n: int) -> botplatform.Job[int]:
        return self._bot.delay({"n": n}, account=self._accounts[n % len(self._accounts)], key=n)

    def get_result(self, handle: botplatform.Job[int]) -> int:
        return handle.get(timeout=120)

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        accounts = self._accounts
        jobs = [{"payload": {"n": n}, "account": accounts[n % len(accounts)], "key": n} for n in numbers]
        botplatform.submit_many(self._bot, jobs)

    def is_drained(self) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT CASE WHEN jobs_get_slot_usage(0) ->> 'slots' = '[]' "
                "THEN jobs_list_ready_accounts()::text = '[]' END"
            )
            return cursor.fetchone()[0]

    def list_results(self) -> list[int]:
        from django_celery_results.models import TaskResult

        return [
            json.loads(text) for text in TaskResult.objects.filter(status="SUCCESS").values_list("result", flat=True)
        ]


if __name__ == "__main__":
    workload, count, *options = sys.argv[1:]
    with start_harness() as harness:
        if workload == "idle":
            print(100 * sum(idle.measure_cpu_usage(idle.start_all_processes(harness), int(count)).values()))
        else:
            workloads.run_workload(BotplatformEngine(harness, workload, "batch" in options), workload, int(count))
