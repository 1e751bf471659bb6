import json
from datetime import UTC, datetime
from decimal import Decimal

from botplatform.terminal import print_json, print_table, print_text

UNSAFE_TEXT = "[/bold] :smile: \x1b[2J\r\x9b\ud800"
ESCAPED_TEXT = r"[/bold] :smile: \x1b[2J\r\x9b\ud800"


def test_markup_and_escapes_stay_text(capsys):
    print_table([UNSAFE_TEXT], [[UNSAFE_TEXT]], title=UNSAFE_TEXT)
    print_text(UNSAFE_TEXT)
    assert capsys.readouterr().out.count(ESCAPED_TEXT) == 4


def test_piped_row_stays_on_one_line(capsys):
    print_table(["Id", "Empty"], [["x" * 300, None]])
    assert capsys.readouterr().out.splitlines()[-1].strip() == "x" * 300


def test_json_takes_ordinary_values(capsys):
    print_json({"at": datetime(2027, 1, 2, tzinfo=UTC), "cost": Decimal("1.50"), "text": UNSAFE_TEXT})
    assert json.loads(capsys.readouterr().out) == {"at": "2027-01-02T00:00:00Z", "cost": "1.50", "text": UNSAFE_TEXT}
