"""Runs each workload on botplatform and on the other engines, interleaved, with fresh servers for each run.

A complete comparison rewrites the tables and the chart of docs/benchmarks.md.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from benchmarks import report
from benchmarks.harness import ROOT
from botplatform.local.servers import throwaway_servers
from botplatform.terminal import print_table

DEFAULT_RUN_COUNT = 3
# The job count of one run (seconds, for idle), and the unit of its measurement.
WORKLOADS = {
    "drain": (5000, "jobs/s"),
    "keyed": (5000, "jobs/s"),
    "latency": (150, "ms"),
    "submit": (2000, "jobs/s"),
    "bulk": (10_000, "jobs/s"),
    "crash": (5, "repeated of 5"),
    "idle": (30, "% of a core"),
}
SINGLE_RUN_WORKLOADS = ("crash", "idle")
# Restate's server checks for updates at startup, so it runs in a network namespace that has only loopback.
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@dataclass(frozen=True)
class EngineConfig:
    name: str
    module: str
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    packages: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def measure_workload(self, workload: str, count: int) -> float:
        arguments = ["-m", f"benchmarks.engines.{self.module}", workload, str(count), *self.options]
        if self.module == "botplatform_":
            return _run_measurement([sys.executable, *arguments])
        python = self._ensure_virtualenv() if self.packages else sys.executable
        if self.module == "restate_":
            return _run_measurement(
                [*LOOPBACK_ONLY, python, *arguments], RESTATE_PACKAGE=_ensure_restate_server(python)
            )
        with throwaway_servers(durable=True) as servers:
            return _run_measurement(
                [python, *arguments], DATABASE_URL=servers.database_url, REDIS_URL=servers.redis_url
            )

    def _ensure_virtualenv(self) -> str:
        directory = ROOT / f".venv-{self.module.rstrip('_')}"
        marker_path = directory / " ".join(self.packages)
        if not marker_path.exists():
            venv.create(directory, with_pip=True, clear=True)
            subprocess.run([directory / "bin/pip", "install", "--quiet", *self.packages], check=True)
            marker_path.touch()
        return str(directory / "bin/python")


ENGINES = [
    EngineConfig("botplatform", "botplatform_"),
    EngineConfig("botplatform batch=", "botplatform_", ("drain", "keyed"), options=("batch",)),
    EngineConfig("DBOS", "dbos_", ("drain", "keyed", "latency", "submit", "bulk", "crash"), ("dbos==3.9.0",)),
    EngineConfig(
        "Restate",
        "restate_",
        ("drain", "keyed", "latency", "submit", "crash"),
        ("restate-sdk==1.5.5", "granian==3.0.0", "uvloop==0.24.0"),
    ),
    EngineConfig("Celery", "celery_", ("drain", "latency", "submit", "crash")),
    EngineConfig(
        "Procrastinate",
        "procrastinate_",
        ("drain", "keyed", "latency", "submit", "bulk"),
        ("procrastinate==3.12.0", "psycopg[binary,pool]==3.3.11", "uvloop==0.24.0"),
    ),
]


def _ensure_restate_server(python: str) -> str:
    directory = Path(python).parents[1]
    if not (directory / "node_modules").exists():
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--silent", f"--prefix={directory}"]
        subprocess.run(["npm", "install", *options, "@restatedev/restate-server@1.8.1"], check=True)
    return str(directory / "node_modules")


def _can_run_restate() -> bool:
    tools_exist = all(map(shutil.which, ("npm", "unshare", "ip")))
    return tools_exist and subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True).returncode == 0


def _run_measurement(command: list[str], **variables: str) -> float:
    process = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{process.stderr[-4000:]}")
    return json.loads(process.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=DEFAULT_RUN_COUNT)
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--only", action="append", choices=[engine.name for engine in ENGINES])
    options = parser.parse_args()
    engines = [engine for engine in ENGINES if not options.only or engine.name in options.only]
    if any(engine.name == "Restate" for engine in engines) and not _can_run_restate():
        print("Restate is skipped: it requires npm, unshare, ip and user namespaces.", file=sys.stderr)
        engines = [engine for engine in engines if engine.name != "Restate"]
    measurements: report.Measurements = {workload: {} for workload in options.workload or WORKLOADS}
    for run_index in range(options.runs):
        for workload, values_by_engine in measurements.items():
            for engine in engines:
                if workload in engine.workloads and (run_index == 0 or workload not in SINGLE_RUN_WORKLOADS):
                    value = engine.measure_workload(workload, WORKLOADS[workload][0])
                    values_by_engine.setdefault(engine.name, []).append(value)
                    print(f"{workload}, {engine.name}: {value:,.1f}", file=sys.stderr)
    units = {workload: unit for workload, (_, unit) in WORKLOADS.items()}
    print_table(*report.build_median_table(measurements, units))
    print_table(*report.build_ratio_table(measurements))
    if engines == ENGINES and not options.workload and options.runs >= DEFAULT_RUN_COUNT:
        report.update_documentation(measurements, units)


if __name__ == "__main__":
    main()
