import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextures import ContextureWarning, DataFile, InputError
from contextures.data.cells.cells import parse_numbers
from contextures.data.dataset import Wanted
from contextures.data.files import tables
from contextures.data.files.side import read_edges
from contextures.data.files.tables import Reading
from contextures.data.kinds import as_input, source_to_learn_from
from contextures.data.labels.reading import read_target
from contextures.runtime.advice import calling
from contextures.runtime.advice.shell import FLAGS, ShellCall


def contents(path, **reading):
    data = source_to_learn_from(DataFile(path, id="order", **reading)).read(Wanted("returned"))
    labels = data.target("returned", None)[0]
    return as_input(data.X).preparation(None)(data.X), list(labels), list(data.ids)


def csv(table, **options):
    return table.to_csv(index=False, **options)


SPELLINGS = {
    "european": lambda t: csv(t, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "tabs": lambda t: csv(t, sep="\t"),
    "bom and crlf": lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    "old mac": lambda t: csv(t, lineterminator="\r"),
    "title": lambda t: "Orders, as of today\n\n" + csv(t),
    "padded title": lambda t: "Orders;;;;;\n;;;;;\n" + csv(t, sep=";", decimal=","),
    "hint": lambda t: "sep=|\n" + csv(t, sep="|"),
    "empty rows": lambda t: csv(t).replace("no\n", "no\n,,,,,\n\n") + "\n\n",
    "total": lambda t: csv(t) + "Total,99,9,,,\n",
    "n/a": lambda t: csv(t, na_rep="N/A"),
    "spaces": lambda t: csv(t).replace(",", " , "),
    "trailing separator": lambda t: csv(t).replace("\n", ",\n"),
    "case": lambda t: csv(t.assign(city=t["city"].mask(t.index % 2 == 0, t["city"].str.upper()))),
    "header case": lambda t: csv(t.rename(columns=str.upper)),
    "us dates": lambda t: csv(t, date_format="%m/%d/%y"),
    "named months": lambda t: csv(t, date_format="%d %b %Y"),
    "currency": lambda t: csv(t.assign(price=t["price"].map("${:,.2f}".format))),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SPELLINGS, "xlsx", "parquet", "gz", "cp1252", "chunks"])
