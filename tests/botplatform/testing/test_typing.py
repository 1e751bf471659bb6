import subprocess
import sys
from pathlib import Path

import botplatform

PROGRAM = """
from typing import assert_type
from pydantic import BaseModel
from botplatform import Context, Done, NotDone, bot, submit
from botplatform.testing import run_bot

class Order(BaseModel):
    sku: str

class Receipt(BaseModel):
    number: int

def send(key: str) -> Receipt:
    return Receipt(number=1)

def find(key: str) -> Done[Receipt] | NotDone:
    return NotDone()

@bot(version=2)
def buy(ctx: Context, order: Order) -> Receipt:
    assert_type(ctx.step("price", lambda: 1.5), float)
    assert_type(ctx.http.get("/").status_code, int)
    ctx.stepp("price")  # type: ignore[attr-defined]
    return assert_type(ctx.effect("buy", send, reconcile=find), Receipt)

@bot
def count(ctx: Context, payload: dict[str, int]) -> int:
    return 1

assert_type(buy.delay(Order(sku="A1"), account="a", key="k").get(), Receipt)
assert_type(submit(count, {}, account="a", key="k").get(), int)
assert_type(run_bot(buy, {}).result, Receipt)
buy.delay(Receipt(number=1), account="a", key="k")  # type: ignore[arg-type]
buy.delay({}, account="a", key="k", priority="high")  # type: ignore[arg-type]
"""


def test_mypy_knows_the_results_of_steps_effects_and_jobs(tmp_path):
    """Strict mode also fails on an ignored error that did not occur."""
    package = Path(botplatform.__file__).parent
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nfollow_imports = silent\nmypy_path = {package.parent}\n"
        "[mypy-jobs.*,accounts.*,audit.*,django.*]\nfollow_imports = skip\n"  # Not public, and slow to read.
    )

    checked = subprocess.run([sys.executable, "-m", "mypy", "program.py"], cwd=tmp_path, capture_output=True, text=True)

    assert checked.returncode == 0, checked.stdout
    assert (package / "py.typed").exists()
