"""The exceptions that callers catch and bots raise."""

import threading
import time
from typing import Any, Self

from botplatform.sdk.durations import Duration, format_wait, to_seconds


class BotplatformError(Exception):
    """Its message states the cause and a suggested action, and can be printed without a traceback."""

    index: int | None = None  # For a rejected submission, the index of the request that caused the error.


class ConfigurationError(BotplatformError):
    """The installation, its environment or a bot's definition is wrong."""


class PlatformUnavailable(BotplatformError):
    """The platform did not respond. Repeating a submission with the same key is safe."""


class DatabaseUnavailable(PlatformUnavailable):
    """PostgreSQL did not respond."""


class InvalidPayload(BotplatformError, ValueError):
    """The payload, the key or an option of a submission is not acceptable."""


class NotAuthorized(BotplatformError):
    """No authorization in force allows this."""


class UnknownBot(NotAuthorized, LookupError):
    """No bot of this name is defined."""


class InvalidToken(NotAuthorized):
    """The API token is missing, wrong or revoked."""


class KeyConflict(BotplatformError):
    """This bot, account and key were already used with another payload."""


class JobNotFound(BotplatformError, LookupError):
    """No job has this id."""


class WrongState(BotplatformError):
    """The job is not in a state that allows this."""


class BotFault(BotplatformError):
    """A bot broke a rule of the platform. Trying again would not help, so the job goes to review."""


class JobError(BotplatformError):
    """`job.get()` has no result to return."""

    def __init__(self, job_id: str, reason: str = "", detail: str = "") -> None:
        super().__init__(job_id, reason, detail)
        self.job_id, self.reason, self.detail = job_id, reason, detail

    def __str__(self) -> str:
        why = ": ".join(filter(None, (self.reason, self.detail)))
        return f"Job {self.job_id}: {why} (see `botplatform job show {self.job_id}`)"


class JobFailed(JobError):
    """The job failed, and runs again only if an operator retries it."""


class JobInReview(JobError):
    """The job waits for a person."""


class JobCancelled(JobError):
    """The job was cancelled."""


class ResultErased(JobError):
    """The job succeeded, and its result has since been purged or erased."""


class RequestOutcome(Exception):
    """An exception by which `send` can assert, with `applied=False`, that its last request was not applied."""

    # The class-level defaults serve a subclass with a constructor of its own.
    applied: bool | None = None
    overrules_response = True  # The assertion also holds for a request that ctx.http saw leave.
    created_at = 0  # time.monotonic_ns(), which tells the request that the assertion is about from later ones.
    thread_id = 0

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        error = super().__new__(cls, *args)
        error.created_at, error.thread_id = time.monotonic_ns(), threading.get_ident()
        return error

    def __init__(self, *args: object, applied: bool | None = None) -> None:
        super().__init__(*args)
        if applied is not None:
            self.applied = applied


class _WithReason(RequestOutcome):
    reason = ""

    def __init__(self, reason: str = "", *, applied: bool | None = None) -> None:
        super().__init__(reason, applied=applied)
        self.reason = reason


class Reject(_WithReason):
    """Raise in a bot for a business rejection: the job fails and is not retried."""


class NeedsReview(_WithReason):
    """Raise in a bot to hand the job to a person."""


class AccountBlocked(_WithReason):
    """Raise in a bot when the account cannot work: it is paused, and the job waits without spending an attempt."""


class Throttled(RequestOutcome):
    """Raise in a bot when the service says to slow down. Without `wait`, the bot's backoff applies."""

    wait: float | None = None

    def __init__(self, wait: Duration | None = None, *, applied: bool | None = None) -> None:
        super().__init__(wait, applied=applied)
        self.wait = None if wait is None else to_seconds(wait, "wait")

    def __str__(self) -> str:
        return "The service asked to slow down" + ("" if self.wait is None else f" for {format_wait(self.wait)}")


class ServiceUnavailable(RequestOutcome):
    """Raise in a bot with its own client when the service itself fails: it counts towards the circuit breaker."""


class NotSent(RequestOutcome):
    """Raise in `send` when the last call of the bot's own client cannot have reached the service."""

    applied = False
    overrules_response = False
