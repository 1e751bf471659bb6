"""The `ctx` that a bot is given. It validates each call, and delegates it."""

import copy
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, Literal

import structlog
from django.conf import settings

from botplatform.sdk.context import AccountInfo, AccountStateProtocol, Child, Outcome
from botplatform.sdk.durations import Duration, to_seconds
from botplatform.sdk.errors import BotFault
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.states import State
from jobs.execution import steps
from jobs.execution.account_state import AccountStateStore
from jobs.execution.attempt import RunningAttempt, describe_error
from jobs.execution.caught_errors import CaughtErrorLog
from jobs.execution.child_jobs import ChildJobs
from jobs.execution.costs import CostRecorder
from jobs.execution.effect_policy import EffectOptions, parse_key_window
from jobs.execution.effects import EffectRunner
from jobs.execution.evidence import save_evidence
from jobs.execution.external_calls import report_external_calls
from jobs.execution.http import authentication
from jobs.execution.http.client import GuardedClient
from jobs.execution.rate_limiter import RateLimiter
from jobs.execution.replay import ReplayState
from jobs.execution.store import Checkpoints
from jobs.execution.waits import WaitRunner
from jobs.lifecycle.transitions import Transition
from jobs.models import Effect, Reason


class BotContext:
    """Implements botplatform.Context, where its methods are described."""

    def __init__(self, attempt: RunningAttempt, bot: BotDefinition) -> None:
        self._attempt, self._bot, self._interceptor = attempt, bot, attempt.runtime.interceptor
        self._rate_limiter = RateLimiter(attempt)
        self._held_wait_names: set[str] = set()
        self._running_names: list[str] = []  # Of the steps and the effect in progress.
        checkpoints = attempt.store.load_checkpoints() if attempt.job.execution_count > 1 else Checkpoints()
        self._replay = ReplayState(checkpoints)
        self._caught_errors = CaughtErrorLog(attempt, checkpoints.caught_errors)
        # Otherwise there may be an effect to reconcile; the deadline then stops the next send.
        if not self._replay.actions and not attempt.job.restore_id:
            attempt.check_deadline()

    @property
    def job_id(self) -> str:
        return self._attempt.lease.job_id

    @property
    def attempt(self) -> int:
        return self._attempt.job.attempts

    @cached_property
    def account(self) -> AccountInfo:
        account, base_url = self._attempt.policy.account, self._attempt.policy.base_url
        config = copy.deepcopy(account.config)
        return AccountInfo(account.name, account.customer.name, account.service.name, base_url, config)

    @cached_property
    def log(self) -> Any:
        return structlog.get_logger().bind(**self._attempt.get_log_fields())

    @cached_property
    def http(self) -> GuardedClient:
        return GuardedClient(self._attempt, self._rate_limiter, self.account.base_url)

    @cached_property
    def state(self) -> AccountStateProtocol:
        return self._interceptor.wrap_state(self.account.name, AccountStateStore(self._attempt))

    def step[T](self, name: str, fn: Callable[[], T]) -> T:
        self._begin_operation(name)
        if value := self._replay.pop_step(name):
            return steps.replay_step(self._attempt, name, value)
        self._reject_changed_kind(name)
        return steps.run_step(self._attempt, self._caught_errors, name, partial(self._run_named, name, fn))

    def effect[T](
        self,
        name: str,
        send: Callable[[str], T],
        *,
        action: str | None = None,
        reconcile: Callable[[str], object] | None = None,
        idempotent: Duration | bool | Literal["always"] = False,
        prepare: Callable[[], object] | None = None,
        timeout: Duration = 30,
        settle: Duration = 30,
    ) -> T:
        self._begin_operation(name)
        self._reject_nested_call("effect")
        try:
            durations = parse_key_window(idempotent), to_seconds(timeout, "timeout"), to_seconds(settle, "settle")
            options = EffectOptions(name, action or name, send, reconcile, prepare, *durations)
        except ValueError as error:
            raise BotFault(f"Effect {name}: {error}") from None
        return self._interceptor.run_effect(self.job_id, options, self._run_effect)

    def sleep(self, name: str, duration: Duration) -> None:
        self._begin_operation(name)
        self._reject_nested_call("sleep")
        self._waits.sleep(name, _parse_duration(duration, f"The duration of {name}"))

    def wait_for(self, name: str, timeout: Duration | None = None, prompt: str = "", hold: bool = False) -> Any:
        timeout_seconds = None if timeout is None else _parse_duration(timeout, f"The timeout of {name}")
        if not (hold and name in self._held_wait_names):  # A held wait is not replayed, so a bot may repeat it.
            self._begin_operation(name)
        if hold:
            self._held_wait_names.add(name)
            poll = partial(self._waits.poll_for_signal, name, timeout_seconds, prompt)
            return self._interceptor.poll_for_signal(name, poll)
        self._reject_nested_call("wait_for")
        return self._waits.wait_for_signal(name, timeout_seconds, prompt)

    def spawn(self, name: str, bot: Any, payload: Any, *, account: str | None = None) -> Child[Any]:
        self._begin_operation(name)
        self._reject_nested_call("spawn")
        if spawn := self._replay.pop_spawn(name):
            child = self._children.create_handle(str(spawn.pk), bot)
        else:
            self._reject_changed_kind(name)
            self._attempt.check_before_new_work()
            self._reject_unreached_action()
            child = self._children.spawn_child(name, bot, payload, self.account.name if account is None else account)
        self._caught_errors.record_action()
        return child

    def join[T](self, children: Iterable[Child[T]]) -> list[Outcome[T]]:
        self._reject_nested_call("join")
        self._caught_errors.save_errors()
        return self._children.join_children(children)

    def evidence(self, name: str, data: bytes | str, content_type: str = "application/octet-stream") -> None:
        with report_external_calls(None):
            save_evidence(self._attempt, name, data, content_type)

    def pace(self, calls: int = 1, *, read_only: bool = False) -> None:
        if type(calls) is not int or calls < 1:
            raise BotFault(f"ctx.pace: calls must be an int >= 1, got {calls!r}.")
        self._rate_limiter.acquire_calls(calls)
        if tracker := self._attempt.send:
            tracker.declare_external_calls(calls, read_only)

    def secret(self, name: str) -> str:
        return authentication.get_secret(self._attempt.policy, name)

    def cost(self, amount: float | Decimal) -> None:
        self._costs.add_cost(amount, is_replayed=not self._running_names)

    def check_unreached_effects(self) -> None:
        """Call before success. The same code may skip a confirmed effect on purpose; changed code may have lost it."""
        self._reject_unreached_action(ignored_code=self._bot.code_fingerprint)

    def handle_uncaught_error(self, error: Exception) -> None:
        if self._attempt.interrupt:
            return
        if name := self._caught_errors.find_replaced_effect(error):
            detail = (
                f"{name} did not happen. The bot caught that and sent another action, perhaps as its fallback, so it "
                "is not sent again. If it is still needed, close this job and submit one for it."
            )
            transition = Transition(State.REVIEW, Reason.EFFECT_MISSING, detail, error=describe_error(error))
            self._attempt.stop_with(transition, error)
        self._caught_errors.discard_errors(error, has_unreached_action=bool(self._replay.find_unreached_action()))

    @cached_property
    def _costs(self) -> CostRecorder:
        return CostRecorder(self._attempt)

    @cached_property
    def _waits(self) -> WaitRunner:
        return WaitRunner(self._attempt)

    @cached_property
    def _children(self) -> ChildJobs:
        return ChildJobs(self._attempt, self._bot.code_fingerprint)

    def _run_effect(self, options: EffectOptions) -> Any:
        name = options.name
        record = self._replay.pop_effect(name)
        self._reject_changed_kind(name)
        if not record or record.status == Effect.Status.NOT_APPLIED:
            self._replay_effect_error(name, record)
        runner = EffectRunner(self._attempt, self._rate_limiter, options, record, self._bot.code_fingerprint)
        try:
            return self._run_named(name, lambda: runner.run_effect(partial(self._check_before_send, options, record)))
        except Exception as error:
            if not isinstance(error, BotFault):
                self._caught_errors.record_error(name, error, is_effect=True, is_replayable=not runner.may_be_applied)
            raise
        finally:
            if runner.may_be_applied:
                self._caught_errors.record_action()

    def _replay_effect_error(self, name: str, record: Effect | None) -> None:
        # After a restore, the lost history may hold a later send, unless a fallback has replaced this effect.
        if self._attempt.job.restore_id and not (record and self._replay.find_later_action(record)):
            return
        saved_error, _ = self._caught_errors.load_error(name)
        if saved_error is not None:
            self._caught_errors.record_error(name, saved_error, is_effect=True, is_replayed=True)
            raise saved_error

    def _check_before_send(self, options: EffectOptions, record: Effect | None) -> set[str]:
        if record and (later_name := self._replay.find_later_action(record)):
            self._attempt.stop_for_review(
                Reason.EFFECT_MISSING,
                f"The bot caught a failure of {options.name} and then sent {later_name}, perhaps as its fallback, so "
                f"{options.name} is not sent again. Make the bot skip it, or close the job.",
            )
        self._reject_unreached_action()
        self._replay.actions.add(options.action)
        return self._replay.actions

    def _begin_operation(self, name: str) -> None:
        self._replay.register_name(name)
        # Only a host project's bots have tables of their own.
        if not settings.BOTPLATFORM_STANDALONE and self._interceptor.has_open_transaction():
            raise BotFault(
                f"{name} was reached inside transaction.atomic(). After a rollback it would still count as done, and "
                "its writes would be lost. Open the transaction inside a step instead."
            )
        self._caught_errors.save_errors()

    def _run_named[T](self, name: str, function: Callable[[], T]) -> T:
        self._running_names.append(name)
        try:
            return function()
        finally:
            self._running_names.remove(name)

    def _reject_nested_call(self, method: str) -> None:
        if self._running_names:
            raise BotFault(
                f"ctx.{method} was called while {self._running_names[-1]} runs, so a replay would skip it. "
                "Call it from the bot itself, one at a time."
            )

    def _reject_changed_kind(self, name: str) -> None:
        """Call after popping the checkpoint of the expected kind."""
        if self._replay.has_checkpoint(name):
            detail = f"{name} was saved as a step, an effect or a child, and is now another kind. Give it a new name."
            self._attempt.stop_for_review(Reason.EFFECT_MISSING, detail)

    def _reject_unreached_action(self, ignored_code: str | None = None) -> None:
        if name := self._replay.find_unreached_action(ignored_code):
            self._attempt.stop_for_review(
                Reason.EFFECT_MISSING,
                f"An earlier attempt sent {name}, and this one did not reach it, so continuing could repeat it under "
                "another name. Restore the name, or fetch the data behind it in a ctx.step; then retry the job.",
            )


def _parse_duration(duration: Duration, description: str) -> float:
    try:
        return to_seconds(duration, description)
    except ValueError as error:
        raise BotFault(str(error)) from None
