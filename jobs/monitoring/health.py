"""/healthz and /readyz, for load balancers and orchestrators. They need no login, so they expose only a status."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from jobs.database import installer
from jobs.monitoring.snapshot import get_dispatcher_status


def health_check_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Must be first in MIDDLEWARE: probes use plain HTTP and a Host header that is not in ALLOWED_HOSTS."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if (probe := _PROBES.get(request.path_info.rstrip("/"))) is None:
            return get_response(request)
        try:
            problem = probe()
        except Error:
            problem = "The database is not available."
        body = {"ok": False, "problem": problem} if problem else {"ok": True}
        return JsonResponse(body, status=503 if problem else 200, headers={"Cache-Control": "no-store"})

    return handle_request


def _check_readiness() -> str:
    """Redis is not checked: the console accepts and shows jobs without it."""
    return "" if installer.is_installation_current() else "The database is not migrated for this release."


def _check_dispatcher() -> str:
    return "" if get_dispatcher_status()["alive"] else "No dispatcher is running."


# Each probe returns an error message, or "" if it passes.
_PROBES: dict[str, Callable[[], str]] = {
    "/healthz": lambda: "",
    "/readyz": _check_readiness,
    "/healthz/dispatcher": _check_dispatcher,
}
