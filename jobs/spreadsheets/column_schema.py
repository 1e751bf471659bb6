"""The columns that a bot's schema allows, and how each one's cells become payload values."""

import re
import typing
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union

import pydantic
from pydantic import BaseModel

from botplatform.sdk.annotations import unwrap_type_alias
from botplatform.sdk.registry import BotDefinition
from botplatform.sdk.suggestions import find_closest_name
from jobs.spreadsheets import cell_parsers
from jobs.spreadsheets.cell_parsers import CellParseError, LocaleFormat, ParseCandidates
from jobs.spreadsheets.options import ImportOptions

_MAX_NESTING_DEPTH = 4  # A model may contain itself.
_DATETIME_TYPES = (pydantic.AwareDatetime, pydantic.NaiveDatetime, pydantic.PastDatetime, pydantic.FutureDatetime)
_EQUIVALENT_TYPES: dict[Any, type] = {pydantic.PastDate: date, pydantic.FutureDate: date} | dict.fromkeys(
    _DATETIME_TYPES, datetime
)


@dataclass(frozen=True)
class PayloadField:
    path: tuple[str, ...]
    value_type: Any = str
    is_required: bool = False
    is_nullable: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def is_text(self) -> bool:
        if isinstance(self.value_type, tuple):
            return all(isinstance(choice, str) for choice in self.value_type)
        return self.value_type is str

    @cached_property
    def candidate_parser(self) -> Callable[[Any, int | None], ParseCandidates] | None:
        """None unless the type's notation depends on the locale."""
        if self.value_type in (int, float, Decimal):
            return lambda cell, _: cell_parsers.parse_number_candidates(
                cell if self.value_type is int else cell_parsers.strip_currency_symbol(cell)
            )
        return cell_parsers.parse_datetime_candidates if self.value_type in (date, datetime) else None

    def parse_cell(self, cell: Any, options: ImportOptions, infer_format: Callable[[], LocaleFormat | None]) -> Any:
        value_type = self.value_type
        if value_type is str:
            cell_parsers.reject_rounded_number(cell)
            return cell_parsers.parse_text(cell)
        if value_type is int and isinstance(cell, str) and cell.isdecimal() and len(cell) < 100:
            return int(cell)
        if value_type is int and type(cell) is float and cell.is_integer() and abs(cell) < 10**15:
            return int(cell)
        if (parse_candidates := self.candidate_parser) is None:
            return self._parse_locale_independent(cell)
        is_date = value_type in (date, datetime)
        if not (candidates := parse_candidates(cell, options.years_from)):
            expected = "a date. Write it as 2027-03-24" if is_date else "a number. Write it as 1234.5"
            raise CellParseError(f"{cell_parsers.quote_cell(cell)} is not {expected}.")
        requested_format = options.date_order if is_date else options.decimal
        value = cell_parsers.select_candidate(cell, candidates, requested_format, infer_format)
        if is_date:
            return cell_parsers.format_date(value, cell) if value_type is date else value.isoformat()
        if isinstance(cell, str):
            if value_type is not float:
                cell_parsers.reject_rounded_number(cell, is_number=value_type is Decimal)
            if "%" in cell:
                value = cell_parsers.scale_percentage(value, cell, options.percent)
        if value_type is int:
            return cell_parsers.convert_to_integer(value, cell)
        return float(value) if value_type is float else cell_parsers.format_decimal(value)

    def _parse_locale_independent(self, cell: Any) -> Any:
        if self.value_type is bool:
            return cell_parsers.parse_boolean(cell)
        if self.value_type is time:
            return cell_parsers.parse_time(cell).isoformat()
        if isinstance(self.value_type, tuple):
            text = cell_parsers.parse_text(cell)
            matches = [choice for choice in self.value_type if str(choice).casefold() == text.casefold()]
            return matches[0] if len(matches) == 1 else text
        return cell_parsers.parse_json(cell)


class ColumnSchema:
    def __init__(self, bot: BotDefinition) -> None:
        bot.schema  # noqa: B018  Reading it validates the annotations.
        annotation = bot.payload_type
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        self.fields = {field.name: field for field in _iterate_fields(annotation, (), True)} if is_model else {}
        self._allows_extra_fields = not is_model or annotation.model_config.get("extra") == "allow"
        self._extra_value_type = (
            _get_value_type(_unwrap_annotation(typing.get_args(annotation)[1])[0])
            if typing.get_args(annotation)
            else str
        )
        self._fields_by_normalized_name = {normalize_header(name): field for name, field in self.fields.items()}

    def find_declared_field(self, header: str) -> PayloadField | None:
        field = self.fields.get(header) or self._fields_by_normalized_name.get(normalize_header(header))
        # Trailing punctuation, as in "Paid?" and "Invoice No.", is ignored. A unit, as in "VAT %", requires --column.
        return field or (
            None
            if self._allows_extra_fields
            else self._fields_by_normalized_name.get(normalize_header(header).rstrip("?.:*"))
        )

    def find_closest_field(self, header: str) -> PayloadField | None:
        return self._fields_by_normalized_name.get(
            find_closest_name(normalize_header(header).partition("(")[0], self._fields_by_normalized_name)
        )

    def build_extra_field(self, header: str) -> PayloadField | None:
        return PayloadField((header,), self._extra_value_type) if self._allows_extra_fields and header else None


def normalize_header(header: object) -> str:
    """Return the same text for "Order ID ", "order_id" and "orderId"."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", str(header))).casefold()


def _iterate_fields(model: type[BaseModel], parent_path: tuple[str, ...], is_required: bool) -> Iterator[PayloadField]:
    model.model_rebuild()  # A field's type may be defined below the model.
    for name, info in model.model_fields.items():
        path = (*parent_path, info.validation_alias if isinstance(info.validation_alias, str) else name)
        annotation, is_nullable = _unwrap_annotation(info.annotation)
        field = PayloadField(path, _get_value_type(annotation), is_required and info.is_required(), is_nullable)
        yield field
        if isinstance(annotation, type) and issubclass(annotation, BaseModel) and len(path) < _MAX_NESTING_DEPTH:
            yield from _iterate_fields(annotation, path, field.is_required and not is_nullable)


def _unwrap_annotation(annotation: Any) -> tuple[Any, bool]:
    """Return the type without aliases, `Annotated` and unions, and whether it is nullable."""
    annotation = unwrap_type_alias(annotation)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _unwrap_annotation(arguments[0])
    if origin not in (Union, UnionType):
        return annotation, False
    members = [_unwrap_annotation(argument) for argument in arguments if argument is not NoneType]
    member_types = [member_type for member_type, _ in members]
    is_nullable = NoneType in arguments or any(is_member_nullable for _, is_member_nullable in members)
    if len(member_types) == 1:
        return member_types[0], is_nullable
    numeric_types = [numeric_type for numeric_type in (Decimal, float, int) if numeric_type in member_types]
    return numeric_types[0] if len(numeric_types) == len(member_types) else str, is_nullable


def _get_value_type(annotation: Any) -> Any:
    """Return a type that `PayloadField.parse_cell` supports, or a tuple of choices."""
    if typing.get_origin(annotation) is Literal:
        return typing.get_args(annotation)
    value_type = typing.get_origin(annotation) or _EQUIVALENT_TYPES.get(annotation, annotation)
    if not isinstance(value_type, type):
        return str
    if issubclass(value_type, Enum):
        return tuple(member.value for member in value_type)
    if issubclass(value_type, BaseModel | dict | list | tuple | set | frozenset):
        return dict
    return value_type if value_type in (bool, int, float, Decimal, date, datetime, time) else str
