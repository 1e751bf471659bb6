"""Points Django at the kit's own PostgreSQL for the duration of one run, whatever the process is configured with."""

import atexit
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from unittest import mock

from django.apps import apps
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler
from django.test import override_settings

from botplatform import bootstrap
from botplatform.config import environment
from botplatform.config.home_directory import HomeDirectory
from botplatform.local.servers import PostgresServer, create_socket_directory, create_temporary_home
from botplatform.sdk.errors import ConfigurationError

_ROOT_KEY = secrets.token_urlsafe(32)
_run_lock = threading.Lock()


@contextmanager
def enter_temporary_database() -> Iterator[BaseDatabaseWrapper | None]:
    """It starts once for each process, and is empty on each entry. Yields the host project's test connection."""
    permission = getattr(sys.modules.get("pytest_botplatform"), "database_permission", nullcontext)
    host_connection = _find_host_connection()
    with _run_lock, permission(), ExitStack() as stack:
        home = _start_server()
        _setup_django(home)
        from audit import keyring

        overrides = {
            "BOTPLATFORM_SECRET_KEY": _ROOT_KEY,
            "BOTPLATFORM_HOME": home.path,
            "BOTPLATFORM_LEASE_SECONDS": 600,
        }
        stack.enter_context(override_settings(**overrides, BOTPLATFORM_EVIDENCE_STORAGE=None, DATABASE_ROUTERS=[]))
        stack.enter_context(_connect_to_home(home))
        keyring.get_key.cache_clear()
        stack.callback(keyring.get_key.cache_clear)
        _migrate_database()
        keyring.load_keys()
        _delete_all_rows()
        yield host_connection


def _find_host_connection() -> BaseDatabaseWrapper | None:
    """The project's test database, if the test that is running may use it. Never its real one."""
    if not (apps.ready and apps.is_installed("botplatform")):
        return None
    from audit.append_only import is_host_test_database

    if not is_host_test_database():
        return None
    try:
        connections[DEFAULT_DB_ALIAS].cursor().close()
    except RuntimeError, AssertionError:  # How pytest-django and SimpleTestCase forbid it.
        return None
    return connections[DEFAULT_DB_ALIAS]


@contextmanager
def use_connection(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """Make it this thread's default connection."""
    original_connection, connections[DEFAULT_DB_ALIAS] = connections[DEFAULT_DB_ALIAS], connection
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = original_connection


@cache
def _start_server() -> HomeDirectory:
    with ExitStack() as stack:
        home = stack.enter_context(create_temporary_home())
        stack.enter_context(create_socket_directory(home))
        postgres = PostgresServer(home, durable=False)
        stack.callback(postgres.stop)
        postgres.start()
        atexit.register(stack.pop_all().close)
    return home


def _setup_django(home: HomeDirectory) -> None:
    """With the user's own settings if they load, so that other tests in this process find what they expect."""
    try:
        bootstrap.setup()
    except ConfigurationError:
        overrides = {
            "DATABASE_URL": home.database_url,
            "REDIS_URL": home.redis_url,
            "BOTPLATFORM_SECRET_KEY": _ROOT_KEY,
        }
        with mock.patch.dict(os.environ, overrides):
            bootstrap.setup()
    if not apps.is_installed("jobs"):
        raise ConfigurationError("The test kit needs the platform's apps. Add them to INSTALLED_APPS.")


@contextmanager
def _connect_to_home(home: HomeDirectory) -> Iterator[None]:
    """Applies to this thread, and to each thread that first uses the database meanwhile, as the engine's do."""
    handler = ConnectionHandler({DEFAULT_DB_ALIAS: environment.parse_database_url(home.database_url)})
    with use_connection(handler[DEFAULT_DB_ALIAS]), mock.patch.dict(connections.settings, handler.settings):
        try:
            yield
        finally:
            handler.close_all()


@cache
def _migrate_database() -> None:
    call_command("migrate", interactive=False, verbosity=0)


def _delete_all_rows() -> None:
    """Sequences are not reset, so that no two runs share an effect's key or a cached policy."""
    models = [model for app in ("jobs", "accounts") for model in apps.get_app_config(app).get_models(True)]
    tables = {model._meta.db_table for model in models} - {"accounts_platform"}
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        deletions = "".join(f"DELETE FROM {table};" for table in tables)
        cursor.execute(f"SET LOCAL session_replication_role = replica; {deletions}")  # No trigger or foreign key.
