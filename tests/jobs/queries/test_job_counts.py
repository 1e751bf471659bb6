import json
import threading
from collections import Counter

import pytest
from django.db import connection, transaction

from botplatform import submit, submit_many
from jobs.models import UnprocessedEventRange
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.queries import job_counts
from tests.support import engine
from tests.support.polling import wait_until


def submit_fetch(key, **options):
    return submit("fetch", {}, account="acme-shop", key=key, **options)


def get_state_counts():
    snapshot = PlatformSnapshot()
    assert snapshot.counts_are_current
    return +Counter(snapshot.state_counts)


def test_counts_follow_every_change_of_state(apply_manifest):
    apply_manifest()
    succeeded, cancelled, _ = submit_fetch("a"), submit_fetch("b"), submit_fetch("c")
    assert get_state_counts() == {"queued": 3}
    engine.run_job(succeeded)
    cancelled.cancel()
    assert get_state_counts() == {"queued": 1, "succeeded": 1, "cancelled": 1}


def test_a_job_that_commits_after_a_later_one_is_counted(apply_manifest):
    apply_manifest()
    submitted, may_commit = threading.Event(), threading.Event()

    def submit_slowly():
        with transaction.atomic():
            submit_fetch("slow")
            submitted.set()
            may_commit.wait()
        connection.close()

    thread = threading.Thread(target=submit_slowly)
    thread.start()
    try:
        submitted.wait()
        submit_fetch("quick")
        for _ in range(3):
            job_counts.aggregate_events()
        assert get_state_counts() == {"queued": 1}
    finally:
        may_commit.set()
        thread.join()
    assert get_state_counts() == {"queued": 2}


def test_gaps_from_rolled_back_events_are_deleted(apply_manifest):
    apply_manifest()
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        submit_fetch("undone")
        raise ZeroDivisionError
    submit_fetch("kept")
    assert get_state_counts() == {"queued": 1}
    wait_until(lambda: job_counts.aggregate_events() == 0 and UnprocessedEventRange.objects.count() == 1)


def test_counts_are_exact_while_aggregation_lags(apply_manifest, monkeypatch):
    apply_manifest()
    monkeypatch.setattr(job_counts, "EVENT_BATCH_SIZE", 4)
    submit_many("fetch", [{"payload": {}, "account": "acme-shop", "key": str(key)} for key in range(20)])
    job_counts.aggregate_events()
    lagging_snapshot = PlatformSnapshot()
    assert (lagging_snapshot.counts_are_current, lagging_snapshot.state_counts["queued"]) == (False, 20)
    wait_until(lambda: job_counts.aggregate_events() == 0)
    assert get_state_counts() == {"queued": 20}


def test_status_reports_with_redis_down(apply_manifest, cluster, tmp_path):
    apply_manifest(account={"rate": ["10/day"]})
    engine.run_job(submit_fetch("a"))
    submit_fetch("b")
    unreachable_redis = {"REDIS_URL": f"unix://{tmp_path}/none"}

    as_json, as_text = (
        cluster.run_command("status", "--json", **unreachable_redis),
        cluster.run_command("status", **unreachable_redis),
    )

    assert (as_json.returncode, as_text.returncode) == (0, 0), as_json.stderr + as_text.stderr
    status = json.loads(as_json.stdout)
    assert +Counter(status["states"]) == {"queued": 1, "succeeded": 1}
    assert status["queues_without_worker"] == ["shared"]
    assert [(quota["name"], quota["left"]) for quota in status["quotas"]] == [("acme-shop", 9)]
    assert "No dispatcher is running" in as_text.stdout
