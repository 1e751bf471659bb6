"""A pytest plugin, loaded before Django: each test process gets throwaway servers, whatever the environment says."""

import os
import tempfile
from contextlib import ExitStack

import pytest

from botplatform.local.servers import throwaway_servers

LEASE_SECONDS = 3
_SERVERS = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    servers = early_config.stash[_SERVERS] = stack.enter_context(throwaway_servers())
    for name in [name for name in os.environ if name.startswith(("BOTPLATFORM_", "SENTRY_"))]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="botplatform.settings",
        DATABASE_URL=servers.database_url,
        REDIS_URL=servers.redis_url,
        BOTPLATFORM_HOME=stack.enter_context(tempfile.TemporaryDirectory(prefix="botplatform-tests-")),
        BOTPLATFORM_SECRET_KEY="a root key that is used only by the tests",
        BOTPLATFORM_LEASE_SECONDS=str(LEASE_SECONDS),
        BOTPLATFORM_BOTS="tests.support.bots",
        BOTPLATFORM_ALLOW_ROOT="1",
    )


@pytest.fixture(scope="session")
def servers(pytestconfig):
    return pytestconfig.stash[_SERVERS]
