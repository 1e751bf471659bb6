"""Records a bot's effects, and takes its lease away at the chosen crash point, as the death of its worker would."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from botplatform.testing import inline_dispatcher
from botplatform.testing.results import CrashPoint, EffectRecord
from jobs.execution.effect_policy import EffectOptions
from jobs.execution.runtime import WorkerRuntime


class CrashInjector:
    def __init__(self, runtime: WorkerRuntime, crash_at: CrashPoint | None, crash_in: str | int) -> None:
        self.effects: dict[tuple[str, str], EffectRecord] = {}  # By the job's id and the effect's name.
        self.has_crashed = False
        self._runtime, self._crash_at, self._crash_in = runtime, crash_at, crash_in

    def run_effect(self, job_id: str, options: EffectOptions, run_effect: Callable[[EffectOptions], Any]) -> Any:
        new_record = EffectRecord(options.name, options.reconcile is not None, bool(options.key_window_seconds))
        record = self.effects.setdefault((job_id, options.name), new_record)

        @wraps(options.send)
        def record_send(key: str) -> Any:
            self._reach_crash_point("before_send", record)
            record.returned = result = options.send(key)
            record.sends += 1
            self._reach_crash_point("after_send", record)
            return result

        def record_reconcile(key: str) -> object:
            assert options.reconcile
            try:
                record.answers.append(options.reconcile(key))
            except Exception as error:
                record.answers.append(error)
                raise
            return record.answers[-1]

        result = run_effect(replace(options, send=record_send, reconcile=options.reconcile and record_reconcile))
        record.is_confirmed = True
        self._reach_crash_point("after_confirm", record)
        return result

    def _reach_crash_point(self, point: CrashPoint, record: EffectRecord) -> None:
        if not self.has_crashed and point == self._crash_at and self._crash_in in (record.name, len(self.effects) - 1):
            self.has_crashed = True
            inline_dispatcher.simulate_crash(self._runtime)
