import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from django.db import connection
from django.db.models import F
from django.utils import timezone

from accounts import pausing
from accounts.models import Account
from botplatform import submit
from jobs.lifecycle import operations
from jobs.limits import circuit_breaker, client_error_streaks
from jobs.models import Alert, AlertNotification, Heartbeat, Job, Reason, Worker
from jobs.monitoring import alert_delivery, alerts
from tests.conftest import ACCOUNT_TOKEN
from tests.support import engine, factories
from tests.support.browser import find_free_port
from tests.support.polling import wait_until

DAY = timedelta(days=1)


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(message)
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def webhook(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.status, server.received = 200, []
        server.list_titles = lambda: [message["title"] for message in server.received]
        server.url = f"json://127.0.0.1:{server.server_port}/"
        settings.BOTPLATFORM_ALERT_URLS = [server.url]
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def update_and_send_alerts():
    """Simulates a live dispatcher. Returns the kinds of the raised alerts."""
    Heartbeat.objects.update_or_create(role="dispatcher", defaults={"at": timezone.now() + DAY})
    alerts.update_alerts()
    while alert_delivery.send_due_notifications():
        pass
    return {alert.key.partition(":")[0] for alert in Alert.objects.filter(is_raised=True)}


def test_concurrent_updates_send_an_alert_once_and_its_clearing_once(apply_manifest, webhook):
    apply_manifest()
    update_and_send_alerts()
    pausing.pause_scope(Account.objects.get(), actor="test", note="A private note")

    def update_in_thread():
        update_and_send_alerts()
        connection.close()

    threads = [threading.Thread(target=update_in_thread) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    update_and_send_alerts()
    assert webhook.list_titles() == ["Account acme-shop is paused"]
    pausing.resume_scope(Account.objects.get(), actor="test")
    update_and_send_alerts()
    update_and_send_alerts()
    assert webhook.list_titles()[1:] == ["Cleared: Account acme-shop is paused"]
    assert "private" not in str(webhook.received)


def test_a_destination_that_was_down_gets_its_messages_in_order(apply_manifest, webhook):
    apply_manifest()
    webhook.status = 500
    for operation in (pausing.pause_scope, pausing.resume_scope):
        operation(Account.objects.get(), actor="test")
        update_and_send_alerts()
    webhook.status = 200
    AlertNotification.objects.update(due_at=timezone.now())
    update_and_send_alerts()
    assert webhook.list_titles() == ["Account acme-shop is paused", "Cleared: Account acme-shop is paused"]


def test_many_alerts_are_sent_as_one_digest(apply_manifest, webhook):
    apply_manifest(accounts={f"a{number}": {} for number in range(19)})
    Account.objects.update(paused=True)
    update_and_send_alerts()
    assert webhook.list_titles() == ["20 alerts changed"]


def test_each_kind_is_raised_without_secrets_or_job_data(apply_manifest, webhook):
    factories.create_sample_history(apply_manifest)
    apply_manifest(account={"rate": ["1/day"]}, service={"breaker": {"failures": 1, "cooldown": 600}})
    account = Account.objects.get(name="acme-shop")

    def submit_fetch(key):
        return submit("fetch", {"sku": "confidential"}, account="acme-shop", key=key, owner="confidential")

    engine.run_job(submit_fetch("confidential-1"))
    engine.run_job(submit("priced", {"value": "reject"}, account="acme-shop", key="confidential-2"))
    stuck, unserved = submit_fetch("confidential-3"), submit_fetch("confidential-4")
    lease = {"lease_id": stuck.id, "lease_expires_at": timezone.now() - DAY, "slot_until": timezone.now() + DAY}
    Job.objects.filter(pk=stuck.id).update(state="running", ready=False, **lease)
    Job.objects.filter(pk=unserved.id).update(ready=False, reason=Reason.NO_WORKER_FOR_VERSION)
    Job.objects.update(changed_at=F("changed_at") - DAY, owner="confidential")
    Worker.objects.create(name="w", slots=1, queues=[], bots={}, alive_until=timezone.now())
    with operations.lock_job(stuck.id):
        circuit_breaker.record_failure(account, is_probe=False)
        for job in Job.objects.all()[:5]:
            client_error_streaks.record_client_error(account, 422, str(job.pk))

    immediate_kinds = {"no_worker", "queue_age", "no_worker_for_version", "breaker_open", "repeated_refusals"}
    immediate_kinds |= {"quota_spent", "review_overdue"}
    assert update_and_send_alerts() == immediate_kinds
    Alert.objects.update(since=F("since") - DAY)
    assert update_and_send_alerts() == immediate_kinds | {"stalled", "worker_crashed", "no_result"}
    assert len(webhook.received) == 10
    assert "confidential" not in str(webhook.received) and ACCOUNT_TOKEN not in str(webhook.received)


def test_an_overdue_review_is_mailed_to_its_owner_too(apply_manifest, settings):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.extend(envelope.rcpt_tos)
            return "250 OK"

    inbox = Inbox()
    smtp_server = Controller(inbox, hostname="127.0.0.1", port=find_free_port(), ready_timeout=45)
    smtp_server.start()
    try:
        url = f"mailto://127.0.0.1:{smtp_server.port}?from=bots@acme.example&to=oncall@acme.example"
        settings.BOTPLATFORM_ALERT_URLS = [url]
        factories.create_uncertain_job(apply_manifest)
        assert update_and_send_alerts() == set()
        Job.objects.update(changed_at=F("changed_at") - DAY)
        update_and_send_alerts()
    finally:
        smtp_server.stop()
    assert sorted(inbox) == ["oncall@acme.example", "ops@acme.example"]


def test_the_console_reports_a_dead_dispatcher(apply_manifest, cluster, webhook):
    apply_manifest()
    variables = {"BOTPLATFORM_ALERT_URLS": webhook.url, "BOTPLATFORM_LEASE_SECONDS": "1.5"}
    dispatcher = cluster.start_dispatcher(**variables)
    wait_until(Heartbeat.objects.exists, 90)
    cluster.start("web", "--port", str(find_free_port()), **variables)
    dispatcher.kill()
    wait_until(webhook.list_titles, 90)
    cluster.start_dispatcher(**variables)
    wait_until(lambda: len(webhook.received) > 1, 90)
    assert webhook.list_titles()[:2] == ["No dispatcher is running", "Cleared: No dispatcher is running"]


def test_an_invalid_url_is_rejected_without_being_printed(cluster):
    result = cluster.run_command("dispatcher", BOTPLATFORM_ALERT_URLS="nonsense://user:hunter2@127.0.0.1")
    assert result.returncode == 1
    assert "URL 1 in BOTPLATFORM_ALERT_URLS" in result.stderr and "hunter2" not in result.stderr
