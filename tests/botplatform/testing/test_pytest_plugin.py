"""The docs' own files, run by a fresh pytest as a user would."""

import os
import re
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def project_path(tmp_path):
    for page in ("tutorial.md", "testing-bots.md"):
        for name, code in re.findall(r"(?s)```python\n# (\S+\.py)\n(.*?)```", (ROOT / "docs" / page).read_text()):
            (tmp_path / name).write_text(code)
    shutil.copy(ROOT / "botplatform/starter/bots.py.txt", tmp_path / "bots.py")
    shutil.copy(ROOT / "botplatform/starter/platform.toml.txt", tmp_path / "platform.toml")
    shutil.copy(ROOT / "botplatform/testing/plugin.py", tmp_path / "pytest_botplatform.py")  # As installing does.
    (tmp_path / "temporary").mkdir()
    return tmp_path


def run_pytest(project, *arguments, **variables):
    excluded_prefixes = ("BOTPLATFORM_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "PYTEST_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)}
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(project / "temporary")}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_botplatform", *arguments]
    return subprocess.run(command, cwd=project, env=inherited | variables, capture_output=True, text=True).stdout


def test_the_docs_examples_pass_beside_a_django_project_whose_database_is_never_touched(project_path):
    (project_path / "pytest.ini").write_text("[pytest]\nDJANGO_SETTINGS_MODULE = their_settings\n")
    (project_path / "their_settings.py").write_text("from botplatform.settings import *")
    with socket.create_server(("127.0.0.1", 0)) as their_database:
        url = f"postgresql://app@127.0.0.1:{their_database.getsockname()[1]}/production"
        output = run_pytest(
            project_path, "-p", "pytest_django.plugin", DATABASE_URL=url, BOTPLATFORM_SECRET_KEY="k" * 32
        )

        assert "3 passed" in output, output
        assert "their_settings (from ini)" in output
        assert select.select([their_database], [], [], 0)[0] == []
    assert not (project_path / ".botplatform").exists()
    assert list((project_path / "temporary").glob("botplatform-*")) == []


def test_the_tutorials_wrong_reconcile_fails_as_it_says_whatever_database_url_holds(project_path):
    bots = project_path / "bots.py"
    bots.write_text(re.sub(r"return Done.*", "return NotDone()", bots.read_text()))
    promised = re.search(r"  send_greeting, crashed .*", (ROOT / "docs/tutorial.md").read_text())[0]

    assert promised in run_pytest(project_path, "test_greet.py", DATABASE_URL="sqlite:///their.db")
