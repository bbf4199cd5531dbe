"""What survey tools, trackers, reference managers and data lakes export."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

from contextures import DataFile, InputError
from contextures.data.cells.nested import with_derived
from contextures.data.columns.table import id_text
from contextures.data.dataset import Wanted
from contextures.data.files import tables
from contextures.data.files.parquet import row_group_frame
from contextures.data.files.tables import Reading, read_table
from contextures.data.forms import as_table
from contextures.data.kinds import as_input, source_to_learn_from
from contextures.runtime.notices import Code, holding

SENTENCES = [
    "Well, that was late",
    '"Never again, he said',
    "It costs 1,200 euros; too much",
    "No comma in this one",
    "Cold, wet, and slow",
    '"Fine" is the word',
]
LONG_IDS = [9007199254740993, None, 1234567890123456789]
TOPICS = {"pay": ["invoice", "refund", "card", "price"], "bug": ["crash", "login", "error", "slow"]}


@pytest.fixture
def read(tmp_path):
    def cells(name, content, **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, Reading(**reading)).flat().frame.to_dict("list")

    return cells


def tickets(rng, n):
    topics = rng.choice(list(TOPICS), n).tolist()
    words = [rng.choice(TOPICS[topic], 4) for topic in topics]
    texts = [f"{a}{',' * (at % 2)} {b} {c} {d} {at}" for at, (a, b, c, d) in enumerate(words)]
    return texts, topics


@pytest.mark.parametrize(
    "further",
    [
        'Response ID,How old?\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n',
        "Response ID,How old?\n",
    ],
)
def test_qualtrics_headers_are_no_respondents(read, further):
    found = read("d.csv", f"ResponseId,Q1\n{further}R_1,31\nR_2,45\n")
    assert found == {"ResponseId": ["R_1", "R_2"], "Q1": ["31", "45"]}


def test_surveymonkey_options_are_named_after_their_question(read):
    found = read("d.csv", "Id,Smokes?,Pets,,\n,Response,Cat,Dog,Fish\n1,No,Cat,,\n2,Yes,,Dog,\n")
    assert list(found) == ["Id", "Smokes?", "Pets", "Pets – Dog", "Pets – Fish"]
    assert found["Smokes?"] == ["No", "Yes"]
    assert with_derived(pd.DataFrame(found), ["column 4"])["column 4"].tolist() == ["", "Dog"]


def test_an_answer_that_only_looks_like_a_header_stays(read):
    assert read("d.csv", "n,kind\n,Response\n2,Request\n3,Response\n")["n"] == ["", "2", "3"]


def test_a_row_of_units_is_pointed_out(read):
    with holding() as notices:
        read("d.csv", "mass,size\nkg,m\n1,2\n3,4\n")
    assert [notice.code for notice in notices] == [Code.HEADER_IN_DOUBT]


def test_repeated_names_keep_every_column_and_new_data_may_have_fewer(read):
    found = read("d.csv", "n,Tag,Tag,Tag (repeat 2)\n1,a,b,c\n2,d,e,f\n")
    assert list(found) == ["n", "Tag", "Tag (repeat 3)", "Tag (repeat 2)"]
    assert [column[0] for column in found.values()] == ["1", "a", "b", "c"]
    fewer = with_derived(pd.DataFrame({"Tag": ["a"]}), ["Tag (repeat 2)", "Other (repeat 2)"])
    assert fewer.to_dict("list") == {"Tag": ["a"], "Tag (repeat 2)": [None]}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("top", "header", "name"),
    [
        ([], None, "text"),
        ([], False, "c1"),
        (["review"], None, "review"),
        (["a b c"], True, "a b c"),
    ],
)
def test_each_line_of_prose_is_one_text(read, top, header, name, ending):
    content = "\ufeff" + ending.join([*top, *SENTENCES, ""])
    assert read("d.txt", content, header=header) == {name: SENTENCES}


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("columns", [["text", "n"], ["text"]])
def test_a_table_of_sentences_in_a_txt_file_stays_a_table(read, separator, columns):
    table = pd.DataFrame({"text": SENTENCES, "n": list("123456")})[columns]
    separator = separator if len(columns) > 1 else ","
    assert read("d.txt", table.to_csv(index=False, sep=separator)) == table.to_dict("list")


@pytest.mark.parametrize(("name", "separator"), [("d.tsv", "\t"), ("d.txt", "\t"), ("d.psv", "|")])
def test_quotes_are_characters_where_nothing_was_quoted(read, name, separator, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 4)
    texts = [*SENTENCES[1:], '"All of it in quotes"']
    lines = [f"{text}{separator}{at}\n" for at, text in enumerate(texts)]
    assert read(name, f"text{separator}n\n" + "".join(lines))["text"] == texts


def test_a_json_list_has_a_row_for_each_record(read):
    records = [{"id": 1, "data": {"text": "cut \ud83d"}}, {"id": 2, "data": {"text": "whole 😀"}}]
    expected = {"id": [1, 2], "data.text": ["cut \ufffd", "whole 😀"]}
    assert read("d.json", json.dumps(records, indent=2)) == expected
    assert read("d.jsonl", "\n".join(map(json.dumps, records))) == expected


RIS = """\ufeffTY  - JOUR
TI  - On cats
AU  - Ash, A.
AU  - Bell, B.
AB  - They sleep,
and they eat.
AB  - A second part.
PY  - 2019
ZZ  - odd
ER  -

