"""Three trivial checkpointed steps. The result, 2n - 1, shows that each used the previous output."""

from pydantic import BaseModel

from botplatform import Context, Done, NotDone, bot


class NumberPayload(BaseModel):
    n: int


def _run_three_steps(ctx: Context, payload: NumberPayload) -> int:
    first = ctx.step("add", lambda: payload.n + 1)
    second = ctx.step("double", lambda: first * 2)
    return ctx.step("subtract", lambda: second - 3)


single = bot(name="single")(_run_three_steps)
batched = bot(name="batched", batch=32)(_run_three_steps)


@bot
def order(ctx: Context, payload: dict) -> int:
    url = payload["text"]

    def find_order(key: str) -> Done[int] | NotDone:
        return Done(200) if ctx.http.get(url, allow=(404,)).is_success else NotDone()

    return ctx.effect("act", lambda key: ctx.http.post(url).status_code, reconcile=find_order)
