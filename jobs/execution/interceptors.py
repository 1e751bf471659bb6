"""Hooks around an attempt's operations. The test kit overrides them; a worker uses these defaults."""

from collections.abc import Callable
from typing import Any

import httpx
from django.db import connection

from botplatform.sdk.context import AccountStateProtocol
from jobs.execution.effect_policy import EffectOptions


class Interceptor:
    transport: httpx.BaseTransport | None = None  # If set, ctx.http uses it instead of the network.

    def run_bot[T](self, call_bot: Callable[[], T]) -> T:
        return call_bot()

    def run_effect(self, job_id: str, options: EffectOptions, run_effect: Callable[[EffectOptions], Any]) -> Any:
        return run_effect(options)

    def poll_for_signal(self, name: str, poll: Callable[[], Any]) -> Any:
        """For `ctx.wait_for(hold=True)`."""
        return poll()

    def has_open_transaction(self) -> bool:
        return connection.in_atomic_block

    def wrap_state(self, account_name: str, state: AccountStateProtocol) -> AccountStateProtocol:
        return state
