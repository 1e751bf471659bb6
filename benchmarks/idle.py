"""Measures the CPU usage and memory of each process while the platform is idle."""

import os
import time

import psutil

from benchmarks import bots
from benchmarks.harness import Harness, find_free_port, get_cpu_seconds, start_harness
from botplatform.terminal import print_table


def start_all_processes(harness: Harness) -> dict[str, psutil.Process]:
    (account,) = harness.create_accounts()
    harness.start_engine()
    os.environ["BOTPLATFORM_FLOWER_PORT"] = str(find_free_port())
    harness.start_command("web", "--port", str(find_free_port()))
    harness.start_command("flower")
    assert bots.single.delay({"n": 2}, account=account, key="warm-up").get(timeout=60) == 3
    time.sleep(15)  # Until the web server and Flower have finished starting.
    return dict(zip(["dispatcher", "worker", "web", "flower"], harness.processes, strict=True)) | {
        "postgresql": psutil.Process(harness.servers.postgres.pid),
        "redis": psutil.Process(harness.servers.redis.pid),
    }


def measure_cpu_usage(processes: dict[str, psutil.Process], seconds: float) -> dict[str, float]:
    initial_cpu_seconds = {name: get_cpu_seconds(process) for name, process in processes.items()}
    time.sleep(seconds)
    return {
        name: (get_cpu_seconds(process) - initial_cpu_seconds[name]) / seconds for name, process in processes.items()
    }


if __name__ == "__main__":
    with start_harness() as harness:
        processes = start_all_processes(harness)
        cpu_usage = measure_cpu_usage(processes, 30)
        rows = [
            [name, f"{cpu_usage[name]:.2%}", process.memory_info().rss // 10**6] for name, process in processes.items()
        ]
        print_table(
            ["", "CPU, of one core", "Main process, MB"], [*rows, ["all", f"{sum(cpu_usage.values()):.2%}", ""]]
        )
