"""Chooses the version of a bot for a process that submits by name, and may have older code than the workers."""

import time
from dataclasses import replace
from functools import cache
from typing import Any

import structlog

from botplatform.sdk import registry
from botplatform.sdk.errors import PlatformUnavailable
from botplatform.sdk.registry import BotDefinition
from jobs.database import connection
from jobs.models import Worker

WORKER_CACHE_SECONDS = 1.0

# For each bot, the newest version of each serving worker, with what the worker advertises for it.
type DeployedVersions = dict[str, dict[int, dict[str, Any]]]

_deployed_versions_cache: tuple[float, DeployedVersions] = (
    float("-inf"),
    {},
)  # With the monotonic time at which they were read.


class OutdatedCode(PlatformUnavailable):
    """Only a process with newer code can validate the submission."""


def describe_submission(bot: BotDefinition) -> dict[str, Any]:
    """What a worker advertises so that a process without this version can submit to it."""
    return {"payload": _describe_payload(bot), "max_attempts": bot.max_attempts, "backoff": bot.backoff}


def find_newest_definition(name: str) -> BotDefinition:
    """This process's newest version of the bot, unless every serving worker that has the bot has a newer one.

    The result is for submitting only. Raises OutdatedCode if the workers' version has another payload schema:
    other fields, defaults, constraints or validators.
    """
    local = registry.get_bot(name)
    deployed = _get_deployed_versions().get(name)
    if not deployed or max(deployed) <= local.version:
        return local
    _warn_once(name, local.version, max(deployed))
    # The lowest, so that a rolling deploy counts once it is complete, and a rollback as soon as it begins.
    version = min(deployed)
    advertised = deployed[version]
    if version <= local.version:
        return local
    if advertised.get("payload") != _describe_payload(local):
        raise OutdatedCode(
            f"The workers have version {version} of bot {name}, with another payload type, and this process has only "
            f"version {local.version}. Restart `web` and `dispatcher` with the workers' code. Nothing was submitted."
        )
    return _build_newer_definition(local, version, advertised["max_attempts"], tuple(advertised["backoff"]))


def _describe_payload(bot: BotDefinition) -> list[Any]:
    return [repr(bot.payload_type), bot.schema_checksum]


@cache
def _build_newer_definition(
    local: BotDefinition, version: int, max_attempts: int, backoff: tuple[float, float]
) -> BotDefinition:
    return replace(local, version=version, code_version=local.version, max_attempts=max_attempts, backoff=backoff)


@cache
def _warn_once(name: str, loaded_version: int, worker_version: int) -> None:
    structlog.get_logger().warning(
        "outdated_code", bot=name, loaded_version=loaded_version, worker_version=worker_version
    )


def _get_deployed_versions() -> DeployedVersions:
    global _deployed_versions_cache
    if (now := time.monotonic()) - _deployed_versions_cache[0] >= WORKER_CACHE_SECONDS:
        _deployed_versions_cache = now, connection.run_with_reconnect(_load_deployed_versions)
    return _deployed_versions_cache[1]


def _load_deployed_versions() -> DeployedVersions:
    deployed: DeployedVersions = {}
    for bots in Worker.objects.filter_serving().values_list("bots", flat=True).distinct():
        for name, version in dict(sorted(map(registry.parse_label, bots))).items():
            deployed.setdefault(name, {})[version] = bots[registry.format_label(name, version)]
    return deployed
