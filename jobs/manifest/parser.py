"""Parses platform.toml, and runs the validation that needs no database."""

import json
import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from accounts.validation import field_validators
from accounts.validation.base import InvalidPolicyRow, PolicyFieldError, describe_unknown_key, validate_row
from accounts.validation.schemas import ScopeRow
from botplatform.sdk.errors import ConfigurationError
from botplatform.sdk.suggestions import find_closest_name
from jobs.manifest import account_groups
from jobs.manifest.resource_types import RESOURCE_TYPES, ResourceType

PLATFORM_TABLE = "platform"

_RESOURCE_TYPES_BY_TABLE = {resource_type.table: resource_type for resource_type in RESOURCE_TYPES}
_TABLES = [PLATFORM_TABLE, *_RESOURCE_TYPES_BY_TABLE, account_groups.GROUPS_TABLE]
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


class InvalidManifest(ConfigurationError):
    def __init__(self, source: str, errors: list[PolicyFieldError]) -> None:
        lines = [f"{source}: {_format_path(error.path)}: {error.message}" for error in errors]
        super().__init__("\n".join([*lines, "Nothing was applied."]))
        self.errors = errors


@dataclass
class Manifest:
    expansion: account_groups.GroupExpansion
    platform: ScopeRow | None = None
    rows: dict[ResourceType, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    # The valid keys of every row, including invalid rows, so that one error neither hides nor causes another.
    valid_keys: dict[ResourceType, dict[str, dict[str, Any]]] = field(default_factory=lambda: defaultdict(dict))
    errors: list[PolicyFieldError] = field(default_factory=list)


def read_manifest_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise ConfigurationError(
            f"Cannot read {path}: {error.strerror}. Pass the path of a platform.toml; `botplatform init` writes one."
        ) from None
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigurationError(f"{path}: line {line_number} is not UTF-8 text. Save the file as UTF-8.") from None


def parse_manifest(toml: str | dict[str, Any], source: str) -> Manifest:
    expansion = account_groups.expand_groups(_parse_toml(toml, source) if isinstance(toml, str) else toml)
    manifest = Manifest(expansion, errors=list(expansion.errors))
    for table, content in expansion.tables.items():
        known_table = table
        if table not in _TABLES:
            manifest.errors.append(PolicyFieldError((table,), describe_unknown_key(table, _TABLES)))
            known_table = find_closest_name(table, _TABLES) if isinstance(content, dict) else ""
        if known_table == PLATFORM_TABLE:
            try:
                manifest.platform = validate_row(ScopeRow, content)
            except InvalidPolicyRow as error:
                manifest.errors += [PolicyFieldError((table, *path), message) for path, message in error.errors]
        elif known_table and not isinstance(content, dict):
            manifest.errors.append(PolicyFieldError((table,), _describe_table_syntax(table)))
        elif known_table in _RESOURCE_TYPES_BY_TABLE:
            for name, keys in content.items():
                errors = _add_row(manifest, _RESOURCE_TYPES_BY_TABLE[known_table], name, keys)
                manifest.errors += [PolicyFieldError((table, name, *path), message) for path, message in errors]
    return manifest


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise ConfigurationError(f"{source} is not valid TOML: {cause}. Nothing was applied.")


def _add_row(manifest: Manifest, resource_type: ResourceType, name: str, keys: object) -> list[PolicyFieldError]:
    if not isinstance(keys, dict):
        return [PolicyFieldError((), _describe_table_syntax(resource_type.table))]
    errors = []
    try:
        field_validators.validate_name(name)
    except ValueError as error:
        errors.append(PolicyFieldError((), str(error)))
    try:
        manifest.rows[resource_type][name] = validate_row(resource_type.schema, keys)
    except InvalidPolicyRow as error:
        errors += error.errors
    invalid_keys = {error.path[0] for error in errors if error.path}
    manifest.valid_keys[resource_type][name] = {key: value for key, value in keys.items() if key not in invalid_keys}
    return errors


def _describe_table_syntax(table: str) -> str:
    return f"must be written as one table for each name, as in [{table}.NAME], with the keys under it."


def _format_path(path: tuple[str, ...]) -> str:
    parts = [part if _BARE_KEY.fullmatch(part) else json.dumps(part) for part in path]
    depth = 1 if find_closest_name(path[0], _TABLES) == PLATFORM_TABLE else 2
    return f"[{'.'.join(parts[:depth])}] {'.'.join(parts[depth:])}".rstrip()
