"""Reads the layout of a sheet in an OpenDocument spreadsheet."""

import re
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from jobs.spreadsheets.cell_references import CellRange
from jobs.spreadsheets.number_formats import MAX_DIGIT_COUNT, NumberFormat, parse_number_format
from jobs.spreadsheets.sheet_layout import DeclaredTable, SheetLayout

_OFFICE, _TABLE, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "style", "datastyle")
)
_CALC_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_NUMBER_STYLE_TAGS = (f"{_NUMBER}number-style", f"{_NUMBER}percentage-style", f"{_NUMBER}currency-style")
_MAX_COLUMN_COUNT = 16_384


def read_layout(archive: ZipFile, sheet_name: str) -> SheetLayout:
    parser = _SheetParser(sheet_name)
    for path in ("styles.xml", "content.xml"):
        if path in archive.namelist():
            with archive.open(path) as file:
                for event, element in iterparse(file, ("start", "end")):
                    if event == "end":
                        parser.end_element(element)
                    elif element.tag == f"{_TABLE}table":
                        parser.is_in_sheet = element.get(f"{_TABLE}name") == sheet_name
    return parser.layout


class _SheetParser:
    def __init__(self, sheet_name: str) -> None:
        self.layout = SheetLayout()
        self.is_in_sheet = False
        self._sheet_name = sheet_name
        self._row = 0
        self._column_styles: list[str] = []
        self._data_styles: dict[str, NumberFormat | None] = {}
        self._cell_styles: dict[str, str] = {}  # The data style of each cell style.

    def end_element(self, element: Element) -> None:
        if element.tag == f"{_TABLE}table-row":
            if self.is_in_sheet:
                self._add_row(element)
            element.clear()
        elif element.tag == f"{_TABLE}table-column" and self.is_in_sheet:
            columns = _get_columns(element, len(self._column_styles))
            self._column_styles += [element.get(f"{_TABLE}default-cell-style-name", "")] * len(columns)
            if _is_hidden(element):
                self.layout.hidden_columns.update(columns)
        elif element.tag in _NUMBER_STYLE_TAGS:
            self._data_styles[element.get(f"{_STYLE}name", "")] = parse_number_format(_build_format_code(element))
        elif element.tag == f"{_STYLE}style" and element.get(f"{_STYLE}family") == "table-cell":
            inherited = self._cell_styles.get(element.get(f"{_STYLE}parent-style-name", ""), "")
            self._cell_styles[element.get(f"{_STYLE}name", "")] = element.get(f"{_STYLE}data-style-name", inherited)
        elif element.tag == f"{_TABLE}database-range":
            self._add_table(element)

    def _add_row(self, element: Element) -> None:
        row_count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
        if _is_hidden(element):
            self.layout.hidden_rows.add_value(self._row, 0, True, row_count)
        columns = range(0)
        for cell in element:
            columns = _get_columns(cell, columns.stop)
            if any(name not in (f"{_TABLE}style-name", f"{_TABLE}number-columns-repeated") for name in cell.attrib):
                for column in columns:
                    self._add_cell(cell, column, row_count)
        self._row += row_count

    def _add_cell(self, cell: Element, column: int, row_count: int) -> None:
        layout, row = self.layout, self._row
        height, width = (int(cell.get(f"{_TABLE}number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
        if height > 1 or width > 1:
            layout.merges.append(CellRange(row, column, row + height - 1, column + width - 1))
        if f"{_OFFICE}value" in cell.attrib:
            style = cell.get(f"{_TABLE}style-name") or "".join(self._column_styles[column : column + 1])
            number_format = self._data_styles.get(self._cell_styles.get(style, ""))
            if not number_format and cell.get(f"{_OFFICE}value-type") == "percentage":
                number_format = NumberFormat(is_percentage=True)
            if number_format:
                layout.number_formats.add_value(row, column, number_format, row_count)
        if cell.get(_CALC_VALUE_TYPE) == "error":
            layout.error_cells.add_value(row, column, True, row_count)
        if formula := cell.get(f"{_TABLE}formula"):
            # A result that is an empty string has no value type, but has an empty paragraph.
            if f"{_OFFICE}value-type" not in cell.attrib and not len(cell):
                layout.uncalculated_cells.add_value(row, column, True, row_count)
            formula = re.sub(r"\[\.([$\w]+)(?:(:)\.([$\w]+))?\]", r"\1\2\3", formula.partition("=")[2])
            layout.aggregate_finder.add_formula(row, column, formula.replace(";", ","))

    def _add_table(self, element: Element) -> None:
        if element.get(f"{_TABLE}name", "__Anonymous").startswith("__Anonymous"):  # A filter or a sort, not a table.
            return
        match = re.fullmatch(r"\$?'?(.*?)'?\.([$\w]+):.*\.([$\w]+)", element.get(f"{_TABLE}target-range-address", ""))
        if match and match[1] == self._sheet_name and (area := CellRange.parse_reference(f"{match[2]}:{match[3]}")):
            has_totals = any(name.endswith("}contains-footer") and value == "true" for name, value in element.items())
            self.layout.tables.append(DeclaredTable(area, int(has_totals)))


def _get_columns(element: Element, start: int) -> range:
    return range(start, min(start + int(element.get(f"{_TABLE}number-columns-repeated", 1)), _MAX_COLUMN_COUNT))


def _is_hidden(element: Element) -> bool:
    return element.get(f"{_TABLE}visibility", "visible") != "visible"


def _build_format_code(style: Element) -> str:
    """Return the equivalent Excel format code, or "" for General."""
    code = ""
    for part in style:
        if part.tag == f"{_NUMBER}text" and style.tag == f"{_NUMBER}number-style":
            code += f'"{part.text or ""}"'
        elif part.tag == f"{_NUMBER}currency-symbol":
            code += f"[${part.text or ''}]"
        elif part.tag == f"{_NUMBER}number" and f"{_NUMBER}decimal-places" in part.attrib:
            digit_count, decimal_count = (
                min(int(part.get(f"{_NUMBER}{name}", 1)), MAX_DIGIT_COUNT)
                for name in ("min-integer-digits", "decimal-places")
            )
            # `position` counts the digits to the right of the text.
            literals = {int(text.attrib[f"{_NUMBER}position"]): f'"{text.text or ""}"' for text in part}
            for position in reversed(range(min(max(digit_count, *literals, 0) + 1, MAX_DIGIT_COUNT))):
                code += ("0" if position < digit_count else "#") + literals.get(position, "")
            if decimal_count:
                zero_count = min(int(part.get(f"{_NUMBER}min-decimal-places", decimal_count)), decimal_count)
                code += "." + ("0" * zero_count).ljust(decimal_count, "#")
    return f"{code}%" if style.tag == f"{_NUMBER}percentage-style" else code
