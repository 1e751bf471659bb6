"""Stores the secrets of many accounts from a table. No message quotes a cell, which may be a password."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db import transaction

from accounts import encryption, policy_version, secret_store
from accounts.models import Account
from accounts.validation.auth_schemas import get_required_secret_names
from botplatform.sdk.suggestions import format_suggestion
from jobs.spreadsheets import cell_parsers, file_readers
from jobs.spreadsheets.account_lookup import AccountLookup
from jobs.spreadsheets.column_schema import normalize_header
from jobs.spreadsheets.errors import InvalidFile, InvalidRows, MissingKeyColumn, RowError
from jobs.spreadsheets.options import HiddenMode, ImportOptions, clean_header, parse_column_mappings


@dataclass
class SecretImportReport:
    stored: list[str] = field(default_factory=list)  # As ACCOUNT/NAME.
    unchanged: int = 0
    resumed: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # As ACCOUNT/NAME: `auth` needs it, and it is not stored.
    encoding: str | None = None  # None for a workbook.
    notices: list[str] = field(default_factory=list)  # The rows and columns that were skipped.


@transaction.atomic
def import_secrets(
    path: Path,
    *,
    actor: str,
    account_column: str = "account",
    columns: Sequence[str] = (),
    sheet: str = "",
    encoding: str = "",
    skip_rows: Sequence[int] = (),
    include_rows: Sequence[int] = (),
    hidden_rows: HiddenMode | None = None,
    hidden_columns: HiddenMode | None = None,
    dry_run: bool = False,
) -> SecretImportReport:
    """Store all rows or none. A column is read if `columns` names it, or an account has or requires that secret."""
    options = ImportOptions(
        account_column,
        sheet=sheet,
        encoding=encoding,
        skip_rows=skip_rows,
        include_rows=include_rows,
        hidden_rows=hidden_rows,
    )
    detected_encoding = file_readers.resolve_encoding(path, options)
    table = _read_table(path, detected_encoding, options)
    policy_version.lock_policy()
    accounts = {
        account.name: account for account in Account.objects.select_related("service").prefetch_related("secrets")
    }
    account_index = [*map(normalize_header, table.header)].index(normalize_header(account_column))
    rows = [(number, dict(enumerate(row))) for number, row in table.iterate_rows()]
    if not rows:
        raise InvalidFile("The file has only a header. Add a row for each account.")
    row_accounts, errors = _resolve_accounts(
        table.header[account_index], {number: row.get(account_index, "") for number, row in rows}, accounts
    )
    secret_names = _map_secret_columns(
        table, account_index, parse_column_mappings(columns), list(row_accounts.values())
    )
    skipped_columns = table.resolve_hidden_columns(secret_names, hidden_columns)
    secret_names = {index: name for index, name in secret_names.items() if index not in skipped_columns}
    if errors := errors + list(_find_value_errors(table, rows, secret_names)):
        raise InvalidRows(errors, "Nothing was stored.")
    if not secret_names:
        raise InvalidFile(
            "No header matches a secret that these accounts have or require. Map one, as in --column 'Pass=password'."
        )

    ignored_columns = [
        clean_header(label)
        for index, label in enumerate(table.header)
        if label and index not in (account_index, *secret_names)
    ]
    report = SecretImportReport(
        ignored_columns=ignored_columns, encoding=detected_encoding, notices=table.build_warnings()
    )
    for number, row in rows:
        account = row_accounts[number]
        ciphertexts = {secret.name: secret.ciphertext for secret in account.secrets.all()}
        cells = {
            name: row[index] for index, name in secret_names.items() if not cell_parsers.is_blank(row.get(index, ""))
        }
        missing_names = get_required_secret_names(account.service.auth) - ciphertexts.keys() - cells.keys()
        report.missing += [f"{account}/{name}" for name in sorted(missing_names)]
        for name, cell in cells.items():
            value = _parse_secret_value(cell)
            # Storing it again would resume an account that is blocked because the service rejected this value.
            if name in ciphertexts and encryption.decrypt_value(account.pk, name, ciphertexts[name]) == value:
                report.unchanged += 1
                continue
            report.stored.append(f"{account}/{name}")
            if not dry_run and secret_store.set_secret(account, name, value, actor=actor):
                report.resumed.append(account.name)
    return report


def _read_table(path: Path, encoding: str | None, options: ImportOptions) -> file_readers.SourceTable:
    try:
        if encoding:
            return file_readers.read_text_table(path, encoding, options, (), keep_spaces=True)
        return file_readers.read_workbook_table(path, options, ())
    except MissingKeyColumn:
        raise InvalidFile(
            f"The file has no column {options.key_column!r}. Give it a header, or use --account-column."
        ) from None


def _map_secret_columns(
    table: file_readers.SourceTable, account_index: int, mappings: dict[str, str], accounts: list[Account]
) -> dict[int, str]:
    known_names = {name for account in accounts for name in get_required_secret_names(account.service.auth)}
    known_names |= {secret.name for account in accounts for secret in account.secrets.all()}
    normalized_headers = [*map(normalize_header, table.header)]
    for header, name in mappings.items():
        secret_store.validate_secret_name(name)
        if normalize_header(header) not in normalized_headers:
            suggestion = format_suggestion(header, map(clean_header, table.header))
            raise InvalidFile(f"--column: the file has no column {header!r}.{suggestion}")
    names_by_header = {normalize_header(name): name for name in sorted(known_names - set(mappings.values()))}
    names_by_header |= {normalize_header(header): name for header, name in mappings.items()}
    secret_names = {
        index: names_by_header[header]
        for index, header in enumerate(normalized_headers)
        if header in names_by_header and index != account_index
    }
    if len(set(secret_names.values())) < len(secret_names):
        raise InvalidFile("Two columns map to the same secret. Rename or remove one.")
    return secret_names


def _resolve_accounts(
    header: str, column: dict[int, Any], accounts: dict[str, Account]
) -> tuple[dict[int, Account], list[RowError]]:
    """Return the accounts by row number, and the errors."""
    lookup = AccountLookup(accounts)
    first_rows: dict[str, int] = {}
    errors = []
    for number, cell in column.items():
        try:
            cell_parsers.check_cell(cell)
            name = lookup.resolve_name(_parse_account_name(cell))
        except cell_parsers.CellParseError as error:
            errors.append(RowError(number, header, str(error)))
            continue
        if not name:
            errors.append(RowError(number, header, "The cell is empty, but the account is required."))
        elif name not in accounts:
            message = (
                f"There is no such account.{format_suggestion(name, accounts)} Declare it, and run `botplatform apply`."
            )
            errors.append(RowError(number, header, message))
        elif first_rows.setdefault(name, number) != number:
            errors.append(RowError(number, header, f"Row {first_rows[name]} has the same account. Remove one."))
    return {number: accounts[name] for name, number in first_rows.items()}, errors


def _find_value_errors(
    table: file_readers.SourceTable, rows: list[tuple[int, dict[int, Any]]], secret_names: dict[int, str]
) -> Iterator[RowError]:
    for number, row in rows:
        for index, cell in row.items():
            header = table.header[index] if index < len(table.header) else ""
            if cell_parsers.is_blank(cell):
                continue
            if not header and index not in table.hidden_columns:
                yield RowError(
                    number, str(index + 1), "The cell has no header. Quote a value that contains the delimiter."
                )
            elif index in secret_names:
                try:
                    cell_parsers.check_cell(cell)
                    secret_store.validate_secret_value(_parse_secret_value(cell))
                except cell_parsers.CellParseError as error:
                    yield RowError(number, header, str(error))
                except ValueError as error:
                    yield RowError(number, header, f"The value {error}")


def _parse_account_name(cell: Any) -> str:
    if isinstance(cell, cell_parsers.AnnotatedNumber):
        cell = cell.value
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _parse_secret_value(cell: Any) -> str:
    if isinstance(cell, cell_parsers.PaddedNumber):
        return cell.displayed_text
    if not isinstance(cell, str):
        raise ValueError("is not text, so the spreadsheet may have changed it. Format the column as text, and retype.")
    if cell_parsers.is_rounded(cell):
        raise ValueError("is in scientific notation, so a spreadsheet rounded it. Retype it, or use `secret set`.")
    if cell != cell.strip():
        raise ValueError(
            "begins or ends with a space. Remove the space or, if it is part of the secret, use `secret set`."
        )
    return cell
