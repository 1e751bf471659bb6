"""Changes to policy, and which of their values may be displayed or audited."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import httpx

from audit import keyring

ChangeAction = Literal["created", "updated", "enabled", "disabled"]

# They may hold personal data, or a credential that was entered by mistake.
_HIDDEN_FIELDS = frozenset({"config", "payload"})
# The trail cannot be erased, so it records only these fields' values.
_AUDITED_FIELDS = frozenset(
    {
        *("concurrency", "rate", "breaker_failures", "breaker_cooldown", "allowed_hosts", "idempotency_header"),
        *("customer", "service", "queue", "account", "bots", "actions", "fields", "needs_approval"),
        *("retention_days", "expires", "bot", "cron", "timezone", "overlap"),
    }
)


@dataclass(frozen=True)
class PolicyChange:
    action: ChangeAction
    kind: str
    name: str
    # Each field's old and new value. A secret has none.
    fields: dict[str, tuple[Any, Any]] = field(default_factory=dict, repr=False)

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.name}".rstrip()

    def get_display_diff(self) -> dict[str, dict[str, Any]]:
        return {
            name: {} if name in _HIDDEN_FIELDS else self._build_diff_entry(name, *values)
            for name, values in self.fields.items()
        }

    def get_audit_diff(self) -> dict[str, dict[str, Any]]:
        return {name: self._build_audit_entry(name, *values) for name, values in self.fields.items()}

    def _build_audit_entry(self, name: str, old: Any, new: Any) -> dict[str, Any]:
        if name in _AUDITED_FIELDS or name == "accounts":
            return self._build_diff_entry(name, old, new)
        if name == "base_url":
            return self._build_diff_entry(name, _get_url_origin(old), _get_url_origin(new))
        if name in ("owner", "purpose"):
            return {"digest": keyring.compute_digest(name, new).hex()}
        return {}

    def _build_diff_entry(self, name: str, old: Any, new: Any) -> dict[str, Any]:
        if name == "accounts":
            before, after = set(old or ()), set(new)
            return {"added": sorted(after - before), "removed": sorted(before - after)}
        old, new = (value.isoformat() if isinstance(value, datetime) else value for value in (old, new))
        return {"to": new} if self.action == "created" else {"from": old, "to": new}


@dataclass(frozen=True)
class ApplyReport:
    changes: list[PolicyChange]
    undeclared: list[str]
    warnings: list[str]
    dry_run: bool

    def as_json(self) -> dict[str, Any]:
        changes = [
            {"action": change.action, "kind": change.kind, "name": change.name, "fields": change.get_display_diff()}
            for change in self.changes
        ]
        return {"dry_run": self.dry_run, "changes": changes, "undeclared": self.undeclared, "notices": self.warnings}


def _get_url_origin(url: str | None) -> str:
    """Omits the path, which in a webhook URL contains the secret."""
    if not url:
        return ""
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"
