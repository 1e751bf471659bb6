import io
import json
from datetime import date

import openpyxl
import pytest
import xlsxwriter
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts import policy
from botplatform import BotplatformError
from jobs.spreadsheets.errors import InvalidFile
from tests.jobs.spreadsheets.workbooks import (
    FORMATS,
    Formula,
    Number,
    Sheet,
    replace_in_archive,
    write_workbook,
    write_xlsx,
)

for_each_format = pytest.mark.parametrize("file_format", FORMATS)

ROWS = [["id", "name", "count"], ["A1", "Ann", 2], ["A2", "Bo", 3], ["A3", "Cy", 4]]
JOBS = {key: {"name": name, "count": count} for key, name, count in ROWS[1:]}


def write_table(rows, *references, **table_options):
    def add_tables(worksheet):
        for reference in references:
            columns = [{"header": header} for header in ROWS[0]]
            worksheet.add_table(reference, {"columns": columns} | table_options)

    return write_xlsx(Sheet(rows), add_tables)


@for_each_format
def test_a_vertical_merge_applies_to_each_row(submit_spreadsheet, get_stored_payloads, file_format):
    rows = [["id", "name", "code"], ["A1", "Ann", "EUR"], ["A2", "Bo"], ["A3", "Cy", "stale"], ["A4", "Di"]]
    submit_spreadsheet(write_workbook(file_format, rows, merges=["C2:C4"]))
    assert [job.get("code") for job in get_stored_payloads().values()] == ["EUR", "EUR", "EUR", None]


@for_each_format
def test_a_merge_that_starts_in_a_skipped_row_applies_to_the_other_rows(
    submit_spreadsheet, get_stored_payloads, file_format
):
    rows = [[], [None, "id", "name"], [None, "A1", "Ann"], [None, "A2"]]
    submit_spreadsheet(write_workbook(file_format, rows, merges=["C3:C4"], hidden_rows=[3]), hidden_rows="skip")
    assert get_stored_payloads() == {"A2": {"name": "Ann"}}


@for_each_format
def test_a_merged_header_of_two_rows_names_nested_fields(submit_spreadsheet, get_stored_payloads, file_format):
    rows = [["id", "Customer", None, "Address"], [None, "name", "code", "city"], ["A1", "Ann", "x", "Vigo"]]
    submit_spreadsheet(write_workbook(file_format, rows, merges=["A1:A2", "B1:C1"]))
    assert get_stored_payloads() == {"A1": {"name": "Ann", "code": "x", "address": {"city": "Vigo"}}}


@for_each_format
def test_horizontal_merges(submit_spreadsheet, get_stored_payloads, file_format):
    with pytest.raises(InvalidFile, match=r"Row 2, column code: .*B2:C2"):
        submit_spreadsheet(write_workbook(file_format, [["id", "name", "code"], ["A1", "Ann"]], merges=["B2:C2"]))

    rows = [["id", "name", None, "count"], ["North region"], ["A1", "Ann", None, 2]]
    report = submit_spreadsheet(write_workbook(file_format, rows, merges=["B1:C1", "A2:D2", "B3:C3"]))
    assert get_stored_payloads() == {"A1": JOBS["A1"]}
    assert "Skipped row 2" in str(report)


@for_each_format
def test_hidden_rows_require_an_option(submit_spreadsheet, get_stored_payloads, file_format):
    content = write_workbook(file_format, [*ROWS, []], hidden_rows=[2, 3, 5])
    with pytest.raises(InvalidFile, match=r"rows 2-3\b.*--hidden-rows skip.*--hidden-rows include"):
        submit_spreadsheet(content)
    assert get_stored_payloads() == {}
    assert submit_spreadsheet(content, skip_rows=[2, 3], dry_run=True).rows == 1
    assert "Skipped rows 2-3" in str(submit_spreadsheet(content, hidden_rows="skip"))
    assert list(get_stored_payloads()) == ["A3"]
    submit_spreadsheet(content, hidden_rows="include")
    assert get_stored_payloads() == JOBS


