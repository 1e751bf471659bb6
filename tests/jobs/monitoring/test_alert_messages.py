"""An alert's message states the actual cause, and how the alert clears."""

from datetime import timedelta

import pytest
from django.utils import timezone

from botplatform import AccountBlocked, bot, submit
from jobs.models import Worker
from jobs.monitoring import alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import engine


def list_alert_messages(kind):
    return [match.message for match in alert_rules.evaluate_rules(PlatformSnapshot()) if match.kind == kind]


@pytest.mark.parametrize(
    ("name", "service", "expected_text"),
    [
        ("fetch", {}, "refused its credential"),
        ("fetch", {"auth": {"header": "X-Shop", "value": "{config.shop}:{token}"}}, "config lacks a value"),
        ("read_missing_secret", {}, "lacks a secret"),
        ("raise_account_blocked", {}, "The bot raised AccountBlocked"),
    ],
)
def test_pause_alert_cites_the_credential_only_if_it_was_rejected(
    apply_manifest, fake_service, name, service, expected_text
):
    @bot
    def read_missing_secret(ctx, payload: dict):
        ctx.secret("pin")

    @bot
    def raise_account_blocked(ctx, payload: dict):
        raise AccountBlocked("confidential")

    apply_manifest(service=service)
    fake_service.enqueue_responses("GET /data", 401)
    engine.run_attempt(submit(name, {}, account="acme-shop", key="1"))

    (message,) = list_alert_messages("account_paused")

    assert expected_text in message and "confidential" not in message


def test_crash_alert_lists_the_queues_without_a_worker(apply_manifest, client, make_user):
    apply_manifest()
    client.force_login(make_user("viewer"))
    now, minute = timezone.now(), timedelta(minutes=1)
    Worker.objects.create(name="dead", slots=1, queues=["browsers", "shared"], bots={}, alive_until=now - minute)
    Worker.objects.create(name="alive", slots=1, queues=["shared"], bots={}, alive_until=now + minute)

    (message,) = list_alert_messages("worker_crashed")

    assert "No other worker serves browsers." in message
    assert f"{now - minute + alert_rules.CRASH_ALERT_WINDOW:%H:%M}" in message
    assert client.get("/admin/jobs/worker/").text.count('failed">lost since') == 1
