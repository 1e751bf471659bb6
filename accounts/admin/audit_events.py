"""The audit trail. The page is in this app because the audit app cannot import customers."""

import uuid
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from unfold.paginator import InfinitePaginator

from accounts.admin.base import ReadOnlyAdmin
from audit.models import OPERATOR_EVENT_CONDITION, Event
from botplatform.sdk.formatting import format_timestamp
from botplatform.sdk.serialization import to_storable_text


class OperatorEventFilter(admin.SimpleListFilter):
    title = "kind"
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("people", "Policy changes and console actions")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        return queryset.filter(OPERATOR_EVENT_CONDITION) if self.value() else queryset


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    fields = ("format_time", "actor", "action", "format_subject", "data")
    list_display = ("format_time", "action", "format_subject", "actor")
    list_filter = (OperatorEventFilter,)
    search_fields = ("subject",)
    search_help_text = "A job id, a user name, or the name of a policy object"
    # The table has millions of rows, so counting and sorting are disabled.
    ordering = ("-id",)
    sortable_by = ()
    paginator = InfinitePaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def filter_by_customers(self, rows: QuerySet[Event], customer_ids: list[int]) -> QuerySet[Event]:
        return rows.filter(customer_id__in=customer_ids)

    def get_search_results(
        self, request: HttpRequest, rows: QuerySet[Event], text: str
    ) -> tuple[QuerySet[Event], bool]:
        if not (text := to_storable_text(text.strip())):
            return rows, False
        try:
            return rows.filter(job_id=uuid.UUID(text)), False
        except ValueError:
            matches_text = Q(subject__icontains=text) | Q(actor__icontains=text) | Q(action__icontains=text)
            return rows.filter(OPERATOR_EVENT_CONDITION, matches_text), False

    @admin.display(description="When")
    def format_time(self, event: Event) -> str:
        return format_timestamp(event.at)

    @admin.display(description="About")
    def format_subject(self, event: Event) -> str:
        if not event.job_id:
            return event.subject
        job_url = reverse("admin:jobs_job_change", args=[event.job_id])
        return format_html('<a class="text-link" href="{}">job {}</a>', job_url, event.job_id)
