"""Aggregates of audit events, so that reports do not scan the jobs table."""

from django.contrib.postgres.fields import BigIntegerRangeField
from django.db import models


class UnprocessedEventRange(models.Model):
    """Ids of audit events that sql/jobs_aggregate_events.sql has not processed: all future ids, and earlier gaps."""

    ids = BigIntegerRangeField()
    horizon = models.BigIntegerField(help_text="Only a transaction older than this one can still fill the gap.")

    def __str__(self) -> str:
        return str(self.ids)


class StateCount(models.Model):
    """How many of an account's jobs of one bot are in one state."""

    pk = models.CompositePrimaryKey("account_id", "bot", "state")
    account_id = models.BigIntegerField()
    bot = models.TextField()
    state = models.TextField()
    jobs = models.BigIntegerField()
    entered_at = models.DateTimeField(null=True, help_text="When a job last entered this state.")

    def __str__(self) -> str:
        return f"{self.jobs} {self.state}"


class Activity(models.Model):
    """Totals for one minute, later merged into hours and days. Each event is counted in three scopes."""

    pk = models.CompositePrimaryKey("scope", "start", "bot", "measure", "detail")
    scope = models.TextField(db_collation="C", help_text="account:ID, service:ID or customer:ID")
    start = models.DateTimeField()
    bot = models.TextField(db_collation="C")
    measure = models.TextField(db_collation="C", help_text="submitted, queue_age, or the state that jobs entered.")
    detail = models.TextField(db_collation="C", help_text="A Reason; for successes, the completion time bucket.")
    jobs = models.BigIntegerField(db_default=0)
    attempts = models.BigIntegerField(db_default=0)
    seconds = models.FloatField(db_default=0, help_text="Total duration of the attempts.")
    cost = models.DecimalField(max_digits=30, decimal_places=6, db_default=0)
    peak = models.FloatField(db_default=0, help_text="The highest sample of queue_age.")

    class Meta:
        indexes = [models.Index(name="activity_by_start", fields=["start"])]  # Serves jobs_coarsen_activity.

    def __str__(self) -> str:
        return f"{self.jobs} {self.measure}"
