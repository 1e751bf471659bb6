"""Configures logging and Sentry in the platform's processes. Neither receives a secret or an exception's message."""

import logging
import os
import sys
import traceback
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

import orjson
import structlog
lazy import sentry_sdk

from audit import output_redaction, redaction
from audit.redaction import scrub_log_fields
from audit.sentry import get_sentry_client, initialize_sentry

log = structlog.get_logger()

LogEntry = MutableMapping[str, Any]

# Below WARNING these log URLs, headers and messages, whatever level a bot gives the root logger.
_VERBOSE_LOGGERS = ("httpx", "httpcore", "urllib3", "celery", "kombu")
_PLATFORM_ERROR_SOURCES = ("internal_error", "django.request", "celery.app.trace")


def configure_logging(release: str | None = None) -> None:
    """JSON lines on standard error, or readable ones on a terminal."""
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else _render_json
    processors: list[Any] = [
        structlog.processors.TimeStamper("iso"),
        _replace_exception_with_frames,
        renderer,
        _scrub_line,
    ]
    structlog.configure(
        processors=[structlog.processors.add_log_level, *processors],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _StderrLogger(),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_StructlogHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in _VERBOSE_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
    output_redaction.install_stream_redaction()
    initialize_sentry(release)


class _StderrLogger:
    def msg(self, line: str) -> None:
        # One write and no lock: processes that share the stream do not interleave, and a fork cannot deadlock.
        with suppress(OSError):
            os.write(output_redaction.output_descriptors[2], f"{line}\n".encode(errors="backslashreplace"))

    debug = info = warning = error = critical = exception = msg


class _StructlogHandler(logging.Handler):
    """Forwards libraries' records to structlog, without their `extra`, where Celery puts a task's arguments."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):
            level = min(record.levelno // 10 * 10, logging.CRITICAL)
            log.log(level, record.getMessage(), logger=record.name, exc_info=record.exc_info)


def _replace_exception_with_frames(_: object, level: str, entry: LogEntry) -> LogEntry:
    """An exception's text may quote a payload or a row."""
    exc_info = entry.pop("exc_info", None)
    error = sys.exception() if exc_info is True else exc_info[1] if isinstance(exc_info, tuple) else exc_info
    if isinstance(error, BaseException):
        entry["error_type"] = type(error).__name__
        frames = traceback.extract_tb(error.__traceback__)
        entry["frames"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames[-15:]]
        if (
            get_sentry_client()
            and level == "error"
            and entry.get("logger", entry.get("event")) in _PLATFORM_ERROR_SOURCES
        ):
            sentry_sdk.capture_exception(error)
    return entry


def _render_json(_: object, __: str, entry: LogEntry) -> str:
    try:
        return orjson.dumps(entry, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
    except TypeError:  # A lone surrogate, or a number beyond 64 bits.
        return orjson.dumps({ascii(name)[1:-1]: ascii(value) for name, value in entry.items()}).decode()


def _scrub_line(_: object, __: str, line: str) -> str:
    if (scrubbed := redaction.scrub_text(line)) == line or not line.startswith("{"):
        return scrubbed
    # Field by field: masking a number, or part of an escape sequence, would make the line invalid JSON.
    return orjson.dumps(scrub_log_fields(orjson.loads(line))).decode()