def test_filtered_collapsed_and_zero_height_rows_are_hidden(submit_spreadsheet):
    def apply_filter(worksheet):
        worksheet.autofilter("A1:C4")
        worksheet.filter_column("B", "x == Ann")
        worksheet.set_row(2, options={"hidden": True})
        worksheet.set_row(3, options={"hidden": True})

    def hide_row_group(worksheet):
        for index in (2, 3):
            worksheet.set_row(index, options={"hidden": True, "level": 1})

    hidden = write_workbook("xlsx", ROWS, hidden_rows=[3, 4])
    for content in (
        write_xlsx(Sheet(ROWS), apply_filter),
        write_xlsx(Sheet(ROWS), hide_row_group),
        replace_in_archive(hidden, 'hidden="1"', 'ht="0" customHeight="1"'),
        replace_in_archive(hidden, 'hidden="1"', "hidden='true'"),
        replace_in_archive(write_workbook("ods", ROWS, hidden_rows=[3, 4]), "collapse", "filter"),
    ):
        with pytest.raises(InvalidFile, match=r"rows 3-4\b.*--hidden-rows"):
            submit_spreadsheet(content)


@for_each_format
def test_a_hidden_column_requires_an_option_only_if_it_changes_the_payload(
    submit_spreadsheet, get_stored_payloads, file_format
):
    rows = [["id", "name", "count", "helper", "code"], ["A1", "Ann", 2, "x"]]
    content = write_workbook(file_format, rows, hidden_columns=[0, 2, 3, 4])
    with pytest.raises(InvalidFile, match=r"column C \('count'\)\. .*--hidden-columns skip"):
        submit_spreadsheet(content)
    submit_spreadsheet(content, hidden_columns="skip")
    submit_spreadsheet(content, hidden_columns="include", key_column="name", ignore_columns=["id", "helper"])
    assert get_stored_payloads() == {"A1": {"name": "Ann"}, "Ann": {"name": "Ann", "count": 2}}


def test_a_hidden_sheet_is_read_only_by_name(submit_spreadsheet):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Read me"])
    archive = workbook.create_sheet("Archive")
    archive.sheet_state = "hidden"
    for row in ROWS:
        archive.append(row)
    workbook.save(file)
    with pytest.raises(InvalidFile, match=r"'Archive'.*--sheet"):
        submit_spreadsheet(file.getvalue())
    assert submit_spreadsheet(file.getvalue(), sheet="archive").created == 3


def test_a_formula_without_a_cached_value_is_named(submit_spreadsheet, get_stored_payloads):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (ROWS[0], ["A1", "Ann", "=6*4"], ['="A"&2']):
        workbook.active.append(row)
    workbook.save(file)
    with pytest.raises(InvalidFile, match=r"(?s)Row 2, column count: Cell C2 has a formula.*Cell A3"):
        submit_spreadsheet(file.getvalue())
    submit_spreadsheet(file.getvalue(), ignore_columns=["count"], skip_rows=[3])
    assert get_stored_payloads() == {"A1": {"name": "Ann"}}


@for_each_format
def test_a_placeholder_for_a_formula_result_is_named(submit_spreadsheet, file_format):
    with pytest.raises(InvalidFile, match="Cell C2 has a formula"):
        submit_spreadsheet(write_workbook(file_format, [["id", "name", "amount"], ["A1", "Ann", Formula("6*4")]]))


def test_calculated_formulas_are_read_even_if_zero_or_empty(submit_spreadsheet, get_stored_payloads):
    rows = [["id", "name", "amount"], ["A1", "Ann", Formula("6*4", 24)], ["A2", "Bo", Formula("1-1")]]
    content = write_workbook("xlsx", [*rows, ["A3", "Cy", Formula("D1", "EMPTY")]])
    submit_spreadsheet(replace_in_archive(replace_in_archive(content, ' fullCalcOnLoad="1"', ""), "EMPTY", ""))
    assert [job.get("amount") for job in get_stored_payloads().values()] == ["24", "0", None]


