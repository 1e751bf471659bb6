import pytest
from django.db import IntegrityError, transaction

from accounts import policy_version
from accounts.models import Account, Authorization, Customer, Platform, Secret, Service


@pytest.fixture(autouse=True)
def create_policy_rows(account):
    Secret.objects.create(account=account, name="token")
    Authorization.objects.create(name="orders", owner="ops", purpose="Stock").accounts.add(account)


@pytest.mark.parametrize(
    ("model", "values", "constraint"),
    [
        *[(model, {"concurrency": 0}, "concurrency_above_zero") for model in (Platform, Customer, Service, Account)],
        (Platform, {"id": 2}, "one_platform"),
        (Service, {"breaker_failures": 0}, "breaker_above_zero"),
        (Service, {"breaker_cooldown": 0}, "breaker_above_zero"),
        (Account, {"blocked": True}, "blocked_account_is_paused"),
        (Authorization, {"owner": ""}, "authorization_has_owner_and_purpose"),
        (Authorization, {"purpose": ""}, "authorization_has_owner_and_purpose"),
    ],
)
def test_invalid_row_violates_a_constraint(model, values, constraint):
    with pytest.raises(IntegrityError, match=constraint), transaction.atomic():
        model.objects.update(**values)


def test_account_has_one_secret_of_a_name(account):
    with pytest.raises(IntegrityError, match="one_secret_per_name"), transaction.atomic():
        Secret.objects.create(account=account, name="token")


@pytest.mark.parametrize(
    "write",
    [
        lambda: Platform.objects.update(paused=True),
        lambda: Customer.objects.create(name="other"),
        lambda: Service.objects.update(rate=["1/s"]),
        lambda: Account.objects.update(queue="own"),
        lambda: Secret.objects.all().delete(),
        lambda: Authorization.objects.update(enabled=False),
        lambda: Authorization.objects.get().accounts.clear(),
    ],
    ids=["platform", "customer", "service", "account", "secret", "authorization", "link"],
)
def test_every_write_changes_the_policy_version(write):
    original_version = policy_version.get_policy_version()
    write()
    assert policy_version.get_policy_version() != original_version


def test_locking_does_not_change_the_policy_version():
    original_version = policy_version.get_policy_version()
    policy_version.lock_policy()
    assert policy_version.get_policy_version() == original_version


def test_rolled_back_policy_version_is_not_reused():
    original_version = policy_version.get_policy_version()
    with transaction.atomic():
        Account.objects.update(paused=True)
        rolled_back_version = policy_version.get_policy_version()
        transaction.set_rollback(True)
    assert policy_version.get_policy_version() == original_version
    Account.objects.update(paused=True)
    assert policy_version.get_policy_version() not in (original_version, rolled_back_version)
