"""Every process survives a Redis or PostgreSQL outage, and no job is lost."""

import time
from contextlib import contextmanager
from datetime import timedelta

import psutil
import pytest
from django.db import connection
from django.db.models.functions import Now
from kombu import Connection

from jobs.database.connection import close_connection
from jobs.dispatch.dispatcher import ADVISORY_LOCK_ID
from jobs.models import Attempt, Job
from tests.support import bots, engine, factories
from tests.support.polling import wait_for_state, wait_until
from tests.support.servers import LEASE_SECONDS


def wait_for_success(jobs):
    for job in jobs:
        wait_for_state(job, "succeeded", timeout=90)


@contextmanager
def stop_server(server):
    server.kill()
    try:
        yield
    finally:
        server.start()
        close_connection()


@contextmanager
def freeze_server(server):
    main_process = psutil.Process(server.pid)
    main_process.suspend()
    processes = [main_process, *main_process.children()]
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def test_jobs_succeed_after_redis_restarts_empty(apply_manifest, cluster, fake_service, servers, settings):
    apply_manifest(account={"concurrency": 10})
    processes = [
        cluster.start_dispatcher(),
        cluster.start_worker("--concurrency", "4"),
        cluster.start_worker("--concurrency", "1", pool="prefork"),
    ]
    release = fake_service.block_responses("GET /quote", times=5)
    jobs = factories.submit_empty_jobs(bots.order, 10)
    fake_service.wait_for_requests("GET /quote", times=5)

    with stop_server(servers.redis):
        release.set()
        jobs = [bots.order.delay({}, account="acme-shop", key=key) for key in range(60)]
        wait_until(lambda: processes[0].find_log_events("redis_unavailable"))
    for order_count in (5, 15, 25):
        wait_until(lambda: len(fake_service.orders) >= order_count)  # noqa: B023
        with Connection(settings.BOTPLATFORM_REDIS_URL) as broker:
            broker.default_channel.client.client_kill_filter(_type="normal", skipme=True)

    wait_for_success(jobs)
    assert len(fake_service.orders) == 60
    assert_all_slots_usable(fake_service, slots=5)
    assert all(process.is_running for process in processes)


def test_jobs_succeed_after_redis_freezes(apply_manifest, cluster, fake_service, servers):
    apply_manifest(account={"concurrency": 10})
    processes = [cluster.start_dispatcher(), cluster.start_worker("--concurrency", "3")]
    bots.order.delay({}, account="acme-shop", key="before").get(timeout=45)

    with freeze_server(servers.redis):
        jobs = factories.submit_empty_jobs(bots.order, 10)
        wait_until(lambda: processes[0].find_log_events("redis_unavailable"))

    wait_for_success(jobs)
    assert (len(fake_service.orders), all(process.is_running for process in processes)) == (11, True)


def test_a_worker_stops_while_redis_is_frozen(apply_manifest, cluster, fake_service, servers):
    apply_manifest()
    cluster.start_dispatcher()
    worker = cluster.start_worker()
    release = fake_service.block_responses("GET /data")
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    fake_service.wait_for_requests("GET /data")

    with freeze_server(servers.redis):
        time.sleep(3)  # Long enough for a Celery heartbeat to occur during the outage.
        release.set()
        assert worker.stop() == 0
    assert job.state == "succeeded"


def assert_all_slots_usable(fake_service, slots):
    release = fake_service.block_responses("GET /data", times=slots)
    factories.submit_empty_jobs(bots.fetch, slots)
    fake_service.wait_for_requests("GET /data", times=slots)
    release.set()


@pytest.mark.parametrize("outage", [stop_server, freeze_server])
def test_running_jobs_survive_a_postgresql_outage_of_two_lease_periods(
    apply_manifest, cluster, fake_service, servers, outage
):
    apply_manifest(account={"concurrency": 20})
    processes = [cluster.start_dispatcher(), cluster.start_worker()]
    release_during_outage, release_after_outage = (
        fake_service.block_responses("GET /quote", times=10),
        fake_service.block_responses("GET /quote", times=10),
    )
    jobs = factories.submit_empty_jobs(bots.order, 20)
    fake_service.wait_for_requests("GET /quote", times=20)

    with outage(servers.postgres):
        release_during_outage.set()
        time.sleep(2 * LEASE_SECONDS)  # The outage's duration.
    wait_for_success([bots.fetch.delay({}, account="acme-shop", key="afterwards")])
    release_after_outage.set()

    wait_for_success(jobs)
    assert (len(fake_service.orders), Attempt.objects.exclude(state="succeeded").count()) == (20, 0)
    assert all(process.is_running for process in processes)


