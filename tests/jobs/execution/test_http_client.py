"""ctx.http: credentials, redirects, connection sharing, idempotency keys and timeouts."""

import base64
import socket
from contextlib import suppress
from unittest import mock

import httpx
import pytest

from accounts import secret_store
from accounts.models import Account
from botplatform import bot
from jobs.execution import rate_limiter
from jobs.models import Attempt, Effect
from tests.conftest import ACCOUNT_TOKEN
from tests.support import engine
from tests.support.dispatcher import submit_jobs
from tests.support.fake_service import FakeResponse, FakeService
from tests.support.polling import wait_until

AUTH_SETTINGS = {
    "header": {"header": "X-Key", "value": "{token}"},
    "query": {"query": "api_key", "value": "{token}"},
    "basic": {"basic": {"username": "acme", "password": "{token}"}},
}
BASIC_CREDENTIAL = base64.b64encode(f"acme:{ACCOUNT_TOKEN}".encode()).decode()


@pytest.fixture
def other_service():
    service = FakeService()
    yield service
    service.close()


def get_credential(request):
    return request.headers["X-Key"] or request.query.get("api_key") or request.headers["Authorization"]


@pytest.mark.parametrize("form", AUTH_SETTINGS)
def test_a_credential_follows_no_redirect_to_another_host(apply_manifest, fake_service, other_service, form):
    apply_manifest(service={"auth": AUTH_SETTINGS[form], "allowed_hosts": [other_service.url.removeprefix("http://")]})
    fake_service.enqueue_responses("GET /data", FakeResponse(302, headers={"Location": "/moved"}))
    fake_service.enqueue_responses("GET /moved", FakeResponse(302, headers={"Location": f"{other_service.url}/file"}))

    assert engine.run_attempt(submit_jobs()[0]) == "succeeded"

    assert [get_credential(request) for request in fake_service.requests] == [
        f"Basic {BASIC_CREDENTIAL}" if form == "basic" else ACCOUNT_TOKEN
    ] * 2
    assert [get_credential(request) for request in other_service.requests] == [None]


def test_a_base_url_changed_during_an_attempt_sends_no_new_credential_to_the_old_url(apply_manifest, fake_service):
    def change_base_url():
        Account.objects.update(base_url=f"{fake_service.url}/new")
        secret_store.set_secret(Account.objects.get(), "token", "for-the-new-one", actor="ops")

    @bot
    def fetch_across_url_change(ctx, payload: dict):
        ctx.step("before", lambda: ctx.http.get("/data").status_code)
        ctx.step("change_url", change_base_url)
        ctx.http.get("/data")

    apply_manifest()
    (job,) = submit_jobs(bot="fetch_across_url_change")

    assert (engine.run_job(job), engine.load_job_row(job).attempts) == ("succeeded", 1)
    requests_received = [(request.path, request.headers["Authorization"]) for request in fake_service.requests]
    assert requests_received == [("/data", f"Bearer {ACCOUNT_TOKEN}"), ("/new/data", "Bearer for-the-new-one")]


def test_a_cookie_follows_no_redirect_to_another_port(apply_manifest, fake_service, other_service):
    apply_manifest(service={"allowed_hosts": [other_service.url.removeprefix("http://")]})
    fake_service.enqueue_responses(
        "GET /data", FakeResponse(302, headers={"Location": "/moved", "Set-Cookie": "session=1"})
    )
    fake_service.enqueue_responses("GET /moved", FakeResponse(302, headers={"Location": f"{other_service.url}/file"}))

    engine.run_attempt(submit_jobs()[0])

    assert [request.headers["Cookie"] for request in fake_service.requests + other_service.requests] == [
        None,
        "session=1",
        None,
    ]


def test_a_bots_own_key_header_follows_no_redirect_to_another_host(apply_manifest, fake_service, other_service):
    @bot
    def fetch_with_key_header(ctx, payload: dict):
        ctx.http.get("/data", headers={"X-Key": ctx.secret("token"), "Range": "bytes=0-9"})

    apply_manifest(service={"allowed_hosts": [other_service.url.removeprefix("http://")]})
    fake_service.enqueue_responses("GET /data", FakeResponse(302, headers={"Location": f"{other_service.url}/file"}))

    engine.run_attempt(submit_jobs(bot="fetch_with_key_header")[0])

    assert [(request.headers["X-Key"], request.headers["Range"]) for request in other_service.requests] == [
        (None, "bytes=0-9")
    ]


