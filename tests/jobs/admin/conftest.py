from types import SimpleNamespace

import pytest

from accounts import api_tokens
from accounts.models import Account, Authorization, Customer, Service, Token
from audit.models import Event
from botplatform import Reject, bot, submit
from jobs.models import Evidence, Schedule
from tests.support import engine, factories

XSS_MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def sample_customers(apply_manifest, fake_service):
    """Customers acme and rival, each with a job in every operator list. Their data contains markup and "private"."""

    @bot
    def rejecting(ctx, payload: dict):
        ctx.step("log_in", lambda: "private step")
        ctx.evidence(f"private {XSS_MARKUP}.html", b"<script>alert(1)</script>", "text/html")
        raise Reject(f"private {XSS_MARKUP}")

    @bot
    def prompting(ctx, payload: dict):
        return ctx.wait_for("code", timeout=600, prompt=f"private question {XSS_MARKUP}")

    factories.register_uncertain_bot()
    authorization_fields = {
        "bots": ["doubtful", "rejecting", "prompting", "order"],
        "actions": ["create_order"],
        "fields": ["sku"],
    }
    authorization_fields |= {"owner": "ops@example.com", "purpose": "Restocking"}
    names = ("acme", "rival")
    apply_manifest(
        customers={"rival": {}},
        services={"rival-service": {"base_url": fake_service.url}},
        accounts={"rival-shop": {"customer": "rival", "service": "rival-service"}},
        account={"config": {"region": "private"}},
        authorization={"bots": ["fetch"]},
        authorizations={f"{name}-orders": authorization_fields | {"accounts": [f"{name}-shop"]} for name in names},
        schedules={
            f"{name}-nightly": {
                "bot": "order",
                "account": f"{name}-shop",
                "cron": "30 2 * * *",
                "payload": {"sku": "private"},
            }
            for name in names
        },
    )
    return SimpleNamespace(**{name: _create_customer_data(name) for name in names})


def _create_customer_data(name):
    account = Account.objects.get(name=f"{name}-shop")
    authorization = Authorization.objects.get(name=f"{name}-orders")
    review = factories.create_uncertain_job(
        key=f"private {XSS_MARKUP}", account=account.name, sku=f"private {XSS_MARKUP}"
    )
    failed, prompting = (
        submit(bot_name, {}, account=account.name, key=f"private-{bot_name}") for bot_name in ("rejecting", "prompting")
    )
    assert (engine.run_attempt(failed), engine.run_attempt(prompting)) == ("failed", "waiting")
    authorization.needs_approval = ["create_order"]
    authorization.save()
    approval = factories.create_job_awaiting_approval(account=account.name)
    authorization.needs_approval = []
    authorization.save()
    api_tokens.create_token(account.customer, actor="test")
    return SimpleNamespace(
        review=review,
        failed=failed,
        prompting=prompting,
        approval=approval,
        evidence=Evidence.objects.get(job=failed.id),
        account=account,
        authorization=authorization,
        customer=Customer.objects.get(name=name),
        service=Service.objects.get(pk=account.service_id),
        schedule=Schedule.objects.get(account=account),
        token=Token.objects.get(customer=account.customer),
        event=Event.objects.filter(job_id=review.id).first(),
    )


@pytest.fixture
def log_in_as(client, make_user):
    def log_in(*roles, **user_options):
        client.force_login(make_user(*roles, **user_options))
        return client

    return log_in
