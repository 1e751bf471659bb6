"""DBOS: one worker with eight threads, and the polling interval that suits each workload best."""

import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

import sqlalchemy
from dbos import DBOS, DBOSClient

from benchmarks import workloads

URL = os.environ["DATABASE_URL"].replace("@/", "@localhost/")  # DBOS needs a host; the query's socket overrides it.
VERSION = "1"


@DBOS.step()
def add_one(n: int) -> int:
    return n + 1


@DBOS.step()
def double_number(n: int) -> int:
    return n * 2


@DBOS.step()
def subtract_three(n: int) -> int:
    return n - 3


@DBOS.workflow(name="job")
def run_job(n: int) -> int:
    return subtract_three(double_number(add_one(n)))


@DBOS.step()
def post_order(url: str) -> int:
    return workloads.send_post(url)


@DBOS.workflow(name="order")
def create_order(url: str) -> int:
    return post_order(url)


def launch_dbos(workload: str, *, listen: bool) -> None:
    config = {"name": "benchmark", "system_database_url": URL, "application_version": VERSION}
    DBOS(config={**config, "max_executor_threads": 8, "log_level": "ERROR"})
    if not listen:
        DBOS.listen_queues([])
    DBOS.launch()
    limits = {"partition_concurrency": 1} if workload == "keyed" else {}
    DBOS.register_queue("jobs", polling_interval_sec=0.002 if workload == "latency" else 0.05, **limits)


class DbosEngine:
    def __init__(self, workload: str) -> None:
        self._workload, self._workers = workload, workloads.ProcessGroup()
        self._workers.start_python(__spec__.name, "migrate", workload).wait()
        self._client = DBOSClient(system_database_url=URL)
        self._database = sqlalchemy.create_engine(URL.replace("postgresql:", "postgresql+psycopg:"))

    def start_workers(self) -> None:
        self._workers.start_python(__spec__.name, "worker", self._workload)

    def kill_workers(self) -> None:
        self._workers.kill_processes()

    def submit_order(self, url: str) -> Any:
        return self._client.enqueue(
            self._build_enqueue_options(0) | {"workflow_name": "order", "workflow_id": url}, url
        )

    def submit_job(self, n: int) -> Any:
        return self._client.enqueue(self._build_enqueue_options(n), n)

    def get_result(self, handle: Any) -> int:
        return handle.get_result(polling_interval_sec=0.001)

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        with self._database.begin() as transaction:
            for n in numbers:
                self._client.enqueue_in_transaction(transaction, self._build_enqueue_options(n), n)
            if self._workload != "bulk":
                transaction.exec_driver_sql("ANALYZE")

    def is_drained(self) -> bool:
        unfinished_sql = "SELECT 1 FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING') LIMIT 1"
        with self._database.connect() as connection:
            return connection.exec_driver_sql(unfinished_sql).first() is None

    def list_results(self) -> list[int]:
        return [status.output for status in self._client.list_workflows(status="SUCCESS")]

    def _build_enqueue_options(self, n: int) -> Any:
        options = {"queue_name": "jobs", "workflow_name": "job", "workflow_id": f"job-{n}", "app_version": VERSION}
        return options | ({"queue_partition_key": str(n % workloads.KEY_COUNT)} if self._workload == "keyed" else {})


if __name__ == "__main__":
    mode, argument = sys.argv[1:]
    if mode == "migrate":
        launch_dbos(argument, listen=False)
        DBOS.destroy()
    elif mode == "worker":
        launch_dbos(argument, listen=True)
        threading.Event().wait()
    else:
        workloads.run_workload(DbosEngine(mode), mode, int(argument))
