from typing import Annotated

from django_typer.management import TyperCommand
from typer import Option

from audit.events import get_local_actor
from botplatform.management import options
from botplatform.terminal import print_json, print_text
from jobs import schedules
from jobs.lifecycle import database_restore
from jobs.queries.job_filter import parse_since


class Command(TyperCommand):
    help = "After a restore or a failover: pause all work, and make each job check its actions before it sends."

    def handle(
        self,
        since: Annotated[
            str | None, Option(metavar="TIME", help="The backup is no older than this: 30m, 2h, 7d or an ISO time.")
        ] = None,
        as_json: options.JsonOption = False,
    ) -> None:
        marked_count = database_restore.begin_restore(
            None if since is None else parse_since(since), actor=get_local_actor()
        )
        # Fire during the pause, so that a scheduled run whose record was lost also reconciles before it sends.
        schedules.fire_due_schedules()
        if as_json:
            print_json({"paused": True, "jobs": marked_count})
            return
        print_text(
            f"Everything is paused. Jobs that will reconcile, or go to review, before they send: {marked_count:,}.\n"
            "Submit again, with the same keys, whatever was submitted since the backup: until you resume, new jobs get "
            "the same check.\nThen run `botplatform resume --all`."
        )
