"""Which jobs the dispatcher offers, and the blocking reason reported for the others."""

from datetime import timedelta

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from accounts import pausing
from accounts.models import Account, Customer, Platform, Service
from audit.models import Event
from jobs.dispatch import retry_slow_start
from jobs.dispatch.dispatcher import Dispatcher
from jobs.models import Job
from jobs.queries.blocking_reasons import BlockingReasons
from tests.support import bots, engine
from tests.support.dispatcher import (
    add_worker,
    count_by_account,
    dispatch_jobs,
    get_blocking_reason,
    run_offered_jobs,
    submit_jobs,
)
from tests.support.fake_service import FakeResponse

HIGH_CONCURRENCY = {"concurrency": 100}
CONCURRENCY_TWO = {"concurrency": 2}


@pytest.mark.parametrize(
    ("tables", "expected_reason"),
    [
        ({"account": CONCURRENCY_TWO}, "account_concurrency"),
        ({"service": CONCURRENCY_TWO}, "service_concurrency"),
        ({"customers": {"acme": CONCURRENCY_TWO}}, "customer_concurrency"),
        ({"platform": CONCURRENCY_TWO}, "platform_concurrency"),
    ],
)
def test_each_concurrency_limit_applies_across_dispatchers_and_is_reported(apply_manifest, tables, expected_reason):
    apply_manifest(**{"account": HIGH_CONCURRENCY} | tables)
    add_worker()
    jobs = submit_jobs(5)

    assert len(dispatch_jobs()) == len(dispatch_jobs()) == 2

    assert [get_blocking_reason(job) for job in jobs] == ["awaiting_worker"] * 2 + [expected_reason] * 3
    assert Job.objects.filter(BlockingReasons().build_condition([expected_reason])).count() == 3


def test_a_lowered_limit_takes_effect_in_a_running_dispatcher(apply_manifest):
    apply_manifest(account={"concurrency": 3})
    add_worker()
    submit_jobs(9)
    dispatcher = Dispatcher()
    offered = dispatch_jobs(dispatcher)

    apply_manifest(account={"concurrency": 1})
    run_offered_jobs(offered)

    assert (len(offered), len(dispatch_jobs(dispatcher))) == (3, 1)


def test_customers_get_equal_slots_regardless_of_account_count(apply_manifest):
    account_tables = {f"big-{number}": HIGH_CONCURRENCY | {"customer": "big"} for number in range(3)}
    apply_manifest(account=HIGH_CONCURRENCY, accounts=account_tables, customers={"big": {}})
    add_worker(slots=12)
    for account in [*account_tables, "acme-shop"]:
        submit_jobs(20, account)

    assert count_by_account(dispatch_jobs()) == {"acme-shop": 6, **dict.fromkeys(account_tables, 2)}


def test_an_accounts_jobs_run_by_priority_then_submission_order(apply_manifest, fake_service):
    apply_manifest()
    add_worker()
    low, normal, urgent, later = submit_jobs(priority=-1), submit_jobs(2), submit_jobs(2, priority=5), submit_jobs()

    while offered := dispatch_jobs():
        run_offered_jobs(offered)

    assert [request.query["job"] for request in fake_service.requests] == [
        job.id for job in urgent + normal + later + low
    ]


@pytest.mark.parametrize("model", [Account, Service, Customer, Platform])
def test_a_pause_blocks_an_already_offered_job_until_resume(apply_manifest, fake_service, model):
    apply_manifest()
    add_worker()
    (job,) = submit_jobs()
    dispatcher, scope_type = Dispatcher(), model.__name__.lower()
    offered = dispatch_jobs(dispatcher)

    pausing.pause_scope(model.objects.get(), actor="ops")
    run_offered_jobs(offered)

    assert not dispatch_jobs(dispatcher) and not fake_service.requests
    assert (get_blocking_reason(job), engine.load_job_row(job).attempts) == (f"{scope_type}_paused", 0)
    pausing.resume_scope(model.objects.get(), actor="ops")
    run_offered_jobs(dispatch_jobs(dispatcher))
    assert job.state == "succeeded"
    assert {event.action for event in Event.objects.filter(actor="ops")} == {
        f"{scope_type}.paused",
        f"{scope_type}.resumed",
    }


def test_blocked_jobs_do_not_starve_a_ready_job(apply_manifest, fake_service):
    apply_manifest(accounts={"paused": {}, "phone": {"queue": "phones"}})
    add_worker(slots=1)
    pausing.pause_scope(Account.objects.get(name="paused"), actor="ops")
    submit_jobs(1000, "paused")
    (unserved,) = submit_jobs(1, "phone")
    (scheduled,) = submit_jobs(run_at=timezone.now() + timedelta(hours=1))
    fake_service.enqueue_responses("POST /orders", FakeResponse(drop=True))
    uncertain = bots.order.delay({"can_reconcile": False}, account="acme-shop", key="uncertain")
    assert engine.run_attempt(uncertain) == "review"
    engine.advance_time(5)

    (new,) = submit_jobs()

    assert [str(job.pk) for job in dispatch_jobs()] == [new.id]
    assert [get_blocking_reason(job) for job in (unserved, scheduled, uncertain)] == [
        "no_worker",
        "scheduled",
        "uncertain_effect",
    ]


def test_an_offer_is_rerouted_when_its_account_changes_queue(apply_manifest):
    apply_manifest()
    add_worker()
    (job,) = submit_jobs()
    dispatcher = Dispatcher()
    (offered,) = dispatch_jobs(dispatcher)

    apply_manifest(account={"queue": "phones"})
    engine.advance_time(60)
    assert not dispatch_jobs(dispatcher)
    assert get_blocking_reason(job) == "no_worker"

    add_worker("phone", queues=["phones"])
    assert dispatch_jobs(dispatcher) == [offered]
    assert dispatcher.topology.select_queue(offered.account_id, "fetch@1") == "phones"


def test_due_retries_are_released_gradually_and_do_not_delay_a_new_job(apply_manifest, monkeypatch):
    class FakeClock:
        now = 1000.0
        monotonic = staticmethod(lambda: FakeClock.now)

    monkeypatch.setattr(retry_slow_start, "time", FakeClock)
    apply_manifest(account={"concurrency": 500})
    add_worker(slots=500)
    submit_jobs(150)
    Job.objects.update(state="retryable", reason="error")
    (new,) = submit_jobs()
    dispatcher, offer_counts = Dispatcher(), []

    for _ in range(4):
        offer_counts.append(len(dispatch_jobs(dispatcher)))
        Job.objects.exclude(run_at=None).update(ready=True, run_at=None)
        Job.objects.exclude(offer_token=None).update(offer_expires_at=Now() + timedelta(hours=1))
        FakeClock.now += 1.1
        assert engine.load_job_row(new).offer_token

    assert offer_counts == [11, 31, 71, 151]
