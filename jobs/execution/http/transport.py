"""The transport of ctx.http: applies the host allowlist, credentials, rate limits and timeouts to each request.

Each hop of a redirect is a separate request.
"""

import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

import httpx

from audit import redaction
from botplatform.sdk.errors import BotFault, NotAuthorized
from botplatform.sdk.states import State
from jobs.execution.attempt import AttemptInterrupt, RunningAttempt, sanitize_text
from jobs.execution.external_calls import report_external_calls
from jobs.execution.http import authentication
from jobs.execution.http.oauth import AccessTokenProvider
from jobs.execution.http.request_fingerprint import RequestFingerprint, SpooledStream, compute_fingerprint
from jobs.execution.rate_limiter import RateLimiter, get_remaining_seconds
from jobs.execution.request_log import UnsafeResend
from jobs.execution.send_tracker import SendTracker
from jobs.lifecycle.transitions import Transition
from jobs.models import Reason

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "QUERY", "PROPFIND", "REPORT", "SEARCH"})  # The last three: WebDAV.
# After a 401. The first retry may use a token that another job stored, which can be stale too.
MAX_TOKEN_RETRIES = 2

# An AttemptInterrupt comes from _recheck_after_connect, and a ProxyError from a rejected CONNECT.
_NOT_SENT_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError, AttemptInterrupt)
_MAX_CHUNK_BYTES = 64 * 1024
_DEFAULT_PORTS = {"http": 80, "https": 443}
# keepalive_expiry is below servers' idle timeouts: a POST on a connection that is being closed would be uncertain.
_CONNECTION_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=1.5)


def is_unsafe(request: httpx.Request) -> bool:
    return request.method not in SAFE_METHODS and not request.extensions.get("read_only")


