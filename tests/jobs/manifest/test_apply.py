import json
import re
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts import pausing, policy, policy_version, secret_store
from accounts.models import Account, Authorization, Customer, Platform, Secret, Service
from audit.models import Event
from botplatform.sdk.errors import NotAuthorized
from jobs.manifest import InvalidManifest, apply_text
from jobs.manifest import apply as manifest_apply
from jobs.manifest.resource_types import RESOURCE_TYPES
from jobs.models import Job, Schedule

pytestmark = pytest.mark.django_db


def apply_toml(toml, **options):
    return apply_text(toml, actor="tester", **options)


def summarize_changes(report):
    return [f"{change.action} {change.subject}" for change in report.changes]


def get_account():
    return Account.objects.get(name="acme-shop")


def load_account_policy():
    return policy.load_policies(name="acme-shop")[0]


def has_warning(report, text):
    return any(text in warning for warning in report.warnings)


def test_reference_example_is_stored_key_by_key(example_toml):
    apply_toml(example_toml)

    assert (Platform.objects.get().concurrency, Customer.objects.get().concurrency) == (500, 20)
    assert Service.objects.filter(
        base_url="https://shop.example",
        auth={"header": "Authorization", "value": "Bearer {token}"},
        allowed_hosts=["*.cdn.example"],
        idempotency_header="Idempotency-Key",
        concurrency=50,
        rate=["100/10s", "250000/day"],
        breaker_failures=5,
        breaker_cooldown=30,
    ).exists()
    assert Account.objects.filter(
        customer__name="acme",
        service__name="shop",
        rate=["5/s"],
        base_url="https://eu.shop.example",
        config={"region": "eu"},
    ).exists()
    assert load_account_policy().secrets == {"token": "first-token"}
    grant = load_account_policy().authorize_bot("place_order", {"sku": "A1", "quantity": 2}, ["create_order"])
    assert (grant.owner, grant.retention_days) == ("ops@acme.example", 30)
    assert Schedule.objects.filter(
        bot="place_order", cron="30 2 * * *", timezone="Europe/Madrid", payload={"sku": "A1", "quantity": 2}
    ).exists()


def test_reference_documents_every_key(manifest_reference_text):
    assert [
        key
        for resource_type in RESOURCE_TYPES
        for key in resource_type.schema.model_fields
        if f"`{key}`" not in manifest_reference_text
    ] == []


def test_each_documented_auth_is_stored_as_given(manifest_reference_text, example_manifest):
    auth_tables = re.findall(r"^\| [\w ]+ \| `(\{ .* \})` \|$", manifest_reference_text, re.MULTILINE)
    assert len(auth_tables) == 4
    for auth_table in auth_tables:
        example_manifest["services"]["shop"] |= (expected := tomllib.loads(f"auth = {auth_table}"))
        apply_toml(example_manifest)
        assert Service.objects.get().auth == expected["auth"]


def test_unchanged_file_writes_nothing(example_manifest):
    example_manifest["accounts"]["acme-shop"]["config"] = {
        "big": 1e30,
        "day": date(2027, 1, 2),
        "list": [0.1, {"on": True}],
    }
    apply_toml(example_manifest)
    before = policy_version.get_policy_version(), Event.objects.count()

    with CaptureQueriesContext(connection) as queries:
        assert apply_toml(example_manifest, prune=True).changes == []

    assert (policy_version.get_policy_version(), Event.objects.count()) == before
    assert [query for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))] == []


def test_true_and_one_are_different_config_values(example_manifest):
    for value in (1, True):
        example_manifest["accounts"]["acme-shop"]["config"] = {"on": value}
        apply_toml(example_manifest)
    assert get_account().config["on"] is True


def test_dry_run_finds_the_same_changes_and_stores_none(example_toml):
    dry_run_report = apply_toml(example_toml, dry_run=True)
    assert (Customer.objects.count(), Event.objects.count()) == (0, 0)
    assert dry_run_report.changes == apply_toml(example_toml).changes != []


