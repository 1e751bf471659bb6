"""OAuth 2 in ctx.http, against a service that revokes the grant when a refresh token is used twice."""

import base64
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.models.functions import Now

from accounts import policy_version, secret_store
from accounts.models import Account
from audit import redaction
from botplatform import bot
from jobs.execution import runner
from jobs.execution.http import oauth_token_store
from jobs.models import Breaker, Effect, OAuthTokens, QuotaUsage
from tests.support import bots, engine
from tests.support.fake_service import FakeResponse
from tests.support.oauth import FakeOAuthProvider
from tests.support.polling import wait_until

SECRETS = {"client_id": "the-client", "client_secret": "the-secret", "refresh_token": "first-refresh-token"}


@pytest.fixture
def configure_oauth(apply_manifest, fake_service, monkeypatch):
    def apply_settings(*, has_refresh_token=True, account=None, **settings):
        provider = FakeOAuthProvider(fake_service)
        names = [name for name in SECRETS if has_refresh_token or name != "refresh_token"]
        for name in names:
            monkeypatch.setenv(name.upper(), SECRETS[name])
        apply_manifest(
            service={"auth": {"oauth2": {"token_url": provider.token_url, **settings}}},
            account={"secrets": {name: {"env": name.upper()} for name in names}, **(account or {})},
        )
        return provider

    return apply_settings


def submit_fetch(**payload):
    return bots.fetch.delay(payload, account="acme-shop", key=uuid.uuid4().hex)


def set_secret(name, value):
    secret_store.set_secret(Account.objects.get(), name, value, actor="test")


def test_one_token_from_client_credentials_serves_many_jobs(configure_oauth, fake_service):
    provider = configure_oauth(has_refresh_token=False, scope="orders stock")

    assert [engine.run_attempt(submit_fetch()) for _ in range(3)] == ["succeeded"] * 3

    assert provider.token_requests == [{"grant_type": "client_credentials", "scope": "orders stock"}]
    basic = base64.b64encode(b"the-client:the-secret").decode()
    assert fake_service.get_requests("POST /token")[0].headers["Authorization"] == f"Basic {basic}"


def test_a_token_request_has_the_same_user_agent_as_other_requests(configure_oauth, fake_service):
    configure_oauth()

    engine.run_attempt(submit_fetch())

    token_user_agent, data_user_agent = (request.headers["User-Agent"] for request in fake_service.requests)
    assert token_user_agent == data_user_agent


def test_the_client_can_authenticate_with_form_fields(configure_oauth, fake_service):
    provider = configure_oauth(client_auth="post")

    assert engine.run_attempt(submit_fetch()) == "succeeded"

    assert provider.token_requests == [{"grant_type": "refresh_token", **SECRETS}]
    assert "Authorization" not in fake_service.get_requests("POST /token")[0].headers


def test_tokens_are_stored_encrypted_and_scrubbed_and_change_no_policy(configure_oauth):
    configure_oauth()
    original_version = policy_version.get_policy_version()

    engine.run_attempt(submit_fetch())

    row = OAuthTokens.objects.values().get()
    assert row["access"] and row["refresh"] and "-token-" not in str(row)
    assert redaction.scrub_text("access-token-1 rotated-token-1") == "[hidden] [hidden]"
    assert policy_version.get_policy_version() == original_version


def test_a_token_past_its_lifetime_is_renewed_without_being_sent(configure_oauth, fake_service):
    provider = configure_oauth()
    provider.token_lifetime_seconds = "0.000001"

    assert [engine.run_attempt(submit_fetch()) for _ in range(2)] == ["succeeded"] * 2

    assert [form["refresh_token"] for form in provider.token_requests] == ["first-refresh-token", "rotated-token-1"]
    assert len(fake_service.get_requests("GET /data")) == 2


def test_a_post_that_gets_401_is_resent_once_with_a_new_token(configure_oauth, fake_service):
    provider = configure_oauth()
    fake_service.enqueue_responses("POST /orders", 401)

    job = bots.order.delay({"can_reconcile": False}, account="acme-shop", key="1")

    assert engine.run_attempt(job) == "succeeded"
    assert len(fake_service.orders) == 1
    assert len(provider.token_requests) == 2
    first, second = fake_service.get_requests("POST /orders")
    assert first.body == second.body
    assert second.headers["Authorization"] == "Bearer access-token-2"


def test_a_401_after_a_refresh_pauses_the_account(configure_oauth, fake_service):
    provider = configure_oauth()
    engine.run_attempt(submit_fetch())
    fake_service.enqueue_responses("GET /data", 401, 401, 401)

    job = submit_fetch()

    assert engine.run_attempt(job) == "waiting"
    assert (len(provider.token_requests), len(fake_service.get_requests("GET /data"))) == (2, 3)
    assert Account.objects.get().blocked
    assert engine.load_job_row(job).attempts == 0


