"""Isolates the demo from the user's installation. Call `enter_sandbox` before Django's settings are loaded."""

import os
import secrets
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from botplatform.config.home_directory import HomeDirectory
from botplatform.local.servers import create_temporary_home

LEASE_SECONDS = 2
_USER_VARIABLE_PREFIXES = ("BOTPLATFORM_", "DATABASE_URL", "REDIS_URL", "SENTRY_", "CELERY_", "PG")
_active_homes: list[HomeDirectory] = []


@contextmanager
def enter_sandbox() -> Iterator[None]:
    with create_temporary_home() as home, chdir(home.path):
        home.create_root_key()
        user_variable_names = [name for name in os.environ if name.startswith(_USER_VARIABLE_PREFIXES)]
        for name in user_variable_names:
            del os.environ[name]
        sandbox_variables = {"BOTPLATFORM_HOME": str(home.path), "BOTPLATFORM_BOTS": "botplatform.demo.bots"}
        os.environ.update(
            sandbox_variables,
            BOTPLATFORM_LEASE_SECONDS=str(LEASE_SECONDS),
            BOTPLATFORM_ALLOW_ROOT="1",
            DEMO_SERVICE_PASSWORD=secrets.token_hex(12),
            no_proxy=f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
        )
        _write_wrapper_script(home, user_variable_names, sandbox_variables)
        _active_homes.append(home)
        try:
            yield
        finally:
            _active_homes.clear()


def get_sandbox_home() -> HomeDirectory | None:
    return _active_homes[0] if _active_homes else None


def get_wrapper_script_path(home: HomeDirectory) -> Path:
    """A script that runs `botplatform` against the demo, regardless of the variables in the user's shell."""
    return home.path / "botplatform"


def _write_wrapper_script(home: HomeDirectory, unset_names: list[str], variables: dict[str, str]) -> None:
    arguments = [
        "env",
        *(f"-u{name}" for name in {*unset_names, "DATABASE_URL", "REDIS_URL", "BOTPLATFORM_SECRET_KEY"}),
    ]
    arguments += [*map("=".join, variables.items()), sys.executable, "-P", "-m", "botplatform"]
    get_wrapper_script_path(home).write_text(f'#!/bin/sh\nexec {shlex.join(arguments)} "$@"\n')
    get_wrapper_script_path(home).chmod(0o700)