def test_omitted_key_is_reset_to_its_default(example_manifest):
    apply_toml(example_manifest)
    del example_manifest["services"]["shop"]["rate"], example_manifest["services"]["shop"]["base_url"]

    assert summarize_changes(apply_toml(example_manifest)) == ["updated service shop"]
    assert Service.objects.filter(rate=[], base_url="").exists()
    assert Event.objects.get(action="service.updated").data["fields"]["rate"] == {
        "from": ["100/10s", "250000/day"],
        "to": [],
    }


def test_authorization_gains_and_loses_accounts(example_manifest):
    apply_toml(example_manifest)
    example_manifest["accounts"]["second"] = {"customer": "acme", "service": "shop"}
    example_manifest["authorizations"]["orders"]["accounts"] = ["second", "second"]
    apply_toml(example_manifest)

    assert [row.name for row in Authorization.objects.get().accounts.all()] == ["second"]
    assert Event.objects.get(action="authorization.updated").data["fields"] == {
        "accounts": {"added": ["second"], "removed": ["acme-shop"]}
    }


@pytest.mark.parametrize("day", [date(2027, 12, 31), "2027-12-31"])
def test_expiry_date_is_inclusive(example_manifest, day):
    example_manifest["authorizations"]["orders"]["expires"] = day
    apply_toml(example_manifest)
    midnight = datetime(2028, 1, 1, tzinfo=UTC).timestamp()

    assert load_account_policy().authorize_bot("place_order", {}, now=midnight - 0.5).name == "orders"
    with pytest.raises(NotAuthorized, match="expired"):
        load_account_policy().authorize_bot("place_order", {}, now=midnight)


def test_each_change_is_audited_without_private_values(example_manifest):
    example_manifest["accounts"]["acme-shop"] |= {
        "config": {"pin": "config-value"},
        "base_url": "https://h.example/hook-path",
    }
    example_manifest["schedules"]["nightly"]["payload"] = {"sku": "payload-value"}
    report = apply_toml(example_manifest)

    events = list(Event.objects.order_by("id").values())
    assert [event["subject"] for event in events] == [change.subject for change in report.changes]
    assert {event["actor"] for event in events} == {"tester"}
    assert [event["subject"] for event in events if event["customer_id"] is None] == ["platform", "service shop"]
    private_values = ["first-token", "config-value", "payload-value"]
    assert [value for value in private_values if value in json.dumps(report.as_json())] == []
    assert [value for value in [*private_values, "hook-path", "ops@acme", "Restock"] if value in str(events)] == []


