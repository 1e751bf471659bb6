"""Classifies an error response, and builds the exception that ctx.http raises for it."""

import httpx

from accounts.block_reasons import AccountBlockReason
from jobs.execution.attempt import sanitize_text
from jobs.execution.http.errors import (
    FailureDetails,
    HttpReject,
    HttpThrottled,
    PlatformAccountBlocked,
    set_failure_details,
)
from jobs.execution.http.rate_limit_headers import parse_retry_after
from jobs.execution.http.throttling import detect_throttling, get_retry_after_seconds

# 444, 460 and 499 are nonstandard: a proxy closed the connection before the service responded.
TIMEOUT_STATUSES = frozenset({408, 444, 460, 499})
RETRYABLE_CLIENT_STATUSES = TIMEOUT_STATUSES | {407, 409, 421, 423, 425}
# 429 always reports throttling. The others do if their headers or body say so.
THROTTLING_STATUSES = frozenset({403, 420, 429, 430})


def is_to_service_host(request: httpx.Request) -> bool:
    """False for a request or a redirect to one of `allowed_hosts`."""
    return request.extensions.get("is_service_host", True)


def is_failure_response(response: httpx.Response) -> bool:
    return response.is_server_error or response.status_code in TIMEOUT_STATUSES


def build_response_error(response: httpx.Response) -> Exception:
    request, status = response.request, response.status_code
    is_service_host = is_to_service_host(request)
    if status in THROTTLING_STATUSES and (throttling := detect_throttling(response)):
        # 420 and 430 are nonstandard, so the status alone does not show that an unsafe request was not applied.
        asserts_not_applied = status in (420, 430) and "call" in request.extensions
        return HttpThrottled(
            throttling.wait_seconds,
            response=response,
            is_quota=throttling.is_quota,
            is_job_scoped=not is_service_host,
            applied=False if asserts_not_applied else None,
        )
    message = f"{request.method} {request.url.path} returned HTTP {status}. {sanitize_text(response.text, 500)}".strip()
    if status == 401 and is_service_host:
        return PlatformAccountBlocked(message, AccountBlockReason.CREDENTIAL_REJECTED, response=response)
    if response.is_client_error and not _is_retryable_client_error(response):
        return HttpReject(message, response=response, streak_status=status if is_service_host else None)
    error = httpx.HTTPStatusError(message, request=request, response=response)
    details = FailureDetails(
        is_service_failure=is_failure_response(response),
        is_job_scoped=not is_service_host,
        retry_after_seconds=get_retry_after_seconds(response),
    )
    set_failure_details(error, details)
    return error


def _is_retryable_client_error(response: httpx.Response) -> bool:
    status = response.status_code
    return status in RETRYABLE_CLIENT_STATUSES or (status == 413 and parse_retry_after(response.headers) is not None)
