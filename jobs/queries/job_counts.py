"""Job counts by state, aggregated incrementally from audit events into StateCount."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db import DatabaseError, connection
from django.db.models import Count, Max, Sum

from botplatform.sdk.states import PENDING_STATES, State
from jobs.database import functions
from jobs.models import Job, StateCount
from jobs.queries.report_filter import ReportFilter

EVENT_BATCH_SIZE = 5000


def aggregate_events() -> int:
    """Aggregate up to EVENT_BATCH_SIZE new events, and return their number."""
    return functions.aggregate_events(EVENT_BATCH_SIZE)


def refresh_counts() -> bool:
    """Aggregate a backlog of less than one batch. Return whether the counts include every committed event."""
    unprocessed_count = functions.count_unprocessed_events(EVENT_BATCH_SIZE)
    if unprocessed_count in (0, EVENT_BATCH_SIZE) or connection.in_atomic_block:
        return not unprocessed_count
    try:
        return aggregate_events() < EVENT_BATCH_SIZE
    except DatabaseError:  # A full disk, or a standby.
        return False


FAILED_ATTEMPT_STATES = (State.RETRYABLE, State.REVIEW, State.FAILED)


@dataclass
class BotJobCounts:
    state_counts: dict[str, int] = field(default_factory=lambda: {state.value: 0 for state in State})
    last_success_at: datetime | None = None
    last_failed_attempt_at: datetime | None = None


def count_jobs_by_bot(report_filter: ReportFilter, *, is_current: bool) -> dict[str, BotJobCounts]:
    """Always exact: unless `is_current`, this counts Job rows instead of reading StateCount."""
    if is_current:
        rows = report_filter.filter_queryset(StateCount.objects.all()).values_list("bot", "state")
        groups = list(rows.annotate(Sum("jobs"), Max("entered_at")))
    else:
        jobs = report_filter.filter_queryset(Job.objects.all()).values_list("bot", "state")
        groups = list(jobs.annotate(job_count=Count("*"), last=Max("changed_at")))
    bots: dict[str, BotJobCounts] = {}
    for bot, state, job_count, last_entered_at in sorted(groups):
        bot_counts = bots.setdefault(bot, BotJobCounts())
        bot_counts.state_counts[state] = job_count
        if state == State.SUCCEEDED:
            bot_counts.last_success_at = last_entered_at
        elif state in FAILED_ATTEMPT_STATES and last_entered_at:
            bot_counts.last_failed_attempt_at = max(
                last_entered_at, bot_counts.last_failed_attempt_at or last_entered_at
            )
    return bots


def count_pending_by_account() -> dict[int, int]:
    rows = StateCount.objects.filter(state__in=PENDING_STATES, jobs__gt=0).values_list("account_id")
    return dict(rows.annotate(Sum("jobs")))
