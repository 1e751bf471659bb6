"""Configures Sentry so that it receives stack frames, but no messages, variables or source."""

import sys
import traceback
from collections.abc import Iterable
from typing import Any

from django.conf import settings
lazy import sentry_sdk
lazy from sentry_sdk.integrations.atexit import AtexitIntegration
lazy from sentry_sdk.integrations.excepthook import ExcepthookIntegration

from audit.redaction import scrub_log_fields


def report_aborted_attempt(error_type: str, job: Any, stack: Iterable[traceback.FrameSummary] = ()) -> None:
    """Report a failure that raised no exception: a bot that timed out, or whose process died."""
    if not get_sentry_client():
        return
    frames = [{"filename": frame.filename, "lineno": frame.lineno, "function": frame.name} for frame in stack]
    exception = {"type": error_type, "stacktrace": {"frames": frames}} if frames else {"type": error_type}
    event: Any = {"level": "error", "exception": {"values": [exception]}}
    sentry_sdk.capture_event(event, tags=get_job_tags(job), fingerprint=[error_type, job.bot])


def get_job_tags(job: Any) -> dict[str, Any]:
    return {"bot": job.bot, "version": job.version, "account": job.account_id, "correlation_id": job.correlation_id}


def get_sentry_client() -> Any:
    """None if Sentry is not initialized. Does not import sentry_sdk."""
    sdk = sys.modules.get("sentry_sdk")
    return sdk.get_client() if sdk and sdk.is_initialized() else None


def initialize_sentry(release: str | None) -> None:
    """Replaces any client that the host project or a bot created, which by default sends every local variable."""
    existing_options = client.options if (client := get_sentry_client()) else {}
    if not (dsn := settings.SENTRY_DSN or existing_options.get("dsn")):
        return
    disabled: Any = {"mode": "off"}
    sentry_sdk.init(
        dsn=dsn,
        environment=existing_options.get("environment"),
        release=release,
        default_integrations=False,
        auto_enabling_integrations=False,
        integrations=[AtexitIntegration(lambda *_: None), ExcepthookIntegration()],
        trace_propagation_targets=[],
        max_breadcrumbs=0,
        before_send=_sanitize_event,
        data_collection={
            "stack_frame_variables": False,
            "frame_context_lines": 0,  # Source may hold a literal key.
            "database_query_data": False,
            "queues": False,
            "user_info": False,
            "http_bodies": [],
            "cookies": disabled,
            "url_query_params": disabled,
            "http_headers": {"request": disabled},
        },
    )


def _sanitize_event(event: Any, _: object) -> Any:
    for exception in event.get("exception", {}).get("values", ()):
        exception["value"] = "The message is stored with the job: see `botplatform job show`."
        for frame in exception.get("stacktrace", {}).get("frames", ()):
            frame.pop("context_line", None)
    return scrub_log_fields(event)  # A bot may send messages, tags and extra data of its own.
