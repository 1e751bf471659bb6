from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Cast, Left, Now

from accounts.models import Account, Authorization
from audit import keyring
from botplatform.sdk.states import PENDING_STATES, TERMINAL_STATES, State
from jobs.models.restore import Restore


def compute_key_digest(bot: str, account_id: int, key: str) -> str:
    return keyring.compute_digest("job", bot, str(account_id), key).hex()


STATES = [state.value for state in State]


HAS_UNREPORTED_END = Q(parent__isnull=False, ended_at__isnull=False) & (
    Q(reported_end__isnull=True) | Q(reported_end__lt=F("ended_at")) | Q(reported_end__gt=F("ended_at"))
)

# correlation_id defaults to the job's id. Only a prefix of a custom one is indexed: an index entry has a size limit.
HAS_CUSTOM_CORRELATION_ID = ~Q(correlation_id=Cast("id", models.TextField()))
CORRELATION_INDEX_LENGTH = 200


class JobManager(models.Manager["Job"]):
    def get_queryset(self) -> models.QuerySet[Job]:
        """Metadata can be larger than the payload, and no list needs it."""
        return super().get_queryset().defer("payload_metadata", "result_metadata")


class Job(models.Model):
    """The source of truth for a job, and the outbox for its message. For its states, see jobs.lifecycle.transitions.

    Foreign keys in the tables that every job writes have no database constraint: each insert would lock the referenced
    row, which all jobs of an account share. The referenced rows are disabled, never deleted.
    """

    id = models.UUIDField(primary_key=True)
    position = models.BigIntegerField(help_text="The order of submission.")
    bot = models.TextField()
    version = models.IntegerField()
    account = models.ForeignKey(Account, models.PROTECT, db_constraint=False, db_index=False, related_name="jobs")
    authorization = models.ForeignKey(Authorization, models.PROTECT, db_constraint=False, db_index=False)
    key = models.TextField()
    key_digest = models.UUIDField()
    payload = models.TextField(help_text="JSON, as the caller sent it.")
    payload_metadata = models.TextField(db_default="", help_text="Type metadata that restores the validated payload.")
    result_metadata = models.TextField(db_default="", help_text="Type metadata of the result.")
    owner = models.TextField()
    purpose = models.TextField()
    correlation_id = models.TextField()
    priority = models.IntegerField(db_default=0)
    not_before = models.DateTimeField(null=True, help_text="The run_at of the submission. It also applies to a retry.")
    deadline = models.DateTimeField(null=True)
    max_attempts = models.IntegerField()
    initial_delay = models.FloatField()
    max_delay = models.FloatField()

    state = models.TextField(choices=[(state, state) for state in STATES])
    reason = models.TextField(db_default="")
    detail = models.TextField(db_default="", help_text="A message that explains `reason`. It may quote the payload.")
    created_at = models.DateTimeField(db_default=Now())
    changed_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)
    purged_at = models.DateTimeField(null=True)

    run_at = models.DateTimeField(null=True, help_text="When it becomes ready. Null if it is not waiting for a time.")
    ready = models.BooleanField(db_default=False, help_text="Due, and not yet offered.")
    slot_until = models.DateTimeField(null=True, help_text="It counts against concurrency limits until then.")
    offer_token = models.UUIDField(null=True)
    offered_at = models.DateTimeField(null=True)
    offer_expires_at = models.DateTimeField(null=True)
    offers = models.IntegerField(db_default=0, help_text="Messages published so far.")
    lease_id = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    worker = models.TextField(db_default="")
    worker_version = models.TextField(db_default="")

    execution_count = models.IntegerField(db_default=0, help_text="Number of claims. It numbers the Attempt rows.")
    attempts = models.IntegerField(db_default=0, help_text="Executions that count against max_attempts.")
    lost_leases = models.IntegerField(db_default=0)
    deferral_count = models.IntegerField(
        db_default=0, help_text="Consecutive executions that were deferred without progress."
    )
    deferred_since = models.DateTimeField(null=True)
    cancel_requested = models.BooleanField(db_default=False)

    parent = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    reported_end = models.DateTimeField(null=True, help_text="The ended_at last reported to its parent.")
    resume_requested = models.BooleanField(
        db_default=False, help_text="A signal arrived or its children ended while it was running."
    )
    # Set if the job may have sent an effect in the interval that a restore lost.
    restore = models.ForeignKey(
        Restore, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )

    objects = JobManager()

    class Meta:
        permissions = [
            ("operate_job", "Can cancel, retry, resolve and answer jobs"),
            ("approve_job", "Can approve and refuse actions"),
            ("view_job_data", "Can view keys, payloads, results, errors, notes and evidence"),
        ]
        indexes = [
            # Serves jobs_offer and jobs_list_ready_accounts.
            models.Index(F("account"), F("priority").desc(), F("position"), name="job_ready", condition=Q(ready=True)),
            # Serves jobs_get_slot_usage and the sweeps of leases and offers. It leaves lease_expires_at out, so that
            # renewals touch no index.
            models.Index(name="job_slots", fields=["account"], condition=Q(slot_until__isnull=False)),
            # Serves retention. A row enters it once, when the job ends. Its last column lets the API list an account's
            # jobs without a dedicated index, which would slow every job. job_purged serves it after the purge.
            models.Index(
                name="job_retained",
                fields=["authorization", "ended_at", "account"],
                condition=Q(ended_at__isnull=False, purged_at=None),
            ),
            models.Index(name="job_purged", fields=["account"], condition=Q(purged_at__isnull=False)),
            # Serves the sweep of due jobs.
            models.Index(name="job_due", fields=["run_at"], condition=Q(run_at__isnull=False)),
            # Serves the lists of blocked jobs and jobs in review, and the sweep that requeues by bot version.
            models.Index(name="job_by_reason", fields=["reason", "bot", "version"], condition=~Q(reason="")),
            # Serves search.
            models.Index(
                Left("correlation_id", CORRELATION_INDEX_LENGTH),
                name="job_correlated",
                condition=HAS_CUSTOM_CORRELATION_ID,
            ),
            # These serve the resumption and deadline sweeps. Neither includes `state`, so a claim updates no index.
            models.Index(
                name="job_resumption", fields=["ended_at"], condition=Q(resume_requested=True) | HAS_UNREPORTED_END
            ),
            models.Index(name="job_deadline", fields=["deadline"], condition=Q(deadline__isnull=False, ended_at=None)),
        ]
        constraints = [
            models.CheckConstraint(name="job_state_known", condition=Q(state__in=STATES)),
            models.CheckConstraint(
                name="only_running_job_has_lease",
                condition=Q(state="running", lease_id__isnull=False, lease_expires_at__isnull=False)
                | (~Q(state="running") & Q(lease_id__isnull=True)),
            ),
            models.CheckConstraint(
                name="only_pending_job_is_dispatched",
                condition=Q(ready=False, offer_token__isnull=True, run_at__isnull=True)
                | Q(state__in=[state.value for state in PENDING_STATES]),
            ),
            models.CheckConstraint(
                name="only_ended_job_has_end",
                condition=models.lookups.Exact(
                    Q(ended_at__isnull=False), Q(state__in=[state.value for state in TERMINAL_STATES])
                ),
            ),
            models.CheckConstraint(
                name="attempts_within_ceiling", condition=Q(attempts__gte=0, attempts__lte=F("max_attempts"))
            ),
        ]

    def __str__(self) -> str:
        return str(self.id)


