"""A directory, which only the user that runs the platform can read."""

from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from botplatform.config.home_directory import sync_directory


class DirectoryStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self.url = self.directory.as_uri()
        self._storage = FileSystemStorage(directory, file_permissions_mode=0o600, directory_permissions_mode=0o700)

    def save(self, path: str, content: IO[bytes]) -> None:
        file_path = self.directory / self._storage.save(path, File(content))
        for entry in (file_path, file_path.parent, self.directory):
            sync_directory(entry)

    def open(self, path: str, size: int) -> IO[bytes]:
        return (self.directory / path).open("rb")

    def exists(self, path: str) -> bool:
        return self._storage.exists(path)

    def delete(self, path: str) -> None:
        # `save` creates the subdirectory and nothing removes it, so without it this is not the same volume.
        if not (subdirectory := (self.directory / path).parent).is_dir():
            raise OSError(f"{subdirectory} does not exist on this machine. Mount it, or create it if it was lost")
        self._storage.delete(path)
