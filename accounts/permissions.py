"""Console permissions: the built-in roles, and customer scoping."""

from typing import Any

from django.contrib.auth.models import Group, Permission

from accounts.models import Confinement

VIEW_JOBS = "jobs.view_job"
VIEW_JOB_DATA = "jobs.view_job_data"
OPERATE_JOBS = "jobs.operate_job"
APPROVE_JOBS = "jobs.approve_job"
SUBMIT_JOBS = "jobs.add_job"
PAUSE_WORK = "accounts.pause_work"

_POLICY_MODELS = (
    "accounts.customer",
    "accounts.service",
    "accounts.account",
    "accounts.authorization",
    "jobs.schedule",
)


def _build_permission_names(verb: str, *models: str) -> set[str]:
    return {model.replace(".", f".{verb}_") for model in models}


_VIEWER_PERMISSIONS = _build_permission_names("view", "jobs.job", "jobs.worker", "accounts.platform", *_POLICY_MODELS)
PERMISSIONS_BY_ROLE = {
    "viewer": _VIEWER_PERMISSIONS,
    "operator": _VIEWER_PERMISSIONS | {VIEW_JOB_DATA, OPERATE_JOBS, SUBMIT_JOBS, PAUSE_WORK},
    "approver": _VIEWER_PERMISSIONS | {VIEW_JOB_DATA, APPROVE_JOBS},
    "policy administrator": _VIEWER_PERMISSIONS
    | {PAUSE_WORK}
    | _build_permission_names("view", "accounts.token")
    | _build_permission_names("add", "accounts.token", *_POLICY_MODELS)
    | _build_permission_names("change", "accounts.token", "accounts.secret", "accounts.platform", *_POLICY_MODELS),
    "auditor": _VIEWER_PERMISSIONS | _build_permission_names("view", "audit.event", "accounts.token"),
}


def get_customer_scope(user: Any) -> list[int] | None:
    """The ids of the customers that `user` is restricted to, even as a superuser. None means unrestricted."""
    if not user.is_authenticated:
        return []
    if not hasattr(user, "_customer_ids"):  # Each request loads its user, so this caches for one request.
        rows = list(Confinement.objects.filter(user=user.pk).values_list("customers", flat=True))
        user._customer_ids = sorted(filter(None, rows)) if rows else None
    return user._customer_ids


def has_customer_scope(user: Any) -> bool:
    return get_customer_scope(user) is not None


def can_use_flower(user: Any) -> bool:
    """Flower shows every customer's jobs."""
    return user.has_perm("jobs.view_worker") and not has_customer_scope(user)


def install_roles(**_: object) -> None:
    """Each role is a group, which every `migrate` resets. For other permissions, create another group."""
    rows = Permission.objects.values_list("content_type__app_label", "codename", "pk")
    id_by_permission = {f"{app}.{codename}": pk for app, codename, pk in rows}
    for name, permissions in PERMISSIONS_BY_ROLE.items():
        Group.objects.get_or_create(name=name)[0].permissions.set(
            id_by_permission[permission] for permission in permissions & id_by_permission.keys()
        )
