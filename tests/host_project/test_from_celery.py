"""The examples of docs/from-celery.md, put into a project that has its own Celery app and worker."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest
from django.db import connection

import botplatform
from botplatform import ConfigurationError, InvalidPayload
from botplatform.config import host_project
from botplatform.local.processes import kill_process_trees
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_until

ROOT = Path(__file__).parents[2]
GUIDE_FILES = dict(re.findall(r"```\w+\n# ([\w/.]+)\n(.*?)```", (ROOT / "docs/from-celery.md").read_text(), re.DOTALL))
PLATFORM_APP_LINES = "".join(f'    "{name}",\n' for name in host_project.REQUIRED_APPS)
MODELS_SOURCE = """
from django.db import models

class Invoice(models.Model):
    number = models.TextField()
    total = models.DecimalField(max_digits=9, decimal_places=2)
    receipt = models.TextField(default="")
    is_mailed = models.BooleanField(default=False)
"""
CUT_OVER_SCRIPT = """
from django.test import Client
from billing import tasks
from billing.models import Invoice

for number in ("filed", "queued"):
    invoice = Invoice.objects.create(number=number, total=1)
    tasks.send_invoice.delay(invoice.pk)
    tasks.send_invoice.delay(invoice.pk)
assert Client().post("/issue", {"number": "new", "total": "1"}).status_code == 200
"""
EXTRA_TESTS_SOURCE = """
import pytest
from django.db import transaction

@botplatform.bot
def count(ctx, payload: dict):
    return ctx.step("count", transaction.atomic(Invoice.objects.count))

@botplatform.bot
@transaction.atomic
def all_in_one_transaction(ctx, payload: dict):
    ctx.step("write", lambda: Invoice.objects.create(number="F-2", total=1).pk)

@pytest.mark.parametrize("repetition", [1, 2])
def test_tables_can_be_emptied_between_tests(transactional_db, client, monkeypatch, run_bot, repetition):
    test_the_view_submits_a_job(None, client, monkeypatch)
    assert run_bot(count, {}).result == 1

def test_a_step_inside_a_transaction_is_rejected(db, run_bot):
    run = run_bot(all_in_one_transaction, {})
    assert (run.reason, "inside transaction.atomic()" in run.detail) == ("bot_fault", True)

def test_without_the_db_fixture_a_bot_uses_the_test_kit_database(run_bot):
    assert run_bot(count, {}).result == 0
