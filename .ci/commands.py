"""Writes docs/commands.md from the commands' own help. A test fails while the page is out of date."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import django
from django.core.management import get_commands, load_command_class
from typer.main import get_command

from botplatform.config.host_project import PLATFORM_APPS

PAGE_PATH = Path(__file__).parents[1] / "docs/commands.md"
PAGE_HEADER = """\
<!-- Written by `make commands`. Change the command's help, not this page. -->
# Commands

`botplatform X` and `python manage.py X` are the same, and each takes `--help`. One that shows `--json` prints its
result as JSON with it. Settings are [environment variables](running.md#environment).

Django's commands work too: `migrate` creates or updates the tables, `createsuperuser` makes a login for the console,
and `changepassword` sets a new password.
"""


def render_page() -> str:
    names = sorted(name for name, app in get_commands().items() if app in PLATFORM_APPS)
    commands = {name: load_command_class(get_commands()[name], name) for name in names}
    typer_commands = {
        name: get_command(command.typer_app) for name, command in commands.items() if hasattr(command, "typer_app")
    }
    return "\n".join(
        [
            PAGE_HEADER,
            *(section for name, command in typer_commands.items() for section in render_sections(name, command)),
        ]
    )


def render_sections(name: str, command: Any) -> Iterator[str]:
    if subcommands := getattr(command, "commands", None):
        for subcommand_name, subcommand in subcommands.items():
            yield from render_sections(f"{name} {subcommand_name}", subcommand)
        return
    parameters = [
        parameter for parameter in command.params if parameter.rich_help_panel != "Django" and not parameter.hidden
    ]
    usage = [format_parameter(parameter) for parameter in parameters if parameter.param_type_name == "argument"]
    if any("--json" in parameter.opts for parameter in parameters):
        usage.append("[--json]")
    rows = [
        f"| `{format_parameter(parameter)}` | {describe_parameter(parameter)} |"
        for parameter in parameters
        if "--json" not in parameter.opts
    ]
    table = ["", "| | |", "|---|---|", *rows] if rows else []
    yield "\n".join([f"## `{' '.join([name, *usage])}`", "", " ".join(command.help.split()), *table, ""])


def format_parameter(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    if parameter.is_flag:
        return parameter.opts[0]
    choices = r"\|".join(map(str, getattr(parameter.type, "choices", ())))
    number_placeholder = "N" if isinstance(getattr(parameter.type, "min", None), int | float) else ""
    return f"{parameter.opts[0]} {parameter.metavar or choices or number_placeholder or parameter.name.upper()}"


def describe_parameter(parameter: Any) -> str:
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    return f"{parameter.help or ''}{default}".strip()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "botplatform.settings"
    django.setup()
    PAGE_PATH.write_text(render_page())
