"""Measures the duration of a botplatform command, including startup, and its peak memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.harness import ROOT


class CommandMeasurement(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, with at most {self.peak_bytes / 2**20:.0f} MiB"


def measure_command(*arguments: str, while_running: Callable[[], object] = lambda: None) -> CommandMeasurement:
    started_at, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "botplatform", *arguments], cwd=ROOT, stdout=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        while_running()
        time.sleep(0.02)
    assert process.returncode == 0
    return CommandMeasurement(process.stdout.read().decode(), time.perf_counter() - started_at, peak_bytes)