def test_an_error_cell_is_named(submit_spreadsheet):
    rows = [["id", "name", "code"], ["A1", "Ann", Formula("1/0", 7)]]
    ods_error = 'office:value-type="string" office:string-value="" xmlns:calcext="{}" calcext:value-type="error"'
    for content in (
        write_workbook("xlsx", [rows[0], ["A1", "Ann", Formula("1/0", "#DIV/0!")]]),
        replace_in_archive(
            write_workbook("ods", rows),
            'office:value-type="float" office:value="7"',
            ods_error.format("urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"),
        ),
        "id,name,code\nA1,Ann,#DIV/0!\n",
        "id,name,code\nA1,Ann,#N/A\n",
    ):
        with pytest.raises(InvalidFile, match=r"Row 2, column code: .*formula error"):
            submit_spreadsheet(content)


def test_the_totals_row_of_a_table_is_not_a_job(submit_spreadsheet, get_stored_payloads):
    content = write_table([*ROWS, ["Ergebnis", "alle", 9]], "A1:C5", total_row=True)
    assert "Skipped row 5" in str(submit_spreadsheet(content))
    assert get_stored_payloads() == JOBS


def test_notes_around_a_table_are_not_jobs(submit_spreadsheet, get_stored_payloads):
    rows = [[*ROWS[0], None, "Notes"], [*ROWS[1], "call first"], *ROWS[2:], ["Net prices"], [], ["Author", "Di"]]
    report = submit_spreadsheet(write_table(rows, "A1:C4"))
    assert get_stored_payloads() == JOBS
    assert "Skipped rows 5, 7" in str(report)
    assert "column E ('Notes')" in str(report)


def test_data_outside_a_table_is_not_dropped(submit_spreadsheet, get_stored_payloads):
    for rows, number in ((ROWS, 4), ([*ROWS[:3], [], ROWS[3]], 5)):
        with pytest.raises(InvalidFile, match=rf"Row {number}.*outside the table.*A1:C3.*--skip-row {number}"):
            submit_spreadsheet(write_table(rows, "A1:C3"))

    submit_spreadsheet(write_table([[*ROWS[0], "code"], [*ROWS[1], "x"]], "A1:C2"))
    assert get_stored_payloads() == {"A1": JOBS["A1"] | {"code": "x"}}


def test_two_tables_with_the_same_header(submit_spreadsheet, get_stored_payloads):
    with pytest.raises(InvalidFile, match="A1:C2 and E1:G2"):
        submit_spreadsheet(write_table([[], [*ROWS[1], None, *ROWS[2]]], "A1:C2", "E1:G2"))
    submit_spreadsheet(write_table([*ROWS[:2], [], ["South"], [], *ROWS[2:]], "A1:C2", "A5:C7"))
    assert get_stored_payloads() == JOBS


@for_each_format
def test_a_row_that_aggregates_its_column_is_not_a_job(submit_spreadsheet, get_stored_payloads, file_format):
    subtotal, total = ["Nord", None, Formula("SUBTOTAL(9,C2:C3)", 5)], ["Итого", None, Formula("SUM(C2:C5)", 9)]
    report = submit_spreadsheet(write_workbook(file_format, [*ROWS[:3], subtotal, ROWS[3], total], merges=["A6:B6"]))
    assert get_stored_payloads() == JOBS
    assert "Skipped rows 4, 6" in str(report)


@pytest.mark.parametrize("formula", ["C2+C3+C4", "ROUND(SUM($C$2:$C$4),2)", "SUM(C2,C4)", "AVERAGE(C2:C4)"])
def test_other_aggregates_are_not_jobs(submit_spreadsheet, formula):
    assert submit_spreadsheet(write_workbook("xlsx", [*ROWS, ["合計", None, Formula(formula, 9)]])).rows == 3


