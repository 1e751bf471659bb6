"""Procrastinate: one plain task, with no checkpoint and no result, on two uvloop workers."""

import os
import sys
import time
from collections.abc import Sequence
from typing import Any

import procrastinate
import psycopg
import uvloop

from benchmarks import workloads

URL = os.environ["DATABASE_URL"]
IS_WORKER = sys.argv[1] == "worker"
connector = procrastinate.PsycopgConnector if IS_WORKER else procrastinate.SyncPsycopgConnector
app = procrastinate.App(connector=connector(conninfo=URL))


@app.task(name="job")
async def run_job(n: int) -> int:
    return (n + 1) * 2 - 3


async def run_worker() -> None:
    async with app.open_async():
        await app.run_worker_async(concurrency=32, fetch_job_polling_interval=0.05)


class ProcrastinateEngine:
    def __init__(self, workload: str) -> None:
        self._workload, self._workers = workload, workloads.ProcessGroup()
        self._database = psycopg.connect(URL, autocommit=True)
        app.open().schema_manager.apply_schema()

    def start_workers(self) -> None:
        for _ in range(2):
            self._workers.start_python(__spec__.name, "worker")

    def submit_job(self, n: int) -> Any:
        return run_job.defer(n=n)

    def get_result(self, handle: Any) -> int:
        while not (results := self._list_succeeded_results("AND id = %s", handle)):
            time.sleep(0.001)
        return results[0]

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        with self._workers.suspend_processes():
            if self._workload == "keyed":
                jobs = [run_job.configure(lock=str(n % workloads.KEY_COUNT)).make_new_job(n=n) for n in numbers]
                app.job_manager.batch_defer_jobs(jobs)
            else:
                run_job.batch_defer(*({"n": n} for n in numbers))
            if self._workload != "bulk":
                self._database.execute("ANALYZE")

    def is_drained(self) -> bool:
        unfinished_sql = "SELECT 1 FROM procrastinate_jobs WHERE status IN ('todo', 'doing') LIMIT 1"
        return self._database.execute(unfinished_sql).fetchone() is None

    def list_results(self) -> list[int]:
        return self._list_succeeded_results()

    def _list_succeeded_results(self, condition: str = "", *parameters: Any) -> list[int]:
        """Procrastinate stores no result, so derive the expected one from the arguments of each succeeded job."""
        query = f"SELECT (args ->> 'n')::integer * 2 - 1 FROM procrastinate_jobs WHERE status = 'succeeded' {condition}"
        return [result for (result,) in self._database.execute(query, parameters)]


if __name__ == "__main__":
    if IS_WORKER:
        uvloop.run(run_worker())
    else:
        workloads.run_workload(ProcrastinateEngine(sys.argv[1]), sys.argv[1], int(sys.argv[2]))