"""


@pytest.fixture
def billing_project(project_path, fake_service, settings):
    (project_path / "billing").mkdir()
    files = GUIDE_FILES | {"billing/__init__.py": "", "billing/models.py": MODELS_SOURCE}
    files["mysite/settings.py"] = "\n".join(
        [
            (project_path / "mysite/settings.py").read_text().replace(PLATFORM_APP_LINES, '    "billing",\n'),
            f"CELERY_BROKER_URL = {settings.BOTPLATFORM_REDIS_URL!r}",
            "CELERY_IMPORTS = ['billing.tasks']",
            files.pop("settings.py"),
        ]
    )
    files["mysite/urls.py"] = "from django.urls import path\nfrom billing.views import issue\n"
    files["mysite/urls.py"] += "urlpatterns = [path('issue', issue)]"
    for name, text in files.items():
        (project_path / name).write_text(text.replace("https://tax.example", fake_service.url))
    return project_path


def run_python(directory, *arguments, should_fail=False, **variables):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=directory, env=os.environ | variables, capture_output=True, text=True)
    assert bool(result.returncode) == should_fail, result.stdout[-3000:] + result.stderr[-3000:]
    return (result.stderr if should_fail else result.stdout).splitlines()


def fetch_rows(statement):
    with psycopg.connect(**connection.get_connection_params() | {"dbname": "mysite"}) as database:
        return database.execute(statement).fetchall()


def test_each_invoice_is_filed_once_through_a_cut_over_and_a_killed_worker(billing_project, cluster, fake_service):
    filed_invoices = [{"number": "filed", "receipt": "R-filed"}]
    response_barrier = fake_service.block_responses("unused route")

    def handle_request(request):
        if request.method == "GET":
            return FakeResponse(
                body=[invoice for invoice in filed_invoices if invoice["number"] == request.query["number"]]
            )
        number = json.loads(request.body)["number"]
        filed_invoices.append({"number": number, "receipt": f"R-{number}"})
        return FakeResponse(body=filed_invoices[-1], hold=response_barrier)

    fake_service.request_handler = handle_request
    run_python(billing_project, "manage.py", "makemigrations", "people", "billing")
    run_python(billing_project, "manage.py", "migrate", "billing")  # The platform's tables do not exist yet.
    run_python(billing_project, "manage.py", "migrate")
    # `botplatform` finds the project's settings through manage.py.
    run_python(billing_project, "-m", "botplatform", "apply", "platform.toml", TAX_TOKEN="tax-token")
    run_python(billing_project, "manage.py", "shell", "-c", CUT_OVER_SCRIPT)
    host_variables = {"DJANGO_SETTINGS_MODULE": "mysite.settings", "BOTPLATFORM_LEASE_SECONDS": "3"}
    celery_arguments = ["-m", "celery", "-A", "mysite:celery_app"]
    host_worker = psutil.Popen(
        [sys.executable, *celery_arguments, "worker", "--pool", "solo"], env=os.environ | host_variables
    )
    try:
        cluster.start_dispatcher(**host_variables)
        first_worker = cluster.start("worker", **host_variables)
        fake_service.wait_for_requests("POST /invoices", 2)
        first_worker.kill()
        response_barrier.set()
        cluster.start("worker", **host_variables)
        wait_until(lambda: fetch_rows("SELECT count(*) FROM billing_invoice WHERE is_mailed") == [(3,)], timeout=90)
        inspect_output = run_python(
            billing_project, *celery_arguments, "inspect", "registered", "--timeout", "2", "--json", **host_variables
        )
    finally:
        kill_process_trees([host_worker])

    assert sorted(invoice["number"] for invoice in filed_invoices) == ["filed", "new", "queued"]
    assert fetch_rows("SELECT receipt FROM billing_invoice ORDER BY 1") == [("R-filed",), ("R-new",), ("R-queued",)]
    assert list(json.loads(inspect_output[0]).values()) == [
        ["billing.tasks.mail_customer", "billing.tasks.send_invoice"]
    ]


def test_the_projects_own_tests_pass(billing_project):
    (billing_project / "test_billing.py").write_text(GUIDE_FILES["test_billing.py"] + EXTRA_TESTS_SOURCE)
    run_python(billing_project, "manage.py", "makemigrations", "people", "billing")
    assert "6 passed" in run_python(billing_project, "-m", "pytest", "-q", "--ds", "mysite.settings")[-1]


def test_a_worker_without_a_redis_url_exits_with_an_error(project_path):
    [error_message] = run_python(project_path, "manage.py", "worker", should_fail=True, REDIS_URL="")
    assert error_message.startswith("Set REDIS_URL")


@pytest.mark.parametrize("app", ["accounts", "mysite.jobs"])
def test_an_app_name_conflict_is_reported(project_path, app):
    shutil.copytree(project_path / "people", project_path / app.replace(".", "/"))
    with (project_path / "mysite/settings.py").open("a") as settings:
        settings.write(f"INSTALLED_APPS = [{app!r}, *(name for name in INSTALLED_APPS if name != {app!r})]")
    [error_message] = run_python(project_path, "manage.py", "check", should_fail=True)
    assert f"has an app named {app.split('.')[-1]}, and so does this project" in error_message


def test_errors_for_celery_options_name_the_platform_equivalent(apply_manifest):
    @botplatform.bot
    def greet(ctx, payload: dict):
        pass

    apply_manifest()
    with pytest.raises(InvalidPayload, match="use run_at"):
        greet.delay({}, account="acme-shop", key=1, countdown=5)
    with pytest.raises(ConfigurationError, match="use max_attempts"):
        botplatform.bot(max_retries=3)
    with pytest.raises(ConfigurationError, match="Did you mean 'timeout'"):
        botplatform.bot(timout=3)
    with pytest.raises(AttributeError, match="inside the transaction"):
        greet.delay_on_commit({})
    with pytest.raises(AttributeError, match=r"job\.cancel"):
        greet.delay({}, account="acme-shop", key=1).revoke()
