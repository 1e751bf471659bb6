"""Rewrites the fixture in format_1/ by running release 0.1.0, taken from the git history, with real workers.

    .venv/bin/python -m tests.upgrade.generate_format_1

Run it only to add a case. It needs the libraries that the release ran on, and pg_dump.
"""

import io
import json
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from botplatform.client import Client
from tests.support.fake_service import FakeResponse, FakeService
from tests.support.polling import wait_until
from tests.upgrade.deployment import CONSOLE_PASSWORD, create_deployment

RELEASE_COMMIT = "782d1c0"
FIXTURE_DIRECTORY = Path(__file__).with_name("format_1")
SECRETS = {
    "SHOP_TOKEN": "token-of-the-shop",
    "SIGNING_KEY": "signing-key-of-the-shop",
    "CRM_CLIENT_ID": "client-id-of-the-crm",
    "CRM_CLIENT_SECRET": "client-secret-of-the-crm",
    "CRM_REFRESH_TOKEN": "first-refresh-token",
}
# The sealed audit trail names the host and the user, so they cannot be replaced in the dump afterwards.
SITE_CUSTOMIZE = """
import pwd, socket
socket.gethostname = lambda: "bots.example"
pwd.getpwuid = lambda uid: pwd.struct_passwd(("operator", "x", uid, uid, "", "/home/operator", "/bin/sh"))
"""
# pg_dump's comments, psql's commands, and session settings, of which each version of PostgreSQL has its own.
DUMP_BOILERPLATE = re.compile(
    r"^(--\n-- .*\n--|-- Dumped .*|\\(un)?restrict .*|SET \w+ = .*;|SELECT pg_catalog\.set_config.*)\n", re.M
)


def write_jobs(deployment, service):
    """Returns the API token, and each job's id and submission by its key."""
    deployment.run_command("migrate")
    deployment.run_command("apply")
    deployment.run_command("secret", "set", "acme-shop", "signing_key", "--env", "SIGNING_KEY")
    deployment.run_command("pause", "acme-paused", "--note", "Stocktaking")
    superuser = ("--noinput", "--username", "admin", "--email", "ops@acme.example")
    deployment.run_command("createsuperuser", *superuser, DJANGO_SUPERUSER_PASSWORD=CONSOLE_PASSWORD)
    token = deployment.run_command("token", "create", "acme").strip()
    client = Client(deployment.start_platform(), token, trust_env=False)
    jobs = {}

    def submit(key, bot, payload, until=None, account="acme-shop"):
        job = client.submit(bot, payload, account=account, key=key)
        jobs[key] = {"id": job.id, "bot": bot, "account": account, "payload": payload}
        if until:
            wait_for_state(job, until)
        return job

    def wait_for_state(job, state_or_reason):
        wait_until(lambda: state_or_reason in (job.state, job.reason), describe_failure=lambda: (job, job.snapshot()))

    def submit_order(key, response, until, **options):
        service.enqueue_responses("POST /orders", response)
        return submit(key, "place_order", {"sku": key, **options}, until)

    typed_order = json.loads(deployment.run_python("submit_typed_order.py"))
    submit_order("succeeded", 201, "succeeded")
    submit_order("failed", 422, "failed")
    submit_order("applied", FakeResponse(504, apply=True), "retryable", can_reconcile=True)
    submit_order("not-applied", 504, "retryable", can_reconcile=True)
    in_review = submit_order("review", FakeResponse(504, apply=True), None)
    wait_until(lambda: in_review.state in ("retryable", "review"))
    deployment.run_command("job", "retry", in_review.id)
    wait_for_state(in_review, "review")

    submit("save-session", "save_session", {}, "succeeded")
    service.enqueue_responses("POST /token", FakeResponse(body=build_token_response("rotated-refresh-token")))
    submit("rotate-token", "list_contacts", {}, "succeeded", account="acme-crm")
    submit("values", "replay_values", {"sku": "values"}, "sleeping")
    service.enqueue_responses("POST /orders", 422)
    submit("caught-rejection", "catch_rejection", {}, "sleeping")

    submit("children", "join_children", {})
    wait_until(lambda: any(order["sku"] == "ended-child" for order in service.orders))
    signalled = [submit(key, "await_signals", {"sku": key}) for key in ("awaiting-signal", "signalled")]
    for job in signalled:
        job.signal("first", {"code": 1})
        wait_until(lambda job=job: "second" in job.snapshot().detail, describe_failure=job.snapshot)

    submit("approval-pending", "issue_refunds", {"amounts": [1]}, "needs_approval")
    granted = submit("approval-granted", "issue_refunds", {"amounts": [2]}, "needs_approval")
    used = submit("approval-used", "issue_refunds", {"amounts": [3, 9999]}, "needs_approval")
    deployment.run_command("job", "approve", used.id, "--note", "A small refund")
    wait_for_state(used, "sleeping")

    for kind in ("json", "upload", "two-requests"):
        service.enqueue_responses(f"POST /charges/{kind}", 504)
        submit(f"charge-{kind}", "charge_card", {"kind": kind}, "retryable", account="acme-payments")

    service.block_responses("POST /orders", apply=True)
    service.block_responses("POST /charges/killed")
    submit("killed", "place_order", {"sku": "killed", "can_reconcile": True})
    submit("charge-killed", "charge_card", {"kind": "killed"}, account="acme-payments")
    wait_until(lambda: service.get_requests("POST /charges/killed") and service.orders[-1]["sku"] == "killed")
    deployment.kill_process("dispatcher")
    deployment.kill_process("worker")

    submit("queued", "place_order", {"sku": "queued"})
    submit("paused", "place_order", {"sku": "paused"}, account="acme-paused")
    submit("read-session", "read_session", {})
    submit("use-rotated-token", "list_contacts", {}, account="acme-crm")
    signalled[1].signal("second", ["sent before the upgrade"])
    deployment.run_command("job", "approve", granted.id)
    deployment.kill_process("web")
    return {"api_token": token, "jobs": jobs, "typed_order_id": typed_order["id"]}


