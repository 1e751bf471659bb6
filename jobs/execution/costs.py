"""ctx.cost. Amounts commit with the attempt's next write, so they outlive a crash."""

from collections import Counter
from decimal import Decimal

from botplatform.sdk.errors import BotFault
from jobs.execution.attempt import RunningAttempt

MAX_COST = 10**12


class CostRecorder:
    def __init__(self, attempt: RunningAttempt) -> None:
        self._attempt = attempt
        self._total = self._unreplayed_total = Decimal(0)
        self._replayed_call_counts: Counter[Decimal] = Counter()

    def add_cost(self, amount: float | Decimal, is_replayed: bool) -> None:
        """`is_replayed` is true outside steps and effects, where each attempt repeats the calls of the last one."""
        attempt, cost = self._attempt, Decimal(str(amount))
        amounts = (cost, self._total + cost, self._unreplayed_total + cost)
        if not cost.is_finite() or max(map(abs, amounts)) >= MAX_COST:
            raise BotFault(f"ctx.cost: the amount and the attempt's total must be finite and below {MAX_COST:,}.")
        self._total += cost
        if is_replayed:
            self._replayed_call_counts[cost] += 1
            name = f"call {self._replayed_call_counts[cost]} of {cost.normalize()}"
        else:
            self._unreplayed_total += cost
            name, cost = f"attempt {attempt.job.execution_count}", self._unreplayed_total
        attempt.store.queue_cost(name, attempt.job.execution_count, cost)
        if attempt.send:  # After a crash, `reconcile` may confirm the effect without running `send` again.
            attempt.store.renew_lease()
