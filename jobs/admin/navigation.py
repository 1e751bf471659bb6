"""The console's sidebar. It lists only the pages that the user may open."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from accounts import permissions


def build_sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    def build_item(title: str, icon: str, url_name: str, is_allowed: bool) -> dict[str, Any]:
        return {"title": title, "icon": icon, "link": reverse(url_name), "permission": lambda _: is_allowed}

    def build_model_item(title: str, icon: str, model_label: str) -> dict[str, Any]:
        is_allowed = admin.site.get_model_admin(apps.get_model(model_label)).has_view_permission(request)
        return build_item(title, icon, f"admin:{model_label.replace('.', '_')}_changelist", is_allowed)

    can_view_jobs = request.user.has_perm(permissions.VIEW_JOBS)
    groups = {
        "": [
            build_item("Dashboard", "monitoring", "admin:index", True),
            build_item("Review", "rule", "admin:jobs_job_review", can_view_jobs),
            build_item("Approvals and prompts", "approval", "admin:jobs_job_approvals", can_view_jobs),
            build_item("Dead letters", "report", "admin:jobs_job_dead", can_view_jobs),
        ],
        "Work": [
            build_model_item("Jobs", "list", "jobs.job"),
            build_item(
                "Submit a file", "upload_file", "admin:jobs_job_upload", request.user.has_perm(permissions.SUBMIT_JOBS)
            ),
            build_model_item("Schedules", "schedule", "jobs.schedule"),
            build_model_item("Workers", "dns", "jobs.worker"),
            build_item("Flower", "local_florist", "flower", permissions.can_use_flower(request.user)),
        ],
        "Policy": [
            build_model_item("Authorizations", "verified_user", "accounts.authorization"),
            build_model_item("Accounts", "badge", "accounts.account"),
            build_model_item("Services", "cloud", "accounts.service"),
            build_model_item("Customers", "domain", "accounts.customer"),
            build_model_item("Platform", "tune", "accounts.platform"),
        ],
        "Access": [
            build_model_item("Audit trail", "history", "audit.event"),
            build_model_item("API tokens", "key", "accounts.token"),
            build_model_item("Users", "person", "auth.user"),
            build_model_item("Roles", "group", "auth.group"),
        ],
    }
    items = [item for group in groups.values() for item in group]
    active_link = max((item["link"] for item in items if request.path.startswith(item["link"])), key=len, default="")
    for item in items:
        item["active"] = item["link"] == active_link
    return [{"title": title, "items": group} for title, group in groups.items()]
