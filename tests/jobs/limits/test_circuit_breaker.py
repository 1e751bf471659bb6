"""When a circuit breaker opens, which jobs it blocks, and how it closes."""

import socket

import pytest

from accounts import pausing
from accounts.models import Account, Service
from botplatform import bot
from botplatform.sdk.errors import ServiceUnavailable
from jobs.execution import rate_limiter
from jobs.execution.batch_writer import WriteType
from jobs.execution.lease import Lease
from jobs.lifecycle import sweeps
from jobs.models import Breaker, Job
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import engine
from tests.support.dispatcher import (
    add_worker,
    count_by_account,
    dispatch_jobs,
    get_blocking_reason,
    run_offered_jobs,
    submit_jobs,
)
from tests.support.fake_service import FakeResponse


def is_breaker_open():
    return Breaker.objects.exclude(probe_at=None).exists()


def advance_time_and_sweep(seconds):
    engine.advance_time(seconds)
    sweeps.build_due_job_sweep().run_batch()


@pytest.fixture
def blocked_jobs(apply_manifest, fake_service):
    """Twelve jobs, of which two have opened the breaker."""
    service = {"breaker": {"failures": 2, "cooldown": 200}}
    other_policy = {"services": {"bank": {"base_url": fake_service.url}}, "accounts": {"other": {"service": "bank"}}}
    apply_manifest(service=service, account={"concurrency": 20}, **other_policy)
    add_worker()
    fake_service.request_handler = lambda request: FakeResponse(503)
    jobs = submit_jobs(12)
    assert [engine.run_attempt(job) for job in jobs[:2]] == ["retryable"] * 2
    return jobs


@pytest.mark.parametrize("failure", ["500", "dropped", "timeout", "refused", "own client"])
def test_breaker_opens_after_consecutive_service_failures(apply_manifest, fake_service, failure):
    @bot
    def call_service(ctx, payload: dict):
        if failure == "own client":
            raise ServiceUnavailable
        ctx.http.get("/data", timeout=0.05 if failure == "timeout" else 30)

    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}" if failure == "refused" else fake_service.url
        apply_manifest(service={"base_url": url})
        if failure == "timeout":
            fake_service.block_responses("GET /data", times=5)
        fake_service.request_handler = lambda request: FakeResponse(500, drop=failure == "dropped")

        assert [engine.run_attempt(job) and is_breaker_open() for job in submit_jobs(5, bot="call_service")] == [
            False
        ] * 4 + [True]


def test_breaker_ignores_bot_errors_lost_leases_and_client_errors(apply_manifest, fake_service):
    @bot
    def read_missing_key(ctx, payload: dict):
        return ctx.http.get("/data").json()["missing"]

    apply_manifest(service={"breaker": {"failures": 1}})
    assert engine.run_attempt(submit_jobs(bot="read_missing_key")[0]) == "retryable"
    (lost_job,) = submit_jobs()
    lease = Lease(lost_job.id)
    engine.get_runtime().batch_writer.commit_write(
        WriteType.CLAIM, lease, {"lease": lease.id, "token": engine.offer_job(lost_job)}
    )
    engine.reap_all_leases()
    fake_service.enqueue_responses("GET /data", 404, 409, 401)

    assert [engine.run_attempt(job) for job in submit_jobs(3)] == ["failed", "retryable", "waiting"]
    assert engine.load_job_row(lost_job).reason == "lease_lost"
    assert not is_breaker_open()


def test_a_non_failure_response_resets_the_failure_count(apply_manifest, fake_service):
    apply_manifest(service={"breaker": {"failures": 2}})
    fake_service.enqueue_responses("GET /data", 500, 200, 500, 404, 500, 500)

    assert [engine.run_attempt(job) and is_breaker_open() for job in submit_jobs(6)] == [False] * 5 + [True]


