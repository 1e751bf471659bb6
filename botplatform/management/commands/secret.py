import getpass
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Argument, Option

from accounts import pausing, secret_store
from accounts.models import Account, Secret
from audit.events import get_local_actor
from botplatform.management import options
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import format_truncated_list
from botplatform.sdk.suggestions import format_suggestion
from botplatform.terminal import escape_unprintable, print_json, print_table, print_text
from jobs.spreadsheets.errors import InvalidRows
from jobs.spreadsheets.options import HiddenMode
lazy from jobs.spreadsheets import secret_import

# Variadic, so that a secret passed by mistake is rejected here, and not echoed in the parser's error message.
AccountAndNameArguments = Annotated[
    list[str] | None, Argument(metavar="ACCOUNT NAME", help="The account, and the secret's name.")
]
AccountOption = Annotated[str, Option("--account", metavar="NAME", help="The account, instead of the argument.")]


class Command(TyperCommand):
    help = "Set, import, list or remove accounts' secrets."

    @command(name="set")
    def set_secret(
        self,
        arguments: AccountAndNameArguments = None,
        account: AccountOption = "",
        env: Annotated[
            str | None, Option("--env", metavar="VARIABLE", help="Read the value from this variable.")
        ] = None,
        as_json: options.JsonOption = False,
    ) -> None:
        """Store a secret, read from a hidden prompt, standard input or --env."""
        target_account, name = _resolve_account_and_name(arguments, account)
        existing_names = list(target_account.secrets.values_list("name", flat=True))
        value = _read_from_stdin(f"{name} of {target_account}: ") if env is None else _read_from_environment(env)
        was_unblocked = secret_store.set_secret(target_account, name, value, actor=get_local_actor())
        if as_json:
            print_json(
                {
                    "account": target_account.name,
                    "name": name,
                    "released": was_unblocked,
                    "paused": target_account.paused,
                }
            )
            return
        new_secret_note = (
            "" if name in existing_names else f" It is a new one.{format_suggestion(name, existing_names)}"
        )
        print_text(f"Stored the secret {name} of account {target_account}.{new_secret_note}")
        if was_unblocked:
            print_text("The account was blocked, and is now resumed.")
        paused_scopes = pausing.find_overlapping_pauses(target_account)
        if target_account.paused:
            paused_scopes = [target_account, *paused_scopes]
        for scope in paused_scopes:
            print_text(f"The {pausing.describe_scope(scope)} stays paused: `{options.format_resume_command(scope)}`.")

    @command(name="import")
    def import_secrets(
        self,
        file: Annotated[Path, Argument(help="CSV or xlsx: a row for each account, and a column for each secret.")],
        account_column: Annotated[str, Option(help="The column that names each row's account.")] = "account",
        column: Annotated[
            list[str] | None,
            Option(metavar="HEADER[=NAME]", help="A column to store, besides those named after existing secrets."),
        ] = None,
        sheet: Annotated[str, Option(help="The sheet of a workbook.")] = "",
        encoding: Annotated[str, Option(help="If it is not UTF-8, UTF-16 or Windows-1252.")] = "",
        skip_row: Annotated[list[int] | None, Option(metavar="N", help="A row to skip.")] = None,
        include_row: Annotated[
            list[int] | None, Option(metavar="N", help="A row to read as data, although it looks like a total.")
        ] = None,
        hidden_rows: Annotated[HiddenMode | None, Option(help="Whether to read a sheet's hidden rows.")] = None,
        hidden_columns: Annotated[
            HiddenMode | None, Option(help="Whether to include or skip a workbook's hidden columns.")
        ] = None,
        dry_run: Annotated[bool, Option("--dry-run", help="Check the file and store nothing.")] = False,
        as_json: options.JsonOption = False,
    ) -> None:
        """Store the secrets of many accounts from a spreadsheet: all of them, or none."""
        try:
            report = secret_import.import_secrets(
                Path(file),
                actor=get_local_actor(),
                account_column=account_column,
                columns=column or (),
                sheet=sheet,
                encoding=encoding,
                skip_rows=skip_row or (),
                include_rows=include_row or (),
                hidden_rows=hidden_rows,
                hidden_columns=hidden_columns,
                dry_run=dry_run,
            )
        except InvalidRows as error:
            if as_json:
                print_json({"stored": [], "faults": [row_error._asdict() for row_error in error.errors]})
            raise BotplatformError(escape_unprintable(str(error))) from None
        if as_json:
            print_json(asdict(report) | {"dry_run": dry_run, "faults": []})
            return
        if report.ignored_columns:
            print_text(f"Columns left out: {', '.join(report.ignored_columns)}. --column HEADER=NAME stores one.")
        verb = "Would store" if dry_run else "Stored"
        print_text(f"{verb}: {format_truncated_list(report.stored) or 'nothing'}. Unchanged: {report.unchanged:,}.")
        for warning in report.notices:
            print_text(warning)
        if report.encoding:
            print_text(f"Encoding: {report.encoding}.")
        if report.resumed:
            print_text(f"Resumed, after the service had refused it: account {format_truncated_list(report.resumed)}.")
        if report.missing:
            print_text(
                f"Still missing: {format_truncated_list(report.missing)}. These accounts cannot sign in. "
                f"Fill in the cells, or name the column, as in --column HEADER={report.missing[0].partition('/')[2]}."
            )
        if not dry_run:
            print_text(f"{file} is not encrypted. Delete it, and keep it out of version control.")

    @command(name="list")
    def list_secrets(
        self,
        name: Annotated[str, Argument(metavar="[ACCOUNT]", help="Default: every account.")] = "",
        account: AccountOption = "",
        as_json: options.JsonOption = False,
    ) -> None:
        """Show the names of secrets, and when each last changed."""
        secrets = Secret.objects.order_by("account__name", "name")
        for account_name in filter(None, (name, account)):
            secrets = secrets.filter(account=options.find_account(account_name))
        rows = list(secrets.values_list("account__name", "name", "changed_at"))
        if as_json:
            print_json([dict(zip(("account", "name", "changed_at"), row, strict=True)) for row in rows])
        elif rows:
            print_table(("Account", "Secret", "Changed"), rows)
        else:
            print_text("No secrets. `botplatform secret set ACCOUNT NAME` stores one.")

    @command(name="remove")
    def remove_secret(self, arguments: AccountAndNameArguments = None, account: AccountOption = "") -> None:
        """Delete a secret. If platform.toml declares it, the next apply stores it again."""
        target_account, name = _resolve_account_and_name(arguments, account)
        secret_store.remove_secret(target_account, name, actor=get_local_actor())
        print_text(f"Removed the secret {name} of account {target_account}.")


def _resolve_account_and_name(arguments: list[str] | None, account: str) -> tuple[Account, str]:
    values = list(arguments or ())
    if account:
        values.insert(0, account)
    if len(values) != 2:
        raise BotplatformError(
            "Give the account and the secret's name, as in `botplatform secret set acme-shop token`. The value is "
            "never an argument, which other users and the shell's history can see: type it at the prompt, pipe it in, "
            "or use --env VARIABLE."
        )
    secret_store.validate_secret_name(values[1])
    return options.find_account(values[0]), values[1]


def _read_from_environment(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        raise BotplatformError(
            f"--env: {secret_store.describe_variable(variable)} is empty or not set. Export it, and give its name "
            "without a $."
        )
    return value


def _read_from_stdin(prompt: str) -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(prompt)
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except EOFError:
        return ""
    except UnicodeDecodeError:
        raise BotplatformError("The secret's value is not UTF-8 text. Encode a binary value as base64.") from None
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")
