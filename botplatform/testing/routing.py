"""Decides where each account's requests go. Import it only once Django is set up."""

from dataclasses import dataclass

import httpx

from botplatform.sdk.errors import BotFault
from jobs.execution.http.transport import get_shared_transport


@dataclass(frozen=True)
class ServiceRoute:
    base_url: str  # What the bot sees: an address that the test gave, or one under `.test`, which never resolves.
    transport: httpx.BaseTransport | None = None
    uses_network: bool = False
    declared_url: str = ""  # If set, `transport` sees this origin instead of that of `base_url`.
    has_run_address: bool = False  # Its address is that of the run's own account.


class RoutingTransport(httpx.BaseTransport):
    """Serves ctx.http for `account`, which the kit sets before each attempt."""

    def __init__(self, routes: dict[str, ServiceRoute]) -> None:
        self.account = ""
        self._routes = routes
        self._unserved_account = ""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        route = self._routes[self.account]
        if route.uses_network:
            return get_shared_transport(request.url.scheme, request.url.netloc.decode()).handle_request(request)
        if route.transport is None:
            if not route.has_run_address:
                self._unserved_account = self.account
            raise BotFault(
                f"The bot requested {request.url.path}, and the test has no service. Pass transport= or base_url=."
            )
        if route.declared_url and request.url.host == httpx.URL(route.base_url).host:
            declared_url = httpx.URL(route.declared_url)
            request.url = request.url.copy_with(scheme=declared_url.scheme, netloc=declared_url.netloc)
            request.headers["Host"] = declared_url.netloc.decode()
        return route.transport.handle_request(request)

    def require_every_account_served(self) -> None:
        """The child's own error is in no Run, which describes only the parent."""
        if account := self._unserved_account:
            raise ValueError(
                f"A job on account {account} sent a request, and the test has no service at that account's address. "
                f"Pass accounts={{{account!r}: {{'transport': ...}}}}, or 'base_url' instead of 'transport'."
            )
