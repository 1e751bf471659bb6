import json

import pytest

from jobs.spreadsheets import file_readers
from jobs.spreadsheets.errors import InvalidFile
from tests.jobs.spreadsheets.workbooks import write_workbook


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("code", "4.00638E+12"),
        ("code", "4,00638E+12"),
        ("code", "4.00638e+12"),
        ("code", "4.00638E+012"),
        ("count", "4.00638e+12"),
        ("amount", "1.23457E+11"),
    ],
)
def test_a_number_that_a_spreadsheet_rounded_is_rejected(submit_spreadsheet, column, cell):
    with pytest.raises(InvalidFile, match=f"Row 2, column {column}: .*spreadsheet rounded"):
        submit_spreadsheet(f"id;name;{column}\n1;Ann;{cell}\n")


def test_text_that_only_resembles_a_spreadsheet_artifact_is_preserved(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet("id,name,code,count,amount\n1,#SALE!,12E45,1e+05,1.5E+03\n")
    assert get_stored_payloads() == {"1": {"name": "#SALE!", "code": "12E45", "count": 100000, "amount": "1500"}}


def test_json_lines_numbers_keep_their_digits(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet('{"id": 1, "name": "4.00638E+12", "count": "1,500", "amount": 12345678901234567.89}')
    assert get_stored_payloads() == {"1": {"name": "4.00638E+12", "count": 1500, "amount": "12345678901234567.89"}}
    with pytest.raises(InvalidFile, match="spreadsheet rounded"):
        submit_spreadsheet('{"id": "4.00638E+12", "name": "Ann"}')


@pytest.mark.parametrize(
    ("text", "encoding"), [("Иван Петров", "cp1251"), ("Γιώργος Παππάς", "cp1253"), ("محمد علي", "cp1256")]
)
def test_an_undetected_encoding_names_the_option(submit_spreadsheet, get_stored_payloads, text, encoding):
    for ascii_row_count in (0, 300):
        content = "id,name\n" + "".join(f"{key},Ann Lee\n" for key in range(ascii_row_count)) + f"x,{text}\n"
        with pytest.raises(InvalidFile, match="--encoding"):
            submit_spreadsheet(content.encode(encoding))
    assert f"Encoding: {encoding}." in str(submit_spreadsheet(content.encode(encoding), encoding=encoding))
    assert get_stored_payloads()["x"]["name"] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_summary_names_the_encoding(submit_spreadsheet, get_stored_payloads, encoding):
    assert f"Encoding: {encoding}." in str(submit_spreadsheet("id,name\n1,Muñoz\n".encode(encoding)))
    assert get_stored_payloads()["1"]["name"] == "Muñoz"


def test_secret_import_names_the_encoding(apply_manifest, run_management_command, tmp_path):
    apply_manifest(account={"secrets": {}})
    (path := tmp_path / "logins.csv").write_bytes("account,token\nacme-shop,contraseña\n".encode("cp1252"))
    assert "Encoding: cp1252." in run_management_command("secret", "import", str(path))
    assert json.loads(run_management_command("secret", "import", str(path), "--json"))["encoding"] == "cp1252"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,500"], [1500]),
        (["1.500"], [1500]),
        (["2.000", "1.500"], [2000, 1500]),
        (["1'500", "1\u202f500", "1,50,000"], [1500, 1500, 150000]),
    ],
)
def test_thousands_separators_in_an_int_column(submit_spreadsheet, get_stored_payloads, cells, expected):
    submit_spreadsheet("id;name;count\n" + "".join(f"{key};Ann;{cell}\n" for key, cell in enumerate(cells)))
    assert [job["count"] for job in get_stored_payloads().values()] == expected


def test_the_rest_of_the_file_resolves_an_int_with_two_integer_candidates(submit_spreadsheet, get_stored_payloads):
    submit_spreadsheet('id,name,count\n1,Ann,"1,000"\n')
    submit_spreadsheet("id;name;count;amount\n2;Ann;1.000;12,50\n")
    submit_spreadsheet("id;name;count;amount\n3;Ann;1,000;12,50\n")
    assert [job["count"] for job in get_stored_payloads().values()] == [1000, 1000, 1]