def test_a_job_with_a_formula_is_never_skipped_as_a_total(submit_spreadsheet):
    formulas = ["SUM(D5:F5)", "SUM(D$2:D6)", "C6+1", "MAX(C$2:C7)+1", "SUM(Prices!C2:C4)", "C9"]
    rows = [[f"B{index}", "Di", Formula(formula, 9)] for index, formula in enumerate(formulas)]
    assert submit_spreadsheet(write_workbook("xlsx", [*ROWS, *rows])).rows == 9
    with pytest.raises(InvalidFile, match=r"Row 5.*C5.*--skip-row 5"):
        submit_spreadsheet(write_workbook("xlsx", [*ROWS, ["A4", "Di", Formula("SUM(C2:C4)", 9)]]))


@for_each_format
def test_a_percentage_requires_an_option_in_a_numeric_field(submit_spreadsheet, get_stored_payloads, file_format):
    header = ["id", "name", "amount"]
    content = write_workbook(file_format, [header, ["A1", Number(0.075, "0.0%"), Number(0.15, "0%")]])
    text = "id,name,amount\nA1,7.5%,15%\n"
    for file in (content, text):
        with pytest.raises(InvalidFile, match=r"0.15 \(--percent fraction\) or 15 \(--percent number\)"):
            submit_spreadsheet(file)
    submit_spreadsheet(content, percent="fraction")
    assert submit_spreadsheet(text, percent="fraction").created == 0
    submit_spreadsheet(content, percent="number", key_column="name", ignore_columns=["id"])
    assert get_stored_payloads() == {"A1": {"name": "7.5%", "amount": "0.15"}, "7.5%": {"name": "7.5%", "amount": "15"}}


@for_each_format
def test_a_number_that_its_format_rounds_requires_an_option(submit_spreadsheet, get_stored_payloads, file_format):
    def write_amount(key, amount):
        return write_workbook(file_format, [["id", "name", "amount"], [key, "Ann", Number(amount, "#,##0.00")]])

    with pytest.raises(InvalidFile, match=r"12.09 \(--precision displayed\).*12.085 \(--precision stored\)"):
        submit_spreadsheet(write_amount("A1", 12.085))
    submit_spreadsheet(write_amount("A1", 12.085), precision="displayed")
    submit_spreadsheet(write_amount("A2", 12.085), precision="stored")
    submit_spreadsheet(write_amount("A3", 0.1 + 0.2))
    assert [job["amount"] for job in get_stored_payloads().values()] == ["12.09", "12.085", "0.3"]


@for_each_format
def test_leading_zeros_are_preserved_and_long_numbers_are_rejected(
    submit_spreadsheet, get_stored_payloads, file_format
):
    submit_spreadsheet(
        write_workbook(file_format, [["id", "name"], ["A1", Number(123, "00000")], ["A2", 4006381333931]])
    )
    assert [job["name"] for job in get_stored_payloads().values()] == ["00123", "4006381333931"]
    with pytest.raises(InvalidFile, match="15 digits"):
        submit_spreadsheet(write_workbook(file_format, [["id", "name"], ["A3", 4111111111111110]]))


def test_dates_in_the_1904_system(submit_spreadsheet, get_stored_payloads):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"date_1904": True, "default_date_format": "yyyy-mm-dd"}) as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write_row(0, 0, ["id", "name", "due"])
        worksheet.write_row(1, 0, ["A1", "Ann", date(2027, 4, 3)])
    submit_spreadsheet(file.getvalue())
    assert get_stored_payloads()["A1"]["due"] == "2027-04-03"


