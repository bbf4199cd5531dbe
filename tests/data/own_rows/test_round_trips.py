"""The user's rows come back as they went in, from each kind of file and to each."""

import csv
import datetime
import decimal
import json
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from python_calamine import CalamineWorkbook

from contextures import ContextureWarning, DataFile
from contextures.data.files.tables import read_table
from contextures.data.own_rows.amounts import AmountSpelling
from contextures.data.own_rows.reading import read_own_rows
from contextures.data.own_rows.writing import write_own_rows

AWKWARD = [
    ["id", "card", "day", " price ", "note", "note"],
    ["007", "12345678901234567890", "01/02/2024", "12.50", " two\nlines ", "NA"],
    ["", "", "", "", "", ""],
    ["8", "1234567890123456", "2024-03-31", "-0.10", 'a "word", Köln 🙂', "_x0041_"],
    ["9", "4", "3.1.24", "3", "#N/A", "bell\x07"],
]


def copied(source, name, **options):
    write_own_rows(source.with_name(name), read_own_rows(DataFile(source, **options)))
    return source.with_name(name)


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def csv_rows(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def sheet_rows(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize("separator", ",;|\t")
def test_text_keeps_every_character(tmp_path, separator):
    source = write_csv(tmp_path / "in.csv", AWKWARD, delimiter=separator)
    out = copied(source, "out.tsv" if separator == "\t" else "out.csv")
    assert csv_rows(out, separator) == AWKWARD


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_german_export_keeps_its_title_its_commas_and_its_total(tmp_path, encoding):
    text = "Umsätze;;\n;;\nOrt;Betrag;Saldo\nKöln;1.234,50;-1,5\nUlm;2,00;-1.000,25 €\nSumme;3;4\n"
    (tmp_path / "in.csv").write_text(text, encoding)
    own = read_own_rows(DataFile(tmp_path / "in.csv", encoding=encoding))
    assert own.is_data.tolist() == [True, True, False]
    assert copied(tmp_path / "in.csv", "out.csv", encoding=encoding).read_text("utf-8-sig") == text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "one, two and three\n\n and so on\n", "text|one, two and three|| and so on"),
        ("a.tsv", 'a\tb\n"x\t1\ny"z\t2\n', 'a,b|"x,1|y"z,2'),
        ("a.data", "# a b\n1   2.0\n3   4.5\n", "a,b|1,2.0|3,4.5"),
        ("a.csv", "5,1.5\n3,2.5\n", "c1,c2|5,1.5|3,2.5"),
        ("a.csv", "sep=,\na,b\nx,1\n\n\n", "a,b|x,1"),
        ("a.csv", 'a,b\n1, "x, y"\n2, z\n', "a,b|1,x, y|2, z"),
        ("a.ris", "TY  - JOUR\nTI  - On cats\nER  - \n", "type_of_reference,title|JOUR,On cats"),
        ("a.jsonl", '{"a": 1.5, "b": {"c": [1]}}\n{}\n{"a": 7}', 'a,b|1.5,{"c": [1]}|,|7,'),
    ],
)  # fmt: skip
def test_each_kind_of_text_marks_the_rows_that_a_fit_reads(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    data = DataFile(tmp_path / name)
    assert "|".join(map(",".join, csv_rows(copied(data.location, "out.csv")))) == expected
    assert read_own_rows(data).is_data.sum() == len(read_table(data.location, data.reading))


def test_a_workbook_and_parquet_get_numbers_only_where_nothing_is_lost(tmp_path):
    source = write_csv(tmp_path / "in.csv", AWKWARD)
    expected = [list(row) for row in AWKWARD]
    expected[1][3], expected[3][3], expected[4][3] = 12.5, -0.1, 3
    assert sheet_rows(copied(source, "out.xlsx")) == expected
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["D2"].number_format == "0.00"
    table = pyarrow.parquet.read_table(copied(source, "out.parquet"))
    rows = [[cell or "" for cell in row.values()] for row in table.to_pylist()]
    assert rows == expected[1:]


def test_text_never_becomes_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0"]
    source = write_csv(tmp_path / "in.csv", [["=name", "n"], *([text, 1] for text in texts)])
    with pytest.warns(ContextureWarning, match="In 5 of the rows"):
        guarded = csv_rows(copied(source, "out.csv"))
    assert [row[0] for row in guarded] == [f"'{text}" for text in ["=name", *texts]]
    cells = openpyxl.load_workbook(copied(source, "out.xlsx")).active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(text, "s") for text in ["=name", *texts]]