def build_job_foreign_key(related_name: str) -> models.ForeignKey[Job, Job]:
    """For tables whose unique index already starts with the job."""
    return models.ForeignKey(Job, models.CASCADE, db_constraint=False, db_index=False, related_name=related_name)


class Attempt(models.Model):
    """One execution of a job. The row is inserted when the execution ends; until then the Job row describes it."""

    pk = models.CompositePrimaryKey("job", "number")
    job = build_job_foreign_key("history")
    number = models.IntegerField()
    worker = models.TextField()
    worker_version = models.TextField()
    bot_version = models.IntegerField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    state = models.TextField(help_text="The job's state after this attempt.")
    category = models.TextField(help_text="A Reason, or empty after a success.")
    counted = models.BooleanField()
    cost = models.DecimalField(max_digits=20, decimal_places=6)
    error = models.TextField(help_text="Message and traceback, without secrets. It may quote the payload.")

    def __str__(self) -> str:
        return f"attempt {self.number}"


class IdempotencyKey(models.Model):
    """Retained after the job's data is purged. Contains only keyed digests."""

    digest = models.UUIDField(primary_key=True, help_text="Digest of the bot, the account and the key.")
    payload_digest = models.UUIDField()
    job_id = models.UUIDField()

    def __str__(self) -> str:
        return str(self.digest)
