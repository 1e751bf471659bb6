"""Limits under real workers and dispatchers, some of them killed. Assertions use the fake service's log."""

import os

from kombu import Connection

from benchmarks.windows import count_max_calls_in_window
from jobs.models import Breaker, Effect, Job, Worker
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.queries.blocking_reasons import BlockingReasons
from tests.support import bots
from tests.support.dispatcher import get_blocking_reason, submit_jobs
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_until


def count_succeeded_jobs():
    return Job.objects.filter(state="succeeded").count()


def start_workers(cluster, count, *options):
    workers = [cluster.start("worker", *options) for _ in range(count)]
    wait_until(lambda: Worker.objects.filter_serving().count() >= count, timeout=120)
    return workers


def wait_until_quota_blocks_remaining_jobs():
    unfinished = Job.objects.exclude(state="succeeded")
    wait_until(lambda: not unfinished.exclude(BlockingReasons().build_condition(["quota_spent"])).exists(), timeout=120)


def test_workers_share_a_rate_and_a_quota_through_a_flush_of_redis(apply_manifest, cluster, fake_service, settings):
    apply_manifest(service={"rate": ["10/s", "200/day"]}, account={"concurrency": 8})
    cluster.start_dispatcher()
    start_workers(cluster, 4, "--concurrency", "2")
    submit_jobs(300)

    wait_until(lambda: len(fake_service.requests) >= 100, timeout=120)
    with Connection(settings.BOTPLATFORM_REDIS_URL) as broker:
        broker.default_channel.client.flushall()
    wait_until_quota_blocks_remaining_jobs()

    assert count_succeeded_jobs() == len(fake_service.requests) == 200
    assert Job.objects.filter(BlockingReasons().build_condition(["quota_spent"])).count() == 100
    times = [request.received_at for request in fake_service.requests]
    # Under CPU load, the fake service timestamps some calls late, and so too close to the next ones.
    tolerance_seconds = 0.25 if os.getloadavg()[0] > os.cpu_count() else 0
    assert count_max_calls_in_window(times, 1 - tolerance_seconds) <= 10
    assert count_max_calls_in_window(times, 5) <= 50


def test_no_limit_or_rate_is_exceeded_while_processes_die(apply_manifest, cluster, fake_service):
    # Windows of 5 s, because under CPU load the fake service may timestamp a call 0.1 s late.
    apply_manifest(
        service={"rate": ["100/5s", "200/day"], "concurrency": 6},
        account={"concurrency": 4},
        accounts={"slow": {"concurrency": 3, "rate": "25/5s"}},
    )
    fake_service.request_handler = lambda request: FakeResponse(delay=0.05)
    dispatchers = [cluster.start_dispatcher() for _ in range(2)]
    workers = start_workers(cluster, 4, "--concurrency", "2")
    submit_jobs(200)
    submit_jobs(100, "slow", payload={"path": "/slow"})

    fake_service.wait_for_requests("GET /data", times=40)
    workers[0].kill()
    dispatchers[0].kill()
    wait_until_quota_blocks_remaining_jobs()

    fast_requests, slow_requests = fake_service.get_requests("GET /data"), fake_service.get_requests("GET /slow")
    # The killed worker may have held two reservations, and its jobs may have called without succeeding.
    assert 196 <= count_succeeded_jobs() <= len(fake_service.requests) <= 200
    assert [(quota["rate"], quota["left"]) for quota in PlatformSnapshot().quotas] == [("200/day", 0)]
    assert count_max_calls_in_window([request.received_at for request in fast_requests + slow_requests], 5) <= 100
    assert count_max_calls_in_window([request.received_at for request in slow_requests], 5) <= 25
    assert fake_service.get_max_concurrency() <= 6
    assert fake_service.get_max_concurrency(fast_requests) <= 4
    assert fake_service.get_max_concurrency(slow_requests) <= 3


