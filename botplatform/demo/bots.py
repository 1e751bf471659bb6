"""The demo's bots. They contain no fault injection: the demo kills the worker process."""

from collections.abc import Callable

from pydantic import BaseModel

from botplatform import Context, Done, NotDone, bot

# Far shorter than a real service would need, so that uncertain effects are reconciled within seconds.
EFFECT_TIMEOUT_SECONDS, SETTLE_SECONDS = 3, 0.3
BACKOFF_SECONDS = (0.3, 2)


class Order(BaseModel):
    sku: str
    quantity: int


class Invoice(BaseModel):
    number: str
    amount: float


class Reminder(BaseModel):
    to: str


@bot(backoff=BACKOFF_SECONDS)
def place_order(ctx: Context, order: Order) -> dict:
    quote = ctx.step("quote", lambda: ctx.http.get("/prices", params={"sku": order.sku}).json())

    def send(key: str) -> dict:
        ctx.http.get("/basket")
        return ctx.http.post("/orders", json={"ref": key, "price": quote["price"], **order.model_dump()}).json()

    created_order = ctx.effect(
        "create_order",
        send,
        reconcile=_build_reconciler(ctx, "/orders"),
        timeout=EFFECT_TIMEOUT_SECONDS,
        settle=SETTLE_SECONDS,
    )
    ctx.step("receipt", lambda: ctx.http.get("/receipts", params={"order": created_order["id"]}).json())
    ctx.cost(0.04)
    return created_order


@bot(backoff=BACKOFF_SECONDS)
def pay_invoice(ctx: Context, invoice: Invoice) -> dict:
    def send(key: str) -> dict:
        return ctx.http.post("/payments", json={"ref": key, **invoice.model_dump()}).json()

    payment = ctx.effect(
        "pay",
        send,
        reconcile=_build_reconciler(ctx, "/payments"),
        timeout=EFFECT_TIMEOUT_SECONDS,
        settle=SETTLE_SECONDS,
    )
    ctx.cost(0.25)
    return payment


@bot(backoff=BACKOFF_SECONDS)
def send_reminder(ctx: Context, reminder: Reminder) -> dict:
    """The SMS service has no lookup endpoint, so there is no `reconcile`."""

    def send(key: str) -> dict:
        return ctx.http.post("/messages", json={"ref": key, "to": reminder.to}).json()

    message = ctx.effect("send_message", send, timeout=EFFECT_TIMEOUT_SECONDS, settle=SETTLE_SECONDS)
    ctx.cost(0.01)
    return message


@bot(backoff=BACKOFF_SECONDS)
def check_price(ctx: Context, payload: dict) -> dict:
    return ctx.step("price", lambda: ctx.http.get("/prices", params={"sku": payload["sku"]}).json())


def _build_reconciler(ctx: Context, path: str) -> Callable[[str], Done[dict] | NotDone]:
    def find_action(key: str) -> Done[dict] | NotDone:
        matches = ctx.http.get(path, params={"ref": key}).json()
        return Done(matches[0]) if matches else NotDone()

    return find_action
