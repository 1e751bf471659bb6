"""Maintains this worker's Worker row, from which dispatchers read its liveness, queues and bots."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

import structlog
from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now

from accounts import policy_version
from accounts.models import OWN_QUEUE, OWN_QUEUE_PREFIX, Account
from botplatform.sdk import registry
from jobs.database import connection, notifications
from jobs.models import Job, Worker
from jobs.queries.newest_version import describe_submission
from jobs.worker.celery_overrides import Consumer
from jobs.worker.identity import WorkerIdentity

log = structlog.get_logger()

STALL_TIMEOUT_SECONDS = 20


def get_dedicated_queues() -> set[str]:
    return {OWN_QUEUE_PREFIX + name for name in Account.objects.filter(queue=OWN_QUEUE).values_list("name", flat=True)}


class _WorkerStatus(NamedTuple):
    queues: list[str]
    is_draining: bool


class WorkerHeartbeat:
    def __init__(self, identity: WorkerIdentity, queues: Collection[str], *, is_general: bool) -> None:
        self._identity, self._is_general = identity, is_general
        self._queues = set(queues)
        self._policy_version = ""
        self._stored_status: _WorkerStatus | None = None
        self._stored_at = self._last_message_at = time.monotonic()
        self._accepted_task_count = 0
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, consumer: Consumer) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run_loop, args=[consumer], name="heartbeat", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(2)

    def _run_loop(self, consumer: Consumer) -> None:
        is_failing = False
        next_poll_at = 0.0
        while not self._stopping.wait(0.1 if self._stored_status else 0.01):
            was_draining = bool(self._stored_status and self._stored_status.is_draining)
            if time.monotonic() < next_poll_at and was_draining == self._identity.is_draining():
                continue
            poll_interval = min(settings.BOTPLATFORM_LEASE_SECONDS / 4, 1)
            try:
                is_subscribed = self._subscribe_to_queues(consumer)
                self._update_worker_row(consumer)
                self._restart_stalled_consumer(consumer)
                is_failing = False
                if not is_subscribed:
                    poll_interval = 0
            except Exception as error:
                if not is_failing:
                    connection.log_failure("heartbeat", error)
                is_failing = True
                connection.close_connection()
            next_poll_at = time.monotonic() + poll_interval
        with suppress(*connection.CONNECTION_ERRORS):
            Worker.objects.filter(name=self._identity.name).delete()
            notifications.notify_rescan()

    def _subscribe_to_queues(self, consumer: Consumer) -> bool:
        """A general worker also consumes every dedicated queue, including new ones. Return True if none is missing."""
        if self._is_general and (current_version := policy_version.get_policy_version()) != self._policy_version:
            self._queues |= get_dedicated_queues()
            self._policy_version = current_version
        consumed_queues = consumer.get_consumed_queues()
        missing_queues = set() if consumed_queues is None else self._queues - consumed_queues
        for queue in missing_queues:
            consumer.schedule_queue_subscription(queue)
        return not missing_queues

    def _update_worker_row(self, consumer: Consumer) -> None:
        identity, lease_seconds = self._identity, settings.BOTPLATFORM_LEASE_SECONDS
        queues = sorted(self._queues & (consumer.get_consumed_queues() or set()))
        if not queues and self._stored_status:  # It is reconnecting to Redis, and will consume the same queues again.
            queues = self._stored_status.queues
        status = _WorkerStatus(queues, identity.is_draining())
        if status == self._stored_status and time.monotonic() - self._stored_at < lease_seconds / 5:
            return
        bots = {
            bot.label: {"timeout": bot.timeout, "batch": bot.batch if identity.pool == "threads" else 1}
            | describe_submission(bot)
            for bot in registry.list_bots()
        }
        fields = {
            "queues": queues,
            "draining": status.is_draining,
            "alive_until": Now() + timedelta(seconds=lease_seconds),
        }
        if not Worker.objects.filter(name=identity.name).update(**fields):
            static_fields = {"version": identity.release, "pool": identity.pool, "slots": identity.slots, "bots": bots}
            Worker.objects.create(name=identity.name, **static_fields, **fields)
        if status != self._stored_status:
            notifications.notify_rescan()
        self._stored_status, self._stored_at = status, time.monotonic()

    def _restart_stalled_consumer(self, consumer: Consumer) -> None:
        """Detect a dead Redis connection: the worker has free slots, but offers on its queues remain unclaimed."""
        accepted_task_count, now = consumer.count_accepted_tasks(), time.monotonic()
        is_full = consumer.count_active_tasks() >= self._identity.slots
        if accepted_task_count != self._accepted_task_count or is_full or self._identity.is_draining():
            self._accepted_task_count, self._last_message_at = accepted_task_count, now
        if now - self._last_message_at < STALL_TIMEOUT_SECONDS:
            return
        self._last_message_at = now
        account_names = [
            queue.removeprefix(OWN_QUEUE_PREFIX) for queue in self._queues if queue.startswith(OWN_QUEUE_PREFIX)
        ]
        unclaimed_jobs = Job.objects.filter(
            Q(account__queue__in=self._queues) | Q(account__queue=OWN_QUEUE, account__name__in=account_names),
            slot_until__gt=Now(),
            offer_token__isnull=False,
            offered_at__lt=Now() - timedelta(seconds=STALL_TIMEOUT_SECONDS / 2),
        )
        with connection.open_transaction():
            if unclaimed_jobs.exists():
                log.warning("consumer_restarted", worker=self._identity.name)
                consumer.schedule_reconnect()
