"""Policy models: customers, services, accounts, secrets, authorizations and API tokens."""

from typing import Any

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

SHARED_QUEUE = "shared"
OWN_QUEUE = "own"
OWN_QUEUE_PREFIX = "account."


def _build_text_array_field(help_text: str) -> ArrayField[list[str], list[str]]:
    return ArrayField(models.TextField(), default=list, blank=True, help_text=help_text)


class Scope(models.Model):
    """A level at which jobs have a concurrency limit and can be paused."""

    concurrency = models.PositiveIntegerField(null=True, blank=True, help_text="Jobs at once. Empty: no limit.")
    paused = models.BooleanField(default=False)
    pause_reason = models.TextField(blank=True, default="")

    class Meta:
        abstract = True
        constraints = [models.CheckConstraint(name="%(class)s_concurrency_above_zero", condition=Q(concurrency__gt=0))]


class Named(models.Model):
    """A row that platform.toml declares by name."""

    name = models.CharField(max_length=100, unique=True)
    enabled = models.BooleanField(default=True)
    pruned = models.BooleanField(
        default=False, editable=False, help_text="Disabled by apply --prune, not by a person: apply may enable it."
    )

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Otherwise the next `apply` would re-enable a row that an operator enabled and later disabled.
        self.pruned = self.pruned and not self.enabled
        super().save(*args, **kwargs)


class Platform(Scope):
    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    policy_version = models.TextField(default="", editable=False)

    class Meta(Scope.Meta):
        permissions = [("pause_work", "Can pause and resume accounts, services, customers, schedules and the platform")]
        constraints = [*Scope.Meta.constraints, models.CheckConstraint(name="one_platform", condition=Q(id=1))]

    def __str__(self) -> str:
        return "platform"


class Customer(Scope, Named):
    pass


class Confinement(models.Model):
    """A console user who sees only these customers. With none listed, the user sees nothing."""

    # Not the primary key, or the migration would not wait for a project's own user model.
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="confinement")
    customers = models.ManyToManyField(Customer, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"confinement of {self.user}"


class Service(Scope, Named):
    base_url = models.TextField(blank=True, default="")
    auth = models.JSONField(default=dict, blank=True, help_text="Templates that name secrets; never a secret.")
    allowed_hosts = _build_text_array_field("Hosts that ctx.http may call, beside base_url's.")
    idempotency_header = models.TextField(blank=True, default="")
    rate = _build_text_array_field('Such as "100/10s" and "250000/day".')
    breaker_failures = models.PositiveIntegerField(default=5)
    breaker_cooldown = models.FloatField(default=30)

    class Meta(Scope.Meta):
        constraints = [
            *Scope.Meta.constraints,
            models.CheckConstraint(
                name="breaker_above_zero", condition=Q(breaker_failures__gt=0, breaker_cooldown__gt=0)
            ),
        ]


class Account(Scope, Named):
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="accounts")
    service = models.ForeignKey(Service, models.PROTECT, related_name="accounts")
    concurrency = models.PositiveIntegerField(null=True, blank=True, default=1, help_text="Jobs at once.")
    rate = _build_text_array_field('Such as "5/s".')
    queue = models.CharField(max_length=100, default=SHARED_QUEUE, help_text="shared, own, or a pool's name.")
    base_url = models.TextField(blank=True, default="", help_text="Empty: the service's.")
    config = models.JSONField(default=dict, blank=True)
    blocked = models.BooleanField(default=False, help_text="Paused by the service's refusal; a new secret resumes it.")
    # An AccountBlockReason's code; see accounts.block_reasons. Empty if the cause is unknown or was erased.
    block_reason = models.TextField(default="", db_default="", editable=False)

    class Meta(Scope.Meta):
        constraints = [
            *Scope.Meta.constraints,
            models.CheckConstraint(name="blocked_account_is_paused", condition=Q(blocked=False) | Q(paused=True)),
        ]

    @property
    def queue_name(self) -> str:
        return OWN_QUEUE_PREFIX + self.name if self.queue == OWN_QUEUE else self.queue


class Secret(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=100)
    ciphertext = models.TextField(editable=False)
    applied_digest = models.TextField(
        default="", editable=False, help_text="Of the value that apply last read, so that it undoes no repair."
    )
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_secret_per_name", fields=["account", "name"])]

    def __str__(self) -> str:
        return self.name


class Authorization(Named):
    accounts = models.ManyToManyField(Account, related_name="authorizations")
    bots = _build_text_array_field("The bots that may run.")
    actions = _build_text_array_field("The actions that they may take.")
    fields = _build_text_array_field('What a caller may send: "address" covers all of it, "address.city" one part.')
    needs_approval = _build_text_array_field("Actions that a person must approve first.")
    owner = models.TextField()
    purpose = models.TextField()
    retention_days = models.PositiveIntegerField(default=30)
    expires = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(name="authorization_has_owner_and_purpose", condition=~Q(owner="") & ~Q(purpose=""))
        ]


class Token(models.Model):
    """Grants a caller of the HTTP API access to one customer's accounts and jobs."""

    id = models.CharField(primary_key=True, max_length=20, editable=False, help_text="The token's first, public part.")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="tokens")
    label = models.CharField(max_length=100, blank=True, default="", help_text="Who or what uses it.")
    digest = models.CharField(max_length=64, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False, help_text="To the minute.")
    revoked_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.id


def get_url_host(base_url: str) -> str:
    """Breaker.host for an account's base_url. jobs/sql/jobs_claim.sql extracts it in the same way."""
    return base_url.split("/")[2] if base_url else ""
