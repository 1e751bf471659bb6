"""Runs one effect: commits its intent before each send, and resolves an uncertain send before another."""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

from audit import keyring
from botplatform.sdk.context import NotDone
from botplatform.sdk.errors import AccountBlocked, BotFault, Throttled
from botplatform.sdk.serialization import SerializationError
from jobs.execution import effect_policy
from jobs.execution.attempt import RunningAttempt, describe_error, sanitize_text
from jobs.execution.checkpoint_serialization import (
    SerializedValue,
    deserialize_value,
    parse_as_return_type,
    serialize_value,
)
from jobs.execution.effect_policy import EffectOptions, ReconcileDecision
from jobs.execution.error_policy import apply_deferral_limit, is_service_failure
from jobs.execution.external_calls import report_external_calls
from jobs.execution.lease import read_clock
from jobs.execution.rate_limiter import RateLimiter
from jobs.execution.request_log import RequestLog, Tracking
from jobs.execution.send_tracker import SendOptions, SendTracker
from jobs.execution.store import EffectUpdate, Intent
from jobs.lifecycle import database_restore
from jobs.lifecycle.retry_policy import compute_backoff
from jobs.lifecycle.transitions import build_wait_transition
from jobs.models import Effect, Reason

Status = Effect.Status

SEND_GRACE_SECONDS = 1.0  # How long `send` may run past its timeout before the attempt is aborted.
MAX_EVIDENCE_LENGTH = 8000
_NO_RESULT: Any = sentinel("_NO_RESULT")


