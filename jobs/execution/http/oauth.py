"""Gets an account's OAuth 2 access token: from this process's cache, from the database, or from the service."""

import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx
lazy from authlib.oauth2.auth import ClientAuth  # Slow to import, and most workers never need it.

from accounts.block_reasons import AccountBlockReason
from accounts.validation.auth_schemas import get_required_secret_names, list_token_parameters
from audit import redaction
from botplatform.sdk.durations import MAX_DURATION_SECONDS
from botplatform.sdk.errors import ServiceUnavailable
from jobs.execution.attempt import RunningAttempt, sanitize_text
from jobs.execution.http import authentication, oauth_token_store
from jobs.execution.http.errors import HttpThrottled, PlatformAccountBlocked, TokenServiceUnavailable
from jobs.execution.http.oauth_token_store import AccessToken, RefreshLock
from jobs.execution.http.response_errors import THROTTLING_STATUSES, is_failure_response
from jobs.execution.http.throttling import detect_throttling, get_retry_after_seconds
from jobs.execution.lease import read_clock
from jobs.execution.rate_limiter import get_remaining_seconds

TOKEN_REQUEST_TIMEOUT = httpx.Timeout(15, connect=5, write=5)
POLL_SECONDS = 0.05
MAX_RENEWAL_MARGIN_SECONDS = 60

_TOKEN_REQUEST_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/x-www-form-urlencoded",
    "User-Agent": f"python-httpx/{httpx.__version__}",  # Only a Client adds one, and firewalls return 403 without it.
}
# RFC 6749 does not define these for the token endpoint, whose errors are all 400. Services send them anyway.
_TRANSIENT_ERROR_CODES = ("temporarily_unavailable", "server_error")
# These reject the account's credential or settings, with any status.
_CREDENTIAL_ERROR_CODES = (
    *("invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "invalid_target"),
    *("unauthorized_client", "unsupported_grant_type", "access_denied"),
)
_MISSING_SECRET_HINTS = {"client_secret": 'For a public client, set client_auth = "none" in the service\'s oauth2.'}


class _CachedToken(NamedTuple):
    policy_version: str
    token: str
    renew_at: float  # On read_clock().


_cached_tokens: dict[int, _CachedToken] = {}  # By account id.


class AccessTokenProvider:
    def __init__(
        self,
        attempt: RunningAttempt,
        settings: dict[str, Any],
        transport: httpx.BaseTransport,
        before_request: Callable[[], None],
    ) -> None:
        """`before_request` is called before each request to `token_url`, and may wait for a rate limit."""
        self._attempt, self._settings = attempt, settings
        self._transport, self._before_request = transport, before_request

    def get_token(self, rejected_token: str = "") -> tuple[str, bool]:
        """A token other than `rejected_token`, and whether the service issued it during this call."""
        account_id, policy_version = self._attempt.job.account_id, self._attempt.policy.version
        cached = _cached_tokens.get(account_id)
        if (
            cached
            and cached.policy_version == policy_version
            and cached.token != rejected_token
            and read_clock() < cached.renew_at
        ):
            return cached.token, False
        access_token, is_new = self._load_or_refresh_token(rejected_token)
        renew_at = read_clock() + access_token.remaining_seconds
        _cached_tokens[account_id] = _CachedToken(policy_version, access_token.token, renew_at)
        return access_token.token, is_new

    def _load_or_refresh_token(self, rejected_token: str) -> tuple[AccessToken, bool]:
        attempt, holder_id = self._attempt, uuid.uuid4().hex
        executor, has_waited = attempt.runtime.database_executor, False

        def get_token_or_lock(settings: dict[str, Any]) -> AccessToken | RefreshLock | None:
            return executor.run_call(
                lambda: oauth_token_store.get_token_or_lock(attempt.job.account_id, settings, rejected_token, holder_id)
            )

        while get_remaining_seconds(attempt) > POLL_SECONDS:
            attempt.check_may_continue()
            settings = self._resolve_settings()
            token_or_lock = get_token_or_lock(settings)
            if isinstance(token_or_lock, RefreshLock):
                try:
                    self._before_request()
                except BaseException:
                    executor.run_call(partial(oauth_token_store.save_tokens_and_unlock, token_or_lock))
                    raise
                token_or_lock = get_token_or_lock(settings)  # The lock may have expired during a rate limit wait.
            if isinstance(token_or_lock, RefreshLock):
                return self._refresh_in_thread(token_or_lock, settings), True
            if token_or_lock:
                return token_or_lock, has_waited
            has_waited = True
            time.sleep(POLL_SECONDS)
        raise TimeoutError("The timeout expired while waiting for the account's OAuth 2 token.")

    def _resolve_settings(self) -> dict[str, Any]:
        """The settings with the account's token parameters, so that a change of one invalidates the stored token."""
        policy = self._attempt.policy
        for name in sorted(get_required_secret_names({"oauth2": self._settings})):
            authentication.get_secret(policy, name, _MISSING_SECRET_HINTS.get(name, ""))
        templates = list_token_parameters(self._settings)
        fields = [(name, authentication.fill_template(policy, template)) for name, template in templates]
        return self._settings | {"form_fields": fields} if fields else self._settings

    def _refresh_in_thread(self, lock: RefreshLock, settings: dict[str, Any]) -> AccessToken:
        """The thread outlives the attempt, so that a rotated token is saved even after a timeout or a lost lease."""
        future: Future[AccessToken] = Future()

        def run_refresh() -> None:
            try:
                future.set_result(self._refresh_tokens(lock, settings))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run_refresh, name="oauth", daemon=False).start()
        timeout = min(get_remaining_seconds(self._attempt) * 0.9, oauth_token_store.REFRESH_LOCK_SECONDS)
        try:
            return future.result(timeout)
        except TimeoutError:
            raise ServiceUnavailable(f"token_url did not respond within {timeout:.1f} s.") from None

    def _refresh_tokens(self, lock: RefreshLock, settings: dict[str, Any]) -> AccessToken:
        access_token, rotated_refresh_token = None, ""
        try:
            response = self._transport.handle_request(_build_token_request(settings, lock.secrets))
            response.read()
            body = _parse_json_object(response)
            issued_tokens = [_get_string_field(body, name) for name in ("access_token", "refresh_token", "id_token")]
            redaction.register_rotating_secrets(lock.account_id, issued_tokens)
            if "refresh_token" in lock.secrets:
                rotated_refresh_token = _get_string_field(body, "refresh_token")
            access_token = _parse_access_token(response, body)
            return access_token
        finally:
            self._attempt.runtime.database_executor.run_call(
                lambda: oauth_token_store.save_tokens_and_unlock(lock, access_token, rotated_refresh_token)
            )


