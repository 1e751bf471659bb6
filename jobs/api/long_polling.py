"""Long polling with many request threads and few database connections: a waiting request holds no connection."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from queue import LifoQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.http import HttpRequest

CONNECTION_POOL_SIZE = 8
MAX_LONG_POLLS = 200
THREAD_COUNT = CONNECTION_POOL_SIZE + MAX_LONG_POLLS
# In a host project's server, each long poll holds a connection and one of an unknown number of threads.
MAX_HOSTED_LONG_POLLS = 4

ConnectionReleaser = Callable[[], AbstractContextManager[None]]

_POOL_ENVIRON_KEY = "botplatform.connection_pool"
_hosted_long_poll_slots = threading.BoundedSemaphore(MAX_HOSTED_LONG_POLLS)


class ConnectionPoolMiddleware:
    """WSGI middleware that blocks each request until it can borrow one of CONNECTION_POOL_SIZE connections.

    Django's pool has one timeout for both a busy pool and an unavailable database. A short one would fail requests that
    are only queued, and a long one would make /readyz hang during an outage.
    """

    def __init__(self, application: Callable[..., Iterable[bytes]]) -> None:
        self._application = application
        self.long_poll_slots = threading.BoundedSemaphore(MAX_LONG_POLLS)
        # Connections open lazily, so LIFO order keeps few of them open under low load.
        self._idle_connections: LifoQueue[BaseDatabaseWrapper] = LifoQueue()
        for _ in range(CONNECTION_POOL_SIZE):
            connection = connections.create_connection(DEFAULT_DB_ALIAS)
            connection.inc_thread_sharing()
            self._idle_connections.put(connection)

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterator[bytes]:
        environ[_POOL_ENVIRON_KEY] = self
        self._acquire_connection()
        try:
            response = self._application(environ, start_response)
            try:
                for chunk in response:  # noqa: UP028  `yield from` might close it a second time.
                    yield chunk
            finally:
                if close := getattr(response, "close", None):
                    close()
        finally:
            self._return_connection()

    @contextmanager
    def release_connection(self) -> Iterator[None]:
        self._return_connection()
        try:
            yield
        finally:
            self._acquire_connection()

    def _acquire_connection(self) -> None:
        connections[DEFAULT_DB_ALIAS] = self._idle_connections.get()

    def _return_connection(self) -> None:
        connection = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        self._idle_connections.put(connection)


@contextmanager
def acquire_long_poll_slot(request: HttpRequest) -> Iterator[ConnectionReleaser | None]:
    """Yield a context manager factory to enter around each sleep, or None if waiting would starve other requests."""
    # With a host project's ATOMIC_REQUESTS, the connection is in this request's transaction and cannot be released.
    pool: ConnectionPoolMiddleware | None = (
        None if connections[DEFAULT_DB_ALIAS].in_atomic_block else request.META.get(_POOL_ENVIRON_KEY)
    )
    slots = pool.long_poll_slots if pool else _hosted_long_poll_slots
    is_single_threaded = request.META.get("wsgi.multithread") is False
    if is_single_threaded or not slots.acquire(blocking=False):
        yield None
        return
    try:
        yield pool.release_connection if pool else nullcontext
    finally:
        slots.release()
