"""The bots of benchmarks.waits."""

from datetime import timedelta

from benchmarks.bots import NumberPayload, single
from botplatform import Context, bot


@bot
def sleeper(ctx: Context, payload: dict) -> None:
    ctx.sleep("a day", timedelta(days=1))


@bot
def parent(ctx: Context, payload: NumberPayload) -> int:
    children = [ctx.spawn(f"child-{n}", single, {"n": n}) for n in range(payload.n)]
    return sum(outcome.result for outcome in ctx.join(children))
