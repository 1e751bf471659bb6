from datetime import UTC

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from accounts.models import Account, Named
from jobs.models.job import Job


class Schedule(Named):
    class Overlap(models.TextChoices):
        SKIP = "skip"
        ALLOW = "allow"

    bot = models.CharField(max_length=100)
    account = models.ForeignKey(Account, models.PROTECT, related_name="schedules")
    cron = models.CharField(max_length=200)
    timezone = models.CharField(max_length=100, default="UTC")
    payload = models.JSONField(default=dict, blank=True)
    overlap = models.CharField(max_length=10, choices=Overlap, default=Overlap.SKIP)
    paused = models.BooleanField(default=False)

    created_at = models.DateTimeField(db_default=Now(), editable=False)
    next_run_at = models.DateTimeField(null=True, editable=False, help_text="Maintained by the dispatcher.")
    planned_for = models.TextField(
        db_default="", editable=False, help_text="The cron and timezone that next_run_at was computed from."
    )


class ScheduleRun(models.Model):
    """The outcome of one due time of a schedule, or of one manual run."""

    class Outcome(models.TextChoices):
        SUBMITTED = "submitted"
        SKIPPED = "skipped"
        REFUSED = "refused"

    schedule = models.ForeignKey(Schedule, models.CASCADE, db_index=False, related_name="runs")
    due_at = models.DateTimeField()
    fired_at = models.DateTimeField(db_index=True)
    outcome = models.TextField(choices=Outcome)
    detail = models.TextField(default="", help_text="Why it was skipped or refused.")
    missed = models.IntegerField(
        default=0, help_text="Number of later due times, missed in an outage, that this run replaces."
    )
    actor = models.TextField()
    job = models.ForeignKey(Job, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+")
    may_overlap = models.BooleanField(default=False, help_text="Its job had not ended when a later one was submitted.")

    class Meta:
        constraints = [models.UniqueConstraint(name="one_run_per_time", fields=["schedule", "due_at"])]
        # Serves the overlap rule.
        indexes = [models.Index(name="run_may_overlap", fields=["schedule"], condition=Q(may_overlap=True))]

    def __str__(self) -> str:
        return f"{self.due_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC, {self.outcome}"
