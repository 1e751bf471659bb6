"""Digests that identify an unsafe request across attempts, without storing its content."""

import hashlib
import re
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from tempfile import SpooledTemporaryFile
from urllib.parse import unquote_to_bytes

import httpx

MAX_SPOOL_MEMORY_BYTES = 1024 * 1024
# A timestamp this close to the current time is taken to be a clock reading, which differs in each repeat of a request.
CLOCK_TOLERANCE_SECONDS = 60
MAX_TIMESTAMP_SCAN_BYTES = 256 * 1024
# A bot may shorten the key, or remove its dashes. Its first group of hexadecimal digits survives both.
KEY_PREFIX_LENGTH = 8

_TIMESTAMP = re.compile(rb"(\d{4}-\d\d-\d\d[T +]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)|\b(\d{10})\d*(?:\.\d+)?")
_NONCE = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d\.\d{10,}", re.IGNORECASE)
_MULTIPART_BOUNDARY = re.compile(r'boundary="?([^";]+)')


@dataclass(frozen=True)
class RequestFingerprint:
    """Headers are left out of the digests: trace ids and credentials change between repeats of one request."""

    route: str  # Of the method, the host, and the path without its segments that contain a digit.
    digest: str  # Of the method, the URL and the body.
    digest_without_clock: str  # The same, without timestamps of the current time.
    digest_without_nonces: str  # Also without UUIDs and other values that look random.
    has_key: bool  # The URL, a header or the body contains the effect's key.


def contains_key(data: bytes, key: str) -> bool:
    return key[:KEY_PREFIX_LENGTH].encode() in data.lower()


def compute_fingerprint(request: httpx.Request, key: str) -> RequestFingerprint:
    """`request.stream` must be repeatable; see `SpooledStream`."""
    create_hash = partial(hashlib.blake2b, digest_size=16, key=key.encode())
    target = f"{request.method} {request.url}\n".encode()
    has_key = contains_key(b"\n".join([target, *(value for _, value in request.headers.raw)]), key)
    body_start, remainder_hash = b"", create_hash()
    for chunk in _remove_boundary(request):
        has_key = has_key or contains_key(chunk, key)
        free_bytes = MAX_TIMESTAMP_SCAN_BYTES - len(body_start)
        body_start += chunk[:free_bytes]
        remainder_hash.update(chunk[free_bytes:])

    content = target + body_start
    content_without_clock = _TIMESTAMP.sub(_mask_clock_reading, unquote_to_bytes(content))
    static_segments = ["*" if re.search(r"\d", segment) else segment for segment in request.url.path.split("/")]
    return RequestFingerprint(
        route=create_hash(" ".join([request.method, request.url.host, *static_segments]).encode()).hexdigest(),
        digest=create_hash(content + remainder_hash.digest()).hexdigest(),
        digest_without_clock=create_hash(content_without_clock + remainder_hash.digest()).hexdigest(),
        digest_without_nonces=create_hash(_NONCE.sub(b"", content_without_clock) + remainder_hash.digest()).hexdigest(),
        has_key=has_key,
    )


class SpooledStream(httpx.SyncByteStream):
    """A repeatable copy of a streamed body, in the chunks of the original so that no multipart boundary is split."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._file = SpooledTemporaryFile(MAX_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._chunk_sizes = [self._file.write(chunk) for chunk in chunks]

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return map(self._file.read, self._chunk_sizes)


def _remove_boundary(request: httpx.Request) -> Iterator[bytes]:
    """httpx generates a random boundary for each multipart request."""
    match = _MULTIPART_BOUNDARY.search(request.headers.get("Content-Type", ""))
    assert isinstance(request.stream, httpx.SyncByteStream)
    for chunk in request.stream:
        yield chunk.replace(match[1].encode(), b"") if match else chunk


def _mask_clock_reading(match: re.Match[bytes]) -> bytes:
    iso_text, epoch_seconds = match.groups()
    candidates = [float(epoch_seconds)] if epoch_seconds else []
    if iso_text:
        with suppress(ValueError, OverflowError):
            timestamp = datetime.fromisoformat(iso_text.decode())
            # Without an offset, it may be local time or UTC.
            candidates = [timestamp.timestamp(), timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()]
    now = time.time()
    return b"" if any(abs(seconds - now) <= CLOCK_TOLERANCE_SECONDS for seconds in candidates) else match[0]
