"""URLs of the job pages. Django's changelist would count the whole table, and its form would edit rows unaudited."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.urls import URLPattern, path

from accounts import permissions
from accounts.admin.base import ReadOnlyAdmin
from jobs.admin import bulk_actions, effect_resolution, evidence, job_detail, job_lists, upload
from jobs.models import Job


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        def build_route(route: str, view: Any, name: str) -> URLPattern:
            protected_view = permission_required(permissions.VIEW_JOBS, raise_exception=True)(view)
            return path(route, self.admin_site.admin_view(protected_view), name=f"jobs_job_{name}")

        return [
            build_route("", job_lists.list_jobs, "changelist"),
            build_route("review/", job_lists.list_jobs_in_review, "review"),
            build_route("review/settle/", effect_resolution.resolve_effects, "resolve"),
            build_route("approvals/", job_lists.list_approvals, "approvals"),
            build_route("dead/", job_lists.list_dead_letters, "dead"),
            build_route("upload/", upload.upload_file, "upload"),
            build_route("retry/", bulk_actions.retry_jobs, "retry"),
            build_route("cancel/", bulk_actions.cancel_jobs, "cancel"),
            build_route("<uuid:job_id>/change/", job_detail.show_job, "change"),
            build_route("<uuid:job_id>/evidence/<int:pk>/", evidence.serve_evidence, "evidence"),
        ]
