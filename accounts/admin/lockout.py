from http import HTTPStatus

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def render_lockout_page(request: HttpRequest, *_: object) -> HttpResponse:
    """Axes would render the template without the site's context, which holds the colours and the icon."""
    context = admin.site.each_context(request)
    return render(request, "console/locked_out.html", context, status=HTTPStatus.TOO_MANY_REQUESTS)
