"""Edits a row of policy with the validation and the audit record that `apply` gives it."""

import json
from datetime import UTC, datetime
from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.contrib.postgres.fields import ArrayField
from django.db import models, transaction
from django.http import HttpRequest, HttpResponse
from unfold.widgets import UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from accounts import permissions, policy_version
from accounts.admin.base import ActionButton, ConsoleAdmin, get_request_actor
from accounts.models import Named
from accounts.policy_changes import ChangeAction, PolicyChange
from accounts.validation import field_validators
from accounts.validation.base import InvalidPolicyRow, PolicyRow, validate_row
from audit import events, keyring

# Hidden from users who can neither edit the row nor view job data. A webhook URL contains its secret.
_RESTRICTED_FIELDS = ("base_url", "config", "payload")


def get_stored_values(row: models.Model, schema: type[PolicyRow]) -> dict[str, Any]:
    """The stored values of a schema's keys, with related rows as their names."""
    fields = (*row._meta.fields, *row._meta.many_to_many)
    names = [field.name for field in fields if field.name in schema.model_fields or field.name.startswith("breaker_")]
    return {name: _to_manifest_value(getattr(row, name)) for name in names}


def _to_manifest_value(value: Any) -> Any:
    if isinstance(value, models.Manager | models.QuerySet):
        return sorted(value.values_list("name", flat=True))
    return value.name if isinstance(value, Named) else value


def _compute_fingerprint(stored: dict[str, Any]) -> str:
    return keyring.compute_digest("form", json.dumps(stored, default=str, sort_keys=True)).hex()