TY  - BOOK
T1  - On dogs
N2  - They bark.
Y1  - 2020/05/01/
ER  -
"""


@pytest.mark.parametrize("name", ["d.ris", "d.txt"])
def test_ris_has_a_row_for_each_record(read, name, tmp_path):
    assert read(name, RIS.replace("\n", "\r\n")) == {
        "type_of_reference": ["JOUR", "BOOK"],
        "title": ["On cats", "On dogs"],
        "authors": ["Ash, A.; Bell, B.", ""],
        "abstract": ["They sleep, and they eat. A second part.", "They bark."],
        "year": ["2019", "2020"],
        "ZZ": ["odd", ""],
    }
    (for_model,) = tables.table_chunks(tmp_path / name, Reading())
    assert for_model.frame["keywords"].tolist() == ["", ""]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.ris", RIS.removesuffix("ER  -\n"), "starts 2 RIS records and ends 1"),
        ("d.json", '[{"a": 1},\n{"a": }]', "line 2"),
        ("d.json", '[{"a": 1}, 2]', "Item 2"),
        ("d.csv", b"a,b\n1,x\n2,y\xf0\x9f\n", "on line 3"),
        ("d.csv", b"a,b\n1,x\n2,y\n3,z\n\0\0", "Line 5 .* zero bytes"),
        ("d.csv", "a,b\n1,2\n".encode("utf-16-le"), "encoding"),
        ("d.csv", b"\x1f\x8b\x08", "Add .gz"),
    ],
)
def test_a_damaged_file_names_the_place_and_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_a_stray_zero_byte_is_read(read):
    found = read("d.csv", "a,b\n1,Köln\0\n2,y\n", encoding="cp1252")
    assert found == {"a": ["1", "2"], "b": ["Köln\0", "y"]}


def test_a_workbook_is_read_under_any_name_with_its_long_numbers(read, tmp_path):
    pd.DataFrame({"id": [1234567890123456, None], "b": ["x", "y"]}).to_excel(
        tmp_path / "d.xlsx", index=False
    )
    found = read("d.csv", (tmp_path / "d.xlsx").read_bytes())
    assert found == {"id": ["1234567890123456", ""], "b": ["x", "y"]}


@pytest.mark.parametrize(
    "form", ["csv", "json", "nested", "parquet", "parts", "struct", "dicts", "arrow", "polars"]
)
def test_long_whole_numbers_beside_gaps_keep_every_digit(form, tmp_path):
    records = [{"a": 1} if each is None else {"a": 1, "id": each} for each in LONG_IDS]
    arrow = pyarrow.Table.from_pylist(records)
    path = tmp_path / f"d.{form if form in ('csv', 'parquet') else 'json'}"
    if form == "csv":
        pl.from_arrow(arrow).write_csv(path)
    elif form == "parquet":
        pyarrow.parquet.write_table(arrow, path)
    elif form == "struct":
        path = tmp_path / "d.parquet"
        pyarrow.parquet.write_table(pyarrow.table({"in": records}), path)
    elif form == "parts":
        (path := tmp_path / "parts").mkdir()
        for at in range(3):
            pyarrow.parquet.write_table(arrow.slice(at, 1), path / f"{at}.parquet")
    else:
        path.write_text(json.dumps([{"in": r} for r in records] if form == "nested" else records))
    in_memory = {"dicts": records, "arrow": arrow, "polars": pl.from_arrow(arrow)}
    table = (
        as_table(in_memory[form]) if form in in_memory else read_table(path, Reading(), as_text=[])
    )
    found = id_text(table.flat().frame.iloc[:, 1])
    assert found.tolist() == [str(each or "") for each in LONG_IDS]


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_a_table_that_keeps_replaced_files_is_refused(log, tmp_path):
    for file in (tmp_path / log, tmp_path / "data" / "0.parquet"):
        file.parent.mkdir()
        pd.DataFrame({"a": [1]}).to_parquet(file)
    for folder in (tmp_path, tmp_path / "data"):
        with pytest.raises(InputError, match="replaced"):
            read_table(folder, Reading())


def test_a_named_range_index_is_a_column_of_its_parquet_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 1)
    index = pd.RangeIndex(100, 6100, 2, name="id")
    pd.DataFrame({"a": 1.0}, index).to_parquet(path := tmp_path / "d.parquet", row_group_size=2000)
    assert read_table(path, Reading()).frame["id"].tolist() == list(index)
    assert row_group_frame(path, 1, path)["id"].tolist() == list(index[2000:])


@pytest.mark.parametrize("as_file", [False, True])
def test_lists_of_words_and_categories_from_polars(as_file, tmp_path):
    city = pl.Series([None, "Bern", "Rome"], dtype=pl.Categorical)
    frame = pl.DataFrame({"tags": [["b", "a"], [], None], "city": city})
    frame.write_parquet(tmp_path / "d.parquet")
    table = read_table(tmp_path / "d.parquet", Reading()) if as_file else as_table(frame)
    assert id_text(table.frame["tags"]).tolist() == ["a b", "", ""]
    assert id_text(table.frame["city"]).tolist() == ["", "Bern", "Rome"]


@pytest.mark.parametrize("form", ["records", "record", "columns", "frame", "texts"])
def test_half_a_character_in_memory_is_replaced(form):
    cut = "Oslo \ud83d"
    frame = pd.DataFrame({"text": pd.Series([cut], dtype=object)})
    forms = {"records": [{"text": cut}], "record": {"text": cut}, "columns": {"text": [cut]}}
    table = as_table((forms | {"frame": frame, "texts": [cut]})[form])
    assert table.frame["text"].tolist() == ["Oslo \ufffd"] and frame["text"][0] == cut


def test_sparse_texts_and_words_with_codes_are_text_and_names_are_not(rng):
    texts, _ = tickets(rng, 240)
    shops = rng.choice(["TESCO", "Shell", "Uber", "Boots"], 240)
    table = pd.DataFrame(
        {
            "sparse": [text if at % 4 == 0 else None for at, text in enumerate(texts)],
            "booking": [f"{shop} *{at * 7919:x}1" for at, shop in enumerate(shops)],
            "order": [f"Order {at}x" for at in range(240)],
            "file": [f"{shop}/{at}.jpg" for at, shop in enumerate(shops)],
            "reason": [["did not like it", "it came too late"][at % 2] for at in range(8)]
            + [None] * 232,
        }
    )
    kinds = [column.kind for column in as_input(table).preparation(None).columns]
    assert kinds == ["text", "text", "dropped", "dropped", "category"]


def test_words_among_numbers_are_gaps_in_any_part_of_the_table():
    table = as_input(pd.DataFrame({"b": ["pending", "pending", *map(str, range(1, 42))]}))
    preparation = table.preparation(False)
    np.testing.assert_array_equal(preparation(table.rows[np.arange(3)]), [[21, 1], [21, 1], [1, 0]])
    with pytest.raises(InputError, match="held numbers"):
        preparation(pd.DataFrame({"b": ["pending", "pending", "1"]}))


@pytest.mark.slow
def test_words_among_numbers_are_counted_once_and_stop_no_test(cli, tmp_path, rng):
    texts, topics = tickets(rng, 120)
    table = pd.DataFrame({"b": rng.normal(size=120).round(2).astype(str), "text": texts})
    table.loc[:10, "b"] = "pending"  # most of the labelled rows
    table.assign(topic=topics[:16] + [None] * 104).to_csv(tmp_path / "d.csv", index=False)
    line = ["--target", "topic", "--context", "linear", "--out", tmp_path / "run"]
    cli("fit", tmp_path / "d.csv", *line)
    notes = json.loads((tmp_path / "run" / "summary.json").read_text())["notes"]
    assert "Cells of 'b' that are no number: 11 in all, read as gaps." in notes


def test_a_folder_of_documents_gives_texts_paths_and_folders(tmp_path):
    for path, text in {"a/1.txt": "\ufeffOne,\ntwo", "b/2.md": "Drei", "b/3.txt": " "}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
    with holding() as notices:
        dataset = source_to_learn_from(DataFile(tmp_path)).read(Wanted("folder"))
    assert dataset.X.frame["text"].tolist() == ["One,\ntwo", "Drei"]
    assert dataset.ids.tolist() == ["a/1.txt", "b/2.md"]
    assert dataset.named["folder"].cells.tolist() == ["a", "b"]
    assert "b/3.txt" in notices[0].quoting
    (tmp_path / "a" / "1.png").write_bytes(b"")
    assert source_to_learn_from(DataFile(tmp_path)).holds == "images"


def write_texts(path, texts):
    if path.suffix == ".txt":
        path.write_text("\n".join(texts))
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"data": {"text": text}} for text in texts]))
    elif path.suffix == ".ris":
        path.write_text("".join(f"TY  - JOUR\nAB  - {text}\nER  - \n" for text in texts))
    else:
        path.mkdir(exist_ok=True)
        for at, text in enumerate(texts):
            (path / f"{at:02}.txt").write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["d.txt", "d.json", "d.ris", "letters"])
def test_a_sheet_finds_its_texts_again_in_another_order(name, cli, tmp_path, rng):
    texts, topics = tickets(rng, 50)
    data, sheet, run = tmp_path / name, tmp_path / "sheet.csv", tmp_path / "run"
    write_texts(data, texts)
    cli("suggest", data, "-n", 16, "-o", sheet)
    lines = pd.read_csv(sheet)
    assert lines.iloc[:, -2].tolist() == [texts[row] for row in lines["row"]]
    lines.assign(label=[topics[row] for row in lines["row"]]).to_csv(sheet, index=False)
    write_texts(data, texts[::-1])
    cli("fit", data, "--labels", sheet, "--target", "label", "--context", "linear", "--out", run)
    cli("predict", run, data, "-o", tmp_path / "p.csv")
    assert (pd.read_csv(tmp_path / "p.csv")["prediction"] == topics[::-1]).mean() > 0.9


def test_a_sheet_from_when_the_first_sentence_was_a_header_finds_its_rows(tmp_path, rng):
    texts, topics = tickets(rng, 30)
    write_texts(tmp_path / "d.txt", texts)
    lines = {"row": range(8), "pick": "random", texts[0]: texts[1:9], "label": topics[1:9]}
    pd.DataFrame(lines).to_csv(tmp_path / "sheet.csv", index=False)
    data = DataFile(tmp_path / "d.txt", labels=tmp_path / "sheet.csv")
    labels, _ = source_to_learn_from(data).read(Wanted("label")).target("label", None)
    assert list(labels[:10]) == [None, *topics[1:9], None]


@pytest.mark.parametrize("marker", ["\xa0\xa0-\xa0", "  \u2013 "])
def test_ris_that_was_pasted_keeps_its_fields(read, marker):
    found = read("d.ris", f"TY{marker}JOUR\nTI{marker}Nudges\nAB{marker}A trial.\nER{marker}\n")
    assert (found["title"], found["abstract"]) == (["Nudges"], ["A trial."])
