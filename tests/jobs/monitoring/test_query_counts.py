from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from botplatform import submit
from jobs.models import Evidence, Restore, Worker
from jobs.monitoring.status import build_status_report
from tests.support import engine


def create_rows(apply_manifest, indexes):
    """Create an account, two jobs, an evidence row, a worker and a detected restore for each index."""
    apply_manifest(accounts={f"account-{index}": {"rate": ["10/day"]} for index in range(indexes.stop)})
    now = timezone.now()
    for index in indexes:
        finished, _ = (submit("fetch", {}, account=f"account-{index}", key=key) for key in "ab")
        engine.run_job(finished)
        Evidence.objects.create(job_id=finished.id, attempt=1, name="page", size=1, path=str(index), stored=True)
        Worker.objects.create(name=str(index), slots=1, queues=["shared"], bots={}, alive_until=now + timedelta(days=1))
        Restore.objects.create(since=now, cause="timeline")


@pytest.mark.parametrize("report", ["status", "dashboard", "metrics"])
def test_query_count_does_not_depend_on_row_count(apply_manifest, client, make_user, settings, report):
    settings.BOTPLATFORM_METRICS_TOKEN = "token"
    client.force_login(make_user("viewer"))

    def build_report():
        if report == "status":
            build_status_report()
        else:
            path = "/admin/" if report == "dashboard" else "/metrics"
            assert client.get(path, headers={"Authorization": "Bearer token"}).status_code == 200

    def count_queries():
        build_report()  # Aggregates the new events and fills the topology cache.
        with CaptureQueriesContext(connection) as queries:
            build_report()
        assert sum('FROM "jobs_restore"' in query["sql"] for query in queries) == 1
        return len(queries)

    create_rows(apply_manifest, range(1))
    initial_query_count = count_queries()
    create_rows(apply_manifest, range(1, 6))
    assert count_queries() == initial_query_count