@pytest.mark.parametrize(
    ("response", "expected_reason", "expected_failure_count"),
    [
        (FakeResponse(400, {"error": "invalid_grant"}), "account_blocked", 0),
        (FakeResponse(200, {"error": "bad_refresh_token"}), "account_blocked", 0),
        (FakeResponse(302, headers={"Location": "/elsewhere"}), "service_error", 0),
        (FakeResponse(429, headers={"Retry-After": "60"}), "throttled", 0),
        (FakeResponse(503), "service_error", 1),
        (FakeResponse(400, {"error": "temporarily_unavailable"}), "service_error", 1),
        (FakeResponse(200, ["no token"]), "service_error", 1),
        (FakeResponse(drop=True), "service_error", 1),
    ],
)
def test_a_failed_token_request_leaves_the_effect_not_applied(
    configure_oauth, fake_service, response, expected_reason, expected_failure_count
):
    configure_oauth()
    fake_service.enqueue_responses("POST /token", response)
    job = bots.many_orders.delay({"count": 1}, account="acme-shop", key="1")

    engine.run_attempt(job)

    assert engine.load_job_row(job).reason == expected_reason
    assert Effect.objects.get().status == "not_applied"
    assert sum(breaker.failures for breaker in Breaker.objects.all()) == expected_failure_count
    assert OAuthTokens.objects.get().refresher == ""
    assert [request.path for request in fake_service.requests] == ["/token"]


def test_a_new_refresh_token_discards_the_old_tokens(configure_oauth, fake_service):
    provider = configure_oauth()
    engine.run_attempt(submit_fetch())

    provider.refresh_token = "granted-again"
    set_secret("refresh_token", "granted-again")

    assert engine.run_attempt(submit_fetch()) == "succeeded"
    assert provider.token_requests[-1]["refresh_token"] == "granted-again"
    assert fake_service.requests[-1].headers["Authorization"] == "Bearer access-token-2"


def test_a_new_client_secret_keeps_the_rotated_refresh_token(configure_oauth):
    provider = configure_oauth()
    engine.run_attempt(submit_fetch())

    set_secret("client_secret", "another-secret")

    assert engine.run_attempt(submit_fetch()) == "succeeded"
    assert provider.token_requests[-1]["refresh_token"] == "rotated-token-1"


def test_removing_the_secret_removes_its_tokens(configure_oauth):
    configure_oauth()
    engine.run_attempt(submit_fetch())

    secret_store.remove_secret(Account.objects.get(), "refresh_token", actor="test")

    assert not OAuthTokens.objects.exists()


def test_a_rotated_token_is_saved_after_the_attempt_is_fenced(configure_oauth, fake_service):
    provider = configure_oauth()
    provider.release_event = threading.Event()
    job = submit_fetch()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(runner.run_attempt, engine.get_runtime(), job.id, engine.offer_job(job))
        wait_until(lambda: provider.token_requests)
        with connection.cursor() as cursor:
            open_transactions = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"
            assert cursor.execute(open_transactions).fetchone() == (0,)
        wait_until(lambda: engine.reap_all_leases() or job.state != "running")
        provider.release_event.set()
        assert future.result() == runner.FENCED
    provider.valid_access_tokens.clear()

    assert engine.run_attempt(job) == "succeeded"
    assert provider.token_requests[-1]["refresh_token"] == "rotated-token-1"


def test_a_rotated_token_is_saved_after_the_effects_timeout(configure_oauth, fake_service):
    @bot
    def order_with_short_timeout(ctx, payload: dict):
        return bots.create_order(ctx, can_reconcile=False, timeout=2)

    provider = configure_oauth()
    provider.release_event = threading.Event()
    job = order_with_short_timeout.delay({}, account="acme-shop", key="1")

    assert engine.run_attempt(job) == "retryable"
    provider.release_event.set()

    assert engine.run_attempt(job) == "succeeded"
    assert (len(provider.token_requests), len(fake_service.orders)) == (1, 1)


def test_an_expired_refresh_lock_can_be_acquired(configure_oauth):
    configure_oauth()
    account = Account.objects.get()
    assert isinstance(
        oauth_token_store.get_token_or_lock(account.pk, {}, "", "dead-holder"), oauth_token_store.RefreshLock
    )
    assert oauth_token_store.get_token_or_lock(account.pk, {}, "", "other-holder") is None

    OAuthTokens.objects.update(refresher_until=Now())

    assert engine.run_attempt(submit_fetch()) == "succeeded"


def test_token_requests_and_resends_count_against_the_rates(configure_oauth, fake_service):
    configure_oauth(account={"rate": "100/day"})
    fake_service.enqueue_responses("GET /data", 401)

    engine.run_attempt(submit_fetch())

    assert sum(usage.calls for usage in QuotaUsage.objects.all()) == len(fake_service.requests) == 4


def test_eight_jobs_on_two_workers_refresh_once(configure_oauth, cluster, fake_service):
    provider = configure_oauth(account={"concurrency": 8})
    engine.run_attempt(submit_fetch())
    provider.valid_access_tokens.clear()
    provider.release_event = threading.Event()
    release_401s = fake_service.block_responses("GET /data", times=8, status=401)
    cluster.start_dispatcher()
    for _ in range(2):
        cluster.start_worker("--concurrency", "4")
    jobs = [submit_fetch() for _ in range(8)]
    fake_service.wait_for_requests("GET /data", times=9)

    release_401s.set()
    wait_until(
        lambda: (
            len(provider.token_requests) > 1
            and all(request.responded_at for request in fake_service.get_requests("GET /data"))
        )
    )
    provider.release_event.set()

    assert [job.get(timeout=45) for job in jobs] == [{}] * 8
    assert len(provider.token_requests) == 2
    assert not Account.objects.get().paused
    provider.valid_access_tokens.clear()
    assert submit_fetch().get(timeout=45) == {}
    assert not provider.is_revoked
