"""A service echoes the account's secret in a 200 response, and the bot returns that response."""

import json
from decimal import Decimal

import pytest

from accounts import api_tokens, encryption, secret_store
from accounts.models import Account
from audit.redaction import MASK
from botplatform import bot
from jobs.models import Job, OAuthTokens
from jobs.spreadsheets.job_export import export_jobs
from tests.conftest import ACCOUNT_TOKEN
from tests.support import engine
from tests.support.fake_service import FakeResponse

ECHO = {"ok": False, "error": f"bad key {ACCOUNT_TOKEN}"}


@pytest.fixture
def run_script(apply_manifest):
    def run_job(script):
        scripted = bot(name="scripted")(lambda ctx, _: script(ctx))
        apply_manifest()
        job = scripted.delay({}, account="acme-shop", key="1")
        assert engine.run_job(job) == "succeeded"
        return job

    return run_job


@pytest.fixture
def read_outputs(run_management_command, admin_client, client, tmp_path):
    def read_job_outputs(job):
        token = api_tokens.create_token(Account.objects.get(name="acme-shop").customer, actor="test")
        export_jobs(Job.objects.filter(pk=job.id), tmp_path / "jobs.csv", actor="test")
        return {
            "api": client.get(f"/api/jobs/{job.id}?metadata=true", headers={"Authorization": f"Bearer {token}"}).text,
            "console": admin_client.get(f"/admin/jobs/job/{job.id}/change/", follow=True).text,
            "show": run_management_command("job", "show", job.id),
            "show_json": run_management_command("job", "show", job.id, "--json"),
            "export": (tmp_path / "jobs.csv").read_text(),
        }

    return read_job_outputs


@pytest.mark.parametrize("extra_fields", [{}, {"total": Decimal("1.10")}], ids=["plain", "with_type_metadata"])
def test_secret_is_masked_in_every_output_and_stored_unchanged(run_script, fake_service, read_outputs, extra_fields):
    def send_order(ctx):
        status = ctx.step("read_status", lambda: ctx.http.get("/status").json())
        order = ctx.effect("create_order", lambda key: ctx.http.post("/chat").json())
        return {"status": status, "order": order, **extra_fields}

    for route in ("GET /status", "POST /chat"):
        fake_service.enqueue_responses(route, FakeResponse(200, ECHO))
    job = run_script(send_order)

    outputs = read_outputs(job)
    assert [name for name, text in outputs.items() if ACCOUNT_TOKEN in text or f"bad key {MASK}" not in text] == []
    row = Job.objects.get(pk=job.id)
    assert [json.loads(checkpoint.result) for checkpoint in (row.steps.get(), row.effects.get())] == [ECHO, ECHO]
    assert job.snapshot().result["order"] == ECHO


def test_oauth_token_numeric_secret_and_object_key_are_masked(run_script, read_outputs):
    job = run_script(lambda ctx: {"access-token-1": ["refresh-token-1", 4711081542, 7]})
    account = Account.objects.get(name="acme-shop")
    secret_store.set_secret(account, "pin", "4711081542", actor="test")
    tokens = {
        kind: encryption.encrypt_value(account.pk, f"oauth/{kind}", f"{kind}-token-1") for kind in ("access", "refresh")
    }
    OAuthTokens.objects.create(secret=account.secrets.get(name="pin"), **tokens)

    assert json.loads(read_outputs(job)["api"])["result"] == {MASK: [MASK, MASK, 7]}


@pytest.mark.parametrize(("name", "value"), [("password", "admin"), ("username", "orders@acme.example")])
def test_short_secret_or_user_name_is_not_masked(run_script, read_outputs, name, value):
    job = run_script(lambda ctx: {"owner": f"by {value}"})
    secret_store.set_secret(Account.objects.get(name="acme-shop"), name, value, actor="test")
    assert [output for output, text in read_outputs(job).items() if f"by {value}" not in text] == []
