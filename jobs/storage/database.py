"""The default store: rows of FileChunk. Each statement carries one chunk, so none holds a connection for long."""

import io
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import psycopg
from django.db import connection

from jobs.models import FileChunk

URL = "database"
CHUNK_BYTES = 1024 * 1024

_TABLE = FileChunk._meta.db_table
_INSERT_CHUNK_SQL = f"INSERT INTO {_TABLE} (path, start, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
_SELECT_CHUNK_SQL = f"SELECT start, data FROM {_TABLE} WHERE path = $1 AND start <= $2 ORDER BY start DESC LIMIT 1"


class DatabaseStore:
    url = URL

    def __init__(self, run: Callable[[Callable[[], Any]], Any] = lambda call: call()) -> None:
        """`run` executes each write, for a caller whose own thread must not use the database. It may repeat one."""
        self._run_write = run

    def save(self, path: str, content: IO[bytes]) -> None:
        start = 0
        while data := content.read(CHUNK_BYTES):
            self._run_write(partial(write_chunk, path, start, data))
            start += len(data)

    def open(self, path: str, size: int) -> IO[bytes]:
        reader = io.BufferedReader(_ChunkReader(path, size))
        reader.peek()  # A missing file fails here, before a response has begun.
        return reader

    def delete(self, path: str) -> None:
        self._run_write(FileChunk.objects.filter(path=path).delete)


def write_chunk(path: str, start: int, data: bytes) -> None:
    _execute_statement(_INSERT_CHUNK_SQL, path, start, data)


def _execute_statement(statement: str, *parameters: Any) -> Any:
    # Bound by the server, in binary: Django's cursor would put the data, as hex, in the statement's text and its logs.
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.RawCursor(connection.connection) as cursor:
        cursor.execute(statement, parameters, binary=True)
        return cursor.fetchone() if cursor.description else None


class _ChunkReader(io.RawIOBase):
    def __init__(self, path: str, size: int) -> None:
        self._path, self._size, self._position = path, size, 0
        self._chunk_start, self._chunk = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise ValueError(f"seek: the position must be >= 0, got {position}.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not self._is_position_loaded():
            self._chunk_start, self._chunk = _execute_statement(_SELECT_CHUNK_SQL, self._path, self._position) or (
                0,
                b"",
            )
            if not self._is_position_loaded():
                raise FileNotFoundError(f"File {self._path} has no data at byte {self._position:,}.")
        offset = self._position - self._chunk_start
        data = memoryview(self._chunk)[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _is_position_loaded(self) -> bool:
        return 0 <= self._position - self._chunk_start < len(self._chunk)