def test_a_file_as_people_save_it_reads_as_the_clean_one(name, shop, tmp_path, monkeypatch):
    (clean := tmp_path / "clean.csv").write_text(csv(shop), encoding="utf-8")
    expected, path, reading = contents(clean), tmp_path / "other.csv", {}
    if name == "xlsx":
        shop.to_excel(path := tmp_path / "other.xlsx", index=False, startrow=2)
    elif name == "parquet":
        shop.to_parquet(path := tmp_path / "other.parquet")
    elif name == "gz":
        (path := tmp_path / "other.csv.gz").write_bytes(gzip.compress(clean.read_bytes()))
    elif name == "cp1252":
        path.write_text(csv(shop), encoding=(reading := {"encoding": "cp1252"})["encoding"])
    elif name == "chunks":
        monkeypatch.setattr(tables, "CHUNK_CELLS", 100)
        path = clean
    else:
        path.write_bytes(SPELLINGS[name](shop).encode())
    found = contents(path, **reading)
    np.testing.assert_array_equal(found[0], expected[0])
    assert (
        found[1:] == expected[1:] == ([*shop["returned"][:60], *[None] * 180], list(shop["order"]))
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 .* 3 cells"),
        (b"a,b,c\n1,2,3\n3,4,5\n6,7", "Line 4 .* 2 cells"),
        (b"5.1,3.5,x\n4.9,3.0,y\n", "Add a header"),
        ("a,b\nKöln,1\n".encode("cp1252"), "--encoding"),
        ("a,b\n1,2\n".encode("utf-16"), "--encoding"),
        (b"a\tb\n1,234\tx\n999\ty\n", "--decimal"),
        (b"a,b\n01/02/2024,1\n03/04/2024,2\n", "--date-order"),
        (b"a,b\n13/02/2024,1\n03/14/2024,2\n", "mixes day-first and month-first"),
    ],
)
def test_an_ambiguous_or_broken_file_names_the_cause(content, message, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(content)
    call = ShellCall("fit", offered={"fit": FLAGS.values()})
    with pytest.raises(InputError, match=message), calling(call):
        as_input(tables.read_table(path, Reading())).preparation(None)


def test_two_columns_of_decimal_commas(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n1,5;2,5\n3,250;2,125\n")
    table = tables.read_table(path, Reading())
    np.testing.assert_array_equal(
        as_input(table).preparation(False)(table), [[1.5, 2.5], [3.25, 2.125]]
    )


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=9),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_numbers_are_read_exactly(values, marks):
    plain = [f"{value:,.2f}" for value in values]
    text = pd.Series(
        [cell.translate(str.maketrans(",.", marks)) for cell in plain], dtype="string[pyarrow]"
    )
    assert list(parse_numbers(text, ".")) == [float(cell.replace(",", "")) for cell in plain]


def test_each_kind_of_column_is_recognised(rng):
    n, words = 400, np.array(["red", "blue", "green", "large", "small", "old", "new", "box"])
    table = pd.DataFrame(
        {
            "row": np.arange(n),
            "customer_id": rng.integers(0, 10**6, n),
            "name": [f"n{i}x" for i in range(n)],
            "constant": 1.0,
            "empty": None,
            "zip": rng.integers(10_000, 40_000, n),
            "code": rng.choice(["007", "010"], n),
            "flag": rng.random(n) < 0.5,
            "amount": ["oops" if i == 0 else f"{i}.5" for i in range(n)],
            "when": pd.date_range("2020-01-01", periods=n),
            "note": [" ".join(rng.choice(words, 5)) for _ in range(n)],
        }
    )
    with pytest.warns(ContextureWarning, match="'amount' that are no number: 1 .*'oops'"):
        (preparation := as_input(table).preparation(None))(table)
    kinds = ["dropped"] * 5 + ["category"] * 2 + ["number"] * 2 + ["date", "text"]
    assert [column["kind"] for column in preparation.decisions()] == kinds
    np.testing.assert_allclose(preparation(table[7:8]), preparation(table)[7:8])


def test_next_months_file(shop):
    table = shop.drop(columns=["order", "returned"]).assign(spare=np.nan)
    preparation = as_input(table).preparation(None)
    later = table.assign(spare="text now", extra=1).iloc[:, ::-1].copy()
    np.testing.assert_array_equal(preparation(later), preparation(table))
    later.loc[:2, "city"] = "Riga"
    with pytest.warns(ContextureWarning, match="'city' unseen in training: 3 .*'Riga'"):
        assert not preparation(later)[:3, preparation.sources == 2].any()
    with pytest.raises(InputError, match="lacks the column 'price'"):
        preparation(later.drop(columns="price"))
    with pytest.raises(InputError, match="'price' held numbers"):
        preparation(later.assign(price="cheap"))


@pytest.mark.parametrize(
    ("cells", "task", "labels", "classes"),
    [
        (["1.0", "", "0", "-1", "1", "0", "1"], None, [1, np.nan, 0, -1, 1, 0, 1], True),
        (["1.5", "N/A", "2", "7.25"], None, [1.5, np.nan, 2, 7.25], False),
        (["1", "2", "1", "2"], "regression", [1, 2, 1, 2], False),
        (["None", "Mild", "mild", "Mild", ""], None, ["None", "Mild", "Mild", "Mild", None], True),
        (["01", "1", "02"], None, ["01", "1", "02"], True),
    ],
)
def test_targets(cells, task, labels, classes):
    found = read_target(pd.Series(cells), "y", task)
    np.testing.assert_array_equal(found[0], labels)
    assert found[1] is classes


def test_label_files_join_by_id_or_by_order(tmp_path):
    (data := tmp_path / "d.csv").write_text("id,x\n007,1\n008,2\n009,3\n")
    labels = tmp_path / "l.csv"

    def joined(text, key):
        labels.write_text(text)
        return list(
            source_to_learn_from(DataFile(data, labels=labels, id=key))
            .read(Wanted("y"))
            .target("y", None)[0]
        )

    assert joined("id,y\n9,b\n7,a\n", "id") == joined("y\na\n\nb\n", None) == ["a", None, "b"]
    for text, key, message in [
        ("y\na\nb\n", None, "2 rows, but .* has 3"),
        ("id,y\n007,a\n007,b\n", "id", "disagree on '007'"),
        ("id,y\nx,a\n", "id", "No ID"),
    ]:
        with pytest.raises(InputError, match=message):
            joined(text, key)


@pytest.mark.parametrize("content", ['a,b\n1,x\n2,"y\n3,z\n', 'a;b\n1;x\n2;"y\n3;z"\n4;w\n'])
def test_an_open_quote_cannot_swallow_rows(content, tmp_path):
    (path := tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match="quote on line 3"):
        tables.read_table(path, Reading())


@pytest.mark.parametrize("separator", [",", ", "])
def test_a_quote_after_a_space_opens_a_cell_only_at_its_start(separator, tmp_path):
    lines = ["n,text", f'1{separator}"he said ""no"""', '2,a 5 "inch" nail']
    (tmp_path / "t.csv").write_text("\n".join([*lines, "3,plain", ""]))
    texts = tables.read_table(tmp_path / "t.csv", Reading()).frame["text"]
    assert list(texts) == ['he said "no"', 'a 5 "inch" nail', "plain"]


def test_quotes_among_tabs_swallow_no_rows(tmp_path):
    (path := tmp_path / "t.csv").write_text('a\tb\n1\tx\n2\t"y\n3\tz"\n4\tw\n')
    assert tables.read_table(path, Reading()).frame["b"].tolist() == ["x", '"y', 'z"', "w"]


def test_a_later_file_is_read_as_the_training_file_was(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n1.234;0,5\n999;1,5\n")
    preparation = as_input(tables.read_table(path, Reading())).preparation(False)
    path.write_text("a;b\n1.234;2\n")
    np.testing.assert_array_equal(preparation(tables.read_table(path, Reading())), [[1234, 2]])
    flags = as_input(pd.DataFrame({"on": [True, False]})).preparation(False)
    np.testing.assert_array_equal(flags(pd.DataFrame({"on": ["FALSE", "True"]})), [[0], [1]])


def test_real_columns_are_not_taken_for_identifiers(rng):
    n = 20_000
    table = pd.DataFrame(
        {
            "store": [f"s{i % 500}" for i in range(n)],
            "air_quality_index": rng.integers(0, 5000, n),
            "amount": ["0123", *map(str, rng.integers(1, 10**6, n - 1))],
        }
    )
    kinds = [column["kind"] for column in as_input(table).preparation(None).decisions()]
    assert kinds == ["category", "number", "number"]


def test_doubtful_targets_are_named():
    with pytest.raises(InputError, match="numeric but for 'TBD'"):
        read_target(pd.Series([*map(str, range(100)), *["TBD"] * 900]), "y", None)
    with pytest.raises(InputError, match="holds dates"):
        read_target(pd.Series(pd.date_range("2020", periods=50)), "y", None)
    with pytest.warns(ContextureWarning, match="2 cells .* hold 'NA'"):
        read_target(pd.Series(["NA", "cat", "NA"]), "y", None)


def test_partition_folders_become_columns(tmp_path):
    pd.DataFrame({"x": [1, 2], "region": ["EU", "US"]}).to_parquet(
        tmp_path / "d", partition_cols="region"
    )
    assert list(tables.read_table(tmp_path / "d", Reading()).frame["region"]) == ["EU", "US"]


def test_accountants_signs_and_wide_digits():
    text = pd.Series(["1.5-", "(2)", "−3", "４.５", "-"], dtype="string[pyarrow]")
    np.testing.assert_array_equal(parse_numbers(text, "."), [-1.5, -2, -3, 4.5, np.nan])


def test_edge_columns_are_found_by_name(tmp_path):
    (path := tmp_path / "e.csv").write_text("weight,note,Target,Source\n0.5,x,1,2\n")
    assert read_edges(path, Reading(), None).tolist() == [[2, 1, 0.5]]
    path.write_text("0,633\n1,2\n")
    with pytest.raises(InputError, match="no header"):
        read_edges(path, Reading(), None)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_workbook_with_merged_cells_is_read_without_a_warning(tmp_path):
    book = openpyxl.Workbook()
    for row in (["city", "kind"], ["Oslo", "shop"], [None, "stall"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    _, rows = tables.sheet_cells(tmp_path / "book.xlsx")
    assert rows == [["city", "kind"], ["Oslo", "shop"], ["", "stall"]]
