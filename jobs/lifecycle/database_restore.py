"""A restore or failover can lose intents, so a job that may have run in the lost interval reconciles before it sends.

sql/jobs_detect_restore.sql detects one, and sql/jobs_begin_restore.sql marks the jobs.
"""

from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models.functions import Now

from accounts import pausing
from accounts.models import Platform
from audit import events
from audit.models import Event
from jobs.database import functions
from jobs.database.connection import open_transaction
from jobs.models import DatabaseIdentity, Effect, Job, Restore

# A job submitted this soon after a restore may repeat one whose key was lost, so it is marked too.
RESUBMISSION_WINDOW = timedelta(minutes=15)
MAINTENANCE_INTERVAL_SECONDS = 5


def detect_restore() -> None:
    functions.detect_restore()


def store_initial_identity() -> None:
    """After `migrate`. An identity that is already stored is left for `detect_restore` to compare."""
    if not DatabaseIdentity.objects.exists():
        # Not through jobs.database.functions, which needs the audit key: that may not exist yet.
        with connection.cursor() as cursor:
            cursor.execute("SELECT jobs_detect_restore(true)")


@transaction.atomic
def begin_restore(since: datetime | None, *, actor: str) -> int:
    """Pause the platform, mark the jobs and return their number. If `since` is None, the backup may be of any age."""
    pausing.pause_scope(Platform.objects.get(), actor=actor, note="The database was restored.")
    functions.detect_restore(is_acknowledged=True)
    return functions.begin_restore(actor, since or Event.objects.earliest("pk").at)


def close_restore(**_: object) -> None:
    """End the resubmission window: mark the jobs that were submitted in it and have not been offered yet."""
    functions.mark_restored_jobs()
    Restore.objects.filter(is_open=True).update(is_open=False, closes_at=Now())


def maintain_restores() -> None:
    """Periodic task of the dispatcher. The window counts from its first run, since no schedule fires before that."""
    with open_transaction():
        detect_restore()
        lockable_rows = DatabaseIdentity.objects.select_for_update(no_key=True, skip_locked=True)
        DatabaseIdentity.objects.filter(pk__in=lockable_rows.values("pk")).update(verified_at=Now())
    with open_transaction():
        open_restores = Restore.objects.filter(is_open=True)
        if open_restores.exists():
            open_restores.filter(closes_at=None).update(closes_at=Now() + RESUBMISSION_WINDOW)
            if not open_restores.filter(closes_at__gt=Now()).exists() and not Platform.objects.get().paused:
                close_restore()


def mark_effect_uncertain(unrecorded_effect: Effect, timeout: float, settle: float) -> Effect | None:
    """Record, once per restore, a send whose intent may have been lost. The caller must hold the job's row lock."""
    job = Job.objects.select_related("restore", "account").defer("payload").get(pk=unrecorded_effect.job_id)
    stored_effect = job.effects.filter(name=unrecorded_effect.name).first()
    # job.restore is None if `failover lossless` was run after the claim.
    if job.restore is None or (stored_effect and stored_effect.changed_at >= job.restore.at):
        return stored_effect
    effect = stored_effect or unrecorded_effect
    effect.status, effect.decided_by, effect.unknown_count = Effect.Status.UNCERTAIN, "", 0
    effect.sends += 1
    if effect.request_tracking != Effect.RequestTracking.OFF:
        effect.request_tracking = Effect.RequestTracking.UNKNOWN
    effect.uncertain_since = effect.uncertain_since or job.restore.since
    effect.sent_at, effect.changed_at = job.restore.at, Now()
    effect.in_flight_until = job.restore.at + timedelta(seconds=timeout)
    effect.settles_at = effect.in_flight_until + timedelta(seconds=settle)
    evidence_line = f"send {effect.sends}: the database was restored, and has no record of whether this was sent."
    effect.evidence = f"{stored_effect.evidence}\n{evidence_line}".strip() if stored_effect else evidence_line
    effect.save()
    event_data = {"action": effect.action, "effect_key": effect.key, "send": effect.sends, "by": "restore"}
    events.record_job_events("platform", "effect.uncertain", {job.pk: job.account.customer_id}, event_data)
    return job.effects.get(name=effect.name)
