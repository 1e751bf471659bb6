"""Sets Django up in an application that only submits jobs."""

import functools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

lazy import django
lazy from django.apps import apps
lazy from django.conf import ENVIRONMENT_VARIABLE, settings
lazy from django.core.exceptions import ImproperlyConfigured

from botplatform.sdk.errors import ConfigurationError

PLATFORM_SETTINGS_MODULE = "botplatform.settings"

_setup_lock = threading.RLock()


@functools.cache
def setup() -> None:
    """Set Django up, unless the application has."""
    with _setup_lock:
        if not apps.ready:
            # Not on import: a Django project's own, later `setdefault` would then have no effect.
            if not settings.configured:
                os.environ.setdefault(ENVIRONMENT_VARIABLE, PLATFORM_SETTINGS_MODULE)
            try:
                with (
                    _restore_time_zone_on_exit()
                    if os.environ.get(ENVIRONMENT_VARIABLE) == PLATFORM_SETTINGS_MODULE
                    else nullcontext()
                ):
                    django.setup()
            except ImproperlyConfigured as error:
                raise ConfigurationError(str(error)) from None
    if not apps.is_installed("botplatform"):
        raise ConfigurationError(
            "This Django project does not have the platform's apps. Add botplatform, jobs, accounts, audit, "
            "django_celery_results and django.contrib.postgres to INSTALLED_APPS, or call the HTTP API with "
            "botplatform.client.Client."
        )


@contextmanager
def _restore_time_zone_on_exit() -> Iterator[None]:
    """`django.setup` sets the process's TZ to TIME_ZONE, which would change the application's `datetime.now()`."""
    original_zone = os.environ.get("TZ")
    try:
        yield
    finally:
        os.environ.pop("TZ", None)
        if original_zone is not None:
            os.environ["TZ"] = original_zone
        time.tzset()
