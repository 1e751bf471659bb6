import re
import tomllib
from pathlib import Path

import pytest


@pytest.fixture
def manifest_reference_text():
    return (Path(__file__).parents[3] / "docs" / "platform-toml.md").read_text()


@pytest.fixture
def example_toml(manifest_reference_text, monkeypatch):
    """The reference page's example, with its secret in the environment."""
    monkeypatch.setenv("ACME_SHOP_TOKEN", "first-token")
    return re.search(r"```toml\n(.*?)```", manifest_reference_text, re.DOTALL)[1]


@pytest.fixture
def example_manifest(example_toml):
    return tomllib.loads(example_toml)
