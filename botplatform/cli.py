"""The `botplatform` command, which manage.py shares."""

import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import django
import structlog
from django.conf import settings
from django.core.management import BaseCommand, ManagementUtility, call_command, get_commands, load_command_class

from botplatform.bootstrap import PLATFORM_SETTINGS_MODULE
from botplatform.config import environment
from botplatform.config.home_directory import HomeDirectory
from botplatform.config.host_project import PLATFORM_APPS, find_host_settings_module
from botplatform.diagnostics import error_messages, startup_checks
from botplatform.local.processes import is_listening
from botplatform.local.server_lock import ensure_private_database, require_running_servers

COMMANDS_IGNORING_SERVER_URLS = {"demo", "init"}
COMMANDS_CREATING_DATABASE = {"migrate", "apply"}
COMMANDS_STARTING_DATABASE = {"secret", "submit", "job", "schedule", "pause", "resume", "token", "audit", "failover"}
COMMANDS_WITHOUT_SERVERS = {"up", "doctor", "backup", "restore", *COMMANDS_IGNORING_SERVER_URLS}


def main() -> None:
    try:
        if not environment.read_text("DJANGO_SETTINGS_MODULE"):
            os.environ["DJANGO_SETTINGS_MODULE"] = find_host_settings_module()
        if not _is_host_project():
            os.environ["DJANGO_SETTINGS_MODULE"] = PLATFORM_SETTINGS_MODULE
        _run_command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. Redirect stdout, or the flush at exit would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        message = error_messages.explain_error(error)
        if message is None or "--traceback" in sys.argv:
            raise
        sys.exit(message)


def _is_host_project() -> bool:
    """Whether DJANGO_SETTINGS_MODULE names a project that installs the platform; it may name an unrelated one."""
    name = environment.read_text("DJANGO_SETTINGS_MODULE")
    if name in ("", PLATFORM_SETTINGS_MODULE):
        return False
    sys.path.insert(0, str(Path.cwd()))
    try:
        installed_apps = getattr(importlib.import_module(name), "INSTALLED_APPS", ())
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return False
        raise
    return any(app.partition(".")[0] == "botplatform" for app in installed_apps)


def _run_command(arguments: list[str]) -> None:
    name = arguments[0] if arguments else "help"
    if name in ("version", "--version"):
        print(version("botplatform"))
        return
    if name == "demo":
        from botplatform.demo.environment import enter_sandbox

        with enter_sandbox():
            _execute_command(name, arguments)
    else:
        _execute_command(name, arguments)


def _execute_command(name: str, arguments: list[str]) -> None:
    is_help_requested = name == "help" or not {"-h", "--help"}.isdisjoint(arguments)
    if name in COMMANDS_IGNORING_SERVER_URLS:
        os.environ["DJANGO_SETTINGS_MODULE"] = PLATFORM_SETTINGS_MODULE
    is_standalone = os.environ["DJANGO_SETTINGS_MODULE"] == PLATFORM_SETTINGS_MODULE
    if is_standalone and (is_help_requested or name in COMMANDS_IGNORING_SERVER_URLS):
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
    elif is_standalone and name in {"up", *COMMANDS_CREATING_DATABASE}:
        _create_root_key_if_needed()
    _set_up_django()

    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_format_command_overview())
    elif is_help_requested:
        _hide_django_options()
        ManagementUtility(["botplatform", *arguments]).execute()
    else:
        _redirect_logs_to_stderr()
        with _ensure_servers(name):
            _PlatformManagementUtility(["botplatform", *arguments]).execute()


def _set_up_django() -> None:
    """Imported objects live until the process exits, so garbage collection during setup would only slow startup."""
    gc.disable()
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


def _redirect_logs_to_stderr() -> None:
    """By default structlog writes every level to stdout. Long-running processes reconfigure logging later."""
    if not structlog.is_configured():
        structlog.configure(
            wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
            logger_factory=structlog.PrintLoggerFactory(sys.stderr),
        )


def _hide_django_options() -> None:
    """Hides Django's common options from --help, where they would outnumber a command's own. They still work."""
    from django_typer.management import COMMON_DEFAULTS, TyperCommand

    TyperCommand.suppressed_base_arguments = set(COMMON_DEFAULTS) - {"traceback"}


class _PlatformManagementUtility(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        def print_usage_hint(program: str, *path: str) -> None:
            print(f"Invalid usage; see `botplatform {' '.join(path)} --help`.", file=sys.stderr)

        command = super().fetch_command(subcommand)
        # On a usage error django-typer prints the full help to stdout, which is reserved for results.
        command.print_help = print_usage_hint  # type: ignore[method-assign, assignment]
        # System checks find nothing in the standalone settings, and would import the admin, which only `web` needs.
        if settings.BOTPLATFORM_STANDALONE and get_commands()[subcommand] in PLATFORM_APPS and subcommand != "web":
            command.requires_system_checks = []
        return command


def _create_root_key_if_needed() -> None:
    """Runs before the settings load, because they only read the key."""
    if not environment.read_text("DATABASE_URL") and not environment.read_text("BOTPLATFORM_SECRET_KEY"):
        HomeDirectory.from_environment().create_root_key()


@contextmanager
def _ensure_servers(name: str) -> Iterator[None]:
    home = HomeDirectory(Path(settings.BOTPLATFORM_HOME))
    if settings.BOTPLATFORM_PRIVATE_DATABASE:
        is_stopped = home.postgres_directory.exists() and not is_listening(home.supervisor_socket)
        if name in COMMANDS_CREATING_DATABASE or (name in COMMANDS_STARTING_DATABASE and is_stopped):
            with ensure_private_database(home) as was_started:
                if was_started and name != "migrate":
                    call_command("migrate", interactive=False, verbosity=0)
                yield
                if was_started and name in ("submit", "job", "schedule"):
                    print("No job runs until you start `botplatform up`.", file=sys.stderr)
            return
        if get_commands().get(name) in PLATFORM_APPS and name not in COMMANDS_WITHOUT_SERVERS:
            require_running_servers(home)
    # In a host project, host_project.check_host_project runs the startup checks.
    if name in startup_checks.LONG_RUNNING_COMMANDS and settings.BOTPLATFORM_STANDALONE:
        startup_checks.run_startup_checks()
    yield


def _format_command_overview() -> str:
    from typer.main import get_command

    summaries = {"migrate": "Create or update the database's tables."}
    for name, app in get_commands().items():
        if app in PLATFORM_APPS:
            command = load_command_class(app, name)
            typer_app = getattr(command, "typer_app", None)
            summary = str(command.help or (typer_app and get_command(typer_app).help) or "")
            summaries[name] = " ".join(summary.split("\n\n")[0].split())
    lines = [f"  {name:<15}{summary}" for name, summary in sorted(summaries.items())]
    return "\n".join(
        [
            "Usage: botplatform COMMAND [OPTIONS]\n",
            *lines,
            "\nStart with `botplatform init`. `botplatform COMMAND --help` describes one command.",
            "Django's commands work too: `botplatform help --commands` lists them all.",
        ]
    )
