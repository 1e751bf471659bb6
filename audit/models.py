from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

# Changes of policy, and what console users did to jobs.
OPERATOR_EVENT_CONDITION = models.Q(job_id__isnull=True) | models.Q(actor__startswith="user:")

MAC_KEY_SETTING = "botplatform.mark"


def build_id_mac_sql(secret: str, event_id: str) -> str:
    """SQL for the MAC that release 0.1.0 gave an event; see audit.event_mac."""
    return f"substr(sha256(decode({secret}, 'hex') || int8send({event_id})), 1, 8)"


class Event(models.Model):
    """One change. It has no foreign keys, so that it outlives whatever it describes."""

    at = models.DateTimeField(db_default=Now())
    actor = models.TextField()
    action = models.TextField()
    subject = models.TextField(db_default="", help_text="What changed, unless it is a job: 'account acme-shop'.")
    job_id = models.UUIDField(null=True)
    customer_id = models.BigIntegerField(null=True)
    data = models.JSONField(db_default={}, help_text="Never a secret, a payload value, a job key or a note.")
    mark = models.BinaryField(null=True, help_text="Set by the trigger set_mark; see audit.event_mac.")

    class Meta:
        indexes = [
            # Serves the console's search. It excludes the events of ordinary jobs.
            models.Index(name="event_by_people", fields=["id"], condition=OPERATOR_EVENT_CONDITION),
            # Serves a job's timeline.
            models.Index(name="event_by_job", fields=["job_id"], condition=models.Q(job_id__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"


class Seal(models.Model):
    """One link of the hash chain: the events that had committed since the link before. See audit.hash_chain."""

    number = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    reach = models.BigIntegerField(help_text="The highest id that had been given to an event.")
    covers = models.JSONField(help_text="The ids of its events, as [[first, last], ...].")
    awaited = models.JSONField(help_text="Ids within reach that may yet commit, as [[first, last, writer...], ...].")
    tags = models.BinaryField(help_text="A keyed hash of each event, in order of id.")
    signature = models.TextField()

    def __str__(self) -> str:
        """The form in which a head is logged, exported and checked."""
        return f"{self.number}:{self.signature}"


class Key(models.Model):
    """A random key, stored encrypted under the root key."""

    name = models.TextField(primary_key=True)
    wrapped = ArrayField(models.TextField(), help_text="Once for each root key that is accepted; the newest last.")

    def __str__(self) -> str:
        return self.name
