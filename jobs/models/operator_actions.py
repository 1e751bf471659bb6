from django.db import models
from django.db.models.functions import Now

from jobs.models.job import Job, build_job_foreign_key


class Approval(models.Model):
    """A request for an operator's approval of one effect."""

    pk = models.CompositePrimaryKey("job", "action", "effect")
    job = build_job_foreign_key("approvals")
    action = models.TextField()
    effect = models.TextField(db_default="", help_text="The effect's name. Empty in rows of release 0.1.0.")
    requested_at = models.DateTimeField(db_default=Now())
    approved_by = models.TextField(db_default="")

    def __str__(self) -> str:
        return self.action


class Note(models.Model):
    """An operator's note. It is stored here so that it can be erased; the audit trail has only its digest."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="notes")
    at = models.DateTimeField(db_default=Now())
    actor = models.TextField()
    action = models.TextField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"
