"""The bots of a user of release 0.1.0. The dump names these classes and checkpoints, so this file must not change."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

from pydantic import BaseModel

from botplatform import Done, NotDone, Reject, bot

LONG_BACKOFF = (1800, 1800)  # No second attempt starts before the dump is taken.


class Currency(Enum):
    EUR = "EUR"


class Quote(BaseModel):
    price: Decimal
    currency: Currency
    valid_until: date


class TypedOrder(BaseModel):
    sku: str
    tags: set[str]
    price: Decimal
    delivery_date: date
    quantity: int = 1


@dataclass
class Parcel:
    weight: Decimal
    size: tuple[int, int]


QUOTE = Quote(price=Decimal("12.50"), currency=Currency.EUR, valid_until=date(2027, 3, 1))
VALUES = {
    "model": QUOTE,
    "dataclass": Parcel(Decimal("1.250"), (30, 20)),
    "date": date(2027, 2, 28),
    "datetime": datetime(2027, 2, 28, 9, 30, tzinfo=UTC),
    "timedelta": timedelta(hours=36),
    "decimal": Decimal("0.10"),
    "uuid": UUID(int=7),
    "tuple": (1, "two", Decimal(3)),
    "set": {"gift", "urgent"},
    "frozenset": frozenset({date(2027, 1, 1), date(2027, 1, 2)}),
    "nested": {"quotes": [QUOTE], "by_number": {7: ("seven", None)}},
    "plain": {"list": [1, 2.5, True, None], "text": "Иван"},
}


def create_order(ctx, name, sku, can_reconcile=False):
    def send(key):
        return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()

    def find_order(key):
        orders = ctx.http.get("/orders", params={"ref": key}).json()
        return Done(orders[0]) if orders else NotDone()

    return ctx.effect(name, send, action="create_order", reconcile=find_order if can_reconcile else None)


@bot(backoff=LONG_BACKOFF)
def place_order(ctx, order: dict):
    return create_order(ctx, "order", order["sku"], order.get("can_reconcile", False))


@bot
def place_typed_order(ctx, order: TypedOrder) -> Quote:
    ctx.step("pay for a lookup", lambda: ctx.cost(Decimal("0.25")))
    create_order(ctx, "order", order.sku)
    ctx.evidence("receipt.txt", "Paid: 12,50 €", "text/plain")
    ctx.evidence("label.bin", bytes(range(256)))
    return QUOTE


@bot
def replay_values(ctx, payload: dict):
    """Returns the checkpoints that did not come back as they were saved."""

    def request(method, value):
        ctx.http.request(method, "/values")
        return value

    restored = {}
    for name, value in VALUES.items():
        restored[name] = [
            ctx.step(f"step {name}", lambda value=value: request("GET", value)),
            ctx.effect(f"effect {name}", lambda key, value=value: request("POST", value), action="create_order"),
        ]
    ctx.sleep("sleep", timedelta(hours=1))
    create_order(ctx, "order", payload["sku"])
    return [
        f"{name}: {value!r}"
        for name, expected in VALUES.items()
        for value in restored[name]
        if value != expected or type(value) is not type(expected)
    ]


@bot
def await_signals(ctx, payload: dict):
    try:
        expired = ctx.wait_for("expired", timeout=0.01)
    except TimeoutError:
        expired = "timed out"
    signals = [ctx.wait_for(name, timeout=timedelta(days=2), prompt=f"{name}?") for name in ("first", "second")]
    create_order(ctx, "order", payload["sku"])
    return [expired, *signals]


@bot
def await_release(ctx, payload: dict):
    return ctx.wait_for("release")


@bot
def join_children(ctx, payload: dict):
    joined = ctx.join([ctx.spawn("joined", place_order, {"sku": "joined-child"})])
    ended = ctx.spawn("ended", place_order, {"sku": "ended-child"})
    waiting = ctx.spawn("waiting", await_release, {})
    outcomes = [*joined, *ctx.join([ended, waiting])]
    return [[outcome.state, outcome.result] for outcome in outcomes]


@bot
def catch_rejection(ctx, payload: dict):
    status = None
    try:
        create_order(ctx, "preferred", "out-of-stock")
    except Reject as error:
        status = error.response.status_code
        create_order(ctx, "substitute", "substitute")
    ctx.sleep("sleep", timedelta(hours=1))
    return status


@bot
def issue_refunds(ctx, payload: dict):
    for index, amount in enumerate(payload["amounts"]):
        if index:
            ctx.sleep(f"sleep {index}", timedelta(hours=1))

        def send(key, amount=amount):
            return ctx.http.post(f"/refunds/{amount}", json={"ref": key}).status_code

        ctx.effect(f"refund {index}", send, action="refund")


@bot(backoff=LONG_BACKOFF)
def charge_card(ctx, payload: dict):
    path = f"/charges/{payload['kind']}"

    def send(key):
        if payload["kind"] == "upload":
            return ctx.http.post(path, files={"invoice": ("invoice.txt", b"12.50 EUR")}).status_code
        if payload["kind"] == "two-requests":
            ctx.http.post("/customers", json={"name": "Ann"})
        return ctx.http.post(path, json={"amount": "12.50"}).status_code

    return ctx.effect("charge", send, idempotent=True)


@bot
def save_session(ctx, payload: dict):
    ctx.state.set("session", VALUES)


@bot
def read_session(ctx, payload: dict):
    headers = {"X-Signing-Key": ctx.secret("signing_key"), "X-Region": ctx.account.config["region"]}
    ctx.step("sign in", lambda: ctx.http.get("/session", headers=headers).status_code)
    return ctx.state.get("session") == VALUES


@bot
def list_contacts(ctx, payload: dict):
    return ctx.step("list", lambda: ctx.http.get("/contacts").status_code)
