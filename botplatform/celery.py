"""The Celery app. It does not load Django's settings as its configuration, because Flower displays all of that."""

from typing import Any

from celery import Celery
from django.conf import settings

TASK_NAME = "botplatform.run"


def _build_configuration() -> dict[str, Any]:
    url = settings.BOTPLATFORM_REDIS_URL
    return {
        "broker_url": url,
        "broker_transport_options": {
            "priority_steps": [0],  # BRPOP lists each queue once for each step. The dispatcher applies priority.
            "socket_timeout": 3,  # Above BRPOP's 1 s timeout. Without it, a frozen Redis blocks indefinitely.
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            "max_retries": 0,
            "ack_emulation": False,
        },
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_pool_acquire_timeout": 5,
        # Another Celery app on the same Redis database must not inspect, revoke or shut down our workers.
        "control_exchange": "botplatform",
        "event_exchange": "botplatform.events",
        "imports": ["jobs.tasks", "jobs.monitoring.smoke_test"],
        "task_default_queue": "shared",
        "task_routes": ["jobs.dispatch.routing.route_task"],
        "task_ignore_result": True,  # The transaction that ends a job writes its result, under the job's id.
        "result_expires": None,
        "worker_prefetch_multiplier": 1,
        "worker_enable_prefetch_count_reduction": False,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_disable_rate_limits": True,
        "worker_send_task_events": True,
        "worker_proc_alive_timeout": 30,
    }


class _App(Celery):
    """Ignores CELERY_BROKER_URL and related variables, which configure a host project's own Celery app."""

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(settings.BOTPLATFORM_REDIS_URL, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(settings.BOTPLATFORM_REDIS_URL, **options)


app = _App("botplatform", backend="django-db", set_as_current=False, fixups=[])
app.config_from_object({"task_serializer": "json"})  # With no config source, Celery would load CELERY_CONFIG_MODULE.
app.add_defaults(_build_configuration)
