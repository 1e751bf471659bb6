"""Bots for real workers. The payload controls their behaviour."""

import os
import signal
import subprocess
import time

from botplatform import Done, NotDone, bot

SHORT_BACKOFF = (0.1, 0.2)
# Only jobs of one bot share a message, so the bots that kill or hang their worker also accept a harmless payload.
FETCH_ONLY_PAYLOAD = {"path": "/data"}


def create_order(ctx, name="create_order", *, can_reconcile=True, sku="A1", pause_before=False, **options):
    def send_order(key):
        if pause_before:
            ctx.http.get("/before-sending")
        return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()

    def find_order(key):
        orders = ctx.http.get("/orders", params={"ref": key}).json()
        return Done(orders[0]) if orders else NotDone()

    return ctx.effect(
        name, send_order, action="create_order", reconcile=find_order if can_reconcile else None, **options
    )


@bot(backoff=SHORT_BACKOFF)
def order(ctx, payload: dict):
    ctx.step("quote", lambda: ctx.http.get("/quote").json())
    created_order = create_order(ctx, **{"timeout": 4, "settle": 0.5, **payload})
    ctx.http.get("/after-confirming")
    return created_order


@bot(backoff=SHORT_BACKOFF)
def many_orders(ctx, payload: dict):
    count = payload.pop("count")
    return len([create_order(ctx, f"order-{number}", **payload) for number in range(count)])


@bot(backoff=SHORT_BACKOFF)
def fetch(ctx, payload: dict):
    return ctx.step("fetch", lambda: ctx.http.get(payload.get("path", "/data"), params={"job": ctx.job_id}).json())


@bot(backoff=SHORT_BACKOFF, max_attempts=4)
def kill_own_process(ctx, payload: dict):
    if payload == FETCH_ONLY_PAYLOAD:
        return fetch(ctx, payload)
    ctx.http.get("/about-to-kill")
    os.kill(os.getpid(), signal.SIGKILL)


@bot(backoff=SHORT_BACKOFF, max_attempts=2, timeout=1)
def hang(ctx, payload: dict):
    if payload == FETCH_ONLY_PAYLOAD:
        return fetch(ctx, payload)
    child = subprocess.Popen(["sleep", "600"], start_new_session=payload.get("detach", False))
    ctx.http.get("/hanging", params={"child": child.pid})
    time.sleep(600)


def _build_batched_bot(base_bot, batch):
    options = {name: getattr(base_bot.definition, name) for name in ("max_attempts", "timeout", "backoff")}
    return bot(name=f"{base_bot.name}_in_batches", batch=batch, **options)(base_bot.definition.fn)


fetch_in_batches = _build_batched_bot(fetch, 8)
_BOTS_WITH_BATCH_OF_TWO = {
    base_bot: _build_batched_bot(base_bot, 2) for base_bot in (order, many_orders, kill_own_process, hang)
}


def get_batched_bot(base_bot, batch):
    return {1: base_bot, 2: _BOTS_WITH_BATCH_OF_TWO[base_bot]}[batch]