def test_the_command_and_the_upload_form_take_the_workbook_options(
    invoice_bot, get_stored_payloads, run_management_command, client, tmp_path
):
    rows = [["id", "name", "amount", "code"], ["A1", "Ann", Number(0.1234, "0%"), "x"], ["A2", "Bo"]]
    content = write_workbook("xlsx", rows, hidden_rows=[3], hidden_columns=[3])
    options = {"hidden_rows": "skip", "hidden_columns": "skip", "percent": "number", "precision": "displayed"}
    options |= {"key_column": "id", "account": "acme-shop"}
    client.force_login(User.objects.create_superuser("ann"), "django.contrib.auth.backends.ModelBackend")

    form = {"file": SimpleUploadedFile("a.xlsx", content), "bot": "invoice", **options}
    assert "Skipped row 3" in client.post("/admin/jobs/job/upload/", form).text
    assert get_stored_payloads() == {"A1": {"name": "Ann", "amount": "12"}}

    (path := tmp_path / "a.xlsx").write_bytes(content)
    arguments = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
    report = json.loads(run_management_command("submit", "invoice", str(path), "--json", *arguments))
    assert (report["rows"], report["repeated"], len(report["notices"])) == (1, 1, 2)


def test_secret_import_uses_the_workbook_structure(apply_manifest, run_management_command, tmp_path):
    apply_manifest(account={"secrets": {}}, accounts={"other": {"secrets": {}}})

    def import_secrets(rows, *options, **layout):
        (path := tmp_path / "logins").write_bytes(write_workbook("xlsx", [["account", "token"], *rows], **layout))
        run_management_command("secret", "import", str(path), *options)
        return {entry.account.name: dict(entry.secrets) for entry in policy.load_policies() if entry.secrets}

    rows = [["acme-shop", "hunter2"], ["other"]]
    with pytest.raises(BotplatformError, match="--hidden-rows"):
        import_secrets(rows, hidden_rows=[2])
    with pytest.raises(BotplatformError, match="--hidden-columns"):
        import_secrets(rows, hidden_columns=[1])
    with pytest.raises(BotplatformError, match="Cell B2 has a formula"):
        import_secrets([["other", Formula("C1&C2")]])
    for value, cause in {"4.00638E+12": "scientific notation", "#N/A": "formula error"}.items():
        with pytest.raises(BotplatformError, match=cause) as raised:
            import_secrets([["other", value]])
        assert value not in str(raised.value)

    options = ["--hidden-rows", "skip", "--hidden-columns", "include"]
    secrets = import_secrets(rows, *options, merges=["B2:B3"], hidden_rows=[2], hidden_columns=[1])
    assert secrets == {"other": {"token": "hunter2"}}


def test_a_key_in_a_table_is_data_whatever_its_text(submit_spreadsheet):
    assert submit_spreadsheet(write_table([ROWS[0], ["Total", "Ann", 2], ["Sum", "Bo", 3]], "A1:C3")).created == 2


@pytest.mark.parametrize("footer", [["Prepared by", "Di"], ["VAT", "21%"]])
def test_a_footer_below_the_totals_row_is_rejected(submit_spreadsheet, footer):
    with pytest.raises(InvalidFile, match=r"Row 6.*--skip-row 6"):
        submit_spreadsheet(write_workbook("xlsx", [*ROWS, ["Netto", None, Formula("SUM(C2:C4)", 9)], footer]))


def test_a_title_above_the_header_does_not_rename_a_column(submit_spreadsheet, get_stored_payloads):
    for merges in ([], ["A1:B1"]):
        content = write_workbook("xlsx", [["Customer", "Customer"], ["id", "name"], ["A1", "Ann"]], merges=merges)
        submit_spreadsheet(content, ignore_columns=["customer id", "customer name"])
    assert get_stored_payloads() == {"A1": {"name": "Ann"}}


def test_cells_without_a_reference_are_located_by_their_order(submit_spreadsheet):
    content = write_workbook("xlsx", [ROWS[0], ["A1", "Ann", Formula("6*4")]])
    with pytest.raises(InvalidFile, match="Cell C2 has a formula"):
        submit_spreadsheet(replace_in_archive(content, '<c r="C2"', "<c"))


