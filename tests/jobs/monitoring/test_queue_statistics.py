from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from accounts import pausing
from accounts.models import Account
from botplatform import submit, submit_many
from jobs.lifecycle import sweeps
from jobs.limits import rate_limits
from jobs.models import Job, Reason, Worker
from jobs.monitoring.snapshot import PlatformSnapshot

TOMORROW = timezone.now() + timedelta(days=1)


def create_backlog(age_seconds, workers=2, running=8):
    """Create 100 jobs, and workers with four slots each."""
    jobs = submit_many("fetch", [{"payload": {}, "account": "acme-shop", "key": str(key)} for key in range(100)])
    Job.objects.update(changed_at=F("changed_at") - timedelta(seconds=age_seconds))
    for number in range(workers):
        Worker.objects.create(name=f"w{number}", slots=4, queues=["shared"], bots={"fetch@1": {}}, alive_until=TOMORROW)
    for index, job in enumerate(jobs[:running]):
        lease = {"lease_id": job.id, "lease_expires_at": TOMORROW, "slot_until": TOMORROW, "worker": f"w{index // 4}"}
        Job.objects.filter(pk=job.id).update(state="running", ready=False, **lease)


def get_recommendation():
    (queue,) = PlatformSnapshot().queues
    return queue.add_workers, queue.limited_by


@pytest.mark.parametrize(
    ("concurrency", "backlog_options", "expected"),
    [
        (100, {"age_seconds": 0}, (0, "")),
        (100, {"age_seconds": 3000}, (2, "")),
        (10, {"age_seconds": 3000}, (1, "")),
        (8, {"age_seconds": 3000}, (0, "account_concurrency")),
        (100, {"age_seconds": 3000, "running": 0}, (0, "not_delivered")),
        (100, {"age_seconds": 3000, "running": 0, "workers": 0}, (1, "")),
    ],
)
def test_workers_are_recommended_only_when_they_would_reduce_the_delay(
    apply_manifest, settings, concurrency, backlog_options, expected
):
    settings.BOTPLATFORM_TARGET_DELAY_SECONDS = 300
    apply_manifest(account={"concurrency": concurrency})
    create_backlog(**backlog_options)
    assert get_recommendation() == expected


def test_a_queue_with_a_recent_start_is_not_stalled_despite_free_slots(apply_manifest):
    apply_manifest(account={"concurrency": 100})
    create_backlog(3000, running=1)
    assert get_recommendation() == (0, "not_delivered")

    Job.objects.filter(state="running").update(changed_at=timezone.now())

    assert get_recommendation() == (2, "")


def test_an_exhausted_quota_is_reported_and_a_pause_is_not_a_delay(apply_manifest):
    apply_manifest(account={"concurrency": 100})
    create_backlog(age_seconds=3000)
    account = Account.objects.get()
    rate_limits.throttle_scope(f"account:{account.pk}", Reason.QUOTA_SPENT, 600)
    assert get_recommendation() == (0, "quota_spent")
    pausing.pause_scope(account, actor="test")
    assert get_recommendation() == (0, "")


def test_queue_age_of_a_scheduled_job_counts_from_run_at(apply_manifest):
    apply_manifest()
    submit("fetch", {}, account="acme-shop", key="a", run_at=TOMORROW)
    Job.objects.update(changed_at=timezone.now() - timedelta(days=1), run_at=timezone.now() - timedelta(minutes=1))
    sweeps.build_due_job_sweep().run_batch()
    assert 60 <= PlatformSnapshot().queues[0].age_seconds < 600
