import re
from pathlib import Path

from accounts.models import Account
from jobs.manifest import apply_text
from jobs.models import Reason

PAGE_TEXT = (Path(__file__).parents[2] / "docs/limits.md").read_text()


def test_the_pages_example_applies(db):
    apply_text(re.search(r"```toml\n(.*?)```", PAGE_TEXT, re.DOTALL)[1], actor="test")

    assert Account.objects.get().queue_name == "account.acme-shop"


def test_every_documented_reason_code_exists():
    documented_reasons = re.findall(
        r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", PAGE_TEXT.partition("| `reason` |")[2], re.MULTILINE))
    )

    assert documented_reasons and set(documented_reasons) <= set(Reason.values)
