"""Parses one cell as the type of its field. An ambiguous value is an error that names the option that resolves it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json
from python_calamine import CellError

from jobs.spreadsheets.error_values import is_error_value
from jobs.spreadsheets.options import DateOrder, DecimalMark, PercentMode, Precision

LocaleFormat = DecimalMark | DateOrder
ParseCandidates = dict[LocaleFormat, Any]

CURRENCY_SYMBOLS = "$£¥€₹₩₪₱₺₴"
FORMULA_ERROR_MESSAGE = "The cell contains a formula error. Correct the formula, or type the value."

_SCIENTIFIC_NOTATION = re.compile(r"-?\d(?:[.,](\d+))?([Ee])\+(\d{2,3})")
_MIN_ROUNDED_EXPONENT = 11  # The General format abbreviates numbers from 12 digits.
_MAX_SIGNIFICANT_DIGITS = 15  # The precision of a spreadsheet.
_SPACES_IN_NUMBER = re.compile(r"(?<=\d)[ \xa0\u202f\u2009'\u2019](?=\d{3}(?!\d))")
_NUMBER = r"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}|(?={1}\d))(?:{1}\d+)?(?:[eE][+-]?\d{{1,3}})?"
_NUMBER_SYNTAXES = {
    DecimalMark.POINT: (re.compile(_NUMBER.format(",", r"\.")), str.maketrans("", "", ",")),
    DecimalMark.COMMA: (re.compile(_NUMBER.format(r"\.", ",")), str.maketrans(",", ".", ".")),
}
_DAY_AND_TIME = re.compile(r"(.*?)(?:(?:T|,? +)(\d{1,2}:\d\d.*))?", re.DOTALL)
_SHORT_YEAR = re.compile(r"(\d\d? \d\d?|\d\d? [A-Za-z]+|[A-Za-z]+ \d\d?) (\d\d)")
_CURRENCY = re.compile(rf"([-+\u2212]?)([{CURRENCY_SYMBOLS}])\s*(.+)|(.+?)\s*([{CURRENCY_SYMBOLS}])")
_UNAMBIGUOUS_DATE_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_DATE_FORMATS = {DateOrder.DAY_FIRST: "%d %m %Y", DateOrder.MONTH_FIRST: "%m %d %Y"}
_TIME_FORMATS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_BOOLEAN = TypeAdapter(bool)


class CellParseError(ValueError):
    pass


class SuspectedDamage(CellParseError):
    """Text that resembles what a spreadsheet writes in place of a value, but may be intentional."""


@dataclass(frozen=True)
class PaddedNumber:
    """A workbook's integer whose format adds leading zeros: 123, displayed as 00123."""

    number: int
    displayed_text: str

    def __str__(self) -> str:
        return self.displayed_text


@dataclass(frozen=True)
class FormattedNumber:
    """A workbook's number that is displayed rounded, or as a percentage. The texts include any percent sign."""

    stored_text: str
    displayed_text: str
    stored: Decimal
    displayed: Decimal

    def __str__(self) -> str:
        return self.displayed_text


@dataclass(slots=True)  # Not frozen, which is slower to create: a column of amounts has one for each row.
class AnnotatedNumber:
    """A workbook's number whose format adds trailing zeros or a currency."""

    value: float | FormattedNumber
    min_decimal_count: int
    currency: str

    def __str__(self) -> str:
        return str(self.value)


class Percentage(str):
    """A workbook's percentage as text. Its decimal mark is always a point, whatever `--decimal` is."""


@dataclass(frozen=True)
class InvalidCell:
    """Replaces a cell that has no usable value. It is an error only if its column is read."""

    message: str


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def check_cell(cell: Any) -> None:
    """Raise `CellParseError` for a cell that is invalid in every field. The message never quotes the cell."""
    if isinstance(cell, str):
        # A fast check first: every error value contains "#" or, as in LibreOffice's Err:502, ":5".
        if ("#" in cell or ":5" in cell) and is_error_value(cell):
            raise SuspectedDamage(FORMULA_ERROR_MESSAGE)
    elif isinstance(cell, InvalidCell):
        raise CellParseError(cell.message)
    elif isinstance(cell, CellError):
        raise CellParseError(FORMULA_ERROR_MESSAGE)


def resolve_precision(cell: FormattedNumber, precision: Precision | None) -> Any:
    """Return a float, or a `Percentage`."""
    if precision is None and cell.stored != cell.displayed:
        raise _build_precision_error("rounds it", cell.displayed_text, cell.stored_text)
    is_stored = precision == Precision.STORED
    if cell.stored_text.endswith("%"):
        return Percentage(cell.stored_text if is_stored else cell.displayed_text)
    return float(cell.stored if is_stored else cell.displayed)


