"""The exceptions that the platform raises in a bot, with the fields that the error policy reads.

A bot catches the public base classes, whose names these end with so that a traceback is recognizable.

error_serialization.py stores a caught error as its class path and `vars()`, and rebuilds it without calling `__init__`.
So the class paths and attribute names here are a stored format, and each attribute must be serializable.
"""

from dataclasses import dataclass

import httpx

from accounts.block_reasons import AccountBlockReason
from botplatform.sdk.errors import AccountBlocked, Reject, ServiceUnavailable, Throttled

_DETAILS_ATTRIBUTE = "failure_details"


@dataclass(frozen=True)
class FailureDetails:
    """How a retryable error affects the job, its account and the circuit breaker."""

    is_service_failure: bool  # The host failed, not the bot.
    is_job_scoped: bool = False  # It must not throttle the account, or count towards the breaker.
    retry_after_seconds: float = 0  # 0 if the host requested no wait.


class HttpReject(Reject):
    """A 4xx response that is not retried."""

    response: httpx.Response
    streak_status: int | None = None  # Counts towards the account's client error streak. None for `allowed_hosts`.

    def __init__(
        self, reason: str, *, response: httpx.Response | None = None, streak_status: int | None = None
    ) -> None:
        super().__init__(reason)
        self.streak_status = streak_status
        if response is not None:
            self.response = response


class HttpThrottled(Throttled):
    """A response that reports a rate limit or an exhausted quota."""

    response: httpx.Response  # Not set for `token_url`, whose request contains the client's secrets.
    is_quota = False
    is_job_scoped = False  # Only the job waits: the account is not throttled.

    def __init__(
        self,
        wait: float | None,
        *,
        response: httpx.Response | None = None,
        is_quota: bool = False,
        is_job_scoped: bool = False,
        applied: bool | None = None,
    ) -> None:
        super().__init__(wait, applied=applied)
        self.is_quota, self.is_job_scoped = is_quota, is_job_scoped
        if response is not None:
            self.response = response


class PlatformAccountBlocked(AccountBlocked):
    """The platform found the account's credential or config to be missing, invalid or rejected."""

    response: httpx.Response  # Set only for a 401 to the bot's own request.
    block_reason = AccountBlockReason.UNKNOWN
    missing_name = ""  # The secret or config key that the account lacks.

    def __init__(
        self,
        reason: str,
        block_reason: AccountBlockReason = AccountBlockReason.UNKNOWN,
        missing_name: str = "",
        *,
        response: httpx.Response | None = None,
    ) -> None:
        super().__init__(reason)
        self.block_reason, self.missing_name = block_reason, missing_name
        if response is not None:
            self.response = response


class TokenServiceUnavailable(ServiceUnavailable):
    """`token_url` returned no token, and did not reject the credential."""

    failure_details = FailureDetails(is_service_failure=True)

    def __init__(self, message: str, *, is_job_scoped: bool = False, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.failure_details = FailureDetails(
            is_service_failure=True, is_job_scoped=is_job_scoped, retry_after_seconds=retry_after_seconds
        )


def set_failure_details(error: httpx.HTTPError, details: FailureDetails) -> None:
    """Mark an httpx exception as raised by ctx.http. The same classes from a bot's own client stay unmarked."""
    setattr(error, _DETAILS_ATTRIBUTE, details)


def get_failure_details(error: BaseException) -> FailureDetails | None:
    """The details of `error` itself, ignoring its causes."""
    match error:
        case TokenServiceUnavailable():
            return error.failure_details
        case ServiceUnavailable():
            return FailureDetails(is_service_failure=True)
        case httpx.HTTPError():
            return getattr(error, _DETAILS_ATTRIBUTE, None)
    return None
