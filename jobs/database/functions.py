"""Typed wrappers for the PostgreSQL functions in jobs/sql, whose files document their locking and parameters.

Each runs on this thread's connection. jobs.execution.batch_writer calls jobs_write_batch itself. jobs_claim and
jobs_list_unprocessed_ranges are called only by other SQL functions.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, TypedDict

import orjson
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Func, TextField

from audit import event_mac
from audit.models import MAC_KEY_SETTING
from botplatform.sdk import registry
from jobs.database import libpq

# These insert audit events, and so need the MAC key.
_AUDITED_FUNCTIONS = frozenset(
    {
        "jobs_submit",
        "jobs_write_batch",
        "jobs_apply_transitions",
        "jobs_purge",
        "jobs_detect_restore",
        "jobs_begin_restore",
    }
)


# Submission and state


class SubmissionResult(NamedTuple):
    sequence_number: int
    duplicates: dict[str, tuple[str, bool]]  # Submitted job id: (existing job id, whether the payloads match).


class JobStatus(NamedTuple):
    state: str
    reason: str
    detail: str
    is_purged: bool
    ready_account_id: int | None  # Set only while the job is ready, and so waits only for capacity.
    is_offered: bool
    result: str | None  # JSON text.
    result_metadata: str


def submit_jobs(
    checked_policy_version: str, actor: str, sequence_number: int | None, rows: Sequence[Mapping[str, object]]
) -> SubmissionResult | None:
    """Return None, and write nothing, if `checked_policy_version` is stale."""
    result = call_function("jobs_submit", checked_policy_version, actor, sequence_number, list(rows))
    return None if result is None else SubmissionResult(**result)


def read_job_status(job_id: str) -> JobStatus | None:
    result = call_function("jobs_read", job_id)
    return None if result is None else JobStatus(**result)


def apply_transitions(actor: str, rows: Sequence[Mapping[str, object]]) -> dict[str, tuple[str, str]]:
    """Return {job id: (state, reason)}. This transaction must have locked the jobs."""
    return call_function("jobs_apply_transitions", actor, list(rows))


def build_skip_reason_expression() -> Func:
    """jobs_find_skip_reason, for a queryset of jobs."""
    return Func("pk", "state", function="jobs_find_skip_reason", output_field=TextField())


def send_notifications(notifications: list[tuple[str, str]]) -> None:
    """Each notification is (channel, payload)."""
    call_function_blocking("jobs_notify", notifications)


# Dispatch


class Offer(NamedTuple):
    job_id: str
    token: str
    number: int  # Increases each time that the job is published.
    account_id: int
    bot: str
    version: int
    lost_leases: int
    attempts_left: int
    is_retry: bool

    @property
    def bot_label(self) -> str:
        return registry.format_label(self.bot, self.version)


def offer_jobs(job_counts: dict[int, int], slot_holder_ids: list[str], republish_delay_seconds: float) -> list[Offer]:
    """`job_counts` is the maximum number of jobs to offer, by account id."""
    counts = {str(account_id): count for account_id, count in job_counts.items()}
    return list(map(Offer._make, call_function("jobs_offer", counts, slot_holder_ids, republish_delay_seconds)))


def republish_offers(max_delay_seconds: float) -> list[Offer]:
    """Extend the offers that expired unclaimed, and return them for the caller to publish."""
    return list(map(Offer._make, call_function("jobs_republish_offers", max_delay_seconds)))


def withdraw_offers(delay_seconds_by_job_id: dict[str, float]) -> None:
    call_function("jobs_withdraw_offers", delay_seconds_by_job_id)


def list_ready_accounts(id_ranges: list[tuple[int, int | None]]) -> list[int]:
    """The bounds of `id_ranges` are exclusive."""
    return call_function("jobs_list_ready_accounts", id_ranges)


# Limits


class SlotUsage(NamedTuple):
    """Timestamps are Unix times on the database's clock."""

    now: float
    policy_version: str
    # (account id, worker if running, slot count, offer count, ids of ready jobs that still hold a slot)
    slots: list[tuple[int, str | None, int, int, list[str] | None]]
    throttle_reasons: dict[str, str]  # By scope.
    breakers: list[tuple[str, float | None, float]]  # (breaker key, probe_at, closed_at if probe_at is None)


class Reservation(NamedTuple):
    """If `is_reserved`, send after `wait_seconds`. Otherwise `scope` has no capacity for at least that long."""

    is_reserved: bool
    wait_seconds: float
    scope: str  # Empty if only quotas apply, and none is exhausted.
    is_quota: bool  # A quota of `scope` is exhausted, as opposed to its rate limit.


