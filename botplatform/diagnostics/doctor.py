"""The read-only checks of `botplatform doctor`. Each returns an optional detail, or raises with a suggested action."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

import kombu
import psycopg
import redis
from cryptography.exceptions import InvalidTag
from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from accounts import block_reasons, policy
from accounts.models import Account, Platform
from accounts.validation.auth_schemas import get_required_secret_names
from audit import keyring
from botplatform.diagnostics import error_messages, startup_checks
from botplatform.local.binaries import MIN_POSTGRES_VERSION
from botplatform.sdk import registry
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import MAX_LISTED_NAMES, format_truncated_list
from jobs.database import notifications
from jobs.models import Evidence
from jobs.monitoring import alert_delivery, smoke_test
from jobs.monitoring.snapshot import get_dispatcher_status
from jobs.queries import bot_versions
from jobs.retention import evidence_storage, purge
from jobs.storage.directory import DirectoryStore

MIN_FREE_BYTES = 1024**3


class CheckWarning(Exception):
    """Jobs can still run, but with reduced safety or performance."""


@dataclass(frozen=True)
class CheckResult:
    check: str
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str


def run_checks() -> Iterator[CheckResult]:
    unmet_checks: set[str] = set()
    for name, check, prerequisite in _CHECKS:
        check_result = (
            CheckResult(name, "skipped", f"Requires the {prerequisite} check to pass.")
            if prerequisite in unmet_checks
            else _run_check(name, check)
        )
        if check_result.result in ("failed", "skipped"):
            unmet_checks.add(name)
        yield check_result


def _run_check(name: str, check: Callable[[], str | None]) -> CheckResult:
    try:
        return CheckResult(name, "ok", check() or "")
    except CheckWarning as warning:
        return CheckResult(name, "warning", str(warning))
    except Exception as error:
        if (message := error_messages.explain_error(error)) is None:
            raise
        return CheckResult(name, "failed", message)


def _check_console_tls() -> None:
    if settings.BOTPLATFORM_URL.startswith("http:"):
        raise CheckWarning("Logins and tokens are sent unencrypted. Add a TLS proxy, and make BOTPLATFORM_URL https.")


def _check_alert_urls() -> None:
    alert_delivery.check_destinations()
    if not settings.BOTPLATFORM_ALERT_URLS:
        raise CheckWarning("No alert destination is configured. Set BOTPLATFORM_ALERT_URLS.")


def _check_bots() -> str:
    startup_checks.require_valid_bots()
    if not registry.list_bots():
        raise CheckWarning("No bots were found. Run in the directory with bots.py, or set BOTPLATFORM_BOTS.")
    return format_truncated_list([bot.label for bot in registry.list_bots()])


def _check_disk_space() -> str:
    home = Path(settings.BOTPLATFORM_HOME)
    free_bytes = shutil.disk_usage(next(directory for directory in (home, *home.parents) if directory.exists())).free
    summary = f"{free_bytes / 1024**3:.1f} GiB free for {home}."
    if free_bytes < MIN_FREE_BYTES:
        raise BotplatformError(f"Only {summary} Free disk space, or reduce retention_days and run `botplatform purge`.")
    return summary


def _check_postgres() -> str:
    major_version = connection.get_database_version()[0]
    if major_version < MIN_POSTGRES_VERSION:
        raise BotplatformError(f"PostgreSQL {major_version} is too old. Upgrade it to {MIN_POSTGRES_VERSION} or later.")
    if _read_postgres_setting("transaction_read_only") == "on":
        raise BotplatformError("The database is read-only. Point DATABASE_URL at the primary.")
    startup_checks.require_suitable_database()
    return f"Version {major_version}."


def _check_durability() -> None:
    if problem := startup_checks.describe_unsafe_durability():
        raise BotplatformError(problem)
    if _read_postgres_setting("autovacuum") == "off":
        raise CheckWarning("The job table will bloat and dispatch will slow down. Set autovacuum to on.")


def _check_notifications() -> None:
    suggested_action = "so new jobs are found by polling. Set BOTPLATFORM_LISTEN_URL to the server's own address."
    try:
        with notifications.open_listen_connection() as listen_connection:
            if notifications.is_pooled(listen_connection):
                raise CheckWarning(f"The connection goes through a pooler, {suggested_action}")
    except psycopg.OperationalError:
        raise CheckWarning(f"Cannot open the LISTEN connection, {suggested_action}") from None


def _check_redis() -> None:
    startup_checks.require_redis()
    with kombu.Connection(settings.BOTPLATFORM_REDIS_URL, transport_options={"socket_timeout": 5}) as broker:
        try:
            eviction_policy = broker.default_channel.client.info("memory").get("maxmemory_policy")
        except redis.RedisError:
            eviction_policy = None
    if eviction_policy != "noeviction":
        raise CheckWarning(
            f"The eviction policy is {eviction_policy or 'unknown'}, and a job whose offer is evicted starts late. "
            "Set maxmemory-policy to noeviction."
        )


def _check_secrets() -> str:
    """Each stored secret can be decrypted, and each account has the secrets that its service's `auth` needs."""
    policies = policy.load_policies(enabled=True)
    decrypted_count = 0
    for account_policy in policies:
        try:
            decrypted_count += len(account_policy.secrets)
        except InvalidTag, ValueError:
            raise BotplatformError(
                f"A secret of {account_policy.account} is damaged. Set its secrets again with `botplatform secret set`."
            ) from None
    missing_names = [
        f"{account_policy.account} {name}"
        for account_policy in policies
        for name in sorted(
            get_required_secret_names(account_policy.account.service.auth) - account_policy.ciphertexts.keys()
        )
    ]
    if missing_names:
        raise BotplatformError(
            f"Missing: {format_truncated_list(missing_names)}. Run `botplatform secret set ACCOUNT NAME`."
        )
    return f"{decrypted_count:,} can be decrypted."


