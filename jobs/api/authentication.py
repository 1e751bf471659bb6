"""Bearer token authentication, and validation of the request body and query parameters."""

from typing import Any

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic_core import from_json

from accounts import api_tokens
from accounts.models import Token
from botplatform.sdk import http_protocol
from botplatform.sdk.errors import InvalidPayload
from jobs.database import connection

_BODY_TOO_LARGE_MESSAGE = (
    f"The body is over the limit of {http_protocol.MAX_BODY_BYTES:,} bytes (8 MiB). Send fewer or smaller jobs."
)


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        api_token = connection.run_with_reconnect(lambda: api_tokens.authenticate_token(token))
        if api_token:
            _read_body(request)
        return api_token


class StrictJsonParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return from_json(request.body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)


def check_query_parameters(request: HttpRequest, *allowed_names: str) -> None:
    """Otherwise a misspelled filter would select every job, and a repeated one would use only its last value."""
    for name, values in request.GET.lists():
        if name not in allowed_names or len(values) > 1:
            raise InvalidPayload(
                f"{name[:100]!r}: this request takes only {', '.join(allowed_names)}, each at most once."
            )


def _read_body(request: HttpRequest) -> None:
    """Read the body, up to MAX_BODY_BYTES.

    This bypasses DATA_UPLOAD_MAX_MEMORY_SIZE, which belongs to the host project and is below the limit of one payload.
    """
    content_length = request.META.get("CONTENT_LENGTH") or ""
    if not content_length and "Transfer-Encoding" in request.headers:
        raise HttpError(411, "Send the body with a Content-Length, not in chunks.")
    if content_length.isdecimal() and int(content_length) > http_protocol.MAX_BODY_BYTES:
        raise HttpError(413, _BODY_TOO_LARGE_MESSAGE)
    if not hasattr(request, "_body"):
        request._body = request.read(http_protocol.MAX_BODY_BYTES)
