import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Customer
from jobs.models import Job
from jobs.spreadsheets.errors import InvalidFile, InvalidRows
from tests.jobs.spreadsheets.conftest import Invoice
from tests.jobs.spreadsheets.test_file_formats import build_workbook

FILE_BUILDERS = {
    "csv": lambda shop: f"id,name\n1,{shop}\n",
    "xlsx": lambda shop: build_workbook(A=[["id", "name"], [1, shop]]),
    "jsonl": lambda shop: json.dumps({"id": 1, "name": shop}),
}


@pytest.fixture
def add_case_variant(invoice_bot, apply_manifest):
    def add_account(customer):
        apply_manifest(
            authorization={"fields": list(Invoice.model_fields)},
            customers={"rival": {}},
            accounts={"Acme-Shop": {"customer": customer}, "rival-shop": {"customer": "rival"}},
        )

    return add_account


def build_csv(*names):
    return "id,name,account\n" + "".join(f"{number},Ann,{name}\n" for number, name in enumerate(names))


def list_job_accounts():
    return list(Job.objects.order_by("key").values_list("account__name", flat=True))


@pytest.mark.parametrize("file_format", FILE_BUILDERS)
def test_account_name_is_normalized_in_the_key_and_the_payload(submit_spreadsheet, get_stored_payloads, file_format):
    options = {"account": "", "account_column": "name", "key_column": "name", "ignore_columns": ["id"]}
    assert [
        submit_spreadsheet(FILE_BUILDERS[file_format](shop), **options).created for shop in (" ACME-Shop", "acme-shop")
    ] == [1, 0]
    assert (list_job_accounts(), get_stored_payloads()) == (["acme-shop"], {"acme-shop": {"name": "acme-shop"}})


def test_other_cells_keep_their_case(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("id,name\nACME-SHOP,Acme-Shop\n", account="ACME-SHOP")
    assert (list_job_accounts(), get_stored_payloads()) == (["acme-shop"], {"ACME-SHOP": {"name": "Acme-Shop"}})


def test_an_ambiguous_account_name_requires_the_exact_case(submit_spreadsheet, add_case_variant):
    add_case_variant("acme")
    with pytest.raises(InvalidRows, match=r"Row 3, column account: .* 'Acme-Shop' or 'acme-shop'") as raised:
        submit_spreadsheet(build_csv("acme-shop", "ACME-SHOP"), account="")
    assert len(raised.value.errors) == 1
    with pytest.raises(InvalidFile, match=r"--account: .* 'Acme-Shop' or 'acme-shop'"):
        submit_spreadsheet("id,name\n1,Ann\n", account="ACME-SHOP")

    submit_spreadsheet(build_csv("acme-shop", "Acme-Shop"), account="")
    assert list_job_accounts() == ["acme-shop", "Acme-Shop"]


def test_an_account_outside_the_customer_scope_is_neither_used_nor_named(submit_spreadsheet, add_case_variant):
    add_case_variant("rival")
    scope_options = {"account": "", "customers": [Customer.objects.get(name="acme").pk]}
    with pytest.raises(InvalidRows, match="no account named 'RIVAL-SHOP'") as raised:
        submit_spreadsheet(build_csv("RIVAL-SHOP"), **scope_options)
    assert "rival-shop" not in str(raised.value)
    with pytest.raises(InvalidRows, match=r"no account named 'ACME-SHOP'\. Declare"):
        submit_spreadsheet(build_csv("ACME-SHOP"), account="", customers=[])

    submit_spreadsheet(build_csv("ACME-SHOP", "Acme-Shop"), **scope_options)
    assert list_job_accounts() == ["acme-shop", "acme-shop"]


def test_query_count_does_not_depend_on_row_count(submit_spreadsheet):
    def count_queries(*names):
        with CaptureQueriesContext(connection) as queries:
            submit_spreadsheet(build_csv(*names), dry_run=True, account="")
        return len(queries)

    assert count_queries(*["ACME-SHOP", "Acme-Shop", "Rival-Shop"] * 50) == count_queries("acme-shop")
