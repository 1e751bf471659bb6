"""Tracks the calls of one run of an effect's `send`, to decide whether it is known not applied."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from botplatform.sdk.errors import AccountBlocked, NeedsReview, Reject, RequestOutcome, Throttled
from jobs.execution.external_calls import ExternalEvent, Phase
from jobs.execution.http.request_fingerprint import RequestFingerprint, contains_key
from jobs.execution.request_log import POSSIBLY_APPLIED, RequestLog, RequestRecord, Status

# The standard statuses by which a server refuses a request before acting on it. Not 408, 409 or 424, which can follow
# a partial or an earlier application; and no unregistered status, such as a proxy's 499 for a request that it gave up.
REJECTION_STATUSES = frozenset({*range(400, 408), *range(410, 418), 421, 422, 423, 425, 426, 428, 429, 431, 451})


@dataclass(eq=False)
class TrackedCall:
    """One request of ctx.http, or one call of the bot's own client."""

    index: int
    record: RequestRecord | None  # None if it is read-only.
    started_at: int = field(default_factory=time.monotonic_ns)
    thread_id: int = field(default_factory=threading.get_ident)
    # The rest is only for a call of the bot's own client.
    last_event: ExternalEvent | None = None
    phase: Phase = Phase.DECLARED
    is_declared: bool = False  # By ctx.pace.
    has_key: bool | None = None  # None until some of its data has been observed.

    @property
    def status(self) -> str:
        return self.record.call_statuses[self.index] if self.record else Status.REJECTED


@dataclass(frozen=True)
class SendOptions:
    key: str
    deadline: float
    idempotency_header: str  # Empty if the service has none.
    relies_on_key: bool  # `idempotent` is True or a duration.
    has_reconcile: bool
    has_prepare: bool

    @property
    def tracks_requests(self) -> bool:
        """Whether each unsafe request is committed before it leaves, at the cost of one more write."""
        return bool(self.idempotency_header or self.relies_on_key)


