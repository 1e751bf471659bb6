"""Converts each row of a file to a request for `enqueue_jobs`, or to errors that name its row and column."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.suggestions import format_suggestion
from jobs.spreadsheets import cell_parsers, file_readers, footer_detection
from jobs.spreadsheets.account_lookup import AccountLookup
from jobs.spreadsheets.cell_parsers import (
    AnnotatedNumber,
    CellParseError,
    FormattedNumber,
    LocaleFormat,
    SuspectedDamage,
)
from jobs.spreadsheets.column_schema import ColumnSchema, PayloadField, normalize_header
from jobs.spreadsheets.errors import InvalidFile, InvalidRows, RowError
from jobs.spreadsheets.options import DecimalMark, HiddenMode, ImportOptions, clean_header, parse_column_mappings

RowRequest = dict[str, Any]

_ACCOUNT_OPTIONS_MESSAGE = "Use either --account, for all rows, or --account-column, for an account in each row."
_ISO_OR_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d.*|[\d.]{11,}|\d+")

type ColumnRole = Literal["key", "account", "ignored", "unknown", ""]  # "" for a column that only fills a field.


class ColumnMapping(NamedTuple):
    header: str
    field: PayloadField | None
    role: ColumnRole
    is_account_column: bool  # Also true for a key column that is the account column.


class RowParser(ABC):
    encoding: str | None  # None for a workbook.

    def __init__(self, bot: BotDefinition, options: ImportOptions, accounts: AccountLookup) -> None:
        self.bot, self.options, self.schema = bot, options, ColumnSchema(bot)
        self._accounts = accounts
        self._roles: dict[str, ColumnRole] = {normalize_header(name): "ignored" for name in options.ignore_columns}
        if options.account_column:
            self._roles[normalize_header(options.account_column)] = "account"
        self._roles[normalize_header(options.key_column)] = "key"
        self._key_is_account = (
            bool(options.account_column) and self._roles[normalize_header(options.account_column)] == "key"
        )
        self._field_names = {
            normalize_header(header): name for header, name in parse_column_mappings(options.columns).items()
        }
        for name in self._field_names.values():
            if not (self.schema.find_declared_field(name) or self.schema.build_extra_field(name)):
                raise InvalidFile(
                    f"--column: bot {bot.name} has no field {name!r}.{format_suggestion(name, self.schema.fields)}"
                )
        self.headers: dict[tuple[str, ...], str] = {}  # By field path.

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[int, RowRequest | list[RowError]]]:
        """Yield each row's number, with its request or its errors."""

    def build_warnings(self) -> list[str]:
        """Describe what the iteration skipped."""
        return []

    def _map_column(self, header: str) -> ColumnMapping:
        normalized_header = normalize_header(header)
        role = self._roles.get(normalized_header, "")
        name = self._field_names.get(normalized_header, header)
        field = None if role == "ignored" else self.schema.find_declared_field(name)
        if not field and (not role or (role != "ignored" and normalized_header in self._field_names)):
            field = self.schema.build_extra_field(name)
        if field:
            self.headers[field.path] = header
        is_account_column = role == "account" or (role == "key" and self._key_is_account)
        return ColumnMapping(header, field, role or ("" if field else "unknown"), is_account_column)

    def _resolve_account_name(self, column: ColumnMapping, cell: Any) -> Any:
        """Call this before parsing `cell`: the account's name may also be the key, or part of the payload."""
        return self._accounts.resolve_name(cell) if column.is_account_column and isinstance(cell, str) else cell

    def _describe_unknown_column(self, header: str) -> str:
        header, closest_field = clean_header(header), self.schema.find_closest_field(header)
        suggestion = f" Did you mean {closest_field.name!r}?" if closest_field else ""
        mapping = shlex.quote(f"{header}={closest_field.name if closest_field else 'FIELD'}")
        return (
            f"Bot {self.bot.name} has no such field.{suggestion} Map it to a field with --column {mapping}, "
            f"or skip it with --ignore-column {shlex.quote(header)}."
        )

    def _build_request(
        self, row_number: int, values: list[tuple[ColumnMapping, Any]], errors: list[RowError]
    ) -> RowRequest | list[RowError]:
        request: RowRequest = {"payload": {}, "account": self.options.account}
        for column, value in values:
            if column.role in ("key", "account") and value is not None:
                request[column.role] = str(value).strip()
            if column.field:
                parent = request["payload"]
                for name in column.field.path[:-1]:
                    parent = parent.setdefault(name, {})
                parent[column.field.path[-1]] = value
        if self._key_is_account:
            request["account"] = request.get("key")
        for role, header in (("key", self.options.key_column), ("account", self.options.account_column)):
            if not request.get(role) and not any(
                normalize_header(error.column) == normalize_header(header) for error in errors
            ):
                errors.append(RowError(row_number, header, f"The cell is empty, but the job's {role} is required."))
        return errors or request


