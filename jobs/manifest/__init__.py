"""Applies platform.toml in one transaction."""

from pathlib import Path
from typing import Any

from django.db import transaction

from accounts import policy_version
from accounts.policy_changes import ApplyReport, PolicyChange
from jobs.manifest import apply, current_state, diff, parser, validation, warnings
from jobs.manifest.parser import InvalidManifest

__all__ = ["ApplyReport", "InvalidManifest", "PolicyChange", "apply_file", "apply_text"]


def apply_file(path: Path, *, actor: str, prune: bool = False, dry_run: bool = False) -> ApplyReport:
    return apply_text(parser.read_manifest_text(path), actor=actor, prune=prune, dry_run=dry_run, source=str(path))


def apply_text(
    toml: str | dict[str, Any], *, actor: str, prune: bool = False, dry_run: bool = False, source: str = "platform.toml"
) -> ApplyReport:
    """Apply TOML text, or the dict that it would parse to. Raises InvalidManifest, which lists every error."""
    manifest = parser.parse_manifest(toml, source)
    # Importing the bots may be slow, so it is done before taking the policy lock.
    bot_warnings = warnings.find_bot_warnings(manifest)
    with transaction.atomic():
        if not dry_run:
            policy_version.lock_policy()
        state = current_state.load_current_state()
        if errors := [*manifest.errors, *validation.find_errors(manifest, state, prune)]:
            raise InvalidManifest(source, manifest.expansion.map_errors_to_source(errors))
        changes = diff.compute_changes(manifest, state, prune)
        undeclared = [] if prune else diff.find_undeclared_resources(manifest, state)
        report = ApplyReport(
            changes=changes,
            undeclared=[f"{resource_type.name} {name}" for resource_type, name in undeclared],
            warnings=[*bot_warnings, *warnings.find_resource_warnings(manifest, state, changes, prune)],
            dry_run=dry_run,
        )
        if changes and not dry_run:
            apply.apply_changes(changes, manifest, state, actor)
    return report
