"""Detects changes to the bots and platform.toml for `up`, and applies them with `up --watch`."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from botplatform.local.supervised_programs import BOTPLATFORM_COMMAND, print_status
from botplatform.local.supervisor import Supervisor
from botplatform.sdk import registry
from botplatform.sdk.errors import ConfigurationError

MANIFEST_PATH = Path("platform.toml")

_SOURCE_LINE_PREFIX = "source of bots: "
_PRINT_SOURCES_SCRIPT = f"from {__name__} import print_sources; print_sources()"
_PLATFORM_PACKAGES = ("botplatform", "jobs", "accounts", "audit")

FileSignatures = dict[Path, tuple[int, int] | None]  # (mtime_ns, size), or None if the file cannot be read.


class Autoreloader:
    """Create it after the bots are imported. Unless `is_enabled`, it only warns that the worker's code is outdated."""

    def __init__(self, supervisor: Supervisor, program_names: Sequence[str], *, is_enabled: bool) -> None:
        self._supervisor = supervisor
        self._program_names = program_names
        self._is_enabled = is_enabled
        self._source_signatures = _read_signatures(_list_source_files())
        self._manifest_signatures = _read_signatures([MANIFEST_PATH])

    def apply_manifest(self) -> None:
        """If `apply` fails, its error is printed and the previous policy stays in effect."""
        self._manifest_signatures = _read_signatures([MANIFEST_PATH])
        if self._is_enabled and MANIFEST_PATH.exists():
            result = _run_platform_command("apply", str(MANIFEST_PATH))
            print_status((result.stdout + result.stderr).rstrip())

    def poll_changes(self) -> None:
        if changed_names := [
            path.name
            for path, signature in _read_signatures(self._source_signatures).items()
            if signature != self._source_signatures[path]
        ]:
            if self._is_enabled:
                self._reload_bots()
            else:
                self._source_signatures = {}
                print_status(
                    f"{changed_names[0]} has changed, but the worker has the old code. "
                    "Restart `up`, or use `up --watch`."
                )
        if self._is_enabled and _read_signatures([MANIFEST_PATH]) != self._manifest_signatures:
            self.apply_manifest()

    def _reload_bots(self) -> None:
        # Read the signatures before the import, so that a file saved during it is detected as changed again.
        sibling_signatures = _read_signatures(
            path
            for directory in {source.parent for source in self._source_signatures}
            for path in directory.glob("*.py")
        )
        previous_signatures = _read_signatures(self._source_signatures) | sibling_signatures
        result = _run_platform_command("shell", "--no-imports", "-c", _PRINT_SOURCES_SCRIPT)
        if result.returncode:
            self._source_signatures = previous_signatures  # Includes siblings: the error may be in a new module.
            print_status(f"{result.stderr.strip()}\nThe worker keeps running the old code.")
            return
        sources = [
            Path(line.removeprefix(_SOURCE_LINE_PREFIX))
            for line in result.stdout.splitlines()
            if line.startswith(_SOURCE_LINE_PREFIX)
        ]
        self._source_signatures = {
            path: previous_signatures.get(path, signature) for path, signature in _read_signatures(sources).items()
        }
        print_status("The bots have changed. Restarting the worker, the dispatcher, the web process and Flower.")
        self._supervisor.restart_programs(self._program_names)


def print_sources() -> None:
    try:
        registry.discover_bots()
    except ConfigurationError as error:
        sys.exit(str(error))
    print("".join(f"\n{_SOURCE_LINE_PREFIX}{path}" for path in _list_source_files()))


def _list_source_files() -> set[Path]:
    """The imported files that belong to the project in the working directory."""
    modules = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] not in _PLATFORM_PACKAGES)
    files = (Path(file) for module in modules if (file := getattr(module, "__dict__", {}).get("__file__")))
    project_directory = Path.cwd()
    return {
        project_directory / "bots.py",
        *(file for file in files if project_directory in file.parents and "site-packages" not in file.parts),
    }


def _read_signatures(paths: Iterable[Path]) -> FileSignatures:
    signatures: FileSignatures = dict.fromkeys(paths)
    for path in signatures:
        with suppress(OSError):
            stat = path.stat()
            signatures[path] = stat.st_mtime_ns, stat.st_size
    return signatures


def _run_platform_command(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*BOTPLATFORM_COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
