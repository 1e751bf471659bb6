"""BOTPLATFORM_HOME: the directory that contains the private servers' data, the generated root key and the logs."""

import hashlib
import os
import re
import secrets
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

# A socket's whole path must fit in 103 bytes on macOS (107 on Linux), and be safe to put in a URL.
SOCKET_DIRECTORY_PATTERN = re.compile(r"[A-Za-z0-9_./-]{1,78}")


@dataclass(frozen=True)
class HomeDirectory:
    """Paths under BOTPLATFORM_HOME. Only the `create_*` methods write to disk."""

    path: Path

    @classmethod
    def from_environment(cls) -> HomeDirectory:
        return cls(Path(os.environ.get("BOTPLATFORM_HOME") or ".botplatform").expanduser().resolve())

    @property
    def key_file(self) -> Path:
        return self.path / "secret.key"

    @property
    def postgres_directory(self) -> Path:
        return self.path / "postgres"

    @property
    def log_directory(self) -> Path:
        return self.path / "logs"

    @property
    def socket_directory(self) -> Path:
        default_path = self.path / "run"
        if SOCKET_DIRECTORY_PATTERN.fullmatch(str(default_path)):
            return default_path
        # Not TMPDIR: it may be long too, and every process must compute the same path.
        fallback_path = Path("/tmp", f"botplatform-{os.geteuid()}-{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}")
        if os.path.lexists(fallback_path):
            require_owned_directory(fallback_path)
        return fallback_path

    @property
    def postgres_socket_directory(self) -> Path:
        return self.socket_directory / "postgres"

    @property
    def redis_socket(self) -> Path:
        return self.socket_directory / "redis.sock"

    @property
    def supervisor_socket(self) -> Path:
        return self.socket_directory / "up.sock"

    @property
    def database_url(self) -> str:
        return f"postgresql://botplatform@/botplatform?host={self.postgres_socket_directory}&port=5432"

    @property
    def redis_url(self) -> str:
        return f"unix://{self.redis_socket}"

    def create_directories(self) -> None:
        if (self.path / ".git").exists():
            raise ImproperlyConfigured(
                f"BOTPLATFORM_HOME ({self.path}) is a git checkout, and would contain your keys and data. "
                "Set it to a dedicated directory."
            )
        try:
            create_private_directory(self.path)
            gitignore_path = self.path / ".gitignore"
            if not gitignore_path.exists():
                gitignore_path.write_text("*\n")
            create_private_directory(self.log_directory)
        except OSError as error:
            raise ImproperlyConfigured(
                f"Cannot create {self.path}: {error.strerror}. Set BOTPLATFORM_HOME to a writable directory."
            ) from error

    def read_root_key(self) -> str:
        """The generated key, or "" when there is none yet."""
        try:
            return self.key_file.read_text().strip()
        except FileNotFoundError, NotADirectoryError:
            return ""
        except OSError as error:
            raise ImproperlyConfigured(
                f"Cannot read {self.key_file}: {error.strerror}. "
                "Run as its owner, or set BOTPLATFORM_HOME to a directory that you own."
            ) from error

    def create_root_key(self) -> None:
        self.create_directories()
        # Check for data before reading the key: a concurrent first run writes the key first, then the data.
        has_data = self.postgres_directory.exists()
        if self.read_root_key():
            return
        if has_data:
            raise ImproperlyConfigured(
                f"{self.key_file} is missing or empty, and a new key could not decrypt the existing database. "
                "Restore that file, or set BOTPLATFORM_SECRET_KEY to the key that the database was created with."
            )
        with tempfile.NamedTemporaryFile("w", dir=self.path) as temporary_file:
            temporary_file.write(secrets.token_urlsafe(48) + "\n")
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            try:
                os.link(temporary_file.name, self.key_file)
            except FileExistsError:
                return  # A concurrent process created the key first; use that one.
        sync_directory(self.path)


def create_private_directory(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    require_owned_directory(path)
    path.chmod(0o700)


def require_owned_directory(path: Path) -> None:
    file_status = path.lstat()
    if not stat.S_ISDIR(file_status.st_mode) or file_status.st_uid != os.geteuid():
        raise ImproperlyConfigured(
            f"{path} is not a directory that you own. Run as its owner, or set BOTPLATFORM_HOME to another directory."
        )


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
