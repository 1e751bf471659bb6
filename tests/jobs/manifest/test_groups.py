import re
import tomllib

import pytest

from accounts import policy
from accounts.models import Account, Authorization
from jobs.manifest import InvalidManifest, apply_text, formatting
from jobs.models import Schedule

pytestmark = pytest.mark.django_db


@pytest.fixture
def group_manifest(manifest_reference_text):
    return tomllib.loads(re.search(r"## Many accounts.*?```toml\n(.*?)```", manifest_reference_text, re.DOTALL)[1])


def apply_toml(manifest, **options):
    return apply_text(manifest, actor="test", **options)


def test_a_group_declares_authorizes_and_schedules_each_of_its_accounts(group_manifest):
    lines = list(formatting.format_report_lines(apply_toml(group_manifest)))

    assert dict(Account.objects.values_list("name", "rate")) == {"leeds": ["5/s"], "york": ["5/s"], "hull": ["1/s"]}
    assert Authorization.objects.get().accounts.count() == 3
    assert dict(Schedule.objects.values_list("name", "account__name")) == {
        f"nightly.{name}": name for name in ("leeds", "york", "hull")
    }
    assert {"+ account leeds, york", "+ schedule nightly.leeds, nightly.york, nightly.hull"} <= set(lines)
    assert apply_toml(group_manifest, prune=True).changes == []


def test_an_account_that_leaves_its_group_loses_the_authorization(group_manifest):
    apply_toml(group_manifest)
    group_manifest["account_groups"]["clinics"]["accounts"].remove("york")

    assert apply_toml(group_manifest).undeclared == ["account york", "schedule nightly.york"]
    assert not Authorization.objects.filter(accounts__name="york").exists()


def test_each_account_reads_its_own_variable_and_adds_to_the_groups_config(group_manifest, monkeypatch):
    group_manifest["account_groups"]["clinics"] |= {
        "accounts": ["leeds-1.n", "hull"],
        "secrets": {"password": {"env": "PASSWORD_{ACCOUNT}"}},
        "config": {"region": "uk", "chairs": 1},
    }
    group_manifest["accounts"]["hull"]["config"] = {"chairs": 4}
    monkeypatch.setenv("PASSWORD_LEEDS_1_N", "first")
    monkeypatch.setenv("PASSWORD_HULL", "second")
    apply_toml(group_manifest)

    assert {
        entry.account.name: (entry.secrets["password"], entry.account.config) for entry in policy.load_policies()
    } == {
        "leeds-1.n": ("first", {"region": "uk", "chairs": 1}),
        "hull": ("second", {"region": "uk", "chairs": 4}),
    }


@pytest.mark.parametrize(
    ("table", "name", "keys", "message"),
    [
        ("account_groups", "clinics", {"rate": "fast"}, r"\[account_groups.clinics\] rate: "),
        ("account_groups", "clinics", {"service": "calender"}, r"clinics\] service: .*Did you mean 'calendar'"),
        ("account_groups", "clinics", {"concurency": 2}, r"clinics\] concurency: .*Did you mean"),
        ("account_groups", "clinics", {"config": 3}, r"clinics\] config: must be a table"),
        ("account_groups", "clinics", {"secrets": {"pin": "1234"}}, r"clinics\] secrets.pin: is a literal secret"),
        ("account_groups", "other", {"accounts": "york"}, r"other\] accounts: must be a list"),
        ("account_groups", "other", {"accounts": ["a b"], "rate": "1/s"}, "accounts: 'a b' is not a valid name"),
        ("account_groups", "other", {"accounts": ["york"], "rate": "9/s"}, "'clinics' gives 'york' another value"),
        ("authorizations", "bookings", {"account_groups": ["clinic"]}, "no group 'clinic'. Did you mean 'clinics'"),
        ("schedules", "nightly", {"cron": "never"}, r"\[schedules.nightly\] cron: "),
        ("schedules", "nightly", {"account": "york"}, "Move it to `accounts`"),
        ("schedules", "nightly.york", {"bot": "b", "account": "york", "cron": "0 1 * * *"}, "duplicates the name"),
    ],
)
def test_an_error_is_reported_once_at_its_source_path(group_manifest, table, name, keys, message):
    group_manifest[table].setdefault(name, {}).update(keys)
    with pytest.raises(InvalidManifest, match=message) as raised:
        apply_toml(group_manifest)
    assert len(raised.value.errors) == 1
    assert not Account.objects.exists()


def test_colliding_variable_names_are_rejected(group_manifest, monkeypatch):
    monkeypatch.setenv("A_B", "only for one")
    group_manifest["account_groups"]["clinics"] |= {
        "accounts": ["a-b", "a.b"],
        "secrets": {"pin": {"env": "{ACCOUNT}"}},
    }
    with pytest.raises(InvalidManifest, match="would read the same variable"):
        apply_toml(group_manifest)
