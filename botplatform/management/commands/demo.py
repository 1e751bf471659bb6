from typing import Annotated

import typer
from django_typer.management import TyperCommand

from botplatform.config import environment
from botplatform.demo.environment import get_sandbox_home
from botplatform.local import supervised_programs
from botplatform.local.processes import is_listening
from botplatform.management.commands.web import resolve_listen_address
from botplatform.sdk.errors import BotplatformError

DEFAULT_PORT = 8000


class Command(TyperCommand):
    help = "Kill a worker during a job, on temporary servers, and show what the service received."

    def handle(
        self,
        check: Annotated[
            bool, typer.Option("--check", help="Exit afterwards, with 1 if an action was lost or repeated.")
        ] = False,
        port: Annotated[
            int | None, typer.Option(min=1, max=65535, help="The console's port. Default: $PORT, 8000, or a free one.")
        ] = None,
    ) -> None:
        home = get_sandbox_home()
        if home is None:  # Another project's manage.py, whose settings name a real database.
            raise BotplatformError("The demo needs settings of its own. Run it as `botplatform demo`.")
        # Imported after the check, since the import registers the demo's bots.
        from botplatform.demo import main

        supervised_programs.set_stop_signal_handler(supervised_programs.raise_keyboard_interrupt)
        try:
            main.run_demo(home, None if check else _choose_console_port(port))
        except KeyboardInterrupt:
            if check:  # An interrupted check has not passed.
                raise


def _choose_console_port(port: int | None) -> int:
    if (
        not port
        and not environment.read_text("PORT")
        and is_listening((supervised_programs.LOOPBACK_ADDRESS, DEFAULT_PORT))
    ):
        return supervised_programs.find_free_port()
    return resolve_listen_address(port)[1]