def _check_evidence() -> None:
    recent_files = Evidence.objects.filter(stored=True).order_by("-pk").values_list("store", "path")[:100]
    stores = {url: evidence_storage.get_store(url) for url in {url for url, _ in recent_files}}
    for url, path in recent_files:
        if isinstance(store := stores[url], DirectoryStore) and not store.exists(path):
            suggested_action = (
                "Mount the directory on every machine."
                if url
                else "Run `botplatform purge` on the machine that has them."
            )
            raise CheckWarning(
                f"Some evidence files are missing from {store.directory}, so this machine cannot show or delete them. "
                f"{suggested_action}"
            )
    overdue_files = purge.PURGED_EVIDENCE.filter(job__purged_at__lt=Now() - timedelta(minutes=5))
    if file_count := overdue_files.count():
        raise CheckWarning(
            f"Files of purged jobs not yet deleted: {file_count:,}. `botplatform purge` names the cause."
        )


def _check_dispatcher() -> None:
    if not get_dispatcher_status()["alive"]:
        raise BotplatformError("No dispatcher is running, so no job starts. Start `botplatform dispatcher`.")


def _check_queues() -> None:
    if unserved_queues := sorted(smoke_test.get_account_queues() - smoke_test.get_served_queues()):
        raise BotplatformError(
            f"No worker serves {format_truncated_list(unserved_queues)}. Start `botplatform worker --queue NAME`."
        )


def _check_bot_versions() -> None:
    if missing_names := [
        registry.format_label(usage.bot, usage.version)
        for usage in bot_versions.list_version_usage()
        if usage.unfinished and not usage.workers
    ]:
        raise BotplatformError(
            f"Jobs need {format_truncated_list(missing_names)}, which no worker has. "
            "Start one that does, or use `job retry --version`."
        )


def _check_pauses() -> None:
    if Platform.objects.get().paused:
        raise CheckWarning("Everything is paused. Run `botplatform resume --all` to resume.")
    if blocked := list(Account.objects.filter(blocked=True, enabled=True).select_related("service").order_by("name")):
        messages = [
            f"Account {account} is paused. {block_reasons.get_suggested_action(account)}"
            for account in blocked[:MAX_LISTED_NAMES]
        ]
        if unlisted_accounts := blocked[MAX_LISTED_NAMES:]:
            messages.append(f"`botplatform status` lists {len(unlisted_accounts):,} more.")
        raise CheckWarning(" ".join(messages))


def _read_postgres_setting(name: str) -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting(%s)", [name])
        return cursor.fetchone()[0]


# (name, function, name of the prerequisite check or "")
_CHECKS: list[tuple[str, Callable[[], str | None], str]] = [
    ("console", _check_console_tls, ""),
    ("alerts", _check_alert_urls, ""),
    ("bots", _check_bots, ""),
    ("disk", _check_disk_space, ""),
    ("redis", _check_redis, ""),
    ("postgresql", _check_postgres, ""),
    ("durability", _check_durability, "postgresql"),
    ("wake-ups", _check_notifications, "postgresql"),
    ("migrations", startup_checks.require_current_schema, "postgresql"),
    ("root key", keyring.load_keys, "migrations"),
    ("secrets", _check_secrets, "root key"),
    ("evidence", _check_evidence, "migrations"),
    ("pause", _check_pauses, "migrations"),
    ("dispatcher", _check_dispatcher, "migrations"),
    ("queues", _check_queues, "migrations"),
    ("versions", _check_bot_versions, "migrations"),
]
