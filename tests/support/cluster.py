"""Real dispatchers and workers, each in a subprocess."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from botplatform.local.processes import kill_process_trees
from jobs.models import Worker
from tests.support.polling import wait_until

ROOT = Path(__file__).parents[2]


class ClusterProcess:
    def __init__(self, arguments, output_path, variables):
        self.output_path = output_path
        with output_path.open("w") as file:
            self.popen = psutil.Popen(
                [sys.executable, "-m", "botplatform", *arguments],
                cwd=ROOT,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    @property
    def is_running(self):
        return self.popen.poll() is None

    def list_process_tree(self):
        with suppress(psutil.NoSuchProcess):
            return [self.popen, *self.popen.children(recursive=True)]
        return []

    def kill(self):
        """Kill only the main process, as the OOM killer does."""
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        """Returns the exit code."""
        self.popen.terminate()
        return self.popen.wait(45)

    def suspend_process_tree(self):
        self._signal_tree(signal.SIGSTOP)

    def resume_process_tree(self):
        self._signal_tree(signal.SIGCONT)

    def find_log_events(self, event):
        lines = [
            line for line in self.output_path.read_text().splitlines() if line.startswith("{") and line.endswith("}")
        ]
        return [entry for entry in map(json.loads, lines) if entry.get("event") == event]

    def _signal_tree(self, signal_number):
        for process in self.list_process_tree():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal_number)


class Cluster:
    def __init__(self, log_directory):
        self._log_directory = log_directory
        self.processes = []

    def start(self, *arguments, **variables):
        output_path = self._log_directory / f"{arguments[0]}-{len(self.processes)}.log"
        self.processes.append(ClusterProcess(arguments, output_path, variables))
        return self.processes[-1]

    def start_dispatcher(self, **variables):
        return self.start("dispatcher", **variables)

    def start_worker(self, *arguments, pool="threads", **variables):
        """Start a worker, and wait until it has registered or exited."""
        worker = self.start("worker", "--pool", pool, *arguments, **variables)
        worker_rows = Worker.objects.filter(name__startswith=f"{worker.popen.pid}-")
        wait_until(lambda: worker_rows.exists() or not worker.is_running, describe_failure=worker.output_path.read_text)
        return worker

    def run_command(self, *arguments, input=None, **variables):
        """Run a botplatform command to completion."""
        command = [sys.executable, "-m", "botplatform", *arguments]
        stdin_options = {"input": input} if input is not None else {"stdin": subprocess.DEVNULL}
        return subprocess.run(
            command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, **stdin_options
        )

    def close(self):
        kill_process_trees([member for process in self.processes for member in process.list_process_tree()])
        for process in self.processes:
            process.popen.wait()
            print(f"--- {process.output_path.name}\n{process.output_path.read_text()[-3000:]}")
