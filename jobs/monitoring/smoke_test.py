"""Tests the round trip from the database through a dispatcher, Redis and each queue to a worker.

A smoke test is not a Job: it has no account, runs no bot and calls no service, so it needs neither an authorization nor
an exemption from one.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Now

from accounts.models import Account
from botplatform.celery import app
from jobs.models import SmokeTest, Worker
from jobs.worker import process

SMOKE_TASK_NAME = "botplatform.smoke"
PUBLISH_INTERVAL_SECONDS = 2
MAX_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class SmokeTestResult:
    queue: str
    ok: bool
    seconds: float | None
    worker: str
    worker_version: str
    problem: str


def get_account_queues() -> set[str]:
    accounts = Account.objects.filter(enabled=True, customer__enabled=True, service__enabled=True)
    return {account.queue_name for account in accounts.only("name", "queue")}


def get_served_queues() -> set[str]:
    return {queue for queues in Worker.objects.filter_serving().values_list("queues", flat=True) for queue in queues}


def run_smoke_tests(queues: Collection[str], timeout: float) -> list[SmokeTestResult]:
    # Delete the rows that killed commands left behind.
    SmokeTest.objects.filter(requested_at__lt=Now() - timedelta(seconds=2 * MAX_TIMEOUT_SECONDS)).delete()
    created_tests = SmokeTest.objects.bulk_create(SmokeTest(queue=queue) for queue in queues)
    tests = SmokeTest.objects.filter(pk__in=[test.pk for test in created_tests])
    deadline = time.monotonic() + timeout
    try:
        while tests.filter(responded_at=None).exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        served_queues = get_served_queues()
        return [_build_result(test, served_queues) for test in tests.order_by("queue")]
    finally:
        tests.delete()


def publish_smoke_tests() -> None:
    """Runs in the dispatcher. Skips queues with no worker, where the message would never be consumed."""
    if unpublished_tests := list(SmokeTest.objects.filter(published=False)):
        served_queues = get_served_queues()
        with app.connection_for_write() as broker:
            for test in unpublished_tests:
                if test.queue in served_queues:
                    headers, properties, body, _ = app.amqp.create_task_message(
                        f"smoke.{test.pk}", SMOKE_TASK_NAME, [test.pk], {}
                    )
                    broker.Producer().publish(body, routing_key=test.queue, headers=headers, **properties)
                    SmokeTest.objects.filter(pk=test.pk).update(published=True)


def record_response(test_id: int, worker: str, release: str) -> None:
    SmokeTest.objects.filter(pk=test_id).update(responded_at=Now(), worker=worker, worker_version=release)


def _build_result(test: SmokeTest, served_queues: set[str]) -> SmokeTestResult:
    if test.responded_at:
        seconds = round((test.responded_at - test.requested_at).total_seconds(), 2)
        return SmokeTestResult(test.queue, True, seconds, test.worker, test.worker_version, "")
    if test.queue not in served_queues:
        problem = f"No worker serves it. Start `botplatform worker --queue {test.queue}`."
    elif not test.published:
        problem = "No dispatcher published it. Check that one is running, and can reach Redis."
    else:
        problem = (
            "No worker responded. Check that workers and dispatchers share one REDIS_URL, and that a slot is free."
        )
    return SmokeTestResult(test.queue, False, None, "", "", problem)


@app.task(name=SMOKE_TASK_NAME, shared=False)
def acknowledge_smoke_test(test_id: int) -> None:
    runtime = process.get_current_process().runtime
    runtime.database_executor.run_call(lambda: record_response(test_id, runtime.worker_name, runtime.release))
