import csv
import json
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from python_calamine import CalamineWorkbook

from accounts import pausing
from accounts.models import Account, Confinement, Customer
from botplatform import BotplatformError
from jobs.lifecycle import enqueue
from jobs.models import Job
from jobs.spreadsheets import job_import
from jobs.spreadsheets.errors import InvalidRows
from tests.support import engine


def test_bad_rows_are_named_and_nothing_is_submitted(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("id,name\nold,Ann\n")
    rows = ["1,Ann,1,acme-shop", "2,,1,acme-shop", "3,Bo,0,acme-shop", "4,Cy,many,acme-shop", ",Di,1,acme-shop"]
    rows += ["1,Other,1,acme-shop", "old,Other,1,acme-shop", "5,Ed,1,nobody", f"{'k' * 256},Flo,1,acme-shop"]
    with pytest.raises(InvalidRows) as raised:
        submit_spreadsheet("\n".join(["id,Name,count,shop", *rows]), account="", account_column="shop")
    locations = [(3, "Name"), (4, "count"), (5, "count"), (6, "id"), (7, "id"), (8, "id"), (9, "shop"), (10, "id")]
    assert [error[:2] for error in raised.value.errors] == locations
    assert list(get_stored_payloads()) == ["old"]


def test_a_run_after_an_interruption_adds_only_what_is_missing(submit_spreadsheet, get_stored_payloads, monkeypatch):
    content = "id,name,address.city\n" + "".join(f"{number},Ann,Vigo\n" for number in (0, 1, 2, 3, 4, 4))
    monkeypatch.setattr(job_import, "ROW_BATCH_SIZE", 2)
    assert (submit_spreadsheet(content, dry_run=True).created, get_stored_payloads()) == (5, {})

    def enqueue_and_interrupt(*arguments, enqueue_jobs=enqueue.enqueue_jobs):
        enqueue_jobs(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(enqueue, "enqueue_jobs", enqueue_and_interrupt)
        submit_spreadsheet(content)
    assert [submit_spreadsheet(content).created for _ in "12"] == [3, 0]
    assert list(get_stored_payloads().items()) == [
        (key, {"name": "Ann", "address": {"city": "Vigo"}}) for key in "01234"
    ]


def test_the_command_keeps_a_key_column_that_the_schema_has(invoice_bot, get_stored_payloads, tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("code,name,notes\n007,Ann,x\n")
    options = ["--account", "acme-shop", "--key-column", "code", "--ignore-column", "notes", "--json"]
    call_command("submit", "invoice", str(path), *options)
    assert json.loads(capsys.readouterr().out)["created"] == 1
    assert get_stored_payloads() == {"007": {"code": "007", "name": "Ann"}}


def test_the_upload_enforces_its_permission_and_the_customer_scope(invoice_bot, get_stored_payloads, client):
    user = User.objects.create_user("ann", is_staff=True)
    Confinement.objects.create(user=user).customers.add(Customer.objects.get(name="acme"))
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def upload_file(account, **extra_fields):
        file = SimpleUploadedFile("a.csv", f"id,name,shop\n1,<b>Ann</b>,{account}\n".encode())
        form = {"file": file, "bot": "invoice", "key_column": "id", "account_column": "shop", **extra_fields}
        return client.post("/admin/jobs/job/upload/", form)

    user.groups.set([Group.objects.get(name="viewer")])
    assert upload_file("acme-shop").status_code == 403
    user.groups.set([Group.objects.get(name="operator")])
    assert "rival-shop" not in client.get("/admin/jobs/job/upload/").text
    assert "There is no account named" in upload_file("rival-shop").text
    assert "Would submit 1 new job" in upload_file("acme-shop", dry_run="").text
    assert get_stored_payloads() == {}
    assert "Submitted 1 new job" in upload_file("acme-shop").text
    assert get_stored_payloads() == {"1": {"name": "<b>Ann</b>"}}


def test_exported_text_never_becomes_a_formula(invoice_bot, tmp_path):
    names = ["=1+1", " @SUM(1)", "a;=1+1", "<r><t>Muñoz</t></r>"]
    for name in names:
        engine.run_job(invoice_bot.delay({"name": name, "count": 2}, account="acme-shop", key=name))
    for suffix in ("csv", "xlsx"):
        call_command("job", "export", str(tmp_path / f"out.{suffix}"), "--state", "succeeded")

    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["result.name"] for row in rows] == ["'=1+1", "' @SUM(1)", "a;'=1+1", names[3]]
    workbook = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    header, *cells = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[header.index("result.name")].rstrip() for row in cells] == names
    assert cells[0][header.index("payload.count")] == 2
    with pytest.raises(BotplatformError, match="--force"):
        call_command("job", "export", str(tmp_path / "out.csv"))


def test_run_at_option_defers_the_jobs(invoice_bot, tmp_path, run_management_command):
    (path := tmp_path / "a.csv").write_text("key,account,name\n1,acme-shop,Ann\n")
    with pytest.raises(BotplatformError, match="--run-at takes a date or a time"):
        run_management_command("submit", "invoice", str(path), "--run-at", "tonight")

    run_management_command("submit", "invoice", str(path), "--run-at", "2099-03-24T02:00+01:00")

    assert Job.objects.get().run_at == datetime(2099, 3, 24, 1, tzinfo=UTC)


def test_the_report_names_the_paused_accounts_that_got_jobs(submit_spreadsheet):
    pausing.block_account(Account.objects.get(name="acme-shop").pk, "401")
    for dry_run in (True, False):
        assert "Jobs wait while their account is paused: acme-shop." in str(
            submit_spreadsheet("id,name\n1,Ann\n", dry_run)
        )
    assert submit_spreadsheet("id,name\n1,Ann\n").paused == []

    pausing.resume_scope(Account.objects.get(name="acme-shop"), actor="test")
    assert submit_spreadsheet("id,name\n2,Bo\n").paused == []