def get_slot_usage(reservation_horizon_seconds: float) -> SlotUsage:
    return SlotUsage(**call_function("jobs_get_slot_usage", reservation_horizon_seconds))


def list_blocked_scopes() -> dict[str, str]:
    """Return {scope or breaker key: reason}."""
    return call_function_blocking("jobs_list_blocked_scopes")


def reserve_calls(
    job_id: str,
    lease_id: str,
    limits: Sequence[Mapping[str, object]],
    call_count: int,
    quota_call_count: int,
    max_wait_seconds: float,
    should_reserve: bool,
) -> Reservation | None:
    """Return None if the lease is lost."""
    arguments = (job_id, lease_id, list(limits), call_count, quota_call_count, max_wait_seconds, should_reserve)
    result = call_function_blocking("jobs_reserve_calls", *arguments)
    return None if result is None else Reservation(**result)


# Statistics


class ReadyJobAge(NamedTuple):
    account_id: int
    bot: str
    age_seconds: float
    is_offered: bool


class QueueAgeSample(TypedDict):
    account: int
    bot: str
    age: float


def list_oldest_ready() -> list[ReadyJobAge]:
    return list(map(ReadyJobAge._make, call_function("jobs_list_oldest_ready")))


def sample_queue_age(samples: list[QueueAgeSample]) -> None:
    call_function("jobs_sample_queue_age", samples)


def aggregate_events(batch_size: int) -> int:
    """Return the number of events processed. Call it outside a transaction."""
    return call_function("jobs_aggregate_events", batch_size)


def count_unprocessed_events(max_count: int) -> int:
    return call_function("jobs_count_unprocessed_events", max_count)


def coarsen_activity(since: datetime) -> None:
    call_function("jobs_coarsen_activity", since)


# Retention


class LockedJobs(NamedTuple):
    job_ids: list[str]
    last_ended_at: str | None  # ISO 8601; the `since` of the next batch.


def lock_ended_jobs(
    authorization_id: int, customer_id: int | None, since: str | None, until: datetime, max_count: int
) -> LockedJobs:
    """If `since` is None, there is no lower bound."""
    return LockedJobs(
        **call_function("jobs_lock_ended", authorization_id, customer_id, since or "-infinity", until, max_count)
    )


def purge_jobs(actor: str, audit_action: str, audit_data: dict[str, str], job_ids: list[str]) -> int:
    """Return the number of jobs purged. This transaction must have locked them."""
    return call_function("jobs_purge", actor, audit_action, audit_data, job_ids)


# Database restores


def detect_restore(*, is_acknowledged: bool = False) -> None:
    call_function("jobs_detect_restore", is_acknowledged)


def begin_restore(actor: str, lost_since: datetime) -> int:
    """Record a restore that an operator reported. Return the number of jobs marked."""
    return call_function("jobs_begin_restore", actor, lost_since, "")


def mark_restored_jobs() -> int:
    """Mark every job that the open restore affects. Return the number of jobs marked."""
    return call_function("jobs_mark_restored", None)


# Untyped calls


def call_function(function: str, *arguments: Any) -> Any:
    """Call a function that returns JSON. Lists and dicts are passed as JSON."""
    return _call_function(libpq.fetch_value, function, arguments)


def call_function_blocking(function: str, *arguments: Any) -> Any:
    """`call_function` for the platform's own threads. It releases the GIL only once, but no signal interrupts it."""
    return _call_function(libpq.fetch_value_blocking, function, arguments)


def _call_function(fetch_value: Callable[..., bytes | None], function: str, arguments: tuple[Any, ...]) -> Any:
    wrapper = connections[DEFAULT_DB_ALIAS]
    wrapper.ensure_connection()
    wrapper.validate_no_broken_transaction()
    if function in _AUDITED_FUNCTIONS:
        arguments += (event_mac.get_mac_key(),)
    with wrapper.wrap_database_errors:
        if not wrapper.autocommit:
            libpq.ensure_transaction(wrapper.connection)
        value = fetch_value(
            wrapper.connection, _build_statement(function, len(arguments)), list(map(_encode_argument, arguments))
        )
    return orjson.loads(value) if value else None


@cache
def _build_statement(function: str, argument_count: int) -> bytes:
    parameters = [f"${index + 1}" for index in range(argument_count)]
    mac_key_clause = (
        f" FROM set_config('{MAC_KEY_SETTING}', {parameters.pop()}, true)" if function in _AUDITED_FUNCTIONS else ""
    )
    return f"SELECT {function}({', '.join(parameters)}){mac_key_clause}".encode()


def _encode_argument(argument: Any) -> bytes | None:
    if argument is None:
        return None
    return orjson.dumps(argument) if isinstance(argument, list | dict) else str(argument).encode()