class TableRowParser(RowParser):
    def __init__(
        self, bot: BotDefinition, options: ImportOptions, accounts: AccountLookup, path: Path, encoding: str | None
    ) -> None:
        super().__init__(bot, options, accounts)
        self.encoding = encoding
        known_headers = {*map(normalize_header, self.schema.fields), *self._roles, *self._field_names}
        self._table = (
            file_readers.read_text_table(path, encoding, options, known_headers)
            if encoding
            else file_readers.read_workbook_table(path, options, known_headers)
        )
        self._columns = [self._map_column(header) for header in self._table.header]
        self._skip_hidden_columns()
        self._first_currencies: dict[int, tuple[str, int]] = {}  # The currency and its row number, by column.
        if errors := [RowError(self._table.header_row, *error) for error in self._find_header_errors()]:
            raise InvalidRows(errors)

    def __iter__(self) -> Iterator[tuple[int, RowRequest | list[RowError]]]:
        key_index = next(index for index, column in enumerate(self._columns) if column.role == "key")
        footer_detector = footer_detection.FooterDetector(self._table, key_index, self.options.include_rows)
        for row_number, row in self._table.iterate_rows():
            if footer_error := footer_detector.check_row(row_number, row):
                yield row_number, [footer_error]
            else:
                yield row_number, self._parse_row(row_number, row)
        for footer_error in footer_detector.check_last_rows():
            yield footer_error.row, [footer_error]

    def build_warnings(self) -> list[str]:
        return self._table.build_warnings()

    def _skip_hidden_columns(self) -> None:
        """A hidden key or account column is read unless a visible one exists. `--hidden-columns` decides the others."""
        mode = self.options.hidden_columns
        hidden = {index: column for index, column in enumerate(self._columns) if index in self._table.hidden_columns}
        visible_roles = {column.role for index, column in enumerate(self._columns) if index not in hidden}
        optional_indexes = [
            index
            for index, column in hidden.items()
            if not column.role
            or (column.role in ("key", "account") and column.role in visible_roles)
            # An unknown header may be a misspelt field, so `_find_header_errors` reports it unless it is skipped.
            or (column.role == "unknown" and (mode == HiddenMode.SKIP or not column.header))
        ]
        for index in self._table.resolve_hidden_columns(optional_indexes, mode):
            self._columns[index] = ColumnMapping(hidden[index].header, None, "ignored", False)
        self.headers = {column.field.path: column.header for column in self._columns if column.field}

    def _parse_row(self, row_number: int, row: list[Any]) -> RowRequest | list[RowError]:
        values: list[tuple[ColumnMapping, Any]] = []
        errors = []
        for index, (column, cell) in enumerate(zip_longest(self._columns, row, fillvalue="")):
            if not isinstance(column, ColumnMapping):
                column = self._map_column("")
            if cell_parsers.is_blank(cell):
                if column.field and column.field.is_required and column.field.is_nullable:
                    values.append((column, None))
            elif column.role != "ignored":
                try:
                    cell = self._resolve_account_name(column, cell)
                    values.append((column, self._parse_cell(row_number, index, column, cell)))
                except CellParseError as error:
                    message = str(error)
                    if isinstance(error, SuspectedDamage) and _is_text_column(column):
                        if row_number in self.options.include_rows:
                            values.append((column, cell.strip()))
                            continue
                        message += f" If the text is intentional, add --include-row {row_number}."
                    errors.append(RowError(row_number, column.header or str(index + 1), message))
        return self._build_request(row_number, values, errors)

    def _parse_cell(self, row_number: int, index: int, column: ColumnMapping, cell: Any) -> Any:
        cell_parsers.check_cell(cell)
        field, precision = column.field, self.options.precision
        currency, min_decimal_count = "", 0
        if type(cell) is AnnotatedNumber:
            cell, min_decimal_count, currency = cell.value, cell.min_decimal_count, cell.currency
        if type(cell) is FormattedNumber:
            cell = cell_parsers.resolve_precision(cell, precision)
        if column.role == "unknown":
            raise CellParseError(
                "The cell has a value but no header. Name the column, or quote a value that contains the delimiter."
            )
        if min_decimal_count and _is_text_column(column):
            cell = cell_parsers.format_trailing_zeros(cell, min_decimal_count, precision, is_key=bool(column.role))
        if column.role == "key":
            cell_parsers.reject_rounded_number(cell)
        if field is None:
            return cell_parsers.parse_key(cell) if column.role == "key" else cell_parsers.parse_text(cell)
        if field.value_type in (float, Decimal):
            currency = currency or cell_parsers.get_currency_symbol(cell)
        if currency:
            self._check_currency(row_number, index, currency)
        return field.parse_cell(cell, self.options, lambda: self._infer_format(index, field, cell))

    def _check_currency(self, row_number: int, index: int, currency: str) -> None:
        """The payload gets only the number, so a second currency in a column would be lost."""
        first_currency, first_row_number = self._first_currencies.setdefault(index, (currency, row_number))
        if currency != first_currency:
            raise CellParseError(
                f"The value is in {currency}, but row {first_row_number} is in {first_currency}. "
                "Move the currency to its own column, and remove it from this column's values and formats."
            )

    def _infer_format(self, index: int, field: PayloadField, cell: Any) -> LocaleFormat | None:
        formats = self._column_formats[index]
        if field.value_type is int:
            # An int column has no decimals that would show the mark, so every numeric column is evidence.
            formats = {mark for marks in self._column_formats.values() for mark in marks if type(mark) is DecimalMark}
            if not formats and self._table.delimiter != ";":
                return _get_default_decimal_mark(cell)
        return next(iter(formats)) if len(formats) == 1 else None

    @cached_property
    def _column_formats(self) -> dict[int, set[LocaleFormat]]:
        """The formats of each column's unambiguous cells. It costs a pass, so it is computed on demand."""
        parsers = [
            (index, column.field.candidate_parser, column.field.value_type is int)
            for index, column in enumerate(self._columns)
            if column.field and column.field.candidate_parser
        ]
        formats: dict[int, set[LocaleFormat]] = {index: set() for index, *_ in parsers}
        # Locales with a decimal comma delimit with semicolons. In other files, `1.500` is more likely a wrong 1.5.
        may_group_with_point = self._table.delimiter == ";"
        for _, row in self._table.iterate_rows():
            for index, parse_candidates, is_int in parsers:
                with suppress(CellParseError, IndexError):
                    candidates = parse_candidates(row[index], self.options.years_from)
                    if is_int and may_group_with_point and len(candidates) > 1:
                        candidates = cell_parsers.filter_integer_candidates(candidates)
                    if len(candidates) == 1:
                        formats[index].update(candidates)
        return formats

    def _find_header_errors(self) -> Iterator[tuple[str, str]]:
        """Yield the column and the message of each error."""
        used_targets = set()
        for index, (header, field, role, _) in enumerate(self._columns):
            if header and role == "unknown":
                prefix = "The column is hidden. " if index in self._table.hidden_columns else ""
                yield header, prefix + self._describe_unknown_column(header)
            elif header and role != "ignored" and (field or role) in used_targets:
                yield header, "An earlier column has the same name. Rename or remove one."
            used_targets.add(field or role)
        labels = [*map(clean_header, self._table.header)]
        normalized_labels = {*map(normalize_header, labels)}
        if (account_column := self.options.account_column) and normalize_header(
            account_column
        ) not in normalized_labels:
            suggestion = format_suggestion(account_column, labels)
            yield account_column, f"The file has no such column.{suggestion} {_ACCOUNT_OPTIONS_MESSAGE}"
        for header in parse_column_mappings(self.options.columns):
            if normalize_header(header) not in normalized_labels:
                yield header, f"--column: the file has no such column.{format_suggestion(header, labels)}"
        for field in self.schema.fields.values():
            related_paths = [path for path in self.headers if path[: len(field.path)] == field.path[: len(path)]]
            if field.is_required and not related_paths:
                yield field.name, f"Bot {self.bot.name} requires this column, but the file does not have it."
            elif field.path in related_paths and max(map(len, related_paths)) > len(field.path):
                yield field.name, "Other columns set nested fields of this column. Keep either this column or those."


