"""The job handle's base class, shared by direct submission and the HTTP client."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
lazy import asyncio

from botplatform.sdk import suggestions
from botplatform.sdk.durations import Duration, to_seconds
from botplatform.sdk.errors import (
    BotplatformError,
    JobCancelled,
    JobFailed,
    JobInReview,
    PlatformUnavailable,
    ResultErased,
)
from botplatform.sdk.serialization import SerializationError
from botplatform.sdk.states import TERMINAL_STATES, State

is_inside_bot: ContextVar[bool] = ContextVar("inside_bot", default=False)

_ERRORS_BY_STATE = {State.FAILED: JobFailed, State.REVIEW: JobInReview, State.CANCELLED: JobCancelled}


@dataclass(frozen=True)
class JobSnapshot:
    state: str
    reason: str = ""
    detail: str = ""
    result: Any = None
    purged: bool = False
    result_metadata: str = field(default="", repr=False, compare=False)

    @property
    def is_terminal_or_in_review(self) -> bool:
        """The state changes again only if an operator acts."""
        return self.state in TERMINAL_STATES or self.state == State.REVIEW


def iter_poll_intervals(interval_seconds: float = 0.1, max_seconds: float = 2.0) -> Iterator[float]:
    """Polling intervals in seconds, with exponential backoff up to `max_seconds`."""
    while True:
        yield interval_seconds
        interval_seconds = min(interval_seconds * 1.5, max_seconds)


class Job[R](ABC):
    def __init__(self, id: str, created: bool = False, read_result: Callable[[Any, str], R] | None = None) -> None:
        self.id = id
        self.created = created
        self._read_result = read_result

    @property
    def state(self) -> str:
        return self.snapshot().state

    @property
    def reason(self) -> str:
        """The reason code for a job that is blocked or did not succeed; otherwise empty."""
        return self.snapshot().reason

    def get(self, timeout: Duration | None = None) -> R:
        """Wait for the result. Raises JobFailed, JobInReview, JobCancelled, ResultErased or TimeoutError."""
        return self._unwrap_result(self.wait(_resolve_timeout_seconds(timeout)))

    async def aget(self, timeout: Duration | None = None) -> R:
        """`get` for async code. It holds no thread while it waits."""
        return self._unwrap_result(await self._await_snapshot(_resolve_timeout_seconds(timeout)))

    async def asnapshot(self) -> JobSnapshot:
        return await self._run_in_thread(self.snapshot)

    async def acancel(self) -> bool:
        return await self._run_in_thread(self.cancel)

    async def asignal(self, name: str, data: Any = None) -> None:
        await self._run_in_thread(lambda: self.signal(name, data))

    @abstractmethod
    def snapshot(self) -> JobSnapshot:
        """Read the job's current state and result."""

    @abstractmethod
    def cancel(self) -> bool:
        """Stop the job before its next step or effect. False if it had already ended."""

    @abstractmethod
    def signal(self, name: str, data: Any = None) -> None:
        """Deliver `data` to the job's `ctx.wait_for(name)`. It is stored if the job is not waiting yet."""

    @abstractmethod
    def wait(self, timeout: float) -> JobSnapshot:
        """Block until the job is terminal or in review, or for `timeout` seconds, and return its snapshot."""

    async def _await_snapshot(self, timeout: float) -> JobSnapshot:
        return await self._poll_snapshot(timeout, self.snapshot, asyncio.Event())

    async def _poll_snapshot(
        self, timeout: float, read_snapshot: Callable[[], JobSnapshot], notified: asyncio.Event
    ) -> JobSnapshot:
        deadline, poll_intervals = time.monotonic() + timeout, iter_poll_intervals()
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            notified.clear()
            with suppress(PlatformUnavailable):
                if (snapshot := await self._run_in_thread(read_snapshot)).is_terminal_or_in_review:
                    return snapshot
            with suppress(TimeoutError):
                async with asyncio.timeout(min(next(poll_intervals), remaining_seconds)):
                    await notified.wait()
        return await self.asnapshot()

    async def _run_in_thread[T](self, call: Callable[[], T]) -> T:
        return await asyncio.to_thread(call)

    def _unwrap_result(self, snapshot: JobSnapshot) -> R:
        if not snapshot.is_terminal_or_in_review:
            reason_suffix = f" ({snapshot.reason})" if snapshot.reason else ""
            raise TimeoutError(f"Job {self.id} is still {snapshot.state}{reason_suffix}. It has not been cancelled.")
        if snapshot.state != State.SUCCEEDED:
            raise _ERRORS_BY_STATE[State(snapshot.state)](self.id, snapshot.reason, snapshot.detail)
        if snapshot.purged:
            raise ResultErased(self.id, "purged", "It succeeded, and its result is no longer kept.")
        try:
            return (
                self._read_result(snapshot.result, snapshot.result_metadata) if self._read_result else snapshot.result
            )
        except SerializationError as error:
            raise BotplatformError(
                f"The result of job {self.id} cannot be rebuilt here: {error}. `job.snapshot().result` has its JSON."
            ) from None

    if not TYPE_CHECKING:  # A type checker would accept any attribute.

        def __getattr__(self, name: str) -> Any:
            raise suggestions.build_attribute_error(self, "job", name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Job {self.id}>"


def _resolve_timeout_seconds(timeout: Duration | None) -> float:
    if is_inside_bot.get():
        raise BotplatformError(
            "job.get() inside a bot would hold its worker and account while it waits, and can deadlock. "
            "Use ctx.spawn and ctx.join."
        )
    return math.inf if timeout is None else to_seconds(timeout, "timeout")