def format_trailing_zeros(number: float, min_decimal_count: int, precision: Precision | None, is_key: bool) -> str:
    """Return the text of a workbook's number: 1.1 in the format `0.00` is "1.10"."""
    stored_text = parse_text(number)
    integer_digits, _, decimals = stored_text.partition(".")
    if precision == Precision.STORED or len(decimals) >= min_decimal_count:
        return stored_text
    displayed_text = f"{integer_digits}.{decimals.ljust(min_decimal_count, '0')}"
    # Release 0.1.0 used the stored text, so a default of the displayed text would submit its jobs again.
    if is_key and precision is None:
        raise _build_precision_error("adds zeros", displayed_text, stored_text)
    return displayed_text


def _build_precision_error(cause: str, displayed_text: str, stored_text: str) -> CellParseError:
    return CellParseError(
        f"The cell's format {cause}: it could be {displayed_text} (--precision displayed) or "
        f"{stored_text} (--precision stored). Choose with that option."
    )


def scale_percentage(number: Decimal, cell: Any, mode: PercentMode | None) -> Decimal:
    if mode is None:
        raise CellParseError(
            f"{quote_cell(cell)} could be {format_decimal(number.scaleb(-2))} (--percent fraction) or "
            f"{format_decimal(number)} (--percent number). Choose with that option."
        )
    return number.scaleb(-2) if mode == PercentMode.FRACTION else number


def parse_text(cell: Any) -> str:
    """Return the text that a workbook's cell has when it is saved as CSV."""
    if isinstance(cell, str):
        return cell.strip()
    match cell:
        case PaddedNumber():
            return cell.displayed_text
        case bool():
            return str(cell).upper()
        case int() | float():
            return format_decimal(_convert_to_decimal(cell))
        case date() | time():
            return cell.isoformat()
    raise CellParseError(f"The cell's value {getattr(cell, 'value', cell)} has an unsupported type. Enter it as text.")


def parse_key(cell: Any) -> str:
    """Some programs save the integer 1001 as 1001.0, which must not create a second job."""
    text = parse_text(cell)
    return text[:-2] if re.fullmatch(r"[1-9]\d*\.0", text) else text


def format_decimal(number: Decimal) -> str:
    """Return a canonical text, so that 12.50 in a CSV file and 12.5 in a workbook give the same payload."""
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def get_currency_symbol(cell: Any) -> str:
    match = _CURRENCY.fullmatch(cell.strip()[:100]) if isinstance(cell, str) else None
    return (match[2] or match[5]) if match else ""


def strip_currency_symbol(cell: Any) -> Any:
    """A workbook's cell in a currency format is a plain number, and gains its symbol when it is saved as CSV."""
    if not (symbol := get_currency_symbol(cell)):
        return cell
    before, _, after = cell.partition(symbol)
    return before.strip() + after.strip()


def parse_number_candidates(cell: Any) -> ParseCandidates:
    if isinstance(cell, PaddedNumber):
        cell = cell.number
    elif isinstance(cell, AnnotatedNumber):
        cell = cell.value
    if type(cell) in (int, float):
        return dict.fromkeys(_NUMBER_SYNTAXES, _convert_to_decimal(cell))
    if isinstance(cell, Percentage):
        return dict.fromkeys(_NUMBER_SYNTAXES, Decimal(cell[:-1]))
    text = _SPACES_IN_NUMBER.sub("", parse_text(cell)).replace("\u2212", "-").removesuffix("%").rstrip()
    return {
        mark: Decimal(text.translate(table))
        for mark, (pattern, table) in _NUMBER_SYNTAXES.items()
        if pattern.fullmatch(text)
    }


def filter_integer_candidates(candidates: ParseCandidates) -> ParseCandidates:
    return {mark: number for mark, number in candidates.items() if number == number.to_integral_value()}


def parse_datetime_candidates(cell: Any, years_from: int | None) -> ParseCandidates:
    if type(cell) is date:
        return dict.fromkeys(_DATE_FORMATS, datetime(cell.year, cell.month, cell.day))
    text = parse_text(cell)
    with suppress(ValueError):
        return dict.fromkeys(_DATE_FORMATS, datetime.fromisoformat(text))
    date_text, time_text = _DAY_AND_TIME.fullmatch(text[:100]).groups()  # type: ignore[union-attr]
    date_text, time_of_day = (
        re.sub(r"[\s/.,-]+", " ", date_text).strip(),
        parse_time(time_text) if time_text else time(),
    )
    if short_year_match := _SHORT_YEAR.fullmatch(date_text):
        if years_from is None:
            raise CellParseError(
                f"{quote_cell(cell)} has a two-digit year. For the years 2000 to 2099, add --years-from 2000."
            )
        date_text = f"{short_year_match[1]} {years_from + (int(short_year_match[2]) - years_from) % 100}"
    candidates: ParseCandidates = {
        order: _parse_with_formats(date_text, date_format, *_UNAMBIGUOUS_DATE_FORMATS)
        for order, date_format in _DATE_FORMATS.items()
    }
    return {order: datetime.combine(parsed, time_of_day) for order, parsed in candidates.items() if parsed}


