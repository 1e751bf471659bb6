import sys
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Option

from audit.events import get_local_actor
from botplatform.management import options
from botplatform.sdk.errors import BotplatformError
from botplatform.terminal import print_json, print_text
from jobs.retention import erasure


class Command(TyperCommand):
    help = "Erase the data of a job or a customer now, permanently.\n\nExits with 1 if any job was skipped."

    def handle(
        self,
        # These are lists, since a repeated scalar option would silently keep only its last value.
        job: Annotated[list[str] | None, Option(metavar="ID", help="One job, and its descendants.")] = None,
        customer: Annotated[list[str] | None, Option(metavar="NAME", help="All of a customer's job data.")] = None,
        note: options.PauseNoteOption = "",
        as_json: options.JsonOption = False,
    ) -> None:
        match list(job or ()), list(customer or ()):
            case [job_id], []:
                report = erasure.erase_job(job_id, actor=get_local_actor(), note=note)
            case [], [name]:
                report = erasure.erase_customer(options.find_customer(name), actor=get_local_actor(), note=note)
            case _:
                raise BotplatformError("Name one target to erase: --job ID or --customer NAME.")
        if as_json:
            print_json(report)
        else:
            print_text(f"Jobs erased: {report.erased:,}. Evidence files deleted: {report.files:,}.")
            for skipped_group in report.kept:
                lines = [f"Not erased: {skipped_group.count:,} {skipped_group.why}.", *skipped_group.ids]
                if skipped_group.count > len(skipped_group.ids):
                    lines.append("...")
                print_text("\n  ".join(lines))
            for line in report.notes:
                print_text(line)
        if report.kept:
            sys.exit(1)
