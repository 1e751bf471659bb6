from pathlib import Path
from typing import Annotated

from django.conf import settings
from django_typer.management import TyperCommand
from typer import Argument

from botplatform import backup
from botplatform.config.home_directory import HomeDirectory
from botplatform.management import options
from botplatform.sdk.errors import BotplatformError
from botplatform.terminal import print_json, print_text


class Command(TyperCommand):
    help = "Copy the database and the evidence to a new directory, while jobs keep running."
    requires_system_checks = []

    def handle(
        self,
        output_directory: Annotated[
            Path, Argument(metavar="FOLDER", help="The output directory. It must not exist yet.")
        ],
        as_json: options.JsonOption = False,
    ) -> None:
        home = HomeDirectory(Path(settings.BOTPLATFORM_HOME))
        if settings.BOTPLATFORM_PRIVATE_DATABASE and not home.postgres_directory.exists():
            raise BotplatformError(f"There is no database in {home.path}. Set BOTPLATFORM_HOME or DATABASE_URL.")
        with backup.ensure_database_running():
            metadata = backup.create_backup(output_directory)
        if as_json:
            print_json({"folder": str(output_directory), "taken_at": metadata.taken_at})
        else:
            print_text(f"Backed up to {output_directory}.")
        for table_name in metadata.excluded_tables:
            self.stderr.write(
                f"Not in the backup: {table_name}, which another role owns and this one cannot read.", str
            )
        key_location = (
            home.key_file if home.read_root_key() == settings.BOTPLATFORM_SECRET_KEY else "BOTPLATFORM_SECRET_KEY"
        )
        self.stderr.write(
            f"Restoring needs the root key, which is not in the backup. Keep a copy of {key_location}.", str
        )
