"""Plain Celery: a chain of three tasks with django-celery-results, on two solo workers."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

import django
from celery import Celery, chain
from django.conf import settings
from django.core.management import call_command

from benchmarks import workloads
from botplatform.config import environment

database = environment.parse_database_url(os.environ["DATABASE_URL"]) | {"CONN_MAX_AGE": None}
settings.configure(INSTALLED_APPS=["django_celery_results"], DATABASES={"default": database}, USE_TZ=True)
django.setup()

app = Celery("peer", broker=environment.build_broker_url(os.environ["REDIS_URL"]), backend="django-db", fixups=[])
app.conf.update(task_acks_late=True, worker_prefetch_multiplier=16)
if os.environ.get("FAST_REDELIVERY"):
    transport_options = {"visibility_timeout": 3, "unacked_restore_interval": 1, "unacked_restore_throttle": 1}
    app.conf.broker_transport_options = transport_options


@app.task(name="add")
def add_one(n: int) -> int:
    return n + 1


@app.task(name="double")
def double_number(n: int) -> int:
    return n * 2


@app.task(name="subtract")
def subtract_three(n: int) -> int:
    return n - 3


order = app.task(name="order")(workloads.send_post)


class CeleryEngine:
    def __init__(self, workload: str) -> None:
        call_command("migrate", verbosity=0)
        self._workload, self._workers = workload, workloads.ProcessGroup()
        self._task_ids: list[str] = []

    def start_workers(self) -> None:
        pools = ["solo", "solo"]
        if self._workload == "crash":
            pools, os.environ["FAST_REDELIVERY"] = ["threads"], "1"
        for index, pool in enumerate(pools):
            options = [f"--pool={pool}", f"--hostname={index}", "--without-gossip", "--without-mingle"]
            options += ["--concurrency=8"] if pool == "threads" else ["--concurrency=1"]
            self._workers.start_python("celery", "-A", __spec__.name, "worker", *options)

    def kill_workers(self) -> None:
        self._workers.kill_processes()

    def submit_job(self, n: int) -> Any:
        result = chain(add_one.s(n), double_number.s(), subtract_three.s()).apply_async()
        self._task_ids.append(result.id)
        return result

    def submit_order(self, url: str) -> Any:
        return order.delay(url)

    def get_result(self, handle: Any) -> int:
        return handle.get(timeout=120, interval=0.001)

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        with self._workers.suspend_processes():
            for n in numbers:
                self.submit_job(n)

    def is_drained(self) -> bool:
        return self._select_results(self._task_ids[-50:]).count() == 50

    def list_results(self) -> list[int]:
        workloads.wait_until(lambda: self._select_results(self._task_ids).count() == len(self._task_ids))
        return [json.loads(text) for text in self._select_results(self._task_ids).values_list("result", flat=True)]

    def _select_results(self, task_ids: list[str]) -> Any:
        return app.backend.TaskModel.objects.filter(task_id__in=task_ids)


if __name__ == "__main__":
    workload, count = sys.argv[1:]
    workloads.run_workload(CeleryEngine(workload), workload, int(count))
