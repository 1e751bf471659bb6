from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option

from audit.events import get_local_actor
from botplatform.management.options import JsonOption
from botplatform.terminal import print_json, print_text
from jobs.manifest import apply_file, formatting


class Command(TyperCommand):
    help = "Show how a platform.toml differs from the database, and apply it."

    def handle(
        self,
        file: Annotated[Path, Argument(help="The manifest to apply.")] = Path("platform.toml"),
        dry_run: Annotated[bool, Option("--dry-run", help="Show the difference and change nothing.")] = False,
        prune: Annotated[bool, Option("--prune", help="Disable the rows that the file does not have.")] = False,
        as_json: JsonOption = False,
    ) -> None:
        report = apply_file(Path(file), actor=get_local_actor(), prune=prune, dry_run=dry_run)
        if as_json:
            print_json(report.as_json())
        else:
            print_text("\n".join(formatting.format_report_lines(report)))