class JsonLinesRowParser(RowParser):
    """Values keep their JSON types. Only a string for a date or an int is parsed as in a table."""

    encoding: str

    def __init__(
        self, bot: BotDefinition, options: ImportOptions, accounts: AccountLookup, path: Path, encoding: str
    ) -> None:
        super().__init__(bot, options, accounts)
        self._path, self.encoding = path, encoding

    def __iter__(self) -> Iterator[tuple[int, RowRequest | list[RowError]]]:
        for row_number, line in enumerate(file_readers.read_lines(self._path, self.encoding), 1):
            if line.strip() and row_number not in self.options.skip_rows:
                yield row_number, self._parse_line(row_number, line)

    def _parse_line(self, row_number: int, line: str) -> RowRequest | list[RowError]:
        try:
            members = from_json(line.strip(), allow_inf_nan=False)
        except ValueError as error:
            cause = str(error).replace("line 1 column", "character")
            return [RowError(row_number, "", f"The line is not JSON: {cause}. Write one object on each line.")]
        if not isinstance(members, dict):
            return [RowError(row_number, "", "The line is not a JSON object. Write one object on each line.")]
        values: list[tuple[ColumnMapping, Any]] = []
        errors = []
        for name, value in members.items():
            column = self._map_column(name)
            try:
                if column.role == "unknown" or (column.field and len(column.field.path) > 1):
                    raise CellParseError(self._describe_unknown_column(name))
                if column.field and any(column.field == earlier.field for earlier, _ in values):
                    raise CellParseError("An earlier member has the same name.")
                if column.role == "key" and row_number not in self.options.include_rows:
                    cell_parsers.reject_rounded_number(value)
                if (
                    type(value) is float
                    and column.field
                    and column.field.value_type is Decimal
                    and len(repr(value)) > 15
                ):
                    value = json.loads(line, parse_float=str)[name]  # A float keeps only about 15 digits.
                values.append(
                    (column, _normalize_json_value(column, self._resolve_account_name(column, value), self.options))
                )
            except CellParseError as error:
                errors.append(RowError(row_number, name, str(error)))
        return self._build_request(row_number, values, errors)


