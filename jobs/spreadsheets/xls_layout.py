"""Reads the layout of a sheet in an Excel 97-2003 workbook."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import xlrd
from xlrd.compdoc import CompDoc
from xlrd.formula import FMLA_TYPE_CELL, FMLA_TYPE_SHARED, FormulaError, decompile_formula

from jobs.spreadsheets.cell_references import CellRange
from jobs.spreadsheets.number_formats import parse_number_format
from jobs.spreadsheets.sheet_layout import SheetLayout

# BIFF8 record types.
_FORMULA, _EOF, _WRITE_ACCESS, _BOUNDSHEET, _SHARED_FORMULA, _BOF = 0x0006, 0x000A, 0x005C, 0x0085, 0x04BC, 0x0809
_SHARED_FORMULA_TOKEN = b"\x01"
_EMPTY_STRING_RESULT = b"\x03\x00\x00\x00\x00\x00\xff\xff"


def read_layout(path: Path, sheet_name: str) -> SheetLayout:
    content, layout = path.read_bytes(), SheetLayout()
    with xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()) as book:
        sheet = book.sheet_by_name(sheet_name)
        layout.merges = [CellRange(top, left, bottom - 1, right - 1) for top, bottom, left, right in sheet.merged_cells]
        layout.hidden_columns = {index for index, info in sheet.colinfo_map.items() if info.hidden or not info.width}
        for row, info in sorted(sheet.rowinfo_map.items()):
            if info.hidden or (info.height_mismatch and not info.height):
                layout.hidden_rows.add_value(row, 0, True)
        codes = {key: entry.format_str or "" for key, entry in book.format_map.items()}
        number_formats = [parse_number_format(codes.get(style.format_key, "")) for style in book.xf_list]
        for row in range(sheet.nrows):
            for column in range(sheet.ncols):
                if number_format := number_formats[sheet.cell_xf_index(row, column)]:
                    layout.number_formats.add_value(row, column, number_format)
        if stream := CompDoc(content, logfile=io.StringIO()).get_named_stream("Workbook"):
            _add_formulas(layout, book, stream, sheet.number)
    return layout


def _add_formulas(layout: SheetLayout, book: xlrd.Book, stream: bytes, sheet_index: int) -> None:
    """xlrd keeps only a formula's result, so this reads the sheet's records."""
    # xlwt cannot calculate. It stores an empty string as each result, and "None" as the author.
    global_records = list(_iterate_records(stream, 0))
    has_placeholders = any(
        record_type == _WRITE_ACCESS and data.strip() == b"None" for record_type, data in global_records
    )
    worksheets = [data for record_type, data in global_records if record_type == _BOUNDSHEET and data[5] == 0]
    formulas, shared_tokens = [], {}
    for record_type, data in _iterate_records(stream, int.from_bytes(worksheets[sheet_index][:4], "little")):
        if record_type == _FORMULA:
            formulas.append(data)
        elif record_type == _SHARED_FORMULA:  # It follows the first cell that uses it, by which the others refer to it.
            shared_tokens[formulas[-1][:4]] = data[8:]
    for data in formulas:
        row, column = struct.unpack_from("<HH", data)
        if has_placeholders and data[6:14] == _EMPTY_STRING_RESULT:
            layout.uncalculated_cells.add_value(row, column, True)
        is_shared = data[22:23] == _SHARED_FORMULA_TOKEN and data[23:27] in shared_tokens
        tokens, formula_type = (
            (shared_tokens[data[23:27]], FMLA_TYPE_SHARED) if is_shared else (data[20:], FMLA_TYPE_CELL)
        )
        try:
            formula = decompile_formula(
                book, tokens[2:], int.from_bytes(tokens[:2], "little"), formula_type, row, column
            )
        except FormulaError, AssertionError:  # xlrd cannot decompile some tokens, such as array constants.
            continue
        if formula:
            layout.aggregate_finder.add_formula(row, column, formula)


def _iterate_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and data of each record of the substream at `offset`. Substreams nest, as for a chart."""
    depth = 0
    while True:
        record_type, size = struct.unpack_from("<HH", stream, offset)
        depth += (record_type == _BOF) - (record_type == _EOF)
        if depth <= 0:
            return
        yield record_type, stream[offset + 4 : offset + 4 + size]
        offset += 4 + size
