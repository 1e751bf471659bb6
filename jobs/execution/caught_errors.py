"""Saves the errors of steps and effects that the bot caught, so that a replay takes the same branch."""

from dataclasses import dataclass

import httpx

from botplatform.sdk.errors import NeedsReview, Reject
from botplatform.sdk.serialization import SerializationError
from jobs.execution.attempt import RunningAttempt
from jobs.execution.error_serialization import deserialize_error, serialize_error
from jobs.execution.send_tracker import iterate_causes
from jobs.models import CaughtError


@dataclass
class RaisedError:
    error: Exception
    is_effect: bool
    is_replayed: bool
    precedes_action: bool = False  # An effect or a child came after it, and may be its fallback.


class CaughtErrorLog:
    def __init__(self, attempt: RunningAttempt, saved_errors: dict[str, CaughtError]) -> None:
        self._store, self._job_id = attempt.store, attempt.lease.job_id
        self._saved_errors = saved_errors
        self._raised_errors: dict[str, RaisedError] = {}  # In this attempt, by the name of the step or effect.
        self._unsaved_names: list[str] = []
        self._names_since_last_action: list[str] = []

    def load_error(self, name: str) -> tuple[Exception | None, bool]:
        """Returns the saved error, and whether it is complete. One that cannot be rebuilt is deleted."""
        if row := self._saved_errors.get(name):
            try:
                return deserialize_error(row.error), row.is_complete
            except SerializationError:
                self._delete_errors([name])
        return None, False

    def record_error(
        self, name: str, error: Exception, *, is_effect: bool, is_replayed: bool = False, is_replayable: bool = True
    ) -> None:
        """The error of an uncertain effect is not replayable: the next attempt must reconcile that effect."""
        self._raised_errors[name] = RaisedError(error, is_effect, is_replayed)
        self._names_since_last_action.append(name)
        if is_replayable and not is_replayed:
            self._unsaved_names.append(name)

    def record_action(self) -> None:
        """The bot reached a child, or an effect that is or may be applied."""
        while self._names_since_last_action:
            self._raised_errors[self._names_since_last_action.pop()].precedes_action = True

    def save_errors(self) -> None:
        """Call before each durable operation: reaching one shows that the bot caught the errors before it."""
        if not self._unsaved_names:
            return
        names, self._unsaved_names, rows = self._unsaved_names, [], []
        for name in names:
            text, is_complete = serialize_error(self._raised_errors[name].error)
            rows.append(CaughtError(job_id=self._job_id, name=name, error=text, is_complete=is_complete))
        self._store.save_caught_errors(rows)
        self._saved_errors |= {row.name: row for row in rows}

    def discard_errors(self, final_error: BaseException, has_unreached_action: bool) -> None:
        """The attempt ends with `final_error`. Let the next one run again whatever no action depends on.

        Otherwise a temporary failure would be replayed for ever, after a `finally` block or an exhausted polling loop.
        """
        root_error = self._find_root_error(final_error)
        names = []
        for name, raised in self._raised_errors.items():
            is_uncaught_step_error = raised.error is root_error and not raised.is_effect
            has_dependent_action = raised.precedes_action or has_unreached_action
            if name in self._saved_errors and (is_uncaught_step_error or not has_dependent_action):
                names.append(name)
        if names:
            self._delete_errors(names)

    def find_replaced_effect(self, final_error: BaseException) -> str | None:
        """The effect whose replayed error ends the attempt. No retry, wait or new credential could get past it."""
        if isinstance(final_error, Reject | NeedsReview):
            return None
        cause_ids = {id(cause) for cause in iterate_causes(final_error, include_context=False)}
        for name, raised in self._raised_errors.items():
            if raised.is_effect and raised.is_replayed and raised.precedes_action and id(raised.error) in cause_ids:
                return name
        return None

    def _find_root_error(self, final_error: BaseException) -> BaseException | None:
        """The latest failure of a step, an effect or a request in the chain of `final_error`."""
        raised_ids = {id(raised.error) for raised in self._raised_errors.values()}
        for error in iterate_causes(final_error):
            if id(error) in raised_ids or isinstance(error, httpx.HTTPError) or hasattr(error, "response"):
                return error
        return None

    def _delete_errors(self, names: list[str]) -> None:
        self._store.delete_caught_errors(names)
        for name in names:
            del self._saved_errors[name]
