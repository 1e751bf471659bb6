"""Direct writes to descriptors 1 and 2, each tested in a subprocess."""

import subprocess
import sys
import textwrap

import pytest

from tests.support.cluster import ROOT

SCRIPT_PREFIX = """
import ctypes, os, signal, subprocess, threading
from audit import output_redaction, redaction
redaction.register_static_secrets(["known-before"])
output_redaction.install_descriptor_redaction()
"""


def run_and_capture_output(script):
    """Returns only once the relay has closed the pipes, and so exited."""
    command = [sys.executable, "-c", SCRIPT_PREFIX + textwrap.dedent(script)]
    process_result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    return process_result.stdout, process_result.stderr


@pytest.mark.parametrize(
    "register_statement",
    [
        "redaction.register_static_secrets([secret])",
        "redaction.register_rotating_secrets(1, [secret])",
        "scope = redaction.ScopedSecrets(); scope.register_secrets([secret])",
    ],
)
def test_secret_is_masked_immediately_after_registration(register_statement):
    script = f"""
        for index in range(10):
            secret = f"secret-{{index}}-" + "x" * 100_000
            {register_statement}
            os.write(1, secret.encode() + b"\\n")
    """
    assert run_and_capture_output(script) == ("[hidden]\n" * 10, "")


def test_final_output_of_a_killed_process_is_written():
    script = """
        os.write(2, b"dying with known-")
        os.write(2, b"before")
        os.kill(os.getpid(), signal.SIGKILL)
    """
    assert run_and_capture_output(script) == ("", "dying with [hidden]")


def test_a_program_started_from_any_thread_is_scrubbed():
    script = 'threading.Thread(target=subprocess.run, args=[["echo", "known-before"]]).start()'
    assert run_and_capture_output(script) == ("[hidden]\n", "")


def test_a_library_that_holds_the_gil_may_write_more_than_a_pipe_holds():
    script = 'ctypes.PyDLL(None).dprintf(1, b"%s", b"known-before\\n" * 100_000)'
    assert run_and_capture_output(script) == ("[hidden]\n" * 100_000, "")