def test_an_open_breaker_blocks_only_the_jobs_of_its_service(blocked_jobs, fake_service):
    submit_jobs(1, "other")

    assert count_by_account(dispatch_jobs()) == {"other": 1}
    assert get_blocking_reason(blocked_jobs[-1]) == "breaker_open"
    assert engine.run_attempt(blocked_jobs[-1]) == "waiting"
    assert (len(fake_service.requests), engine.load_job_row(blocked_jobs[-1]).attempts) == (2, 0)


@pytest.fixture
def unreachable_host(apply_manifest):
    """Three jobs of an account whose own base_url refuses connections. Two have opened its breaker."""
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
        apply_manifest(service={"breaker": {"failures": 2}}, accounts={"dead": {"base_url": f"http://{host}/api"}})
        add_worker()
        jobs = submit_jobs(3, "dead")
        assert [engine.run_attempt(job) for job in jobs[:2]] == ["retryable"] * 2
        yield host, jobs


def test_an_unreachable_base_url_blocks_no_other_account(unreachable_host, fake_service):
    host, jobs = unreachable_host
    (healthy_job,) = submit_jobs()

    run_offered_jobs(dispatch_jobs())

    assert (healthy_job.state, len(fake_service.requests)) == ("succeeded", 1)
    assert get_blocking_reason(jobs[2]) == "breaker_open"
    assert (engine.run_attempt(jobs[2]), engine.load_job_row(jobs[2]).attempts) == ("waiting", 0)
    assert [row["name"] for row in PlatformSnapshot().open_breakers] == [f"shop at {host}"]


@pytest.mark.parametrize("repair", ["resume", "another base_url"])
def test_a_hosts_breaker_closes_when_its_account_is_repaired(unreachable_host, apply_manifest, repair):
    if repair == "resume":
        assert pausing.resume_scope(Account.objects.get(name="dead"), actor="ops")
    else:
        apply_manifest(accounts={"dead": {}})

    assert count_by_account(dispatch_jobs()) == {"dead": 1}
    assert not is_breaker_open()


def test_an_open_breaker_defers_a_running_job(apply_manifest, fake_service, monkeypatch):
    @bot
    def fetch_after_failure(ctx, payload: dict):
        engine.run_attempt(failing_job)
        ctx.http.get("/late")

    monkeypatch.setattr(rate_limiter, "BLOCKED_SCOPES_TTL_SECONDS", 0)
    apply_manifest(service={"breaker": {"failures": 1}})
    fake_service.enqueue_responses("GET /data", 503)
    (failing_job,), (running_job,) = submit_jobs(), submit_jobs(bot="fetch_after_failure")

    assert engine.run_attempt(running_job) == "waiting"
    assert not fake_service.get_requests("GET /late")


def test_a_failed_probe_counts_no_attempt_and_doubles_the_cooldown_up_to_the_maximum(blocked_jobs, fake_service):
    for cooldown in (200, 400, 600, 600):
        advance_time_and_sweep(cooldown - 60)
        assert not dispatch_jobs()
        advance_time_and_sweep(60)
        probes = dispatch_jobs()
        assert len(probes) == len(dispatch_jobs()) == 1
        run_offered_jobs(probes)

    assert len(fake_service.requests) == 2 + 4
    assert sum(job.attempts for job in Job.objects.all()) == 2


def test_slow_start_follows_a_successful_probe(blocked_jobs, fake_service):
    fake_service.request_handler = None
    advance_time_and_sweep(200)
    run_offered_jobs(dispatch_jobs())
    assert not is_breaker_open()

    engine.advance_time(-60)  # Keeps the breaker at the beginning of slow start, even on a slow machine.
    assert len(dispatch_jobs()) == 2
    advance_time_and_sweep(70)
    assert len(dispatch_jobs()) == 11


def test_resume_closes_the_breaker_and_reschedules_a_failed_probe(blocked_jobs, fake_service):
    advance_time_and_sweep(200)
    run_offered_jobs(dispatch_jobs())
    fake_service.request_handler = None

    assert pausing.resume_scope(Service.objects.get(name="shop"), actor="ops")

    advance_time_and_sweep(10)
    run_offered_jobs(dispatch_jobs())
    assert {job.state for job in blocked_jobs} == {"succeeded"}
