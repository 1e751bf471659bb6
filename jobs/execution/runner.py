"""Runs one attempt: claims the offer, calls the bot, and commits the job's next transition."""

import sys
import threading
import traceback
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import structlog

from audit import sentry
from botplatform.sdk import codec, registry, serialization, stored_payloads
from botplatform.sdk.errors import InvalidPayload, UnknownBot
from botplatform.sdk.job_handle import is_inside_bot
from botplatform.sdk.states import State
from jobs.execution import error_policy
from jobs.execution.attempt import RunningAttempt, sanitize_text
from jobs.execution.batch_writer import WriteRequest, WriteResult, WriteType
from jobs.execution.context import BotContext
from jobs.execution.lease import Lease, LeaseLost, read_clock
from jobs.execution.runtime import WorkerRuntime
from jobs.lifecycle.retry_policy import build_retry_transition
from jobs.lifecycle.transitions import Transition
from jobs.models import Reason

log = structlog.get_logger()

MAX_LOGGED_TIMINGS = 50
MAX_REPORTED_FRAMES = 30


class AttemptResult(NamedTuple):
    """It holds no job data, so it may be shown anywhere."""

    state: str
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.state} ({self.reason})" if self.reason else self.state


NOT_CLAIMED = AttemptResult("not claimed")
FENCED = AttemptResult("fenced", Reason.LEASE_LOST.value)


def run_attempt(
    runtime: WorkerRuntime, job_id: str, token: str, lease_id: str = "", *, failure: str = ""
) -> AttemptResult:
    """Raises DatabaseUnavailable only before the claim, when a retry is safe.

    With a `failure`, the bot is not called, and the attempt fails with that message.
    """
    lease = Lease(job_id, lease_id)
    claim_result = runtime.batch_writer.commit_write(
        WriteType.CLAIM, lease, {"lease": lease.id, "token": token}, deadline=read_clock() + runtime.lease_seconds
    )
    if claim_result.data is None:
        return NOT_CLAIMED
    runtime.last_claim_at = claim_result.responded_at
    attempt = RunningAttempt(runtime, lease, claim_result)
    lease.abort_attempt = partial(_abort_attempt, attempt, threading.get_ident())
    runtime.leases.add(lease)
    try:
        if failure:
            transition, error_type = build_retry_transition(attempt.job, Reason.ERROR, sanitize_text(failure)), ""
        else:
            transition, error_type = _execute_attempt(attempt)
        if not lease.acquire_finish_lock():
            raise LeaseLost
        return _finish_attempt(attempt, transition, error_type)
    except LeaseLost:
        log.warning("attempt_fenced", **attempt.get_log_fields())
        return FENCED
    finally:
        runtime.leases.discard(lease)
        lease.abort_attempt = None


def _execute_attempt(attempt: RunningAttempt) -> tuple[Transition, str]:
    """Returns the job's next transition, and the name of the exception class that caused it."""
    try:
        result = attempt.runtime.interceptor.run_bot(partial(_call_bot, attempt))
    except LeaseLost:
        raise
    except BaseException as raised_error:
        error = attempt.interrupt or raised_error
        return error_policy.handle_error(attempt, error), "" if attempt.interrupt else type(error).__name__
    return replace(error_policy.handle_success(attempt, result.text), result_metadata=result.metadata), ""


def _call_bot(attempt: RunningAttempt) -> codec.EncodedValue:
    job = attempt.job
    attempt.check_before_new_work()
    if job.deferral_reason:
        attempt.suspend_job(job.deferral_reason, deferral_count=job.deferral_count)
    try:
        bot = registry.get_bot(job.bot, job.version)
    except UnknownBot:
        detail = f"The worker does not have version {job.version} of the bot."
        attempt.stop_with(Transition(State.QUEUED, Reason.RELEASED, detail, is_uncounted=True, delay=0.5))
    attempt.lease.deadline = read_clock() + bot.timeout
    payload = _restore_payload(attempt, bot)

    attempt.policy.secrets  # noqa: B018  Decrypting them registers them for redaction.
    context = BotContext(attempt, bot)
    reset_token = is_inside_bot.set(True)
    try:
        result = bot.fn(context, payload)
    except Exception as error:
        context.handle_uncaught_error(error)
        raise
    finally:
        is_inside_bot.reset(reset_token)
        attempt.lease.deadline = float("inf")
    attempt.raise_if_interrupted()
    context.check_unreached_effects()
    try:
        return codec.encode_value(result)
    except serialization.SerializationError as error:
        attempt.stop_for_review(Reason.UNSTORABLE_RESULT, f"The bot's result cannot be stored: {error}.")