class SendTracker:
    def __init__(
        self,
        options: SendOptions,
        log: RequestLog,
        queue_record: Callable[[RequestRecord], None],
        commit_records: Callable[[], object],
    ) -> None:
        """`queue_record` adds a record to the attempt's next write, and `commit_records` makes that write."""
        self.options, self.deadline = options, options.deadline
        self.evidence: list[str] = []
        self._log, self._queue_record, self._commit_records = log, queue_record, commit_records
        self._started_at = time.monotonic_ns()
        self._calls: list[TrackedCall] = []
        self._last_call_by_thread: dict[int, TrackedCall] = {}
        self._unsafe_external_calls: set[TrackedCall] = set()
        self._request_errors: list[BaseException] = []
        self._may_have_branched = options.has_prepare  # It has had input that can change which request comes next.
        self._is_acceptance_committed = False
        self._lock = threading.RLock()  # A bot may call from several threads.

    def begin_read(self) -> TrackedCall:
        self._may_have_branched = True
        return self._add_call(None)

    def begin_request(self, fingerprint: RequestFingerprint | None) -> TrackedCall:
        """`fingerprint` is None unless `options.tracks_requests`. Raises UnsafeResend."""
        if fingerprint is None:
            with self._lock:
                return self._add_call(self._log.create_record())
        with self._lock:
            record = self._log.select_record(
                fingerprint,
                relies_on_key=self.options.relies_on_key,
                assigns_keys=bool(self.options.idempotency_header),
                may_have_branched=self._may_have_branched,
            )
            call = self._add_call(record)
        self._commit_records()
        return call

    def get_request_key(self, call: TrackedCall) -> str:
        assert call.record
        return self.options.key if call.record.number == 1 else f"{self.options.key}-{call.record.number}"

    def record_response(self, call: TrackedCall, status_code: int, is_allowed: bool) -> None:
        if call.record is None:
            return
        # A redirect is how a web form reports success.
        is_accepted = 200 <= status_code < 300 or status_code == 303 or (is_allowed and status_code < 400)
        call.record.is_completed = is_accepted
        self._may_have_branched |= not is_accepted
        if is_accepted:
            self._set_status(call, Status.ACCEPTED)
            # Before `send` sees the response, so that `NotDone` cannot overrule it after a crash.
            if self.options.has_reconcile and not self._is_acceptance_committed:
                self._commit_records()
                self._is_acceptance_committed = True
        elif status_code in REJECTION_STATUSES and not is_allowed:
            self._set_status(call, Status.REJECTED)

    def record_not_sent(self, call: TrackedCall) -> None:
        self._set_status(call, Status.REJECTED)

    def record_error(self, call: TrackedCall | None, error: BaseException) -> None:
        """An unsafe request raised `error` to the bot. `call` is None if the request was stopped before it began."""
        self._request_errors.append(error)
        self._may_have_branched = True
        if call and call.record:
            call.record.is_completed = False

    def declare_external_calls(self, call_count: int, read_only: bool) -> None:
        with self._lock:
            # `applied=False` clears one call, so a second one stands for all the others.
            for _ in range(min(call_count, 2)):
                call = self._add_external_call(read_only)
                call.is_declared = True
                self._update_external_call(call, is_unsafe=not read_only)
        self._commit_external_call()

    def record_external_event(self, event: ExternalEvent) -> None:
        with self._lock:
            call = self._find_external_call(event) or self._add_external_call()
            was_unsafe, had_key = call in self._unsafe_external_calls, call.has_key
            call.last_event, call.phase = event, max(call.phase, event.phase)
            if event.data and self.options.relies_on_key and not had_key:
                call.has_key = contains_key(event.data, self.options.key)
            if call.is_declared or (event.phase == Phase.DATA and call.phase == Phase.REQUEST):
                is_unsafe = was_unsafe
            else:
                is_unsafe = event.phase != Phase.LOOKUP and not event.is_read
            if (is_unsafe, call.has_key) == (was_unsafe, had_key):
                return
            self._update_external_call(call, is_unsafe)
        self._commit_external_call()

    def record_failure(self, error: BaseException) -> bool:
        """Call when `send` has raised `error`. Returns whether this send is known not applied."""
        # An ordinary error that was raised while a rejection was handled may come from an unobserved fallback.
        is_decision = isinstance(error, Reject | NeedsReview | Throttled | AccountBlocked)
        has_evidence = False
        for cause in iterate_causes(error, include_context=is_decision):
            if isinstance(cause, RequestOutcome) and cause.applied is False:
                has_evidence = True
                self._clear_call_before(cause)
            has_evidence |= any(cause is request_error for request_error in self._request_errors)
        if not self._calls and not has_evidence:  # Observing no call proves nothing.
            self._update_external_call(self._add_external_call(), is_unsafe=True)
        if isinstance(error, RequestOutcome) and error.applied:
            return False
        return has_evidence and not any(call.status in POSSIBLY_APPLIED for call in self._calls)

    def _clear_call_before(self, assertion: RequestOutcome) -> None:
        """The assertion is about the last call before it was created, not one from a `finally` block after that."""
        is_prebuilt = assertion.created_at < self._started_at
        calls = [call for call in self._calls if is_prebuilt or call.started_at <= assertion.created_at]
        unsafe_calls = [call for call in calls if call.status in POSSIBLY_APPLIED]
        # With several threads, it is unknown which call another thread's assertion is about.
        own_calls = [call for call in calls if is_prebuilt or call.thread_id == assertion.thread_id]
        if not (own_calls and unsafe_calls) or (call := own_calls[-1]) is not unsafe_calls[-1]:
            return
        if call.last_event or assertion.overrules_response:
            self._set_status(call, Status.REJECTED)

    def _find_external_call(self, event: ExternalEvent) -> TrackedCall | None:
        call = self._last_call_by_thread.get(threading.get_ident())
        if call is None or call.last_event is None or not event.continues_call(call.last_event, call.phase):
            return None
        # asyncio looks a name up in another thread, so a call in between separates two connections.
        is_second_connection = event.phase == call.phase == Phase.CONNECTION
        return None if is_second_connection and call is not self._calls[-1] else call

    def _add_external_call(self, read_only: bool = False) -> TrackedCall:
        self._may_have_branched = True
        call = self._add_call(None if read_only else self._log.get_external_record(), Status.REJECTED)
        call.last_event = ExternalEvent(Phase.DECLARED)
        return call

    def _update_external_call(self, call: TrackedCall, is_unsafe: bool) -> None:
        if call.record is None:
            return
        (self._unsafe_external_calls.add if is_unsafe else self._unsafe_external_calls.discard)(call)
        key_evidence = {unsafe_call.has_key for unsafe_call in self._unsafe_external_calls}
        if key_evidence:
            call.record.has_key = False if False in key_evidence else None if None in key_evidence else True
        self._set_status(call, Status.UNCERTAIN if is_unsafe else Status.REJECTED)

    def _add_call(self, record: RequestRecord | None, status: str = Status.UNCERTAIN) -> TrackedCall:
        with self._lock:
            call = TrackedCall(len(self._calls), record)
            self._calls.append(call)
            self._last_call_by_thread[call.thread_id] = call
            self._set_status(call, status)
        return call

    def _set_status(self, call: TrackedCall, status: str) -> None:
        if call.record:
            with self._lock:
                call.record.call_statuses[call.index] = status
                self._queue_record(call.record)

    def _commit_external_call(self) -> None:
        if self.options.relies_on_key:
            self._commit_records()


def iterate_causes(error: BaseException | None, include_context: bool = True) -> Iterator[BaseException]:
    """Yields `error` and each `__cause__`; with `include_context`, also the errors that were being handled."""
    visited_ids = set()
    while error is not None and id(error) not in visited_ids:
        visited_ids.add(id(error))
        yield error
        error = error.__cause__ or (error.__context__ if include_context else None)
