"""Submits the jobs of schedules. A run, its job and next_run_at commit together, under the schedule's row lock."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import structlog
from cronsim import CronSimError
from django.db import connection, transaction
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Now

from audit import events, redaction
from botplatform.sdk import registry, serialization
from botplatform.sdk.errors import BotplatformError, ConfigurationError, DatabaseUnavailable, WrongState
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs import cron
from jobs.database.connection import is_outage, open_transaction
from jobs.lifecycle import enqueue
from jobs.models import Job, Schedule, ScheduleRun
from jobs.queries.newest_version import OutdatedCode, find_newest_definition

log = structlog.get_logger()
RunOutcome = ScheduleRun.Outcome

POLL_INTERVAL_SECONDS = 0.8  # Below one second, the shortest cron interval.
RUN_RETENTION_PERIOD = timedelta(days=90)
MAX_MISSED_RUN_COUNT = 10_000
# How long a dispatcher with outdated code leaves a run due, for a restarted one to fire, before it records a refusal.
REDEPLOY_TIMEOUT = timedelta(minutes=10)


def next_runs(schedule: Schedule, count: int = 5, after: datetime | None = None) -> list[datetime]:
    """Return the next `count` due times in the schedule's time zone, even if it is paused."""
    due_times = islice(_iterate_due_times(schedule, after or datetime.now(UTC)), count)
    return [due_time.astimezone(ZoneInfo(schedule.timezone)) for due_time in due_times]


def pause(schedule: Schedule, *, actor: str) -> bool:
    """Return False if it was already paused. Due times during the pause are recorded as skipped."""
    return _set_paused(schedule, True, actor)


def resume(schedule: Schedule, *, actor: str) -> bool:
    """Return False if it was not paused. Skipped runs are not caught up."""
    return _set_paused(schedule, False, actor)


def run_now(schedule: Schedule, *, actor: str) -> ScheduleRun:
    """Run once now, even if paused. The overlap rule and the authorization apply: check the run's `outcome`."""
    _load_bots()
    with open_transaction():
        schedule = _select_for_update().get(pk=schedule.pk)
        if not schedule.enabled:
            raise WrongState(f"Schedule {schedule} is disabled. Enable it first.")
        now = _get_database_time()
        run = _execute_run(ScheduleRun(schedule=schedule, due_at=now, fired_at=now, actor=actor))
        _record_schedule_event(schedule, actor, "schedule.run_now", outcome=run.outcome)
        return run


def fire_due_schedules(now: datetime | None = None) -> None:
    """Safe to run in any number of dispatchers. `now` overrides the database's clock."""
    cron_and_zone = Concat("cron", Value(" "), "timezone", output_field=TextField())
    is_due = Q(next_run_at__lte=now or Now()) | ~Q(planned_for=cron_and_zone)
    for pk in Schedule.objects.filter(is_due).order_by("next_run_at").values_list("pk", flat=True):
        _load_bots()
        try:
            with open_transaction():
                if schedule := _select_for_update(skip_locked=True).filter(is_due, pk=pk).first():
                    _advance_schedule(schedule, now or _get_database_time())
        except Exception as error:
            if _is_outage(error):
                raise
            log.error("schedule_failed", schedule=pk, error=type(error).__name__)


def delete_expired_runs() -> bool:
    expired_runs = ScheduleRun.objects.filter(fired_at__lt=Now() - RUN_RETENTION_PERIOD, may_overlap=False)
    return ScheduleRun.objects.filter(pk__in=expired_runs.values("pk")[:5000]).delete()[0] > 0


def _advance_schedule(schedule: Schedule, now: datetime) -> None:
    cron_and_zone = f"{schedule.cron} {schedule.timezone}"
    due_at = schedule.next_run_at
    if schedule.planned_for != cron_and_zone:
        # A new schedule starts at created_at, even if no dispatcher was running then. A changed one starts at `now`.
        due_at = _find_next_due_time(schedule, now if schedule.planned_for else schedule.created_at)
    if due_at and due_at <= now:
        if schedule.enabled and not schedule.runs.filter(due_at=due_at).exists():
            missed_times = takewhile(
                lambda due_time: due_time <= now, islice(_iterate_due_times(schedule, due_at), MAX_MISSED_RUN_COUNT)
            )
            run = ScheduleRun(schedule=schedule, due_at=due_at, fired_at=now, actor=f"schedule:{schedule}")
            run.missed = len(list(missed_times))
            _execute_run(run, "The schedule is paused." if schedule.paused else "")
        due_at = _find_next_due_time(schedule, now)
    Schedule.objects.filter(pk=schedule.pk).update(next_run_at=due_at, planned_for=cron_and_zone)


