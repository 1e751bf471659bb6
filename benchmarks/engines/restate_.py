"""Restate: one partition, async steps, two Granian workers on uvloop. Keyed jobs are a virtual object."""

import http.client
import json
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import restate

from benchmarks import workloads

INGRESS_PORT, ADMIN_PORT, ENDPOINT_PORT = 8080, 9070, 9080  # Free, in a private network namespace.
CONFIG = """
default-num-partitions = 1
disable-telemetry = true
log-filter = "error"
[worker.invoker]
concurrent-invocations-limit = 200
http2-streams-per-connection-limit = 16
"""

jobs, keyed_jobs = restate.Service("jobs"), restate.VirtualObject("keyed")


async def add_one(n: int) -> int:
    return n + 1


async def double_number(n: int) -> int:
    return n * 2


async def subtract_three(n: int) -> int:
    return n - 3


STEPS = {"add": add_one, "double": double_number, "subtract": subtract_three}


async def run_three_steps(ctx: Any, n: int) -> int:
    for name, step in STEPS.items():
        n = await ctx.run_typed(name, step, n=n)
    return n


@jobs.handler()
async def run(ctx: restate.Context, n: int) -> int:
    return await run_three_steps(ctx, n)


@keyed_jobs.handler(name="run")
async def run_keyed(ctx: restate.ObjectContext, n: int) -> int:
    return await run_three_steps(ctx, n)


@jobs.handler(name="order")
async def create_order(ctx: restate.Context, url: str) -> int:
    return await ctx.run_typed("post", workloads.send_post, url=url)


app = restate.app([jobs, keyed_jobs])


class RestateEngine:
    def __init__(self, workload: str, directory: Path) -> None:
        self._workload, self._server, self._workers = workload, workloads.ProcessGroup(), workloads.ProcessGroup()
        self._invocation_ids: list[str] = []
        (binary,) = Path(os.environ["RESTATE_PACKAGE"]).glob("@restatedev/restate-server-*/bin/restate-server")
        (directory / "restate.toml").write_text(CONFIG)
        self._server.start_process(
            str(binary), "--config-file", str(directory / "restate.toml"), "--base-dir", str(directory)
        )
        self.start_workers()
        workloads.wait_until(lambda: workloads.is_listening(ADMIN_PORT) and workloads.is_listening(INGRESS_PORT))
        admin = http.client.HTTPConnection("127.0.0.1", ADMIN_PORT)
        workloads.wait_until(
            lambda: _send_request(admin, "/deployments", {"uri": f"http://127.0.0.1:{ENDPOINT_PORT}"})[0] < 300
        )
        self._ingress = http.client.HTTPConnection("127.0.0.1", INGRESS_PORT)
        workloads.wait_until(lambda: _send_request(self._ingress, "/jobs/run", 0)[0] == 200)
        self.kill_workers()

    def start_workers(self) -> None:
        options = ["--interface", "asgi", "--http", "2", "--workers", "2", "--loop", "uvloop", "--no-log"]
        self._workers.start_python("granian", *options, "--port", str(ENDPOINT_PORT), f"{__spec__.name}:app")
        workloads.wait_until(lambda: workloads.is_listening(ENDPOINT_PORT))
        time.sleep(1)  # Wait for the second Granian worker.

    def kill_workers(self) -> None:
        self._workers.kill_processes()

    def submit_job(self, n: int) -> Any:
        target = f"/keyed/{n % workloads.KEY_COUNT}/run" if self._workload == "keyed" else "/jobs/run"
        if self._workload == "latency":  # A single blocking call is Restate's fastest path.
            return _send_request(self._ingress, target, n, key=n)[1]
        self._invocation_ids.append(_send_request(self._ingress, f"{target}/send", n, key=n)[1]["invocationId"])
        return self._invocation_ids[-1]

    def submit_order(self, url: str) -> Any:
        return _send_request(self._ingress, "/jobs/order/send", url, key=url)[1]["invocationId"]

    def get_result(self, handle: Any) -> int:
        if isinstance(handle, int):  # In the latency workload, `submit_job` returns the result itself.
            return handle
        return _send_request(self._ingress, f"/restate/invocation/{handle}/attach")[1]

    def submit_bulk(self, numbers: Sequence[int]) -> None:
        with self._workers.suspend_processes():
            for n in numbers:
                self.submit_job(n)

    def is_drained(self) -> bool:
        # Checks only the last job, which slightly favours Restate: polling every job would slow it down more.
        return _send_request(self._ingress, f"/restate/invocation/{self._invocation_ids[-1]}/output")[0] == 200

    def list_results(self) -> list[int]:
        return [self.get_result(invocation_id) for invocation_id in self._invocation_ids]


def _send_request(
    server: http.client.HTTPConnection, path: str, body: Any = None, key: object = None
) -> tuple[int, Any]:
    headers = {"content-type": "application/json"} | ({} if key is None else {"idempotency-key": str(key)})
    if body is None:
        server.request("GET", path)
    else:
        server.request("POST", path, json.dumps(body).encode(), headers)
    response = server.getresponse()
    return response.status, json.loads(response.read() or "null")


if __name__ == "__main__":
    workload, count = sys.argv[1:]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        workloads.run_workload(RestateEngine(workload, Path(directory)), workload, int(count))