def test_a_redirect_to_a_host_that_is_not_allowed_fails_the_job(apply_manifest, fake_service, other_service):
    apply_manifest()
    fake_service.enqueue_responses("GET /data", FakeResponse(302, headers={"Location": other_service.url}))

    assert engine.run_attempt(submit_jobs()[0]) == "failed"
    assert not other_service.requests


def test_accounts_share_a_connection_but_no_cookie_or_credential(apply_manifest, fake_service, monkeypatch):
    monkeypatch.setattr("jobs.execution.http.transport._CONNECTION_LIMITS.keepalive_expiry", 60)
    monkeypatch.setenv("OTHER_TOKEN", "token-of-the-other")
    apply_manifest(accounts={"other": {"secrets": {"token": {"env": "OTHER_TOKEN"}}}})
    fake_service.request_handler = lambda request: FakeResponse(headers={"Set-Cookie": "session=1"})

    for account in ("acme-shop", "other"):
        engine.run_attempt(submit_jobs(1, account)[0])

    first, second = fake_service.requests
    assert first.client_port == second.client_port
    assert (second.headers["Cookie"], second.headers["Authorization"]) == (None, "Bearer token-of-the-other")


def test_an_error_that_quotes_the_credential_is_stored_without_it(apply_manifest, fake_service):
    apply_manifest(service={"auth": AUTH_SETTINGS["query"]})
    fake_service.enqueue_responses("GET /data", FakeResponse(500, f"bad key {ACCOUNT_TOKEN}"))

    engine.run_attempt(submit_jobs()[0])

    error = Attempt.objects.get().error
    assert "bad key" in error and ACCOUNT_TOKEN not in error


def test_the_idempotency_header_carries_the_effects_key_on_every_send(apply_manifest, fake_service):
    apply_manifest(service={"idempotency_header": "Idempotency-Key"})
    fake_service.enqueue_responses("POST /orders", 503)

    assert (
        engine.run_job(submit_jobs(bot="order", payload={"can_reconcile": False, "idempotent": True})[0]) == "succeeded"
    )

    sent_keys = [request.headers["Idempotency-Key"] for request in fake_service.get_requests("POST /orders")]
    assert sent_keys == [Effect.objects.get().key] * 2
    assert fake_service.get_requests("GET /quote")[0].headers["Idempotency-Key"] is None


def test_a_username_may_come_from_config_and_webdav_reads_need_no_effect(apply_manifest):
    @bot
    def list_calendars(ctx, payload: dict):
        return ctx.http.request("PROPFIND", "/calendars").text

    def return_authorization(request):
        return httpx.Response(207, text=request.headers["Authorization"])

    auth = {"basic": {"username": "{config.user}", "password": "{token}"}}
    apply_manifest(service={"auth": auth}, account={"config": {"user": "acme"}}, accounts={"nameless": {}})
    job_with_username, job_without_username = (
        list_calendars.delay({}, account=name, key="1") for name in ("acme-shop", "nameless")
    )
    with mock.patch(
        "jobs.execution.http.transport.get_shared_transport", lambda *_: httpx.MockTransport(return_authorization)
    ):
        assert [engine.run_attempt(job) for job in (job_with_username, job_without_username)] == [
            "succeeded",
            "waiting",
        ]

    assert job_with_username.get() == f"Basic {BASIC_CREDENTIAL}"
    assert "config has no text named 'user'" in Attempt.objects.get(job=job_without_username.id).error


def run_script_once(apply_manifest, script, **policy):
    defined_bot = bot(name="scripted")(lambda ctx, _: script(ctx))
    apply_manifest(**policy)
    job = defined_bot.delay({}, account="acme-shop", key="1")
    engine.run_attempt(job)
    return job


def wrap_in_effect(send, **effect_options):
    return lambda ctx: ctx.effect("create_order", lambda key: send(ctx, key), **effect_options)


