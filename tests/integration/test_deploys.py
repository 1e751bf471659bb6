import pytest

from botplatform import bot
from jobs.lifecycle import operations
from jobs.models import Attempt, Job, Worker
from tests.support import bots, engine, factories
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_for_state, wait_until

ONLY_VERSION_TWO = {"BOTPLATFORM_BOTS": "tests.integration.version_two"}


@pytest.fixture
def second_version(apply_manifest):
    apply_manifest(account={"concurrency": 10})
    return bot(name="fetch", version=2)(lambda ctx, payload: None)


def test_twenty_restarts_consume_no_attempt(apply_manifest, cluster, fake_service):
    apply_manifest(account={"concurrency": 4})
    fake_service.request_handler = lambda request: FakeResponse(delay=0.04)
    jobs = [bots.order.delay({"can_reconcile": False, "timeout": 30}, account="acme-shop", key=n) for n in range(200)]
    cluster.start_dispatcher()
    release_quote = fake_service.block_responses("GET /quote")
    worker = cluster.start("worker")
    wait_until(lambda: fake_service.get_requests("GET /quote"))
    worker.popen.terminate()
    wait_until(Worker.objects.filter(draining=True).exists)
    release_quote.set()  # At least this job is requeued mid-attempt. The later restarts occur at arbitrary points.
    assert worker.popen.wait(45) == 0
    for _ in range(19):
        request_count = len(fake_service.requests)
        worker = cluster.start("worker")
        wait_until(lambda: len(fake_service.requests) > request_count + 5)  # noqa: B023
        assert worker.stop() == 0
    cluster.start_worker()

    assert len([job.get(timeout=60) for job in jobs]) == len(fake_service.orders) == 200
    assert Attempt.objects.filter(counted=True).count() == 200
    assert Attempt.objects.filter(category="released").exists()


def test_a_version_with_no_worker_waits_with_that_reason_and_blocks_nothing(second_version, cluster):
    old_jobs = factories.submit_empty_jobs(bots.fetch, 30)
    new_job = second_version.delay({}, account="acme-shop", key="new")
    cluster.start_dispatcher()
    cluster.start_worker(**ONLY_VERSION_TWO)

    assert new_job.get(timeout=45) == "from version 2"
    assert {(job.reason, engine.load_job_row(job).execution_count) for job in old_jobs} == {
        ("no_worker_for_version", 0)
    }
    cluster.start_worker()
    assert [job.get(timeout=45) for job in old_jobs] == [{}] * 30


def test_with_mixed_releases_a_job_runs_only_on_a_worker_with_its_version(second_version, cluster):
    cluster.start_worker(BOTPLATFORM_RELEASE="old")
    cluster.start_worker(BOTPLATFORM_RELEASE="new", **ONLY_VERSION_TWO)
    cluster.start_dispatcher()
    jobs = [(bots.fetch, second_version)[key % 2].delay({}, account="acme-shop", key=key) for key in range(40)]

    for job in jobs:
        wait_for_state(job, "succeeded")
    assert sorted(Attempt.objects.values_list("bot_version", "worker_version")) == [(1, "old")] * 20 + [(2, "new")] * 20


@pytest.mark.parametrize(
    ("new_code", "cause"),
    [
        ("import a_missing_library", "No module named 'a_missing_library'"),
        ("", "no bot named 'fetch'"),
        ("import os; os._exit(3)", "exited with 3"),
        ("import time; time.sleep(600)", "hung for 1 s"),
    ],
)
def test_an_isolated_job_whose_code_no_longer_loads_ends_in_review(apply_manifest, cluster, tmp_path, new_code, cause):
    apply_manifest()
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    Job.objects.update(lost_leases=2, max_attempts=2)
    timeout_override = (
        "from jobs.worker import isolation; isolation.START_TIMEOUT_SECONDS = 1" if "hung" in cause else ""
    )
    (tmp_path / "deployed.py").write_text(f"import tests.support.bots\n{timeout_override}")
    cluster.start_worker(BOTPLATFORM_BOTS="deployed", PYTHONPATH=str(tmp_path), PYTHONDONTWRITEBYTECODE="1")
    (tmp_path / "deployed.py").write_text(new_code)
    cluster.start_dispatcher()

    wait_for_state(job, "review")
    assert (job.reason, engine.load_job_row(job).execution_count) == ("attempts_exhausted", 2)
    assert cause in engine.load_job_row(job).detail


def test_a_worker_declines_a_version_that_it_lacks(apply_manifest):
    apply_manifest()
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    Job.objects.update(version=9)

    assert (engine.run_attempt(job), engine.load_job_row(job).attempts) == ("queued", 0)


def test_retry_with_a_new_version_preserves_the_jobs_effects(apply_manifest, fake_service):
    broken_bot = bot(name="buy", max_attempts=1)(lambda ctx, payload: bots.create_order(ctx)["no such field"])
    apply_manifest()
    job = broken_bot.delay({}, account="acme-shop", key="1")
    assert engine.run_job(job) == "review"

    bot(name="buy", version=2)(lambda ctx, payload: bots.create_order(ctx)["id"])
    operations.retry_job(job.id, actor="test", version=2)

    assert (engine.run_job(job), job.get(), len(fake_service.orders)) == ("succeeded", 1, 1)


def test_a_deploy_that_drops_a_sent_effect_sends_the_job_to_review(apply_manifest, fake_service):
    broken_bot = bot(name="buy", max_attempts=1)(bots.order.definition.fn)
    apply_manifest()
    job = broken_bot.delay({}, account="acme-shop", key="1")
    fake_service.enqueue_responses("GET /after-confirming", 500)
    engine.run_job(job)

    bot(name="buy", version=2)(lambda ctx, payload: "nothing to do")
    operations.retry_job(job.id, actor="test", version=2)

    assert (engine.run_job(job), job.reason) == ("review", "effect_missing")
