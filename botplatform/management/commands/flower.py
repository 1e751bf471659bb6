import logging
import signal
from contextlib import suppress

from django.conf import settings
from django_typer.management import TyperCommand

from botplatform.diagnostics import startup_checks
from botplatform.flower_proxy import FLOWER_ADDRESS, FLOWER_USERNAME


class Command(TyperCommand):
    help = "Run Flower, read-only and on loopback, for the console to show at /flower/."

    def handle(self) -> None:
        # Not through Flower's own command line, which would show the credential in `ps`
        # and let FLOWER_* variables or a flowerconfig.py override the access restrictions.
        from flower import command, urls
        from flower.app import Flower
        from tornado.options import options

        from botplatform.celery import app

        port = settings.BOTPLATFORM_FLOWER_PORT
        startup_checks.require_free_port(
            FLOWER_ADDRESS, port, "Set BOTPLATFORM_FLOWER_PORT to another port, for `web` too."
        )
        options.address = FLOWER_ADDRESS
        options.port = port
        options.url_prefix = "flower"
        options.read_only = True
        options.basic_auth = [f"{FLOWER_USERNAME}:{settings.BOTPLATFORM_FLOWER_PASSWORD}"]
        options.max_tasks = 10_000
        options.purge_offline_workers = 3600
        command.extract_settings()
        logging.getLogger("tornado.access").setLevel(logging.WARNING)

        flower = Flower(capp=app, options=options, **urls.settings)
        flower.start_http_server()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                flower.start()
        finally:
            flower.stop()
