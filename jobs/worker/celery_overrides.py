"""Subclasses of Celery and kombu classes. Uses of their internals belong here.

Most of them reduce round trips to Redis, because each one passes the GIL through all of a busy worker's threads.
tests/jobs/worker/test_celery_overrides.py checks the internals that they rely on.
"""

import signal
from contextlib import suppress
from typing import Any, NoReturn

from celery.apps import worker as celery_worker
from celery.events import dispatcher
from celery.worker import consumer, state
from kombu import transport
from kombu.transport import redis
from kombu.utils.json import loads

from botplatform.celery import app

EVENT_FLUSH_SECONDS = 0.1


class Worker(celery_worker.Worker):
    def install_platform_tweaks(self, worker: Any) -> None:
        """Drain on SIGHUP, unless nohup ignores it. Celery's handler would exec a new process during a send."""
        is_sighup_ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        super().install_platform_tweaks(worker)
        # A verbose handler prints before it sends worker_shutting_down, and so fails on a full disk.
        celery_worker.install_worker_term_handler(worker, verbose=False)
        signal.signal(signal.SIGHUP, signal.SIG_IGN if is_sighup_ignored else signal.getsignal(signal.SIGTERM))


class Consumer(consumer.Consumer):
    def register_with_event_loop(self, hub: Any) -> None:
        super().register_with_event_loop(hub)
        self.event_dispatcher.buffer_limit = 1000
        hub.call_repeatedly(EVENT_FLUSH_SECONDS, self._flush_buffered_events)

    def on_send_event_buffered(self) -> None:
        """Do not flush after each event: the timer above sends Flower's events in batches."""

    def shutdown(self) -> None:
        with suppress(Exception):
            self._flush_buffered_events()
        super().shutdown()

    def _flush_buffered_events(self) -> None:
        if self.event_dispatcher:
            self.event_dispatcher.flush()

    # The heartbeat thread calls the following methods.

    def get_consumed_queues(self) -> set[str] | None:
        """Return None while there is no connection to Redis."""
        task_consumer = self.task_consumer
        return {queue.name for queue in list(task_consumer.queues)} if task_consumer else None

    def schedule_queue_subscription(self, queue: str) -> None:
        self.call_soon(self.add_task_queue, queue)

    def schedule_reconnect(self) -> None:
        """Raise a connection error in the event loop, which makes Celery restart the consumer."""
        self.timer.call_after(0, _raise_connection_error)

    def count_accepted_tasks(self) -> int:
        return state.all_total_count[0]

    def count_active_tasks(self) -> int:
        return len(state.active_requests)


def _raise_connection_error() -> NoReturn:
    raise ConnectionResetError("The consumer is stalled: it has free slots, but offers on its queues are unclaimed.")


class EventDispatcher(dispatcher.EventDispatcher):
    def send(self, type: str, **fields: Any) -> Any:
        """Check for shutdown between retries: Celery retries a heartbeat in the thread that must act on SIGTERM."""
        return super().send(type, **fields | {"retry_policy": {"errback": lambda *_: state.maybe_shutdown()}})


class Channel(redis.Channel):
    # Redis neither stores nor restores unacknowledged messages. PostgreSQL has the offer, and the dispatcher
    # republishes it within seconds, whereas Redis would wait for its visibility timeout.
    ack_emulation = False
    do_restore = False

    def _brpop_read(self, **options: Any) -> Any:
        """After BRPOP returns a message, pop one more from the same queue for each free slot, in one round trip."""
        is_delivered = super()._brpop_read(**options)
        if (free_slot_count := self.qos.can_consume_max_estimate()) and self._queue_cycle.items:
            queue = self._queue_cycle.items[-1]  # kombu has rotated the message's queue to the end.
            for message in self.client.rpop(queue, free_slot_count) or ():
                self.connection._deliver(loads(message), queue)
        return is_delivered


class Transport(redis.Transport):
    Channel = Channel


def install_overrides() -> None:
    app.events.dispatcher_cls = f"{__name__}:EventDispatcher"
    transport.TRANSPORT_ALIASES["redis"] = transport.TRANSPORT_ALIASES["rediss"] = f"{__name__}:Transport"
