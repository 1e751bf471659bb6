"""Times are parsed and printed in UTC, whatever zone a host project gives Django or its database connection."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from accounts.models import Authorization, Secret, Token
from botplatform import NotAuthorized
from jobs import schedules
from jobs.models import Job, Restore, ScheduleRun
from jobs.queries import job_counts
from tests.support import bots

TIMESTAMP = datetime(2026, 1, 8, 9, 17, tzinfo=UTC)


@pytest.fixture(params=["TIME_ZONE", "DATABASES"], autouse=True)
def host_time_zone(request, settings, transactional_db):
    """The offset has odd minutes, so that a local time is never mistaken for the time in UTC."""
    settings.TIME_ZONE = "Asia/Kathmandu"
    if request.param == "DATABASES":
        set_connection_time_zone("Asia/Kathmandu")
        request.addfinalizer(lambda: set_connection_time_zone(None))


def set_connection_time_zone(name):
    connection.close()
    connection.settings_dict["TIME_ZONE"] = name
    for cached_property in ("timezone", "timezone_name"):
        vars(connection).pop(cached_property, None)


def test_since_is_in_utc(apply_manifest, run_management_command, client, make_user):
    apply_manifest()
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    Job.objects.update(created_at=TIMESTAMP)
    client.force_login(make_user("operator"))

    for since, job_count in (("2026-01-08T09:00", 1), ("2026-01-08T09:30", 0), ("2026-01-08T09:30+01:00", 1)):
        assert len(json.loads(run_management_command("job", "list", "--since", since, "--json"))) == job_count
        assert (job.id in client.get("/admin/jobs/job/", {"since": since}).text) == bool(job_count)
    run_management_command("after_restore", "--since", "2026-01-08T09:17")
    assert Restore.objects.get().since == TIMESTAMP


def test_the_console_prints_utc(sample_customers, client, make_user):
    acme = sample_customers.acme
    schedules.run_now(acme.schedule, actor="test")
    Job.objects.update(created_at=TIMESTAMP, changed_at=TIMESTAMP)
    ScheduleRun.objects.update(due_at=TIMESTAMP)
    Secret.objects.update(changed_at=TIMESTAMP)
    Token.objects.update(created_at=TIMESTAMP)
    Authorization.objects.update(expires=TIMESTAMP)
    client.force_login(make_user(is_superuser=True))

    paths = [
        "jobs/job/",
        f"jobs/job/{acme.review.id}/change/",
        f"jobs/schedule/{acme.schedule.pk}/change/",
        f"accounts/account/{acme.account.pk}/change/",
        "accounts/token/",
        "accounts/authorization/",
    ]
    pages = {path: client.get(f"/admin/{path}").text for path in paths}
    assert [
        path for path, page in pages.items() if "9:17" not in page or re.search(r"15:02(:00(?!\+)| UTC)|3:02 p", page)
    ] == []


def test_the_dashboard_prints_utc(apply_manifest, client, make_user):
    apply_manifest()
    bots.fetch.delay({}, account="acme-shop", key="1")
    job_counts.refresh_counts()
    client.force_login(make_user(is_superuser=True))
    before = datetime.now(UTC)
    page = client.get("/admin/").text
    last_minutes = {f"{before + timedelta(minutes=offset):%H:%M}" for offset in range(-1, 2)}

    assert re.search(r"Updated (\d\d:\d\d)", page)[1] in last_minutes
    chart_labels = re.findall(r'(?:"|&quot;)(\d\d:\d\d)(?:"|&quot;)', page)
    assert any(label[:2] == minute[:2] for minute in last_minutes for label in chart_labels[-1:])


def test_messages_print_utc(apply_manifest):
    apply_manifest(authorization={"expires": "2026-01-08T09:17"})
    with pytest.raises(NotAuthorized, match="expired at 2026-01-08 09:17 UTC"):
        bots.fetch.delay({}, account="acme-shop", key="1")