def create_row_parser(bot: BotDefinition, path: Path, options: ImportOptions, accounts: AccountLookup) -> RowParser:
    if options.account and options.account_column:
        raise InvalidFile(_ACCOUNT_OPTIONS_MESSAGE)
    if options.account:
        try:
            options = replace(options, account=accounts.resolve_name(options.account))
        except CellParseError as error:
            raise InvalidFile(f"--account: {error}") from None
    else:
        options = replace(options, account_column=options.account_column or "account")
    if not (encoding := file_readers.resolve_encoding(path, options)):
        return TableRowParser(bot, options, accounts, path, None)
    parser_class = JsonLinesRowParser if file_readers.is_json_lines(path, encoding) else TableRowParser
    return parser_class(bot, options, accounts, path, encoding)


def _is_text_column(column: ColumnMapping) -> bool:
    return column.field.is_text if column.field else column.role in ("key", "account")


def _get_default_decimal_mark(text: str) -> DecimalMark | None:
    """Without evidence, an int's comma groups digits, as in `1,500`, and its point stays ambiguous, as in `1.500`."""
    return DecimalMark.POINT if "," in text else None


def _normalize_json_value(column: ColumnMapping, value: Any, options: ImportOptions) -> Any:
    """Convert `value`, so that the same row gives the same key and payload in every file format."""
    value_type = column.field.value_type if column.field else None
    if value_type is int and type(value) in (str, float) and re.fullmatch(r"-?[0-9]{1,15}(\.0)?", str(value)):
        return int(float(value))
    if value_type is int and type(value) is str and column.field and re.fullmatch(r"-?\d+(\W\d{2,3})+", value):
        return column.field.parse_cell(value, options, lambda: _get_default_decimal_mark(value))
    if column.role in ("key", "account") and not isinstance(value, str | None):
        return value if value_type is int else cell_parsers.parse_text(value)
    if value_type is Decimal and type(value) in (str, int, float) and len(str(value)) < 100:
        with suppress(InvalidOperation):
            if abs((decimal := Decimal(str(value))).adjusted()) < 100:
                return cell_parsers.format_decimal(decimal)
    if value_type is float and type(value) is int and abs(value) < 2**53:
        return float(value)
    is_localized_date = value_type in (date, datetime) and type(value) is str and not _ISO_OR_TIMESTAMP.fullmatch(value)
    if column.field and is_localized_date and cell_parsers.parse_datetime_candidates(value, options.years_from):
        return column.field.parse_cell(value, options, lambda: None)
    return value
