"""Compares the fake service's ledger with the job history. Each check yields one message per violation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast, Concat

from accounts import rates
from audit import verification
from audit.models import Event
from botplatform.sdk.states import TERMINAL_STATES, State
from chaos import constants
from chaos.fake_service import Call
from chaos.faults import Freeze
from chaos.job_history import Execution, JobHistory
from chaos.workload import REVOKED_ACCOUNT

# The maximum delay between a request's last lease check and its arrival at the fake service, on a busy machine.
MAX_TRANSIT_SECONDS = 0.5
MAX_REVIEW_RATIO = 0.01


@dataclass
class RunData:
    manifest: dict[str, Any]
    accepted_ids: set[str]
    histories: dict[str, JobHistory]
    calls: list[Call]
    cancelled_ids: set[str] = field(default_factory=set)
    revoked_at: float = float("inf")
    freezes: list[Freeze] = field(default_factory=list)
    starved_job_count: int = 0  # Other accounts' jobs that stayed unfinished while one account was blocked.
    last_event_id: int = 0  # The newest event when the last job ended. A later alert event may not be sealed yet.
    log_paths: list[Path] = field(default_factory=list)

    @cached_property
    def sends(self) -> list[Call]:
        return [call for call in self.calls if call.path == "/orders"]

    @cached_property
    def late_sends(self) -> set[Call]:
        """Sends by a process that was frozen after its intent, applied after `timeout + settle` had elapsed."""
        return {
            call
            for call in self.sends
            if (execution := self.get_execution(call))
            and (intent_at := execution.intent_at)
            and call.applied_at > intent_at + constants.SEND_TIMEOUT_SECONDS + constants.SETTLE_SECONDS
            and self.was_frozen(call, since=intent_at, until=intent_at + constants.SEND_TIMEOUT_SECONDS)
        }

    @cached_property
    def orders(self) -> dict[str, list[Call]]:
        """The sends that created an order, by job id. Includes late sends."""
        orders_by_job = defaultdict(list)
        for call in self.sends:
            if call.order_id:
                orders_by_job[call.job_id].append(call)
        return dict(orders_by_job)

    @cached_property
    def reconciling_jobs(self) -> list[JobHistory]:
        """The jobs that can reconcile an uncertain effect, and were neither cancelled nor revoked."""
        jobs = (job for job in self.histories.values() if not job.bot.startswith("blind"))
        return [job for job in jobs if job.id not in self.cancelled_ids and job.account != REVOKED_ACCOUNT]

    def get_execution(self, call: Call) -> Execution | None:
        history = self.histories.get(call.job_id)
        return history.executions.get(call.execution_number) if history else None

    def was_frozen(self, call: Call, since: float, until: float) -> bool:
        return any(
            name == call.sender and started_at < until and ended_at > since
            for name, started_at, ended_at in self.freezes
        )

    def is_call_after_freeze(self, call: Call) -> bool:
        return self.was_frozen(call, since=call.arrived_at - MAX_TRANSIT_SECONDS, until=call.arrived_at)


def check_lost_jobs(run: RunData) -> Iterator[str]:
    for job_id in run.accepted_ids - run.histories.keys():
        yield f"Job {job_id} was accepted but has no row."
    for job_id in run.histories.keys() - run.accepted_ids:
        yield f"Job {job_id} exists, and no submission returned it."
    for job in run.histories.values():
        if job.state == State.SUCCEEDED and job.result not in [call.order_id for call in run.orders.get(job.id, ())]:
            yield f"Job {job.id} succeeded with order {job.result}, which the ledger does not show for this job."
        if job.state == State.CANCELLED and job.id not in run.cancelled_ids:
            yield f"Job {job.id} is cancelled, but no cancellation was requested."
        if job.state == State.FAILED and job.account != REVOKED_ACCOUNT:
            yield f"Job {job.id} failed ({job.reason}), but its authorization was not revoked."


def check_stuck_jobs(run: RunData) -> Iterator[str]:
    for job in run.histories.values():
        if job.state not in (*TERMINAL_STATES, State.REVIEW):
            yield f"Job {job.id} is still {job.state} ({job.reason or 'no reason'})."


def check_repeated_orders(run: RunData) -> Iterator[str]:
    for job_id, orders in run.orders.items():
        if len(orders) > 1 and len(on_time_sends := set(orders) - run.late_sends) > 1:
            execution_numbers = sorted(call.execution_number for call in on_time_sends)
            yield f"Job {job_id} created {len(on_time_sends)} orders, in executions {execution_numbers}."


def check_effect_statuses(run: RunData) -> Iterator[str]:
    for job in run.histories.values():
        orders = run.orders.get(job.id, [])
        if job.effect_status == "uncertain" and job.state in TERMINAL_STATES:
            yield f"Job {job.id} is {job.state}, but its effect is uncertain."
        if job.effect_status == "confirmed" and not orders:
            yield f"Job {job.id} has a confirmed order that is not in the ledger."
        if job.effect_status not in ("confirmed", "uncertain") and set(orders) - run.late_sends:
            yield f"Job {job.id} created an order, but its effect status is {job.effect_status or 'missing'}."
    for call in run.sends:
        execution = run.get_execution(call)
        if not execution or not execution.intent_at or execution.intent_at > call.arrived_at:
            yield f"Execution {call.execution_number} of job {call.job_id} sent before its intent was recorded."
        elif (
            call.arrived_at > execution.intent_at + constants.SEND_TIMEOUT_SECONDS + constants.SETTLE_SECONDS
            and not run.was_frozen(
                call, since=execution.intent_at, until=execution.intent_at + constants.SEND_TIMEOUT_SECONDS
            )
        ):
            yield f"Execution {call.execution_number} of job {call.job_id} sent after timeout + settle elapsed."


def check_review_ratio(run: RunData) -> Iterator[str]:
    reasons = Counter(job.reason for job in run.reconciling_jobs if job.state == State.REVIEW)
    if reasons and reasons.total() >= len(run.reconciling_jobs) * MAX_REVIEW_RATIO:
        yield f"Of {len(run.reconciling_jobs)} jobs that can reconcile, these are in review: {dict(reasons)}."


def check_fencing(run: RunData) -> Iterator[str]:
    for job in run.histories.values():
        lease_holder = None
        for event in job.audit_events:
            if event.new_state == State.RUNNING:
                lease_holder = event.actor
                continue
            if event.actor.startswith("worker:") and event.actor != lease_holder:
                yield f"{event.actor} wrote {event.action} for job {job.id} without its lease."
            if event.new_state:
                lease_holder = None
        for execution_number, saved_at in job.steps:
            if execution_number not in job.executions or saved_at > job.executions[execution_number].ended_at:
                yield f"Execution {execution_number} of job {job.id} saved a step without its lease."
    for call in run.calls:
        execution = run.get_execution(call)
        is_after_lease = execution and call.arrived_at > execution.ended_at + MAX_TRANSIT_SECONDS
        # A worker that was frozen while it held the lease may already have passed its last lease check.
        if is_after_lease and not run.was_frozen(call, since=execution.started_at, until=execution.ended_at):
            yield f"Execution {call.execution_number} of job {call.job_id} called {call.path} without its lease."


def check_limits(run: RunData) -> Iterator[str]:
    executions = [
        (job.account, execution.started_at, execution.ended_at)
        for job in run.histories.values()
        for execution in job.executions.values()
    ]
    yield from _check_concurrency(run.manifest, "jobs were running", executions)
    on_time_sends = [call for call in run.sends if call.order_id and call not in run.late_sends]
    intervals = [(call.account, call.arrived_at, call.applied_at) for call in on_time_sends]
    yield from _check_concurrency(run.manifest, "orders were being applied", intervals)

    for name, service in run.manifest["services"].items():
        if "rate" in service:
            rate = rates.parse_rate(service["rate"])
            calls = [call for call in run.calls if run.manifest["accounts"][call.account]["service"] == name]
            times = sorted(call.arrived_at for call in calls if not run.is_call_after_freeze(call))
            for first, last in zip(times, times[rate.call_count :], strict=False):
                if last - first < rate.period_seconds - MAX_TRANSIT_SECONDS:
                    yield f"Service {name} exceeded {service['rate']} by one call within {last - first:.2f} s."
    if run.starved_job_count:
        yield f"{run.starved_job_count} jobs of other accounts did not end while one account was blocked."


def _check_concurrency(
    manifest: dict[str, Any], description: str, intervals: Iterable[tuple[str, float, float]]
) -> Iterator[str]:
    scopes = {
        name: [
            ("the platform", manifest["platform"]["concurrency"]),
            (account["customer"], manifest["customers"][account["customer"]]["concurrency"]),
            (f"service {account['service']}", manifest["services"][account["service"]]["concurrency"]),
            (f"account {name}", account["concurrency"]),
        ]
        for name, account in manifest["accounts"].items()
    }
    edges = sorted(
        edge
        for account, started_at, ended_at in intervals
        for edge in ((started_at, 1, account), (ended_at, -1, account))
    )
    in_use: Counter[str] = Counter()
    for timestamp, change, account in edges:
        for scope, limit in scopes[account]:
            in_use[scope] += change
            if change > 0 and in_use[scope] > limit:
                yield f"At {timestamp:.3f}, {in_use[scope]} {description} for {scope}; the limit is {limit}."


def check_authorization(run: RunData) -> Iterator[str]:
    for call in run.sends:
        execution = run.get_execution(call) if call.account == REVOKED_ACCOUNT else None
        if execution and max(execution.started_at, (execution.intent_at or 0) - MAX_TRANSIT_SECONDS) > run.revoked_at:
            yield f"Job {call.job_id} ordered after its authorization was revoked."


def check_audit_coverage(run: RunData) -> Iterator[str]:
    for job in run.histories.values():
        state = None
        for event in job.audit_events:
            if event.action == "job.submitted":
                state = State.QUEUED.value
            elif event.new_state:
                may_start = state in (State.QUEUED, State.WAITING, State.RETRYABLE)
                if not (may_start if event.new_state == State.RUNNING else event.data["from"] == state):
                    yield f"The audit trail of job {job.id} has a gap between {state} and {event.action} {event.data}."
                state = event.new_state
        if state != job.state:
            yield f"Job {job.id} is {job.state}, but its audit trail ends at {state}."
        if not job.execution_count == len(job.executions) == job.attempt_row_count + (job.state == State.RUNNING):
            yield (
                f"Job {job.id} has execution_count={job.execution_count}, "
                f"{len(job.executions)} executions in its audit trail and {job.attempt_row_count} attempt rows."
            )


def check_audit_chain(run: RunData) -> Iterator[str]:
    verification_result = verification.verify_audit_trail()
    if verification_result.fault:
        yield str(verification_result.fault)
    elif (unsealed_count := Event.objects.filter(id__lte=run.last_event_id).count() - verification_result.events) > 0:
        yield f"{unsealed_count} events were never sealed."


def check_leaks(run: RunData) -> Iterator[str]:
    """The proxies' logs contain any canary that was sent to Redis."""
    for log_path in run.log_paths:
        with log_path.open(errors="replace") as lines:
            yield from (f"{log_path.name}: {line.strip()[:300]}" for line in lines if constants.CANARY in line)
    full_text = Concat("actor", "action", "subject", Cast("data", TextField()))
    for event in Event.objects.alias(full_text=full_text).filter(full_text__contains=constants.CANARY):
        yield f"Audit event {event.pk}: {event} {event.data}"


# The keys appear in the report and in docs/chaos.md.
CHECKS: dict[str, Callable[[RunData], Iterator[str]]] = {
    "lost": check_lost_jobs,
    "stuck": check_stuck_jobs,
    "repeated": check_repeated_orders,
    "doubt_hidden": check_effect_statuses,
    "too_many_for_a_person": check_review_ratio,
    "unfenced": check_fencing,
    "limit_exceeded": check_limits,
    "unauthorized": check_authorization,
    "unaudited": check_audit_coverage,
    "trail_broken": check_audit_chain,
    "leaked": check_leaks,
}


def run_checks(run: RunData) -> dict[str, list[str]]:
    return {name: list(check(run)) for name, check in CHECKS.items()}
