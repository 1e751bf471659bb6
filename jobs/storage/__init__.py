"""File stores. Each streams, so a file's size does not affect memory."""

from typing import IO, Protocol


class FileStore(Protocol):
    url: str  # Recorded with each file, so that any process finds it whatever its own configuration.

    def save(self, path: str, content: IO[bytes]) -> None: ...

    def open(self, path: str, size: int) -> IO[bytes]:
        """Raises FileNotFoundError if the store does not have it."""

    def delete(self, path: str) -> None:
        """Returns only if no copy remains. Raises OSError if this file cannot be deleted, though others may be."""
