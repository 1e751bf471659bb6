import os
import re
import subprocess
import sys

from audit.models import Event
from tests.support.cluster import ROOT


def test_commands_in_the_docs_run(apply_manifest, tmp_path):
    apply_manifest()
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/authorization-and-data.md").read_text(), re.DOTALL)
    script = 'botplatform() { "$PYTHON" -m botplatform "$@"; }\n' + "".join(blocks)
    variables = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "intact" in result.stdout
    assert (tmp_path / "january.csv").read_text().startswith('"id","at"')
    assert Event.objects.filter(action="customer.erased").exists()
