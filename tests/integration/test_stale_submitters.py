"""A web process or a dispatcher that has older code than the workers."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts import api_tokens
from accounts.models import Customer
from botplatform import bot, get_job
from jobs import schedules
from jobs.models import Job, Schedule, ScheduleRun, Worker
from jobs.queries import newest_version
from tests.support.polling import wait_until

NEW_CODE = """
from pydantic import BaseModel
from botplatform import bot

class Order(BaseModel):
    sku: str

bot(name="same_schema", version=1)(lambda ctx, payload: 1)
bot(name="same_schema", version=3, max_attempts=9)(lambda ctx, payload: 3)

@bot(name="changed_schema", version=2)
def changed_schema(ctx, order: Order):
    return 2
"""
START = datetime(2025, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
def post_job(apply_manifest, client, monkeypatch):
    """This process, which serves the API and fires schedules, has only version 1 of each bot."""
    monkeypatch.setattr(newest_version, "WORKER_CACHE_SECONDS", 0)
    names = ("same_schema", "changed_schema")
    for name in names:
        bot(name=name)(lambda ctx, payload: 1)
    apply_manifest(schedules={name: {"bot": name, "account": "acme-shop", "cron": "0 * * * *"} for name in names})
    headers = {"Authorization": f"Bearer {api_tokens.create_token(Customer.objects.get(), actor='test')}"}

    def post_request(name, key):
        body = {"bot": name, "account": "acme-shop", "key": key, "payload": {"sku": "A1"}}
        return client.post("/api/jobs", body, content_type="application/json", headers=headers)

    return post_request


@pytest.fixture
def new_worker(post_job, cluster, tmp_path):
    (tmp_path / "new_code.py").write_text(NEW_CODE)
    return cluster.start_worker(BOTPLATFORM_BOTS="new_code", PYTHONPATH=str(tmp_path))


def get_version(response):
    assert response.status_code == 201, response.text
    return Job.objects.get(pk=response.json()["id"]).version


def test_the_api_the_console_and_schedules_use_the_workers_version(post_job, new_worker, cluster, client, make_user):
    assert get_version(post_job("same_schema", "api")) == 3
    client.force_login(make_user(is_superuser=True))
    form = {"bot": "same_schema", "account": "acme-shop", "key_column": "key"}
    client.post("/admin/jobs/job/upload/", form | {"file": SimpleUploadedFile("jobs.csv", b"key,sku\nconsole,A1\n")})
    schedules.run_now(Schedule.objects.get(bot="same_schema"), actor="test")
    Schedule.objects.update(enabled=False)
    cluster.start_dispatcher()

    assert [(get_job(job.pk).get(timeout=45), job.max_attempts) for job in Job.objects.all()] == [(3, 9)] * 3


def test_a_version_with_another_schema_is_rejected_until_the_process_restarts(post_job, new_worker):
    response = post_job("changed_schema", "1")
    assert (response.status_code, Job.objects.count()) == (503, 0)
    assert "version 2" in response.json()["detail"] and "Restart" in response.json()["detail"]

    Schedule.objects.filter(bot="changed_schema").update(created_at=START - timedelta(minutes=1))
    schedules.fire_due_schedules(START + timedelta(minutes=1))
    assert not ScheduleRun.objects.exists()
    schedules.fire_due_schedules(START + timedelta(minutes=30))
    run = ScheduleRun.objects.get()
    assert (run.due_at, run.outcome, "Restart" in run.detail) == (START, "refused", True)

    schedules.fire_due_schedules(START + timedelta(minutes=61))
    bot(name="changed_schema", version=2)(lambda ctx, payload: 2)
    schedules.fire_due_schedules(START + timedelta(minutes=62))
    assert (ScheduleRun.objects.latest("due_at").outcome, Job.objects.get().version) == ("submitted", 2)


def test_a_rolling_deploy_and_a_rollback_use_the_version_that_every_worker_has(post_job, new_worker):
    old_bots = {f"{name}@1": {"timeout": 300, "batch": 1} for name in ("same_schema", "changed_schema")}
    alive_until = datetime.now(UTC) + timedelta(hours=1)
    Worker.objects.create(name="old", slots=1, queues=["shared"], bots=old_bots, alive_until=alive_until)
    assert [get_version(post_job(name, "mixed")) for name in ("same_schema", "changed_schema")] == [1, 1]

    Worker.objects.filter(name="old").update(draining=True)
    assert get_version(post_job("same_schema", "deployed")) == 3

    new_worker.stop()
    wait_until(lambda: not Worker.objects.filter_serving().exists())
    assert get_version(post_job("same_schema", "rolled back")) == 1


def test_the_workers_versions_are_cached_between_submissions(post_job, monkeypatch, django_assert_num_queries):
    post_job("same_schema", "first")
    monkeypatch.setattr(newest_version, "WORKER_CACHE_SECONDS", 3600)
    with django_assert_num_queries(0):
        assert newest_version.find_newest_definition("same_schema").version == 1
