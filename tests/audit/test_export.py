import csv
import io
import json

import pytest

from accounts.models import Customer
from audit import export
from audit.models import Event
from botplatform.sdk.errors import BotplatformError

pytestmark = pytest.mark.django_db


def test_export_is_for_one_customer_and_period(run_management_command, monkeypatch):
    monkeypatch.setattr(export, "_EXPORT_BATCH_SIZE", 1)
    acme, globex = Customer.objects.create(name="acme"), Customer.objects.create(name="globex")
    for day in (1, 2, 3, 4):
        for customer in (acme, globex):
            Event.objects.create(at=f"2027-01-0{day}T00:00Z", actor=customer.name, action="a", customer_id=customer.pk)
    output = run_management_command(
        "audit", "export", "--customer", "acme", "--since", "2027-01-02", "--until", "2027-01-04"
    )
    assert [(row["actor"], row["at"]) for row in map(json.loads, output.splitlines())] == [
        ("acme", "2027-01-02T00:00:00+00:00"),
        ("acme", "2027-01-03T00:00:00+00:00"),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\n=1", "\t=1", "\r=1"])
def test_csv_cell_is_never_a_formula(run_management_command, text):
    Event.objects.create(actor=text, action="a", data={"b": 'c,"d"'})
    [row] = csv.DictReader(io.StringIO(run_management_command("audit", "export", "--format", "csv")))
    assert row["actor"][0] in "'\\"
    assert json.loads(row["data"]) == {"b": 'c,"d"'}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--customer", "nobody"], "no customer named"),
        (["--since", "soon"], "takes a date"),
        (["--since", "2027-01-01", "--until", "2027-01-01"], "period is empty"),
    ],
)
def test_invalid_filter_is_rejected(run_management_command, arguments, message):
    with pytest.raises(BotplatformError, match=message):
        run_management_command("audit", "export", *arguments)
