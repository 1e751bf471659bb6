import json
from base64 import b64decode
from datetime import timedelta

import httpx
import pytest

from botplatform import Done, InvalidPayload, JobFailed, NotAuthorized, NotDone, Unknown, bot
from botplatform.testing import check_crash_safety, run_bot
from jobs.models import Job
from tests.support import bots

pytestmark = pytest.mark.django_db


class Shop(httpx.MockTransport):
    def __init__(self, *statuses):
        super().__init__(self.build_response)
        self.orders, self.statuses = [], list(statuses)

    def build_response(self, request):
        if self.statuses:
            return httpx.Response(self.statuses.pop(0), headers={"Retry-After": "3600"})
        if request.method == "POST":
            self.orders.append(json.loads(request.content))
            return httpx.Response(201, json=self.orders[-1])
        return httpx.Response(
            200, json=[order for order in self.orders if order["ref"] == request.url.params.get("ref")]
        )


def define_reconciling_bot(find):
    @bot
    def buy(ctx, payload: dict):
        bots.create_order(ctx, "first")
        return ctx.effect("second", lambda key: ctx.http.post("/orders", json={"ref": key}).json(), reconcile=find)[
            "ref"
        ]

    return buy


@pytest.mark.parametrize(
    ("crash_at", "can_reconcile", "state", "orders"),
    [
        ("before_send", True, "succeeded", 1),
        ("after_send", True, "succeeded", 1),
        ("before_send", False, "review", 0),
        ("after_send", False, "review", 1),
        ("after_confirm", False, "succeeded", 1),
    ],
)
def test_a_crash_ends_as_it_does_with_a_killed_worker(crash_at, can_reconcile, state, orders):
    shop = Shop()
    run = run_bot(bots.order, {"can_reconcile": can_reconcile, "settle": 3600}, crash_at=crash_at, transport=shop)

    assert (run.state, len(shop.orders)) == (state, orders)
    assert run.attempts == (2 if state == "succeeded" else 1)
    assert not Job.objects.exists()  # In this process's own database.


@pytest.mark.parametrize(
    ("find", "message"),
    [
        (lambda key: NotDone(), "second, crashed after_send: REPEATED"),
        (lambda key: Done({"ref": key}), "second, crashed before_send: LOST"),
        (lambda key: 1 / 0, "reconcile gave ZeroDivisionError"),
        (lambda key: True, "reconcile gave True"),
    ],
)
def test_a_wrong_reconcile_fails_the_check(find, message):
    with pytest.raises(AssertionError, match=message) as failure:
        check_crash_safety(define_reconciling_bot(find), {}, transport=Shop())
    assert "first" not in str(failure.value)


@pytest.mark.parametrize(
    ("find", "message"),
    [(lambda orders_found: NotDone(), "REPEATED"), (lambda orders_found: Done(orders_found), "reconcile gave a list")],
)
def test_a_wrong_reconcile_fails_the_check_though_the_job_succeeds_with_one_action(find, message):
    orders = {}

    @bot
    def upsert(ctx, payload: dict):
        def reconcile(key):
            return find([orders[key]]) if key in orders else NotDone()

        return ctx.effect("put", lambda key: orders.setdefault(key, {"id": 1}), reconcile=reconcile, idempotent=True)

    with pytest.raises(AssertionError, match=f"after_send: {message}"):
        check_crash_safety(upsert, {}, count=orders.__len__)


def test_a_wrong_reconcile_fails_the_check_though_a_response_overrules_it():
    transport = httpx.MockTransport(lambda request: httpx.Response(202))

    @bot
    def enqueue_order(ctx, payload: dict):
        ctx.effect("order", lambda key: ctx.http.post("/orders").status_code, reconcile=lambda key: NotDone())

    with pytest.raises(AssertionError, match="after_send: REPEATED"):
        check_crash_safety(enqueue_order, {}, transport=transport)


def test_a_reconcile_that_returns_unknown_is_safe():
    runs = check_crash_safety(define_reconciling_bot(lambda key: Unknown()), {}, transport=Shop())

    assert [run.state for run in runs.values()] == ["succeeded"] * 3 + ["review", "review", "succeeded"]


@pytest.mark.parametrize("misuse", ["acts outside an effect", "claims to be idempotent"])
def test_the_services_count_shows_repeats_that_the_engine_cannot_see(misuse):
    actions = []

    @bot
    def repeat_action(ctx, payload: dict):
        if misuse == "acts outside an effect":
            actions.append("unrecorded")
        ctx.effect("act", actions.append, idempotent=misuse == "claims to be idempotent")

    with pytest.raises(AssertionError, match=r"REPEATED\. The service applied"):
        check_crash_safety(repeat_action, {}, count=lambda: len(actions))


