import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from botplatform.config.home_directory import HomeDirectory
from botplatform.local.processes import is_alive, kill_process_trees, wait_until

PLATFORM_VARIABLE_PREFIXES = ("BOTPLATFORM_", "DATABASE_URL", "REDIS_URL", "SENTRY_DSN", "DJANGO_", "PORT")


class ProjectDirectory:
    """A user's working directory, in which commands run with nothing configured."""

    def __init__(self, path):
        path.mkdir(parents=True)
        self.path = path
        self.home = HomeDirectory(path / ".botplatform")
        self.servers = []

    def build_subprocess_options(self, variables):
        inherited_variables = {
            name: value for name, value in os.environ.items() if not name.startswith(PLATFORM_VARIABLE_PREFIXES)
        }
        return {"cwd": self.path, "env": inherited_variables | variables, "stdin": subprocess.DEVNULL, "text": True}

    def run_python(self, *arguments, **variables):
        return subprocess.run(
            [sys.executable, *arguments], capture_output=True, **self.build_subprocess_options(variables)
        )

    def run_command(self, *arguments, **variables):
        result = self.run_python("-m", "botplatform", *arguments, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_failing_command(self, *arguments, **variables):
        result = self.run_python("-m", "botplatform", *arguments, **variables)
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr

    def start_server(self, *command, **variables):
        self.servers.append(ServerProcess(self, command, variables))
        return self.servers[-1]


class ServerProcess:
    """A command that listens on a port."""

    def __init__(self, directory, command, variables):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.output_path = directory.path / f"{self.port}.out"
        with self.output_path.open("w") as file:
            self.process = psutil.Popen(
                [sys.executable, "-m", "botplatform", *command],
                stdout=file,
                stderr=file,
                start_new_session=True,
                **directory.build_subprocess_options({"PORT": str(self.port), **variables}),
            )
        self.tracked_processes = {self.process}

    def wait_for_output(self, pattern):
        wait_until(lambda: re.search(pattern, self.output_path.read_text()) or self.process.poll() is not None, 90)
        match = re.search(pattern, self.output_path.read_text())
        assert match, self.output_path.read_text()
        self.list_live_processes()
        return match

    def list_live_processes(self):
        with suppress(psutil.NoSuchProcess):
            self.tracked_processes.update(self.process.children(recursive=True))
        return [process for process in self.tracked_processes if is_alive(process)]

    def find_child_process(self, last_argument):
        for process in self.list_live_processes():
            with suppress(psutil.Error):
                if process.cmdline()[-1:] == [last_argument]:
                    return process
        raise AssertionError(f"No child process has {last_argument!r} as its last argument.")


@pytest.fixture
def create_project_directory(tmp_path):
    directories = []

    def create_directory(name):
        directories.append(ProjectDirectory(tmp_path / name))
        return directories[-1]

    yield create_directory
    for directory in directories:
        for server in directory.servers:
            kill_process_trees(server.list_live_processes())
            server.process.wait()
        shutil.rmtree(directory.home.socket_directory, ignore_errors=True)


@pytest.fixture
def project_directory(create_project_directory):
    return create_project_directory("project")
