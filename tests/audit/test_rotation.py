import socket

import pytest

from audit import keyring, sealing
from audit.models import Event
from audit.verification import verify_audit_trail
from botplatform.sdk.errors import BotplatformError, ConfigurationError
from tests.conftest import ACCOUNT_TOKEN
from tests.support import bots, engine


@pytest.fixture
def restart_with_key(settings):
    def reload_keys(root_key):
        settings.BOTPLATFORM_SECRET_KEY = root_key
        keyring.get_key.cache_clear()
        keyring.load_keys()

    original = settings.BOTPLATFORM_SECRET_KEY
    yield reload_keys
    settings.BOTPLATFORM_SECRET_KEY = original


def test_rotation_changes_no_key_and_both_roots_work_meanwhile(
    apply_manifest, fake_service, run_management_command, settings, restart_with_key
):
    apply_manifest()
    old_key = settings.BOTPLATFORM_SECRET_KEY
    job = bots.order.delay({"idempotent": True, "can_reconcile": False}, account="acme-shop", key="1")
    fake_service.enqueue_responses("POST /orders", 500)
    assert engine.run_attempt(job) == "retryable"
    sealing.seal_all_events()

    new_key = run_management_command("key", "add").splitlines()[-1]
    restart_with_key(old_key)
    with pytest.raises(BotplatformError, match="Nothing was retired"):
        run_management_command("key", "retire")
    restart_with_key(new_key)
    run_management_command("key", "retire")
    with pytest.raises(ConfigurationError, match="retired"):
        restart_with_key(old_key)
    restart_with_key(new_key)

    apply_manifest(account={"concurrency": 2})  # So that the credential is decrypted again.
    assert bots.order.delay({"idempotent": True, "can_reconcile": False}, account="acme-shop", key="1") == job
    assert engine.run_job(job) == "succeeded"
    first, second = fake_service.get_requests("POST /orders")
    assert (second.body, second.headers["Authorization"]) == (first.body, f"Bearer {ACCOUNT_TOKEN}")
    sealing.seal_all_events()
    assert (verify_audit_trail().fault, verify_audit_trail().events) == (None, Event.objects.count())
    assert Event.objects.filter(action__startswith="root_key.").count() == 2


@pytest.mark.parametrize(("value", "message"), [("", "is not set"), ("short", "under 16")])
def test_weak_new_key_is_refused(db, run_management_command, monkeypatch, value, message):
    monkeypatch.setenv("NEW_KEY", value)
    with pytest.raises(BotplatformError, match=message):
        run_management_command("key", "add", "--env", "NEW_KEY")


@pytest.mark.parametrize("process", ["worker", "dispatcher", "web"])
def test_wrong_key_is_reported_at_start(cluster, process):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    process_result = cluster.run_command(process, BOTPLATFORM_SECRET_KEY="not the key of this database", PORT=port)
    assert process_result.returncode == 1
    assert process_result.stderr.startswith("BOTPLATFORM_SECRET_KEY is not the key")
