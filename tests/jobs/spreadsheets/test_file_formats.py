import io
import json
import re
import shlex
from datetime import date

import pytest
import xlsxwriter

from jobs.spreadsheets.errors import InvalidFile

HEADER = "id,name,code,count,amount,due,urgent\n"
ROWS = "1001,Muñoz,00123,2,1234.50,2027-04-03,true\n1002,Ann Lee,7,1200,0.1,2027-04-25,false\n"
CANONICAL_CSV = HEADER + ROWS
JOBS = {
    "1001": {"name": "Muñoz", "code": "00123", "count": 2, "amount": "1234.5", "due": "2027-04-03", "urgent": True},
    "1002": {"name": "Ann Lee", "code": "7", "count": 1200, "amount": "0.1", "due": "2027-04-25", "urgent": False},
}


def build_workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return file.getvalue()


CELLS = [
    HEADER.strip().split(","),
    [1001, "Muñoz", "00123", 2, 1234.5, date(2027, 4, 3), True],
    [1002, "Ann Lee", 7, 1200, 0.3 - 0.2, date(2027, 4, 25), False],
]
FILE_VARIANTS = {
    "clean": CANONICAL_CSV,
    "tabs": CANONICAL_CSV.replace(",", "\t"),
    "semicolons and decimal commas": CANONICAL_CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "grouped": CANONICAL_CSV.replace("1234.50", '"1,234.50"').replace("1200", "1 200"),
    "bom and crlf": CANONICAL_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "whole numbers with a point": CANONICAL_CSV.replace("1001", "1001.0").replace("1200", "1200.0"),
    "utf-16": CANONICAL_CSV.encode("utf-16"),
    "windows-1252": CANONICAL_CSV.encode("cp1252"),
    "title": "Invoices; April, 2027\nid\n\n" + CANONICAL_CSV,
    "empty rows": "\n" + CANONICAL_CSV.replace("\n", "\n,,,\n\n"),
    "loose headers": HEADER.upper().replace(",", " , ") + ROWS,
    "day first": CANONICAL_CSV.replace("2027-04-03", "03/04/2027").replace("2027-04-25", "25/04/2027"),
    "month first": CANONICAL_CSV.replace("2027-04-03", "4/3/2027").replace("2027-04-25", "4/25/2027 0:00"),
    "currency": CANONICAL_CSV.replace("1234.50", '"$1,234.50"').replace("0.1", "$ 0.10"),
    "currency last": CANONICAL_CSV.replace(",", ";").replace("1234.50", "1.234,50 €").replace("0.1", "0,10€"),
    "workbook": build_workbook(Notes=[["Read me"]], Invoices=[["April"], [], *CELLS]),
    "json lines": "".join(json.dumps({"id": int(key), **job}) + "\n\n" for key, job in JOBS.items()),
    "json lines of text": "".join(
        json.dumps({"id": key, **job, "count": str(job["count"])}) + "\n" for key, job in JOBS.items()
    ),
}
FILE_VARIANTS["json lines of typed dates"] = (
    FILE_VARIANTS["json lines"].replace("2027-04-03", "3 Apr 2027").replace("2027-04-25", "25.04.2027")
)


def test_every_variant_gives_the_jobs_of_the_canonical_file(submit_spreadsheet, get_stored_payloads):
    assert submit_spreadsheet(CANONICAL_CSV).created == 2
    assert get_stored_payloads() == JOBS
    for name, content in FILE_VARIANTS.items():
        report = submit_spreadsheet(content)  # Any other key would be a new job, and any other value a conflict.
        assert (name, report.rows, report.created) == (name, 2, 0)