def parse_time(cell: Any) -> time:
    text = " ".join(parse_text(cell).split())
    if ":" in text:
        with suppress(ValueError):
            return time.fromisoformat(text)
    if parsed := _parse_with_formats(text, *_TIME_FORMATS):
        return parsed.time()
    raise CellParseError(f"{quote_cell(cell)} is not a time. Write it as 14:30.")


def select_candidate(
    cell: Any,
    candidates: ParseCandidates,
    requested_format: LocaleFormat | None,
    infer_format: Callable[[], LocaleFormat | None],
) -> Any:
    """Return the only distinct candidate, or that of `requested_format`, or that of the inferred format."""
    values = [*candidates.values()]  # One or two. Comparing them is faster than hashing a Decimal.
    if requested_format is None and values[0] == values[-1]:
        return values[0]
    locale_format = requested_format or infer_format()
    if locale_format in candidates:
        return candidates[locale_format]
    option = "--decimal" if isinstance(next(iter(candidates)), DecimalMark) else "--date-order"
    if requested_format:
        raise CellParseError(f"{quote_cell(cell)} does not match {option} {requested_format}.")
    alternatives = [
        f"{_format_candidate(value)} ({option} {locale_format})" for locale_format, value in candidates.items()
    ]
    raise CellParseError(f"{quote_cell(cell)} could be {' or '.join(alternatives)}. Choose with that option.")


def _format_candidate(value: Decimal | datetime) -> str:
    return format_decimal(value) if isinstance(value, Decimal) else f"{value.day} {value:%B %Y}"


def convert_to_integer(number: Decimal, cell: Any) -> int:
    if number != number.to_integral_value():
        raise CellParseError(f"{quote_cell(cell)} is not an integer.")
    return int(number)


def is_rounded(cell: Any, is_number: bool = False) -> bool:
    """Whether `cell` is a long number that a spreadsheet saved in scientific notation, such as 4.00638E+12.

    With `is_number`, or with a lowercase `e`, a notation that is short or has every digit is intentional.
    """
    match = isinstance(cell, str) and "+" in cell and _SCIENTIFIC_NOTATION.fullmatch(cell.strip())
    if not match:
        return False
    exponent = int(match[3])
    return (match[2] == "E" and not is_number) or (exponent >= _MIN_ROUNDED_EXPONENT and len(match[1] or "") < exponent)


def reject_rounded_number(cell: Any, is_number: bool = False) -> None:
    if is_rounded(cell, is_number):
        raise SuspectedDamage(
            f"{quote_cell(cell)} has lost digits: a spreadsheet rounded it. Format the column as text, and re-enter it."
        )


def format_date(timestamp: datetime, cell: Any) -> str:
    if timestamp.time() != time():
        raise CellParseError(f"{quote_cell(cell)} has a time of day, but the field's type is date.")
    return timestamp.date().isoformat()


def parse_boolean(cell: Any) -> bool:
    if isinstance(cell, bool):
        return cell
    text = parse_text(cell)
    try:
        return _BOOLEAN.validate_python(text)
    except ValueError:
        raise CellParseError(f"{quote_cell(cell)} is not a boolean. Write true, false, yes, no, 1 or 0.") from None


def parse_json(cell: Any) -> Any:
    text = parse_text(cell)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        raise CellParseError(
            f'{quote_cell(cell)} is not JSON. Write a list as ["a", "b"], and an object as {{"a": 1}}.'
        ) from None


def quote_cell(cell: Any) -> str:
    return repr(str(cell).strip()[:60])


def _convert_to_decimal(number: float) -> Decimal:
    if isinstance(number, int):
        return Decimal(number)
    if not abs(number) < 10**_MAX_SIGNIFICANT_DIGITS:
        raise CellParseError(
            f"A spreadsheet keeps only {_MAX_SIGNIFICANT_DIGITS} digits of a number. Format the column as text."
        )
    return Decimal(f"{number:.{_MAX_SIGNIFICANT_DIGITS}g}")


def _parse_with_formats(text: str, *date_formats: str) -> datetime | None:
    for date_format in date_formats:
        with suppress(ValueError):
            return datetime.strptime(text, date_format)
    return None
