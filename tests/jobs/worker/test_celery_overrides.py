"""Contract tests for the Celery and kombu internals that jobs.worker.celery_overrides uses."""

import inspect
import uuid
from unittest.mock import Mock

import pytest
from celery.apps import worker as celery_worker
from celery.worker import consumer, state
from kombu import Connection, Queue, transport

from botplatform.celery import app
from jobs.worker import celery_overrides


@pytest.mark.parametrize(
    ("subclass", "method_name"),
    [
        (celery_overrides.Worker, "install_platform_tweaks"),
        (celery_overrides.Consumer, "register_with_event_loop"),
        (celery_overrides.Consumer, "on_send_event_buffered"),
        (celery_overrides.Consumer, "shutdown"),
        (celery_overrides.Channel, "_brpop_read"),
    ],
)
def test_each_override_matches_a_method_of_its_base_class(subclass, method_name):
    override, original = (inspect.signature(getattr(cls, method_name)) for cls in (subclass, subclass.__base__))

    assert list(override.parameters) == list(original.parameters)


def test_the_term_handler_can_be_silenced():
    assert "verbose" in inspect.signature(celery_worker.install_worker_term_handler).parameters


@pytest.fixture
def idle_consumer():
    controller = Mock(name="controller")
    return celery_overrides.Consumer(Mock(), app=app, pool=Mock(num_processes=1), timer=Mock(), controller=controller)


def test_task_counts_follow_celerys_worker_state(idle_consumer):
    accepted_count, request = idle_consumer.count_accepted_tasks(), Mock(id="contract-test")

    state.task_accepted(request)
    active_count = idle_consumer.count_active_tasks()
    state.task_ready(request)

    assert (active_count, idle_consumer.count_active_tasks()) == (1, 0)
    assert idle_consumer.count_accepted_tasks() == accepted_count + 1


def test_a_queue_subscription_is_deferred_to_the_event_loop(idle_consumer):
    idle_consumer.hub = Mock()
    idle_consumer.schedule_queue_subscription("phones")

    (callback,) = idle_consumer.hub.call_soon.call_args.args
    assert (callback.fun.__func__, callback.args) == (consumer.Consumer.add_task_queue, ("phones",))


def test_a_scheduled_reconnect_raises_one_of_the_consumers_connection_errors(idle_consumer):
    idle_consumer.schedule_reconnect()

    _, callback = idle_consumer.timer.call_after.call_args.args
    with pytest.raises(idle_consumer.connection_errors):
        callback()


def test_a_failed_event_publish_checks_for_shutdown(monkeypatch):
    monkeypatch.setattr(state, "should_stop", 0)
    with Connection("memory://") as connection:
        event_dispatcher = celery_overrides.EventDispatcher(connection, app=app)
        event_dispatcher.producer = Mock()
        event_dispatcher.send("worker-heartbeat", retry=True)

    with pytest.raises(SystemExit):
        event_dispatcher.producer.publish.call_args.kwargs["retry_policy"]["errback"](OSError(), 1)


def test_one_read_fills_the_prefetch_limit_and_redis_keeps_no_copy(settings, monkeypatch):
    for scheme in ("redis", "rediss"):  # Restored after the test.
        monkeypatch.setitem(transport.TRANSPORT_ALIASES, scheme, transport.TRANSPORT_ALIASES[scheme])
    monkeypatch.setattr(app.events, "dispatcher_cls", app.events.dispatcher_cls)
    monkeypatch.setattr(transport, "_transport_cache", {})
    celery_overrides.install_overrides()
    empty_queue, queue = (Queue(f"contract-test-{uuid.uuid4()}") for _ in range(2))
    options = app.conf.broker_transport_options
    url, bodies = settings.BOTPLATFORM_REDIS_URL, []
    with Connection(url, transport_options=options) as connection:
        for index in range(5):
            connection.Producer().publish(index, routing_key=queue.name)
        callbacks = [lambda body, message: bodies.append(body)]
        with connection.Consumer([queue, empty_queue], callbacks=callbacks, prefetch_count=3):
            connection.drain_events(timeout=30)
        client = connection.default_channel.client

        assert bodies == [0, 1, 2]
        assert not client.exists(connection.default_channel.unacked_key)
        assert len(client.rpop(queue.name, 5)) == 2
