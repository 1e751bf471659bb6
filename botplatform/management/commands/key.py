import secrets
from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Option

from accounts.secret_store import describe_variable
from audit import key_rotation
from audit.events import get_local_actor
from botplatform.config import environment
from botplatform.management import options
from botplatform.sdk.errors import BotplatformError
from botplatform.terminal import print_json, print_text


class Command(TyperCommand):
    help = "Rotate the root key: add a new one, restart each process with it, retire the old one."

    @command()
    def add(
        self,
        env: Annotated[
            str | None, Option("--env", metavar="VARIABLE", help="Read the new key from this variable.")
        ] = None,
    ) -> None:
        """Accept a new root key in addition to the current one. Without --env, generate one and print it, once."""
        root_key = secrets.token_urlsafe(48) if env is None else environment.read_text(env)
        if not root_key:
            raise BotplatformError(f"No key was added: {describe_variable(env or '')} is not set.")
        key_rotation.add_root_key(root_key, actor=get_local_actor())
        if env is None:
            print_text(root_key)
        self.stderr.write("Restart every process with the new key, then run `botplatform key retire` with it.", str)

    @command()
    def retire(self, as_json: options.JsonOption = False) -> None:
        """Stop accepting every root key but the newest, which this command must be run with."""
        retired_count = key_rotation.retire_old_root_keys(actor=get_local_actor())
        if as_json:
            print_json({"retired": retired_count})
        else:
            print_text(f"Root keys retired: {retired_count}. Only the current one can decrypt the database's keys.")
