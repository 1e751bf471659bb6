import json

import pytest
from django.core.management import call_command

from accounts.models import Authorization, Customer
from botplatform.sdk.errors import BotplatformError

pytestmark = pytest.mark.django_db


@pytest.fixture
def run_apply(tmp_path, capsys):
    def run_command(content, *options):
        path = tmp_path / "mine.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command("apply", str(path), *options)
        return capsys.readouterr().out

    return run_command


def test_command_prints_the_diff(run_apply, example_toml):
    assert "+ account acme-shop\n" in run_apply(example_toml)
    assert run_apply(example_toml).endswith("No changes.\n")

    output = run_apply(
        example_toml.replace("concurrency = 20", "concurrency = 7").partition("[schedules")[0], "--dry-run"
    )
    assert "~ customer acme\n    concurrency: 20 -> 7\n? schedule nightly is not in the file" in output
    assert Customer.objects.get().concurrency == 20


def test_json_option_prints_only_json(run_apply):
    run_apply("[customers.old]")
    assert json.loads(run_apply("[customers.new]\nconcurrency = 2", "--json", "--prune"))["changes"] == [
        {"action": "created", "kind": "customer", "name": "new", "fields": {"concurrency": {"to": 2}}},
        {"action": "disabled", "kind": "customer", "name": "old", "fields": {}},
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_file_saved_on_windows_reads_the_same(run_apply, example_toml, encoding):
    run_apply(example_toml.replace("Restock", "Café").replace("\n", "\r\n").encode(encoding))
    assert Authorization.objects.get().purpose.startswith("Café from")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n# café".encode("cp1252"), "mine.toml: line 2 is not UTF-8"),
        ("[customers.a]\nconcurrency = ", "mine.toml is not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[customers.a]\nconcurency = 1", r"mine.toml: \[customers.a\] concurency"),
    ],
    ids=["encoding", "syntax", "nesting", "key"],
)
def test_errors_name_the_file(run_apply, content, message):
    with pytest.raises(BotplatformError, match=message):
        run_apply(content)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(BotplatformError, match=r"Cannot read .*absent\.toml"):
        call_command("apply", str(tmp_path / "absent.toml"))
