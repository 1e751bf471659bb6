"""The keys of each kind of row, with their defaults."""

import re
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator

from accounts.models import SHARED_QUEUE
from accounts.validation import field_validators
from accounts.validation.auth_schemas import AuthSettings
from accounts.validation.base import PolicyRow
from botplatform.sdk.suggestions import format_suggestion

_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class ScopeRow(PolicyRow):
    """The platform, or a customer."""

    concurrency: field_validators.PositiveInteger | None = None


class BreakerSettings(PolicyRow):
    failures: field_validators.PositiveInteger = 5
    cooldown: field_validators.CooldownSeconds = 30.0


class ServiceRow(ScopeRow):
    base_url: field_validators.BaseUrl = ""
    auth: AuthSettings = Field(default_factory=AuthSettings)
    allowed_hosts: list[field_validators.HostPattern] = []
    idempotency_header: field_validators.OptionalHeaderName = ""
    rate: field_validators.RateList = []
    breaker: BreakerSettings = Field(default_factory=BreakerSettings)

    def to_field_values(self) -> dict[str, Any]:
        columns = super().to_field_values()
        del columns["breaker"]
        return columns | {
            "auth": self.auth.model_dump(exclude_none=True),
            "breaker_failures": self.breaker.failures,
            "breaker_cooldown": self.breaker.cooldown,
        }


class SecretSource(PolicyRow):
    env: str

    @model_validator(mode="before")
    @classmethod
    def _reject_literal_secret(cls, source: object) -> object:
        if not isinstance(source, dict) or "value" in source:
            raise ValueError(
                'is a literal secret. Write { env = "VARIABLE" } and put the value in that environment variable, or '
                "leave it out and run `botplatform secret set`."
            )
        return source

    @field_validator("env")
    @classmethod
    def _validate_variable_name(cls, variable: str) -> str:
        if not _VARIABLE_NAME.fullmatch(variable):
            raise ValueError('must be the name of an environment variable, such as "ACME_SHOP_TOKEN", not its value.')
        return variable


class AccountRow(PolicyRow):
    customer: field_validators.NonEmptyText
    service: field_validators.NonEmptyText
    concurrency: field_validators.PositiveInteger | None = 1
    rate: field_validators.RateList = []
    queue: field_validators.QueueName = SHARED_QUEUE
    base_url: field_validators.BaseUrl = ""
    secrets: dict[field_validators.Identifier, SecretSource] = {}
    config: field_validators.JsonObject = {}

    def to_field_values(self) -> dict[str, Any]:
        return {key: value for key, value in self if key != "secrets"}


class AuthorizationRow(PolicyRow):
    accounts: list[field_validators.AllowlistEntry]
    bots: list[field_validators.Identifier]
    actions: list[field_validators.AllowlistEntry] = []
    fields: list[field_validators.AllowlistEntry] = []
    needs_approval: list[field_validators.AllowlistEntry] = []
    owner: field_validators.NonEmptyText
    purpose: field_validators.NonEmptyText
    retention_days: field_validators.RetentionDays = 30
    expires: field_validators.Expiry | None = None

    @field_validator("needs_approval")
    @classmethod
    def _require_listed_actions(cls, needs_approval: list[str], info: ValidationInfo) -> list[str]:
        # A mistyped entry would let the real action run with no approval.
        actions = info.data.get("actions", needs_approval)
        messages = [
            f"{action!r} is not in `actions`.{format_suggestion(action, actions)}"
            for action in needs_approval
            if action not in actions
        ]
        if messages:
            raise ValueError(" ".join(messages) + " List it there too, or remove it.")
        return needs_approval

    def to_field_values(self) -> dict[str, Any]:
        return super().to_field_values() | {"accounts": sorted(set(self.accounts))}
