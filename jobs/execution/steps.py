"""Runs one step, and saves its result."""

from collections.abc import Callable
from typing import Any, NoReturn

from botplatform.sdk.errors import BotFault
from botplatform.sdk.serialization import SerializationError
from jobs.execution.attempt import RunningAttempt
from jobs.execution.caught_errors import CaughtErrorLog
from jobs.execution.checkpoint_serialization import SerializedValue, deserialize_value, serialize_value
from jobs.execution.lease import read_clock
from jobs.models import Reason


def replay_step(attempt: RunningAttempt, name: str, value: SerializedValue) -> Any:
    try:
        return deserialize_value(*value)
    except SerializationError as error:
        _stop_for_unstorable_result(attempt, name, error)


def run_step[T](attempt: RunningAttempt, caught_errors: CaughtErrorLog, name: str, function: Callable[[], T]) -> T:
    """Returns the result as a replay will return it."""
    attempt.check_before_new_work()
    started_at = read_clock()
    try:
        value, result = serialize_value(_call_or_replay_error(caught_errors, name, function))
    except SerializationError as error:
        _stop_for_unstorable_result(attempt, name, error)
    attempt.raise_if_interrupted()  # If the step caught the interrupt, its result cannot be trusted.
    elapsed_seconds = read_clock() - started_at
    attempt.store.save_step(name, value, attempt.job.execution_count, elapsed_seconds)
    attempt.record_checkpoint(name, elapsed_seconds)
    return result


def _call_or_replay_error[T](caught_errors: CaughtErrorLog, name: str, function: Callable[[], T]) -> T:
    """Call `function`, or raise the error that the bot caught from it in an earlier attempt."""
    saved_error, is_complete = caught_errors.load_error(name)
    if not is_complete:
        try:
            result = function()
            if saved_error is None:
                return result
        except BotFault:
            raise
        except Exception as error:
            # A new error of the same type has the attributes that could not be stored.
            if saved_error is None or type(error) is type(saved_error):
                caught_errors.record_error(name, error, is_effect=False)
                raise
    assert saved_error is not None
    caught_errors.record_error(name, saved_error, is_effect=False, is_replayed=True)
    raise saved_error


def _stop_for_unstorable_result(attempt: RunningAttempt, name: str, error: SerializationError) -> NoReturn:
    detail = f"The result of step {name} cannot be stored: {error}. Return plain data, such as an id or a dict."
    attempt.stop_for_review(Reason.UNSTORABLE_RESULT, detail)
