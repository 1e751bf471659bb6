import json

import pytest

from accounts import pausing, policy
from accounts.models import Account
from botplatform import BotplatformError
from tests.jobs.spreadsheets.test_file_formats import build_workbook

LOGINS = 'Account;Notes;Login;Password\nacme-shop;new;ann;"hunter2;""ñ"\nother;;bo;0042\n'


@pytest.fixture
def import_secrets(apply_manifest, run_management_command, tmp_path):
    auth = {"basic": {"username": "{user}", "password": "{password}"}}
    apply_manifest(service={"auth": auth}, account={"secrets": {}}, accounts={"other": {"secrets": {}}})

    def run_command(content, *options):
        (path := tmp_path / "logins").write_bytes(content.encode("cp1252") if isinstance(content, str) else content)
        return run_management_command("secret", "import", str(path), "--column", "Login=user", *options)

    return run_command


def load_stored_secrets():
    return {entry.account.name: dict(entry.secrets) for entry in policy.load_policies() if entry.secrets}


def test_each_account_gets_its_row_and_only_columns_that_are_secrets(import_secrets):
    assert "Would store" in import_secrets(LOGINS, "--dry-run")
    assert load_stored_secrets() == {}

    output = import_secrets(LOGINS)

    assert load_stored_secrets() == {
        "acme-shop": {"user": "ann", "password": 'hunter2;"ñ'},
        "other": {"user": "bo", "password": "0042"},
    }
    assert "Columns left out: Notes" in output
    assert "hunter2" not in output


def test_account_names_are_case_insensitive_unless_ambiguous(import_secrets):
    other = Account.objects.get(name="other")
    Account.objects.create(name="Other", customer=other.customer, service=other.service)
    with pytest.raises(BotplatformError, match=r"Row 2, column account: The name is ambiguous: .* 'Other' or 'other'"):
        import_secrets("account,login\nOTHER,bo\n")

    import_secrets("account,login\nACME-Shop,ann\nother,bo\nOther,cy\n")

    assert load_stored_secrets() == {"acme-shop": {"user": "ann"}, "other": {"user": "bo"}, "Other": {"user": "cy"}}


def test_only_a_changed_secret_resumes_a_blocked_account(import_secrets):
    import_secrets(LOGINS)
    for account in Account.objects.all():
        pausing.block_account(account.pk, "401")

    rows = [["account", "login", "password"], ["acme-shop", "", 'hunter2;"ñ'], ["other", "bo", "renewed"]]
    report = json.loads(import_secrets(build_workbook(Logins=rows), "--json"))

    assert (report["stored"], report["resumed"]) == (["other/password"], ["other"])
    assert Account.objects.get(blocked=True).name == "acme-shop"
    assert load_stored_secrets()["acme-shop"]["user"] == "ann"


def test_a_bad_file_stores_nothing_and_no_message_quotes_a_cell(import_secrets):
    valid_rows = "account,login,password\nother,bo,fine\n"
    expected_messages = {
        "acme-shop,ann,hunter2\n": "no column 'account'",
        "account,password\nother,hunter2\n": "no column 'Login'",
        valid_rows + "hunter2,ann,acme-shop\n": "Row 3, column account: There is no such account",
        "account,login,password\n": "only a header",
        valid_rows + ",ann,hunter2\n": "Row 3, column account: The cell is empty",
        valid_rows + "other,bo,hunter2\n": "Row 2 has the same account",
        valid_rows + "OTHER,bo,hunter2\n": "Row 2 has the same account",
        valid_rows + "acme-shop,ann,hunter2,half\n": "Row 3, column 4: The cell has no header",
        valid_rows + "acme-shop,ann, hunter2\n": "begins or ends with a space",
        build_workbook(A=[["account", "login", "password"], ["other", "hunter2", 42]]): "Format the column as text",
    }
    for content, message in expected_messages.items():
        with pytest.raises(BotplatformError, match=message) as raised:
            import_secrets(content)
        assert "hunter2" not in str(raised.value)
    assert load_stored_secrets() == {}


def test_secrets_that_an_account_still_lacks_are_named(import_secrets):
    content = "account,login,password\nacme-shop,ann,hunter2\nother,,hunter2\n"
    for options in (["--dry-run"], []):
        assert "Still missing: other/user." in import_secrets(content, *options)
    assert json.loads(import_secrets(content, "--json"))["missing"] == ["other/user"]
    assert "missing" not in import_secrets("account,login,password\nother,bo,\n")