def test_failure_while_writing_rolls_back(example_toml, monkeypatch):
    monkeypatch.setattr(manifest_apply, "_record_events", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        apply_toml(example_toml)
    assert (Customer.objects.count(), Secret.objects.count(), Platform.objects.get().concurrency) == (0, 0, None)


def test_missing_rows_are_reported_then_pruned_then_restored(example_manifest):
    apply_toml(example_manifest)
    partial_manifest = {"customers": example_manifest["customers"], "services": example_manifest["services"]}

    report = apply_toml(partial_manifest)
    assert (report.changes, Platform.objects.get().concurrency) == ([], 500)
    assert report.undeclared == ["account acme-shop", "authorization orders", "schedule nightly"]

    apply_toml(partial_manifest, prune=True)
    assert Platform.objects.get().concurrency is None
    with pytest.raises(NotAuthorized, match="disabled"):
        load_account_policy().authorize_bot("place_order", {})
    assert apply_toml(partial_manifest, prune=True).changes == []

    apply_toml(example_manifest)
    assert load_account_policy().authorize_bot("place_order", {}).name == "orders"
    assert Schedule.objects.get().enabled


def test_revocation_persists_after_edits_and_pruning(example_manifest):
    apply_toml(example_manifest)
    Authorization.objects.update(enabled=False)
    apply_toml({}, prune=True)
    example_manifest["authorizations"]["orders"]["retention_days"] = 7

    assert has_warning(
        apply_toml(example_manifest), "Disabled by an operator, and not enabled by apply: authorization orders"
    )
    assert Authorization.objects.filter(enabled=False, retention_days=7).exists()


def test_pruned_row_that_a_person_enables_and_revokes_stays_revoked(example_manifest):
    apply_toml(example_manifest)
    apply_toml({}, prune=True)
    row = Authorization.objects.get()
    for row.enabled in (True, False):
        row.save()
    apply_toml(example_manifest)
    assert not Authorization.objects.get().enabled


def test_apply_preserves_pauses(example_manifest, monkeypatch):
    apply_toml(example_manifest)
    pausing.block_account(get_account().pk, "401")
    for model in (Platform, Customer, Service, Schedule):
        model.objects.update(paused=True)
    for row in (
        example_manifest["platform"],
        example_manifest["customers"]["acme"],
        example_manifest["services"]["shop"],
    ):
        row["concurrency"] = 3
    example_manifest["accounts"]["acme-shop"]["concurrency"] = 3
    example_manifest["schedules"]["nightly"]["overlap"] = "allow"
    monkeypatch.setenv("ACME_SHOP_TOKEN", "second-token")

    assert has_warning(apply_toml(example_manifest), "botplatform resume --account acme-shop")
    assert all(model.objects.get().paused for model in (Platform, Customer, Service, Account, Schedule))


def test_secret_is_written_only_when_its_source_changes(example_toml, monkeypatch):
    apply_toml(example_toml)
    secret_store.set_secret(get_account(), "token", "repaired", actor="operator")
    assert apply_toml(example_toml).changes == []

    monkeypatch.delenv("ACME_SHOP_TOKEN")
    assert has_warning(apply_toml(example_toml), "the stored value stays")
    assert load_account_policy().secrets == {"token": "repaired"}

    monkeypatch.setenv("ACME_SHOP_TOKEN", "second-token")
    assert summarize_changes(apply_toml(example_toml)) == ["updated secret acme-shop/token"]
    assert load_account_policy().secrets == {"token": "second-token"}


def test_suspicious_declarations_are_warnings(example_manifest):
    apply_toml(example_manifest)
    del example_manifest["accounts"]["acme-shop"]["secrets"]
    example_manifest["services"]["shop"]["auth"] = {"oauth2": {"token_url": "https://shop.example/token"}}
    example_manifest["authorizations"]["orders"] |= {"bots": ["defined_elsewhere"], "expires": date(2020, 1, 1)}
    report = apply_toml(example_manifest)

    for text in ("secret set acme-shop client_id", "bot defined_elsewhere is not", "Expired", "schedule nightly"):
        assert has_warning(report, text)
    assert has_warning(report, "still stored: secret acme-shop/token")


def test_account_changes_customer_only_without_jobs(example_manifest):
    apply_toml(example_manifest)
    example_manifest["customers"]["other"] = {}
    example_manifest["accounts"]["acme-shop"]["customer"] = "other"
    apply_toml(example_manifest)
    Job.objects.create(
        **{"id": uuid4(), "key_digest": uuid4(), "position": 1, "version": 1, "state": "queued"},
        **{"max_attempts": 1, "initial_delay": 1, "max_delay": 1},
        account=get_account(),
        authorization=Authorization.objects.get(),
    )
    example_manifest["accounts"]["acme-shop"]["customer"] = "acme"

    with pytest.raises(InvalidManifest, match="has jobs of the customer 'other'"):
        apply_toml(example_manifest)
    assert get_account().customer.name == "other"


def test_ten_thousand_accounts_take_few_statements(example_manifest, django_assert_max_num_queries):
    example_manifest["accounts"] |= {
        f"a{number}": example_manifest["accounts"]["acme-shop"] for number in range(10_000)
    }
    example_manifest["authorizations"]["orders"]["accounts"] = list(example_manifest["accounts"])

    with django_assert_max_num_queries(60):
        apply_toml(example_manifest)
    assert Secret.objects.count() == Authorization.objects.get().accounts.count() == 10_001


@pytest.mark.django_db(transaction=True)
def test_concurrent_applies_make_each_change_once(example_toml):
    barrier = threading.Barrier(4)

    def apply_concurrently(_):
        try:
            barrier.wait()
            return len(apply_toml(example_toml).changes)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(apply_concurrently, range(4))) == [0, 0, 0, 7]
    assert Event.objects.count() == 7
