from typing import Annotated, Any

import typer
from django.conf import settings
from django.db import connection
from django_typer.management import TyperCommand
from gunicorn.app.base import BaseApplication

from audit import keyring
from botplatform.config import environment
from botplatform.diagnostics import startup_checks
from jobs.api import long_polling


class Command(TyperCommand):
    help = "Serve the console."

    def handle(
        self,
        port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: $PORT, or 8000.")] = None,
    ) -> None:
        from jobs.monitoring import alert_delivery

        alert_delivery.check_destinations()
        address, port = resolve_listen_address(port)
        keyring.load_keys()
        connection.close()  # Gunicorn's forked workers must not inherit it.
        GunicornApplication(
            bind=f"{address}:{port}",
            worker_class="gthread",
            threads=long_polling.THREAD_COUNT,
            graceful_timeout=10,
            control_socket_disable=True,
        ).run()


def resolve_listen_address(port: int | None) -> tuple[str, int]:
    """Listen on all interfaces only if BOTPLATFORM_URL is set, and otherwise on loopback."""
    address = "0.0.0.0" if settings.BOTPLATFORM_URL else "127.0.0.1"
    port = port or environment.read_port("PORT", 8000)
    startup_checks.require_free_port(address, port, "Choose another with --port.")
    return address, port


class GunicornApplication(BaseApplication):
    def __init__(self, **options: object) -> None:
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from audit import log_setup
        from botplatform.wsgi import application
        from jobs.monitoring import periodic_tasks

        log_setup.configure_logging()
        periodic_tasks.start_in_console()
        return long_polling.ConnectionPoolMiddleware(application)
