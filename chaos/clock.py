"""Shifts a running worker's wall clock, as seen by time.time and Django's timezone.now.

libfaketime would cover more calls, but it also breaks CPython's sleeps and the timed waits behind its GIL.
"""

import mmap
import os
import struct
import time
from datetime import UTC, datetime
from pathlib import Path

from django.utils import timezone

_PACKAGE_DIRECTORY = Path(__file__).parent
_OFFSET_SECONDS = struct.Struct("q")


def create_environment(offset_path: Path) -> dict[str, str]:
    """Create `offset_path`, and return the environment of a process whose clock offset is read from it."""
    offset_path.write_bytes(_OFFSET_SECONDS.pack(0))
    return {
        "PYTHONPATH": f"{_PACKAGE_DIRECTORY / 'skewed'}{os.pathsep}{_PACKAGE_DIRECTORY.parent}",
        "CHAOS_CLOCK_FILE": str(offset_path),
    }


def set_offset(offset_path: Path, seconds: int) -> None:
    with offset_path.open("r+b") as file:
        file.write(_OFFSET_SECONDS.pack(seconds))


def patch_clock() -> None:
    with Path(os.environ["CHAOS_CLOCK_FILE"]).open("rb") as file:
        offset_buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    original_time_ns = time.time_ns
    time.time_ns = lambda: original_time_ns() + _OFFSET_SECONDS.unpack(offset_buffer)[0] * 10**9
    time.time = lambda: time.time_ns() / 10**9
    timezone.now = lambda: datetime.fromtimestamp(time.time(), UTC)