@pytest.mark.parametrize(
    ("params", "query"),
    [({}, {"status": "open", "page": "1"}), ({"page": 2, "ref": "x"}, {"status": "open", "page": "2", "ref": "x"})],
)
def test_params_add_to_the_query_in_the_url(apply_manifest, fake_service, params, query):
    run_script_once(apply_manifest, lambda ctx: ctx.http.get("/data?status=open&page=1", params=params).json())

    assert [request.query for request in fake_service.requests] == [query]


def test_allowing_not_modified_still_follows_a_redirect(apply_manifest, fake_service):
    fake_service.enqueue_responses("GET /data", FakeResponse(301, headers={"Location": "/moved"}))

    assert (
        run_script_once(apply_manifest, lambda ctx: ctx.http.get("/data", allow=(304,)).url.path).get(timeout=0)
        == "/moved"
    )


def test_a_request_that_send_repeats_after_a_failure_keeps_its_key(apply_manifest, fake_service):
    def send(ctx, key):
        for sku in ("A", "B", "B", "B", "C", "D"):
            with suppress(httpx.HTTPError):
                ctx.http.post("/orders", json={"ref": key, "sku": sku})

    fake_service.enqueue_responses("POST /orders", 200, 503, 200, 200, 503, 200)
    run_script_once(apply_manifest, wrap_in_effect(send), service={"idempotency_header": "Idempotency-Key"})

    suffixes = [
        request.headers["Idempotency-Key"].removeprefix(Effect.objects.get().key) for request in fake_service.requests
    ]
    assert suffixes == ["", "-2", "-2", "-3", "-4", "-5"]


def test_a_request_is_not_sent_if_the_send_times_out_while_connecting(apply_manifest, fake_service, monkeypatch):
    """No httpx timeout covers DNS resolution, and the connect timeout restarts for each address."""
    original_connect = socket.create_connection

    def send(ctx, key):
        def connect_after_timeout(*arguments, **options):
            wait_until(lambda: rate_limiter.get_remaining_seconds(ctx._attempt) < 0)
            return original_connect(*arguments, **options)

        monkeypatch.setattr(socket, "create_connection", connect_after_timeout)
        ctx.http.post("/orders", json={"ref": key})

    run_script_once(apply_manifest, wrap_in_effect(send, timeout=1))

    assert (fake_service.requests, Effect.objects.get().status) == ([], "not_applied")


def test_an_upload_is_not_completed_after_the_sends_timeout(apply_manifest, fake_service):
    def send(ctx, key):
        def generate_body():
            yield b'{"ref":'
            wait_until(lambda: rate_limiter.get_remaining_seconds(ctx._attempt) < 0)
            yield b'"late"}'

        ctx.http.post("/orders", content=generate_body(), headers={"Content-Length": "14"})

    run_script_once(apply_manifest, wrap_in_effect(send, timeout=1))

    assert (fake_service.orders, Effect.objects.get().status) == ([], "uncertain")


def test_a_download_that_exceeds_the_timeout_is_aborted(apply_manifest, fake_service):
    chunks = []

    def send(ctx, key):
        with ctx.http.stream("GET", "/data") as response:
            for chunk in response.iter_raw():
                chunks.append(chunk)
                wait_until(lambda: rate_limiter.get_remaining_seconds(ctx._attempt) < 0)

    fake_service.enqueue_responses("GET /data", FakeResponse(body="x" * 500_000))
    run_script_once(apply_manifest, wrap_in_effect(send, timeout=1))

    assert len(chunks) <= 1


def test_a_rejected_proxy_connect_leaves_the_effect_not_applied(apply_manifest, fake_service, monkeypatch):
    """The fake service is the proxy, given without a scheme as curl allows. It does not implement CONNECT."""
    address = fake_service.url.removeprefix("http://")
    monkeypatch.setenv("https_proxy", address)
    monkeypatch.setenv("no_proxy", "nothing.invalid")

    job = run_script_once(
        apply_manifest,
        wrap_in_effect(lambda ctx, _: ctx.http.post("/orders")),
        service={"base_url": f"https://{address}"},
    )

    assert (job.reason, Effect.objects.get().status) == ("service_error", "not_applied")
    assert "ProxyError" in Effect.objects.get().evidence
