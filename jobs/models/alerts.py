from django.db import models
from django.db.models.functions import Now


class Alert(models.Model):
    """An alert rule that currently matches. The row is deleted when the alert clears."""

    key = models.TextField(primary_key=True)
    title = models.TextField()
    recipient = models.TextField(help_text="An additional email address to notify.")
    since = models.DateTimeField(db_default=Now())
    is_raised = models.BooleanField(
        default=False, help_text="False until the rule has matched for its pending_seconds."
    )

    def __str__(self) -> str:
        return self.title


class AlertNotification(models.Model):
    """An outbox entry: a message that one destination has not accepted yet."""

    destination = models.TextField(help_text="A keyed digest of its URL, which may contain a password.")
    recipient = models.TextField(help_text="An email address that replaces the URL's recipients.")
    title = models.TextField()
    body = models.TextField()
    is_clearing = models.BooleanField()
    created_at = models.DateTimeField(db_default=Now())
    due_at = models.DateTimeField(db_default=Now())
    failures = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.title