def _build_token_request(settings: dict[str, Any], secrets: dict[str, str]) -> httpx.Request:
    fields = {"grant_type": ["client_credentials"]}
    for name, value in settings.get("form_fields", ()):
        fields[name] = [value] if name == "grant_type" else [*fields.get(name, ()), value]
    if refresh_token := secrets.get("refresh_token"):
        fields |= {"grant_type": ["refresh_token"], "refresh_token": [refresh_token]}
    if scope := settings.get("scope"):
        fields["scope"] = [scope]
    form = urlencode(fields, doseq=True)
    client_auth = settings.get("client_auth", "basic")
    method = "none" if client_auth == "none" else f"client_secret_{client_auth}"
    client = ClientAuth(secrets.get("client_id"), secrets.get("client_secret"), method)
    url, headers, form = client.prepare("POST", settings["token_url"], dict(_TOKEN_REQUEST_HEADERS), form)
    redaction.register_static_secrets(headers.get("Authorization", "").split()[1:])
    return httpx.Request(
        "POST", url, headers=headers, content=form, extensions={"timeout": TOKEN_REQUEST_TIMEOUT.as_dict()}
    )


def _parse_access_token(response: httpx.Response, body: dict[str, Any]) -> AccessToken:
    if response.is_success and (token := _get_string_field(body, "access_token")):
        with suppress(KeyError, TypeError, ValueError):
            if 0 < (lifetime_seconds := float(body["expires_in"])) < MAX_DURATION_SECONDS:
                return AccessToken(token, lifetime_seconds - min(lifetime_seconds / 10, MAX_RENEWAL_MARGIN_SECONDS))
        return AccessToken(token, float("inf"))
    raise _build_token_error(response, body)


def _build_token_error(response: httpx.Response, body: dict[str, Any]) -> Exception:
    """Only a rejected credential pauses the account. A redirect or a firewall's page is no evidence of that."""
    status, code, description = (
        response.status_code,
        _get_string_field(body, "error"),
        _get_string_field(body, "error_description"),
    )
    message = sanitize_text(f"token_url returned HTTP {status} and no token. {code} {description}")[:500].strip()
    # The token endpoint reports all its errors with 400, so that may be throttling too.
    if (status == 400 or status in THROTTLING_STATUSES) and (throttling := detect_throttling(response)):
        return HttpThrottled(throttling.wait_seconds, is_quota=throttling.is_quota, is_job_scoped=status != 429)
    is_outage = is_failure_response(response) or code in _TRANSIENT_ERROR_CODES or (response.is_success and not code)
    if not is_outage and (status in (400, 401) or response.is_success or code in _CREDENTIAL_ERROR_CODES):
        return PlatformAccountBlocked(message, AccountBlockReason.CREDENTIAL_REJECTED)
    return TokenServiceUnavailable(
        message, is_job_scoped=not is_outage, retry_after_seconds=get_retry_after_seconds(response)
    )


def _parse_json_object(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    return {}


def _get_string_field(body: dict[str, Any], name: str) -> str:
    return value if isinstance(value := body.get(name), str) else ""
