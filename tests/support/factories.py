"""Factories that use the real engine to create jobs in known states."""

import botplatform
from botplatform import Reject, bot, submit
from botplatform.sdk import registry
from tests.support import engine

SAMPLE_STATE_COUNTS = {"succeeded": 4, "failed": 1, "review": 1, "cancelled": 1, "queued": 2}


def create_sample_history(apply_manifest):
    """Customer acme: 8 jobs, 7 attempts at 0.5 each, 3 successes. Customer globex: one success, by another bot."""

    @bot(max_attempts=2)
    def priced(ctx, payload: dict):
        ctx.step(f"spend-{ctx.attempt}", lambda: ctx.cost(0.5))
        if payload["value"] == "reject":
            raise Reject("no")
        if payload["value"] == "broken" or (payload["value"] == "flaky" and ctx.attempt == 1):
            raise ValueError("oops")

    @bot
    def globex_only(ctx, payload: dict):
        return None

    apply_manifest(
        customers={"globex": {}},
        services={"globex-erp": {"base_url": "http://127.0.0.1"}},
        accounts={"globex-books": {"customer": "globex", "service": "globex-erp"}},
    )

    def submit_job(key, value="fine", **options):
        return submit("priced", {"value": value}, account="acme-shop", key=key, **options)

    for value in ("fine", "flaky", "reject", "broken"):
        engine.run_job(submit_job(value, value))
    engine.run_job(submit_job("fine too"))
    submit_job("cancelled").cancel()
    submit_job("queued")
    submit_job("queued too")
    engine.run_job(submit("globex_only", {}, account="globex-books", key="theirs"))


def submit_empty_jobs(bot, count, account="acme-shop"):
    return botplatform.submit_many(bot, [{"payload": {}, "account": account, "key": key} for key in range(count)])


def submit_payloads(bot, *payloads):
    """In one transaction, so that one pass of the dispatcher finds them all."""
    jobs = [{"payload": payload, "account": "acme-shop", "key": key} for key, payload in enumerate(payloads)]
    return botplatform.submit_many(bot, jobs)


def create_uncertain_job(apply_manifest=None, key="order-1", account="acme-shop", sku="A1"):
    """Create a job in review: its order reached the service, and it cannot reconcile. A second send would succeed."""
    if "doubtful" not in {definition.name for definition in registry.list_bots()}:
        register_uncertain_bot()
    if apply_manifest:
        apply_manifest()
    job = submit("doubtful", {"sku": sku}, account=account, key=key)
    assert engine.run_job(job) == "review"
    return job


def register_uncertain_bot():
    @bot
    def doubtful(ctx, payload: dict):
        def send_order(key):
            created_order = ctx.http.post("/orders", json={"ref": key, **payload}).json()
            if ctx.job_id not in failed_job_ids:
                failed_job_ids.add(ctx.job_id)
                raise ConnectionError(f"The line dropped while ordering {payload['sku']}")
            return created_order

        ctx.step("quote", lambda: ctx.http.get("/quote").json())
        return ctx.effect("create_order", send_order)

    failed_job_ids = set()


def create_job_awaiting_approval(apply_manifest=None, key="approve-1", account="acme-shop"):
    if apply_manifest:
        apply_manifest(authorization={"needs_approval": ["create_order"]})
    job = submit("order", {"sku": "B2"}, account=account, key=key)
    assert engine.run_attempt(job) == "waiting"
    return job
