"""Each wrapper's result type matches the JSON that its SQL function returns."""

import uuid
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from jobs.database import functions
from jobs.models import Job
from tests.support import bots, engine


@pytest.fixture
def job(apply_manifest):
    apply_manifest()
    handle = bots.fetch.delay({}, account="acme-shop", key="1")
    return Job.objects.get(pk=handle.id)


def test_a_ready_job_is_listed_offered_and_withdrawn(job):
    job_id = str(job.pk)
    assert functions.read_job_status(job_id).ready_account_id == job.account_id
    assert functions.read_job_status(str(uuid.uuid4())) is None
    assert functions.list_ready_accounts([(0, None)]) == [job.account_id]
    (oldest,) = functions.list_oldest_ready()
    assert (oldest.account_id, oldest.bot, oldest.is_offered) == (job.account_id, "fetch", False)

    (offer,) = functions.offer_jobs({job.account_id: 5}, [], 0)

    assert (offer.job_id, offer.bot_label, offer.number, offer.is_retry) == (job_id, "fetch@1", 1, False)
    assert functions.republish_offers(8) == [offer._replace(number=2)]
    assert functions.get_slot_usage(0).slots == [[job.account_id, None, 1, 1, None]]
    functions.withdraw_offers({job_id: 0})
    assert not functions.read_job_status(job_id).is_offered


def test_a_reservation_reports_the_limiting_scope_and_a_lost_lease(job):
    lease_id = str(uuid.uuid4())
    Job.objects.update(state="running", ready=False, lease_id=lease_id, lease_expires_at=timezone.now())
    limits = [{"scope": "account:1", "gap": 100, "quotas": [[2, 86400]]}]

    def reserve_call(lease_id, max_wait_seconds):
        return functions.reserve_calls(str(job.pk), lease_id, limits, 1, 1, max_wait_seconds, should_reserve=True)

    reservations = [reserve_call(lease_id, max_wait_seconds) for max_wait_seconds in (0, 0, 200, 1000)]

    assert [(reservation.is_reserved, reservation.is_quota) for reservation in reservations] == [
        (True, False),
        (False, False),
        (True, False),
        (False, True),
    ]
    assert (reservations[1].scope, 50 < reservations[1].wait_seconds <= 100) == ("account:1", True)
    assert reserve_call(str(uuid.uuid4()), 0) is None
    assert functions.list_blocked_scopes() == {}


def test_an_ended_job_is_aggregated_locked_and_purged(apply_manifest):
    apply_manifest()
    handle = bots.fetch.delay({}, account="acme-shop", key="1")
    assert engine.run_job(handle) == "succeeded"
    job, now = engine.load_job_row(handle), timezone.now()

    assert functions.count_unprocessed_events(1000) == functions.aggregate_events(1000) > 0
    functions.sample_queue_age([{"account": job.account_id, "bot": job.bot, "age": 2.0}])
    functions.coarsen_activity(now - timedelta(days=1))
    with transaction.atomic():
        locked = functions.lock_ended_jobs(job.authorization_id, None, None, now, 10)
        assert locked.job_ids == [handle.id]
        assert functions.lock_ended_jobs(job.authorization_id, None, locked.last_ended_at, now, 10) == locked
        assert functions.purge_jobs("test", "job.purged", {}, locked.job_ids) == 1
    assert functions.read_job_status(handle.id).is_purged
