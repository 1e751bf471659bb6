from pathlib import Path
from typing import Annotated

from django.core.management import call_command
from django_typer.management import TyperCommand
from typer import Argument

from botplatform import backup
from botplatform.management import options


class Command(TyperCommand):
    help = "Load a backup into an empty database, migrate it, and run after_restore."
    requires_system_checks = []

    def handle(
        self,
        backup_directory: Annotated[Path, Argument(metavar="FOLDER", help="A directory written by `backup`.")],
        as_json: options.JsonOption = False,
    ) -> None:
        taken_at = backup.read_backup_metadata(backup_directory).taken_at
        with backup.ensure_database_running():
            for error in backup.restore_backup(backup_directory):
                self.stderr.write(f"Skipped a schema, an extension or another role's object. {error}", str)
            try:
                call_command("migrate", interactive=False, verbosity=0)
                call_command("after_restore", since=taken_at.isoformat(), as_json=as_json)
            except BaseException:
                message = "The data is restored and paused. Run `migrate` and `after_restore` before you resume."
                self.stderr.write(message, str)
                raise
