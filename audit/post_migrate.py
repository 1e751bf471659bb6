"""Runs installers after `migrate`, unless it left a platform app unmigrated or ran for another database."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate

_PLATFORM_APPS = {"audit", "accounts", "jobs"}


def register_post_migrate(install: Callable[[], None], sender: AppConfig) -> None:
    def install_once_tables_exist(using: str, apps: Any = None, **_: object) -> None:
        # `flush` sends the signal with no apps.
        if using == DEFAULT_DB_ALIAS and (apps is None or _is_fully_migrated(apps)):
            install()

    name = f"{install.__module__}.{install.__name__}"
    post_migrate.connect(install_once_tables_exist, sender=sender, weak=False, dispatch_uid=name)


@lru_cache(maxsize=1)  # One `migrate` passes the same `apps` to each receiver.
def _is_fully_migrated(apps: object) -> bool:
    """After `migrate OTHER_APP`, new functions would refer to missing columns, and fail in the running workers."""
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return not executor.migration_plan(
        [node for node in executor.loader.graph.leaf_nodes() if node[0] in _PLATFORM_APPS]
    )
