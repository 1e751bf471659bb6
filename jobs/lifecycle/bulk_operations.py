"""Cancels or retries any number of jobs, in short transactions, so that row locks do not block lease renewals."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain

from django.db.models import Count, Exists, OuterRef, QuerySet

from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import format_count
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs.database import connection
from jobs.lifecycle import operations
from jobs.models import Effect, Job, Spawn
from jobs.queries.ancestry import SKIP_REASON, SkipReason
from jobs.queries.job_filter import JobFilter, build_state_condition, iterate_job_pages

JOB_BATCH_SIZE = 500


@dataclass(frozen=True)
class BulkPreview:
    count: int
    states: dict[str, int]
    # Jobs with an uncertain effect. A retry never resends it blindly, and a cancel leaves the job in review.
    uncertain: int


def select_jobs_to_cancel(job_filter: JobFilter, jobs: QuerySet[Job]) -> QuerySet[Job]:
    _require_filter(job_filter)
    return jobs.exclude(state__in=TERMINAL_STATES)


def select_jobs_to_retry(job_filter: JobFilter, jobs: QuerySet[Job]) -> QuerySet[Job]:
    return _select_retryable(job_filter, jobs).alias(skip_reason=SKIP_REASON).filter(skip_reason="")


def count_skipped(job_filter: JobFilter, jobs: QuerySet[Job]) -> dict[str, int]:
    """Count the jobs that `select_jobs_to_retry` excludes, by SkipReason."""
    children = _select_retryable(job_filter, jobs).exclude(parent=None).annotate(skip_reason=SKIP_REASON)
    return dict(
        children.exclude(skip_reason="").order_by("skip_reason").values_list("skip_reason").annotate(Count("pk"))
    )


def describe_skipped(skipped: Mapping[str, int]) -> list[str]:
    return [
        f"Skipped {format_count(job_count, 'job')} ({reason}). "
        f"Each can be retried singly, but {SkipReason(reason).label}."
        for reason, job_count in skipped.items()
    ]


def _select_retryable(job_filter: JobFilter, jobs: QuerySet[Job]) -> QuerySet[Job]:
    """Cancelled, queued and waiting jobs are included only if the filter has ids, states or reasons."""
    _require_filter(job_filter)
    if not (job_filter.ids or job_filter.states or job_filter.reasons):
        jobs = jobs.filter(
            build_state_condition(State.FAILED)
            | build_state_condition(State.REVIEW)
            | build_state_condition(State.RETRYABLE)
        )
    unpurged_jobs = jobs.filter(purged_at=None).exclude(
        Exists(Spawn.objects.filter(job=OuterRef("pk")).exclude(child__purged_at=None))
    )
    return unpurged_jobs.exclude(state__in=(State.RUNNING, State.SUCCEEDED))


def build_preview(jobs: QuerySet[Job]) -> BulkPreview:
    has_uncertain_effect = Exists(Effect.objects.filter(job=OuterRef("pk"), status=Effect.Status.UNCERTAIN))
    state_counts = dict(jobs.order_by("state").values_list("state").annotate(Count("pk")))
    return BulkPreview(sum(state_counts.values()), state_counts, jobs.filter(has_uncertain_effect).count())


def cancel_jobs(jobs: QuerySet[Job], *, actor: str, note: str = "") -> Counter[str]:
    """Return the number of jobs in each resulting state."""
    return _apply_in_batches(jobs, partial(operations.cancel_locked_jobs, actor=actor, note=note))


def retry_jobs(jobs: QuerySet[Job], *, actor: str, note: str = "", version: int | None = None) -> Counter[str]:
    check_target_version(jobs, version)
    retry_batch = partial(operations.retry_locked_jobs, actor=actor, note=note, version=version)
    return _apply_in_batches(jobs, retry_batch, precede_joins=True)


def check_target_version(jobs: QuerySet[Job], version: int | None) -> None:
    """Validate every job before any is changed, so that an invalid payload does not cause a partial retry."""
    if version is not None:
        for job in chain.from_iterable(
            iterate_job_pages(jobs.defer(None).only("state", "purged_at", "bot", "payload", "payload_metadata"))
        ):
            operations.require_retryable(job, version)


def _require_filter(job_filter: JobFilter) -> None:
    if job_filter.is_empty:
        raise BotplatformError(
            "Nothing is selected. Name a job, or choose by state, reason, account, customer or time."
        )


def _apply_in_batches(
    jobs: QuerySet[Job], operation: Callable[[Sequence[Job]], Counter[str]], *, precede_joins: bool = False
) -> Counter[str]:
    """With `precede_joins`, no parent consumes a child's old outcome after the child has passed the filter of `jobs`.

    A child's batch then comes before its parent's, and locks the parent's row, which `ctx.join` locks too.
    """
    # List the ids first, so that a job that is retried and fails again meanwhile is not retried twice.
    job_ids = list(jobs.order_by("pk").values_list("pk", flat=True))
    parent_ids = dict(jobs.exclude(parent=None).values_list("pk", "parent_id")) if precede_joins else {}
    batches = list(batched(job_ids, JOB_BATCH_SIZE, strict=False))
    state_counts: Counter[str] = Counter()
    for batch in reversed(batches) if parent_ids else batches:
        ids_to_lock = {*batch, *(parent_ids[job_id] for job_id in batch if job_id in parent_ids)}
        with connection.open_transaction():
            # Lock by id only, which is fast under any plan. Then filter again, because states may have changed.
            rows = Job.objects.filter(pk__in=ids_to_lock).order_by("pk").select_for_update(no_key=True)
            locked_jobs = list(rows.only("state", "not_before", "bot", "account"))
            matching_ids = jobs.filter(pk__range=(batch[0], batch[-1])).values_list("pk", flat=True)
            selected_ids = set(batch).intersection(matching_ids)
            state_counts += operation([job for job in locked_jobs if job.pk in selected_ids])
    return state_counts
