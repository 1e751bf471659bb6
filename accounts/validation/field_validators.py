"""Validators of single values. Each returns the value to store, or raises ValueError with the expected format."""

import json
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

import httpx
from pydantic import AfterValidator, PlainValidator

from accounts import rates
from accounts.models import OWN_QUEUE, OWN_QUEUE_PREFIX, SHARED_QUEUE
from botplatform.sdk.serialization import SerializationError, to_json

MAX_LIMIT_VALUE = 2**31 - 1
MAX_RETENTION_DAYS = 36_500
MAX_COOLDOWN_SECONDS = 86_400

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_IDENTIFIER = re.compile(r"\w[\w.-]{0,99}")
_HEADER = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_DOMAIN = r"[\w-]+(?:\.[\w-]+)*"
_HOST = re.compile(rf"\*\.{_DOMAIN}|(?:{_DOMAIN}|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{{1,5}}))?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_PORTS = range(1, 65_536)
_RESERVED_QUEUE_PREFIXES = (OWN_QUEUE_PREFIX, "worker.")
# A queue is a Redis key, and these are the keys in which the broker keeps unacknowledged messages.
_BROKER_KEYS = ("unacked", "unacked_index", "unacked_mutex")


def validate_name(value: str) -> str:
    if not _NAME.fullmatch(value):
        raise ValueError(
            "is not a valid name. Use up to 100 letters (a-z, A-Z), digits, dots, dashes and underscores, starting "
            'with a letter or digit, as in "acme-shop".'
        )
    return value


def validate_identifier(value: str) -> str:
    """The name of a bot or a secret."""
    if not _IDENTIFIER.fullmatch(value):
        raise ValueError("is not a valid name. Use up to 100 letters, digits, dots, dashes and underscores.")
    return value


def validate_text(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be empty.")
    if _UNSTORABLE.search(value):
        raise ValueError("holds a NUL or a character that is not text. Remove it.")
    return value


def validate_allowlist_entry(value: str) -> str:
    if value == "*" or value.endswith(".*"):
        raise ValueError("takes no wildcard. List each one by name.")
    return validate_text(value)


def validate_positive_integer(value: object) -> int:
    if type(value) is not int or not 0 < value <= MAX_LIMIT_VALUE:
        raise ValueError(f"must be a whole number from 1 to {MAX_LIMIT_VALUE:,}, without quotes, such as 5.")
    return value


def validate_cooldown(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= MAX_COOLDOWN_SECONDS:
        raise ValueError(f"must be a number of seconds above zero and at most {MAX_COOLDOWN_SECONDS:,}, such as 30.")
    return float(value)


def validate_retention_days(value: object) -> int:
    if type(value) is not int or not 0 <= value <= MAX_RETENTION_DAYS:
        raise ValueError(f"must be a whole number of days from 0 to {MAX_RETENTION_DAYS:,}, such as 30.")
    return value


def validate_rates(value: object) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    messages = []
    for entry in entries:
        try:
            rates.parse_rate(str(entry))
        except ValueError as error:
            messages.append(str(error))
    if messages:
        raise ValueError(" ".join(messages))
    return ["".join(str(entry).split()) for entry in entries]


def validate_queue_name(value: str) -> str:
    lowercase_name = validate_name(value).lower()
    if lowercase_name in (SHARED_QUEUE, OWN_QUEUE) and value != lowercase_name:
        raise ValueError(f'would be taken for the name of a worker pool. Write "{lowercase_name}", in lower case.')
    if lowercase_name.startswith(_RESERVED_QUEUE_PREFIXES) or value in _BROKER_KEYS:
        raise ValueError(
            f"is reserved: a pool's name may not start with {' or '.join(map(repr, _RESERVED_QUEUE_PREFIXES))}, or be "
            f'one of {", ".join(_BROKER_KEYS)}. Write "shared", "own" or a name such as "phones".'
        )
    return value


def validate_header_name(value: str) -> str:
    if not _HEADER.fullmatch(value):
        raise ValueError('must be the name of a header, without a value, such as "Authorization" or "Idempotency-Key".')
    return value


def parse_http_url(value: str) -> httpx.URL:
    parsed = None
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(value)
    # A password with a slash in it is parsed as something else, so any "user:password@" counts.
    if (parsed and parsed.userinfo) or re.match(r"\w+://[^/:]*:(?![0-9]+/).*@", value):
        raise ValueError("holds a literal secret before its @. Remove that, and use the service's `auth`.")
    if (
        parsed is None
        or parsed.scheme not in ("http", "https")
        or not parsed.raw_host
        or (parsed.port is not None and parsed.port not in _PORTS)
        or re.search(r"[\s{}]", value)
    ):
        raise ValueError('must be an http or https address without spaces or braces, as in "https://shop.example".')
    return parsed


def validate_base_url(value: str) -> str:
    if value and parse_http_url(value) and ("?" in value or "#" in value):
        raise ValueError('may not have a ? or # part. For a key there, use auth = { query = "key", value = "{key}" }.')
    return value


def validate_host(value: str) -> str:
    match = _HOST.fullmatch(value.lower())
    if not match or int(match["port"] or 1) not in _PORTS:
        raise ValueError(
            'each entry must be a host with no scheme or path: "example.com", "example.com:8443" or "*.example.com".'
        )
    return match[0]


def parse_expiry(value: object) -> datetime:
    """A date lasts through the end of that day. Without an offset, UTC is meant."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            is_date = len(value) <= len("2027-12-31")
            value = date.fromisoformat(value) if is_date else datetime.fromisoformat(value)
        if isinstance(value, datetime):
            return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
        if isinstance(value, date):
            return datetime.combine(value, time.max, UTC)
    raise ValueError("must be a date or a timestamp, as in 2027-12-31 or 2027-12-31T18:00:00+01:00.")


def validate_json_object(value: dict[str, Any]) -> dict[str, Any]:
    try:
        return json.loads(to_json(value))
    except SerializationError as error:
        raise ValueError(f"cannot be stored: {error}.") from None


Identifier = Annotated[str, AfterValidator(validate_identifier)]
NonEmptyText = Annotated[str, AfterValidator(validate_text)]
AllowlistEntry = Annotated[str, AfterValidator(validate_allowlist_entry)]
PositiveInteger = Annotated[int, PlainValidator(validate_positive_integer)]
CooldownSeconds = Annotated[float, PlainValidator(validate_cooldown)]
RetentionDays = Annotated[int, PlainValidator(validate_retention_days)]
RateList = Annotated[list[str], PlainValidator(validate_rates)]
QueueName = Annotated[str, AfterValidator(validate_queue_name)]
HeaderName = Annotated[str, AfterValidator(validate_header_name)]
OptionalHeaderName = Annotated[str, AfterValidator(lambda value: value and validate_header_name(value))]
BaseUrl = Annotated[str, AfterValidator(validate_base_url)]
HostPattern = Annotated[str, AfterValidator(validate_host)]
Expiry = Annotated[datetime, PlainValidator(parse_expiry)]
JsonObject = Annotated[dict[str, Any], AfterValidator(validate_json_object)]
