"""The test kit's options and results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypedDict, get_args

import httpx

from botplatform.sdk.job_handle import Job, JobSnapshot

CrashPoint = Literal["before_send", "after_send", "after_confirm"]
CRASH_POINTS: tuple[CrashPoint, ...] = get_args(CrashPoint)


class AccountOptions(TypedDict, total=False):
    transport: httpx.BaseTransport
    base_url: str
    service: Mapping[str, Any]
    secrets: Mapping[str, str]
    config: Mapping[str, Any]


class RunOptions(AccountOptions, total=False):
    account: str
    platform: str | PathLike[str]
    accounts: Mapping[str, AccountOptions]
    state: Mapping[str, Any]
    signals: Mapping[str, Any]
    other_accounts: list[str]


@dataclass
class EffectRecord:
    """What the kit recorded of one effect, over all attempts."""

    name: str
    can_reconcile: bool
    is_idempotent: bool
    sends: int = 0  # Calls of `send` that returned.
    returned: object = None  # What the last of them returned.
    is_confirmed: bool = False
    answers: list[object] = field(default_factory=list)  # What `reconcile` returned or raised.


@dataclass(frozen=True)
class Run[R]:
    """A job that has ended, or that cannot continue without a person."""

    state: str
    reason: str
    detail: str
    attempts: int
    cost: Decimal
    errors: list[str]
    effects: list[EffectRecord]
    evidence: dict[str, bytes] = field(repr=False)
    account_state: dict[str, Any] = field(repr=False)
    _job: Job[R] = field(repr=False)
    _snapshot: JobSnapshot = field(repr=False)

    @property
    def result(self) -> R:
        """As `job.get()`: it raises unless the job succeeded."""
        try:
            return self._job._unwrap_result(self._snapshot)
        except Exception as error:
            for trace in self.errors[-1:]:
                error.add_note(f"The bot's last error:\n{trace}")
            raise
