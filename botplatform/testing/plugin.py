"""The pytest plugin. It is installed as the top-level module `pytest_botplatform`, and imports the kit late.

pytest loads it for every test run in the environment, and most of those use no bot.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import pytest

database_permission: Callable[[], AbstractContextManager[Any]] = nullcontext


@pytest.fixture(scope="session", autouse=True)
def _botplatform_database_permission(request: pytest.FixtureRequest) -> None:
    """pytest-django guards the project's database. The kit's is another, so its tests need no `django_db` mark."""
    global database_permission
    with suppress(pytest.FixtureLookupError):
        if guard := request.getfixturevalue("django_db_blocker"):
            database_permission = guard.unblock


@pytest.fixture
def run_bot() -> Callable[..., Any]:
    """Runs one job on the real engine: botplatform.testing.run_bot."""
    from botplatform import testing

    return testing.run_bot


@pytest.fixture
def check_crash_safety() -> Callable[..., Any]:
    """Interrupts each effect at each crash point: botplatform.testing.check_crash_safety."""
    from botplatform import testing

    return testing.check_crash_safety
