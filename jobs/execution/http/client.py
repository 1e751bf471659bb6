"""ctx.http: an httpx client that raises, for each error response, the exception that the error policy handles."""

from collections.abc import Collection
from contextlib import suppress
from functools import partialmethod
from typing import Any

import httpx

from jobs.execution.attempt import RunningAttempt
from jobs.execution.http.errors import FailureDetails, set_failure_details
from jobs.execution.http.response_errors import build_response_error, is_failure_response, is_to_service_host
from jobs.execution.http.throttling import get_exhaustion_wait
from jobs.execution.http.transport import GuardedTransport, is_unsafe
from jobs.execution.rate_limiter import RateLimiter

DEFAULT_TIMEOUT = httpx.Timeout(30, connect=10)
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
_SERVICE_FAILURE_ERRORS = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError, httpx.ProxyError)


class GuardedClient(httpx.Client):
    def __init__(self, attempt: RunningAttempt, rate_limiter: RateLimiter, base_url: str) -> None:
        self._attempt, self._rate_limiter = attempt, rate_limiter
        transport = GuardedTransport(attempt, rate_limiter, httpx.URL(base_url))
        super().__init__(
            base_url=base_url, transport=transport, timeout=DEFAULT_TIMEOUT, follow_redirects=True, trust_env=False
        )

    def request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response:
        return super().request(method, url, **_move_options_to_extensions(**options))

    def stream(self, method: str, url: httpx.URL | str, **options: Any) -> Any:
        return super().stream(method, url, **_move_options_to_extensions(**options))

    get: Any = partialmethod(request, "GET")
    head: Any = partialmethod(request, "HEAD")
    options: Any = partialmethod(request, "OPTIONS")
    post: Any = partialmethod(request, "POST")
    put: Any = partialmethod(request, "PUT")
    patch: Any = partialmethod(request, "PATCH")
    delete: Any = partialmethod(request, "DELETE")

    def build_request(self, method: str, url: httpx.URL | str, *, params: Any = None, **options: Any) -> httpx.Request:
        """Merge `params` into the URL's query. httpx would replace it, and a lookup would silently lose its filter."""
        if (params is not None or self.params) and (url_params := httpx.URL(url).params):
            params = url_params.merge(params)
        return super().build_request(method, url, params=params, **options)

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        allowed_statuses = request.extensions.setdefault("allow", ())
        request.extensions["first_host"] = request.url.netloc
        if is_unsafe(request) or not REDIRECT_STATUSES.isdisjoint(allowed_statuses):
            options["follow_redirects"] = False
        try:
            response = super().send(request, **options)
            self._record_responses(response)
            if response.is_success or response.status_code in allowed_statuses:
                return response
            response.read()
            raise build_response_error(response)
        except BaseException as error:
            if isinstance(error, _SERVICE_FAILURE_ERRORS):
                _mark_service_failure(error, request)
            if is_unsafe(request) and self._attempt.send:
                self._attempt.send.record_error(request.extensions.get("call"), error)
            raise

    def _record_responses(self, final_response: httpx.Response) -> None:
        """Only the service's own host affects its breaker and the account's throttle."""
        for response in (*final_response.history, final_response):
            if is_to_service_host(response.request):
                self._attempt.has_service_response |= not is_failure_response(response)
                # A 401 reports the limit for anonymous clients. On a 403 or 429, Retry-After overrides the reset time.
                if response.status_code not in (401, 403, 429) and (wait_seconds := get_exhaustion_wait(response)):
                    self._rate_limiter.throttle_account(wait_seconds)


def _mark_service_failure(error: httpx.TransportError, request: httpx.Request) -> None:
    with suppress(RuntimeError):  # httpx raises it if the error has no request.
        request = error.request  # The last hop of a redirect.
    set_failure_details(error, FailureDetails(is_service_failure=True, is_job_scoped=not is_to_service_host(request)))


def _move_options_to_extensions(allow: Collection[int] = (), read_only: bool = False, **options: Any) -> dict[str, Any]:
    extensions = {"allow": tuple(allow), "read_only": read_only, "has_own_timeout": "timeout" in options}
    return options | {"extensions": {**(options.get("extensions") or {}), **extensions}}
