"""One installation on throwaway servers, driven only as its users drive it: by commands and over HTTP."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil

from botplatform.local.servers import throwaway_servers
from tests.support.polling import wait_until

ROOT_KEY = "the root key of the upgrade test's fixtures"
CONSOLE_PASSWORD = "the console password of the upgrade test"


class Deployment:
    def __init__(self, project_directory, servers, variables):
        self.project_directory = project_directory
        self.database_url = servers.database_url
        self.evidence_directory = project_directory / ".botplatform" / "evidence"
        self.processes = {}
        ignored_prefixes = ("BOTPLATFORM_", "DJANGO_", "SENTRY_")
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ignored_prefixes)},
            "DATABASE_URL": servers.database_url,
            "REDIS_URL": servers.redis_url,
            "BOTPLATFORM_SECRET_KEY": ROOT_KEY,
            "BOTPLATFORM_LEASE_SECONDS": "5",
            "BOTPLATFORM_ALLOW_ROOT": "1",
            "PYTHONHASHSEED": "1",  # Release 0.1.0 stored a payload's set in iteration order.
            **variables,
        }

    def run_python(self, *arguments, **variables):
        """Returns the standard output, and fails unless the exit status is 0."""
        completed = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.project_directory,
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert completed.returncode == 0, f"{arguments}:\n{completed.stdout}{completed.stderr}"
        return completed.stdout

    def run_command(self, *arguments, **variables):
        return self.run_python("-m", "botplatform", *arguments, **variables)

    def read_json(self, *arguments):
        return json.loads(self.run_command(*arguments, "--json"))

    def start_process(self, command, *arguments):
        with (self.project_directory / f"{command}.log").open("a") as log:
            self.processes[command] = psutil.Popen(
                [sys.executable, "-m", "botplatform", command, *arguments],
                cwd=self.project_directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start_platform(self):
        """Starts a dispatcher, a worker and the web process. Returns the URL of the last, once it responds."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self.start_process("dispatcher")
        self.start_process("worker")
        self.start_process("web", "--port", str(port))
        url = f"http://127.0.0.1:{port}"

        def is_serving():
            try:
                return httpx.get(f"{url}/admin/login/", trust_env=False, timeout=30).is_success
            except httpx.TransportError:
                return False

        wait_until(is_serving, describe_failure=self.read_logs)
        return url

    def kill_process(self, command):
        process = self.processes.pop(command)
        if process.poll() is None:
            process.suspend()  # Otherwise it could start a child after the children are listed.
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()

    def read_logs(self):
        return "".join(f"--- {log.name}\n{log.read_text()[-3000:]}" for log in self.project_directory.glob("*.log"))


@contextmanager
def create_deployment(project_directory, **variables):
    """`variables` are added to the environment of every process."""
    with throwaway_servers() as servers:
        deployment = Deployment(project_directory, servers, variables)
        try:
            yield deployment
        finally:
            for command in list(deployment.processes):
                deployment.kill_process(command)
