import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from audit.events import get_local_actor
from botplatform.management.options import JsonOption, parse_timestamp_option
from botplatform.sdk import registry
from botplatform.terminal import escape_unprintable, print_json, print_text
from jobs.spreadsheets.errors import InvalidFile, InvalidRows
from jobs.spreadsheets.options import DateOrder, DecimalMark, HiddenMode, ImportOptions, PercentMode, Precision
lazy from jobs.spreadsheets.job_import import submit_file


class Command(TyperCommand):
    help = "Submit one job for each row of a CSV, xlsx or JSON Lines file. Running it again adds only the missing jobs."

    def handle(
        self,
        bot: Annotated[str, Argument(help="The bot's name.")],
        file: Annotated[Path, Argument(help="Its columns are the fields of the bot's schema.")],
        key_column: Annotated[str, Option(help="The column that uniquely identifies each row.")] = "key",
        account: Annotated[str, Option(help="The account of every row.")] = "",
        account_column: Annotated[str, Option(help="The column with each row's account. Default: account.")] = "",
        column: Annotated[
            list[str] | None, Option(metavar="HEADER=FIELD", help="Map a column to a field with another name.")
        ] = None,
        ignore_column: Annotated[list[str] | None, Option(help="A column to ignore. Repeat it for several.")] = None,
        skip_row: Annotated[list[int] | None, Option(metavar="N", help="A row to skip, such as a total.")] = None,
        include_row: Annotated[
            list[int] | None,
            Option(metavar="N", help="A row to read as data, although it looks like a total or a note."),
        ] = None,
        decimal: Annotated[DecimalMark | None, Option(help="The decimal separator.")] = None,
        date_order: Annotated[DateOrder | None, Option(help="Whether the day or the month comes first.")] = None,
        years_from: Annotated[
            int | None, Option(min=1000, max=9900, metavar="YEAR", help="The earliest year that two digits may mean.")
        ] = None,
        encoding: Annotated[str, Option(help="If it is not UTF-8, UTF-16 or Windows-1252.")] = "",
        sheet: Annotated[str, Option(help="The sheet of a workbook.")] = "",
        hidden_rows: Annotated[HiddenMode | None, Option(help="Whether to read a sheet's hidden rows.")] = None,
        hidden_columns: Annotated[
            HiddenMode | None, Option(help="Whether to include or skip a workbook's hidden columns.")
        ] = None,
        percent: Annotated[PercentMode | None, Option(help="Whether 15% is 0.15 (fraction) or 15 (number).")] = None,
        precision: Annotated[Precision | None, Option(help="Which value to read if a cell's format rounds it.")] = None,
        run_at: Annotated[str, Option(metavar="TIME", help="The earliest start, such as 2027-03-24T02:00+01:00.")] = "",
        dry_run: Annotated[bool, Option("--dry-run", help="Check the file and submit nothing.")] = False,
        as_json: JsonOption = False,
    ) -> None:
        options = ImportOptions(
            key_column=key_column,
            account=account,
            account_column=account_column,
            ignore_columns=ignore_column or (),
            encoding=encoding,
            sheet=sheet,
            decimal=decimal,
            date_order=date_order,
            years_from=years_from,
            columns=column or (),
            skip_rows=skip_row or (),
            include_rows=include_row or (),
            hidden_rows=hidden_rows,
            hidden_columns=hidden_columns,
            percent=percent,
            precision=precision,
        )
        try:
            with _show_progress_bar() as progress:
                report = submit_file(
                    registry.get_bot(bot),
                    Path(file),
                    options,
                    actor=get_local_actor(),
                    run_at=parse_timestamp_option(run_at, "--run-at") if run_at else None,
                    dry_run=dry_run,
                    progress=progress,
                )
        except InvalidRows as error:
            if as_json:
                print_json({"created": 0, "faults": [row_error._asdict() for row_error in error.errors]})
            raise InvalidFile(escape_unprintable(str(error))) from None
        if as_json:
            print_json(asdict(report) | {"repeated": report.duplicate_count, "faults": []})
        else:
            print_text(str(report))


@contextmanager
def _show_progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as progress_bar:
        task = progress_bar.add_task("Checking", total=None)
        yield lambda activity, completed_count, total: progress_bar.update(
            task, description=activity, completed=completed_count, total=total
        )
