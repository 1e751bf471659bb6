"""A job's checkpoints. These rows are written only under the job's row lock."""

from django.db import models
from django.db.models import Q

from jobs.models.job import build_job_foreign_key


class Step(models.Model):
    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("steps")
    name = models.TextField(db_collation="C")
    attempt = models.IntegerField()
    result = models.TextField(help_text="JSON.")
    type_metadata = models.TextField(help_text="Restores the Python types of `result`.")
    seconds = models.FloatField()
    saved_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Effect(models.Model):
    class Status(models.TextChoices):
        UNCERTAIN = "uncertain"
        CONFIRMED = "confirmed"
        NOT_APPLIED = "not_applied"

    class RequestTracking(models.TextChoices):
        COMPLETE = "complete"  # Each unsafe request was committed as an EffectRequest before it was sent.
        OFF = "off"  # It was sent with neither `idempotent` nor an idempotency_header.
        UNKNOWN = "unknown"  # It was sent by release 0.1.0, or a restore lost its records.

    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("effects")
    name = models.TextField(db_collation="C")
    action = models.TextField()
    key = models.TextField(help_text="The idempotency key passed to send and reconcile.")
    status = models.TextField(choices=Status)
    sends = models.IntegerField(help_text="Number of intents, which is also the number of the last one.")
    attempt = models.IntegerField(help_text="Number of the attempt that recorded the last intent.")
    code = models.TextField(help_text="Fingerprint of the bot's code at the last intent.")
    authorization = models.TextField(help_text="Name of the authorization that allowed the last intent.")
    recoverable = models.BooleanField(help_text="It has a reconcile, or is idempotent.")
    sent_at = models.DateTimeField()
    in_flight_until = models.DateTimeField(help_text="The last intent plus timeout.")
    settles_at = models.DateTimeField(help_text="The last intent plus timeout and settle.")
    uncertain_since = models.DateTimeField(null=True, help_text="Time of the first intent whose outcome is unknown.")
    unknown_count = models.IntegerField(db_default=0, help_text="Number of inconclusive reconcile calls.")
    decided_by = models.TextField(db_default="", help_text="send, reconcile or operator.")
    result = models.TextField(null=True, help_text="JSON. Null on a confirmed effect if it could not be stored.")
    type_metadata = models.TextField(db_default="")  # See Step.type_metadata.
    request_tracking = models.TextField(
        choices=RequestTracking,
        db_default="unknown",
        help_text="Whether the requests of the uncertain sends were recorded.",
    )
    evidence = models.TextField(db_default="", help_text="Log of requests and responses, without secrets.")
    changed_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="only_uncertain_effect_has_since",
                condition=Q(status="uncertain", uncertain_since__isnull=False)
                | Q(status__in=["confirmed", "not_applied"], uncertain_since__isnull=True),
            ),
            models.CheckConstraint(
                name="only_confirmed_effect_has_result", condition=Q(status="confirmed") | Q(result__isnull=True)
            ),
        ]

    def __str__(self) -> str:
        return self.name


class EffectRequest(models.Model):
    """One distinct unsafe request of an effect; see jobs.execution.request_log."""

    class Status(models.TextChoices):
        UNCERTAIN = "uncertain"
        ACCEPTED = "accepted"  # The response was a 2xx, or a redirect that reports success.
        REJECTED = "rejected"  # The request was never sent, or the service rejected it.
        CLEARED = "cleared"  # `reconcile` or an operator found that the effect was not applied.

    pk = models.CompositePrimaryKey("job", "effect", "number")
    job = build_job_foreign_key("effect_requests")
    effect = models.TextField(db_collation="C", help_text="The effect's name.")
    number = models.IntegerField(help_text="The suffix of its idempotency key. 0 stands for the bot's own clients.")
    status = models.TextField(choices=Status)
    route = models.TextField()
    digest = models.TextField()
    digest_without_clock = models.TextField()
    digest_without_nonces = models.TextField()
    has_key = models.BooleanField(null=True, help_text="Null if its content could not be observed.")

    def __str__(self) -> str:
        return f"request {self.number}"


class CaughtError(models.Model):
    """The error of a step or an effect that the bot caught before it reached another durable operation."""

    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("caught_errors")
    name = models.TextField(db_collation="C")
    error = models.TextField(help_text="The exception, serialized as JSON.")
    is_complete = models.BooleanField(help_text="Every argument and attribute could be stored.")

    def __str__(self) -> str:
        return self.name


class Cost(models.Model):
    """An amount from ctx.cost. jobs_apply_transitions adds up an attempt's rows when the attempt ends."""

    pk = models.CompositePrimaryKey("job", "name")
    job = build_job_foreign_key("costs")
    name = models.TextField(db_collation="C", help_text="Identifies the ctx.cost call across replays.")
    attempt = models.IntegerField()
    amount = models.DecimalField(max_digits=20, decimal_places=6)

    def __str__(self) -> str:
        return self.name
