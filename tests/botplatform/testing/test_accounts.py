"""A child job on another account of platform.toml gets that account's service, address and credential."""

from contextlib import closing

import httpx
import pytest

from botplatform import bot
from botplatform.testing import run_bot
from tests.support.fake_service import FakeService

pytestmark = pytest.mark.django_db

# PRODUCTION_URL belongs to a server of the test, which must receive nothing.
PLATFORM = """
[customers.acme]
[customers.rival]
[services.shop]
base_url = "PRODUCTION_URL/shop"
auth = { header = "Authorization", value = "Bearer {token}" }
[services.erp]
base_url = "PRODUCTION_URL/erp"
auth = { header = "X-Api-Key", value = "{token}" }
idempotency_header = "Idempotency-Key"
[services.crm]
base_url = "PRODUCTION_URL/crm"
auth = { oauth2 = { token_url = "PRODUCTION_URL/token" } }
[accounts]
acme-shop = { customer = "acme", service = "shop", config = { region = "eu" } }
acme-branch = { customer = "acme", service = "shop" }
acme-outlet = { customer = "acme", service = "shop", base_url = "PRODUCTION_URL/outlet" }
acme-erp = { customer = "acme", service = "erp", config = { ledger = 7 } }
acme-crm = { customer = "acme", service = "crm" }
acme-elsewhere = { customer = "acme", service = "in-another-file" }
rival-shop = { customer = "rival", service = "shop" }
[authorizations.orders]
accounts = ["acme-shop", "acme-branch", "acme-outlet", "acme-erp", "acme-crm", "rival-shop"]
bots = ["spawn_on", "post_order"]
actions = ["create_order"]
fields = ["account"]
owner = "ops@acme.example"
purpose = "Testing"
"""


class Recorder(httpx.MockTransport):
    def __init__(self):
        self.requests = []
        super().__init__(lambda request: self.requests.append(request) or httpx.Response(200, json={}))


@pytest.fixture(autouse=True)
def production(tmp_path, monkeypatch):
    @bot
    def post_order(ctx, payload: dict):
        ctx.effect("create_order", lambda key: ctx.http.post("/orders").status_code)
        return {"service": ctx.account.service, "config": ctx.account.config, "base_url": ctx.account.base_url}

    @bot
    def spawn_on(ctx, payload: dict):
        return ctx.join([ctx.spawn("child", post_order, {}, account=payload["account"])])[0].result

    with closing(FakeService()) as server:
        (tmp_path / "platform.toml").write_text(PLATFORM.replace("PRODUCTION_URL", server.url))
        monkeypatch.chdir(tmp_path)
        yield server
        assert server.requests == []


def spawn_on(child_account, **options):
    return run_bot("spawn_on", {"account": child_account}, account="acme-shop", **options)


@pytest.mark.parametrize("options", [{}, {"other_accounts": ["acme-erp"]}])
def test_a_child_gets_its_declared_account(production, options):
    transport = Recorder()
    account = spawn_on("acme-erp", transport=transport, secrets={"token": "of-the-shop"}, **options).result

    (request,) = transport.requests
    assert (str(request.url), request.headers["Host"]) == (f"{production.url}/erp/orders", production.url[7:])
    assert (request.headers["X-Api-Key"], request.headers.get("Authorization")) == ("test-acme-erp-token", None)
    assert "Idempotency-Key" in request.headers
    assert (account["service"], account["config"]) == ("erp", {"ledger": 7})
    assert httpx.URL(account["base_url"]).host.endswith(".test")  # For a bot's own client, which no transport sees.


def test_an_account_of_the_same_service_has_its_own_credential_and_address(production, fake_service):
    spawn_on("acme-branch", base_url=fake_service.url, secrets={"token": "of-the-shop"})
    assert [request.headers["Authorization"] for request in fake_service.requests] == ["Bearer test-acme-branch-token"]

    transport = Recorder()
    spawn_on("acme-outlet", transport=transport)
    assert [str(request.url) for request in transport.requests] == [f"{production.url}/outlet/orders"]


def test_each_account_can_have_its_own_transport_secrets_and_config():
    shop, erp = Recorder(), Recorder()
    options = {"transport": erp, "secrets": {"token": "of-the-erp"}, "config": {"year": 2027}}
    run = spawn_on("acme-erp", transport=shop, accounts={"acme-erp": options})

    assert (shop.requests, [request.headers["X-Api-Key"] for request in erp.requests]) == ([], ["of-the-erp"])
    assert run.result["config"] == {"ledger": 7, "year": 2027}


def test_each_account_can_have_its_own_server(fake_service):
    shop = Recorder()
    spawn_on("acme-erp", transport=shop, accounts={"acme-erp": {"base_url": fake_service.url + "/erp"}})
    assert (shop.requests, [request.path for request in fake_service.requests]) == ([], ["/erp/orders"])


@pytest.mark.parametrize("child_account", ["acme-erp", "acme-outlet", "acme-crm"])
def test_base_url_serves_no_account_at_another_address(fake_service, child_account):
    with pytest.raises(ValueError, match=f"accounts={{'{child_account}'"):
        spawn_on(child_account, base_url=fake_service.url)
    assert fake_service.requests == []


def test_a_real_server_never_leads_to_the_declared_token_url(fake_service):
    with pytest.raises(ValueError, match="real token_url of service crm"):
        spawn_on("acme-crm", accounts={"acme-crm": {"base_url": fake_service.url}})


def test_another_customers_account_is_refused_as_in_production():
    for options in ({}, {"other_accounts": ["rival-shop"]}):
        assert spawn_on("rival-shop", transport=Recorder(), **options).reason == "not_authorized"


def test_without_a_file_an_account_of_accounts_shares_nothing():
    shop, erp = Recorder(), Recorder()
    auth = {"auth": {"header": "Authorization", "value": "Bearer {token}"}}
    options = {"service": auth, "secrets": {"token": "of-the-shop"}, "accounts": {"erp": {"transport": erp}}}
    run_bot("spawn_on", {"account": "erp"}, transport=shop, **options)
    assert (shop.requests, [request.headers.get("Authorization") for request in erp.requests]) == ([], [None])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"other_accounts": ["acme-epr"]}, "Did you mean 'acme-erp'"),
        ({"accounts": {"acme-epr": {}}}, "Did you mean 'acme-erp'"),
        ({"accounts": {"acme-erp": {"secret": {}}}}, "Did you mean 'secrets'"),
        ({"accounts": {"acme-elsewhere": {}}}, "in-another-file"),
    ],
)
def test_a_wrong_account_or_option_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        spawn_on("acme-erp", **options)
