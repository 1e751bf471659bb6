import json
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from botplatform import bot
from jobs.models import Job
from jobs.spreadsheets.job_import import submit_file
from jobs.spreadsheets.options import ImportOptions

type Money = Decimal


class Invoice(BaseModel):
    name: str
    code: str = ""
    count: int = Field(1, gt=0)
    amount: Money | None = None
    due: date | None = None
    urgent: bool = False
    address: Address | None = None


class Address(BaseModel):
    """Defined after `Invoice`, so that its fields start as unresolved forward references."""

    city: str


@pytest.fixture
def invoice_bot(apply_manifest):
    @bot
    def invoice(ctx, payload: Invoice):
        return {"name": payload.name}

    rival_accounts = {"rival-shop": {"customer": "rival"}}
    apply_manifest(
        authorization={"fields": list(Invoice.model_fields)}, customers={"rival": {}}, accounts=rival_accounts
    )
    return invoice


@pytest.fixture
def submit_spreadsheet(invoice_bot, tmp_path):
    def submit_content(content, dry_run=False, customers=None, **options):
        path = tmp_path / "invoices"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = ImportOptions(**{"key_column": "id", "account": "acme-shop"} | options)
        return submit_file(invoice_bot.definition, path, options, actor="test", customers=customers, dry_run=dry_run)

    return submit_content


@pytest.fixture
def get_stored_payloads():
    return lambda: {job.key: json.loads(job.payload) for job in Job.objects.order_by("position")}
