"""Records which jobs a worker received in one message, from the task events that it sends to Flower."""

from contextlib import contextmanager, suppress

from botplatform.celery import app
from tests.support.polling import wait_until

# A pool, and how many jobs share a message. A prefork worker is sent no batches.
POOLS_AND_BATCHES = [("threads", 1), ("prefork", 1), ("threads", 2)]


class TaskEventRecorder:
    def __init__(self, broker):
        self._broker = broker
        self.task_arguments = []

    def count_jobs_in_first_message(self, jobs):
        """Count the `jobs` in the first message that contained `jobs[0]`. Call it before the worker is killed."""
        message = wait_until(
            lambda: next((arguments for arguments in self.drain_events() if jobs[0].id in arguments), None)
        )
        return sum(job.id in message for job in jobs)

    def drain_events(self):
        with suppress(TimeoutError):
            self._broker.drain_events(timeout=0.05)
        return self.task_arguments


@contextmanager
def record_task_events():
    with app.connection_for_read() as connection:
        handlers = {"task-received": lambda event: recorder.task_arguments.append(event["args"])}
        with app.events.Receiver(connection, handlers, routing_key="task.#").consumer_context(wakeup=False) as context:
            recorder = TaskEventRecorder(context[0])
            recorder.drain_events()  # The first read subscribes.
            yield recorder
