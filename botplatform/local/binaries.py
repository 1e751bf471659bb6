"""Finds PostgreSQL and Redis on this machine, or else installs them from conda-forge."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from botplatform.local.processes import LocalProcessError, build_exec_command

MIN_POSTGRES_VERSION = 15
DEFAULT_POSTGRES_VERSION = 17
MIN_REDIS_VERSION = 7
DOWNLOAD_TIMEOUT_SECONDS = 900


def ensure_postgres_binaries(major_version: int | None, uid: int) -> Path:
    """Returns the bin directory of `major_version`, the only one that can open its data. None accepts any supported."""
    for directory in _iter_postgres_directories():
        version = _read_major_version(directory / "postgres", uid) if (directory / "initdb").exists() else 0
        if version == major_version or (major_version is None and version >= MIN_POSTGRES_VERSION):
            return directory
    return _ensure_postgres_package(major_version or DEFAULT_POSTGRES_VERSION, "DATABASE_URL")


def ensure_postgres_client_binaries(major_version: int) -> Path:
    """Returns the directory of pg_dump, pg_restore and psql for exactly `major_version`.

    Older clients reject the server, and newer ones write SQL that it may not support.
    """
    pg_dump = shutil.which("pg_dump")
    path_directories = [Path(pg_dump).parent] if pg_dump else []
    for directory in [*path_directories, *_iter_postgres_directories()]:
        if _read_major_version(directory / "pg_dump", os.geteuid()) == major_version:
            return directory
    return _ensure_postgres_package(major_version, "PATH to its pg_dump")


def ensure_redis_binary() -> Path:
    for name in ("redis-server", "valkey-server"):
        program = shutil.which(name)
        if program and _read_major_version(Path(program).absolute(), os.geteuid()) >= MIN_REDIS_VERSION:
            return Path(program).absolute()
    return _ensure_conda_package("redis", f"redis-server >={MIN_REDIS_VERSION}", "Redis", "REDIS_URL") / "redis-server"


def get_cache_directory() -> Path:
    if os.geteuid() == 0:
        return Path("/var/cache/botplatform")  # PostgreSQL's user cannot run programs from root's home.
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "botplatform"


def _iter_postgres_directories() -> Iterator[Path]:
    for entry in os.get_exec_path():
        if program := shutil.which("postgres", path=entry):
            yield Path(program).resolve().parent
    # Debian keeps servers off PATH, in one directory per version. Only pg_config reports the location.
    if pg_config := shutil.which("pg_config"):
        directory = Path(_read_command_output([pg_config, "--bindir"]))
        if directory.parent.name.isdecimal():
            yield from sorted(directory.parent.parent.glob("*/bin"), reverse=True)
        elif directory.is_absolute():
            yield directory


def _read_major_version(program: Path, uid: int) -> int:
    """Returns 0 if `uid` cannot run `program`."""
    match = re.search(r"(\d+)\.\d+", _read_command_output(build_exec_command(uid, [], program, "--version")))
    return int(match[1]) if match else 0


def _read_command_output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.strip()


def _ensure_postgres_package(major_version: int, variable: str) -> Path:
    return _ensure_conda_package(
        f"postgresql-{major_version}", f"postgresql {major_version}.*", f"PostgreSQL {major_version}", variable
    )


def _ensure_conda_package(directory_name: str, spec: str, display_name: str, variable: str) -> Path:
    """Returns the package's bin directory. If installation fails, the error suggests setting `variable` instead."""
    cache_directory = get_cache_directory()
    prefix = cache_directory / directory_name
    completion_marker = prefix / ".complete"
    if completion_marker.exists():
        return prefix / "bin"
    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        cache_directory.chmod(0o755)
        with FileLock(cache_directory / "install.lock"):
            if not completion_marker.exists():
                print(f"Installing {display_name} from conda-forge into {prefix} (once).", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                # Use a subprocess: rattler starts threads, which must not exist when this process forks.
                subprocess.run(
                    [
                        sys.executable,
                        "-P",
                        Path(__file__).with_name("install_package.py"),
                        spec,
                        prefix,
                        cache_directory,
                    ],
                    capture_output=True,
                    check=True,
                    timeout=DOWNLOAD_TIMEOUT_SECONDS,
                    umask=0o022,
                )
                completion_marker.touch()
    except (OSError, subprocess.SubprocessError) as error:
        output = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
        raise LocalProcessError(
            f"{display_name} is not on PATH, and installing it from conda-forge into {cache_directory} failed: "
            f"{output or error}\n"
            f"Check the network and try again, or install {display_name} yourself, or set {variable}."
        ) from error
    return prefix / "bin"
