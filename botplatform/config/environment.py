"""Validates and parses environment variables. Error messages never quote a URL, which may contain a password."""

import hashlib
import hmac
import math
import os
from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

import psycopg
from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from botplatform.config.home_directory import HomeDirectory

DIRECTORY_BACKEND = "django.core.files.storage.FileSystemStorage"
MIN_ROOT_KEY_LENGTH = 16
GENERATE_KEY_COMMAND = "python -c 'import secrets; print(secrets.token_urlsafe(48))'"

# These detect a dead or unreachable server in about 10 s. Parameters in the URL override them.
CONNECTION_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives": 1,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
    "application_name": "botplatform",
}

_REDIS_TLS_PARAMETERS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_check_hostname", "ssl_cert_reqs")
_SSL_CERT_REQS_VALUES = ("required", "none", "CERT_REQUIRED", "CERT_NONE")


def read_text(name: str) -> str:
    return os.environ.get(name, "").strip()


def read_seconds(name: str, default: float) -> float:
    try:
        value = float(read_text(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(
            f"{name} is {read_text(name)!r}. Set it to a positive number of seconds, like {default}."
        )
    return value


def read_amount(name: str) -> float:
    value = read_text(name) or "0"
    if not value.replace(".", "", 1).isdecimal():
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to an amount of money with no unit, like 0.02.")
    return float(value)


def read_port(name: str, default: int) -> int:
    value = read_text(name) or str(default)
    if not (value.isdecimal() and 0 < int(value) < 65536):
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to a port from 1 to 65535, like {default}.")
    return int(value)


def read_root_key(home: HomeDirectory) -> str:
    """Returns "" if no key is configured and none has been generated in `home` yet."""
    if key := read_text("BOTPLATFORM_SECRET_KEY"):
        if len(key) < MIN_ROOT_KEY_LENGTH:
            raise ImproperlyConfigured(
                f"BOTPLATFORM_SECRET_KEY is shorter than {MIN_ROOT_KEY_LENGTH} characters. "
                f"Generate one with: {GENERATE_KEY_COMMAND}"
            )
        return key
    if read_text("DATABASE_URL"):
        raise ImproperlyConfigured(
            "BOTPLATFORM_SECRET_KEY is required when DATABASE_URL is set. "
            f"Use the same key for every process, and back it up. Generate one with: {GENERATE_KEY_COMMAND}"
        )
    return home.read_root_key()


def derive_key(root_key: str, purpose: str) -> str:
    """An empty `root_key` returns "", which Django rejects, instead of a key that anyone could compute."""
    return hmac.new(root_key.encode(), purpose.encode(), hashlib.sha256).hexdigest() if root_key else ""


def parse_database_url(url: str, variable: str = "DATABASE_URL") -> dict[str, Any]:
    """Converts a libpq URL to an entry of Django's DATABASES. `variable` is the name shown in the error message."""
    invalid_url_error = ImproperlyConfigured(
        f"{variable} is not a valid PostgreSQL URL. Write it as postgresql://USER:PASSWORD@HOST:5432/NAME, "
        "with special characters in the password percent-encoded, or unset it to use a private server."
    )
    if not url.startswith(("postgres://", "postgresql://")):
        raise invalid_url_error
    try:
        options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except psycopg.Error, UnicodeError:
        raise invalid_url_error from None
    host, ports, name = options.pop("host", ""), options.pop("port", ""), options.pop("dbname", "")
    # An unescaped "@" or "/" moves part of the password into the host, port or name, and
    # connection errors would print it.
    if not name or "@" in host + name or ports.strip("0123456789,"):
        raise invalid_url_error
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": name,
        "HOST": host,
        "PORT": ports,
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "OPTIONS": CONNECTION_DEFAULTS | options,
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }


def read_listen_url() -> str:
    """The connection string that bypasses the pooler, merged with CONNECTION_DEFAULTS; "" if it is not configured."""
    url = read_text("BOTPLATFORM_LISTEN_URL")
    return url and make_conninfo(url, **parse_database_url(url, "BOTPLATFORM_LISTEN_URL")["OPTIONS"])


def build_broker_url(url: str) -> str:
    """Validates a Redis URL and converts it to kombu's format."""
    parts = _try_split_url(url)
    if parts and parts.scheme in ("unix", "redis+socket") and parts.path:
        query = {"virtual_host" if name == "db" else name: value for name, value in parse_qsl(parts.query)}
        return f"redis+socket://{parts.netloc}{parts.path}" + (f"?{urlencode(query)}" if query else "")
    if parts and parts.scheme in ("redis", "rediss") and parts.hostname and not parts.path.strip("/0123456789"):
        _check_redis_parameters(parts)
        if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
            # By default kombu accepts any certificate.
            return f"{url}{'&' if parts.query else '?'}ssl_cert_reqs=required"
        return url
    raise ImproperlyConfigured(
        "REDIS_URL is not a valid Redis URL. Write it as redis://:PASSWORD@HOST:6379/0, rediss://... or unix:///PATH, "
        "with special characters in the password percent-encoded, or unset it to use a private server."
    )


def _check_redis_parameters(parts: SplitResult) -> None:
    """redis-py accepts other query parameters, but they make kombu raise TypeError on every connection."""
    for name, value in parse_qsl(parts.query):
        is_supported = parts.scheme == "rediss" and name in _REDIS_TLS_PARAMETERS
        if not is_supported or (name == "ssl_cert_reqs" and value not in _SSL_CERT_REQS_VALUES):
            raise ImproperlyConfigured(
                "REDIS_URL is not a valid Redis URL. Give a password and a database as in redis://:PASSWORD@HOST/0. "
                f"Only rediss:// takes parameters: {', '.join(_REDIS_TLS_PARAMETERS)} (required or none)."
            )


def read_public_url() -> str:
    url = read_text("BOTPLATFORM_URL").rstrip("/")
    if not url:
        return ""
    parts = _try_split_url(url)
    if not parts or parts.scheme not in ("http", "https") or not parts.hostname or parts.username or any(parts[2:]):
        raise ImproperlyConfigured(
            "BOTPLATFORM_URL is not valid. Set it to the console's scheme and host, like https://bots.example.com."
        )
    return parts.geturl()


def read_evidence_storage() -> dict[str, Any] | None:
    """An entry in the format of Django's STORAGES, or None to store evidence in the database."""
    url = read_text("BOTPLATFORM_EVIDENCE_URL")
    return parse_evidence_url(url) if url else None


def parse_evidence_url(url: str) -> dict[str, Any]:
    parts = _try_split_url(url)
    if parts and url.startswith("file:///"):
        return {"BACKEND": DIRECTORY_BACKEND, "OPTIONS": {"location": unquote(parts.path)}}
    if not parts or parts.scheme != "s3" or not parts.hostname or parts.username or parts.query:
        raise ImproperlyConfigured(
            "BOTPLATFORM_EVIDENCE_URL is not valid. Write it as s3://BUCKET/PREFIX, with credentials in the standard "
            "AWS_ variables, or as file:///DIRECTORY, or unset it to keep evidence in the database."
        )
    if not (find_spec("storages") and find_spec("boto3")):
        raise ImproperlyConfigured("BOTPLATFORM_EVIDENCE_URL needs more packages: pip install 'django-storages[s3]'")
    options = {"bucket_name": parts.hostname, "location": parts.path.strip("/")}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}


def _try_split_url(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return None if parts.port == 0 else parts  # `parts.port` raises ValueError for an invalid port.
    except ValueError:
        return None
