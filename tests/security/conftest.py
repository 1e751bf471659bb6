import os
import re
import subprocess

import pytest
from django.db import connection

from botplatform.local import binaries
from jobs.models import FileChunk


@pytest.fixture
def dump_database():
    """pg_dump's output, with bytea decoded."""

    def run_pg_dump(*options):
        programs = binaries.ensure_postgres_binaries(connection.pg_version // 10_000, os.geteuid())
        command = [programs / "pg_dump", "--data-only", *options, os.environ["DATABASE_URL"]]
        text = subprocess.run(command, capture_output=True, check=True).stdout
        return re.sub(rb"\\\\x((?:[0-9a-f]{2})+)", lambda match: bytes.fromhex(match[1].decode()), text)

    return run_pg_dump


@pytest.fixture
def read_evidence_files():
    """The paths and contents of the evidence files."""
    return lambda: [chunk.path.encode() + bytes(chunk.data) for chunk in FileChunk.objects.all()]
