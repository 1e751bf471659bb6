"""A database that release 0.1.0 wrote is migrated, and the current release's processes finish its jobs.

Only `load_fixture` knows tables and columns, and those are the release's. The rest uses public interfaces.
"""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
import psycopg
import pytest
from psycopg import sql

from botplatform.client import Client
from tests.support.fake_service import FakeResponse, FakeService
from tests.support.polling import wait_until
from tests.upgrade.deployment import CONSOLE_PASSWORD, Deployment, create_deployment

FIXTURE_DIRECTORY = Path(__file__).with_name("format_1")
RECORDED = json.loads((FIXTURE_DIRECTORY / "recorded.json").read_text())
# Longer than the bots' sleeps and backoffs; shorter than their key window, signal timeouts and retention.
DUMP_AGE = timedelta(hours=2)
# The audit trail's times are signed, and jobs_activity's are the boundaries of its buckets.
TIMESTAMP_COLUMNS = """
SELECT table_name, array_agg(column_name::text) FROM information_schema.columns
WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'
  AND table_name NOT LIKE 'audit%' AND table_name <> 'jobs_activity'
GROUP BY table_name
"""


def load_fixture(deployment, service_url):
    """Loads the dump as if it were DUMP_AGE old and had always had `service_url`."""
    with psycopg.connect(deployment.database_url) as connection:
        connection.execute("SET LOCAL check_function_bodies = off")
        connection.execute((FIXTURE_DIRECTORY / "database.sql").read_text())
        connection.execute("SET LOCAL session_replication_role = replica")  # No trigger sees these updates.
        (offset,) = connection.execute(
            "SELECT now() - %s::timestamptz - %s", [RECORDED["dumped_at"], DUMP_AGE]
        ).fetchone()
        for table, columns in connection.execute(TIMESTAMP_COLUMNS).fetchall():
            assignments = (sql.SQL("{0} = {0} + {1}").format(sql.Identifier(name), offset) for name in columns)
            connection.execute(
                sql.SQL("UPDATE {} SET {}").format(sql.Identifier(table), sql.SQL(", ").join(assignments))
            )
        connection.execute(
            "UPDATE accounts_service SET base_url = %(new)s, auth = replace(auth::text, %(old)s, %(new)s)::jsonb",
            {"old": RECORDED["service_url"], "new": service_url},
        )
    deployment.evidence_directory.parent.mkdir(mode=0o700)
    shutil.copytree(FIXTURE_DIRECTORY / "evidence", deployment.evidence_directory)


@dataclass
class UpgradedPlatform:
    deployment: Deployment
    service: FakeService
    client: Client
    url: str

    def get_job(self, key):
        return self.client.get_job(RECORDED["jobs"][key]["id"])

    def get_result(self, key):
        return self.get_job(key).get(timeout=30)

    def wait_for_reason(self, key, reason):
        job = self.get_job(key)
        wait_until(
            lambda: job.reason == reason or job.snapshot().is_terminal_or_in_review, describe_failure=job.snapshot
        )
        assert job.reason == reason, job.snapshot()
        return job

    def count_requests(self, route):
        return len(self.service.get_requests(route))


@pytest.fixture
def platform(tmp_path, fake_service):
    fake_service.orders += RECORDED["orders"]
    fake_service.enqueue_responses(
        "POST /token", FakeResponse(body={"access_token": "new-access-token", "token_type": "Bearer"})
    )
    with create_deployment(shutil.copytree(FIXTURE_DIRECTORY / "project", tmp_path / "project")) as deployment:
        load_fixture(deployment, fake_service.url)
        deployment.run_command("migrate")
        url = deployment.start_platform()
        with Client(url, RECORDED["api_token"], trust_env=False) as client:
            yield UpgradedPlatform(deployment, fake_service, client, url)
        print(deployment.read_logs())


def get_old_order(sku):
    (order,) = [order for order in RECORDED["orders"] if order["sku"] == sku]
    return order


def check_old_keys_return_old_jobs(platform):
    for key, old_job in RECORDED["jobs"].items():
        job = platform.client.submit(old_job["bot"], old_job["payload"], account=old_job["account"], key=key)
        assert (job.id, job.created) == (old_job["id"], False), key


def check_results_and_costs(platform):
    assert platform.get_result("succeeded") == get_old_order("succeeded")
    handle = json.loads(platform.deployment.run_python("submit_typed_order.py"))
    assert handle == {"id": RECORDED["typed_order_id"], "created": False, "is_expected_result": True}
    details = platform.deployment.read_json("job", "show", RECORDED["typed_order_id"])
    assert sum(Decimal(attempt["cost"]) for attempt in details["history"]) == Decimal("0.25")


