"""Parses Retry-After and rate-limit headers into seconds to wait. A malformed value is ignored."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import durationpy
import httpx
lazy import http_sf  # Few services send the RateLimit field.

# A larger number is a Unix time: in seconds from the first, and in milliseconds from the second.
MIN_UNIX_SECONDS = 10**9
MIN_UNIX_MILLISECONDS = 10**12
# Shopify's leaky bucket frees at least two requests per second.
SHOPIFY_WAIT_SECONDS = 1.0
# Salesforce's window is a rolling day, and it reports no reset time.
SALESFORCE_WAIT_SECONDS = 60.0

_REMAINING_HEADER = re.compile(r"rate-?limit.*-remaining")
_RESET_HEADERS = ("ratelimit-reset", "x-ratelimit-reset", "x-rate-limit-reset")
_ZERO = re.compile(r"0+(\.\d+)?")
# Salesforce lets some organizations exceed the limit, so usage above it is not exhaustion.
_SALESFORCE_AT_LIMIT = re.compile(r"api-usage=([1-9]\d*)/\1\b")
_SHOPIFY_AT_LIMIT = re.compile(r"([1-9]\d*)/\1")


def parse_retry_after(headers: httpx.Headers) -> float | None:
    """None if the header is absent, malformed or in the past."""
    if milliseconds := headers.get("retry-after-ms"):
        return parse_wait(f"{milliseconds}ms", headers)
    return parse_wait(headers.get("retry-after", ""), headers)


def parse_reset(headers: httpx.Headers) -> float | None:
    """The reset time of a service that does not report how many requests remain."""
    if any(map(_REMAINING_HEADER.search, headers)):
        return None
    return next((parse_wait(headers[name], headers) for name in _RESET_HEADERS if name in headers), None)


def find_exhausted_limits(headers: httpx.Headers) -> Iterator[float | None]:
    """For each limit with no requests remaining, the seconds until its reset, or None if that is unknown."""
    for name, value in headers.multi_items():
        if "limit" not in name:
            continue
        if name == "ratelimit":
            yield from _parse_ietf_field(value, headers)
        elif _ZERO.fullmatch(value) and _REMAINING_HEADER.search(name):
            # Gateways report a limit of 0 where none applies.
            if headers.get(name.replace("remaining", "limit")) != "0":
                reset_name = name.replace("remaining", "reset")
                yield parse_wait(headers.get(f"{reset_name}-after") or headers.get(reset_name, ""), headers)
        elif name == "x-shopify-shop-api-call-limit" and _SHOPIFY_AT_LIMIT.fullmatch(value):
            yield SHOPIFY_WAIT_SECONDS
        elif name == "sforce-limit-info" and _SALESFORCE_AT_LIMIT.search(value):
            yield SALESFORCE_WAIT_SECONDS


def parse_wait(text: str, headers: httpx.Headers) -> float | None:
    """`text` is seconds, a Unix time, a duration such as 6m30s, an HTTP date or an ISO 8601 time."""
    for parse in (_parse_number, _parse_duration, _parse_date):
        with suppress(ValueError, OverflowError):
            seconds = parse(text)
            if seconds >= MIN_UNIX_SECONDS:
                # The service's clock may differ from the worker's.
                sent_at = parsedate_tz(headers.get("date", ""))
                seconds -= mktime_tz(sent_at) if sent_at else time.time()
            elif parse is _parse_date:
                return None
            return seconds if seconds >= 0 else None
    return None


def _parse_number(text: str) -> float:
    number = float(text)
    return number / 1000 if number >= MIN_UNIX_MILLISECONDS else number


def _parse_duration(text: str) -> float:
    return durationpy.from_str(text).total_seconds()


def _parse_date(text: str) -> float:
    if http_date := parsedate_tz(text):
        return mktime_tz(http_date)
    parsed = datetime.fromisoformat(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _parse_ietf_field(value: str, headers: httpx.Headers) -> Iterator[float | None]:
    """Draft 7 has `remaining=0, reset=30`, drafts 8 to 11 `"name";r=0;t=30`, and draft 12 `name;a=0;w=30`."""
    is_draft_7 = "remaining=" in value
    try:
        field: Any = http_sf.parse(value.encode(), tltype="dictionary" if is_draft_7 else "list")
    except ValueError:
        return
    policies = [{key: item for key, (item, _) in field.items()}] if is_draft_7 else [params for _, params in field]
    for policy in policies:
        for remaining_key, reset_key in (("remaining", "reset"), ("r", "t"), ("a", "w")):
            if policy.get(remaining_key) == 0:
                yield parse_wait(str(policy.get(reset_key, "")), headers)