def test_a_service_that_is_down_gets_only_the_threshold_and_the_probes(apply_manifest, cluster, fake_service):
    apply_manifest(service={"breaker": {"failures": 5, "cooldown": 0.5}}, account={"concurrency": 4})
    fake_service.request_handler = lambda request: FakeResponse(503)
    for _ in range(2):
        cluster.start_dispatcher()
    start_workers(cluster, 2)
    submit_jobs(100)

    breaker = wait_until(Breaker.objects.filter(cooldown__gte=4).first)
    call_count = len(fake_service.requests)
    probe_count = int(Breaker.objects.get(pk=breaker.pk).cooldown / 0.5).bit_length()
    fake_service.request_handler = None

    assert call_count <= 3 + 5 + probe_count
    wait_until(lambda: count_succeeded_jobs() == 100, timeout=90)


def test_a_crash_in_a_slow_send_keeps_the_slot_until_the_effect_has_settled(apply_manifest, cluster, fake_service):
    apply_manifest()
    original_processes = [cluster.start_dispatcher(), cluster.start_worker()]
    release = fake_service.block_responses("POST /orders")
    payload = {"timeout": 5, "settle": 2}
    jobs = [bots.order.delay(payload, account="acme-shop", key=str(number)) for number in range(20)]
    fake_service.wait_for_requests("POST /orders")
    effect = Effect.objects.get()

    for process in original_processes:
        process.kill()
    release.set()
    cluster.start_dispatcher()
    cluster.start_worker()

    assert len({job.get(timeout=60)["id"] for job in jobs}) == len(fake_service.orders) == 20
    assert fake_service.get_max_concurrency() == 1
    # The crashed job may end sooner, by reconciling. No other job starts until it ends or its effect settles.
    crashed_job = Job.objects.get(pk=effect.job_id)
    next_start = min(job.history.earliest("started_at").started_at for job in Job.objects.exclude(pk=crashed_job.pk))
    assert next_start >= min(effect.settles_at, crashed_job.ended_at)


def test_jobs_run_only_on_their_queues_workers_and_follow_a_queue_change(apply_manifest, cluster, fake_service):
    phone_accounts = {name: {"queue": "phone"} for name in ("first", "second")}
    apply_manifest(accounts=phone_accounts)
    cluster.start_dispatcher()
    general_worker = cluster.start_worker()
    phone_jobs = submit_jobs(2, "first", payload={"path": "/tap"}) + submit_jobs(2, "second", payload={"path": "/tap"})

    def wait_for_worker_pid(job):
        job.get(timeout=45)
        return int(Job.objects.get(pk=job.id).worker.partition("-")[0])

    apply_manifest(accounts=phone_accounts | {"new": {"queue": "own"}})
    assert wait_for_worker_pid(submit_jobs(1, "new")[0]) == general_worker.popen.pid
    assert {get_blocking_reason(job) for job in phone_jobs} == {"no_worker"}

    fake_service.request_handler = lambda request: FakeResponse(delay=0.05)
    phone_worker = cluster.start_worker("--queue", "phone", "--concurrency", "1", pool="prefork")
    assert {wait_for_worker_pid(job) for job in phone_jobs} == {phone_worker.popen.pid}
    assert fake_service.get_max_concurrency(fake_service.get_requests("GET /tap")) == 1

    phone_worker.suspend_process_tree()
    rerouted_jobs = submit_jobs(3, "first")
    wait_until(
        lambda: Job.objects.exclude(offer_token=None).exists() or get_blocking_reason(rerouted_jobs[0]) == "no_worker"
    )
    apply_manifest(accounts=phone_accounts | {"new": {"queue": "own"}, "first": {}})
    assert {wait_for_worker_pid(job) for job in rerouted_jobs} == {general_worker.popen.pid}

    general_worker.stop()
    dedicated_worker = cluster.start_worker("--account", "new")
    shared_job, dedicated_job = submit_jobs() + submit_jobs(1, "new")
    assert wait_for_worker_pid(dedicated_job) == dedicated_worker.popen.pid
    assert get_blocking_reason(shared_job) == "no_worker"
