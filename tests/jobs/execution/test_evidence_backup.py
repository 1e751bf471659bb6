import os
import subprocess
import sys
import uuid

import psycopg
from psycopg import sql

from audit import sealing
from botplatform import backup
from jobs.models import Evidence
from tests.support.cluster import ROOT

PRINT_EVIDENCE = """
import sys
from jobs.models import Evidence
from jobs.retention import evidence_storage
sys.stdout.buffer.write(evidence_storage.open_file(Evidence.objects.get()).read())
"""


def test_evidence_and_audit_macs_survive_backup_and_restore(run_script, tmp_path):
    data = os.urandom(1024 * 1024 + 1)
    run_script(lambda ctx: ctx.evidence("video", data))
    assert Evidence.objects.get().store == "database"
    sealing.seal_all_events()
    backup.create_backup(tmp_path / "backup")

    name = f"restored_{uuid.uuid4().hex}"
    variables = {
        "DATABASE_URL": os.environ["DATABASE_URL"].replace("/botplatform?", f"/{name}?"),
        "BOTPLATFORM_HOME": str(tmp_path / "another"),
    }

    def run_command(*arguments):
        command = [sys.executable, "manage.py", *arguments]
        return subprocess.run(command, cwd=ROOT, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout

    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as session:
        session.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        try:
            run_command("restore", str(tmp_path / "backup"))
            assert run_command("shell", "--no-imports", "-c", PRINT_EVIDENCE) == data
            assert b"intact" in run_command("audit", "verify")
        finally:
            session.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))