class GuardedTransport(httpx.BaseTransport):
    def __init__(self, attempt: RunningAttempt, rate_limiter: RateLimiter, base_url: httpx.URL) -> None:
        self._attempt, self._rate_limiter, self._base_url = attempt, rate_limiter, base_url
        self._hosts_with_cookies: set[bytes] = set()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        attempt, send = self._attempt, self._attempt.send
        is_service_host = request.extensions["is_service_host"] = self._check_host(request.url)
        if is_unsafe(request) and send is None:
            raise BotFault(
                f"{request.method} {request.url.path} is outside an effect's send, where a crash would repeat it. "
                "Put it in ctx.effect, or pass read_only=True if it changes nothing."
            )
        if not is_service_host and request.extensions.get("first_host", request.url.netloc) != request.url.netloc:
            self._drop_credentials(request)
        if send and send.options.tracks_requests and is_unsafe(request):
            request.extensions["fingerprint"] = self._compute_fingerprint(send, request)
        with report_external_calls(None) if send else nullcontext():
            if is_service_host and (settings := attempt.policy.account.service.auth.get("oauth2")):
                response = self._send_with_oauth_token(request, settings)
            else:
                response = self._send_request(request, is_service_host)
        if "Set-Cookie" in response.headers:
            self._hosts_with_cookies.add(request.url.netloc)
        return response

    def _select_transport(self, url: httpx.URL) -> httpx.BaseTransport:
        return self._attempt.runtime.interceptor.transport or get_shared_transport(url.scheme, url.netloc.decode())

    def _compute_fingerprint(self, send: SendTracker, request: httpx.Request) -> RequestFingerprint:
        if not isinstance(request.stream, httpx.ByteStream | SpooledStream):
            request.stream = SpooledStream(_DeadlineStream(request.stream, self._attempt, httpx.WriteTimeout))
        fingerprint = compute_fingerprint(request, send.options.key)
        header = send.options.idempotency_header
        return replace(fingerprint, has_key=True) if header and header not in request.headers else fingerprint

    def _drop_credentials(self, redirect_request: httpx.Request) -> None:
        """httpx drops only Authorization, and sends cookies to every port and subdomain."""
        if redirect_request.url.netloc not in self._hosts_with_cookies:
            redirect_request.headers.pop("Cookie", None)
        for name, value in list(redirect_request.headers.items()):
            if name != "host" and redaction.scrub_text(value) != value:
                del redirect_request.headers[name]

    def _send_with_oauth_token(self, request: httpx.Request, settings: dict[str, str]) -> httpx.Response:
        url = httpx.URL(settings["token_url"])
        before_request = (
            self._rate_limiter.acquire_calls if self._is_service_host(url) else self._attempt.check_may_continue
        )
        token_provider = AccessTokenProvider(self._attempt, settings, self._select_transport(url), before_request)
        request.read()  # It may have to be sent again.
        token, _ = token_provider.get_token()
        response = self._send_request(request, True, token)
        for _ in range(MAX_TOKEN_RETRIES):
            if response.status_code != 401 or 401 in request.extensions["allow"]:
                break
            response.close()
            token, is_new = token_provider.get_token(rejected_token=token)
            response = self._send_request(request, True, token)
            if is_new:
                break
        return response

    def _send_request(self, request: httpx.Request, is_service_host: bool, token: str = "") -> httpx.Response:
        attempt, send = self._attempt, self._attempt.send
        # A copy, so that the credential is in no redirect, no log and no exception.
        outgoing_request = httpx.Request(
            request.method, request.url, headers=request.headers, stream=request.stream, extensions=request.extensions
        )
        if is_service_host:
            authentication.add_credentials(outgoing_request, attempt.policy, token)
        transport = self._select_transport(request.url)
        self._rate_limiter.acquire_calls()
        outgoing_request.extensions["timeout"] = self._compute_timeouts(request)
        if send or self._rate_limiter.has_rate_limits:
            outgoing_request.extensions["trace"] = partial(
                self._recheck_after_connect, request, outgoing_request.extensions["timeout"]
            )
        if send and is_unsafe(request):
            outgoing_request.stream = _DeadlineStream(request.stream, attempt, httpx.WriteTimeout)
        if send:
            response = self._send_tracked_request(send, transport, request, outgoing_request)
        else:
            response = transport.handle_request(outgoing_request)
        response.stream = _DeadlineStream(response.stream, attempt, httpx.ReadTimeout)
        return response

    def _recheck_after_connect(self, request: httpx.Request, timeouts: dict[str, float], event: str, _: object) -> None:
        """Connecting can outlast the reservation, the lease and the timeout, which httpx restarts for each address."""
        if not event.endswith("send_request_headers.started"):
            return
        if self._rate_limiter.has_rate_limits:
            self._rate_limiter.renew_expired_reservation()
        self._attempt.check_lease()
        timeouts.update(self._compute_timeouts(request, httpx.ConnectTimeout))

    def _send_tracked_request(
        self, send: SendTracker, transport: httpx.BaseTransport, request: httpx.Request, outgoing_request: httpx.Request
    ) -> httpx.Response:
        label = f"{request.method} {request.url.path}"
        if is_unsafe(request):
            try:
                call = request.extensions["call"] = send.begin_request(request.extensions.get("fingerprint"))
            except UnsafeResend as error:
                detail = f"{label} was not sent: the effect may have happened, and {error}."
                self._attempt.stop_with(Transition(State.REVIEW, Reason.UNCERTAIN_EFFECT, sanitize_text(detail)))
            if header := send.options.idempotency_header:
                outgoing_request.headers.setdefault(header, send.get_request_key(call))
        else:
            call = send.begin_read()
        try:
            response = transport.handle_request(outgoing_request)
        except (AttemptInterrupt, httpx.TransportError) as error:
            if isinstance(error, _NOT_SENT_ERRORS):
                send.record_not_sent(call)
            send.evidence.append(f"{label}: {type(error).__name__}")
            raise
        send.evidence.append(f"{label}: {response.status_code}")
        send.record_response(call, response.status_code, response.status_code in request.extensions["allow"])
        return response

    def _check_host(self, url: httpx.URL) -> bool:
        """True for the service's host, the only one that gets the credential. False for `allowed_hosts`, or raises."""
        service = self._attempt.policy.account.service
        if not url.host or url.scheme not in _DEFAULT_PORTS:
            raise BotFault(f"Service {service} has no base_url, or the bot gave a URL that is not http or https.")
        if self._is_service_host(url):
            return True
        host = url.raw_host.decode()
        host = f"[{host}]" if ":" in host else host
        host_forms = (host, f"{host}:{url.port or _DEFAULT_PORTS[url.scheme]}")
        for pattern in map(str.lower, service.allowed_hosts):
            is_wildcard = pattern.startswith("*.")
            if pattern in host_forms or (is_wildcard and any(fnmatchcase(form, pattern) for form in host_forms)):
                return False
        raise NotAuthorized(
            f"{url.scheme}://{host_forms[1]} is not the base_url of service {service}, nor in its allowed_hosts."
        )

    def _is_service_host(self, url: httpx.URL) -> bool:
        base_url = self._base_url
        is_upgrade = url.scheme == "https" and url.port is None and base_url.port is None
        return url.raw_host == base_url.raw_host and (
            (url.scheme, url.port) == (base_url.scheme, base_url.port) or is_upgrade
        )

    def _compute_timeouts(self, request: httpx.Request, error_type: type[Exception] = TimeoutError) -> dict[str, float]:
        """httpx's timeouts by phase, capped at the remaining time. Raises `error_type` if none remains."""
        attempt = self._attempt
        remaining_seconds = get_remaining_seconds(attempt)
        if remaining_seconds <= 0:
            raise error_type(f"The timeout expired before {request.method} {request.url.path} was sent.")
        requested_timeouts = request.extensions["timeout"]
        if attempt.send and not request.extensions.get("has_own_timeout"):
            # Keep the connect timeout, or an unreachable address would leave no time for the host's next address.
            requested_timeouts = dict.fromkeys(requested_timeouts) | {"connect": requested_timeouts["connect"]}
        return {
            phase: remaining_seconds if limit is None else min(limit, remaining_seconds)
            for phase, limit in requested_timeouts.items()
        }


class _DeadlineStream(httpx.SyncByteStream):
    """A body that raises at the deadline. httpx's timeouts bound each read and write, not the whole transfer."""

    def __init__(self, body: Any, attempt: RunningAttempt, error_type: type[httpx.TimeoutException]) -> None:
        self._body, self._attempt, self._error_type = body, attempt, error_type

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._body:
            for start in range(0, len(chunk), _MAX_CHUNK_BYTES):
                if get_remaining_seconds(self._attempt) <= 0:
                    raise self._error_type("The timeout expired before the whole body was transferred.")
                yield chunk[start : start + _MAX_CHUNK_BYTES]

    def close(self) -> None:
        self._body.close()


@cache
def get_shared_transport(scheme: str, netloc: str) -> httpx.BaseTransport:
    """Shared by all of a process's jobs. A transport keeps no cookies and no credentials."""
    proxies = urllib.request.getproxies()
    proxy = None if urllib.request.proxy_bypass(netloc) else proxies.get(scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return httpx.HTTPTransport(verify=_get_ssl_context(), limits=_CONNECTION_LIMITS, proxy=proxy)


@cache
def _get_ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
