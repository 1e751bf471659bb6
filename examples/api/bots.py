"""Acknowledges a marketplace's new orders, page by page, starting at the account's saved cursor."""

from functools import partial
from itertools import count

from botplatform import Context, Done, NotDone, bot


@bot(timeout=600)
def acknowledge_orders(ctx: Context, payload: dict) -> int:
    # Read the cursor in a step, so that a later attempt replays the same pages after the saved cursor advanced.
    cursor = ctx.step("start", lambda: ctx.state.get("cursor", 0))
    order_count = 0
    for page_number in count(1):
        page = ctx.step(f"page-{page_number}", partial(fetch_page, ctx, cursor))
        if not page["orders"]:
            break
        for order in page["orders"]:
            acknowledge_order(ctx, order["id"])
        order_count += len(page["orders"])
        cursor = page["next"]
        # Save the cursor only after the page's effects, and in a step: otherwise a replay would move it backwards.
        ctx.step(f"advance-{page_number}", partial(ctx.state.set, "cursor", cursor))
    return order_count


def fetch_page(ctx: Context, cursor: int) -> dict:
    return ctx.http.get("/orders", params={"after": cursor}).json()


def acknowledge_order(ctx: Context, order_id: int) -> None:
    path = f"/orders/{order_id}/acknowledgement"

    def send_acknowledgement(key: str) -> None:
        ctx.http.post(path)

    def find_acknowledgement(key: str) -> Done[None] | NotDone:
        return Done(None) if ctx.http.get(path, allow=(404,)).is_success else NotDone()

    # A job that ended mid-page did not advance the cursor, so the next job may get orders that are acknowledged.
    if not ctx.step(f"seen-{order_id}", lambda: isinstance(find_acknowledgement(""), Done)):
        ctx.effect(
            f"acknowledge-{order_id}", send_acknowledgement, action="acknowledge", reconcile=find_acknowledgement
        )
