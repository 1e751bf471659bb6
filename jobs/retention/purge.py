"""Removes the data of ended jobs once their authorization's retention_days are over."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import DateTimeField, Exists, ExpressionWrapper, F, OuterRef, Value
from django.db.models.functions import Now

from accounts.models import Authorization
from audit import events
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import format_truncated_list
from jobs.database import connection, functions
from jobs.models import Evidence, Job
from jobs.retention import evidence_storage

PURGE_BATCH_SIZE = 1000
PURGE_INTERVAL_SECONDS = 15
STORE_RETRY_SECONDS = 600  # After a failed deletion. An object lock may last for years.
# With retention_days = 0, a caller who waits for a result must still get it.
RESULT_GRACE_PERIOD = timedelta(seconds=30)

RETAINED_JOBS = Job.objects.filter(ended_at__isnull=False, purged_at=None)
PURGED_EVIDENCE = Evidence.objects.filter(name="", job__purged_at__isnull=False)

_retry_at_by_store: dict[str, float] = {}


def purge_expired_jobs(actor: str, grace: timedelta = timedelta()) -> Iterator[int]:
    """Yields the number of jobs in each batch, once it is committed."""
    retention_period = F("retention_days") * Value(timedelta(days=1)) + Value(grace)
    authorizations = Authorization.objects.annotate(until=ExpressionWrapper(Now() - retention_period, DateTimeField()))
    expired_jobs = RETAINED_JOBS.filter(authorization=OuterRef("pk"), ended_at__lte=OuterRef("until"))
    with connection.open_transaction():
        cutoffs = list(authorizations.filter(Exists(expired_jobs)).values_list("pk", "until"))
    for authorization_id, until in cutoffs:
        yield from purge_ended_jobs(authorization_id, until, actor, "job.purged")


def purge_ended_jobs(
    authorization_id: int, until: datetime, actor: str, action: str, note: str = "", customer_id: int | None = None
) -> Iterator[int]:
    since = None
    while True:
        with connection.open_transaction():
            locked = functions.lock_ended_jobs(authorization_id, customer_id, since, until, PURGE_BATCH_SIZE)
            count = purge_locked_jobs(locked.job_ids, actor, action, note)
        yield count
        if count < PURGE_BATCH_SIZE:
            return
        since = locked.last_ended_at


def purge_locked_jobs(job_ids: list[str], actor: str, action: str, note: str) -> int:
    return functions.purge_jobs(actor, action, events.build_note_digest(note), job_ids) if job_ids else 0


def delete_purged_evidence() -> int:
    """Includes files that an earlier run failed to delete. Returns the number of files deleted."""
    return _require_deleted(evidence_storage.delete_evidence(PURGED_EVIDENCE))


def _require_deleted(result: evidence_storage.DeletionResult) -> int:
    if result.failed_job_ids:
        job_ids = format_truncated_list(sorted(result.failed_job_ids))
        raise BotplatformError(
            f"Jobs {job_ids} are purged, but their evidence files could not be deleted: "
            f"{result.describe_errors()}. Repair the storage, then run `botplatform purge`."
        )
    return result.deleted_count


def run_periodic_purge() -> None:
    """A periodic task of the dispatcher. It sleeps as long as each batch took, to limit its database load."""
    batch_started_at = time.monotonic()
    for _ in purge_expired_jobs("dispatcher", RESULT_GRACE_PERIOD):
        time.sleep(time.monotonic() - batch_started_at)
        batch_started_at = time.monotonic()
    postponed_stores = [store for store, retry_at in _retry_at_by_store.items() if retry_at > time.monotonic()]
    result = evidence_storage.delete_evidence(PURGED_EVIDENCE.exclude(store__in=postponed_stores))
    _retry_at_by_store.update(dict.fromkeys(result.errors_by_store, time.monotonic() + STORE_RETRY_SECONDS))
    _require_deleted(result)
