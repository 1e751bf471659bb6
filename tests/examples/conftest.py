import importlib
import tomllib
from pathlib import Path

import pytest

from botplatform import Bot
from botplatform.sdk import registry
from jobs.manifest import apply_text

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(transactional_db, monkeypatch):
    """Returns a function that applies an example's platform.toml, with account overrides, and returns its bot."""

    def load_example(name, secrets=(), **account_overrides):
        module = importlib.import_module(f"examples.{name}.bots")
        (bot,) = [attribute for attribute in vars(module).values() if isinstance(attribute, Bot)]
        registry.register_bot(bot.definition)
        manifest = tomllib.loads((EXAMPLES_DIRECTORY / name / "platform.toml").read_text())
        (account,) = manifest["accounts"].values()
        account.update(account_overrides)
        for secret, value in dict(secrets).items():
            monkeypatch.setenv(account["secrets"][secret]["env"], value)
        apply_text(manifest, actor="test")
        return bot

    return load_example
