"""Duplicate and lost messages, and jobs that crash or hang their worker. All use real processes."""

import signal
from collections import Counter

import psutil
import pytest
from django.db.models.functions import Now

from botplatform.celery import TASK_NAME, app
from botplatform.local.processes import is_alive
from jobs.models import Attempt, Job, Worker
from tests.support import bots, engine, factories
from tests.support.celery_events import POOLS_AND_BATCHES
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_for_state, wait_until
from tests.support.servers import LEASE_SECONDS


def publish_offers(offers):
    app.send_task(TASK_NAME, [offers], {"account": 0, "bot": ""}, queue="shared")


def count_fetches_by_job(fake_service):
    return Counter(request.query["job"] for request in fake_service.get_requests("GET /data"))


@pytest.mark.parametrize("batch", [1, 2])
def test_a_long_job_delivered_three_times_runs_once(apply_manifest, cluster, fake_service, task_events, batch):
    apply_manifest(account={"concurrency": batch})
    fake_service.request_handler = lambda request: FakeResponse(delay=LEASE_SECONDS * 2 / 200)
    jobs = factories.submit_payloads(bots.get_batched_bot(bots.many_orders, batch), *[{"count": 200}] * batch)
    offers = [[job.id, engine.offer_job(job), False] for job in jobs]
    cluster.start_worker()
    cluster.start_dispatcher()

    for order_count in (0, 1, 150):
        wait_until(lambda: len(fake_service.orders) >= order_count)  # noqa: B023
        publish_offers(offers)

    assert task_events.count_jobs_in_first_message(jobs) == batch
    assert [job.get(timeout=60) for job in jobs] == [200] * batch
    assert len({order["ref"] for order in fake_service.orders}) == len(fake_service.orders) == 200 * batch
    assert Attempt.objects.count() == batch


def test_an_offer_whose_message_is_lost_is_published_again_with_the_same_token(apply_manifest, cluster):
    apply_manifest()
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    worker = cluster.start_worker(BOTPLATFORM_LEASE_SECONDS="60")
    worker.suspend_process_tree()
    cluster.start_dispatcher()
    token = wait_until(lambda: engine.load_job_row(job).offer_token)

    wait_until(lambda: engine.load_job_row(job).offers >= 3)
    assert engine.load_job_row(job).offer_token == token
    worker.resume_process_tree()
    assert (job.get(timeout=45), engine.load_job_row(job).execution_count) == ({}, 1)


