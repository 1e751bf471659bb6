from typing import Any

from celery import _state
from django.apps import AppConfig
from django.conf import settings


class BotplatformConfig(AppConfig):
    name = "botplatform"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        from botplatform.config import host_project

        host_project.reject_app_name_conflicts()

    def ready(self) -> None:
        from botplatform.celery import app
        from botplatform.config import host_overrides

        if not getattr(settings, "BOTPLATFORM_STANDALONE", False):
            host_overrides.configure_host_project()
        elif _state.default_app is None:
            app.set_default()  # So that a bare AsyncResult(job.id) works.