class EffectRunner:
    def __init__(
        self,
        attempt: RunningAttempt,
        rate_limiter: RateLimiter,
        options: EffectOptions,
        record: Effect | None,
        code_fingerprint: str,
    ) -> None:
        self._attempt, self._store, self._rate_limiter = attempt, attempt.store, rate_limiter
        self._options, self._code_fingerprint = options, code_fingerprint
        key_digest = keyring.compute_digest("effect", attempt.job.key_digest, options.name)
        self._key = str(uuid.UUID(bytes=key_digest, version=4))
        if attempt.job.restore_id and not (record and record.status == Status.CONFIRMED):
            record = self._store.run_fenced(self._mark_uncertain_after_restore)
        self._record = record
        self._send_count = record.sends if record else 0
        self._unknown_count = record.unknown_count if record else 0
        self._evidence = record.evidence if record else ""
        # Only of earlier sends: a rejection of this attempt's send never clears it.
        self._uncertain_since = record.uncertain_since.timestamp() if record and record.uncertain_since else None
        self._started_at = read_clock()
        self._request_log = RequestLog((), Tracking.COMPLETE)
        self.may_be_applied = bool(record and record.status != Status.NOT_APPLIED)

    def run_effect(self, check_replay: Callable[[], set[str]]) -> Any:
        """`check_replay` runs before a send. It may stop the attempt, and returns the job's actions with this one."""
        record = self._record
        if record and record.status == Status.CONFIRMED:
            return self._replay_result(record)
        self._attempt.check_before_new_work()
        if record:
            self._request_log = RequestLog(self._store.load_requests(record.name), record.request_tracking)
            if record.status == Status.UNCERTAIN and (result := self._reconcile_effect(record)) is not _NO_RESULT:
                return result
        return self._send_effect(check_replay())

    def _mark_uncertain_after_restore(self) -> Effect | None:
        options = self._options
        unsaved_effect = Effect(
            job_id=self._attempt.lease.job_id,
            name=options.name,
            action=options.action,
            key=self._key,
            sends=0,
            attempt=self._attempt.job.execution_count,
            code=self._code_fingerprint,
            recoverable=options.is_recoverable,
        )
        return database_restore.mark_effect_uncertain(unsaved_effect, options.timeout, options.settle)

    def _replay_result(self, record: Effect) -> Any:
        try:
            if record.result is None:
                raise SerializationError("it was not saved")
            if record.decided_by != "operator" or record.type_metadata:
                return deserialize_value(record.result, record.type_metadata)
            # Validate an operator's JSON once and save the value, so that a generated default stays the same.
            value, result = serialize_value(parse_as_return_type(self._options.send, record.result))
        except SerializationError as error:
            self._stop_for_unusable_result(error)
        if value.type_metadata:
            self._store.replace_effect_result(record.name, value)
        return result

    def _reconcile_effect(self, record: Effect) -> Any:
        """The effect's result if it was applied. _NO_RESULT once `reconcile` has nothing more to add."""
        attempt, options = self._attempt, self._options
        if options.reconcile is None or self._unknown_count >= attempt.job.max_attempts:
            return _NO_RESULT
        settles_at = record.settles_at.timestamp()
        was_settled = attempt.get_min_database_time() >= settles_at
        result: Any = None
        failure = None
        try:
            result = options.reconcile(self._key)
        except Throttled, AccountBlocked:
            raise
        except Exception as error:
            if attempt.job.is_probe and is_service_failure(error):
                raise
            failure = error
        attempt.check_lease()

        match effect_policy.classify_reconcile_result(
            result,
            was_settled=was_settled,
            has_accepted_request=self._request_log.has_accepted_request,
            may_resend=self._find_resend_blocker() is None,
        ):
            case ReconcileDecision.CONFIRM:
                return self._confirm_effect(result.result, "reconcile", ["reconcile found it."])
            case ReconcileDecision.WAIT_UNTIL_SETTLED:
                delay = settles_at - attempt.get_min_database_time()
                attempt.suspend_job(Reason.SETTLING, f"{options.name} was not found yet.", delay=delay)
            case ReconcileDecision.MARK_NOT_APPLIED:
                self._uncertain_since = None
                self._update_status(Status.NOT_APPLIED, "reconcile", ["reconcile found that it did not happen."])
            case ReconcileDecision.COUNT_AS_UNKNOWN:
                self._record_unknown_result(result, failure)
        return _NO_RESULT

    def _record_unknown_result(self, result: object, failure: Exception | None) -> None:
        """Suspends the job until the next call of `reconcile`, unless that was the last."""
        job = self._attempt.job
        self._unknown_count += 1
        message = describe_error(failure) if failure else f"it returned {type(result).__name__}"
        if isinstance(result, NotDone):
            message += ", but the service had accepted a request"
        self._update_status(Status.UNCERTAIN, "reconcile", [f"reconcile could not tell: {message}"])
        if self._unknown_count < job.max_attempts:
            delay = compute_backoff(job, self._unknown_count)
            transition = build_wait_transition(Reason.RECONCILING, f"{self._options.name}: {message}", delay=delay)
            self._attempt.stop_with(transition, failure)

    def _send_effect(self, actions: set[str]) -> Any:
        options = self._options
        self._check_may_send(actions)
        if options.prepare:
            self._rate_limiter.suspend_if_long_wait()
            options.prepare()
        self._rate_limiter.reserve_first_call(has_prepared=bool(options.prepare))

        send_options = SendOptions(
            key=self._key,
            # It counts from before the intent, so the send ends before the time that later attempts count from.
            deadline=read_clock() + options.timeout,
            idempotency_header=self._attempt.policy.account.service.idempotency_header,
            relies_on_key=options.relies_on_key,
            has_reconcile=bool(options.reconcile),
            has_prepare=bool(options.prepare),
        )
        queue_record = partial(self._store.queue_request, options.name)
        if self._uncertain_since is None:
            for record in self._request_log.clear_uncertainty():
                queue_record(record)
        self._commit_intent(actions, self._request_log.tracking if send_options.tracks_requests else Tracking.OFF)
        tracker = SendTracker(send_options, self._request_log, queue_record, self._store.renew_lease)
        result = self._call_send(tracker)
        self._store.discard_queued_requests()  # A confirmed effect is never sent again.
        return self._confirm_effect(result, "send", tracker.evidence)

    def _call_send(self, tracker: SendTracker) -> Any:
        attempt, lease = self._attempt, self._attempt.lease
        attempt_deadline = lease.deadline
        lease.deadline = min(attempt_deadline, max(tracker.deadline, read_clock()) + SEND_GRACE_SECONDS)
        attempt.send = tracker
        has_started = False
        try:
            attempt.check_lease()
            if read_clock() >= tracker.deadline:
                detail = f"The timeout of {self._options.name} expired before it was sent."
                attempt.stop_with(apply_deferral_limit(attempt, build_wait_transition(Reason.RELEASED, detail)))
            has_started = True
            with report_external_calls(tracker.record_external_event):
                result = _consume_lazy_result(self._options.send(self._key))
        except BaseException as error:
            lease.deadline = attempt_deadline
            self._record_failure(tracker, error, is_not_applied=not has_started or tracker.record_failure(error))
            raise
        finally:
            attempt.send, lease.deadline = None, attempt_deadline
            self._rate_limiter.discard_reservation()
        attempt.raise_if_interrupted()  # If `send` caught the interrupt, its result confirms nothing.
        return result

    def _find_resend_blocker(self) -> str | None:
        if self._uncertain_since is None:
            return None
        uncertain_seconds = self._attempt.get_max_database_time() - self._uncertain_since
        has_header = bool(self._attempt.policy.account.service.idempotency_header)
        return effect_policy.find_resend_blocker(self._options, self._request_log, uncertain_seconds, has_header)

    def _check_may_send(self, actions: set[str]) -> str:
        """Returns the name of the authorization that allows it."""
        attempt, name, action = self._attempt, self._options.name, self._options.action
        if blocker := self._find_resend_blocker():
            attempt.stop_for_review(Reason.UNCERTAIN_EFFECT, f"{name} may or may not have happened, and {blocker}.")
        attempt.check_may_continue()
        attempt.check_deadline()
        authorization = attempt.check_authorization(actions)
        if action in authorization.needs_approval and not self._store.request_approval(action, name):
            subject = action if name == action else f"{action} (effect {name})"
            attempt.suspend_job(Reason.NEEDS_APPROVAL, f"{subject} needs approval.", until_resumed=True)
        return authorization.name

    def _commit_intent(self, actions: set[str], request_tracking: str) -> None:
        """Repeats the checks if the database rejects the intent, since policy or the job's cancellation has changed."""
        attempt, options = self._attempt, self._options
        while True:
            authorization_name = self._check_may_send(actions)
            intent = Intent(
                customer=attempt.policy.account.customer_id,
                policy_version=attempt.policy.version,
                name=options.name,
                action=options.action,
                key=self._key,
                sends=self._send_count + 1,
                attempt=attempt.job.execution_count,
                code=self._code_fingerprint,
                authorization=authorization_name,
                recoverable=options.is_recoverable,
                timeout=options.timeout,
                settle=options.settle,
                request_tracking=request_tracking,
            )
            if attempt.policy.is_paused:
                attempt.check_before_new_work()
            if self._store.record_intent(intent):
                self._send_count, self._unknown_count, self.may_be_applied = intent.sends, 0, True
                return

    def _record_failure(self, tracker: SendTracker, error: BaseException, is_not_applied: bool) -> None:
        summary = f"It {'was not' if is_not_applied else 'may have been'} applied. {describe_error(error)}"
        status = Status.NOT_APPLIED if is_not_applied and self._uncertain_since is None else Status.UNCERTAIN
        self._update_status(status, "send", [*tracker.evidence, summary])

    def _confirm_effect(self, result: object, source: str, evidence: Sequence[str]) -> Any:
        try:
            value, restored_result = serialize_value(result)
        except SerializationError as error:
            self._update_status(Status.CONFIRMED, source, [*evidence, f"Its result cannot be stored: {error}."])
            self._stop_for_unusable_result(error)
        self._update_status(Status.CONFIRMED, source, evidence, value)
        self._attempt.record_checkpoint(self._options.name, read_clock() - self._started_at)
        return restored_result

    def _update_status(
        self, status: str, source: str, evidence: Sequence[str], value: SerializedValue | None = None
    ) -> None:
        lines = [self._evidence, *(f"send {self._send_count}: {line}" for line in evidence)]
        self._evidence = sanitize_text("\n".join(filter(None, lines)), MAX_EVIDENCE_LENGTH)
        update = EffectUpdate(
            customer=self._attempt.policy.account.customer_id,
            name=self._options.name,
            status=status,
            source=source,
            evidence=self._evidence,
            unknown_count=self._unknown_count,
            result=value.result if value else None,
            type_metadata=value.type_metadata if value else "",
        )
        self._store.update_effect(update)
        self.may_be_applied = status != Status.NOT_APPLIED

    def _stop_for_unusable_result(self, error: SerializationError) -> NoReturn:
        self._attempt.stop_for_review(
            Reason.UNSTORABLE_RESULT,
            f"{self._options.name} happened and will not be sent again, but its result is unusable: {error}. "
            "Give one with `botplatform job resolve --done JSON`.",
        )


def _consume_lazy_result(result: Any) -> Any:
    """A generator or a coroutine has not acted yet, so returning one confirms nothing."""
    if isinstance(result, Awaitable):
        raise BotFault("send returned an awaitable. Run it to completion inside send, as with asyncio.run.")
    return list(result) if isinstance(result, Iterator) else result
