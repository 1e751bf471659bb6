from datetime import timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now


class WorkerQuerySet(models.QuerySet["Worker"]):
    def filter_serving(self) -> WorkerQuerySet:
        return self.filter(alive_until__gt=Now(), draining=False)

    def filter_expired(self) -> WorkerQuerySet:
        return self.filter(alive_until__lt=Now() - timedelta(days=1))


class Worker(models.Model):
    name = models.TextField(primary_key=True)
    version = models.TextField()
    pool = models.TextField()
    slots = models.IntegerField()
    queues = ArrayField(models.TextField())
    bots = models.JSONField(help_text='{"name@version": {"timeout": seconds, "batch": jobs}}')
    draining = models.BooleanField(default=False)
    started_at = models.DateTimeField(db_default=Now())
    alive_until = models.DateTimeField(help_text="A worker that stops cleanly removes its row.")

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    role = models.TextField(primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.role


class SmokeTest(models.Model):
    """One round trip of a message from the database, through a dispatcher and a queue, to a worker."""

    queue = models.TextField()
    requested_at = models.DateTimeField(db_default=Now())
    published = models.BooleanField(default=False)
    responded_at = models.DateTimeField(null=True)
    worker = models.TextField(default="")
    worker_version = models.TextField(default="")

    def __str__(self) -> str:
        return f"smoke test of {self.queue}"
