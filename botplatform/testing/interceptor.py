"""The test kit's hooks into the engine. Import it only once Django is set up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from botplatform.sdk.context import AccountStateProtocol
from botplatform.testing.database import use_connection
from botplatform.testing.fault_injection import CrashInjector
from jobs.execution.effect_policy import EffectOptions
from jobs.execution.interceptors import Interceptor


class StateRecorder:
    """The database stores only digests of the names in ctx.state, so the test's view of it is recorded here."""

    def __init__(self, account_name: str, initial_values: Mapping[str, Any]) -> None:
        self.account_name = account_name
        self.values = dict(initial_values)
        self.unsaved_values = dict(initial_values)


@dataclass
class _RecordedState:
    state: AccountStateProtocol
    recorder: StateRecorder

    def get(self, name: str, default: Any = None) -> Any:
        if name in self.recorder.unsaved_values:
            self.set(name, self.recorder.unsaved_values[name])
        return self.state.get(name, default)

    def set(self, name: str, value: object) -> None:
        self.state.set(name, value)
        self.recorder.unsaved_values.pop(name, None)
        if value is None:
            self.recorder.values.pop(name, None)
        else:
            self.recorder.values[name] = self.state.get(name)


@dataclass
class KitInterceptor(Interceptor):
    crash_injector: CrashInjector
    state_recorder: StateRecorder
    signals: Mapping[str, Any]
    host_connection: BaseDatabaseWrapper | None  # To the host project's test database.
    transport: httpx.BaseTransport | None = None

    def run_bot[T](self, call_bot: Callable[[], T]) -> T:
        if self.host_connection is None:
            return call_bot()
        # While a bot runs, the engine reaches its own tables only from other threads.
        with use_connection(self.host_connection):
            return call_bot()

    def run_effect(self, job_id: str, options: EffectOptions, run_effect: Callable[[EffectOptions], Any]) -> Any:
        return self.crash_injector.run_effect(job_id, options, run_effect)

    def poll_for_signal(self, name: str, poll: Callable[[], Any]) -> Any:
        """A held wait would pass real time, and needs its signal again after a crash."""
        if name not in self.signals:
            raise TimeoutError(f"The signal {name} did not arrive before the timeout.")
        return self.signals[name]

    def has_open_transaction(self) -> bool:
        """Django marks the atomic blocks that wrap a whole test."""
        return any(not block._from_testcase for block in connection.atomic_blocks)  # type: ignore[attr-defined]

    def wrap_state(self, account_name: str, state: AccountStateProtocol) -> AccountStateProtocol:
        return _RecordedState(state, self.state_recorder) if account_name == self.state_recorder.account_name else state
