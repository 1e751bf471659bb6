from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Option

from audit.events import get_local_actor
from botplatform.sdk.formatting import format_duration
from botplatform.terminal import print_text
from jobs.lifecycle import failover


class Command(TyperCommand):
    help = "Declare that a failover or a move of the database loses no commit, so that jobs need no check."

    @command(name="synchronous")
    def declare_synchronous_standby(
        self, is_off: Annotated[bool, Option("--off", help="Withdraw the declaration.")] = False
    ) -> None:
        """Declare in advance that every standby that may be promoted is synchronous."""
        failover.declare_synchronous_standby(not is_off, actor=get_local_actor())
        print_text(f"After a standby is promoted, unfinished jobs will {'' if is_off else 'not '}be checked.")

    @command(name="planned")
    def declare_planned_move(self) -> None:
        """Declare in advance that the next switchover, pg_upgrade or move, within an hour, loses no commit."""
        failover.declare_planned_move(actor=get_local_actor())
        window = format_duration(failover.PLANNED_MOVE_WINDOW.total_seconds())
        print_text(f"After the next move of the database within {window}, unfinished jobs will not be checked.")

    @command(name="lossless")
    def declare_lossless(self) -> None:
        """Declare that the latest detected failover or move lost no commit. Its jobs leave review."""
        unmarked_count = failover.declare_lossless(actor=get_local_actor())
        if unmarked_count is None:
            print_text("There is nothing to undo: the latest active restore is not a detected failover or move.")
        else:
            print_text(f"Jobs that no longer need a check: {unmarked_count:,}.")
