"""Waits, signals and child jobs. These rows are written only under the job's row lock, and purged with its data."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models.job import Job, build_job_foreign_key


class Wait(models.Model):
    """One call of ctx.sleep or ctx.wait_for."""

    class Kind(models.TextChoices):
        SLEEP = "sleep"
        SIGNAL = "signal"
        HELD = "held"

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        ELAPSED = "elapsed"

    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("waits")
    name = models.TextField(db_collation="C")
    kind = models.TextField(choices=Kind)
    status = models.TextField(choices=Status, default=Status.OPEN)
    prompt = models.TextField(default="", help_text="Shown to the sender of the signal. It may quote the payload.")
    began_at = models.DateTimeField()
    until = models.DateTimeField(null=True, help_text="Null if there is no timeout.")

    def __str__(self) -> str:
        return self.name


class Signal(models.Model):
    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("signals")
    name = models.TextField(db_collation="C")
    data = models.TextField(null=True, help_text="JSON. Null once a held wait has consumed it.")
    metadata = models.TextField(db_default="", help_text="Type metadata of `data`.")
    digest = models.TextField(help_text="Digest of `data`, to detect a duplicate.")
    actor = models.TextField()
    sent_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.name


class Spawn(models.Model):
    """One call of ctx.spawn by `job`, and the child's outcome as ctx.join returned it."""

    child = models.OneToOneField(Job, models.CASCADE, primary_key=True, db_constraint=False, related_name="origin")
    job = models.ForeignKey(Job, models.CASCADE, db_constraint=False, related_name="spawns")
    name = models.TextField()
    code = models.TextField(help_text="Fingerprint of the parent's code.")
    awaited = models.BooleanField(default=False, help_text="A join waits for the child, whose end is not yet reported.")
    state = models.TextField(default="", help_text="Empty until a join has returned it.")
    reason = models.TextField(default="")
    result = models.TextField(null=True, help_text="JSON.")
    result_metadata = models.TextField(db_default="", help_text="Type metadata of `result`.")

    class Meta:
        # Serves the check for children that a join still waits for.
        indexes = [models.Index(name="spawn_awaited", fields=["job"], condition=Q(awaited=True))]

    def __str__(self) -> str:
        return self.name
