from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from accounts import permissions
from accounts.admin.base import ReadOnlyAdmin
from botplatform.sdk.formatting import format_timestamp
from jobs.models import Worker


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    empty_message = "No worker is running. Start one with `botplatform worker`, or everything with `botplatform up`."
    list_display = fields = (
        "name",
        "format_status",
        "version",
        "pool",
        "slots",
        "queues",
        "format_bots",
        "format_started_at",
    )
    ordering = ("-started_at",)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return permissions.can_use_flower(request.user)  # Queue names reveal other customers' account names.

    @admin.display(description="Status")
    def format_status(self, worker: Worker) -> str:
        if worker.alive_until < timezone.now():
            return format_html(
                '<span class="c-state failed">lost since {}</span>', format_timestamp(worker.alive_until)
            )
        return "draining" if worker.draining else "serving"

    @admin.display(description="Bots")
    def format_bots(self, worker: Worker) -> str:
        return ", ".join(sorted(worker.bots))

    @admin.display(description="Started", ordering="started_at")
    def format_started_at(self, worker: Worker) -> str:
        return format_timestamp(worker.started_at)
