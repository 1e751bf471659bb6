"""Serves Flower at /flower/ to console users who may view workers and have no customer scope."""

import re
from functools import cache

import httpx
from django.conf import settings
from django.contrib.admin.views.decorators import staff_member_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from accounts import permissions

FLOWER_ADDRESS = "127.0.0.1"
FLOWER_USERNAME = "console"

# Cookies are not forwarded. Flower's own cross-site check needs Host, Origin and Sec-Fetch-Site.
FORWARDED_REQUEST_HEADERS = ("Accept", "Content-Type", "Host", "Origin", "Sec-Fetch-Site", "X-Requested-With")
FORWARDED_RESPONSE_HEADERS = ("Content-Type", "Location")

_TASK_PATH_PATTERN = re.compile(r"/flower/task/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.")
_CONSOLE_LINK_HTML = (
    '<a class="btn btn-primary shadow" style="position:fixed;right:1rem;bottom:1rem" href="{}">{}</a></body>'
)


@csrf_exempt  # Flower's task table loads its rows by POST, without Django's CSRF token.
@never_cache
@staff_member_required
@require_http_methods(["GET", "HEAD", "POST"])
def forward_request(request: HttpRequest) -> HttpResponse:
    if not permissions.can_use_flower(request.user):
        raise PermissionDenied
    request_headers = {name: request.headers[name] for name in FORWARDED_REQUEST_HEADERS if name in request.headers}
    try:
        response = _get_http_client().request(
            str(request.method),
            f"http://{FLOWER_ADDRESS}:{settings.BOTPLATFORM_FLOWER_PORT}{request.get_full_path()}",
            headers=httpx.Headers(request_headers, encoding="latin-1"),
            content=request.body,
            auth=(FLOWER_USERNAME, settings.BOTPLATFORM_FLOWER_PASSWORD),
        )
    except httpx.TransportError:
        return _build_bad_gateway_response(
            "Flower is not responding. Start it on this machine with `botplatform flower`."
        )
    if response.status_code == 401:
        return _build_bad_gateway_response(
            "Flower returned 401. Run `web` and `flower` with the same BOTPLATFORM_SECRET_KEY."
        )
    headers = {name: response.headers[name] for name in FORWARDED_RESPONSE_HEADERS if name in response.headers}
    content = response.content
    if headers.get("Content-Type", "").startswith("text/html"):
        content = content.replace(b"</body>", _render_console_link(request.path).encode())
    return HttpResponse(content, status=response.status_code, headers=headers)


def _render_console_link(path: str) -> str:
    if match := _TASK_PATH_PATTERN.match(path):
        return format_html(
            _CONSOLE_LINK_HTML, reverse("admin:jobs_job_change", args=[match[1]]), "Open the job in the console"
        )
    return format_html(_CONSOLE_LINK_HTML, reverse("admin:index"), "Back to the console")


@cache
def _get_http_client() -> httpx.Client:
    # With trust_env=True, the Flower password would be sent to the proxy in HTTP_PROXY.
    return httpx.Client(timeout=20, trust_env=False)


def _build_bad_gateway_response(message: str) -> HttpResponse:
    return HttpResponse(message, status=502, content_type="text/plain")
