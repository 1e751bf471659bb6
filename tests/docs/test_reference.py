"""The manual has every command, option, setting and public name."""

import inspect
import re
import runpy
from pathlib import Path

import botplatform
from botplatform import Context, Job, testing
from botplatform.client import Client
from botplatform.config.host_project import PLATFORM_APPS

ROOT = Path(__file__).parents[2]
VARIABLE_PATTERN = r"BOTPLATFORM_[A-Z_]+|DATABASE_URL|REDIS_URL|SENTRY_DSN"


def test_the_commands_page_matches_the_command_help():
    page = runpy.run_path(str(ROOT / ".ci/commands.py"))["render_page"]()

    assert (ROOT / "docs/commands.md").read_text() == page, "Run `make commands`."


def test_the_table_of_settings_has_exactly_the_variables_that_are_read():
    source = "".join(file.read_text() for app in PLATFORM_APPS for file in (ROOT / app).rglob("*.py"))
    read_variables = re.findall(rf'(?:environment\.\w+|environ\.get|\bread_text)\(\s*"({VARIABLE_PATTERN})"', source)
    documented_variables = re.findall(
        rf"^\| `({VARIABLE_PATTERN})` \|", (ROOT / "docs/running.md").read_text(), re.MULTILINE
    )

    assert set(documented_variables) == set(read_variables)


def test_every_public_name_and_parameter_is_in_the_manual():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    documented_names = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))))
    members = [
        name for public_class in (Context, Job, Client) for name in vars(public_class) if not name.startswith("_")
    ]
    functions = (botplatform.bot, Context.effect, Context.wait_for, Context.spawn, testing.run_bot)
    parameters = [parameter for function in functions for parameter in inspect.signature(function).parameters.values()]
    options = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]

    assert sorted({*botplatform.__all__, *testing.__all__, *members, *options} - documented_names) == []
