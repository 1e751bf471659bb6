"""Reads the layout of an xlsx worksheet in one streaming pass."""

import posixpath
import re
from functools import cache, partial
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from jobs.spreadsheets.cell_references import CellRange, parse_column
from jobs.spreadsheets.number_formats import NumberFormat, parse_number_format
from jobs.spreadsheets.sheet_layout import MIN_VISIBLE_SIZE, DeclaredTable, SheetLayout

_TRUE = ("1", "true")
_MAX_COLUMN_COUNT = 16_384
_CHUNK_BYTES = 1 << 18
# The built-in numeric formats by `numFmtId`, without grouping. The currency is that of the en-US locale.
_BUILTIN_FORMATS = {
    **dict.fromkeys(("1", "3", "37", "38", "41"), "0"),
    **dict.fromkeys(("5", "6", "42"), "$0"),
    **dict.fromkeys(("2", "4", "39", "40", "43"), "0.00"),
    **dict.fromkeys(("7", "8", "44"), "$0.00"),
    "9": "0%",
    "10": "0.00%",
}


def read_layout(archive: ZipFile, sheet_name: str) -> SheetLayout:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    [sheet] = (sheet for sheet in workbook.iterfind(".//{*}sheet") if sheet.get("name") == sheet_name)
    [relationship_id] = (value for name, value in sheet.items() if name.endswith("}id"))
    sheet_path = _read_relationships(archive, "xl/workbook.xml", "worksheet")[relationship_id]
    # A library that cannot calculate stores 0 or "" as each result, and sets one of these attributes.
    has_placeholders = any(
        settings.get("fullCalcOnLoad") in _TRUE or settings.get("calcOnSave", "1") not in _TRUE
        for settings in workbook.iterfind("{*}calcPr")
    )
    with archive.open(sheet_path) as file:
        layout = _SheetParser(_read_number_formats(archive), has_placeholders).parse_sheet(file)
    for table_path in _read_relationships(archive, sheet_path, "table").values():
        table = ElementTree.fromstring(archive.read(table_path))
        if area := CellRange.parse_reference(table.get("ref", "")):
            if table.get("headerRowCount") == "0":  # The row above it serves as its header.
                area = area._replace(first_row=area.first_row - 1)
            layout.tables.append(DeclaredTable(area, int(table.get("totalsRowCount", 0))))
    return layout


def _read_relationships(archive: ZipFile, part_path: str, relationship_type: str) -> dict[str, str]:
    """Return the archive path of each target of that type, by relationship id."""
    directory, name = posixpath.split(part_path)
    if (path := f"{directory}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        element.attrib["Id"]: posixpath.normpath(posixpath.join(directory, element.attrib["Target"])).lstrip("/")
        for element in ElementTree.fromstring(archive.read(path))
        if element.attrib["Type"].endswith(f"/{relationship_type}")
    }


def _read_number_formats(archive: ZipFile) -> dict[str, NumberFormat]:
    """Return the formats by style index, which is the text of a cell's `s` attribute."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILTIN_FORMATS | {
        element.attrib["numFmtId"]: element.get("formatCode", "") for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(index): number_format
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (number_format := parse_number_format(codes.get(style.get("numFmtId", ""), "")))
    }


class _SheetParser:
    """Text and end-tag handlers are installed only inside a formula cell, because each callback costs time."""

    def __init__(self, number_formats: dict[str, NumberFormat], has_placeholders: bool) -> None:
        self._number_formats, self._has_placeholders = number_formats, has_placeholders
        self._layout = SheetLayout()
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_root
        self._parse_column = cache(parse_column)
        self._prefix, self._cell_tag, self._value_tag = "", "c", "v"
        self._row = -1
        self._cell: dict[str, str] = {}
        self._last_reference, self._column_offset = "", 0  # The `r` attribute is optional.
        self._formula: dict[str, str] = {}
        self._formula_text = ""
        self._text: list[str] = []

    def parse_sheet(self, file: IO[bytes]) -> SheetLayout:
        # Removing the cells that have neither a formula nor a number format spares most callbacks. A cell that
        # does not match, as at the end of a chunk, is parsed. The lookahead keeps a cell that locates the next one.
        style_pattern = rf' s="(?!(?:{"|".join(self._number_formats)})")\d+"'
        optional = "" if "0" in self._number_formats else "?"
        cell_pattern = rf'<c r="\w+"(?:{style_pattern}){optional}(?: t="\w+")?(?:><v>[^<]*</v></c>|/>)'
        plain_cells = re.compile(rf"(?:{cell_pattern})+(?=<c r=|</row>)".encode())
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            self._parser.Parse(plain_cells.sub(b"", chunk))
        self._parser.Parse(b"", True)
        return self._layout

    def _get_column(self) -> int:
        return self._parse_column(self._last_reference.rstrip("0123456789")) + self._column_offset

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        self._prefix = tag.removesuffix("worksheet")
        self._cell_tag, self._value_tag = f"{self._prefix}c", f"{self._prefix}v"
        self._parser.StartElementHandler = self._start_element

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == self._value_tag:
            return
        if tag == self._cell_tag:
            self._cell = attributes
            if "r" in attributes:
                self._last_reference, self._column_offset = attributes["r"], 0
            else:
                self._column_offset += 1
            if self._number_formats and (number_format := self._number_formats.get(attributes.get("s", "0"))):
                self._layout.number_formats.add_value(self._row, self._get_column(), number_format)
            return
        match tag.removeprefix(self._prefix):
            case "row":
                self._row = int(attributes["r"]) - 1 if "r" in attributes else self._row + 1
                self._last_reference, self._column_offset = "", 0
                if _is_hidden(attributes, "ht"):
                    self._layout.hidden_rows.add_value(self._row, 0, True)
            case "f":
                self._formula = attributes
                self._parser.CharacterDataHandler = self._text.append
                self._parser.EndElementHandler = self._end_element
            case "col" if _is_hidden(attributes, "width"):
                last_number = min(int(attributes["max"]), _MAX_COLUMN_COUNT)
                self._layout.hidden_columns.update(range(max(int(attributes["min"]) - 1, 0), last_number))
            case "mergeCell" if area := CellRange.parse_reference(attributes.get("ref", "")):
                self._layout.merges.append(area)

    def _end_element(self, tag: str) -> None:
        if tag == self._cell_tag:
            self._parser.CharacterDataHandler = self._parser.EndElementHandler = None
            self._add_formula(self._formula_text, cached_value="".join(self._text).strip())
            self._text.clear()
        elif tag == f"{self._prefix}f":
            self._formula_text = "".join(self._text)
            self._text.clear()

    def _add_formula(self, formula: str, cached_value: str) -> None:
        row, column = self._row, self._get_column()
        is_missing = not cached_value and self._cell.get("t") not in ("str", "inlineStr")
        if is_missing or (self._has_placeholders and cached_value in ("", "0")):
            self._layout.uncalculated_cells.add_value(row, column, True)
        is_array = self._formula.get("t") == "array"
        if is_array and self._has_placeholders and (area := CellRange.parse_reference(self._formula.get("ref", ""))):
            # The other cells of the array have no formula of their own.
            for index in area.columns:
                self._layout.placeholder_cells.add_value(area.first_row, index, True, len(area.rows))
        self._layout.aggregate_finder.add_formula(row, column, formula, self._formula.get("si", ""))


def _is_hidden(attributes: dict[str, str], size_attribute: str) -> bool:
    return attributes.get("hidden") in _TRUE or float(attributes.get(size_attribute, 1)) < MIN_VISIBLE_SIZE
