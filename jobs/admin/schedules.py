from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from accounts import permissions
from accounts.admin.base import ActionButton, get_request_actor
from accounts.admin.policy_base import PolicyAdmin
from botplatform.sdk.errors import WrongState
from jobs import schedules
from jobs.manifest.schedule_schema import ScheduleRow
from jobs.models import Schedule, ScheduleRun

MAX_DISPLAYED_RUNS = 20


@admin.register(Schedule)
class ScheduleAdmin(PolicyAdmin):
    schema = ScheduleRow
    empty_message = "Declare a schedule under [schedules.NAME] in platform.toml and apply it, or add one here."
    fields = ("name", "bot", "account", "cron", "timezone", "payload", "overlap")
    autocomplete_fields = ("account",)
    list_display = ("name", "status", "bot", "account", "cron", "timezone", "format_next_runs")
    list_select_related = ("account",)
    list_filter = ("paused", "enabled")

    def filter_by_customers(self, rows: QuerySet[Schedule], customer_ids: list[int]) -> QuerySet[Schedule]:
        return rows.filter(account__customer__in=customer_ids)

    def get_customer_id(self, row: Schedule) -> int:
        return row.account.customer_id

    @admin.display(description="Next run")
    def format_next_runs(self, row: Schedule, count: int = 1) -> str:
        if row.paused or not row.enabled:
            return "none"
        return "\n".join(f"{due_at:%Y-%m-%d %H:%M:%S %Z}" for due_at in schedules.next_runs(row, count))

    def get_summary_fields(self, request: HttpRequest, row: Schedule) -> dict[str, Any]:
        runs = row.runs.order_by("-due_at")[:MAX_DISPLAYED_RUNS]
        runs_html = render_to_string("console/schedule_runs.html", {"runs": runs}, request)
        return super().get_summary_fields(request, row) | {
            "Next runs": self.format_next_runs(row, 5),
            "Latest runs": runs_html,
        }

    def get_buttons(self, request: HttpRequest, row: Schedule) -> list[ActionButton]:
        def pause_schedule() -> str:
            schedules.pause(row, actor=get_request_actor(request))
            return f"The schedule {row} is paused. Runs that fall due during the pause are skipped."

        def resume_schedule() -> str:
            schedules.resume(row, actor=get_request_actor(request))
            return f"The schedule {row} is resumed."

        def run_schedule() -> str:
            run = schedules.run_now(row, actor=get_request_actor(request))
            if run.outcome != ScheduleRun.Outcome.SUBMITTED:
                raise WrongState(f"The run was {run.outcome}; see the latest runs.")
            return f"Submitted job {run.job_id}."

        buttons = []
        if request.user.has_perm(permissions.SUBMIT_JOBS):
            buttons.append(ActionButton("run", "Run now", run_schedule, is_shown=row.enabled))
        if request.user.has_perm(permissions.PAUSE_WORK):
            buttons.append(ActionButton("pause", "Pause", pause_schedule, is_shown=not row.paused))
            buttons.append(ActionButton("resume", "Resume", resume_schedule, is_shown=row.paused))
        return buttons + super().get_buttons(request, row)
