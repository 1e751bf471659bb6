import os

import pytest

from botplatform.testing import check_crash_safety
from tests.support.polling import wait_until

# A fake adb and phone: `adb -s SERIAL shell COMMAND`.
FAKE_ADB_SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
case "$4" in
  "am start "*) : > typed ;;
  "input text "*) printf %s "${4#input text }" >> typed ;;
  "input keyevent ENTER") echo "Row: 0 code=$(cat typed)" >> redeemed ;;
  "content query "*) grep . redeemed || echo "No result found." ;;
  "screencap -p") echo picture ;;
  *) exit 1 ;;
esac
"""


@pytest.fixture
def redemptions_path(tmp_path, monkeypatch):
    (tmp_path / "adb").write_text(FAKE_ADB_SCRIPT)
    (tmp_path / "adb").chmod(0o755)
    (tmp_path / "redeemed").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path / "redeemed"


def test_job_waits_for_a_worker_on_the_device_queue(example, redemptions_path, cluster):
    job = example("device").delay({"code": "GIFT-1"}, account="acme-vouchers", key="1")
    cluster.start_dispatcher()
    wait_until(lambda: job.reason == "no_worker")

    cluster.start_worker(
        "--queue", "phone-1", "--concurrency", "1", pool="prefork", BOTPLATFORM_BOTS="examples.device.bots"
    )

    job.get(timeout=45)
    assert redemptions_path.read_text() == "Row: 0 code=GIFT-1\n"


def test_device_bot_is_crash_safe(example, redemptions_path):
    runs = check_crash_safety(
        example("device"),
        {"code": "GIFT-1"},
        config={"serial": "fake-serial"},
        count=lambda: redemptions_path.read_text().count("code=GIFT-1\n"),
        reset=lambda: redemptions_path.write_text(""),
    )

    assert [run.state for run in runs.values()] == ["succeeded"] * 3