class PolicyForm(forms.ModelForm):
    schema: ClassVar[type[PolicyRow]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored_values = {} if self.instance._state.adding else get_stored_values(self.instance, self.schema)
        self.seen = self.data.get("seen") or _compute_fingerprint(self.stored_values)
        for name, value in self.initial.items():
            if isinstance(value, datetime):
                self.initial[name] = value.astimezone(UTC).isoformat()

    def clean_name(self) -> str:
        try:
            return field_validators.validate_name(self.cleaned_data["name"])
        except ValueError as error:
            raise forms.ValidationError(f"This {error}") from None

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.seen != _compute_fingerprint(self.stored_values):
            raise forms.ValidationError("Someone has changed this since you opened it. Open it again, then edit it.")
        if not self.errors:
            try:
                validated = validate_row(self.schema, self._build_manifest_values()).to_field_values()
            except InvalidPolicyRow as error:
                for path, message in error.errors:
                    field = next((name for name in ("_".join(path), *path[:1]) if name in self.fields), None)
                    self.add_error(field, f"{'.'.join(path)}: {message}")
            else:
                relation_names = {
                    name for name, field in self.fields.items() if isinstance(field, forms.ModelChoiceField)
                }
                self.cleaned_data |= {
                    name: validated[name] for name in validated.keys() & self.fields.keys() - relation_names
                }
        return self.cleaned_data

    def _build_manifest_values(self) -> dict[str, Any]:
        """The form data in the structure of platform.toml."""
        values = self.stored_values | {
            name: _to_manifest_value(value) for name, value in self.cleaned_data.items() if name != "name"
        }
        if "breaker_failures" in values:
            values["breaker"] = {"failures": values.pop("breaker_failures"), "cooldown": values.pop("breaker_cooldown")}
        return {name: value for name, value in values.items() if value not in (None, "") or name == "concurrency"}


class PolicyAdmin(ConsoleAdmin):
    schema: type[PolicyRow]
    immutable_fields: tuple[str, ...] = ("name",)  # Set once, when the row is added.
    is_shared = False  # True if the row affects other customers or limits this one: scoped users can only read it.
    form = PolicyForm
    change_form_before_template = "console/seen.html"  # type: ignore[assignment]  # Unfold types it as None.
    search_fields = ("name",)
    ordering: ClassVar[tuple[str, ...]] = ("name",)

    def get_customer_id(self, row: Any) -> int | None:
        """The customer_id for the audit events of `row`."""
        return None

    # The name is the column that subclasses list in `list_display`.
    @admin.display(description="Status")
    def status(self, row: Any) -> str:
        if not getattr(row, "enabled", True):
            return "disabled"
        if getattr(row, "blocked", False):
            return "paused by the platform"
        return "paused" if getattr(row, "paused", False) else "active"

    def can_modify(self, request: HttpRequest) -> bool:
        return not (self.is_shared and permissions.has_customer_scope(request.user))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and self.can_modify(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and self.can_modify(request)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        can_view_restricted = (
            not obj or self.has_change_permission(request) or request.user.has_perm(permissions.VIEW_JOB_DATA)
        )
        return [name for name in self.fields or () if can_view_restricted or name not in _RESTRICTED_FIELDS]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return self.immutable_fields if obj else ()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **options)
        form.schema = self.schema
        return form

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if isinstance(db_field, models.DateTimeField):
            help_text = "A date, which lasts to the end of that day in UTC, or an ISO time. Empty: never."
            return forms.CharField(required=False, widget=UnfoldAdminTextInputWidget, help_text=help_text)
        if isinstance(db_field, ArrayField):
            options |= {"delimiter": "\n", "help_text": f"{db_field.help_text} One per line."}
        if isinstance(db_field, ArrayField | models.JSONField):
            options["widget"] = UnfoldAdminTextareaWidget({"rows": 3})
        elif isinstance(db_field, models.TextField) and db_field.name != "purpose":
            options["widget"] = UnfoldAdminTextInputWidget
        elif isinstance(db_field, models.TextField):
            options["widget"] = UnfoldAdminTextareaWidget({"rows": 2})
        return super().formfield_for_dbfield(db_field, request, **options)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with transaction.atomic():
            if request.method == "POST":
                policy_version.lock_policy()  # Lock before reading the row, or the save could undo a pause.
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        # Only the form's columns: the dispatcher writes a schedule's others.
        edited_fields = [field.name for field in self.opts.fields if field.name in form.fields]
        obj.save(update_fields=edited_fields if change else None)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        old, new = form.stored_values, get_stored_values(form.instance, self.schema)
        fields = {name: (old.get(name), value) for name, value in new.items() if value != old.get(name)}
        if fields or not change:
            self._record_change(request, form.instance, "updated" if change else "created", fields)

    def get_summary_fields(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        return {"Status": self.status(row)}

    def get_buttons(self, request: HttpRequest, row: Any) -> list[ActionButton]:
        # Not a field of the form, where a page opened before a revocation would undo it.
        if not isinstance(row, Named) or not self.has_change_permission(request):
            return []
        return [
            ActionButton("disable", "Disable", lambda: self._set_enabled(request, row, False), is_shown=row.enabled),
            ActionButton("enable", "Enable", lambda: self._set_enabled(request, row, True), is_shown=not row.enabled),
        ]

    @transaction.atomic
    def _set_enabled(self, request: HttpRequest, row: Named, enabled: bool) -> str:
        action: ChangeAction = "enabled" if enabled else "disabled"
        policy_version.lock_policy()
        row.enabled, row.pruned = enabled, False
        row.save(update_fields=["enabled", "pruned"])
        self._record_change(request, row, action, {})
        return f"The {self.opts.model_name} {row} is {action}."

    def _record_change(self, request: HttpRequest, row: Any, action: ChangeAction, fields: dict[str, Any]) -> None:
        change = PolicyChange(action, str(self.opts.model_name), getattr(row, "name", ""), fields)
        event_fields: dict[str, Any] = {"subject": change.subject, "customer_id": self.get_customer_id(row)}
        events.record_event(
            get_request_actor(request),
            f"{change.kind}.{action}",
            **event_fields,
            via="console",
            fields=change.get_audit_diff(),
        )
