"""The API's routes. Each requires a token, and can access only the jobs of that token's customer."""

from django.urls import path, re_path
from ninja.errors import HttpError, ValidationError

from jobs.api import errors
from jobs.api.views import api

for _exception_class in (Exception, HttpError, ValidationError):
    api.add_exception_handler(_exception_class, errors.handle_exception)  # type: ignore[arg-type]


urlpatterns = [path("", api.urls), re_path(r"^jobs/", errors.handle_unknown_path)]
