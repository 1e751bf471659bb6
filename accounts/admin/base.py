"""Base classes of the console's model pages: customer scoping, no deletion, and per-row action buttons."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.admin.utils import quote
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin

from accounts import permissions
from botplatform.sdk.errors import BotplatformError


def get_request_actor(request: HttpRequest) -> str:
    return f"user:{request.user.get_username()}"


def render_in_utc(view: Callable[..., Any]) -> Callable[..., Any]:
    """The console's times are in UTC, whatever TIME_ZONE a host project sets or its middleware activates."""

    @wraps(view)
    def render_view(*args: Any, **kwargs: Any) -> Any:
        with timezone.override(UTC):
            response = view(*args, **kwargs)
            return response.render() if isinstance(response, TemplateResponse) else response

    return render_view


@dataclass(frozen=True)
class ButtonInput:
    name: str
    label: str
    is_secret: bool = False


@dataclass(frozen=True)
class ActionButton:
    name: str
    label: str
    callback: Callable[[], str]  # Returns the success message.
    inputs: tuple[ButtonInput, ...] = ()
    is_shown: bool = True  # A hidden button still accepts a POST from a page that was opened earlier.


class ConsoleAdmin(ModelAdmin):
    actions = None
    change_form_outer_before_template = "console/panel.html"  # type: ignore[assignment]  # Unfold types it as None.
    change_list_template = "console/change_list.html"
    empty_message = ""

    def filter_by_customers(self, rows: QuerySet[Any], customer_ids: list[int]) -> QuerySet[Any]:
        """The rows that are visible to a user scoped to `customer_ids`."""
        return rows.none()

    def get_buttons(self, request: HttpRequest, row: Any) -> list[ActionButton]:
        """Only the buttons that `request.user` has permission to use."""
        return []

    def get_summary_fields(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        return {}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows, customer_ids = super().get_queryset(request), permissions.get_customer_scope(request.user)
        return rows if customer_ids is None else self.filter_by_customers(rows, customer_ids)

    def get_field_queryset(self, db: str | None, db_field: Any, request: HttpRequest) -> QuerySet[Any]:
        return self.admin_site.get_model_admin(db_field.related_model).get_queryset(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        # Django would filter by any column, which would let a user guess a hidden column's value.
        filter_names = [
            entry[0] if isinstance(entry, tuple) else getattr(entry, "parameter_name", entry)
            for entry in self.list_filter
        ]
        return lookup.split("__")[0] in filter_names and super().lookup_allowed(lookup, value, request)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any) -> Any:
        if row := options.get("obj"):
            context["summary_fields"] = self.get_summary_fields(request, row)
            context["buttons"] = [button for button in self.get_buttons(request, row) if button.is_shown]
        return super().render_change_form(request, context, *args, **options)

    @property
    def urls(self) -> list[URLPattern]:
        patterns = self.get_urls()
        for pattern in patterns:
            pattern.callback = render_in_utc(pattern.callback)
        return patterns

    def get_urls(self) -> list[URLPattern]:
        button_view = self.admin_site.admin_view(require_POST(sensitive_post_parameters()(self._handle_button)))
        name = f"{self.opts.app_label}_{self.opts.model_name}_press"
        return [path("<slug:pk>/press/<slug:name>/", button_view, name=name), *super().get_urls()]

    def _handle_button(self, request: HttpRequest, pk: str, name: str) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (row := self.get_object(request, pk)) is None:
            raise Http404
        button = {button.name: button for button in self.get_buttons(request, row)}.get(name)
        if button is None:
            raise PermissionDenied
        try:
            messages.success(request, button.callback())
        except BotplatformError as error:
            messages.error(request, str(error))
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", quote(pk))


class ReadOnlyAdmin(ConsoleAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
