import threading
import time
from collections.abc import Callable

from jobs.database.connection import close_connection, log_failure

PeriodicTask = Callable[[], object]


def run_periodic_tasks(tasks: list[tuple[PeriodicTask, float]], stopping: threading.Event) -> None:
    """Run each (task, interval in seconds) until `stopping` is set. A task that returns True is due again at once."""
    due_times = [0.0] * len(tasks)
    failing_indexes: set[int] = set()
    while not stopping.wait(max(min(due_times) - time.monotonic(), 0)):
        index = due_times.index(min(due_times))
        task, interval = tasks[index]
        try:
            has_more = task() is True
            failing_indexes.discard(index)
        except Exception as error:
            if index not in failing_indexes:
                log_failure(getattr(task, "__name__", type(task).__name__), error)
            failing_indexes.add(index)
            has_more = False
            close_connection()
        due_times[index] = time.monotonic() + (0 if has_more else interval)
