from importlib.resources import files
from pathlib import Path

from django_typer.management import TyperCommand

from botplatform.sdk.errors import BotplatformError

NEXT_STEPS = """
Next:
  botplatform up --watch    # applies platform.toml, and reloads on changes
and, from another terminal in this directory:
  python -c 'import bots; print(bots.greet.delay({"name": "Ada"}, account="starter", key="first").get(timeout=30))'"""


class Command(TyperCommand):
    help = "Write a starter bots.py and platform.toml."

    def handle(self) -> None:
        were_written = [self._write_starter_file(name) for name in ("bots.py", "platform.toml")]
        if all(were_written):
            self.stdout.write(NEXT_STEPS)

    def _write_starter_file(self, name: str) -> bool:
        """Return False if the file already exists."""
        content = files("botplatform").joinpath("starter", f"{name}.txt").read_bytes()
        try:
            with Path(name).open("xb") as file:
                file.write(content)
        except FileExistsError:
            self.stdout.write(f"Kept the existing {name}.")
            return False
        except OSError as error:
            raise BotplatformError(
                f"Cannot write {name} in {Path.cwd()}: {error.strerror}. Run `init` in a writable directory."
            ) from error
        self.stdout.write(f"Wrote {name}.")
        return True
