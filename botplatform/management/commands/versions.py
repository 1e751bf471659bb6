from typing import Annotated

from django_typer.management import TyperCommand
from typer import Option

from botplatform.management import options
from botplatform.sdk import registry
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.suggestions import format_suggestion
from botplatform.terminal import print_json, print_table, print_text
lazy from jobs.queries import bot_versions


class Command(TyperCommand):
    help = "Show which versions of each bot are still needed, and which can be removed."

    def handle(
        self,
        removable: Annotated[
            str | None, Option(metavar="BOT@VERSION", help="Exit 1 unless this version can be removed.")
        ] = None,
        as_json: options.JsonOption = False,
    ) -> None:
        usages = {registry.format_label(usage.bot, usage.version): usage for usage in bot_versions.list_version_usage()}
        if removable is not None:
            if removable not in usages:
                raise BotplatformError(
                    f"No code, worker or unfinished job has {removable!r}.{format_suggestion(removable, usages)} "
                    "Write it as BOT@VERSION; `botplatform versions` lists them."
                )
            if not usages[removable].removable:
                raise BotplatformError(f"{removable} cannot be removed yet. {usages[removable].why}")
            usages = {removable: usages[removable]}
        if as_json:
            print_json(list(usages.values()))
        elif not usages:
            print_text("There are no bots here, and no unfinished jobs.")
        else:
            rows = [
                (label, usage.unfinished, usage.workers, f"No. {usage.why}" if usage.why else "Yes")
                for label, usage in usages.items()
            ]
            print_table(("version", "unfinished jobs", "workers", "removable"), rows)
