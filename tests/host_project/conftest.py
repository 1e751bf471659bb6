import os
import shutil
from pathlib import Path

import pytest
from django.db import connection

from tests.support.cluster import ROOT


@pytest.fixture
def project_path(cluster, tmp_path, monkeypatch):
    """A copy of the sample Django project, with an empty database named `mysite`."""
    directory = shutil.copytree(Path(__file__).parent / "project", tmp_path / "project")
    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE mysite")
    for name in ("HOST", "PORT", "USER", "PASSWORD"):
        monkeypatch.setenv(f"SITE_DB_{name}", connection.settings_dict[name])
    for name in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "BOTPLATFORM_BOTS"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (directory, ROOT))))
    yield directory
    with connection.cursor() as cursor:
        cursor.execute("DROP DATABASE mysite WITH (FORCE)")
