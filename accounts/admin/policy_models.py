"""The platform, customers, services, accounts and authorizations."""

from datetime import UTC
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from accounts import block_reasons, permissions, policy_version, secret_store
from accounts.admin.base import ActionButton, ButtonInput, get_request_actor
from accounts.admin.policy_base import PolicyAdmin
from accounts.models import Account, Authorization, Customer, Platform, Service, get_url_host
from accounts.pausing import describe_scope, pause_scope, resume_scope
from accounts.validation import schemas
from botplatform.sdk.errors import WrongState
from botplatform.sdk.formatting import MAX_LISTED_NAMES, format_count, format_timestamp

_EMPTY_LIST_MESSAGE = "Declare them in platform.toml and run `botplatform apply platform.toml`, or add one here."


class ScopeAdmin(PolicyAdmin):
    schema: Any = schemas.ScopeRow
    empty_message = _EMPTY_LIST_MESSAGE

    def can_pause(self, request: HttpRequest) -> bool:
        return request.user.has_perm(permissions.PAUSE_WORK) and self.can_modify(request)

    def get_summary_fields(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        summary = super().get_summary_fields(request, row)
        if row.pause_reason and self.can_pause(request):
            summary["Why"] = row.pause_reason
        if not isinstance(row, Platform):
            jobs_url = reverse("admin:jobs_job_changelist", query={self.opts.model_name: row.pk})
            summary["Jobs"] = format_html('<a href="{}">List jobs</a>', jobs_url)
        return summary

    def get_buttons(self, request: HttpRequest, row: Any) -> list[ActionButton]:
        def pause_row() -> str:
            pause_scope(row, actor=get_request_actor(request), note=request.POST.get("note", ""))
            return f"The {describe_scope(row)} is paused."

        def resume_row() -> str:
            resume_scope(row, actor=get_request_actor(request))
            return f"The {describe_scope(row)} is resumed."

        if not self.can_pause(request):
            return super().get_buttons(request, row)
        return [
            ActionButton(
                "pause", "Pause", pause_row, (ButtonInput("note", "Reason for the pause"),), is_shown=not row.paused
            ),
            ActionButton("resume", "Resume", resume_row, is_shown=row.paused),
            *super().get_buttons(request, row),
        ]


@admin.register(Platform)
class PlatformAdmin(ScopeAdmin):
    is_shared = True
    fields = ("concurrency",)
    list_display = ("__str__", "status", "concurrency")
    immutable_fields = ordering = search_fields = ()  # type: ignore[assignment]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_view_permission(request, obj) and self.can_modify(request)


@admin.register(Customer)
class CustomerAdmin(ScopeAdmin):
    is_shared = True
    fields = ("name", "concurrency")
    list_display = ("name", "status", "concurrency")
    list_filter = ("paused", "enabled")

    def filter_by_customers(self, rows: QuerySet[Customer], customer_ids: list[int]) -> QuerySet[Customer]:
        return rows.filter(pk__in=customer_ids)

    def get_customer_id(self, row: Customer) -> int:
        return row.pk

    def can_pause(self, request: HttpRequest) -> bool:
        return request.user.has_perm(permissions.PAUSE_WORK)


@admin.register(Service)
class ServiceAdmin(ScopeAdmin):
    schema = schemas.ServiceRow
    is_shared = True
    fields = (
        *("name", "base_url", "auth", "allowed_hosts", "idempotency_header"),
        *("concurrency", "rate", "breaker_failures", "breaker_cooldown"),
    )
    list_display = ("name", "status", "concurrency", "rate")
    list_filter = ("paused", "enabled")

    def filter_by_customers(self, rows: QuerySet[Service], customer_ids: list[int]) -> QuerySet[Service]:
        return rows.filter(pk__in=Account.objects.filter(customer__in=customer_ids).values("service"))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Service]:
        breakers = apps.get_model("jobs.Breaker").objects.filter(service=OuterRef("pk")).exclude(probe_at=None)
        if permissions.has_customer_scope(request.user):  # Per-host breakers may belong to other customers.
            breakers = breakers.filter(host="")
        next_probe = Subquery(breakers.order_by("probe_at").values("probe_at")[:1])
        return super().get_queryset(request).annotate(probe_at=next_probe)

    @admin.display(description="Status")
    def status(self, row: Any) -> str:
        status = super().status(row)
        return "failing: its breaker is open" if status == "active" and row.probe_at else status

    def get_summary_fields(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        summary = super().get_summary_fields(request, row)
        if row.probe_at:
            summary["Next probe"] = f"{format_timestamp(row.probe_at)}. If it succeeds, the breaker closes by itself."
        for breaker in self._find_failing_breakers(request, row)[:MAX_LISTED_NAMES]:
            label = f"Last error at {breaker.host}" if breaker.host else "Last error"
            summary[label] = self._format_last_error(request, breaker)
        return summary

    def _find_failing_breakers(self, request: HttpRequest, service: Service) -> QuerySet[Any]:
        """The service's breakers with a failure, for the hosts that this user's accounts call."""
        breakers = apps.get_model("jobs.Breaker").objects.filter(service=service, failures__gt=0)
        if (customer_ids := permissions.get_customer_scope(request.user)) is not None:
            urls = Account.objects.filter(service=service, customer__in=customer_ids).values_list("base_url", flat=True)
            breakers = breakers.filter(host__in=set(map(get_url_host, urls)))
        return breakers.exclude(last_error="").order_by("-last_failed_at")

    def _format_last_error(self, request: HttpRequest, breaker: Any) -> str:
        failure_count = format_count(breaker.failures, "failure")
        description = f"{breaker.last_error} at {format_timestamp(breaker.last_failed_at)}; {failure_count} in a row."
        job = apps.get_model("jobs.Job").objects.filter(pk=breaker.last_job_id)
        if (customer_ids := permissions.get_customer_scope(request.user)) is not None:
            job = job.filter(account__customer__in=customer_ids)
        if not job.exists():
            return description
        job_url = reverse("admin:jobs_job_change", args=[breaker.last_job_id])
        return format_html('{} <a href="{}">The job has the full error</a>', description, job_url)

    def get_buttons(self, request: HttpRequest, row: Any) -> list[ActionButton]:
        @transaction.atomic
        def close_breaker() -> str:
            policy_version.lock_policy()
            row.refresh_from_db()
            if row.paused:  # Since the page was opened. Resuming would end that pause too.
                raise WrongState(f"The service {row} has been paused. Resuming it also closes its breaker.")
            was_open = resume_scope(row, actor=get_request_actor(request))
            return "The breaker is closed, and jobs resume." if was_open else "The breaker had already closed."

        buttons = super().get_buttons(request, row)
        if self.can_pause(request):
            is_open = bool(row.probe_at) and not row.paused
            buttons.insert(0, ActionButton("close-breaker", "Close the breaker", close_breaker, is_shown=is_open))
        return buttons


@admin.register(Account)
class AccountAdmin(ScopeAdmin):
    schema = schemas.AccountRow
    fields = ("name", "customer", "service", "concurrency", "rate", "queue", "base_url", "config")
    immutable_fields = ("name", "customer")  # Another customer must not see its jobs.
    autocomplete_fields = ("customer", "service")
    list_display = ("name", "status", "customer", "service", "queue", "concurrency")
    list_select_related = ("customer", "service")
    list_filter = ("paused", "enabled", ("service", admin.RelatedOnlyFieldListFilter))
    search_fields = ("name", "customer__name")  # type: ignore[assignment]

    def filter_by_customers(self, rows: QuerySet[Account], customer_ids: list[int]) -> QuerySet[Account]:
        return rows.filter(customer__in=customer_ids)

    def get_customer_id(self, row: Account) -> int:
        return row.customer_id

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        fields = super().get_readonly_fields(request, obj)
        # A pool's workers may be another customer's machines.
        return (*fields, "queue") if permissions.has_customer_scope(request.user) else fields

    def get_summary_fields(self, request: HttpRequest, row: Account) -> dict[str, Any]:
        secrets = row.secrets.order_by("name").values_list("name", "changed_at")
        secret_list = ", ".join(
            f"{name} (set {changed_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC)" for name, changed_at in secrets
        )
        summary = super().get_summary_fields(request, row)
        if row.blocked:
            summary["What to do"] = block_reasons.get_suggested_action(row).replace("`", "")
        return summary | {"Secrets": secret_list or "None"}

    def get_buttons(self, request: HttpRequest, row: Account) -> list[ActionButton]:
        name = request.POST.get("name", "").strip()

        def store_secret() -> str:
            value = request.POST.get("value", "").replace("\r\n", "\n")  # Browsers send line breaks as CRLF.
            was_resumed = secret_store.set_secret(row, name, value, actor=get_request_actor(request))
            message = f"Stored the secret {name}. It cannot be read back."
            return f"{message} The account is resumed." if was_resumed else message

        def remove_secret() -> str:
            secret_store.remove_secret(row, name, actor=get_request_actor(request))
            return f"Removed the secret {name}."

        name_input = ButtonInput("name", "Secret name")
        if not request.user.has_perm("accounts.change_secret"):
            return super().get_buttons(request, row)
        return [
            *super().get_buttons(request, row),
            ActionButton(
                "set-secret",
                "Store secret",
                store_secret,
                (name_input, ButtonInput("value", "Secret value", is_secret=True)),
            ),
            ActionButton("remove-secret", "Remove secret", remove_secret, (name_input,)),
        ]


@admin.register(Authorization)
class AuthorizationAdmin(PolicyAdmin):
    schema = schemas.AuthorizationRow
    empty_message = f"Nothing runs without an authorization. {_EMPTY_LIST_MESSAGE}"
    fields = (
        *("name", "owner", "purpose", "accounts", "bots", "actions"),
        *("needs_approval", "fields", "retention_days", "expires"),
    )
    autocomplete_fields = ("accounts",)
    list_display = ("name", "status", "owner", "bots", "format_actions", "expires")
    list_filter = ("enabled",)

    def filter_by_customers(self, rows: QuerySet[Authorization], customer_ids: list[int]) -> QuerySet[Authorization]:
        """Excludes an authorization that also lists other customers' accounts, which it would reveal and affect."""
        links = Authorization.accounts.through.objects.values("authorization")
        in_scope = links.filter(account__customer__in=customer_ids)
        out_of_scope = links.exclude(account__customer__in=customer_ids)
        return rows.filter(pk__in=in_scope).exclude(pk__in=out_of_scope)

    def get_customer_id(self, row: Authorization) -> int | None:
        customers = set(row.accounts.values_list("customer", flat=True))
        return customers.pop() if len(customers) == 1 else None

    @admin.display(description="Status")
    def status(self, row: Authorization) -> str:
        return "expired" if row.enabled and row.expires and row.expires <= timezone.now() else super().status(row)

    @admin.display(description="Actions")
    def format_actions(self, row: Authorization) -> str:
        return ", ".join(
            f"{action} (with approval)" if action in row.needs_approval else action for action in row.actions
        )
