import copy
from unittest import mock

import pytest
from django.core.management import call_command
from kombu import Connection

from audit import redaction
from botplatform.sdk import registry
from jobs.manifest import apply_text
from tests.support import database
from tests.support.celery_events import record_task_events
from tests.support.cluster import Cluster
from tests.support.fake_service import FakeService

pytest_plugins = ["tests.support.browser"]

ACCOUNT_TOKEN = "token-of-acme-shop"
AUTHORIZED_FIELDS = [
    "sku",
    "count",
    "path",
    "detach",
    "can_reconcile",
    "pause_before",
    "timeout",
    "settle",
    "idempotent",
    "value",
]


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """Use the throwaway server's main database, so that the subprocesses that tests start share it."""
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        database.save_initial_rows()
    with mock.patch("django.core.management.commands.flush.Command.handle", database.restore_initial_rows):
        yield


@pytest.fixture(autouse=True)
def isolate_bot_registry(monkeypatch):
    registry.discover_bots()
    monkeypatch.setattr(registry, "_bots", {name: dict(versions) for name, versions in registry._bots.items()})


@pytest.fixture(autouse=True)
def isolate_redaction_state(monkeypatch):
    """Otherwise a secret that one test registers would be redacted from the next test's messages."""
    for name in ("_variant_index", "_static_secrets", "_rotating_secrets"):
        monkeypatch.setattr(redaction, name, copy.deepcopy(getattr(redaction, name)))


@pytest.fixture
def run_management_command(capsys):
    def run_command(*arguments):
        call_command(*arguments)
        return capsys.readouterr().out

    return run_command


@pytest.fixture
def fake_service():
    service = FakeService()
    yield service
    service.close()


@pytest.fixture
def apply_manifest(transactional_db, fake_service, monkeypatch):
    """Applies a platform.toml with customer acme, service shop at `fake_service`, and account acme-shop.

    Its arguments are merged into those tables. Every bot defined so far may run on every account.
    """
    monkeypatch.setenv("TEST_TOKEN", ACCOUNT_TOKEN)

    def apply_test_manifest(*, platform=None, service=None, account=None, authorization=None, accounts=None, **tables):
        account_defaults = {"customer": "acme", "service": "shop", "secrets": {"token": {"env": "TEST_TOKEN"}}}
        overrides_by_account = {"acme-shop": account or {}, **(accounts or {})}
        shop = {"base_url": fake_service.url, "auth": {"header": "Authorization", "value": "Bearer {token}"}}
        orders = {
            "accounts": list(overrides_by_account),
            "bots": sorted({bot.name for bot in registry.list_bots()}),
            "actions": ["create_order"],
            "fields": AUTHORIZED_FIELDS,
            "owner": "ops@acme.example",
            "purpose": "Restocking",
        }
        manifest = {
            "platform": platform or {},
            "customers": {"acme": {}, **tables.pop("customers", {})},
            "services": {"shop": shop | (service or {}), **tables.pop("services", {})},
            "accounts": {name: account_defaults | overrides for name, overrides in overrides_by_account.items()},
            "authorizations": {"orders": orders | (authorization or {}), **tables.pop("authorizations", {})},
        }
        apply_text(manifest | tables, actor="test")

    return apply_test_manifest


@pytest.fixture
def cluster(transactional_db, tmp_path, servers, settings):
    with Connection(settings.BOTPLATFORM_REDIS_URL) as broker:
        broker.default_channel.client.flushall()
    test_cluster = Cluster(tmp_path)
    yield test_cluster
    test_cluster.close()


@pytest.fixture
def task_events(cluster):
    with record_task_events() as recorder:
        yield recorder
