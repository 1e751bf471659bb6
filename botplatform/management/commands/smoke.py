import sys
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Option

from accounts.models import SHARED_QUEUE
from botplatform.management import options
from botplatform.sdk.serialization import to_storable_text
from botplatform.terminal import print_json, print_table
from jobs.monitoring import smoke_test


class Command(TyperCommand):
    help = "Send a built-in no-op task through each queue, and exit 1 unless a worker responds on every one."

    def handle(
        self,
        queue: Annotated[list[str] | None, Option(help="Only this queue. Repeat it for several.")] = None,
        timeout: Annotated[int, Option(min=1, max=smoke_test.MAX_TIMEOUT_SECONDS, help="Seconds to wait.")] = 30,
        as_json: options.JsonOption = False,
    ) -> None:
        queues = set(map(to_storable_text, queue or ())) or smoke_test.get_account_queues() or {SHARED_QUEUE}
        results = smoke_test.run_smoke_tests(queues, timeout)
        if as_json:
            print_json(results)
        else:
            rows = [
                (result.queue, result.problem or "ok", result.seconds, result.worker, result.worker_version)
                for result in results
            ]
            print_table(("queue", "result", "seconds", "worker", "version"), rows)
        if not all(result.ok for result in results):
            sys.exit(1)
