"""Configures the platform's apps in a host project: one with its own Django settings, Celery app and manage.py."""

import os
import re
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.apps import AppConfig, apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands

from botplatform.config import environment
from botplatform.config.home_directory import HomeDirectory
from botplatform.diagnostics import startup_checks

PLATFORM_APPS = ("botplatform", "jobs", "accounts", "audit")
REQUIRED_APPS = (*PLATFORM_APPS, "django_celery_results", "django.contrib.postgres")
_PLATFORM_SETTING_PREFIXES = ("BOTPLATFORM_", "SENTRY_DSN")


def find_host_settings_module() -> str:
    """The settings module named in ./manage.py if its source mentions "botplatform", else "". Imports nothing."""
    with suppress(OSError, UnicodeError):
        if match := re.search(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", Path("manage.py").read_text()):
            module = Path(*match[1].split("."))
            settings_files = (module if module.is_dir() else module.parent).glob("*.py")  # One file may import another.
            if any(re.search(r"""['"]botplatform['"]""", file.read_text()) for file in settings_files):
                return match[1]
    return ""


def reject_app_name_conflicts() -> None:
    """Must run before the models load, where a conflict would raise a misleading ImportError."""
    for name in PLATFORM_APPS[1:]:
        if conflicting_app := _find_conflicting_package(name) or _find_conflicting_app_label(name):
            with suppress_traceback():
                raise ImproperlyConfigured(
                    f"The platform has an app named {name}, and so does this project ({conflicting_app}), so they "
                    "cannot share a process. Leave the platform's apps out of INSTALLED_APPS, run it from a separate "
                    "directory, and submit jobs with botplatform.client.Client, as its docs/from-celery.md shows."
                )


def _find_conflicting_package(name: str) -> str:
    spec = find_spec(name)
    directory = Path(spec.origin).parent if spec and spec.origin else None
    return str(directory) if directory and not directory.samefile(Path(__file__).parents[2] / name) else ""


def _find_conflicting_app_label(name: str) -> str:
    candidates = (entry for entry in settings.INSTALLED_APPS if name in entry.split(".")[1:])
    return next((entry for entry in candidates if AppConfig.create(entry).label == name), "")


@contextmanager
def suppress_traceback() -> Iterator[None]:
    """Prints an uncaught ImproperlyConfigured as one line. manage.py does not catch errors from django.setup()."""
    try:
        yield
    except ImproperlyConfigured as error:
        original_hook, expected_error = sys.excepthook, error
        sys.excepthook = lambda *exc_info: (
            print(expected_error, file=sys.stderr) if exc_info[1] is expected_error else original_hook(*exc_info)
        )
        raise


def apply_platform_settings() -> None:
    host_settings = {
        name: getattr(settings, name) for name in dir(settings) if name.startswith(_PLATFORM_SETTING_PREFIXES)
    }
    # Never fall back to the host's SECRET_KEY: it is often committed, and rotating it would lose every credential.
    key = host_settings.get("BOTPLATFORM_SECRET_KEY") or environment.read_text("BOTPLATFORM_SECRET_KEY")
    if len(key) < environment.MIN_ROOT_KEY_LENGTH:
        raise ImproperlyConfigured(
            f"Set BOTPLATFORM_SECRET_KEY, in the environment or in your settings, to {environment.MIN_ROOT_KEY_LENGTH} "
            f"characters or more. It encrypts the accounts' credentials. "
            f"Generate one with: {environment.GENERATE_KEY_COMMAND}"
        )
    redis_url = host_settings.pop("BOTPLATFORM_REDIS_URL", "") or environment.read_text("REDIS_URL")
    defaults = _load_platform_settings(DATABASE_URL="", REDIS_URL=redis_url, BOTPLATFORM_SECRET_KEY=key)
    defaults |= {"BOTPLATFORM_PRIVATE_DATABASE": False, "BOTPLATFORM_STANDALONE": False}
    for name, value in (defaults | host_settings).items():
        setattr(settings, name, value)
    if modules := host_settings.get("BOTPLATFORM_BOTS"):  # The registry reads the environment, not Django settings.
        os.environ["BOTPLATFORM_BOTS"] = modules if isinstance(modules, str) else ",".join(modules)


def _load_platform_settings(**variables: str) -> dict[str, Any]:
    """Evaluates botplatform.settings with `variables` added to the environment, so each default is defined once."""
    original_variables = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        # runpy.run_module fails under pytest's import hook.
        namespace = runpy.run_path(str(Path(__file__).parents[1] / "settings.py"))
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(original_variables)
    return {name: value for name, value in namespace.items() if name.startswith(_PLATFORM_SETTING_PREFIXES)}


def get_current_platform_command() -> str | None:
    return sys.argv[1] if len(sys.argv) > 1 and get_commands().get(sys.argv[1]) in PLATFORM_APPS else None


def check_host_project(**_: object) -> list[checks.CheckMessage]:
    from django.db import connection

    messages = []
    if missing_apps := [name for name in REQUIRED_APPS if not apps.is_installed(name)]:
        messages.append(f"Add {', '.join(missing_apps)} to INSTALLED_APPS.")
    if connection.vendor != "postgresql":
        messages.append("The platform needs PostgreSQL as the default database.")
    if not settings.USE_TZ:
        messages.append("The platform needs USE_TZ = True.")
    # Django runs system checks just before a command, so this is also the hook for the startup checks.
    if not messages and get_current_platform_command() in startup_checks.LONG_RUNNING_COMMANDS:
        _require_configured_redis()
        startup_checks.run_startup_checks()
    return [checks.Error(message, id="botplatform.E001") for message in messages]


def _require_configured_redis() -> None:
    """Without a Redis URL, `dispatcher` and `worker` would wait forever for the private one, which only `up` starts."""
    is_missing = (
        settings.BOTPLATFORM_PRIVATE_REDIS and not HomeDirectory(Path(settings.BOTPLATFORM_HOME)).redis_socket.exists()
    )
    if is_missing and get_current_platform_command() in ("dispatcher", "worker"):
        raise ImproperlyConfigured(
            "Set REDIS_URL in the environment, or BOTPLATFORM_REDIS_URL in your settings. It may name the Redis of "
            "your own Celery app. Or run `manage.py up`, which starts a private one."
        )
