"""Which rows are totals or notes, and how `include_rows` overrides that."""

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.spreadsheets.errors import InvalidFile
from tests.jobs.spreadsheets.test_workbook_structure import ROWS, for_each_format, write_table
from tests.jobs.spreadsheets.workbooks import Formula, replace_in_archive, write_workbook


@pytest.mark.parametrize(
    "formula",
    [
        "SUM(C2:C4)*1.19",
        "SUM(C$2:C4)*1.19",
        'SUMIF(C2:C4,">2")',
        "SUMIF(B2:B4,B5,C2:C4)",
        "SUMPRODUCT(C2:C4)",
        "IFERROR(AVERAGE(C2:C4),0)",
        'COUNTIF(B2:B4,"Ann")',
        "(C2+C3+C4)*1.19",
        "SUM(C4)",
    ],
)
def test_a_labelled_row_that_refers_to_a_range_of_the_data_is_rejected(submit_spreadsheet, formula):
    content = write_workbook("xlsx", [*ROWS, ["Brutto 2027", "alle", Formula(formula, 7)]])
    with pytest.raises(InvalidFile, match=r"Row 5.*Cell C5.*--skip-row 5.*--include-row 5"):
        submit_spreadsheet(content)
    assert submit_spreadsheet(content, skip_rows=[5], dry_run=True).rows == 3
    assert submit_spreadsheet(content, include_rows=[5], dry_run=True).rows == 4


@for_each_format
def test_a_row_that_is_calculated_from_a_total_is_not_a_job(submit_spreadsheet, file_format):
    formulas = {"Netto": "SUM(C2:C4)*2", "MwSt 19": "C5*0.19", "Brutto": "C5+C6"}
    footer = [[label, None, Formula(formula, 7)] for label, formula in formulas.items()]
    report = submit_spreadsheet(write_workbook(file_format, [*ROWS, *footer]))
    assert (report.rows, report.notices) == (3, ["Skipped rows 5-7: totals."])


@pytest.mark.parametrize(
    "template",
    [
        "MAX(C$1:C{previous})+1",
        "COUNTIF(B$2:B{previous},B{row})",
        "COUNTA(B$2:B{previous})",
        "VLOOKUP(B{row},$A$2:$B$3,2,0)",
        "SUM('Price list'!C2:C4)",
        'LEN("C2:C4")+LOG10(100)',
    ],
)
def test_a_formula_that_is_filled_down_is_not_a_total(submit_spreadsheet, template):
    rows = [[f"B{row}", "Di", Formula(template.format(row=row, previous=row - 1), 7)] for row in (5, 6, 7)]
    assert submit_spreadsheet(write_workbook("xlsx", [*ROWS, *rows])).rows == 6


def test_a_shared_formula_is_translated_to_each_cell(submit_spreadsheet):
    rows = [["id", "name", "count", "amount"], ["A1", "Ann", 2, 3], ["A2", "Bo", 3, 4]]
    content = write_workbook("xlsx", [*rows, ["Netto", None, Formula("SUM(C2:C3)*2", 10), Formula("SHARED", 14)]])
    content = replace_in_archive(content, "<f>SUM", '<f t="shared" ref="C4:D4" si="0">SUM')
    content = replace_in_archive(content, "<f>SHARED</f>", '<f t="shared" si="0"/>')
    assert submit_spreadsheet(content).notices == ["Skipped row 4: totals."]


def test_a_skipped_row_is_listed_once_if_the_sheet_is_read_twice(submit_spreadsheet):
    rows = [ROWS[0], ["A1", "Ann", "1,500"], ROWS[2], ["Netto", None, Formula("SUM(C2:C3)", 3)]]
    assert submit_spreadsheet(write_workbook("xlsx", rows)).notices == ["Skipped row 4: totals."]


@pytest.mark.parametrize(
    "rows",
    [
        "SKU-1,Ann,,5\nSKU-2,Bo,,5\nGIFTCARD,Cy,,10\n",
        "SKU-1,Ann,,2\nSKU-2,Bo,,3\nGIFTCARD,Cy,,5\n",
        "user1,Ann,,1\nuser2,Bo,,1\nadmin,Cy,,2\n",
        "Acme,Ann,x,1\nApex,Cy,y,1\n\nBlue Sky,Bo,,2\n",
        "Acme,Ann,x,1\nApex,Cy,y,1\n\nBlue Sky,Bo,,\n",
        "A1,Ann,x,1\nA2,Cy,y,4\n\nBlue Sky,Bo,,2\n",
    ],
)
def test_weak_evidence_of_a_total_or_a_note_rejects_no_row(submit_spreadsheet, rows):
    assert submit_spreadsheet("id,name,code,count\n" + rows).created == 3


@pytest.mark.parametrize(
    "content",
    [
        "id,name,count\nA1,Ann,2\nA2,Bo,3\nA3,Cy,4\nSomme,Di,9\n",
        "id,name,count\nA1,Ann,2\nA2,Bo,3\nA3,Cy,4\nTotal 2027,Di,9\n",
        "id,name,count\nA1,Ann,2\nA2,Bo,3\nA3,Cy,4\nTotal,Di,1\n",
        "id,name,count\nA1,Ann,2\nA2,Bo,3\n\nPrepared by,Di,\n",
        "id,name,count\nA1,Ann,2\nA2,Bo,3\nA3,Cy,4\nA4,#NV,1\n",
        "id,name,count\nA1,Ann,2\nA2,Bo,3\nA3,Cy,4\n1.5E+12,1.5E+12,1\n",
        write_table([*ROWS, ["A4", "Di", 1]], "A1:C4"),
    ],
    ids=["sum", "label and sum", "label", "note", "error value", "scientific notation", "outside the table"],
)
def test_include_rows_overrides_each_heuristic(submit_spreadsheet, content):
    with pytest.raises(InvalidFile, match=r"Row 5.*--include-row 5"):
        submit_spreadsheet(content)
    row_count = submit_spreadsheet(content, skip_rows=[5], dry_run=True).rows
    assert submit_spreadsheet(content, include_rows=[5]).created == row_count + 1


def test_the_command_and_the_upload_form_take_include_row(invoice_bot, run_management_command, client, tmp_path):
    (path := tmp_path / "a.csv").write_text("key,account,name\nTotal,acme-shop,Ann\n")
    assert "Would submit 1 new job" in run_management_command(
        "submit", "invoice", str(path), "--include-row", "2", "--dry-run"
    )
    client.force_login(User.objects.create_superuser("ann"), "django.contrib.auth.backends.ModelBackend")
    form = {"file": SimpleUploadedFile("a.csv", path.read_bytes()), "bot": "invoice", "key_column": "key"}
    assert "Submitted 1 new job" in client.post("/admin/jobs/job/upload/", form | {"include_row": "2, 9"}).text
