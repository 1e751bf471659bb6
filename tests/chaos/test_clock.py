import os
import subprocess
import sys
import time

import pytest

from chaos import clock


def test_offset_changes_the_clock_of_a_running_process(tmp_path):
    offset_path = tmp_path / "clock"
    script = "from time import time; print(flush=True); input(); print(time())"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | clock.create_environment(offset_path), **pipes
    ) as process:
        process.stdout.readline()
        clock.set_offset(offset_path, -86_400)
        output, _ = process.communicate("\n")

    assert float(output) == pytest.approx(time.time() - 86_400, abs=600)
