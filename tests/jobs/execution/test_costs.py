"""`ctx.cost` counts each amount once, through crashes and replays."""

from decimal import Decimal

import pytest
from django.db.models import Sum

from botplatform import Done
from jobs.models import Attempt
from tests.support import engine


def get_total_cost():
    return Attempt.objects.aggregate(total=Sum("cost"))["total"]


@pytest.mark.parametrize("location", ["step", "send", "bot"])
def test_a_cost_survives_a_crash(submit_as_bot, location):
    def add_cost_and_crash(ctx, payload):
        def send(key):
            ctx.cost(0.25)
            engine.simulate_crash()

        if location == "send":
            ctx.effect("create_order", send, reconcile=lambda key: Done(None))
            return
        if location == "bot":
            ctx.cost(0.25)
        ctx.step("translate", lambda: ctx.cost(0.25) if location == "step" else None)
        if ctx.attempt == 1:
            engine.simulate_crash()

    assert (engine.run_job(submit_as_bot(add_cost_and_crash)), get_total_cost()) == ("succeeded", Decimal("0.25"))


def test_a_cost_outside_a_step_is_not_counted_again_on_replay(submit_as_bot):
    def add_costs_between_waits(ctx, payload):
        for index, amount in enumerate([1, 1, 2, -0.5]):
            ctx.cost(amount)
            ctx.sleep(f"delay-{index}", 60)

    assert (engine.run_job(submit_as_bot(add_costs_between_waits)), get_total_cost()) == ("succeeded", Decimal("3.5"))


def test_a_step_that_runs_twice_costs_twice(submit_as_bot):
    def add_costs_and_fail(ctx):
        ctx.cost(1)
        ctx.cost(2)
        assert ctx.attempt > 1

    assert (
        engine.run_job(submit_as_bot(lambda ctx, _: ctx.step("translate", lambda: add_costs_and_fail(ctx))))
        == "succeeded"
    )
    assert list(Attempt.objects.values_list("cost", flat=True)) == [3, 3]
