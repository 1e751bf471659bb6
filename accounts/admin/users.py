"""Console users and their roles. Editing them can grant any permission, so it requires an unscoped superuser."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest
from unfold import forms
from unfold.admin import ModelAdmin, StackedInline

from accounts import permissions
from accounts.admin.base import get_request_actor
from accounts.models import Confinement
from audit import events

admin.site.unregister([User, Group])


class SuperuserOnlyAdmin(ModelAdmin):
    actions: Any = None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return getattr(request.user, "is_superuser", False) and not permissions.has_customer_scope(request.user)

    has_add_permission = has_change_permission = has_module_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Audit events contain user names, so a name must never be reused. Deactivate the user.

    def get_grants(self, row: Any) -> dict[str, Any]:
        raise NotImplementedError

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        self._record_change(request, obj, "created")

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        is_password = request.resolver_match and request.resolver_match.url_name == "auth_user_password_change"
        self._record_change(request, obj, "password_set" if is_password else "updated")

    def _record_change(self, request: HttpRequest, row: Any, verb: str) -> None:
        kind = self.opts.model_name
        events.record_event(
            get_request_actor(request), f"{kind}.{verb}", subject=f"{kind} {row}", **self.get_grants(row)
        )


class CustomerScopeInline(StackedInline):
    model = Confinement
    autocomplete_fields = ("customers",)
    verbose_name = verbose_name_plural = "Confinement to customers"


@admin.register(User)
class UserAdmin(SuperuserOnlyAdmin, auth_admin.UserAdmin):
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    inlines = (CustomerScopeInline,)
    add_fieldsets = ((None, {"fields": ("username", "password1", "password2", "groups")}),)
    fieldsets = (
        (None, {"fields": ("username", "password", "email", "is_active")}),
        ("Roles", {"fields": ("groups", "user_permissions", "is_superuser")}),
    )
    filter_horizontal = ("user_permissions",)
    autocomplete_fields = ("groups",)
    list_display = ("username", "format_roles", "format_customer_scope", "is_active", "last_login")
    list_filter = ("is_active", "groups")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups", "confinement__customers")

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "groups":
            options |= {"label": "Roles", "help_text": f"Built-in roles: {', '.join(permissions.PERMISSIONS_BY_ROLE)}."}
        return super().formfield_for_manytomany(db_field, request, **options)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("username",) if obj else ()

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff = True  # Users exist only for the console.
        obj.save()

    @transaction.atomic
    def user_change_password(self, *args: Any, **kwargs: Any) -> Any:
        return super().user_change_password(*args, **kwargs)

    @admin.display(description="Roles")
    def format_roles(self, user: User) -> str:
        names = [group.name for group in user.groups.all()]
        return ", ".join(["superuser", *names] if user.is_superuser else names)

    @admin.display(description="Confined to")
    def format_customer_scope(self, user: User) -> str:
        if not hasattr(user, "confinement"):
            return "not confined"
        return ", ".join(map(str, user.confinement.customers.all())) or "no customer"

    def get_grants(self, row: User) -> dict[str, Any]:
        user = User.objects.get(pk=row.pk)
        return {
            "active": user.is_active,
            "roles": self.format_roles(user),
            "permissions": sorted(user.user_permissions.values_list("codename", flat=True)),
            "customers": permissions.get_customer_scope(user),
        }


@admin.register(Group)
class GroupAdmin(SuperuserOnlyAdmin, auth_admin.GroupAdmin):  # type: ignore[misc]
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request) and not (obj and obj.name in permissions.PERMISSIONS_BY_ROLE)

    def get_grants(self, row: Group) -> dict[str, Any]:
        return {"permissions": sorted(row.permissions.values_list("codename", flat=True))}
