from datetime import UTC, datetime

import pytest

from accounts import policy
from accounts.models import Account, Authorization, Customer, Platform, Service
from botplatform.sdk.errors import NotAuthorized


@pytest.fixture
def create_authorization(account):
    def create_row(name="orders", **overrides):
        row = Authorization.objects.create(
            name=name, **{"bots": ["buy"], "owner": "ops", "purpose": "Stock"} | overrides
        )
        row.accounts.add(account)
        return row

    return create_row


def authorize_bot(payload=None, actions=(), bot="buy", account="acme-shop"):
    return policy.load_policies(name=account)[0].authorize_bot(bot, payload or {}, actions)


def test_only_a_listed_bot_account_and_action_are_allowed(account, create_authorization):
    Account.objects.create(name="other", customer=account.customer, service=account.service)
    authorization = create_authorization(actions=["order"])

    assert authorize_bot(actions=["order"]) == authorization
    for denial in ({"bot": "sell"}, {"account": "other"}, {"actions": ["order", "refund"]}):
        with pytest.raises(NotAuthorized):
            authorize_bot(**denial)


@pytest.mark.parametrize(
    ("fields", "payload"),
    [
        (["address"], {"address": {"city": "Vigo", "lines": [{"street": "Real"}]}}),
        (["address.city"], {"address": {"city": "Vigo"}}),
        (["address.city"], {"address": None}),
        (["lines.sku"], {"lines": [{"sku": "A"}, [{"sku": "B"}]]}),
    ],
)
def test_listed_fields_are_allowed(create_authorization, fields, payload):
    authorization = create_authorization(fields=fields)
    assert authorize_bot(payload) == authorization


@pytest.mark.parametrize(
    ("fields", "payload", "field_name"),
    [
        ([], {"sku": None}, "sku"),
        (["sku"], {"sku_extra": "private"}, "sku_extra"),
        (["address.city"], {"address": {"street": "private"}}, "address.street"),
        (["address.city"], {"address": "private"}, "address"),
        (["lines.sku"], {"lines": [{"sku": "A"}, {"price": "private"}]}, "lines.price"),
        (["lines.sku"], {"lines": ["private"]}, "lines"),
    ],
)
def test_other_fields_are_refused_by_name(create_authorization, fields, payload, field_name):
    create_authorization(fields=fields)
    with pytest.raises(NotAuthorized, match=f"the field '{field_name}'") as denial:
        authorize_bot(payload)
    assert "private" not in str(denial.value)


def test_two_authorizations_are_not_combined(create_authorization):
    create_authorization("one", fields=["sku"])
    create_authorization("two", actions=["order"])
    with pytest.raises(NotAuthorized):
        authorize_bot({"sku": "A"}, ["order"])


def test_strictest_approval_requirement_applies(create_authorization):
    create_authorization("lax", actions=["order"])
    strict = create_authorization("strict", actions=["order"], needs_approval=["order"])
    assert authorize_bot(actions=["order"]) == strict


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"enabled": False}, "revoked"), ({"expires": datetime(2020, 1, 1, tzinfo=UTC)}, "expired")],
)
def test_revoked_or_expired_authorization_allows_nothing(create_authorization, overrides, message):
    create_authorization(**overrides)
    with pytest.raises(NotAuthorized, match=message):
        authorize_bot()


@pytest.mark.parametrize("model", [Account, Customer, Service])
def test_disabled_row_allows_nothing(create_authorization, model):
    create_authorization()
    model.objects.update(enabled=False)
    with pytest.raises(NotAuthorized, match=f"The {model.__name__.lower()} .* is disabled"):
        authorize_bot()


@pytest.mark.parametrize("model", [Account, Customer, Service, Platform])
def test_any_pause_reaches_the_policy(account, model):
    assert not policy.load_policies()[0].is_paused
    model.objects.update(paused=True)
    assert policy.load_policies()[0].is_paused


def test_job_cannot_skip_an_approval_by_passing_from_one_authorization_to_another(create_authorization):
    create_authorization("first", actions=["quote", "pay"], needs_approval=["quote"])
    last = create_authorization("last", actions=["quote", "pay", "ship"], needs_approval=["pay"])

    assert authorize_bot(actions=["quote", "pay", "ship"]) == last
    assert "pay" in authorize_bot(actions=["quote", "pay"]).needs_approval
