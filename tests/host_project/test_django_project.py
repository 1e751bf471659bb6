"""The apps inside a project that has its own settings, Celery app and user model."""

import os
import subprocess
import sys

SUBMIT_JOB_SCRIPT = """
import os
import celery
from django.db import transaction
from django.test import Client
from accounts import api_tokens
from accounts.models import Customer
from people.bots import greet
from people.models import Person

with transaction.atomic():
    person = Person.objects.create_superuser(os.environ["POOL"])
    job = greet.delay({}, account="acme-crm", key=person.pk)
print(job.get(timeout=90), celery.current_app.main)
token = api_tokens.create_token(Customer.objects.get(), actor="test")
print(Client().get(f"/bots/api/jobs/{job.id}", headers={"Authorization": f"Bearer {token}"}).json()["state"])
"""
EXPIRE_RESULTS_SCRIPT = """
from django_celery_results.models import TaskResult

TaskResult.objects.create(task_id="the project's own")
TaskResult.objects.delete_expired(0)
print(TaskResult.objects.count())
"""
LOAD_ADMIN_PAGES_SCRIPT = """
from django.test import Client
from people.models import Person

browser = Client()
browser.force_login(Person.objects.first())
pages = ("", "people/person/", "auth/group/", "jobs/job/", "jobs/job/upload/", "accounts/account/")
print(*(browser.get(f"/admin/{page}").status_code for page in pages))
"""


def test_jobs_run_under_the_projects_settings(project_path, cluster):
    def run_manage_py(*arguments, should_fail=False, **variables):
        command = [sys.executable, "manage.py", *arguments]
        result = subprocess.run(command, cwd=project_path, env=os.environ | variables, capture_output=True, text=True)
        assert bool(result.returncode) == should_fail, result.stderr[-3000:]
        return (result.stderr if should_fail else result.stdout).splitlines()

    run_manage_py("makemigrations", "people")
    assert "Run `botplatform migrate`" in run_manage_py("dispatcher", should_fail=True)[-1]
    run_manage_py("migrate")
    run_manage_py("apply", "platform.toml")
    cluster.start_dispatcher(DJANGO_SETTINGS_MODULE="mysite.settings")
    for person_count, pool in enumerate(("threads", "prefork"), 1):
        worker = cluster.start("worker", "--pool", pool, "--concurrency", "1", DJANGO_SETTINGS_MODULE="mysite.settings")
        output_lines = run_manage_py("shell", "-v0", "-c", SUBMIT_JOB_SCRIPT, POOL=pool)
        assert output_lines == [f"{{'people': {person_count}, 'tasks_go_to': 'mysite'}} mysite", "succeeded"]
        assert worker.stop() == 0
    assert run_manage_py("shell", "-v0", "-c", EXPIRE_RESULTS_SCRIPT + LOAD_ADMIN_PAGES_SCRIPT) == [
        "2",
        "200 200 200 404 404 404",
    ]
    assert run_manage_py("shell", "-v0", "-c", LOAD_ADMIN_PAGES_SCRIPT, SITE_THEME="unfold") == [
        "200 200 200 200 200 200"
    ]
    [error_message] = run_manage_py("token", "create", "acne", should_fail=True)
    assert "Did you mean 'acme'?" in error_message
    [error_message] = run_manage_py("check", should_fail=True, BOTPLATFORM_SECRET_KEY="")
    assert "Set BOTPLATFORM_SECRET_KEY" in error_message
