from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from accounts import api_tokens
from accounts.admin.base import ActionButton, ConsoleAdmin, get_request_actor
from accounts.models import Token
from botplatform.sdk.errors import BotplatformError


@admin.register(Token)
class TokenAdmin(ConsoleAdmin):
    empty_message = "A token admits an application to one customer's jobs, through the HTTP API. Add one here."
    list_display = ("id", "customer", "label", "created_at", "last_used_at", "revoked_at")
    list_select_related = ("customer",)
    autocomplete_fields = ("customer",)
    search_fields = ("id", "label", "customer__name")
    ordering = ("-created_at",)

    def filter_by_customers(self, rows: QuerySet[Token], customer_ids: list[int]) -> QuerySet[Token]:
        return rows.filter(customer__in=customer_ids)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return self.list_display if obj else ("customer", "label")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Renders the token in this response only: a flash message would store it in a cookie."""
        if request.method != "POST" or not self.has_add_permission(request):
            return super().add_view(request, *args, **kwargs)
        form = self.get_form(request)(request.POST)
        if not form.is_valid():
            return super().add_view(request, *args, **kwargs)
        try:
            token_text = api_tokens.create_token(
                form.cleaned_data["customer"], actor=get_request_actor(request), label=form.cleaned_data["label"]
            )
        except BotplatformError as error:
            messages.error(request, str(error))
            return redirect(request.path)
        context = self.admin_site.each_context(request) | {"title": "New token", "token": token_text}
        return TemplateResponse(request, "console/new_token.html", context)

    def get_buttons(self, request: HttpRequest, row: Token) -> list[ActionButton]:
        def revoke_token() -> str:
            return f"The token {api_tokens.revoke_token(row.pk, actor=get_request_actor(request))} is revoked."

        can_revoke = request.user.has_perm("accounts.change_token")
        if not can_revoke:
            return []
        return [ActionButton("revoke", "Revoke", revoke_token, is_shown=not row.revoked_at)]
