"""Which of a job's checkpoints the current attempt has reached. It detects a bot that takes another path on replay."""

from itertools import chain

from botplatform.sdk import serialization
from botplatform.sdk.errors import BotFault
from jobs.execution.checkpoint_serialization import SerializedValue
from jobs.execution.store import Checkpoints
from jobs.models import Effect, Spawn

MAX_STEPS = 10_000


class ReplayState:
    """It does no I/O. Each `pop_` method returns a checkpoint once."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._steps, self._effects, self._spawns = checkpoints.steps, checkpoints.effects, checkpoints.spawns
        self._used_names: set[str] = set()
        sent_effects = [effect for effect in self._effects.values() if effect.status != Effect.Status.NOT_APPLIED]
        self.actions = {effect.action for effect in sent_effects}  # One authorization must allow them all.
        # A child counts as an action: spawning it again under another name would repeat its effects.
        self._code_by_unreached_action = {name: spawn.code for name, spawn in self._spawns.items()}
        self._code_by_unreached_action |= {effect.name: effect.code for effect in sent_effects}

    def register_name(self, name: str) -> None:
        serialization.validate_name(name, "a step, an effect, a wait or a child", BotFault)
        if name in self._used_names:
            raise BotFault(f'The name {name} is used twice in one attempt. In a loop, vary it: f"{name}-{{item.id}}".')
        if len(self._used_names) >= MAX_STEPS:
            raise BotFault(f"A job may have {MAX_STEPS:,} steps, effects, waits and children. Split it into several.")
        self._used_names.add(name)

    def has_checkpoint(self, name: str) -> bool:
        return name in self._steps or name in self._effects or name in self._spawns

    def pop_step(self, name: str) -> SerializedValue | None:
        return self._steps.pop(name, None)

    def pop_effect(self, name: str) -> Effect | None:
        if effect := self._effects.pop(name, None):
            self._code_by_unreached_action.pop(name, None)
        return effect

    def pop_spawn(self, name: str) -> Spawn | None:
        if spawn := self._spawns.pop(name, None):
            del self._code_by_unreached_action[name]
        return spawn

    def find_unreached_action(self, ignored_code: str | None = None) -> str | None:
        """An effect or child that an earlier attempt sent, unless code with the fingerprint `ignored_code` sent it."""
        return next((name for name, code in self._code_by_unreached_action.items() if code != ignored_code), None)

    def find_later_action(self, effect: Effect) -> str | None:
        """An unreached effect or child that the bot sent after `effect` failed, perhaps as its fallback."""
        later_names = (
            other.name
            for other in self._effects.values()
            if other.sent_at > effect.sent_at and other.status != Effect.Status.NOT_APPLIED
        )
        return next(chain(later_names, self._spawns), None)
