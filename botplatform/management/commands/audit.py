import sys
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from django.db import InternalError, ProgrammingError
from django_typer.management import TyperCommand, command
from typer import Option

from audit import export, hash_chain, keyring, sealing, verification
from audit.models import Event
from botplatform.management import options
from botplatform.sdk.errors import BotplatformError
from botplatform.terminal import print_json, print_text


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


class Command(TyperCommand):
    help = "Verify or export the audit trail."

    @command()
    def verify(
        self,
        head: Annotated[str | None, Option(help="A head saved earlier, to detect truncation.")] = None,
        as_json: options.JsonOption = False,
    ) -> None:
        """Verify the hash chain. Report the first changed, removed or inserted row, and exit with 1."""
        keyring.load_keys()
        result = verification.verify_audit_trail(head)
        if result.unsealed and not result.fault:
            # With no dispatcher running, unsealed events could be deleted undetected.
            # Sealing fails on a replica, or under an auditor's read-only role.
            with suppress(InternalError, ProgrammingError):
                sealing.seal_all_events()
        if as_json:
            print_json({"ok": not result.fault, **asdict(result)})
        elif result.fault:
            print_text(f"The audit trail has been tampered with. {result.fault}")
        else:
            print_text(f"The audit trail is intact: {result.events:,} sealed events. Head: {result.head or 'none'}")
            if result.unsealed:
                print_text(f"Not checked: {result.unsealed:,} events that had not been sealed yet.")
        if result.fault:
            sys.exit(1)

    @command()
    def head(self, as_json: options.JsonOption = False) -> None:
        """Seal the committed events, and print the hash chain's head. Store it outside the database."""
        sealing.seal_all_events()
        seal = hash_chain.get_head_seal()
        if not seal.number:
            raise BotplatformError("The audit trail is empty, so it has no head. Start with `botplatform apply`.")
        if as_json:
            print_json({"head": str(seal), "at": seal.at})
        else:
            print_text(str(seal))

    @command(name="export")
    def export_events(
        self,
        customer: Annotated[str | None, Option(metavar="NAME", help="Only this customer's events.")] = None,
        since: Annotated[str | None, Option(metavar="TIME", help="From this date or time; UTC by default.")] = None,
        until: Annotated[str | None, Option(metavar="TIME", help="Up to, and not including, this one.")] = None,
        export_format: Annotated[ExportFormat, Option("--format")] = ExportFormat.JSONL,
    ) -> None:
        """Write events to standard output, in order of id."""
        events = Event.objects.all()
        if customer is not None:
            events = events.filter(customer_id=options.find_customer(customer).pk)
        start = None if since is None else options.parse_timestamp_option(since, "--since")
        end = None if until is None else options.parse_timestamp_option(until, "--until")
        if start and end and start >= end:
            raise BotplatformError("That period is empty: --until must be later than --since, and is not included.")
        if start:
            events = events.filter(at__gte=start)
        if end:
            events = events.filter(at__lt=end)
        write_events = export.write_csv if export_format == ExportFormat.CSV else export.write_json_lines
        write_events(events, sys.stdout)