@for_each_format
def test_a_hidden_column_without_a_field_is_rejected_unless_skipped(submit_spreadsheet, file_format):
    content = write_workbook(file_format, [["id", "name", "cuont"], ["A1", "Ann", 24]], hidden_columns=[2])
    for mode in (None, "include"):
        with pytest.raises(InvalidFile, match=r"column cuont: .*hidden.*Did you mean 'count'"):
            submit_spreadsheet(content, hidden_columns=mode)
    assert submit_spreadsheet(content, hidden_columns="skip").notices == ["Skipped column C ('cuont'): hidden."]

    content = write_workbook(file_format, [["id", "name"], ["A1", "Ann", 24]], hidden_columns=[2])
    with pytest.raises(InvalidFile, match="--hidden-columns skip"):
        submit_spreadsheet(content)


def write_amounts(file_format, *cells):
    rows = [[f"A{index}", "Ann", cell] for index, cell in enumerate(cells)]
    return write_workbook(file_format, [["id", "name", "amount"], *rows])


@for_each_format
def test_currency_formats_must_match_within_a_column(submit_spreadsheet, get_stored_payloads, file_format):
    dollars = Number(100, "[$$-409]#,##0.00")
    for cell in (Number(100, "[$€-407]#,##0.00"), Number(100, "[$¥-411]#,##0"), "€100"):
        with pytest.raises(InvalidFile, match=r"Row 3, column amount: .*[€¥].*row 2.*\$"):
            submit_spreadsheet(write_amounts(file_format, dollars, cell))
    submit_spreadsheet(write_amounts(file_format, dollars, "$100", Number(100, "0.00")))
    assert [job["amount"] for job in get_stored_payloads().values()] == ["100"] * 3


def test_each_notation_of_a_currency_in_a_format_is_recognized(submit_spreadsheet):
    dollars = Number(100, "$#,##0.00")
    for code in ("€#,##0", '#,##0.00\\ "€"', "0\\ \\€", '0.00 "kr"', "[$CHF] 0.00", '"£"General'):
        with pytest.raises(InvalidFile, match="Row 3, column amount"):
            submit_spreadsheet(write_amounts("xlsx", dollars, Number(100, code)))
    codes = ('"$"0', "[$-409]0.00", "#,##0.00\\ _€", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)')
    assert submit_spreadsheet(write_amounts("xlsx", dollars, *(Number(100, code) for code in codes))).created == 5


@for_each_format
def test_a_str_field_gets_the_displayed_trailing_zeros(submit_spreadsheet, get_stored_payloads, file_format):
    def write_name(key, number):
        return write_workbook(file_format, [["id", "name"], [key, Number(number, "0.00")]])

    submit_spreadsheet(write_name("A1", 1.1))
    submit_spreadsheet(write_name("A2", 1.1), precision="stored")
    submit_spreadsheet(write_name("A3", 1.096), precision="displayed")
    assert [job["name"] for job in get_stored_payloads().values()] == ["1.10", "1.1", "1.10"]


def test_a_key_with_displayed_trailing_zeros_requires_an_option(submit_spreadsheet, get_stored_payloads):
    content = write_workbook("xlsx", [["id", "name"], [Number(1.1, "0.00"), "Ann"]])
    with pytest.raises(InvalidFile, match=r"1.10 \(--precision displayed\) or 1.1 \(--precision stored\)"):
        submit_spreadsheet(content)
    for precision in ("stored", "displayed"):
        submit_spreadsheet(content, precision=precision)
    assert list(get_stored_payloads()) == ["1.1", "1.10"]


def test_the_placeholders_of_an_array_formula_are_rejected(submit_spreadsheet, get_stored_payloads):
    sheet = Sheet([["id", "name", "amount"], ["A1", "Ann"], ["A2", "Bo"], ["A3", "Cy", 0]])
    content = write_xlsx(sheet, lambda worksheet: worksheet.write_array_formula("C2:C3", "{=ROW(A2:A3)*6}", None, 12))
    with pytest.raises(InvalidFile, match=r"^Row 3, column amount: Cell C3 has a formula.*\nNothing"):
        submit_spreadsheet(content)
    submit_spreadsheet(replace_in_archive(content, "<v>0</v></c></row><row", "<v>18</v></c></row><row"))
    assert [job["amount"] for job in get_stored_payloads().values()] == ["12", "18", "0"]