def test_an_int_is_rejected_if_the_file_shows_that_its_separator_is_decimal(submit_spreadsheet):
    for rows in ("1;Ann;1,500;12,50\n", "1;Ann;1.500;\n2;Bo;3.0;\n"):
        with pytest.raises(InvalidFile, match="Row 2, column count"):
            submit_spreadsheet("id;name;count;amount\n" + rows)
    with pytest.raises(InvalidFile, match="not an integer"):
        submit_spreadsheet("id;name;count\n1;Ann;1,500\n", decimal="comma")


def test_a_last_row_that_sums_a_column_is_rejected_in_any_language(submit_spreadsheet):
    rows = "id;name;amount\nA1;Ann;1,50\nA2;Bo;2\n"
    with pytest.raises(InvalidFile, match=r"Row 4.*sum.*--skip-row 4"):
        submit_spreadsheet(rows + "Ergebnis;alle;3,50\n")
    assert submit_spreadsheet(rows + "A3;Cy;3,50\n", dry_run=True).rows == 3
    assert submit_spreadsheet(rows + "extra;Cy;4\n", dry_run=True).rows == 3


def test_a_note_below_the_rows_is_rejected(submit_spreadsheet):
    with pytest.raises(InvalidFile, match=r"Row 4.*note.*--skip-row 4"):
        submit_spreadsheet("id,name\nA1,Ann\n\nExported by Ann\n")
    with pytest.raises(InvalidFile, match=r"Row 4.*note"):
        submit_spreadsheet("```\nid,name\nA1,Ann\n```\n")


def test_a_sparse_row_between_other_rows_is_a_job(submit_spreadsheet):
    assert submit_spreadsheet("id,name,count\nLee,Ann,2\n\nDe Vries,Bo,\nKim,Cy,3\n").created == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_symbols_and_a_character_split_by_the_sample_do_not_change_the_encoding(
    submit_spreadsheet, get_stored_payloads, monkeypatch, encoding
):
    name = "\N{MULTIPLICATION SIGN}\N{GRINNING FACE}"
    for sample_bytes in range(256, 264, 2):
        monkeypatch.setattr(file_readers, "_SAMPLE_BYTES", sample_bytes)
        submit_spreadsheet(("id,name\n" + f"1,{name}\n" * 100).encode(encoding))
    assert get_stored_payloads() == {"1": {"name": name}}


def build_count_files(cell):
    rows = [["id", "name", "count"], ["1", "Ann", cell]]
    return [
        f'id,name,count\n1,Ann,"{cell}"\n',
        f"id\tname\tcount\n1\tAnn\t{cell}\n",
        json.dumps(dict(zip(*rows, strict=True))),
        write_workbook("xlsx", rows),
    ]


@pytest.mark.parametrize("cell", ["1.500", "2.000"])
def test_a_point_in_an_int_groups_digits_only_with_evidence(submit_spreadsheet, get_stored_payloads, cell):
    for content in build_count_files(cell):
        with pytest.raises(InvalidFile, match=r"column count: .*--decimal point.*--decimal comma"):
            submit_spreadsheet(content)
        submit_spreadsheet(content, decimal="comma")
    submit_spreadsheet(f'id,name,count,amount\n2,Bo,{cell},"12,50"\n')
    assert [job["count"] for job in get_stored_payloads().values()] == [int(cell.replace(".", ""))] * 2


@pytest.mark.parametrize(("cell", "expected"), [("1,500", 1500), ("1,000", 1000)])
def test_a_comma_in_an_int_groups_digits_in_each_file_format(submit_spreadsheet, get_stored_payloads, cell, expected):
    for content in build_count_files(cell):
        submit_spreadsheet(content)
    assert get_stored_payloads() == {"1": {"name": "Ann", "count": expected}}


@pytest.mark.parametrize("cell", ["#NV", "#WERT!", "#¡REF!", "#VALEUR!", "#N/B", "#ЗНАЧ!", "Err:502", "########"])
def test_a_localized_error_value_is_rejected(submit_spreadsheet, cell):
    with pytest.raises(InvalidFile, match=r"Row 2, column code: .*formula error"):
        submit_spreadsheet(f"id;name;code\n1;Ann;{cell}\n")


@pytest.mark.parametrize("name", ["François Lefèvre", "Søren Ærø", "João Conceição", "Þórður", "£5 for 2 m³", "¿Qué?"])
def test_western_european_text_is_detected_as_cp1252(submit_spreadsheet, get_stored_payloads, name):
    submit_spreadsheet(f"id,name\n1,{name}\n".encode("cp1252"))
    assert get_stored_payloads()["1"]["name"] == name
