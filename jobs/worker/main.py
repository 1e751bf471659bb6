"""Starts a Celery worker that runs bots."""

import os
import warnings
from collections.abc import Collection
from typing import Any

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from accounts.models import SHARED_QUEUE
from audit import keyring, log_setup
from botplatform.celery import app
from botplatform.sdk import registry
from botplatform.sdk.errors import ConfigurationError
from jobs.database import connection
from jobs.limits.topology import get_private_queue_name
from jobs.retention import evidence_upgrade
from jobs.worker import celery_overrides, process
from jobs.worker.heartbeat import WorkerHeartbeat, get_dedicated_queues
from jobs.worker.identity import WorkerIdentity
from jobs.worker.process_group import ProcessGroup


def run_worker(queues: Collection[str], pool: str, slots: int, grace_seconds: float) -> int:
    """Return the exit code. If `queues` is empty, consume the shared queue and every dedicated queue."""
    if os.geteuid() == 0 and os.environ.get("BOTPLATFORM_ALLOW_ROOT") != "1":
        raise ConfigurationError(
            "A worker executes bot code, so it must not run as root. Use another user, or set BOTPLATFORM_ALLOW_ROOT=1."
        )
    warnings.simplefilter("ignore", SecurityWarning)
    for bot in registry.list_bots():
        bot.schema  # noqa: B018  An invalid annotation must stop the worker, not fail its jobs.
    keyring.load_keys()
    identity = WorkerIdentity.from_options(pool, slots, grace_seconds)
    served_queues = set(queues) or {SHARED_QUEUE, *get_dedicated_queues()}
    heartbeat = WorkerHeartbeat(identity, served_queues, is_general=not queues)
    connection.close_connection()  # Prefork's children must not inherit the connection.
    log_setup.configure_logging(identity.release)

    def initialize_child(**_: Any) -> None:
        process_group = ProcessGroup()
        process_group.start_watchdog()
        process.start_process(identity, process_group, is_shared=False)

    shared_process = None
    if pool == "threads":
        shared_process = process.start_process(identity, ProcessGroup(), is_shared=True, before_exit=heartbeat.stop)
    signals.worker_process_init.connect(initialize_child, weak=False)
    signals.worker_ready.connect(lambda sender, **_: heartbeat.start(sender), weak=False)
    signals.worker_ready.connect(lambda **_: evidence_upgrade.start_upgrade(), weak=False)
    signals.worker_shutting_down.connect(lambda **_: identity.start_draining(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # With a receiver, Celery does not configure logging.

    celery_overrides.install_overrides()
    worker = celery_overrides.Worker(
        app=app,
        consumer_cls=celery_overrides.Consumer,
        hostname=identity.name,
        pool_cls=pool,
        concurrency=slots,
        queues=[*sorted(served_queues), get_private_queue_name(identity.name)],
        without_gossip=True,
        without_mingle=True,
        quiet=True,
    )
    warnings.simplefilter("ignore", CPendingDeprecationWarning)  # Worker.__init__ has just enabled it.
    log_setup.log.info("worker_started", worker=identity.name, worker_version=identity.release, pool=pool, slots=slots)
    try:
        worker.start()
    finally:
        heartbeat.stop()
    return (shared_process.exit_code if shared_process else 0) or worker.exitcode or 0
