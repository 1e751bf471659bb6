"""Time and peak memory of `botplatform submit`, for a CSV file and for one ten times as long."""

import argparse
import os
import sys
import time

from benchmarks.harness import Harness, start_harness

MAX_MEMORY_MB = 300
MAX_DURATION_RATIO = 12


def measure_file_submission(harness: Harness, row_count: int) -> tuple[float, float]:
    """Return the duration in seconds and the peak memory in MB."""
    from jobs.models import Job

    path = harness.directory / f"{row_count}.csv"
    with path.open("w") as file:
        file.write("key,n\n")
        file.writelines(f"file-{row_count}-row-{number},{number}\n" for number in range(row_count))
    initial_job_count, started_at = Job.objects.count(), time.perf_counter()
    _, status, usage = os.wait4(harness.start_command("submit", "single", str(path), "--account", "a0").pid, 0)
    seconds = time.perf_counter() - started_at
    harness.processes.clear()
    if status or Job.objects.count() - initial_job_count != row_count:
        sys.exit("".join(log.read_text() for log in harness.directory.glob("submit-*.log")))
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{row_count:>9,} rows  {seconds:6.1f} s  {row_count / seconds:7,.0f} rows/s  {megabytes:4.0f} MB")
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    row_count = parser.parse_args().rows
    with start_harness() as harness:
        harness.create_accounts()
        small_file_seconds, _ = measure_file_submission(harness, row_count // 10)
        large_file_seconds, megabytes = measure_file_submission(harness, row_count)
    print(f"Ten times the rows took {large_file_seconds / small_file_seconds:.1f} times as long.")
    if megabytes >= MAX_MEMORY_MB or large_file_seconds > MAX_DURATION_RATIO * small_file_seconds:
        sys.exit(
            f"Exceeded the memory limit of {MAX_MEMORY_MB} MB or the duration ratio limit of {MAX_DURATION_RATIO}."
        )


if __name__ == "__main__":
    main()
