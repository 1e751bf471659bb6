"""Detects throttling in a response, as GitHub, Google, Salesforce, Shopify and the IETF drafts report it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import httpx

from jobs.execution.http import rate_limit_headers

# An hour replaces a wait above MAX_WAIT_SECONDS, which is a mistake, such as a Unix time passed as a duration.
MAX_WAIT_SECONDS = 366 * 24 * 3600
FALLBACK_WAIT_SECONDS = 3600
MIN_WAIT_SECONDS = 0.25
# GitHub's documented minimum when a secondary limit has no Retry-After.
SECONDARY_LIMIT_WAIT_SECONDS = 60
MAX_ERROR_BODY_BYTES = 64 * 1024
GRAPHQL_COST_TAIL_BYTES = 1024

# In lower case, without underscores.
_QUOTA_CODES = frozenset({"dailylimitexceeded", "quotaexceeded", "resourceexhausted", "requestlimitexceeded"})
_RATE_CODES = frozenset(
    {
        *("ratelimitexceeded", "userratelimitexceeded", "sharingratelimitexceeded", "concurrentlimitexceeded"),
        *("servinglimitexceeded", "ratelimited", "throttled", "toomanyrequests", "slowdown"),
    }
)
_CODE_KEYS = ("reason", "status", "errorCode", "code", "error")
_SECONDARY_LIMIT_MESSAGE = re.compile(r"secondary rate limit|abuse detection", re.IGNORECASE)
_RATE_MESSAGE = re.compile(r"\brate(.?limit)? (exceeded|reached)|too many requests", re.IGNORECASE)
# Google Drive reports a full disk as quotaExceeded too. No wait resolves that.
_STORAGE_MESSAGE = re.compile(r"storage quota", re.IGNORECASE)


@dataclass(frozen=True)
class ThrottlingReport:
    wait_seconds: float | None  # None if the response specifies no wait.
    is_quota: bool


def clamp_wait(seconds: float) -> float:
    return FALLBACK_WAIT_SECONDS if seconds > MAX_WAIT_SECONDS else max(seconds, MIN_WAIT_SECONDS)


def get_retry_after_seconds(response: httpx.Response) -> float:
    """The clamped, and so finite, wait in the Retry-After header, or 0."""
    wait_seconds = rate_limit_headers.parse_retry_after(response.headers)
    return clamp_wait(wait_seconds) if wait_seconds else 0


def detect_throttling(response: httpx.Response) -> ThrottlingReport | None:
    """None unless the status is 429, or the headers or the body of this error `response` report a rate limit."""
    headers, text = response.headers, response.text[:MAX_ERROR_BODY_BYTES]
    fields = _parse_error_fields(response)
    codes = {value.lower().replace("_", "") for key, value in fields if key in _CODE_KEYS}
    is_quota = not codes.isdisjoint(_QUOTA_CODES) and not _STORAGE_MESSAGE.search(text)
    resets = list(rate_limit_headers.find_exhausted_limits(headers))
    candidate_waits = [
        rate_limit_headers.parse_retry_after(headers),
        *(rate_limit_headers.parse_wait(value, headers) for key, value in fields if key == "retryDelay"),
        max(filter(None, resets), default=None),
        SECONDARY_LIMIT_WAIT_SECONDS if _SECONDARY_LIMIT_MESSAGE.search(text) else None,
    ]
    wait_seconds = next((seconds for seconds in candidate_waits if seconds is not None), None)
    has_marker = is_quota or resets or "retry-after" in headers or codes & _RATE_CODES or _RATE_MESSAGE.search(text)
    if wait_seconds is None:
        if response.status_code != 429 and not has_marker:
            return None
        wait_seconds = rate_limit_headers.parse_reset(headers)
    return ThrottlingReport(None if wait_seconds is None else clamp_wait(wait_seconds), is_quota)


def get_exhaustion_wait(response: httpx.Response) -> float | None:
    """Seconds until the next request may be sent, if `response` reports that a limit is exhausted."""
    candidate_waits = [*rate_limit_headers.find_exhausted_limits(response.headers), _get_graphql_cost_wait(response)]
    wait_seconds = max(filter(None, candidate_waits), default=None)
    return wait_seconds and clamp_wait(wait_seconds)


def _get_graphql_cost_wait(response: httpx.Response) -> float | None:
    """Seconds until Shopify's bucket has capacity for the same query again. The cost is at the end of the body."""
    with suppress(httpx.ResponseNotRead, ValueError, LookupError, TypeError, ArithmeticError):
        if b'"throttleStatus"' in response.content[-GRAPHQL_COST_TAIL_BYTES:]:
            cost = response.json()["extensions"]["cost"]
            bucket = cost["throttleStatus"]
            if bucket["currentlyAvailable"] < cost["requestedQueryCost"] <= bucket["maximumAvailable"]:
                return (cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / bucket["restoreRate"]
    return None


def _parse_error_fields(response: httpx.Response) -> list[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        if len(response.content) <= MAX_ERROR_BODY_BYTES:
            return list(_iterate_string_fields(response.json()))
    return []


def _iterate_string_fields(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    match value:
        case str():
            yield key, value
        case dict():
            for child_key, child in value.items():
                yield from _iterate_string_fields(child, child_key)
        case list():
            for child in value:
                yield from _iterate_string_fields(child, key)
