"""Deploys and a rollback under load, a killed worker, and memory and connections over many jobs.

`python -m benchmarks soak [--jobs N] [--only deploy|kill|growth]`. Exits 1 if any scenario fails.
"""

import argparse
import itertools
import os
import signal
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from django.conf import settings
from django.db import connection

import botplatform
from benchmarks.harness import start_harness
from benchmarks.workloads import wait_until
from botplatform.terminal import print_table

ROUND_COUNT = 10
MAX_MEMORY_GROWTH = 0.05  # As a fraction of memory, over the second half of the run.
MAX_EXTRA_CONNECTIONS = 2  # A rarely used thread opens its connection late.


class RequestHandler(BaseHTTPRequestHandler):
    """Counts each POST by its path. It is not idempotent."""

    protocol_version = "HTTP/1.1"
    received_paths: list[str] = []

    def do_POST(self) -> None:
        self.received_paths.append(self.path)
        time.sleep(0.05)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def submit_jobs(bot: str, count: int) -> None:
    numbers = itertools.islice(keys, count)
    requests = [{"payload": {"n": n}, "account": accounts[n % len(accounts)], "key": str(n)} for n in numbers]
    botplatform.submit_many(bot, requests)


def wait_until_idle() -> None:
    active = Job.objects.filter(ready=True) | Job.objects.filter(slot_until__isnull=False)
    wait_until(lambda: not (active | Job.objects.filter(run_at__isnull=False)).exists(), interval=0.2)


def start_worker(release: str) -> psutil.Popen:
    os.environ["BOTPLATFORM_RELEASE"] = release
    worker = harness.start_command("worker", "--concurrency", "16")
    wait_until(Worker.objects.filter_serving().filter(name__startswith=f"{worker.pid}-").exists)
    return worker


def stop_process(process: psutil.Popen, signal_number: signal.Signals = signal.SIGTERM) -> None:
    process.send_signal(signal_number)
    process.wait(120)


def run_deploy_scenario() -> bool:
    """Replace two workers and a dispatcher one at a time, and then roll back, while jobs are being submitted."""
    dispatcher, workers = harness.start_command("dispatcher"), [start_worker("old"), start_worker("old")]
    stop_event = threading.Event()

    def submit_until_stopped() -> None:
        while not stop_event.wait(0.1):
            if not Job.objects.filter(ready=True)[50:].exists():
                submit_jobs("unrepeatable", 50)
        connection.close()

    submitter = threading.Thread(target=submit_until_stopped, daemon=True)
    submitter.start()
    for release in ("new", "rollback"):
        for index, old_process in enumerate(workers):
            workers[index] = start_worker(release)
            stop_process(old_process)
        dispatcher, old_process = harness.start_command("dispatcher"), dispatcher
        stop_process(old_process)
        wait_until(Attempt.objects.filter(worker_version=release, state="succeeded")[100:].exists, interval=0.2)
    stop_event.set()
    submitter.join()
    wait_until_idle()
    jobs, sends = Job.objects.filter(bot="unrepeatable"), Counter(RequestHandler.received_paths)
    attempts = Attempt.objects.filter(job__in=jobs)
    failure_counts = {
        "failed attempts": attempts.exclude(category__in=("", "released")).count(),
        "not succeeded": jobs.exclude(state="succeeded").count(),
        "repeats": sends.total() - len(sends),
        "never sent": jobs.count() - len(sends),
    }
    row = [jobs.count(), attempts.filter(category="released").count(), *failure_counts.values()]
    print_table(["jobs", "released", *failure_counts], [row], "A rolling deploy and a rollback")
    return not any(failure_counts.values())


def run_kill_scenario() -> bool:
    lease_seconds = settings.BOTPLATFORM_LEASE_SECONDS
    harness.start_command("dispatcher")
    killed_worker = start_worker("killed")
    submit_jobs("slow_first_attempt", 16)
    wait_until(lambda: Job.objects.filter(bot="slow_first_attempt", state="running").count() == 16)
    start_worker("replacement")
    time.sleep(lease_seconds)  # A dispatcher reaps nothing for one lease duration after it starts.
    leased_jobs = Job.objects.filter(bot="slow_first_attempt")
    expiry = leased_jobs.values_list("lease_expires_at", flat=True).order_by("pk")
    initial_expiry = expiry.first()
    wait_until(lambda: expiry.first() != initial_expiry)  # The worst case is a kill just after a renewal.
    killed_at = time.monotonic()
    stop_process(killed_worker, signal.SIGKILL)
    wait_until(lambda: not leased_jobs.filter(lost_leases=0).exists())
    reap_seconds = time.monotonic() - killed_at
    wait_until(lambda: not leased_jobs.exclude(state="succeeded").exists())
    row = [lease_seconds, f"{reap_seconds:.2f}", f"{time.monotonic() - killed_at:.2f}"]
    print_table(["lease, s", "reaped, s", "finished on another worker, s"], [row], "A worker killed with 16 jobs")
    return reap_seconds <= lease_seconds + 2


def run_growth_scenario() -> bool:
    processes = {"dispatcher": harness.start_command("dispatcher"), "worker": start_worker("only")}
    rows = []
    for round_number in range(1, ROUND_COUNT + 1):
        jobs_per_round = options.jobs // ROUND_COUNT
        submit_jobs("unrepeatable", jobs_per_round // 20)
        submit_jobs("single", jobs_per_round - jobs_per_round // 20)
        wait_until_idle()
        megabytes = [round(process.memory_info().rss / 10**6, 1) for process in processes.values()]
        sockets = [len(process.net_connections("all")) for process in processes.values()]
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
            rows.append([round_number * jobs_per_round, *megabytes, *sockets, cursor.fetchone()[0]])
    columns = ["jobs", *(f"{name} {metric}" for metric in ("MB", "sockets") for name in processes), "in PostgreSQL"]
    print_table(columns, rows, "Memory and connections")
    first_half_maxima = [max(column) for column in zip(*rows[: ROUND_COUNT // 2], strict=True)]
    is_memory_flat = all(rows[-1][index] <= first_half_maxima[index] * (1 + MAX_MEMORY_GROWTH) for index in (1, 2))
    return is_memory_flat and all(
        rows[-1][index] <= first_half_maxima[index] + MAX_EXTRA_CONNECTIONS for index in (3, 4, 5)
    )


SCENARIOS = {"deploy": run_deploy_scenario, "kill": run_kill_scenario, "growth": run_growth_scenario}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jobs", type=int, default=200_000)
parser.add_argument("--only", choices=SCENARIOS)
options = parser.parse_args()

service = ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler, bind_and_activate=False)
service.request_queue_size = 512
service.server_bind()
service.server_activate()
threading.Thread(target=service.serve_forever, daemon=True).start()
keys = itertools.count()
failed_scenarios = []
with start_harness("benchmarks.bots,benchmarks.soak_bots") as harness:
    from jobs.models import Attempt, Job, Worker

    accounts = harness.create_accounts(
        4, service={"base_url": f"http://127.0.0.1:{service.server_port}"}, concurrency=16
    )
    for name in [options.only] if options.only else SCENARIOS:
        if not SCENARIOS[name]():
            failed_scenarios.append(name)
        harness.stop_processes()
        Worker.objects.all().delete()  # Remove the killed worker's row.
sys.exit(f"Failed scenarios: {', '.join(failed_scenarios)}." if failed_scenarios else 0)