def _execute_run(run: ScheduleRun, skip_reason: str = "") -> ScheduleRun:
    schedule = run.schedule
    open_runs = schedule.runs.filter(may_overlap=True)
    job_states = dict(
        Job.objects.filter(pk__in=list(open_runs.values_list("job", flat=True))).values_list("pk", "state")
    )
    unfinished_states = {job_id: state for job_id, state in job_states.items() if state not in TERMINAL_STATES}
    active_ids = [job_id for job_id, state in unfinished_states.items() if state != State.REVIEW]
    if active_ids and schedule.overlap == Schedule.Overlap.SKIP:
        skip_reason = (
            skip_reason or f"Job {active_ids[0]} of an earlier run is still {unfinished_states[active_ids[0]]}."
        )
    if skip_reason:
        run.outcome, run.detail = RunOutcome.SKIPPED, skip_reason
    else:
        _submit_job(run)
    if run.may_overlap:
        open_runs.exclude(job__in=list(unfinished_states)).update(may_overlap=False)
    run.save()
    fields = {"schedule": schedule.name, "outcome": str(run.outcome), "job": run.job_id and str(run.job_id)}
    (log.warning if run.outcome == RunOutcome.REFUSED else log.info)("schedule_fired", **fields)
    return run


def _submit_job(run: ScheduleRun) -> None:
    schedule = run.schedule
    key = f"schedule/{schedule}/{run.due_at.astimezone(UTC).isoformat()}"
    request = {"payload": schedule.payload, "account": schedule.account.name, "key": key}
    try:
        with transaction.atomic():
            (job,) = enqueue.enqueue_jobs(find_newest_definition(schedule.bot), [request], run.actor)
    except Exception as error:
        if _is_outage(error) or (isinstance(error, OutdatedCode) and run.fired_at - run.due_at < REDEPLOY_TIMEOUT):
            raise
        message = str(error) if isinstance(error, BotplatformError) else f"Submitting it raised {type(error).__name__}."
        run.outcome = RunOutcome.REFUSED
        run.detail = serialization.to_storable_text(redaction.scrub_text(message), 2000)
        _record_schedule_event(schedule, run.actor, "schedule.refused", error=type(error).__name__)
    else:
        run.outcome, run.job_id, run.may_overlap = RunOutcome.SUBMITTED, UUID(job.id), True


def _set_paused(schedule: Schedule, paused: bool, actor: str) -> bool:
    with open_transaction():
        locked_schedule = _select_for_update().get(pk=schedule.pk)
        has_changed = locked_schedule.paused != paused
        if has_changed:
            if locked_schedule.paused:  # With no dispatcher running, times inside the pause are still due.
                _advance_schedule(locked_schedule, _get_database_time())
            Schedule.objects.filter(pk=locked_schedule.pk).update(paused=paused)
            _record_schedule_event(locked_schedule, actor, "schedule.paused" if paused else "schedule.resumed")
    schedule.refresh_from_db()
    return has_changed


def _iterate_due_times(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    return cron.iterate_times(schedule.cron, ZoneInfo(schedule.timezone), after)


def _find_next_due_time(schedule: Schedule, after: datetime) -> datetime | None:
    try:
        return next(_iterate_due_times(schedule, after), None)
    except CronSimError, ValueError, LookupError:  # Stored without the validation of `apply` or the admin.
        log.error("schedule_unreadable", schedule=schedule.name)
        return None


def _load_bots() -> None:
    """Call outside a transaction, whose timeout a slow import could exceed. An error later causes a refused run."""
    with suppress(ConfigurationError):
        registry.discover_bots()


def _select_for_update(skip_locked: bool = False) -> QuerySet[Schedule]:
    return Schedule.objects.select_for_update(no_key=True, skip_locked=skip_locked)


def _get_database_time() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]


def _is_outage(error: Exception) -> bool:
    return isinstance(error, DatabaseUnavailable) or is_outage(error)


def _record_schedule_event(schedule: Schedule, actor: str, action: str, **data: Any) -> None:
    events.record_event(actor, action, subject=f"schedule {schedule}", customer_id=schedule.account.customer_id, **data)
