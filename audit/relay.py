"""The process that scrubs direct writes to a worker's descriptors 1 and 2. audit.output_redaction starts it.

A thread would lose a crashing worker's last output, and deadlock with a C library that writes while holding the GIL.
"""

import json
import os
import re
import select
import signal
import sys
import time
from contextlib import suppress

from audit import redaction

MAX_LINE_BYTES = 1024 * 1024
WRAPPED_LINE_TIMEOUT_SECONDS = 0.25
_READ_SIZE_BYTES = 1024 * 1024
_LINE_OVERLAP_BYTES = 64 * 1024
_WRAP_OVERLAP_BYTES = 4096
_MIN_WRAP_WIDTH = 60  # xxd and Ruby wrap at 60 characters, PEM at 64, MIME at 76.
_WRAPPED_LINE_END = re.compile(rb"[\w+/-]{%d}\r?\n" % _MIN_WRAP_WIDTH)


def write_scrubbed(descriptor: int, data: bytes) -> None:
    # A full disk or a closed pipe must not fail the job that printed.
    with suppress(OSError), open(descriptor, "wb", closefd=False) as file:
        file.write(_scrub_bytes(data))


def _scrub_bytes(data: bytes) -> bytes:
    return redaction.scrub_text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def split_output(data: bytes) -> tuple[bytes, bytes]:
    """Returns the output that can be written now, and the output to buffer because a secret may continue from it.

    That is the incomplete line, and the lines before it if they end like wrapped base64 or hex.
    """
    lines_end = data.rfind(b"\n") + 1
    is_wrapped = _WRAPPED_LINE_END.search(data, max(lines_end - _MIN_WRAP_WIDTH - 2, 0), lines_end)
    # Both limits scrub before they split, so that no complete secret is cut in two.
    if len(data) - lines_end > MAX_LINE_BYTES:
        data = _scrub_bytes(data)
        index = max(len(data) - _LINE_OVERLAP_BYTES, 0)
    elif is_wrapped and lines_end > 2 * _WRAP_OVERLAP_BYTES:
        lines = _scrub_bytes(data[:lines_end])
        index = lines.rfind(b"\n", 0, -_WRAP_OVERLAP_BYTES) + 1
        data = lines + data[lines_end:]
    else:
        index = 0 if is_wrapped else lines_end
    return data[:index], data[index:]


class _SecretUpdates:
    """Registers the secrets that the worker sends through the control pipe; see redaction.set_secret_listener."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.is_open = descriptor, True
        self._partial_line = b""
        self._scopes: dict[int, redaction.ScopedSecrets] = {}
        self._expired_scope_ids: set[int] = set()
        os.set_blocking(descriptor, False)

    def read_updates(self) -> list[redaction.ScopedSecrets]:
        """Returns the scopes that had expired by the previous call. Keep them until buffered output is scrubbed."""
        expired_scopes = [self._scopes.pop(scope_id) for scope_id in self._expired_scope_ids]
        self._expired_scope_ids = set()
        with suppress(BlockingIOError):
            while data := os.read(self.descriptor, _READ_SIZE_BYTES):
                *lines, self._partial_line = (self._partial_line + data).split(b"\n")
                for line in lines:
                    self._apply_update(*json.loads(line))
            self.is_open = False
        return expired_scopes

    def _apply_update(
        self, kind: str, secrets: list[str], owner_id: int = 0, live_scope_ids: list[int] | None = None
    ) -> None:
        if kind == "static":
            redaction.register_static_secrets(secrets)
        elif kind == "rotating":
            redaction.register_rotating_secrets(owner_id, secrets)
        else:
            self._scopes.setdefault(owner_id, redaction.ScopedSecrets()).register_secrets(secrets)
            self._expired_scope_ids = self._scopes.keys() - set(live_scope_ids or ())


def _relay_output(secrets: _SecretUpdates, targets: dict[int, int]) -> None:
    """Copy each source descriptor in `targets` to its target, until every source is closed."""
    buffers = dict.fromkeys(targets, b"")
    written_at = dict.fromkeys(targets, 0.0)
    while buffers:
        poller = select.poll()  # select.select rejects a descriptor above 1023.
        for descriptor in [*buffers, secrets.descriptor] if secrets.is_open else buffers:
            poller.register(descriptor, select.POLLIN)
        has_wrapped_lines = any(b"\n" in data for data in buffers.values())
        ready = dict(poller.poll(WRAPPED_LINE_TIMEOUT_SECONDS * 1000 if has_wrapped_lines else None))
        # Read output before updates: any secret in it was sent to the control pipe before it was written.
        chunks = {source: os.read(source, _READ_SIZE_BYTES) for source in buffers if source in ready}
        expired_scopes = secrets.read_updates()
        for source, data in chunks.items():
            if data:
                complete, buffers[source] = split_output(buffers[source] + data)
                written_at[source] = time.monotonic()
            else:
                complete = buffers.pop(source)
            write_scrubbed(targets[source], complete)
        for source, data in buffers.items():
            if b"\n" in data and time.monotonic() - written_at[source] >= WRAPPED_LINE_TIMEOUT_SECONDS:
                lines, end, buffers[source] = data.rpartition(b"\n")
                write_scrubbed(targets[source], lines + end)
        if expired_scopes:
            buffers = {source: _scrub_bytes(buffered) for source, buffered in buffers.items()}
            expired_scopes.clear()


if __name__ == "__main__":
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_IGN)
    if not os.fork():  # No longer a descendant, so it survives when the worker's process tree is killed.
        control_descriptor, stdout_source, stderr_source = map(int, sys.argv[1:])
        _relay_output(_SecretUpdates(control_descriptor), {stdout_source: 1, stderr_source: 2})
