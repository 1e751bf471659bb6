"""One host's TCP proxy: `python -m chaos.proxy POSTGRES_FD POSTGRES_SOCKET REDIS_FD REDIS_SOCKET`.

It also scans everything sent to Redis, including Flower's events, and prints any data that contains the canary.
"""

import asyncio
import base64
import socket
import sys
from functools import partial

from chaos.constants import CANARY


class ForwardingProtocol(asyncio.Protocol):
    """Forwards the data that it receives to `peer`."""

    transport: asyncio.Transport

    def __init__(self, peer: ForwardingProtocol | None = None) -> None:
        self.peer = peer

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.peer.transport.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.peer:
            self.peer.transport.close()


class ClientProtocol(ForwardingProtocol):
    def __init__(self, server_path: str, should_scan: bool) -> None:
        super().__init__()
        self._server_path, self._should_scan, self._tail = server_path, should_scan, b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        transport.pause_reading()
        self._connect_task = asyncio.create_task(self._connect_to_server())

    async def _connect_to_server(self) -> None:
        try:
            _, self.peer = await asyncio.get_running_loop().create_unix_connection(
                partial(ForwardingProtocol, self), self._server_path
            )
        except OSError:
            self.transport.abort()
        else:
            self.transport.resume_reading()
            if self.transport.is_closing():
                self.peer.transport.close()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._should_scan:
            scanned_data = self._tail + data
            self._tail = scanned_data[-64:]
            if any(variant in scanned_data for variant in _CANARY_VARIANTS):
                print(f"Redis was sent {CANARY}: {scanned_data!r}", flush=True)


def _encode_base64_variants(text: bytes) -> list[bytes]:
    """Return `text` in base64, as in a Celery message body: three alignments, without the context-dependent ends."""
    return [base64.b64encode(b" " * offset + text)[4 if offset else 0 : -4] for offset in range(3)]


_CANARY_VARIANTS = [CANARY.encode(), *_encode_base64_variants(CANARY.encode())]


async def run_proxy(postgres_fd: str, postgres_path: str, redis_fd: str, redis_path: str) -> None:
    for descriptor, server_path in ((postgres_fd, postgres_path), (redis_fd, redis_path)):
        listener = socket.socket(fileno=int(descriptor))
        await asyncio.get_running_loop().create_server(
            partial(ClientProtocol, server_path, server_path == redis_path), sock=listener
        )
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(run_proxy(*sys.argv[1:]))
