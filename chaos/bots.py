"""Each job creates one order. Every request identifies its attempt, so that the ledger can be matched to jobs."""

import os
from functools import partial
from typing import Any

from botplatform import Context, Done, NotDone, bot
from chaos import constants


def create_order(ctx: Context, payload: dict[str, Any], *, can_reconcile: bool) -> int:
    origin = {
        "job": ctx.job_id,
        "execution": ctx._attempt.job.execution_count,  # Unlike ctx.attempt, it never decreases.
        "account": ctx.account.name,
        "sender": os.environ["CHAOS_PROCESS"],
    }

    def send_order(key: str) -> int:
        return ctx.http.post("/orders", params=origin | {"key": key, "sku": payload["sku"]}).json()

    def find_order(key: str) -> Done[int] | NotDone:
        order_ids = ctx.http.get("/search", params=origin | {"key": key}).json()
        return Done(order_ids[0]) if order_ids else NotDone()

    if payload["needs_quote"]:
        ctx.step("quote", lambda: ctx.http.get("/quote", params=origin).json())
        ctx.log.info(f"Signed in with {ctx.secret('token')}")  # The platform must scrub this.
    effect = partial(ctx.effect, timeout=constants.SEND_TIMEOUT_SECONDS, settle=constants.SETTLE_SECONDS)
    return effect("order", send_order, reconcile=find_order if can_reconcile else None)


@bot(backoff=(0.2, 1), timeout=30)
def reconciling(ctx: Context, payload: dict[str, Any]) -> int:
    return create_order(ctx, payload, can_reconcile=True)


@bot(backoff=(0.2, 1), timeout=30, batch=8)
def reconciling_in_batches(ctx: Context, payload: dict[str, Any]) -> int:
    return create_order(ctx, payload, can_reconcile=True)


@bot(backoff=(0.2, 1), timeout=30)
def blind(ctx: Context, payload: dict[str, Any]) -> int:
    return create_order(ctx, payload, can_reconcile=False)


@bot(backoff=(0.2, 1), timeout=30, batch=8)
def blind_in_batches(ctx: Context, payload: dict[str, Any]) -> int:
    return create_order(ctx, payload, can_reconcile=False)
