"""Real workers, killed or frozen at each stage of an effect. Assertions use the fake service's log."""

import pytest

from jobs.models import Attempt, Step
from tests.support import bots, factories
from tests.support.celery_events import POOLS_AND_BATCHES
from tests.support.polling import wait_for_state, wait_until

CRASH_POINTS = {
    "before sending": "GET /before-sending",
    "after sending": "POST /orders",
    "after confirming": "GET /after-confirming",
}


def test_a_job_runs_from_delay_to_its_result(apply_manifest, cluster, fake_service):
    apply_manifest()
    cluster.start_dispatcher()
    worker = cluster.start_worker()

    job = bots.order.delay({"sku": "B2"}, account="acme-shop", key="order-1", correlation_id="checkout-7")

    assert job.get(timeout=45) == fake_service.orders[0]
    assert [order["sku"] for order in fake_service.orders] == ["B2"]
    assert fake_service.get_requests("POST /orders")[0].headers["Authorization"] == "Bearer token-of-acme-shop"
    (log_event,) = wait_until(lambda: worker.find_log_events("attempt_ended"))
    assert (
        log_event.items()
        >= {"correlation_id": "checkout-7", "bot": "order", "version": 1, "state": "succeeded"}.items()
    )
    assert list(log_event["steps"]) == ["quote", "create_order"]
    assert log_event["account"] and log_event["worker_version"]
    assert worker.stop() == 0


@pytest.mark.parametrize(("pool", "batch"), POOLS_AND_BATCHES)
@pytest.mark.parametrize("point", CRASH_POINTS)
def test_sigkill_never_causes_a_second_order(apply_manifest, cluster, fake_service, task_events, point, pool, batch):
    apply_manifest(account={"concurrency": 2})
    cluster.start_dispatcher()
    killed_worker = cluster.start_worker("--concurrency", "2", pool=pool)
    release = fake_service.block_responses(CRASH_POINTS[point], times=2)
    reconcilable, unreconcilable = factories.submit_payloads(
        bots.get_batched_bot(bots.order, batch),
        {"sku": "reconcilable", "pause_before": True, "can_reconcile": True},
        {"sku": "unreconcilable", "pause_before": True, "can_reconcile": False},
    )
    fake_service.wait_for_requests(CRASH_POINTS[point], times=2)
    assert task_events.count_jobs_in_first_message([reconcilable, unreconcilable]) == batch

    killed_worker.kill()
    cluster.start_worker("--concurrency", "2", pool=pool)
    release.set()

    assert reconcilable.get(timeout=45)["sku"] == "reconcilable"
    wait_for_state(unreconcilable, "succeeded" if point == "after confirming" else "review")
    expected = ["reconcilable"] if point == "before sending" else ["reconcilable", "unreconcilable"]
    assert sorted(order["sku"] for order in fake_service.orders) == expected
    assert len(fake_service.get_requests("GET /quote")) == 2


@pytest.mark.parametrize(("pool", "batch"), POOLS_AND_BATCHES)
def test_a_worker_frozen_past_its_lease_writes_nothing_and_starts_nothing(
    apply_manifest, cluster, fake_service, task_events, pool, batch
):
    apply_manifest(account={"concurrency": batch})
    cluster.start_dispatcher()
    frozen_worker = cluster.start_worker("--concurrency", str(batch), pool=pool)
    release = fake_service.block_responses("GET /quote", times=batch, body={"from": "the frozen worker"})
    jobs = factories.submit_empty_jobs(bots.get_batched_bot(bots.order, batch), batch)
    fake_service.wait_for_requests("GET /quote", times=batch)
    assert task_events.count_jobs_in_first_message(jobs) == batch

    frozen_worker.suspend_process_tree()
    release.set()
    cluster.start_worker()
    results = [job.get(timeout=45) for job in jobs]
    request_count = len(fake_service.requests)
    frozen_worker.resume_process_tree()
    wait_until(lambda: len(frozen_worker.find_log_events("attempt_fenced")) == batch)

    assert sorted(results, key=lambda order: order["id"]) == fake_service.orders
    assert len(fake_service.requests) == request_count
    for job in jobs:
        assert job.state == "succeeded"
        assert Step.objects.get(job=job.id).result == "{}"
        assert [attempt.category for attempt in Attempt.objects.filter(job=job.id).order_by("number")] == [
            "lease_lost",
            "",
        ]