def test_a_number_shown_with_leading_zeros_is_read_as_it_is_saved_in_a_csv_file(
    submit_spreadsheet, get_stored_payloads
):
    codes = [
        (123, "00000", "00123"),
        (1234567, "00000", "1234567"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (42, '"INV-"0000', "INV-0042"),
        (1234, "#,##0", "1234"),
        (1.5, "000", "1.5"),
    ]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet("Notes")
        sheet, padded = workbook.add_worksheet(), workbook.add_format({"num_format": "000"})
        sheet.write_row(2, 1, ["id", "name", "code", "count"])
        for key, (number, format_code, _) in enumerate(codes, 1):
            sheet.write_row(2 + 2 * key, 1, [key, "Ann", None, 7], padded)
            sheet.write(2 + 2 * key, 3, number, workbook.add_format({"num_format": format_code}))
    submit_spreadsheet(file.getvalue())
    rows = {f"00{key}": displayed_text for key, (*_, displayed_text) in enumerate(codes, 1)}
    assert get_stored_payloads() == {
        key: {"name": "Ann", "code": displayed_text, "count": 7} for key, displayed_text in rows.items()
    }
    assert (
        submit_spreadsheet("id,name,code,count\n" + "".join(f"{key},Ann,{rows[key]},007\n" for key in rows)).created
        == 0
    )


def test_an_accent_far_into_the_file_decides_its_encoding(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet(("id,name\n" + (" " * 999 + "\n") * 1100 + "1,Muñoz\n").encode("cp1252"))
    assert get_stored_payloads() == {"1": {"name": "Muñoz"}}


@pytest.mark.parametrize(
    ("column", "cell", "message", "option", "value"),
    [
        ("due", "03/04/2027", "--date-order dmy.*--date-order mdy", {"date_order": "mdy"}, "2027-03-04"),
        ("amount", "1,234", "--decimal point.*--decimal comma", {"decimal": "comma"}, "1.234"),
        ("count", "1.000", "--decimal point.*--decimal comma", {"decimal": "comma"}, 1000),
    ],
)
def test_an_ambiguous_value_names_the_option_that_resolves_it(
    submit_spreadsheet, get_stored_payloads, column, cell, message, option, value
):
    content = f"id;name;{column}\n1;Ann;{cell}\n"
    with pytest.raises(InvalidFile, match=f"Row 2, column {column}: .*{message}"):
        submit_spreadsheet(content)
    submit_spreadsheet(content, **option)
    assert get_stored_payloads()["1"][column] == value


def test_a_table_that_starts_like_commented_json_is_a_table(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("#,name\n{6B29FC40},Ann\n", key_column="#")
    assert get_stored_payloads() == {"{6B29FC40}": {"name": "Ann"}}


def test_encoding_option_overrides_detection(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("id,name\n1,Łódź\n".encode("cp1250"), encoding="cp1250")
    assert get_stored_payloads()["1"]["name"] == "Łódź"


def test_an_invalid_file_gets_a_specific_message(submit_spreadsheet, get_stored_payloads):
    expected_messages = {
        b"": "is empty",
        "name\nAnn\n": "no column 'id'.*--key-column",
        "id,code\n1,a\n": "column name: Bot invoice requires this column",
        "id,name,amout\n1,a,2\n": "Did you mean 'amount'.*--ignore-column",
        "id,name,amount\n1,a,$2\n2,b,€2\n": "Row 3, column amount: The value is in €, but row 2 is in",
        "id,name,due\n1,a,25.03.27\n": "has a two-digit year.*--years-from 2000",
        "id,name,amount\n1,a,2\nTotal:,all,2\n": "Row 3: The row looks like a totals row.*--skip-row 3",
        "id,name,amount\n1,a,2\n,Total,2\n": "Row 3: The row looks like a totals row",
        "id,name,Name\n1,a,b\n": "same name",
        'id,name\n1,"Ann\n2,Bo\n': "Row 2: a quotation mark",
        "id,name\n1,Lee, Ann\n": "Row 2, column 3: The cell has a value but no header",
        "id,name\n1.23457E+11,Ann\n": "lost digits",
        "id,name,due\n1,a,13/04/2027\n2,b,04/13/2027\n3,c,03/04/2027\n": "^Row 4, column due: .*--date-order",
        CANONICAL_CSV.encode("utf-16-le"): "--encoding",
        '{"id": 1, "name": "a"}\n{"id": 2,\n': "Row 2: The line is not JSON",
        '[\n{"id": 1, "name": "a"}\n]': "Row 1: .*one object on each line",
        '[{"id": 1, "name": "a"}]': "Row 1: .*one object on each line",
        '// April\n{"id": 1, "name": "a"}': "Row 1: The line is not JSON",
        '{"id": 1, "name": "a", "due": "03/04/2027"}': "Row 1, column due: .*--date-order dmy",
        build_workbook(A=CELLS, B=CELLS): "--sheet",
        build_workbook(A=[["id", "name"], [1234567890123456789, "Ann"]]): "Row 4, column id: .*15 digits",
        build_workbook(A=CELLS)[:900]: "workbook cannot be read",
    }
    for content, message in expected_messages.items():
        with pytest.raises(InvalidFile, match=message):
            submit_spreadsheet(content)
    assert get_stored_payloads() == {}


def test_an_office_file_is_read_with_options_and_no_edit(submit_spreadsheet, get_stored_payloads):
    content = (
        "Id;Account;Client;Fee (€);Born\n1;acme-shop;Total;-2,50 €;25.03.49\n2;acme-shop;Bo;3;1.2.50\nTotal;;;0,50 €;\n"
    )
    columns = ["client=name", "Fee (€)=amount", "Born=due"]
    for invalid_mapping, message in {
        "Born=dew": "no field 'dew'. Did you mean 'due'",
        "Bourn=due": "Did you mean 'Born'",
    }.items():
        with pytest.raises(InvalidFile, match=message):
            submit_spreadsheet(content, account="", columns=[*columns[:2], invalid_mapping])

    submit_spreadsheet(content, account="", columns=columns, skip_rows=[4], years_from=1950)

    assert get_stored_payloads() == {
        "1": {"name": "Total", "amount": "-2.5", "due": "2049-03-25"},
        "2": {"name": "Bo", "amount": "3", "due": "1950-02-01"},
    }


def test_similar_errors_are_truncated(submit_spreadsheet):
    with pytest.raises(InvalidFile, match="35 more errors") as raised:
        submit_spreadsheet("id,name,due\n" + "".join(f"{number},Ann,week {number}\n" for number in range(40)))
    assert len(str(raised.value).splitlines()) == 7


def test_trailing_punctuation_in_a_header_is_ignored(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("id,Name*,Code.,Count:,Urgent?\n1,Ann,7,2,yes\n")
    assert get_stored_payloads() == {"1": {"name": "Ann", "code": "7", "count": 2, "urgent": True}}


@pytest.mark.parametrize("header", ["Due\ndate", "DUE\xa0(UTC)", "Due\u200b on", "Due ('$')"])
def test_the_options_that_a_message_offers_work_when_pasted_into_a_shell(submit_spreadsheet, header):
    content = build_workbook(A=[["id", "name", header], [1, "Ann", date(2027, 4, 3)]])
    with pytest.raises(InvalidFile) as raised:
        submit_spreadsheet(content)
    error_line, _ = str(raised.value).splitlines()
    match = re.search(r"with --column (.*), or skip it with --ignore-column (.*)\.$", error_line)

    assert submit_spreadsheet(content, dry_run=True, ignore_columns=shlex.split(match[2])).created == 1
    assert submit_spreadsheet(content, dry_run=True, columns=shlex.split(match[1])).created == 1
    with pytest.raises(InvalidFile, match="no column 'key'") as raised:
        submit_spreadsheet(content, key_column="key")
    assert "\\" not in str(raised.value)
