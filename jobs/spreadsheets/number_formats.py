"""The number formats that make a cell display another value than it stores."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from jobs.spreadsheets.cell_parsers import (
    CURRENCY_SYMBOLS,
    AnnotatedNumber,
    FormattedNumber,
    PaddedNumber,
    format_decimal,
)

MAX_DIGIT_COUNT = 30  # The most decimals that a format can have. As `decimal_count`, it means no rounding.

# Quoted text, an escaped, spacing or fill character, a color or a locale.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]<>=]*\]')
_FIXED_POINT = re.compile(r"[^\w#?.@/\[]*[#0?,]*[#0?](?:\.([#0?]*))?(,*)[^\w#?.@/]*")
# The groups capture a currency. The other alternatives consume what is not displayed, such as the spacing `_€`.
_CURRENCY_TOKEN = re.compile(rf'\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|"([^"]*)"|\\(.)|([{CURRENCY_SYMBOLS}])')
# A digit placeholder, quoted text, an escaped character, or a character that needs no escape.
_PADDING_TOKEN = re.compile(r'([0#])|"([^"]*)"|\\(.)|([-+() ])')


class NumberFormat(NamedTuple):
    padding_code: str = ""  # The format code, if it adds leading zeros.
    decimal_count: int = MAX_DIGIT_COUNT  # Of the stored value: 3 for `0.0%`, -3 for `#,##0,`.
    is_percentage: bool = False
    min_decimal_count: int = 0  # The decimals that are displayed even if zero: 1 for `0.0#`.
    currency: str = ""

    def format_cell(self, cell: Any) -> Any:
        """Return `cell` itself unless the format changes its meaning."""
        if self.padding_code:
            return _apply_padding(cell, self.padding_code)
        if type(cell) not in (int, float) or not abs(cell) < 10**15:
            return cell
        if self.is_percentage or round(cell, self.decimal_count) != cell:
            cell = self._apply_rounding(cell)
        if self.min_decimal_count or self.currency:
            return AnnotatedNumber(cell, self.min_decimal_count, self.currency)
        return cell

    def _apply_rounding(self, number: float) -> float | FormattedNumber:
        stored = Decimal(f"{number:.15g}")
        displayed = stored.scaleb(self.decimal_count).to_integral_value(ROUND_HALF_UP).scaleb(-self.decimal_count)
        if self.is_percentage:
            stored_text, displayed_text = (f"{format_decimal(value * 100)}%" for value in (stored, displayed))
            return FormattedNumber(stored_text, displayed_text, stored, displayed)
        if displayed == stored:
            return number
        return FormattedNumber(format_decimal(stored), format_decimal(displayed), stored, displayed)


@lru_cache(maxsize=1000)
def parse_number_format(code: str) -> NumberFormat | None:
    """Return None for General, text, date, fraction, scientific and conditional formats that have no currency."""
    if _parse_padding_tokens(code):
        return NumberFormat(padding_code=code)
    section, currency = _LITERAL.sub("", code).partition(";")[0], _find_currency(code)
    if not (match := _FIXED_POINT.fullmatch(section)):
        return NumberFormat(currency=currency) if currency and not re.search("[dmyhs]", section, re.I) else None
    decimals, scaling_commas = match[1] or "", match[2]
    if "%" in section:
        return NumberFormat(decimal_count=len(decimals) + 2 - 3 * len(scaling_commas), is_percentage=True)
    return NumberFormat(
        decimal_count=len(decimals) - 3 * len(scaling_commas),
        min_decimal_count=0 if scaling_commas else len(decimals.rstrip("#?")),
        currency=currency,
    )


def _find_currency(code: str) -> str:
    """Return the symbol or the word, such as `kr`, that the format displays with a positive number."""
    literals = "".join(map("".join, _CURRENCY_TOKEN.findall(code.partition(";")[0])))
    return "".join(character for character in literals if character.isalpha() or character in CURRENCY_SYMBOLS)


def _apply_padding(cell: Any, code: str) -> Any:
    if not (type(cell) in (int, float) and 0 <= cell < 10**15 and cell == int(cell)):
        return cell
    tokens, digits, text = _parse_padding_tokens(code), list(str(int(cell))), ""
    first_index = next(index for index, (placeholder, _) in enumerate(tokens) if placeholder)
    for index, (placeholder, literal) in reversed(list(enumerate(tokens))):
        if placeholder and digits:
            text = ("".join(digits) if index == first_index else digits.pop()) + text
        else:
            text = (literal or placeholder.strip("#")) + text
    return PaddedNumber(int(cell), text.strip())


@lru_cache(maxsize=1000)
def _parse_padding_tokens(code: str) -> list[tuple[str, str]]:
    """Return (placeholder, literal) pairs, or [] unless `code` formats an integer with leading zeros."""
    code = re.sub(r"^\[\$-\w+\]", "", code.partition(";")[0])  # Removes the locale.
    if _PADDING_TOKEN.sub("", code):
        return []
    tokens = [(placeholder, "".join(literal)) for placeholder, *literal in _PADDING_TOKEN.findall(code)]
    return tokens if "0" in "".join(placeholder for placeholder, _ in tokens)[:-1] else []
