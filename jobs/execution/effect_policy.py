"""The options of an effect, and the decisions about an uncertain one. Nothing here does I/O."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from botplatform.sdk.context import Done, NotDone
from botplatform.sdk.durations import Duration, to_seconds
from jobs.execution.external_calls import uses_first_parameter
from jobs.execution.request_log import RequestLog

DEFAULT_KEY_WINDOW_SECONDS = 24 * 3600


@dataclass(frozen=True)
class EffectOptions:
    """The arguments of one call of ctx.effect. Raises ValueError."""

    name: str
    action: str
    send: Callable[[str], Any]
    reconcile: Callable[[str], object] | None
    prepare: Callable[[], object] | None
    key_window_seconds: float  # 0 if it is not idempotent, and infinite for an upsert.
    timeout: float
    settle: float

    def __post_init__(self) -> None:
        for parameter, function in (("send", self.send), ("reconcile", self.reconcile), ("prepare", self.prepare)):
            is_omitted = function is None and parameter != "send"
            if not is_omitted and (not callable(function) or inspect.iscoroutinefunction(function)):
                raise ValueError(f"{parameter} must be a plain function: not async, and not the result of calling one.")

    @property
    def relies_on_key(self) -> bool:
        return 0 < self.key_window_seconds < math.inf

    @property
    def is_recoverable(self) -> bool:
        return bool(self.reconcile or self.key_window_seconds)


class ReconcileDecision(Enum):
    CONFIRM = auto()
    WAIT_UNTIL_SETTLED = auto()
    MARK_NOT_APPLIED = auto()
    RESEND_WITH_KEY = auto()  # The effect stays uncertain.
    COUNT_AS_UNKNOWN = auto()


def parse_key_window(idempotent: Duration | bool | str) -> float:
    if isinstance(idempotent, bool):
        return DEFAULT_KEY_WINDOW_SECONDS if idempotent else 0
    if not isinstance(idempotent, str):
        return to_seconds(idempotent, "idempotent")
    if idempotent != "always":
        raise ValueError(f'idempotent must be True, a duration or "always", got {idempotent!r}.')
    return math.inf


def classify_reconcile_result(
    result: object, *, was_settled: bool, has_accepted_request: bool, may_resend: bool
) -> ReconcileDecision:
    """`was_settled` is as of the call: the service can apply the action while the lookup's response is in transit."""
    if isinstance(result, Done):
        return ReconcileDecision.CONFIRM
    if not isinstance(result, NotDone):
        return ReconcileDecision.COUNT_AS_UNKNOWN
    if not was_settled:
        return ReconcileDecision.WAIT_UNTIL_SETTLED
    if not has_accepted_request:
        return ReconcileDecision.MARK_NOT_APPLIED
    # A lookup may lag, so it does not overrule a successful response.
    return ReconcileDecision.RESEND_WITH_KEY if may_resend else ReconcileDecision.COUNT_AS_UNKNOWN


def find_resend_blocker(
    options: EffectOptions, request_log: RequestLog, uncertain_seconds: float, has_idempotency_header: bool
) -> str | None:
    """Why an uncertain effect may not be sent again. None if the service would recognise the repeat."""
    if not options.key_window_seconds:
        if request_log.has_accepted_request:
            return "the service accepted a request, but its result was not obtained"
        return "neither `reconcile` nor `idempotent` can resolve it"
    # The service may have first seen the key at the start of that send, and see it again at the end of the next.
    if uncertain_seconds >= options.key_window_seconds - options.timeout - options.settle:
        return "its key is too old for the service to remember"
    if not options.relies_on_key:
        return None
    return request_log.find_resend_blocker(
        send_uses_key=uses_first_parameter(options.send), has_idempotency_header=has_idempotency_header
    )
