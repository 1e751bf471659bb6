"""The state of circuit breakers, throttles, rate limits and quotas."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from accounts.models import Account, Service, get_url_host


class Breaker(models.Model):
    """A service's circuit breaker. It is open while `probe_at` is set; from that time one job may run as a probe."""

    pk = models.CompositePrimaryKey("service", "host")
    service = models.ForeignKey(Service, models.CASCADE, related_name="breakers", db_index=False)
    host = models.TextField(default="", help_text="Host of the accounts' base_url. Empty if they use the service's.")
    failures = models.IntegerField(default=0, help_text="Consecutive failures.")
    opened_at = models.DateTimeField(null=True)
    probe_at = models.DateTimeField(null=True)
    cooldown = models.FloatField(default=0)
    closed_at = models.DateTimeField(null=True)
    last_error = models.TextField(default="", help_text="An HTTP status or an exception class name, never a message.")
    last_failed_at = models.DateTimeField(null=True)
    last_job_id = models.UUIDField(null=True)

    def __str__(self) -> str:
        return f"{self.service} at {self.host}" if self.host else str(self.service)


def get_breaker_key(account: Account) -> str:
    """The name of its breaker in sql/jobs_get_slot_usage.sql and sql/jobs_list_blocked_scopes.sql."""
    return f"{account.service_id}/{get_url_host(account.base_url)}"


class ClientErrorStreak(models.Model):
    """The 4xx status that an account's latest jobs all ended with."""

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="client_error_streak")
    status = models.IntegerField()
    job_ids = ArrayField(models.UUIDField())

    def __str__(self) -> str:
        return f"{self.status} for {len(self.job_ids)} jobs"


def get_scope_key(row: Account | Service) -> str:
    return f"{row._meta.model_name}:{row.pk}"


class Throttle(models.Model):
    """No job of this scope starts before `until`."""

    pk = models.CompositePrimaryKey("scope", "reason")
    scope = models.TextField(help_text="account:ID or service:ID")
    reason = models.TextField()
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.scope} {self.reason}"


class RateReservation(models.Model):
    """The earliest time of a scope's next call, under its rate limits with a period of a minute or less."""

    scope = models.TextField(primary_key=True)
    next_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.scope


class QuotaUsage(models.Model):
    """The calls that a scope made in one bucket of a quota's period. They count until `expires_at`."""

    pk = models.CompositePrimaryKey("scope", "period", "expires_at")
    scope = models.TextField()
    period = models.IntegerField()
    expires_at = models.DateTimeField()
    calls = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.calls} calls by {self.scope}"
