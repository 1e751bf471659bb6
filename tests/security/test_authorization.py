from datetime import timedelta

import httpx
import pytest
from django.db.models.functions import Now

from accounts.models import Authorization
from audit.models import Event
from botplatform import NotAuthorized, bot
from jobs.execution.http import transport
from jobs.lifecycle import operations
from jobs.models import Job
from tests.support import bots, engine

REVOCATIONS = [{"enabled": False}, {"expires": Now() - timedelta(seconds=1)}]


def submit_job(bot_definition, payload=None, key="1"):
    return bot_definition.delay(payload or {}, account="acme-shop", key=key)


def send_action(ctx, action, name=None):
    ctx.effect(name or action, lambda key: ctx.http.post("/orders", json={"ref": key}).json(), action=action)


def test_enqueue_rejects_what_is_not_listed(apply_manifest):
    apply_manifest(authorization={"bots": ["order"], "fields": ["value.city"]})
    for bot_definition, payload in [(bots.fetch, {}), (bots.order, {"value": [{"city": "Rome"}, {"iban": "IT60"}]})]:
        with pytest.raises(NotAuthorized):
            submit_job(bot_definition, payload)
    assert not Job.objects.exists()


@pytest.mark.parametrize("revocation", REVOCATIONS)
def test_end_of_an_authorization_applies_to_new_and_queued_jobs(apply_manifest, fake_service, revocation):
    apply_manifest()
    job = submit_job(bots.order)
    Authorization.objects.update(**revocation)
    with pytest.raises(NotAuthorized):
        submit_job(bots.order, key="2")
    assert (engine.run_attempt(job), job.reason, fake_service.requests) == ("failed", "not_authorized", [])


@pytest.mark.parametrize("change", [*REVOCATIONS, {"actions": []}])
def test_revocation_between_two_steps_stops_the_next_action(apply_manifest, fake_service, change):
    @bot
    def twice(ctx, payload: dict):
        send_action(ctx, "create_order", "first")
        Authorization.objects.update(**change)
        send_action(ctx, "create_order", "second")

    apply_manifest()
    job = submit_job(twice)
    assert (engine.run_attempt(job), job.reason, len(fake_service.orders)) == ("failed", "not_authorized", 1)


def test_job_cannot_take_one_action_from_each_of_two_authorizations(apply_manifest, fake_service):
    @bot
    def both(ctx, payload: dict):
        send_action(ctx, "create_order")
        send_action(ctx, "refund")

    refunds = {"accounts": ["acme-shop"], "bots": ["both"], "actions": ["refund"], "owner": "o", "purpose": "p"}
    apply_manifest(authorizations={"refunds": refunds | {"fields": []}})
    job = submit_job(both)
    assert (engine.run_attempt(job), job.reason, len(fake_service.orders)) == ("failed", "not_authorized", 1)


def test_approval_covers_one_action_of_one_job(apply_manifest, fake_service):
    @bot
    def careful(ctx, payload: dict):
        send_action(ctx, "create_order")
        send_action(ctx, "refund")

    apply_manifest(authorization=dict.fromkeys(("actions", "needs_approval"), ["create_order", "refund"]))  # noqa: RUF024
    approved, other = submit_job(careful), submit_job(careful, key="2")
    assert [engine.run_attempt(job) for job in (approved, other)] == ["waiting", "waiting"]
    assert fake_service.orders == []

    operations.decide_approval(approved.id, actor="ada", note="Checked with Grace")
    assert [(engine.run_attempt(job), job.reason) for job in (approved, other)] == [("waiting", "needs_approval")] * 2
    assert operations.decide_approval(approved.id, actor="ada", reject=True) == "refund"
    assert (approved.state, len(fake_service.orders)) == ("failed", 1)
    event = Event.objects.get(action="job.approved")
    assert (event.actor, event.data["approval_for"], "Grace" in str(event.data)) == ("ada", "create_order", False)


def test_approval_is_for_the_action_that_the_job_now_waits_to_take(apply_manifest):
    actions = iter(["create_order", "refund", "create_order"])
    alternating_bot = bot(name="wavering")(lambda ctx, _: send_action(ctx, next(actions)))
    apply_manifest(authorization={"actions": ["create_order", "refund"], "needs_approval": ["create_order", "refund"]})
    job = submit_job(alternating_bot)
    for _ in range(3):
        operations.retry_job(job.id, actor="ada")
        engine.run_attempt(job)

    assert operations.decide_approval(job.id, actor="ada") == "create_order"


@pytest.fixture
def fetch_url(apply_manifest, monkeypatch):
    """Runs a job that fetches a URL. No request leaves the process: the transport is a mock."""

    def run_job(url):
        def handle_request(request):
            requests.append((request.url.host, "Authorization" in request.headers))
            target = request.url.params.get("to")
            return httpx.Response(302, headers={"Location": target}) if target else httpx.Response(200)

        @bot
        def visitor(ctx, payload: dict):
            ctx.http.get(url)

        requests = []
        monkeypatch.setattr(transport, "get_shared_transport", lambda *_: httpx.MockTransport(handle_request))
        apply_manifest(service={"base_url": "https://shop.example", "allowed_hosts": ["*.cdn.example"]})
        job = submit_job(visitor)
        return engine.run_attempt(job), job.reason, requests

    return run_job


@pytest.mark.parametrize(
    "url",
    [
        "https://other.example/",
        "https://shop.example.other.example/",
        "https://myshop.example/",
        "https://shop.example@other.example/",
        "https://sh\u043ep.example/",
        "https://mycdn.example/",
        "https://shop.example:8443/",
        "http://shop.example/",
    ],
)
def test_other_and_look_alike_hosts_are_refused(fetch_url, url):
    assert fetch_url(url) == ("failed", "not_authorized", [])


def test_redirect_cannot_leave_the_allowed_hosts(fetch_url):
    assert fetch_url("/?to=https://other.example/") == ("failed", "not_authorized", [("shop.example", True)])


def test_allowed_host_is_reached_without_the_credential(fetch_url):
    requests = [("shop.example", True), ("a.cdn.example", False)]
    assert fetch_url("/?to=https://a.cdn.example/") == ("succeeded", "", requests)
