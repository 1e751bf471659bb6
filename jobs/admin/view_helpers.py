"""Shared by the job views: rendering, query parameter parsing, and restriction to the user's customer scope."""

import uuid
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import Truncator

from accounts import permissions
from accounts.models import Account, Customer, Service
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.serialization import to_storable_text
from jobs.models import Job
from jobs.queries.job_filter import JobFilter, parse_since


def render_page(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    context |= admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"console/{template}.html", context, status=status)


def handle_invalid_input(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Render a BotplatformError from `view` as a page with status 400."""

    @wraps(view)
    def wrapped_view(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except BotplatformError as error:
            return render_page(request, "client_error", "Jobs", status=400, error=error)

    return wrapped_view


def require_permission(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


def get_visible_jobs(request: HttpRequest, job_filter: JobFilter) -> QuerySet[Job]:
    """Every view must query jobs through this. Search by key needs VIEW_JOB_DATA, since a match reveals the key."""
    return job_filter.select_jobs(
        permissions.get_customer_scope(request.user), search_keys=request.user.has_perm(permissions.VIEW_JOB_DATA)
    )


def get_job_or_404(request: HttpRequest, job_id: uuid.UUID) -> Job:
    jobs = get_visible_jobs(request, JobFilter(ids=[job_id]))
    if not (job := jobs.select_related("account__customer", "account__service").first()):
        raise Http404
    return job


def get_visible_scopes(request: HttpRequest) -> dict[str, QuerySet[Any]]:
    """The customers, services and accounts by which the user may filter jobs."""
    customers, services, accounts = Customer.objects.all(), Service.objects.all(), Account.objects.all()
    if (customer_ids := permissions.get_customer_scope(request.user)) is not None:
        customers, accounts = customers.filter(pk__in=customer_ids), accounts.filter(customer__in=customer_ids)
        services = services.filter(pk__in=accounts.values("service"))
    return {"customer": customers, "service": services, "account": accounts}


def build_scope_url(model_name: str, pk: int) -> str:
    """The URL of a customer's, service's or account's page."""
    return reverse(f"admin:accounts_{model_name}_change", args=[pk])


def format_job_label(request: HttpRequest, job: Job) -> str:
    has_key = job.key and request.user.has_perm(permissions.VIEW_JOB_DATA)
    return Truncator(job.key).chars(32) if has_key else f"…{job.pk.hex[-12:]}"


def parse_job_filter(request: HttpRequest) -> JobFilter:
    since = _get_query_text(request, "since")
    return JobFilter(
        ids=parse_query_values(request, "id", uuid.UUID),
        states=parse_query_values(request, "state", str),
        reasons=parse_query_values(request, "reason", str),
        failed_attempt_reasons=parse_query_values(request, "setback", str),
        accounts=_parse_scope_ids(request, "account"),
        services=_parse_scope_ids(request, "service"),
        customers=_parse_scope_ids(request, "customer"),
        bots=parse_query_values(request, "bot", to_storable_text),
        owner=_get_query_text(request, "owner"),
        since=parse_since(since) if since else None,
        search=_get_query_text(request, "q"),
    )


def parse_query_values[T](request: HttpRequest, name: str, parse: Callable[[str], T]) -> list[T]:
    """A parameter may be repeated, or hold comma-separated values."""
    try:
        return [parse(value) for text in request.GET.getlist(name) for value in text.split(",") if value]
    except ValueError:
        raise BotplatformError(f"The query parameter {name} is not valid. Clear the filters and try again.") from None


def _parse_scope_ids(request: HttpRequest, model_name: str) -> list[int]:
    def find_scope_id(value: str) -> int:
        if value.isdecimal():
            return int(value)
        if row := get_visible_scopes(request)[model_name].filter(name=to_storable_text(value)).first():
            return row.pk
        raise BotplatformError(
            f"There is no {model_name} {value[:100]!r}. Clear the filters, and choose one from the menu."
        )

    return parse_query_values(request, model_name, find_scope_id)


def _get_query_text(request: HttpRequest, name: str) -> str:
    return to_storable_text(request.GET.get(name, "").strip())
