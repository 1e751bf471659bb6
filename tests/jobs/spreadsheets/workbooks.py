"""Writes one description of a sheet as xlsx, xls and ods."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.sax.saxutils import escape, quoteattr

import xlsxwriter
import xlwt
from xlsxwriter.utility import xl_cell_to_rowcol

FORMATS = ("xlsx", "xls", "ods")

_ODS_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "table": "table",
        "text": "text",
        "style": "style",
        "number": "datastyle",
    }.items()
)


@dataclass
class Formula:
    text: str
    cached_value: float | None = None


@dataclass
class Number:
    value: float
    format_code: str


@dataclass
class Sheet:
    """Row numbers start at 1, and column indexes at 0. `merges` are ranges such as "B2:B4"."""

    rows: list
    merges: list = field(default_factory=list)
    hidden_rows: list = field(default_factory=list)
    hidden_columns: list = field(default_factory=list)

    def iterate_merges(self):
        for reference in self.merges:
            start, end = reference.split(":")
            yield *xl_cell_to_rowcol(start), *xl_cell_to_rowcol(end)

    def iterate_cells(self):
        for row_index, row in enumerate(self.rows):
            yield from ((row_index, index, cell) for index, cell in enumerate(row) if cell is not None)


def write_workbook(file_format, rows, **layout):
    return {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods}[file_format](Sheet(rows, **layout))


def write_xlsx(sheet, customize=lambda worksheet: None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        worksheet = workbook.add_worksheet()
        for merge in sheet.iterate_merges():
            worksheet.merge_range(*merge, "")
        for row_index, index, cell in sheet.iterate_cells():
            if isinstance(cell, Formula):
                worksheet.write_formula(row_index, index, cell.text, None, cell.cached_value or 0)
            elif isinstance(cell, Number):
                worksheet.write(row_index, index, cell.value, workbook.add_format({"num_format": cell.format_code}))
            else:
                worksheet.write(row_index, index, cell)
        for number in sheet.hidden_rows:
            worksheet.set_row(number - 1, options={"hidden": True})
        for index in sheet.hidden_columns:
            worksheet.set_column(index, index, options={"hidden": True})
        customize(worksheet)
    return file.getvalue()


def write_xls(sheet):
    """xlwt cannot store a formula's `cached_value`."""
    workbook, file = xlwt.Workbook(), io.BytesIO()
    worksheet = workbook.add_sheet("Sheet1", cell_overwrite_ok=True)
    for first_row, first_column, last_row, last_column in sheet.iterate_merges():
        worksheet.merge(first_row, last_row, first_column, last_column)
    for row_index, index, cell in sheet.iterate_cells():
        if isinstance(cell, Number):
            worksheet.write(row_index, index, cell.value, xlwt.easyxf(num_format_str=cell.format_code))
        else:
            worksheet.write(row_index, index, xlwt.Formula(cell.text) if isinstance(cell, Formula) else cell)
    for number in sheet.hidden_rows:
        worksheet.row(number - 1).hidden = True
    for index in sheet.hidden_columns:
        worksheet.col(index).hidden = True
    workbook.save(file)
    return file.getvalue()


def write_ods(sheet):
    width, styles, body = max(map(len, sheet.rows)), [], []
    spans, covered = {}, set()
    for top, left, bottom, right in sheet.iterate_merges():
        spans[top, left] = (
            f'table:number-rows-spanned="{bottom - top + 1}" table:number-columns-spanned="{right - left + 1}"'
        )
        covered |= {(row, column) for row in range(top, bottom + 1) for column in range(left, right + 1)}
    visibility = {True: 'table:visibility="collapse"', False: ""}
    body += [f"<table:table-column {visibility[index in sheet.hidden_columns]}/>" for index in range(width)]
    for row_index, row in enumerate(sheet.rows):
        body.append(f"<table:table-row {visibility[row_index + 1 in sheet.hidden_rows]}>")
        for index, cell in enumerate([*row, *[None] * (width - len(row))]):
            span = spans.get((row_index, index), "")
            tag = "covered-table-cell" if (row_index, index) in covered and not span else "table-cell"
            text = f"<text:p>{escape(cell)}</text:p>" if isinstance(cell, str) else ""
            body.append(f"<table:{tag} {span} {_build_ods_attributes(cell, styles)}>{text}</table:{tag}>")
        body.append("</table:table-row>")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {_ODS_NAMESPACES}><office:automatic-styles>{''.join(styles)}"
            '</office:automatic-styles><office:body><office:spreadsheet><table:table table:name="Sheet1">'
            f"{''.join(body)}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def _build_ods_attributes(cell, styles):
    if isinstance(cell, Formula):
        formula = re.sub(r"([A-Z]\d+):([A-Z]\d+)", r"[.\1:.\2]", cell.text).replace(",", ";")
        return f"table:formula={quoteattr('of:=' + formula)} {_build_ods_attributes(cell.cached_value, styles)}"
    if isinstance(cell, Number):
        name, style_type = f"s{len(styles)}", "percentage" if "%" in cell.format_code else "number"
        symbol_element = ""
        if currency := re.match(r"\[\$(.)", cell.format_code):
            style_type, symbol_element = "currency", f"<number:currency-symbol>{currency[1]}</number:currency-symbol>"
        integer_digits, _, decimals = cell.format_code.rpartition("]")[2].rstrip("%").partition(".")
        styles.append(
            f'<number:{style_type}-style style:name="N{name}">{symbol_element}'
            f'<number:number number:decimal-places="{len(decimals)}" '
            f'number:min-integer-digits="{integer_digits.count("0")}"/></number:{style_type}-style>'
            f'<style:style style:name="{name}" style:family="table-cell" style:data-style-name="N{name}"/>'
        )
        return f'table:style-name="{name}" {_build_ods_attributes(cell.value, styles)}'
    if isinstance(cell, str):
        return 'office:value-type="string"'
    return "" if cell is None else f'office:value-type="float" office:value="{cell}"'


def replace_in_archive(content, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w") as target:
        parts = {name: source.read(name) for name in source.namelist()}
        assert any(old.encode() in part for part in parts.values())
        for name, part in parts.items():
            target.writestr(name, part.replace(old.encode(), new.encode()))
    return file.getvalue()
