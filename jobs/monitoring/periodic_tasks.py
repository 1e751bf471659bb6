"""Periodic monitoring tasks. The dispatcher runs them; the console takes over while no dispatcher is alive."""

import threading
import time
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db.models import Max
from django.db.models.functions import Now
from django.utils import timezone

from audit.models import Event
from jobs.database import functions
from jobs.models import Alert, AlertNotification, Heartbeat
from jobs.monitoring import alert_delivery, alerts
from jobs.monitoring.snapshot import DISPATCHER_ROLE, get_dispatcher_status, get_heartbeat_timeout
from jobs.periodic import PeriodicTask, run_periodic_tasks
from jobs.queries import job_counts

COUNT_INTERVAL_SECONDS = 1
MAINTENANCE_INTERVAL_SECONDS = 600
MAX_CPU_FRACTION = 0.02
NOTIFICATION_RETENTION = timedelta(days=3)


def start_in_dispatcher(stopping: threading.Event) -> None:
    alert_delivery.check_destinations()
    interval = settings.BOTPLATFORM_LEASE_SECONDS / 3
    tasks: list[tuple[PeriodicTask, float]] = [
        (record_heartbeat, interval),
        (count_event_batch, COUNT_INTERVAL_SECONDS),
        (AlertUpdateTask(), interval),
        (StatisticsMaintenanceTask(), MAINTENANCE_INTERVAL_SECONDS),
    ]
    _start_thread("monitoring", tasks, stopping)
    if settings.BOTPLATFORM_ALERT_URLS:
        _start_thread("alert delivery", [(alert_delivery.send_due_notifications, interval)], stopping)


def start_in_console() -> None:
    _start_thread("watchdog", [(DispatcherWatchdog(), settings.BOTPLATFORM_LEASE_SECONDS / 2)], threading.Event())


def record_heartbeat() -> None:
    heartbeats = [Heartbeat(role=DISPATCHER_ROLE, at=Now())]
    Heartbeat.objects.bulk_create(heartbeats, update_conflicts=True, unique_fields=["role"], update_fields=["at"])


def count_event_batch() -> bool:
    return job_counts.aggregate_events() == job_counts.EVENT_BATCH_SIZE


class AlertUpdateTask:
    """Updates the alerts, less often while the platform is idle. MAX_CPU_FRACTION limits its cost to dispatch."""

    def __init__(self) -> None:
        self._last_event_id: int | None = None
        self._idle_until = self._cooldown_until = time.monotonic()

    def __call__(self) -> None:
        now, cpu_start_seconds = time.monotonic(), time.thread_time()
        last_event_id = Event.objects.aggregate(last=Max("pk"))["last"]
        if now < self._cooldown_until or (now < self._idle_until and last_event_id == self._last_event_id):
            return
        max_interval_seconds = get_heartbeat_timeout().total_seconds()
        if count_event_batch() and now < self._cooldown_until + max_interval_seconds:
            return  # A snapshot is much cheaper once StateCount is up to date.
        snapshot = alerts.update_alerts()
        is_idle = not (
            snapshot.oldest_jobs or snapshot.state_counts["running"] or Alert.objects.filter(is_raised=False).exists()
        )
        self._last_event_id = last_event_id
        self._idle_until = now + max_interval_seconds if is_idle else now
        self._cooldown_until = now + min(
            (time.thread_time() - cpu_start_seconds) / MAX_CPU_FRACTION, max_interval_seconds
        )


class StatisticsMaintenanceTask:
    def __init__(self) -> None:
        self._since = datetime.fromtimestamp(0, UTC)

    def __call__(self) -> None:
        functions.coarsen_activity(self._since)
        self._since = timezone.now() - timedelta(days=3)
        AlertNotification.objects.filter(created_at__lt=Now() - NOTIFICATION_RETENTION).delete()


class DispatcherWatchdog:
    """Updates and sends alerts while no dispatcher is alive.

    A grace period after process start and after a database error gives the dispatcher time to record a heartbeat.
    """

    def __init__(self) -> None:
        self._update_alerts = AlertUpdateTask()
        self._start_grace_period()

    def __call__(self) -> bool:
        try:
            is_alive = get_dispatcher_status()["alive"]
        except Exception:
            self._start_grace_period()
            raise
        if is_alive or time.monotonic() < self._grace_deadline:
            return False
        self._update_alerts()
        return alert_delivery.send_due_notifications() | count_event_batch()

    def _start_grace_period(self) -> None:
        self._grace_deadline = time.monotonic() + get_heartbeat_timeout().total_seconds()


def _start_thread(name: str, tasks: list[tuple[PeriodicTask, float]], stopping: threading.Event) -> None:
    threading.Thread(target=run_periodic_tasks, args=(tasks, stopping), name=name, daemon=True).start()