def test_every_kind_of_wait_is_skipped():
    @bot(backoff=(600, 600))
    def wait_in_each_way(ctx, payload: dict):
        ctx.step("fetch", lambda: ctx.http.get("/orders").json())
        ctx.sleep("a week", timedelta(days=7))
        with pytest.raises(TimeoutError):
            ctx.wait_for("never", timeout=3600)
        (child,) = ctx.join([ctx.spawn("buy", bots.order, {"sku": "B2"}, account="other")])
        return [child.result["sku"], ctx.wait_for("go"), ctx.wait_for("code", hold=True)]

    run = run_bot(
        wait_in_each_way, {}, transport=Shop(429, 503, 409), signals={"go": 1, "code": "123"}, other_accounts=["other"]
    )

    assert (run.result, run.attempts) == (["B2", 1, "123"], 2)


def test_a_crashed_attempt_saves_nothing_in_a_finally_block():
    @bot
    def count_visits(ctx, payload: dict):
        try:
            ctx.effect("act", lambda key: None)
        finally:
            ctx.state.set("visits", ctx.state.get("visits") + 1)

    assert run_bot(count_visits, {}, state={"visits": 4}).account_state == {"visits": 5}
    assert run_bot(count_visits, {}, state={"visits": 4}, crash_at="after_send").account_state == {"visits": 4}


def test_a_job_that_does_not_succeed_says_why():
    assert run_bot(bots.fetch, {}, transport=Shop(401)).state == "waiting"
    assert "Pass transport= or base_url=" in run_bot(bots.fetch, {}).detail
    with pytest.raises(JobFailed, match="422"):
        run_bot(bots.fetch, {}, transport=Shop(422)).result  # noqa: B018


def test_a_test_that_would_prove_nothing_is_refused():
    with pytest.raises(AssertionError, match="nothing crashed"):
        run_bot(bots.order, {}, transport=Shop(), crash_at="after_send", crash_in="misspelt")
    with pytest.raises(AssertionError, match="nothing to interrupt"):
        check_crash_safety(bots.fetch, {}, transport=Shop())
    with pytest.raises(AssertionError, match="Even with no crash"):
        check_crash_safety(bots.order, {}, transport=Shop(422))
    with pytest.raises(ValueError, match="before_send, after_send, after_confirm"):
        run_bot(bots.order, {}, crash_at="later")
    with pytest.raises(TypeError, match="Did you mean 'secrets'"):
        run_bot(bots.order, {}, secret={})
    with pytest.raises(InvalidPayload):
        run_bot(bots.order, [])


PLATFORM = """
[customers.acme]
[services.shop]
base_url = "https://shop.example"
auth = { basic = { username = "{config.user}", password = "{password}" } }
rate = "1/day"
[account_groups.all]
accounts = ["north", "south"]
customer = "acme"
service = "shop"
config = { user = "ann" }
[authorizations.orders]
account_groups = ["all"]
bots = ["sign"]
actions = ["create_order"]
needs_approval = ["create_order"]
fields = ["action"]
owner = "ops@acme.example"
purpose = "Testing"
"""


def test_an_account_brings_its_auth_and_authorization_but_never_its_address(tmp_path, monkeypatch):
    @bot
    def sign(ctx, payload: dict):
        ctx.http.get("/first")
        return ctx.effect(payload["action"], lambda key: ctx.http.post("/orders").json())

    monkeypatch.chdir(tmp_path)
    (tmp_path / "platform.toml").write_text(PLATFORM)
    echo = httpx.MockTransport(lambda sent: httpx.Response(200, json=[sent.url.host, sent.headers["Authorization"]]))

    host, credential = run_bot(sign, {"action": "create_order"}, account="north", transport=echo).result
    assert (host, b64decode(credential.split()[1])) == ("service.test", b"ann:test-password")
    assert run_bot(sign, {"action": "refund"}, account="north", transport=echo).reason == "not_authorized"
    with pytest.raises(NotAuthorized):
        run_bot(sign, {"action": "create_order", "note": ""}, account="north", transport=echo)
    with pytest.raises(ValueError, match="Did you mean 'north'"):
        run_bot(sign, {}, account="nort")


def test_a_missing_secret_or_auth_names_the_kits_option():
    @bot
    def sign(ctx, payload: dict):
        ctx.http.get("/orders", headers={"X-Pin": ctx.secret("pin")})

    assert run_bot(sign, {}).detail.endswith('Pass secrets={"pin": ...}.')
    with pytest.raises(AssertionError, match="has no `auth`"):
        check_crash_safety(sign, {}, secrets={"pin": "1234"}, transport=Shop(401))
