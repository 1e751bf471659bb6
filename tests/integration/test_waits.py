from datetime import UTC, datetime, timedelta
from importlib import import_module, reload

import pytest

from botplatform import WrongState
from jobs.lifecycle import job_signals
from jobs.models import Attempt, Wait
from tests.support.polling import wait_for_state, wait_until

MODULE = "tests.support.waiting_bots"


@pytest.fixture
def bots(apply_manifest):
    module = reload(import_module(MODULE))  # Each test starts with a registry that lacks them.
    apply_manifest(accounts={"wide": {"concurrency": 20}})
    return module


@pytest.fixture
def start_processes(cluster):
    return lambda: [cluster.start_dispatcher(), cluster.start_worker(BOTPLATFORM_BOTS=MODULE)]


def test_waits_survive_a_restart_and_resume_once_never_early(bots, start_processes, fake_service):
    processes = start_processes()
    run_at = datetime.now(UTC) + timedelta(seconds=4)
    scheduled_job = bots.nap.delay({"timeout": 0}, account="wide", key="later", run_at=run_at)
    sleeping_job = bots.nap.delay({"timeout": 4}, account="wide", key="nap")
    signalled_job = bots.ask.delay({}, account="wide", key="ask")
    for job in (sleeping_job, signalled_job):
        wait_for_state(job, "waiting", "succeeded")
    for process in processes:
        process.stop()
    job_signals.send_signal(signalled_job.id, "answer", "sent meanwhile", actor="test")
    start_processes()
    assert signalled_job.get(60) == {"answers": ["sent meanwhile"] * 2, "attempt": 1}
    assert sleeping_job.get(60)["slept"] >= 4
    assert (sleeping_job.get()["attempt"], scheduled_job.get(60)["attempt"]) == (1, 1)
    assert Attempt.objects.filter(job=scheduled_job.id).earliest("number").started_at >= run_at
    assert sorted(order["sku"] for order in fake_service.orders) == sorted([scheduled_job.id, sleeping_job.id])


def test_signals_race_suspension_and_timeouts_while_parent_and_children_share_one_slot(
    bots, start_processes, fake_service
):
    start_processes()
    parent_job = bots.fan_out.delay({"count": 10}, account="acme-shop", key="family")
    expected = {}
    for number, timeout in enumerate([None] * 10 + [0.01, 0.02, 0.04, 0.08, 0.16] * 2):
        job = bots.ask.delay({"timeout": timeout}, account="wide", key=number)
        wait_until(Wait.objects.filter(job=job.id).exists)
        try:
            job_signals.send_signal(job.id, "answer", number, actor="test")
            expected[job] = number
        except WrongState:
            expected[job] = "timed out"
    for job, expected_data in expected.items():
        assert job.get(60) == {"answers": [expected_data] * 2, "attempt": 1}
    assert (parent_job.get(60), len(fake_service.orders)) == (["succeeded"] * 10, 10)