def test_an_account_runs_one_job_at_a_time_by_priority_then_in_order(apply_manifest, cluster, fake_service):
    apply_manifest()
    fake_service.request_handler = lambda request: FakeResponse(delay=0.02)
    jobs = [bots.fetch.delay({}, account="acme-shop", key=key, priority=key // 8) for key in range(10)]
    cluster.start_worker()
    cluster.start_dispatcher()
    cluster.start_dispatcher()
    jobs[7].get(timeout=45)

    assert [request.query["job"] for request in fake_service.requests] == [job.id for job in jobs[8:] + jobs[:8]]
    assert fake_service.get_max_concurrency() == 1


@pytest.mark.parametrize(("pool", "batch"), POOLS_AND_BATCHES)
def test_a_poison_job_reaches_review_and_other_jobs_succeed(
    apply_manifest, cluster, fake_service, task_events, pool, batch
):
    healthy_job_count = 20 if batch == 1 else 1
    apply_manifest(account={"concurrency": 30})

    # The healthy jobs are in the middle of their step whenever the poison job kills its process.
    def count_kills():
        return len(fake_service.get_requests("GET /about-to-kill"))

    def wait_for_kill(request):
        kill_count = count_kills()
        if request.path == "/data" and pool == "threads" and kill_count < 2:
            wait_until(lambda: count_kills() >= 3, timeout=120)
        elif request.path == "/about-to-kill" and pool == "threads" and kill_count <= 2:
            fake_service.wait_for_requests("GET /data", times=healthy_job_count)

    fake_service.request_handler = wait_for_kill
    release = fake_service.block_responses("GET /about-to-kill")
    bot = bots.get_batched_bot(bots.kill_own_process, batch)
    poison_job, *healthy_jobs = factories.submit_payloads(bot, {}, *[bots.FETCH_ONLY_PAYLOAD] * healthy_job_count)
    cluster.start_dispatcher()
    workers = [cluster.start_worker(pool=pool)]
    assert task_events.count_jobs_in_first_message([poison_job, *healthy_jobs]) == batch
    if pool == "threads":
        fake_service.wait_for_requests("GET /data", times=healthy_job_count)
    release.set()

    def restart_worker_and_check_finished():
        if not workers[-1].is_running:
            workers.append(cluster.start("worker", "--pool", pool))
        return not Job.objects.exclude(state__in=["succeeded", "review"]).exists()

    wait_until(restart_worker_and_check_finished, timeout=150)

    assert (poison_job.state, poison_job.reason, count_kills()) == ("review", "attempts_exhausted", 4)
    assert {job.state for job in healthy_jobs} == {"succeeded"}
    assert {count_fetches_by_job(fake_service)[job.id] for job in healthy_jobs} <= {"threads": {2, 3}, "prefork": {1}}[
        pool
    ]
    assert len(workers) == {"threads": 3, "prefork": 1}[pool]


@pytest.mark.parametrize(("pool", "batch"), POOLS_AND_BATCHES)
def test_a_hung_bot_is_aborted_and_leaves_no_process(apply_manifest, cluster, fake_service, task_events, pool, batch):
    apply_manifest(account={"concurrency": batch})
    worker = cluster.start_worker("--concurrency", "1", pool=pool)
    bot = bots.get_batched_bot(bots.hang, batch)
    job, *other_jobs = factories.submit_payloads(bot, {"detach": True}, *[bots.FETCH_ONLY_PAYLOAD] * (batch - 1))
    # A message may hold more jobs than there are free slots. Here the second job waits for a slot indefinitely.
    publish_offers([[member.id, engine.offer_job(member), False] for member in (job, *other_jobs)])
    cluster.start_dispatcher()
    assert task_events.count_jobs_in_first_message([job, *other_jobs]) == batch
    if pool == "threads":
        assert worker.popen.wait(45) == 70
        assert [member.state for member in (job, *other_jobs)] == ["retryable"] + ["queued"] * len(other_jobs)
        Job.objects.exclude(offer_token=None).update(offer_expires_at=Now())  # engine.offer_job sets 60 s.
        cluster.start_worker()

    wait_for_state(job, "review")
    assert all(
        (other_job.get(timeout=45), engine.load_job_row(other_job).execution_count) == ({}, 1)
        for other_job in other_jobs
    )
    assert count_fetches_by_job(fake_service) == {other_job.id: 1 for other_job in other_jobs}
    attempts = Attempt.objects.filter(job=job.id).order_by("number")
    assert [(attempt.state, attempt.category) for attempt in attempts] == [
        ("retryable", "timeout"),
        ("review", "timeout"),
    ]
    assert "time.sleep(600)" in attempts[0].error
    child_pids = [int(request.query["child"]) for request in fake_service.get_requests("GET /hanging")]
    wait_until(lambda: not any(psutil.pid_exists(pid) and is_alive(psutil.Process(pid)) for pid in child_pids))


@pytest.mark.parametrize(
    ("pool", "batch", "signal_number", "to_every_process"),
    [
        ("threads", 1, signal.SIGTERM, False),
        ("threads", 2, signal.SIGTERM, False),
        ("prefork", 1, signal.SIGTERM, False),
        ("prefork", 1, signal.SIGTERM, True),
        ("threads", 1, signal.SIGHUP, False),
    ],
)
def test_shutdown_completes_a_send_and_requeues_the_job_without_counting_an_attempt(
    apply_manifest, cluster, fake_service, task_events, pool, batch, signal_number, to_every_process
):
    apply_manifest(account={"concurrency": batch})
    cluster.start_dispatcher()
    worker = cluster.start_worker("--concurrency", str(batch), pool=pool)
    release = fake_service.block_responses("POST /orders", times=batch)
    jobs = factories.submit_payloads(bots.get_batched_bot(bots.many_orders, batch), *[{"count": 2}] * batch)
    fake_service.wait_for_requests("POST /orders", times=batch)
    assert task_events.count_jobs_in_first_message(jobs) == batch

    for process in worker.list_process_tree() if to_every_process else [worker.popen]:
        process.send_signal(signal_number)
    wait_until(Worker.objects.filter(draining=True).exists)
    release.set()

    assert worker.popen.wait(45) == 0
    assert {(job.state, engine.load_job_row(job).attempts) for job in jobs} == {("queued", 0)}
    assert len(fake_service.orders) == batch
    assert {engine.run_job(job) for job in jobs} == {"succeeded"}
    assert len({order["ref"] for order in fake_service.orders}) == len(fake_service.orders) == 2 * batch
    assert fake_service.get_requests("GET /orders") == []


@pytest.mark.parametrize(("pool", "batch"), POOLS_AND_BATCHES)
def test_a_job_blocked_in_a_step_is_requeued_after_the_grace_period(
    apply_manifest, cluster, fake_service, task_events, pool, batch
):
    apply_manifest(account={"concurrency": batch})
    cluster.start_dispatcher()
    worker = cluster.start_worker("--concurrency", str(batch), "--grace", "0.5", pool=pool)
    fake_service.block_responses("GET /quote", times=batch)
    jobs = factories.submit_empty_jobs(bots.get_batched_bot(bots.order, batch), batch)
    fake_service.wait_for_requests("GET /quote", times=batch)
    assert task_events.count_jobs_in_first_message(jobs) == batch

    assert worker.stop() == 0
    assert {(job.state, engine.load_job_row(job).attempts) for job in jobs} == {("queued", 0)}
    assert [request.path for request in fake_service.requests] == ["/quote"] * batch


def test_task_events_have_the_bots_name_and_the_attempts_result(apply_manifest, cluster, fake_service):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", 404)
    event_state = app.events.State()
    with app.connection_for_read() as broker:
        receiver = app.events.Receiver(broker, handlers={"*": event_state.event})
        events = receiver.consume(limit=None, timeout=45, wakeup=False)
        cluster.start_dispatcher()
        cluster.start("worker")
        next(events)
        rejected_job, succeeded_job = factories.submit_empty_jobs(bots.fetch, 2)
        # On a busy machine an offer may be published again, as a separate task.
        while not {f"{rejected_job.id}.1", f"{succeeded_job.id}.1"} <= {
            task.id for task in event_state.tasks.values() if task.ready
        }:
            next(events)

    task_summaries = {task.id: (task.name, task.state, task.exception) for task in event_state.tasks.values()}
    assert task_summaries[f"{rejected_job.id}.1"] == ("fetch", "FAILURE", "AttemptFailed('failed (rejected)')")
    assert task_summaries[f"{succeeded_job.id}.1"] == ("fetch", "SUCCESS", None)


def test_jobs_that_share_a_message_do_not_wait_for_each_other(apply_manifest, cluster, fake_service):
    apply_manifest(account={"concurrency": 8})
    fake_service.block_responses("GET /data")
    jobs = factories.submit_empty_jobs(bots.fetch_in_batches, 8)
    cluster.start_worker()
    cluster.start_dispatcher()

    wait_until(lambda: sorted(job.state for job in jobs) == ["running"] + ["succeeded"] * 7)