def _restore_payload(attempt: RunningAttempt, bot: registry.BotDefinition) -> Any:
    job = attempt.job
    try:
        payload, metadata = stored_payloads.restore_payload(bot, job.payload, job.payload_metadata)
    except InvalidPayload as error:
        attempt.stop_for_review(Reason.INVALID_PAYLOAD, sanitize_text(error))
    if metadata != job.payload_metadata:  # Commit generated defaults before the bot can act on them.
        attempt.store.save_payload_metadata(metadata)
    return payload


def _finish_attempt(attempt: RunningAttempt, transition: Transition, error_type: str) -> AttemptResult:
    def commit_transition() -> WriteResult:
        row = transition.as_row(attempt.lease.job_id)
        writer = attempt.runtime.batch_writer
        return writer.commit_write(WriteType.TRANSITION, attempt.lease, row, account_id=attempt.job.account_id)

    try:
        write_result = commit_transition()
    except Exception as error:
        # Whatever the database rejected, the job must still leave `running`.
        detail = f"The database rejected the attempt's result ({type(error).__name__})."
        transition = Transition(State.REVIEW, Reason.UNSTORABLE_RESULT, detail)
        write_result = commit_transition()
    if write_result.data is None:
        raise LeaseLost
    return _log_result(attempt, transition, write_result, error_type)


def _abort_attempt(attempt: RunningAttempt, thread_id: int, has_timed_out: bool) -> None:
    """End an attempt from another thread. Its own thread can write nothing and start nothing after this."""
    is_hung, frames = has_timed_out and not attempt.send, traceback.StackSummary()
    if has_timed_out:
        if frame := sys._current_frames().get(thread_id):
            frames = traceback.extract_stack(frame, limit=MAX_REPORTED_FRAMES)
        stack = sanitize_text("Stack at the timeout:\n" + "".join(frames.format())) if frames else ""
        detail = "A send ran past its timeout." if attempt.send else ""
        transition = build_retry_transition(attempt.job, Reason.TIMEOUT, detail, abandoned=True, error=stack)
    else:
        transition = Transition(State.QUEUED, Reason.RELEASED, is_uncounted=True, abandoned=True)

    def handle_commit(write_result: WriteResult) -> None:
        attempt.lease.is_lost = True
        if write_result.data and _log_result(attempt, transition, write_result, "").state == State.REVIEW and is_hung:
            sentry.report_aborted_attempt("TimedOut", attempt.job, frames)
        if has_timed_out:
            attempt.lease.timed_out_at = read_clock()

    # A drain does not abort a send, which would leave its effect uncertain.
    if (has_timed_out or not attempt.send) and attempt.lease.acquire_finish_lock():
        row = transition.as_row(attempt.lease.job_id)
        request = WriteRequest(WriteType.TRANSITION, attempt.lease, row, handle_commit, attempt.job.account_id)
        attempt.runtime.batch_writer.enqueue_write(request)


def _log_result(
    attempt: RunningAttempt, transition: Transition, write_result: WriteResult, error_type: str
) -> AttemptResult:
    result, job = AttemptResult(*write_result.data), attempt.job
    timings = {
        name if _is_name_in_source(job.bot, job.version, name) else f"#{number}": round(elapsed_seconds, 4)
        for number, (name, elapsed_seconds) in enumerate(attempt.checkpoint_timings[:MAX_LOGGED_TIMINGS], 1)
    }
    fields = attempt.get_log_fields() | {"state": result.state, "steps": timings}
    if result.reason:
        fields |= {"reason": result.reason, "category": str(transition.reason), "error_type": error_type}
    (log.warning if transition.error or result.state == State.REVIEW else log.info)("attempt_ended", **fields)
    return result


@lru_cache(maxsize=1024)
def _is_name_in_source(bot_name: str, version: int, name: str) -> bool:
    """A name that is not a literal in the bot's source may have been built from the payload, so it is not logged."""
    source = registry.get_bot(bot_name, version).source
    return f'"{name}"'.encode() in source or f"'{name}'".encode() in source
