import os
import secrets
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from django import db
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django_typer.management import TyperCommand

from botplatform.config.home_directory import HomeDirectory
from botplatform.diagnostics import startup_checks
from botplatform.local.autoreload import Autoreloader
from botplatform.local.server_lock import acquire_up_lock
from botplatform.local.servers import PostgresServer, PrivateServer, RedisServer
from botplatform.local.supervised_programs import (
    build_console_programs,
    build_engine_programs,
    build_server_program,
    find_free_port,
    print_status,
    raise_keyboard_interrupt,
    report_restarts,
    set_stop_signal_handler,
)
from botplatform.local.supervisor import SupervisedProgram, run_supervisor
from botplatform.management.commands.web import resolve_listen_address
from botplatform.sdk import registry

DRAIN_TIMEOUT_SECONDS = 120


class Command(TyperCommand):
    help = "Run everything on this machine: servers, migrations, web, dispatcher, worker and Flower."

    def handle(
        self,
        port: Annotated[
            int | None, typer.Option(min=1, max=65535, help="The console's port. Default: $PORT, or 8000.")
        ] = None,
        watch: Annotated[
            bool, typer.Option("--watch", help="For development: apply platform.toml and load the bots as they change.")
        ] = False,
    ) -> None:
        set_stop_signal_handler(raise_keyboard_interrupt)
        home = HomeDirectory(Path(settings.BOTPLATFORM_HOME))
        with suppress(KeyboardInterrupt), acquire_up_lock(home) as lock:
            _, port = resolve_listen_address(port)
            if not registry.list_bots():
                print_status(
                    "There are no bots here. Run `botplatform init` for a starter bots.py, then start `up` again."
                )
            flower_port = (
                settings.BOTPLATFORM_FLOWER_PORT if os.environ.get("BOTPLATFORM_FLOWER_PORT") else find_free_port()
            )
            environment = {"BOTPLATFORM_HOME": str(home.path), "BOTPLATFORM_FLOWER_PORT": str(flower_port)}
            if os.geteuid() == 0:
                environment["BOTPLATFORM_ALLOW_ROOT"] = "1"
                print_status("Running as root, so bots run as root too. In production, use an ordinary user.")
            if not settings.BOTPLATFORM_PRIVATE_REDIS:
                startup_checks.require_redis()

            servers = _build_server_programs(home)
            processes = [*build_console_programs(port, flower_port), *build_engine_programs(DRAIN_TIMEOUT_SECONDS)]
            with run_supervisor(home, [*servers, *processes], environment, lock) as supervisor:
                try:
                    # Reversed, so that the worker stops last: nothing submits to the old code while it drains.
                    autoreloader = Autoreloader(
                        supervisor, [process.name for process in reversed(processes)], is_enabled=watch
                    )
                    supervisor.start_programs(servers)
                    call_command("migrate", interactive=False, verbosity=0)
                    autoreloader.apply_manifest()
                    supervisor.start_programs(processes)
                    _print_startup_summary(home, port)
                    report_restarts(supervisor, autoreloader.poll_changes)
                except KeyboardInterrupt:
                    print_status(
                        "Stopping once running jobs reach a safe point. Press Ctrl-C again to kill the worker."
                    )
                finally:
                    set_stop_signal_handler(
                        lambda signal_number: (
                            supervisor.kill_program("worker") if signal_number == signal.SIGINT else None
                        )
                    )


def _build_server_programs(home: HomeDirectory) -> list[SupervisedProgram]:
    servers: list[PrivateServer] = []
    if settings.BOTPLATFORM_PRIVATE_DATABASE:
        servers.append(PostgresServer(home))
    if settings.BOTPLATFORM_PRIVATE_REDIS:
        servers.append(RedisServer(home))
    return [build_server_program(server) for server in servers]


def _print_startup_summary(home: HomeDirectory, port: int) -> None:
    """Also creates the first superuser of a standalone installation."""
    base_url = settings.BOTPLATFORM_URL or f"http://127.0.0.1:{port}"
    if not settings.BOTPLATFORM_STANDALONE:
        login = "one of your project's staff users"
    elif User.objects.exists():
        login = "as before; `botplatform changepassword admin` sets a new password"
    else:
        password = secrets.token_hex(12)
        User.objects.create_superuser("admin", password=password)
        login = f"admin\nPassword: {password}  (shown only this once)"
    db.connection.close()
    print(f"Console:  {base_url}/admin/\nFlower:   {base_url}/flower/")
    print(f"Login:    {login}\nLogs:     {home.log_directory}")
    print("Ready. Press Ctrl-C to stop.", flush=True)
