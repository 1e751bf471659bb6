"""The demo's policy and sample jobs, for four fictional customers."""

import os
from datetime import timedelta
from typing import Any

from botplatform import Job, submit_many
from botplatform.demo import bots, fake_service
from jobs.manifest import apply_text

CUSTOMERS = ("acme", "globex", "hooli", "initech")
# For each service: its bots, their action, and the fields that a caller may send.
SERVICES = {
    "shop": (["place_order", "check_price"], "create_order", ["sku", "quantity"]),
    "bank": (["pay_invoice"], "pay", ["number", "amount"]),
    "sms": (["send_reminder"], "send_message", ["to"]),
}


def apply_sample_policy(url: str) -> None:
    """Applies the equivalent of a platform.toml whose services are all at `url`."""
    accounts, authorizations = {}, {}
    for customer in CUSTOMERS:
        for name, (bot_names, action, fields) in SERVICES.items():
            account = f"{customer}-{name}"
            variable = f"DEMO_SERVICE_LOGIN_{customer}_{name}".upper()
            os.environ[variable] = f"{account} {os.environ['DEMO_SERVICE_PASSWORD']}"
            accounts[account] = {"customer": customer, "service": name, "secrets": {"login": {"env": variable}}}
            authorizations[account] = {
                "accounts": [account],
                "bots": bot_names,
                "actions": [action],
                "fields": fields,
                "needs_approval": [action] if account == "initech-bank" else [],
                "owner": f"ops@{customer}.example",
                "purpose": "Show botplatform at work",
            }
    auth = {"header": "X-Login", "value": "{login}"}
    manifest = {
        "customers": {customer: {"concurrency": 10} for customer in CUSTOMERS},
        "services": {name: {"base_url": url, "auth": auth, "rate": ["50/s", "2000/day"]} for name in SERVICES},
        "accounts": accounts,
        "authorizations": authorizations,
    }
    apply_text(manifest, actor="demo")


def submit_sample_jobs() -> list[Job[Any]]:
    """Returns the jobs that will finish. The others wait for a new password, an approval, or their `run_at`."""
    skus = [
        *(f"A{number}" for number in range(14)),
        f"{fake_service.FLAKY_SKU_PREFIX}-1",
        f"{fake_service.THROTTLED_SKU_PREFIX}-1",
    ]
    schedule = {"bot": "check_price", "account": "globex-shop", "cron": "* * * * *", "payload": {"sku": "A1"}}
    apply_text({"schedules": {"price-watch": schedule}}, actor="demo")
    finishing_jobs = []
    for account, account_skus in [
        ("acme-shop", [*skus, fake_service.DISCONTINUED_SKU]),
        ("globex-shop", [f"{fake_service.FLAKY_SKU_PREFIX}-2"]),
    ]:
        finishing_jobs += _submit_payloads(
            "place_order", account, [{"sku": sku, "quantity": 2} for sku in account_skus]
        )
    finishing_jobs += _submit_payloads("check_price", "globex-shop", [{"sku": f"B{number}"} for number in range(20)])
    for customer, count in zip(CUSTOMERS, (6, 12, 4, 9), strict=True):
        finishing_jobs += _submit_payloads(
            "send_reminder", f"{customer}-sms", [{"to": f"+1 555 01{index:02}"} for index in range(count)]
        )
    for account, count in [("acme-bank", 8), ("globex-bank", 5)]:
        finishing_jobs += _submit_payloads(
            "pay_invoice", account, [{"number": f"INV-{index}", "amount": 90 + index} for index in range(count)]
        )

    _submit_payloads(
        "place_order", fake_service.EXPIRED_PASSWORD_ACCOUNT, [{"sku": sku, "quantity": 1} for sku in skus[:3]]
    )
    _submit_payloads("pay_invoice", "initech-bank", [{"number": "INV-900", "amount": 12_500}])
    for name in ("tomorrow", "called-off"):
        future_job = bots.check_price.delay({"sku": "A1"}, account="acme-shop", key=name, run_at=timedelta(days=1))
    future_job.cancel()
    return finishing_jobs


def _submit_payloads(bot: str, account: str, payloads: list[dict[str, Any]]) -> list[Job[Any]]:
    return submit_many(
        bot, [{"payload": payload, "account": account, "key": f"day-{index}"} for index, payload in enumerate(payloads)]
    )
