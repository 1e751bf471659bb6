import json
import subprocess
import sys

import pytest

from chaos.faults import FAULTS
from tests.support.cluster import ROOT

pytestmark = pytest.mark.timeout(600)


def run_chaos(arguments):
    command = [sys.executable, "-m", "chaos", "--json", "--seed", "1", *arguments.split()]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.stdout, process.stderr
    return process.returncode, json.loads(process.stdout)


def test_guarantees_hold_through_every_kind_of_fault():
    exit_code, report = run_chaos(f"--jobs 1600 --faults {len(FAULTS)}")

    assert {name: violations[:5] for name, violations in report["breaches"].items() if violations} == {}
    assert exit_code == 0
    assert report["faults"].keys() == FAULTS.keys()
    assert report["states"]["succeeded"] > 1400
    assert report["leases_lost"] > 0
    assert report["reconciled"]["effect.confirmed"] > 0


def test_without_the_intent_the_checker_finds_repeated_orders():
    exit_code, report = run_chaos("--jobs 100 --faults 2 --only drop-answers --without intent")

    assert exit_code == 1
    assert report["breaches"]["repeated"]
    assert report["breaches"]["doubt_hidden"]


def test_without_the_fence_the_checker_finds_writes_under_a_lost_lease():
    exit_code, report = run_chaos("--jobs 300 --faults 3 --only freeze-worker-in-send --without fence")

    assert exit_code == 1
    assert report["breaches"]["unfenced"]
