"""A bot that makes one call."""

from botplatform import Context, bot


@bot
def call(ctx: Context, payload: dict[str, int]) -> int:
    return ctx.step("call", lambda: ctx.http.get(f"/{ctx.account.name}").status_code)