def check_evidence_downloads(platform):
    with httpx.Client(base_url=platform.url, trust_env=False, follow_redirects=True, timeout=30) as browser:
        browser.get("/admin/login/")
        form = {"username": "admin", "password": CONSOLE_PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        browser.post("/admin/login/", data=form).raise_for_status()
        page = browser.get(f"/admin/jobs/job/{RECORDED['typed_order_id']}/change/").raise_for_status()
        links = set(re.findall(r'href="([^"]*/evidence/[^"]*)"', page.text))
        contents = {browser.get(link).raise_for_status().content for link in links}
    assert contents == {"Paid: 12,50 €".encode(), bytes(range(256))}


def check_checkpoints_replay_with_their_types(platform):
    assert platform.get_result("values") == []
    assert platform.count_requests("GET /values") == platform.count_requests("POST /values") == 0


def check_signals(platform):
    assert platform.get_result("signalled") == ["timed out", {"code": 1}, ["sent before the upgrade"]]
    job = platform.wait_for_reason("awaiting-signal", "awaiting_signal")
    job.signal("first", {"code": 1})  # A repeat of an old signal is recognized, and ignored.
    job.signal("second", "sent after the upgrade")
    assert platform.get_result("awaiting-signal") == ["timed out", {"code": 1}, "sent after the upgrade"]


def check_children_and_schedule(platform):
    platform.wait_for_reason("children", "awaiting_children")
    waiting_jobs = list(platform.client.jobs(bot="await_release"))
    assert len(waiting_jobs) == 2  # The child, and the schedule's first run, which later runs must not overlap.
    for job in waiting_jobs:
        job.signal("release", "released")
    assert platform.get_result("children") == [
        ["succeeded", get_old_order("joined-child")],
        ["succeeded", get_old_order("ended-child")],
        ["succeeded", "released"],
    ]
    wait_until(lambda: len(list(platform.client.jobs(bot="await_release"))) == 3)


def check_uncertain_effects_reconcile(platform):
    assert platform.get_result("applied") == get_old_order("applied")
    assert platform.get_result("killed") == get_old_order("killed")
    assert platform.get_result("not-applied")["sku"] == "not-applied"


def check_idempotent_effects_keep_their_keys(platform):
    for kind in ("json", "upload", "two-requests", "killed"):
        assert platform.get_result(f"charge-{kind}") == 200
    requests = [request for request in platform.service.requests if request.path in RECORDED["idempotency_keys"]]
    sent_keys = sorted((request.path, request.headers["Idempotency-Key"]) for request in requests)
    assert sent_keys == sorted(RECORDED["idempotency_keys"].items())


def check_review_and_retry(platform):
    job = platform.wait_for_reason("review", "uncertain_effect")
    platform.deployment.run_command("job", "resolve", job.id, "--done", '{"id": 17}', "--note", "The shop has it")
    assert platform.get_result("review") == {"id": 17}
    platform.deployment.run_command("job", "retry", platform.wait_for_reason("failed", "rejected").id)
    assert platform.get_result("failed")["sku"] == "failed"


def check_caught_rejection_is_replayed(platform):
    assert platform.get_result("caught-rejection") == 422


def check_pending_and_granted_approvals(platform):
    platform.get_result("approval-granted")
    job = platform.wait_for_reason("approval-pending", "needs_approval")
    assert platform.count_requests("POST /refunds/1") == 0
    platform.deployment.run_command("job", "approve", job.id)
    platform.get_result("approval-pending")
    assert platform.count_requests("POST /refunds/1") == platform.count_requests("POST /refunds/2") == 1


def check_used_approval_covers_no_second_effect(platform):
    job = platform.wait_for_reason("approval-used", "needs_approval")
    assert platform.count_requests("POST /refunds/9999") == 0
    platform.deployment.run_command("job", "approve", job.id)
    platform.get_result("approval-used")
    assert (platform.count_requests("POST /refunds/3"), platform.count_requests("POST /refunds/9999")) == (0, 1)


def check_account_stays_paused(platform):
    assert platform.get_result("queued")["sku"] == "queued"
    platform.wait_for_reason("paused", "account_paused")
    platform.deployment.run_command("resume", "acme-paused")
    assert platform.get_result("paused")["sku"] == "paused"


def check_secrets_and_state(platform):
    assert platform.get_result("read-session") is True
    (request,) = platform.service.get_requests("GET /session")
    headers = [request.headers[name] for name in ("Authorization", "X-Signing-Key", "X-Region")]
    assert headers == ["Bearer token-of-the-shop", "signing-key-of-the-shop", "eu"]


def check_rotated_oauth_token_is_used(platform):
    assert platform.get_result("use-rotated-token") == 200
    (token_request,) = platform.service.get_requests("POST /token")
    assert dict(parse_qsl(token_request.body.decode()))["refresh_token"] == "rotated-refresh-token"
    assert platform.service.get_requests("GET /contacts")[-1].headers["Authorization"] == "Bearer new-access-token"


def check_only_missing_orders_were_sent(platform):
    sent_skus = Counter(json.loads(request.body)["sku"] for request in platform.service.get_requests("POST /orders"))
    assert sent_skus == Counter(["values", "signalled", "awaiting-signal", "not-applied", "failed", "queued", "paused"])


def check_audit_trail_verifies(platform):
    assert platform.deployment.run_command("audit", "head").strip() != RECORDED["audit_head"]
    platform.deployment.run_command("audit", "verify", "--head", RECORDED["audit_head"])


def test_jobs_stored_in_format_1_finish_after_the_upgrade(platform, subtests):
    """One test, so that parallel test processes do not each repeat the upgrade. The last two checks need the rest."""
    for check in (
        check_old_keys_return_old_jobs,
        check_results_and_costs,
        check_evidence_downloads,
        check_checkpoints_replay_with_their_types,
        check_signals,
        check_children_and_schedule,
        check_review_and_retry,
        check_caught_rejection_is_replayed,
        check_pending_and_granted_approvals,
        check_used_approval_covers_no_second_effect,
        check_account_stays_paused,
        check_secrets_and_state,
        check_rotated_oauth_token_is_used,
        check_uncertain_effects_reconcile,
        check_idempotent_effects_keep_their_keys,
        check_only_missing_orders_were_sent,
        check_audit_trail_verifies,
    ):
        with subtests.test(check.__name__):
            check(platform)
