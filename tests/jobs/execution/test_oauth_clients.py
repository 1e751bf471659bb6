"""OAuth 2 token parameters, public clients, and errors from token_url that are not about the credential."""

from urllib.parse import parse_qsl

import pytest

from accounts.models import Account
from accounts.validation.auth_schemas import AuthSettings, get_required_config_keys, get_required_secret_names
from accounts.validation.base import InvalidPolicyRow, validate_row
from jobs.models import Breaker, Effect, Throttle
from tests.support import engine
from tests.support.dispatcher import submit_jobs
from tests.support.fake_service import FakeResponse
from tests.support.oauth import FakeOAuthProvider

CONFIDENTIAL = {"client_id": "the-client", "client_secret": "the-secret"}
PUBLIC = {"client_id": "the-client", "refresh_token": "first-refresh-token"}


@pytest.fixture
def configure_oauth(apply_manifest, fake_service, monkeypatch):
    provider = FakeOAuthProvider(fake_service)

    def apply_settings(secrets=CONFIDENTIAL, config=None, **settings):
        for name, value in secrets.items():
            monkeypatch.setenv(name.upper(), value)
        apply_manifest(
            service={"auth": {"oauth2": {"token_url": provider.token_url, **settings}}},
            account={"secrets": {name: {"env": name.upper()} for name in secrets}, "config": config or {}},
        )
        return provider

    return apply_settings


def test_audience_resource_and_params_are_sent_to_token_url(configure_oauth, fake_service):
    configure_oauth(
        audience="https://api.example/", resource=["urn:a", "urn:b"], params={"body": "a&b", "token_type": "x"}
    )

    assert engine.run_attempt(submit_jobs()[0]) == "succeeded"

    assert sorted(parse_qsl(fake_service.requests[0].body.decode())) == [
        ("audience", "https://api.example/"),
        ("body", "a&b"),
        ("grant_type", "client_credentials"),
        ("resource", "urn:a"),
        ("resource", "urn:b"),
        ("token_type", "x"),
    ]


def test_token_parameters_take_an_accounts_config_and_secrets(configure_oauth):
    settings = {"audience": "{config.tenant}", "params": {"grant_type": "password", "password": "{password}"}}

    for tenant in ("first", "second"):
        provider = configure_oauth(CONFIDENTIAL | {"password": "the-password"}, {"tenant": tenant}, **settings)
        assert engine.run_attempt(submit_jobs()[0]) == "succeeded"

    assert provider.token_requests == [
        {"grant_type": "password", "password": "the-password", "audience": tenant} for tenant in ("first", "second")
    ]
    assert get_required_secret_names({"oauth2": settings}) == {"client_id", "client_secret", "password"}
    assert get_required_config_keys({"oauth2": settings}) == {"tenant"}


def test_a_public_client_refreshes_and_rotates_without_a_secret(configure_oauth, fake_service):
    provider = configure_oauth(PUBLIC, client_auth="none")
    provider.token_lifetime_seconds = "0.000001"

    assert [engine.run_attempt(job) for job in submit_jobs(2)] == ["succeeded"] * 2

    first_form = {"grant_type": "refresh_token", **PUBLIC}
    assert provider.token_requests == [first_form, first_form | {"refresh_token": "rotated-token-1"}]
    assert "Authorization" not in fake_service.requests[0].headers


@pytest.mark.parametrize(
    ("secrets", "settings", "expected_text"),
    [({"client_id": "the-client"}, {"client_auth": "none"}, "'refresh_token'"), (PUBLIC, {}, 'client_auth = "none"')],
)
def test_a_missing_oauth_secret_is_named(configure_oauth, fake_service, secrets, settings, expected_text):
    configure_oauth(secrets, **settings)
    (job,) = submit_jobs()

    assert (engine.run_attempt(job), job.reason, fake_service.requests) == ("waiting", "account_blocked", [])
    assert expected_text in engine.load_job_row(job).detail


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"params": {"client_secret": "hunter2"}}, "client_secret"),
        ({"params": {"password": "hunter2"}}, "literal secret"),
        ({"params": {"scope": "orders"}}, "scope"),
        ({"params": {"tenant": 5}}, "text in quotes"),
        ({"resource": [5]}, "resource"),
        ({"audiance": "api"}, "Did you mean 'audience'"),
    ],
)
def test_an_invalid_token_parameter_is_named_without_its_value(settings, expected_text):
    with pytest.raises(InvalidPolicyRow, match=expected_text) as raised:
        validate_row(AuthSettings, {"oauth2": {"token_url": "https://shop.example/token", **settings}})

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("response", "expected_reason"),
    [
        (FakeResponse(302, headers={"Location": "/maintenance"}), "service_error"),
        (FakeResponse(404, {"error": "not_found"}), "service_error"),
        (FakeResponse(403, "Blocked by a firewall"), "service_error"),
        (FakeResponse(407), "service_error"),
        (FakeResponse(403, headers={"Retry-After": "60"}), "throttled"),
        (FakeResponse(403, {"error": "access_denied"}, {"x-ratelimit-remaining": "0"}), "throttled"),
        (FakeResponse(400, {"error": "invalid_grant", "error_description": "login rate exceeded"}), "throttled"),
    ],
)
def test_a_token_error_that_is_not_about_the_credential_affects_only_that_job(
    configure_oauth, fake_service, response, expected_reason
):
    configure_oauth()
    fake_service.enqueue_responses("POST /token", response)
    (job,) = submit_jobs(bot="many_orders", payload={"count": 1})

    engine.run_attempt(job)

    assert (engine.load_job_row(job).reason, Effect.objects.get().status) == (expected_reason, "not_applied")
    assert (Account.objects.get().paused, Throttle.objects.count(), Breaker.objects.count()) == (False, 0, 0)
    assert (engine.run_attempt(submit_jobs()[0]), engine.run_attempt(job), len(fake_service.orders)) == (
        "succeeded",
        "succeeded",
        1,
    )


@pytest.mark.parametrize(
    "response", [FakeResponse(401), FakeResponse(400), FakeResponse(403, {"error": "invalid_grant"})]
)
def test_a_rejected_credential_pauses_the_account(configure_oauth, fake_service, response):
    configure_oauth()
    fake_service.enqueue_responses("POST /token", response)

    assert (engine.run_attempt(submit_jobs()[0]), Account.objects.get().blocked) == ("waiting", True)


def test_retry_after_on_a_503_from_token_url_is_honoured(configure_oauth, fake_service):
    configure_oauth()
    fake_service.enqueue_responses("POST /token", FakeResponse(503, headers={"Retry-After": "1800"}))
    (job,) = submit_jobs()

    assert (engine.run_attempt(job), engine.run_attempt(job), len(fake_service.requests)) == ("waiting", "waiting", 1)
