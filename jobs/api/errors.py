"""Converts exceptions to the API's JSON error responses."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError, ValidationError

from botplatform.sdk import http_protocol, serialization
from botplatform.sdk.errors import BotplatformError, InvalidPayload, InvalidToken
from jobs.database import connection
from jobs.queries.newest_version import OutdatedCode

_ERROR_CODES = {400: "malformed", 411: "length_required", 413: "too_large"}
_MAX_REPORTED_ERRORS = 10


def handle_exception(request: HttpRequest, error: Exception) -> HttpResponse:
    """Return the response for a client error or a database outage. Re-raise any other exception."""
    batch_index = error.index if isinstance(error, BotplatformError) else None
    if isinstance(error, AuthenticationError):
        error = InvalidToken("Send `Authorization: Bearer TOKEN`, with a token that exists and is not revoked.")
    elif isinstance(error, ValidationError):
        batch_index = _get_batch_index(error.errors[0]["loc"])
        error = InvalidPayload(_describe_validation_errors(error.errors))
    elif isinstance(error, OutdatedCode):
        return _build_error_response(503, "unavailable", str(error))
    elif isinstance(error, HttpError):
        detail = _describe_malformed_body(error.__cause__) if error.__cause__ else str(error)
        return _build_error_response(error.status_code, _ERROR_CODES.get(error.status_code, "refused"), detail)
    for code, (status, error_class) in http_protocol.ERRORS_BY_CODE.items():
        if status == 503 and (isinstance(error, error_class) or connection.is_outage(error)):
            # str(error) would disclose the database's host.
            return _build_error_response(
                status, code, "The database is not available. Repeating a submission with its key is safe."
            )
        if isinstance(error, error_class):
            return _build_error_response(status, code, str(error), batch_index)
    raise error


@csrf_exempt
def handle_unknown_path(request: HttpRequest) -> HttpResponse:
    return _build_error_response(
        404, "job_not_found", "There is no endpoint at this path. openapi.json lists the endpoints."
    )


def _describe_malformed_body(error: BaseException) -> str:
    # pydantic-core raises a plain ValueError for both, so only the text identifies excessive nesting.
    if "recursion limit" in str(error):
        return f"The body is nested too deeply. A payload may have {serialization.MAX_JSON_DEPTH} levels."
    return f"The body is not valid JSON in UTF-8: {error}."


def _describe_validation_errors(errors: list[dict[str, Any]]) -> str:
    return (
        "; ".join(f"{_format_location(error['loc'])}: {error['msg']}" for error in errors[:_MAX_REPORTED_ERRORS]) + "."
    )


def _format_location(location: Sequence[str | int]) -> str:
    source, *path = location
    if source == "body":
        path = path[1:]  # Omit the name of the view's parameter.
    return ".".join(str(part)[:100] for part in path) or str(source)


def _get_batch_index(location: Sequence[str | int]) -> int | None:
    match location:
        case ["body", _, "jobs", int(index), *_]:
            return index
    return None


def _build_error_response(status: int, code: str, detail: str, index: int | None = None) -> HttpResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JsonResponse({"error": code, "detail": detail, "index": index}, status=status, headers=headers)
