"""Bots that wait, for real workers."""

import time

from botplatform import bot
from tests.support.bots import create_order, order


@bot
def nap(ctx, payload: dict):
    started_at = ctx.step("began", time.time)
    ctx.sleep("nap", payload["timeout"])
    slept_seconds = time.time() - started_at
    create_order(ctx, sku=ctx.job_id)
    return {"slept": slept_seconds, "attempt": ctx.attempt}


@bot
def ask(ctx, payload: dict):
    try:
        signal_data = ctx.wait_for("answer", timeout=payload.get("timeout"))
    except TimeoutError:
        signal_data = "timed out"
    first_signal_data = ctx.step("first seen", lambda: signal_data)
    ctx.sleep("replay", 0.2)
    return {"answers": [first_signal_data, signal_data], "attempt": ctx.attempt}


@bot
def fan_out(ctx, payload: dict):
    children = [ctx.spawn(f"order-{number}", order, {"sku": str(number)}) for number in range(payload["count"])]
    return [outcome.state for outcome in ctx.join(children)]
