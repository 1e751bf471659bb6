"""Processes that outlived a killed supervisor. Only the holder of servers.lock may call these functions."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from botplatform.config.home_directory import HomeDirectory
from botplatform.local.processes import kill_process_trees


def record_process_ids(home: HomeDirectory, pids: Iterable[int]) -> None:
    process_records = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            process_records.append((pid, psutil.Process(pid).create_time()))
    with suppress(OSError):  # A full disk must not stop `up`.
        _get_record_path(home).write_text(json.dumps(process_records))


def kill_orphan_processes(home: HomeDirectory) -> None:
    record_path = _get_record_path(home)
    try:
        process_records = json.loads(record_path.read_text())
    except FileNotFoundError, ValueError:
        return
    orphans = []
    for pid, create_time in process_records:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.create_time() == create_time:  # Otherwise the pid has been reused.
                orphans.append(process)
    kill_process_trees(orphans)
    record_path.unlink()


def _get_record_path(home: HomeDirectory) -> Path:
    # The name includes the device and inode, so that a copy of a running home does not kill the original's processes.
    home_status = home.path.stat()
    return home.path / f"processes-{home_status.st_dev}-{home_status.st_ino}.json"
