"""The interface of `ctx`, a bot's first argument, and the types that it takes and returns."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Protocol

lazy import httpx
lazy from structlog.typing import FilteringBoundLogger

from botplatform.sdk.durations import Duration
lazy from botplatform.submission import Bot


@dataclass(frozen=True)
class Done[T]:
    """`reconcile` found the action at the service; `result` replaces the return value of `send`."""

    result: T


@dataclass(frozen=True)
class NotDone:
    """`reconcile` has confirmed that the service has not applied the action."""


@dataclass(frozen=True)
class Unknown:
    """`reconcile` cannot determine whether the service has applied the action."""


@dataclass(frozen=True)
class AccountInfo:
    name: str
    customer: str
    service: str
    base_url: str
    config: Mapping[str, Any]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Child[T]:
    """A reference to a child job. `spawn` returns it, and `join` takes it."""

    id: str


@dataclass(frozen=True)
class Outcome[T]:
    """A child job's terminal state: succeeded, with its `result`; or failed or cancelled, with a `reason`."""

    id: str
    state: str
    result: T | None
    reason: str


class HttpCall(Protocol):
    def __call__(
        self, url: httpx.URL | str, *, allow: Collection[int] = (), read_only: bool = False, **options: Any
    ) -> httpx.Response: ...


class HttpClientProtocol(Protocol):
    """An `httpx.Client` whose calls also take `allow` (statuses to return, not raise) and `read_only`."""

    get: HttpCall
    head: HttpCall
    options: HttpCall
    post: HttpCall
    put: HttpCall
    patch: HttpCall
    delete: HttpCall
    # Protocol evaluates these, which would load httpx on import.
    headers: "httpx.Headers"  # noqa: UP037
    cookies: "httpx.Cookies"  # noqa: UP037

    def request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response: ...

    def stream(self, method: str, url: httpx.URL | str, **options: Any) -> AbstractContextManager[httpx.Response]: ...


class AccountStateProtocol(Protocol):
    """An account's values, stored encrypted between its jobs."""

    def get(self, name: str, default: Any = None) -> Any: ...

    def set(self, name: str, value: object) -> None:
        """Commit `value` immediately, even if the job later fails. None deletes the entry."""


class Context(Protocol):
    """The first argument of every bot."""

    @property
    def job_id(self) -> str: ...

    @property
    def attempt(self) -> int:
        """1 on the first attempt. Waits and deploys do not increment it."""

    @property
    def account(self) -> AccountInfo: ...

    @property
    def log(self) -> FilteringBoundLogger:
        """A logger that is bound to the job's correlation id and redacts the account's secrets."""

    @property
    def http(self) -> HttpClientProtocol:
        """A client for the account's service. It raises on any status but 2xx."""

    @property
    def state(self) -> AccountStateProtocol:
        """The account's persistent state, such as cookies or a sync cursor."""

    def step[T](self, name: str, fn: Callable[[], T]) -> T:
        """Run `fn`, which must be safe to repeat, and save its result for later attempts."""

    def effect[T](
        self,
        name: str,
        send: Callable[[str], T],
        *,
        action: str | None = None,
        reconcile: Callable[[str], Done[T] | NotDone | Unknown] | None = None,
        idempotent: Duration | bool | Literal["always"] = False,
        prepare: Callable[[], object] | None = None,
        timeout: Duration = 30,
        settle: Duration = 30,
    ) -> T:
        """Act on the outside world with `send(key)`, and never repeat it blindly.

        When a send's outcome is unknown, a later attempt calls `reconcile(key)`, or sends the same key to a service
        that deduplicates keys for the duration `idempotent`; with neither, the job goes to review. `timeout` bounds
        `send`, and `settle` is how much longer the service may take to apply it. `prepare()` runs before each send.
        """

    def sleep(self, name: str, duration: Duration) -> None:
        """Release the worker and the account for `duration`. The bot is then replayed from its first line."""

    def wait_for(self, name: str, timeout: Duration | None = None, prompt: str = "", hold: bool = False) -> Any:
        """Suspend as `sleep` does until the signal `name` arrives, and return its data. Raises TimeoutError.

        Operators are shown `prompt`. With `hold`, the attempt keeps running and the data is never replayed.
        """

    def spawn[T](self, name: str, bot: Bot[Any, T] | str, payload: Any, *, account: str | None = None) -> Child[T]:
        """Submit a child job, once, on this account or another of the same customer."""

    def join[T](self, children: Iterable[Child[T]]) -> list[Outcome[T]]:
        """Suspend as `sleep` does until all `children` have ended. Returns their outcomes, in order."""

    def evidence(self, name: str, data: bytes | str, content_type: str = "application/octet-stream") -> None:
        """Store a screenshot or a file of up to 100 MiB with the job, until its retention ends."""

    def pace(self, calls: int = 1, *, read_only: bool = False) -> None:
        """Check the lease and acquire `calls` from the rate limiter, before a call made without `http`.

        In `send`, the call counts as possibly applied, unless it is `read_only`.
        """

    def secret(self, name: str) -> str:
        """One of this account's secrets."""

    def cost(self, amount: float | Decimal) -> None:
        """Record money that the job spent. A replay does not count it again."""
