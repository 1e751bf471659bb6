"""Checks limits and the circuit breaker against the fake service's log, with four workers and two dispatchers."""

import math
import time
from typing import Annotated, Any

import typer

import botplatform
from benchmarks.harness import Harness, start_harness
from benchmarks.windows import count_max_calls_in_window
from benchmarks.workloads import wait_until
from botplatform.terminal import print_json
from tests.support.fake_service import FakeResponse, FakeService

ACCOUNT_COUNT, ACCOUNT_CONCURRENCY, SERVICE_CONCURRENCY = 8, 3, 16
BREAKER_FAILURE_THRESHOLD = 5


def start_cluster(harness: Harness, fake_service: FakeService, **service: Any) -> list[str]:
    service |= {"base_url": fake_service.url, "concurrency": SERVICE_CONCURRENCY}
    accounts = harness.create_accounts(ACCOUNT_COUNT, 2, service, concurrency=ACCOUNT_CONCURRENCY)
    harness.start_command("dispatcher")
    harness.start_engine(4)
    return accounts


def submit_jobs(accounts: list[str], job_count: int, key_prefix: str) -> None:
    requests = [
        {"payload": {}, "account": accounts[n % len(accounts)], "key": f"{key_prefix}-{n}"} for n in range(job_count)
    ]
    botplatform.submit_many("call", requests)


def drain_jobs() -> int:
    """Wait until every job has ended or is in review. Return the number that did not succeed."""
    from jobs.models import Job

    wait_until(lambda: not Job.objects.filter(ended_at=None).exclude(state="review").exists(), interval=0.5)
    return Job.objects.exclude(state="succeeded").count()


def measure_rate_limit(harness: Harness, fake_service: FakeService, rate: int, seconds: float) -> dict[str, Any]:
    fake_service.request_handler = lambda request: FakeResponse(delay=0.05)
    accounts, job_count = start_cluster(harness, fake_service, rate=f"{rate}/s"), int(rate * seconds)
    submit_jobs(accounts, job_count, "rate")
    wait_until(lambda: len(fake_service.requests) > job_count / 4)
    for process in (harness.processes[0], harness.processes[-1]):
        process.kill()
    wait_until(lambda: len(fake_service.requests) >= job_count * 0.95)
    # Exclude the last jobs: they belong to the killed worker, and wait for lease expiry, not for the rate limit.
    arrival_times = sorted(request.received_at for request in fake_service.requests)
    unsuccessful_count = drain_jobs()

    utilization = (len(arrival_times) - 1) / (arrival_times[-1] - arrival_times[0]) / rate
    max_calls_per_second = count_max_calls_in_window((request.received_at for request in fake_service.requests), 1)
    max_concurrency = fake_service.get_max_concurrency()
    max_account_concurrency = max(
        fake_service.get_max_concurrency(fake_service.get_requests(f"GET /{name}")) for name in accounts
    )
    is_within_limits = (
        max_calls_per_second <= rate
        and max_concurrency <= SERVICE_CONCURRENCY
        and max_account_concurrency <= ACCOUNT_CONCURRENCY
    )
    return {
        "jobs": job_count,
        "max_calls_per_second": [max_calls_per_second, rate],
        "max_concurrency": [max_concurrency, SERVICE_CONCURRENCY],
        "max_account_concurrency": [max_account_concurrency, ACCOUNT_CONCURRENCY],
        "rate_utilization": round(utilization, 3),
        "not_succeeded": unsuccessful_count,
        "passed": is_within_limits and utilization >= 0.9 and not unsuccessful_count,
    }


def measure_outage(harness: Harness, fake_service: FakeService, job_count: int, seconds: float) -> dict[str, Any]:
    cooldown = seconds / 2
    fake_service.request_handler = lambda request: FakeResponse(503)
    submit_jobs(
        start_cluster(harness, fake_service, breaker={"failures": BREAKER_FAILURE_THRESHOLD, "cooldown": cooldown}),
        job_count,
        "outage",
    )
    time.sleep(seconds)
    fake_service.request_handler, call_count = None, len(fake_service.requests)
    unsuccessful_count = drain_jobs()

    max_call_count = SERVICE_CONCURRENCY + BREAKER_FAILURE_THRESHOLD + int(math.log2(seconds / cooldown + 1))
    return {
        "jobs": job_count,
        "calls_while_down": [call_count, max_call_count],
        "not_succeeded": unsuccessful_count,
        "passed": call_count <= max_call_count and not unsuccessful_count,
    }


def main(
    scale: Annotated[float, typer.Option(help="Multiplies the 60 s duration and the outage's 1,000 jobs.")] = 1,
    rate: Annotated[int, typer.Option(help="Calls per second.")] = 20,
) -> None:
    """Print each measurement with its limit, and fail if one is exceeded."""
    report = {}
    with start_harness("benchmarks.calling_bots") as harness:
        for name, scenario, size in [("rate", measure_rate_limit, rate), ("outage", measure_outage, int(1000 * scale))]:
            fake_service = FakeService()
            report[name] = scenario(harness, fake_service, size, 60 * scale)
            harness.stop_processes()
            fake_service.close()
    print_json(report)
    raise typer.Exit(not all(result["passed"] for result in report.values()))


if __name__ == "__main__":
    typer.run(main)
