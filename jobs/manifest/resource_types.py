"""The tables of platform.toml that hold named rows."""

from dataclasses import dataclass, field
from typing import Any

from accounts.models import Account, Authorization, Customer, Service
from accounts.validation.base import PolicyRow
from accounts.validation.schemas import AccountRow, AuthorizationRow, ScopeRow, ServiceRow
from jobs.manifest.schedule_schema import ScheduleRow
from jobs.models import Schedule


@dataclass(frozen=True, eq=False)
class ResourceType:
    name: str
    model: Any
    schema: type[PolicyRow]
    references: dict[str, ResourceType] = field(default_factory=dict)

    @property
    def table(self) -> str:
        return self.name + "s"


CUSTOMER = ResourceType("customer", Customer, ScopeRow)
SERVICE = ResourceType("service", Service, ServiceRow)
ACCOUNT = ResourceType("account", Account, AccountRow, {"customer": CUSTOMER, "service": SERVICE})
AUTHORIZATION = ResourceType("authorization", Authorization, AuthorizationRow, {"accounts": ACCOUNT})
SCHEDULE = ResourceType("schedule", Schedule, ScheduleRow, {"account": ACCOUNT})

# In dependency order: each refers only to earlier ones.
RESOURCE_TYPES = (CUSTOMER, SERVICE, ACCOUNT, AUTHORIZATION, SCHEDULE)
