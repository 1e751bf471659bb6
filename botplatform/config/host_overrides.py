"""Changes that a host project needs in Celery, django-celery-results and Typer. Some use their private names."""

import os
import sys
from types import TracebackType
from typing import Any

from celery import _state, signals
from django.core import checks

from botplatform.config.host_project import (
    apply_platform_settings,
    check_host_project,
    get_current_platform_command,
    suppress_traceback,
)
from botplatform.diagnostics import error_messages


def configure_host_project() -> None:
    with suppress_traceback():
        apply_platform_settings()
    _preserve_host_celery_app()
    _disable_job_result_expiry()
    _install_command_excepthook()
    checks.register(check_host_project)


def _preserve_host_celery_app() -> None:
    """The worker makes the platform's app current. A bot's `task.delay()` would be sent to its queues and be lost."""
    host_app = _state._tls.current_app or _state.default_app

    def restore_host_app(**_: Any) -> None:
        host_app.set_current()
        host_app.set_default()

    if host_app is not None:
        signals.celeryd_after_setup.connect(restore_host_app, weak=False)
        signals.worker_process_init.connect(restore_host_app, weak=False)


def _disable_job_result_expiry() -> None:
    """The host's Celery beat deletes day-old TaskResult rows. Exclude job results, which follow job retention."""
    from django.db.models import Exists, OuterRef, TextField
    from django.db.models.functions import Cast
    from django_celery_results.managers import ResultManager, TaskResultManager

    from jobs.models import Job

    def get_all_expired(manager: Any, expires: Any) -> Any:
        jobs = Job.objects.annotate(text=Cast("id", TextField())).filter(text=OuterRef("task_id"))
        return ResultManager.get_all_expired(manager, expires).filter(~Exists(jobs))

    TaskResultManager.get_all_expired = get_all_expired


def _install_command_excepthook() -> None:
    """Makes the host's manage.py print expected errors without a traceback, as `botplatform.cli.main` does."""
    original_hook = sys.excepthook

    def report_exception(
        error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and (message := error_messages.explain_error(error)):
            print(message, file=sys.stderr)
        else:
            original_hook(error_type, error, traceback)

    if get_current_platform_command() and "--traceback" not in sys.argv:
        import typer.main

        # Typer installs its own excepthook, which delegates to this one only if this variable is set.
        os.environ["TYPER_STANDARD_TRACEBACK"] = "1"
        sys.excepthook = typer.main._original_except_hook = report_exception
