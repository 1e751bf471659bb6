import time

from botplatform import Context, bot


@bot
def unrepeatable(ctx: Context, payload: dict) -> int:
    """It has no reconcile and is not idempotent, so any interrupted send ends in review."""
    ctx.step("prepare", lambda: time.sleep(0.05))
    return ctx.effect("act", lambda key: ctx.http.post(f"/{payload['n']}").status_code)


@bot(timeout=3600)
def slow_first_attempt(ctx: Context, payload: dict) -> None:
    ctx.step("wait", lambda: time.sleep(3000 if ctx.attempt == 1 else 0))