def test_a_workbook_keeps_its_types_its_formats_and_its_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Orders"
    day = datetime.datetime(2024, 3, 31, 8, 30)
    rows = [
        ["id", "day", "share", "ok", "code"],
        [7, day, 0.125, True, "007"],
        [8, day, 1, False, 7],
    ]
    for row in [["March"], *rows]:
        book.active.append(row)
    for number in "34":
        book.active[f"A{number}"].number_format = "00000"
        book.active[f"C{number}"].number_format = "0.0%"
    book.save(tmp_path / "in.xlsx")
    sheet = openpyxl.load_workbook(copied(tmp_path / "in.xlsx", "out.xlsx"))["Orders"]
    assert [list(row) for row in sheet.values] == [["March", *[None] * 4], *rows]
    assert (sheet["A3"].number_format, sheet["C4"].number_format) == ("00000", "0.0%")
    assert csv_rows(copied(tmp_path / "in.xlsx", "out.csv"))[2][0] == "00007"


def test_parquet_keeps_its_types_and_a_workbook_makes_text_of_what_it_would_round(tmp_path):
    moment = datetime.datetime(2024, 3, 31, tzinfo=datetime.UTC)
    table = pyarrow.table(
        {
            "id": [2**60 + 1, None],
            "price": [decimal.Decimal("1.50"), decimal.Decimal("2.00")],
            "at": [moment, None],
            "day": [datetime.date(1850, 1, 2), datetime.date(2024, 1, 2)],
            "tags": [["b", "a"], []],
            "city": pyarrow.array(["Ulm", "Ulm"]).dictionary_encode(),
            "small": pyarrow.array([0.1, None], "float32"),
        }
    )
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    assert pyarrow.parquet.read_table(copied(tmp_path / "in.parquet", "out.parquet")) == table
    assert sheet_rows(copied(tmp_path / "in.parquet", "out.xlsx"))[1:] == [
        [str(2**60 + 1), 1.5, moment.isoformat(), "1850-01-02", json.dumps(["b", "a"]), "Ulm", 0.1],
        ["", 2, "", datetime.date(2024, 1, 2), "[]", "Ulm", ""],
    ]


def test_a_sheets_mixed_cells_lose_nothing_in_parquet(tmp_path):
    moments = [datetime.datetime(2024, 3, 31), datetime.datetime(2024, 3, 31, 8, 30)]
    book = openpyxl.Workbook()
    for row in [["at", "mixed"], *zip(moments, [1.5, True], strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    table = pyarrow.parquet.read_table(copied(tmp_path / "in.xlsx", "out.parquet"))
    assert table.to_pydict() == {"at": moments, "mixed": ["1.5", "True"]}


def test_the_files_of_a_parquet_folder_may_differ_in_their_columns(tmp_path):
    for city, columns in {"Oslo": {"a": [1]}, "Ulm": {"a": [2.5], "b": ["x"]}}.items():
        (tmp_path / "in" / f"city={city}").mkdir(parents=True)
        pd.DataFrame(columns).to_parquet(tmp_path / "in" / f"city={city}" / "part.parquet")
    assert pyarrow.parquet.read_table(copied(tmp_path / "in", "out.parquet")).to_pylist() == [
        {"a": 1, "city": "Oslo", "b": None},
        {"a": 2.5, "city": "Ulm", "b": "x"},
    ]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_the_cells_that_went_in(tmp_path):
    rows = [*AWKWARD, ["10", "5", "", "1234567890123", "=1+1", "+49 171"]]
    book = copied(write_csv(tmp_path / "in.csv", rows), "out.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_shown = "csv:Text - txt - csv (StarCalc):44,34,76"
    convert = ["soffice", profile, "--headless", "--convert-to", as_shown, book.name]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    assert csv_rows(tmp_path / "out.csv") == rows


@pytest.mark.parametrize(
    ("labels", "values", "predicted", "expected"),
    [
        (["12", "7"], [12, 7], 1234.56, "1235"),
        (["12.50", "7.25"], [12.5, 7.25], 3.1, "3.10"),
        (["12.5", "7.25", "3"], [12.5, 7.25, 3], 3.1, "3.1"),
        (["1.234,50 €", "7,00 €"], [1234.5, 7], -2345.678, "-2.345,68 €"),
        (["$1,200", "-$35"], [1200, -35], 1499.7, "$1,500"),
        (["12.5%", "7.0%"], [0.125, 0.07], 0.08312, "8.3%"),
        (["1.2 kg", "2.5 kg", "800 g"], [1.2, 2.5, 0.8], 0.84, "0.8 kg"),
        (["2h 50m", "1h 5m"], [170, 65], 99.126, "99.13 min"),
        (["0.30000000000000004", "1.5"], [0.3, 1.5], 1 / 3, "0.33333"),
        (["1", "2"], [1, 2], -0.2, "0"),
    ],
)
def test_an_amount_is_spelt_like_the_labels(labels, values, predicted, expected):
    spelling = AmountSpelling.of(labels, np.array(values, float), None, enough=2, unit="min")
    assert spelling.text(predicted) == expected