def build_token_response(refresh_token):
    return {
        "access_token": "old-access-token",
        "token_type": "Bearer",
        "expires_in": 3600,
        "refresh_token": refresh_token,
    }


def dump_database(deployment, temporary_directory):
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000", deployment.database_url]
    dump = subprocess.run(["pg_dump", *options], stdout=subprocess.PIPE, text=True, check=True).stdout
    dump = re.sub(r"\n\n+", "\n", DUMP_BOILERPLATE.sub("", dump)).lstrip()
    for path in (temporary_directory, sys.prefix, sys.base_prefix):  # Tracebacks name these.
        dump = dump.replace(f'"{path}/', '"/srv/')
    for text in (str(temporary_directory), sys.prefix, f"@{socket.gethostname()}"):
        assert text not in dump, f"The dump contains {text!r}."
    return dump


def generate_fixture(temporary_directory, service):
    release_directory, project_directory = temporary_directory / "release", temporary_directory / "project"
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release_directory)
    (release_directory / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    shutil.copytree(FIXTURE_DIRECTORY / "project", project_directory)
    manifest = project_directory / "platform.toml"
    manifest.write_text(manifest.read_text().replace("SERVICE_URL", service.url))

    with create_deployment(project_directory, PYTHONPATH=str(release_directory), **SECRETS) as deployment:
        imported_file = deployment.run_python("-c", "import botplatform; print(botplatform.__file__)")
        assert imported_file.startswith(str(release_directory)), imported_file
        recorded = write_jobs(deployment, service)
        recorded |= {
            "audit_head": deployment.run_command("audit", "head").strip(),
            "dumped_at": datetime.now(UTC).isoformat(),
            "service_url": service.url,
            "orders": service.orders,
            "idempotency_keys": {
                request.path: key for request in service.requests if (key := request.headers["Idempotency-Key"])
            },
        }
        (FIXTURE_DIRECTORY / "database.sql").write_text(dump_database(deployment, temporary_directory))
    (FIXTURE_DIRECTORY / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")
    shutil.rmtree(FIXTURE_DIRECTORY / "evidence", ignore_errors=True)
    shutil.copytree(deployment.evidence_directory, FIXTURE_DIRECTORY / "evidence")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, closing(FakeService()) as fake_service:
        generate_fixture(Path(directory).resolve(), fake_service)