def test_processes_that_start_while_postgresql_is_down_wait_for_it(apply_manifest, cluster, fake_service, servers):
    apply_manifest()
    job = bots.order.delay({}, account="acme-shop", key="1")

    with stop_server(servers.postgres):
        processes = [cluster.start_dispatcher(), cluster.start("worker")]
        wait_until(lambda: all("Waiting for the database" in process.output_path.read_text() for process in processes))

    wait_for_success([job])
    assert (len(fake_service.orders), all(process.is_running for process in processes)) == (1, True)


@pytest.mark.parametrize("error_condition", ["disk_full", "read_only_sql_transaction"])
def test_a_database_that_cannot_write_loses_nothing(apply_manifest, cluster, fake_service, error_condition):
    apply_manifest()
    processes = [cluster.start_dispatcher(), cluster.start_worker()]
    release = fake_service.block_responses("POST /orders")
    job = bots.order.delay({"can_reconcile": False, "timeout": 30}, account="acme-shop", key="1")
    fake_service.wait_for_requests("POST /orders")

    # No statement locks both tables, as dropping the function would: that can deadlock with the dispatcher.
    function_template = (
        "CREATE OR REPLACE FUNCTION fail_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {}; END $$"
    )
    with connection.cursor() as cursor:
        cursor.execute(function_template.format(f"RAISE {error_condition}"))
        for table in ("jobs_job", "jobs_effect"):
            cursor.execute(
                f"CREATE TRIGGER fail_write BEFORE UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION fail_write()"
            )
        release.set()
        wait_until(lambda: Job.objects.filter(lease_expires_at__lt=Now() - timedelta(seconds=1)).exists())
        cursor.execute(function_template.format("RETURN NEW"))

    wait_for_success([job])
    assert (len(fake_service.orders), engine.load_job_row(job).execution_count) == (1, 1)
    assert all(process.is_running for process in processes)


def test_a_dispatcher_frozen_with_the_lock_does_not_block_another(apply_manifest, cluster, fake_service):
    apply_manifest()
    cluster.start_worker()

    def count_advisory_locks(granted):
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted = %s", [granted])
            return cursor.fetchone()[0]

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK_ID])
        first = cluster.start_dispatcher()
        wait_until(lambda: count_advisory_locks(granted=False))
        first.suspend_process_tree()
        cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK_ID])
    assert count_advisory_locks(granted=True)
    cluster.start_dispatcher()

    wait_for_success(factories.submit_empty_jobs(bots.order, 2))
    cluster.processes[-1].kill()
    first.resume_process_tree()
    wait_for_success(factories.submit_empty_jobs(bots.order, 4))
    assert len(fake_service.orders) == 4


def test_a_worker_frozen_during_writes_holds_no_job_lock(apply_manifest, cluster, fake_service):
    apply_manifest(account={"concurrency": 8})
    cluster.start_dispatcher()
    first = cluster.start_worker()
    jobs = [
        bots.many_orders.delay({"count": 25, "timeout": 3, "settle": 1}, account="acme-shop", key=n) for n in range(8)
    ]
    wait_until(lambda: len(fake_service.orders) > 20)

    first.suspend_process_tree()
    cluster.start_worker()

    wait_for_success(jobs)
    assert len({order["ref"] for order in fake_service.orders}) == len(fake_service.orders) == 200


def test_a_worker_restarts_a_stalled_consumer(apply_manifest, cluster, settings):
    apply_manifest()
    cluster.start_dispatcher()
    worker = cluster.start_worker(BOTPLATFORM_BOTS="tests.support.bots,tests.integration.stalled_consumer")

    wait_for_success([bots.fetch.delay({}, account="acme-shop", key="1")])
    assert worker.find_log_events("consumer_restarted") and worker.is_running
