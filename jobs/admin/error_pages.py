"""HTTP error pages. They use no theme, session or database, since any of those may have caused the error."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from jobs.database import connection


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        suggested_action = "Open the console at its configured URL, which the administrator sets with BOTPLATFORM_URL."
        return _render_error_page(HTTPStatus.BAD_REQUEST, "This host name is not allowed", suggested_action)
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        suggested_action = "Nothing was changed. Submit less data in one request, or use the botplatform command."
        return _render_error_page(HTTPStatus.BAD_REQUEST, "The form is too large", suggested_action)
    suggested_action = "Nothing was changed. The URL may have a filter that this page does not support."
    return _render_error_page(HTTPStatus.BAD_REQUEST, "The request is not valid", suggested_action)


def handle_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    suggested_action = (
        "Nothing was changed. A superuser can give you another role under Users. "
        "A user who is confined to some customers cannot open or change shared resources."
    )
    return _render_error_page(HTTPStatus.FORBIDDEN, "Your role does not allow this", suggested_action)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """CSRF_FAILURE_VIEW."""
    suggested_action = (
        "Nothing was changed. Go back, reload the page and submit it again. If that keeps failing, allow cookies, "
        "and check that BOTPLATFORM_URL is the URL in your browser."
    )
    return _render_error_page(HTTPStatus.FORBIDDEN, "The form has expired", suggested_action)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    suggested_action = (
        "Check that the URL is complete. This page is also shown for a job of a customer that you may not view."
    )
    return _render_error_page(HTTPStatus.NOT_FOUND, "Page not found", suggested_action)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    resubmit_warning = "If you submitted a form, check whether it took effect before you submit it again."
    if isinstance(error := sys.exception(), Exception) and connection.is_outage(error):
        suggested_action = (
            f"Jobs wait until PostgreSQL is available. “botplatform doctor” reports the cause. {resubmit_warning}"
        )
        return _render_error_page(HTTPStatus.SERVICE_UNAVAILABLE, "The database is not available", suggested_action)
    suggested_action = f"The log of “botplatform web” has the error. Jobs run without the console. {resubmit_warning}"
    return _render_error_page(HTTPStatus.INTERNAL_SERVER_ERROR, "The console failed", suggested_action)


def _render_error_page(status: HTTPStatus, title: str, suggested_action: str) -> HttpResponse:
    context = {"status": status.value, "title": title, "suggested_action": suggested_action}
    return HttpResponse(render_to_string("console/error.html", context), status=status)
