"""Scrubs what bots print, or log through handlers of their own."""

import io
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from typing import Any, TextIO

from audit import redaction, relay
from botplatform.sdk.job_handle import is_inside_bot

# The descriptors that receive scrubbed text. They differ from 1 and 2 once those are redirected to the relay.
output_descriptors = {1: 1, 2: 2}


def install_stream_redaction() -> None:
    """For this process, its forks, and the programs that its bots start through `subprocess`."""
    replacements = {sys.stdout: _open_redacting_stream(1), sys.stderr: _open_redacting_stream(2)}
    sys.stdout.flush()
    sys.stdout, sys.stderr = replacements[sys.stdout], replacements[sys.stderr]
    logging.setLogRecordFactory(_RedactingLogRecord)
    subprocess.Popen.__init__ = _start_subprocess  # type: ignore[method-assign]
    # A bot's module may have made its handlers when it was imported.
    for logger in list(logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", ()):
            if isinstance(handler, logging.StreamHandler) and handler.stream in replacements:
                handler.setStream(replacements[handler.stream])


def install_descriptor_redaction() -> None:
    """For a process that runs bots: also what C libraries, `os.system` and programs started any other way write."""
    read_descriptors, write_descriptors = zip(os.pipe(), os.pipe(), os.pipe(), strict=True)
    # Without site-packages it starts in milliseconds.
    command = [sys.executable, "-S", "-P", "-m", relay.__name__, *map(str, read_descriptors)]
    environment = os.environ | {"PYTHONPATH": str(Path(relay.__file__).parents[1])}
    subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        pass_fds=read_descriptors,
        start_new_session=True,
        check=True,
    )
    control_descriptor, *output_pipes = write_descriptors
    for descriptor, write_descriptor in enumerate(output_pipes, 1):
        output_descriptors[descriptor] = os.dup(descriptor)
        os.dup2(write_descriptor, descriptor)
    for descriptor in (*read_descriptors, *output_pipes):
        os.close(descriptor)
    owner_pid = os.getpid()

    def send_update(update: list[object]) -> None:
        if os.getpid() == owner_pid:  # A fork's updates could interleave with this process's.
            with suppress(OSError), open(control_descriptor, "wb", closefd=False) as pipe:
                pipe.write(json.dumps(update).encode() + b"\n")

    redaction.set_secret_listener(send_update)


_original_popen_init = subprocess.Popen.__init__


@wraps(_original_popen_init)
def _start_subprocess(self: Any, *args: Any, **options: Any) -> None:
    """Each subprocess gets its own pipes: on a shared one, another job's output could split a secret in two."""
    with ExitStack() as descriptors_to_close:
        for name, default_descriptor, argument_index in (("stdout", 1, 4), ("stderr", 2, 5)):
            requested = options.get(name)
            target = {None: default_descriptor, 1: 1, 2: 2, sys.stdout: 1, sys.stderr: 2}.get(requested)
            if target and is_inside_bot.get() and len(args) <= argument_index:
                source, options[name] = os.pipe()
                descriptors_to_close.callback(os.close, options[name])
                threading.Thread(target=_copy_lines, args=(source, target), name="relay", daemon=True).start()
        _original_popen_init(self, *args, **options)


def _copy_lines(source: int, target: int) -> None:
    with open(source, "rb", buffering=0) as pipe, _RedactingWriter(target) as lines:
        shutil.copyfileobj(pipe, lines)


def _open_redacting_stream(descriptor: int) -> TextIO:
    lines: Any = _RedactingWriter(descriptor)
    return io.TextIOWrapper(lines, "utf-8", "backslashreplace", write_through=True)


class _RedactingLogRecord(logging.LogRecord):
    def getMessage(self) -> str:
        return redaction.scrub_text(super().getMessage())


class _LineBuffer:
    """One thread's unwritten output. A timer thread writes its complete lines if no more output follows."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._data = b""
        self._lock = threading.RLock()  # Reentrant, since a signal handler may print.
        self._timer: threading.Thread | None = None
        self._deadline = 0.0

    def write(self, data: bytes) -> None:
        with self._lock:
            complete, self._data = relay.split_output(self._data + data)
            self._write_scrubbed(complete)
            if b"\n" in self._data:
                self._deadline = time.monotonic() + relay.WRAPPED_LINE_TIMEOUT_SECONDS
                if not (self._timer and self._timer.is_alive()):  # A fork has no copy of the thread.
                    self._timer = threading.Thread(target=self._flush_lines_at_deadline, name="flush", daemon=False)
                    self._timer.start()

    def flush(self) -> None:
        with self._lock:
            data, self._data = self._data, b""
            self._write_scrubbed(data)

    def _flush_lines_at_deadline(self) -> None:
        while (remaining_seconds := self._deadline - time.monotonic()) > 0:
            time.sleep(remaining_seconds)
        with self._lock:
            lines, end, self._data = self._data.rpartition(b"\n")
            self._write_scrubbed(lines + end)
            self._timer = None

    def _write_scrubbed(self, data: bytes) -> None:
        if data:
            relay.write_scrubbed(output_descriptors[self._descriptor], data)


class _ThreadBuffers(threading.local):
    def __init__(self, descriptor: int) -> None:
        self.current = _LineBuffer(descriptor)


class _RedactingWriter(io.BufferedIOBase):
    """Buffers each thread's output until its line ends, since a secret may be written in pieces."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffers = _ThreadBuffers(descriptor)
        self.name = descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(output_descriptors[self._descriptor])

    def write(self, data: Any) -> int:
        chunk = bytes(data)
        self._buffers.current.write(chunk)
        return len(chunk)

    def flush(self) -> None:
        self._buffers.current.flush()
