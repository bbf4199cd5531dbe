"""The filled file has the user's rows, the given labels as they were, and the model's answers."""

import os
import stat
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from spreadsheets import as_text

from contextures import DataFile, InputError, evaluate, fill
from contextures.data.own_rows import filled_file, workbooks
from contextures.workflows import fill_file, fit_file, predict_file
from contextures.workflows.fit_inputs import INPUTS

# With fewer than ten labels there is no test, so a fit takes a moment.
LOW, HIGH = [1.0, 1.5, 2.0, 2.5], [8.0, 8.5, 9.0, 9.5]
X = [*LOW, *HIGH, 1.25, 9.25, 1.75, 8.75]
SIZES = ["small"] * 4 + ["large"] * 4
FILLED = ["small", "large", "small", "large"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def few(labels=SIZES, **columns):
    return pd.DataFrame({"x": X, "y": pd.Series([*labels, *[None] * 4], dtype=object), **columns})


def filled(path, to="out.csv", task=None, **options):
    result = fit_file(DataFile(path, **options), "y", task=task)
    fill_file(result, to)
    return result.summary["filled"]


@pytest.mark.slow
def test_the_command_fills_the_file_and_states_its_score(cli, shop):
    shop.to_csv("shop.csv", index=False)
    options = ["--target", "returned", "--id", "order", "--drop", "day", "--out", "run"]
    printed = cli("fit", "shop.csv", *options, "--fill", "run/filled.csv").out
    cli("predict", "run", "shop.csv", "-o", "predicted.csv")
    own, out, predicted = map(as_text, ["shop.csv", "run/filled.csv", "predicted.csv"])
    assert list(out) == [*own, "source", "confidence"]
    assert out[:60][list(own)].equals(own[:60]) and out.iloc[:, :5].equals(own.iloc[:, :5])
    assert out["returned"][60:].equals(predicted["prediction"][60:])
    assert out["source"].tolist() == ["label"] * 60 + ["model"] * 180
    likeliest = predicted[["p_no", "p_yes"]].astype(float).max(axis=1)
    assert np.allclose(out["confidence"][60:].astype(float), likeliest[60:], atol=5e-4)

    summary = pd.read_json("run/summary.json", typ="series")
    stated, tested = summary["filled"], summary["evaluation"]["scores"]["model"]
    truth = np.where((shop["price"] > 1200) ^ (shop["city"] == "Oslo"), "yes", "no")
    assert stated["low"] <= np.mean(out["returned"] == truth) <= stated["high"]
    assert stated["value"] == pytest.approx((60 + 180 * tested["value"]) / 240)
    assert stated["high"] - stated["low"] < tested["high"] - tested["low"]
    sentence = f"About {stated['value']:.1%} of its rows are right"
    with open("run/report.html", encoding="utf-8") as report:
        assert sentence in printed and sentence in report.read()


def test_labels_keep_their_spelling_and_other_rows_stay_as_they_are():
    lines = ["x,y,Source", "1,small,a", "1.5, Small ,b", "2,small,c", ",,", "8,large,d"]
    lines += ["9,large,e", "9.5,large,f", "1.2,N/A,g", "8.8,todo,h", ",,only a note", "Total,,8"]
    with open("in.csv", "w") as file:
        file.write("\n".join(lines))
    stated = filled("in.csv", drop="Source", unlabelled="todo")
    out = as_text("out.csv")
    assert list(out) == ["x", "y", "Source", "source_2", "confidence"]
    given = ["small", " Small ", "small", "", "large", "large", "large"]
    assert out["y"].tolist() == [*given, "small", "large", "", ""]
    assert "".join(each[:1] or "." for each in out["source_2"]) == "lll.lllmm.."
    assert stated == {
        "metric": "accuracy",
        **dict.fromkeys(["value", "low", "high"]),
        **{"given": 6, "predicted": 2, "left_empty": 1},
    }


def test_amounts_from_every_source_are_spelt_as_in_the_data():
    own = few([f"{100 * x:.2f} €".replace(".", ",") for x in LOW + HIGH], id=list("abcdefghijkl"))
    own.to_csv("in.csv", sep=";", decimal=",", index=False)
    pd.DataFrame({"id": ["i", "a"], "y": ["125.50 €", "101.00 €"]}).to_csv("more.csv", index=False)
    filled("in.csv", id="id", labels="more.csv")
    out = pd.read_csv("out.csv", sep=";", dtype=str)
    assert out["y"][:9].tolist() == ["101,00 €", *own["y"][1:8], "125,50 €"]
    assert out["y"].str.fullmatch(r"\d+,\d\d €").all() and out["confidence"].isna().all()
    assert float(out["y"][9][:-2].replace(",", ".")) == pytest.approx(925, abs=150)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([0] * 4 + [1] * 4, "int8"),
        ([False] * 4 + [True] * 4, "bool"),
        (["01"] * 4 + ["02"] * 4, "string"),
        ([0.0] * 4 + [1.0] * 4, "float32"),
    ],
)
def test_a_typed_column_keeps_its_type(labels, kind):
    table = pyarrow.table({"x": X, "y": pyarrow.array(labels + [None] * 4, kind)})
    pyarrow.parquet.write_table(table, "in.parquet")
    filled("in.parquet", "out.parquet")
    column = pyarrow.parquet.read_table("out.parquet")["y"]
    assert column.type == table["y"].type
    assert column.to_pylist() == labels + [labels[0], labels[-1]] * 2


@pytest.mark.parametrize(
    "typed", [lambda x: Decimal(f"{x:.2f}"), lambda x: timedelta(minutes=x), np.float32]
)
def test_typed_amounts_keep_their_type(typed):
    table = pyarrow.table({"x": X, "y": [*map(typed, LOW + HIGH), *[None] * 4]})
    pyarrow.parquet.write_table(table, "in.parquet")
    filled("in.parquet", "out.parquet")
    column = pyarrow.parquet.read_table("out.parquet")["y"]
    assert column[:8] == table["y"][:8] and typed(1) <= column[8].as_py() <= typed(3)


def test_a_workbook_comes_back_with_the_labels_of_another():
    few(id=[f"{n:03}" for n in range(12)]).drop(columns="y").to_excel("in.xlsx", index=False)
    labels = pd.DataFrame({"id": range(8), "y": ["=small"] * 4 + ["large"] * 4})
    labels.to_csv("labels.csv", index=False)
    filled("in.xlsx", "out.xlsx", id="id", labels="labels.csv")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[1]] == ["x", "id", "y", "source", "confidence"]
    assert [cell.value for cell in sheet[10]][:4] == [1.25, "008", "=small", "model"]
    assert {cell.data_type for cell in sheet["C"]} == {"s"} and 0.5 < sheet["E10"].value <= 1


@pytest.mark.parametrize("scheduler", [None, pytest.param("disk", marks=pytest.mark.slow)])
def test_a_matrix_gets_its_positions_and_numbers(scheduler):
    np.save("in.npy", np.array(X)[:, None])
    few()[["y"]].to_csv("labels.csv")
    if scheduler:
        pytest.importorskip("dask")
        labels = pd.DataFrame({"row": range(8), "pick": "informative", "y": SIZES})
        labels.to_csv("labels.csv", index=False)
    filled("in.npy", labels="labels.csv", scheduler=scheduler)
    out = pd.read_csv("out.csv")
    assert out[["row", "x0", "y"]].to_numpy().T.tolist() == [list(range(12)), X, SIZES + FILLED]


@pytest.mark.slow
def test_a_file_that_cannot_be_read_keeps_its_row(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, x in enumerate(X):
        Image.new("L", (8, 8), int(25 * x)).save(f"photos/{number:02}.png")
    (tmp_path / "photos" / "01-broken.png").write_text("no picture")
    paths = [f"{number:02}.png" for number in range(8)]
    pd.DataFrame({"path": paths, "y": SIZES}).to_csv("labels.csv", index=False)
    assert filled("photos", labels="labels.csv", model=None)["left_empty"] == 1
    out = as_text("out.csv").set_index("path")
    assert out.loc["01-broken.png"].tolist() == ["", "", ""]
    assert out["y"].drop("01-broken.png").tolist() == SIZES + FILLED


def test_rows_in_memory_keep_their_index_and_their_types():
    rows = few(note=list("abcdefghijkl")).set_axis(range(100, 88, -1)).astype({"y": "category"})
    before = rows.copy()
    result = evaluate(None, rows.drop(columns="note"), "y")
    out = fill(result, rows)
    assert rows.equals(before) and out[["x", "note"]].equals(rows[["x", "note"]])
    assert out["y"].tolist() == SIZES + FILLED and out["y"].dtype == rows["y"].dtype
    assert result.summary["filled"]["predicted"] == 4 and "not known" in result.report()
    for wrong, message in [(rows[1:], "11 rows"), (rows[::-1], "another order")]:
        with pytest.raises(InputError, match=message):
            fill(result, wrong)


@pytest.mark.slow
def test_a_leak_withholds_the_score(rng):
    y = rng.normal(size=120)
    rows = pd.DataFrame({"x": rng.normal(size=120), "copy": 3 * y})
    result = evaluate(None, rows, np.where(np.arange(120) < 60, y, np.nan))
    fill(result, rows)
    assert result.summary["withheld"] == "leak" and result.summary["filled"]["value"] is None


@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("out.npy", "must end in one of"),
        ("in.csv", "is also an input"),
        ("labels.csv", "is also an input"),
        ("mine.csv", "your own file"),
        ("in.csv/out.csv", "is a file"),
        ("run/held-out.csv", "The run needs"),
        ("long.xlsx", "32,767 characters in a cell, and one in 'note' has 32,768"),
        ("rows.xlsx", "12 rows, and this one would have 13"),
        ("columns.xlsx", "4 columns, and this one would have 5"),
    ],
)
def test_a_bad_output_is_refused_before_the_fit(cli, monkeypatch, to, message):
    for name in ("in.csv", "labels.csv", "mine.csv"):
        few(note=["🙂" * 16_384, *"bcdefghijkl"]).to_csv(name, index=False)
    limit = {"rows.xlsx": ("MOST_ROWS", 12), "columns.xlsx": ("MOST_COLUMNS", 4)}.get(to)
    if limit:
        monkeypatch.setattr(workbooks, *limit)
    monkeypatch.setattr("contextures.workflows.fit_file", None)
    options = ["--target", "y", "--labels", "labels.csv", "--out", "run", "--overwrite"]
    assert message in cli("fit", "in.csv", *options, "--fill", to, status=2).err
    assert sorted(os.listdir()) == ["in.csv", "labels.csv", "mine.csv"]


def test_it_is_as_private_as_the_data_and_replaces_only_itself():
    few().to_csv("in.csv", index=False)
    os.chmod("in.csv", 0o600)
    result = fit_file("in.csv", "y")
    predict_file(result.model, "in.csv", "out.csv")
    for to in ("out.csv", "out.xlsx", "out.xlsx"):
        fill_file(result, to)
        assert stat.S_IMODE(os.stat(to).st_mode) == 0o600
    with open("out.csv", "a") as file:
        file.write("3,small,me,\n")
    with pytest.raises(InputError, match=r"fill_file\(result, 'out-2.csv'\)"):
        fill_file(result, "out.csv")
    few()[::-1].to_csv("in.csv", index=False)
    with pytest.raises(InputError, match="has changed since"):
        fill_file(result, "later.csv")


def test_a_filled_file_is_not_taken_for_labels(cli):
    few().to_csv("in.csv", index=False)
    filled("in.csv")
    told = cli("fit", "out.csv", "--target", "y", "--out", "run", status=2).err
    assert "marks 4 answers of a model" in told and "--drop source --drop confidence" in told
    assert filled("out.csv", "again.csv", drop=["source", "confidence"])["given"] == 12


@pytest.mark.slow
def test_the_score_of_tags_is_that_of_the_whole_file(rng):
    rows = rng.normal(size=(300, 3))
    truth = (rows + rng.normal(size=rows.shape) / 2 > 0.3).astype(int)
    result = evaluate(None, rows, np.where(np.arange(300)[:, None] < 60, truth, np.nan))
    marks = MultiLabelBinarizer().fit_transform(fill(result, rows)["target"])
    stated = result.summary["filled"]
    assert stated["low"] <= f1_score(truth, marks, average="micro") <= stated["high"] < 1


@pytest.mark.parametrize(
    ("labels", "kind", "options"),
    [
        (SIZES, pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), {}),
        ([10, 15, 20, 25, 80, 85, 90, 95], pyarrow.int8(), {}),
        ([Decimal(str(each)) for each in LOW + HIGH], pyarrow.decimal128(4, 2), {}),
        ([["a"]] * 4 + [["b", "c"]] * 4, pyarrow.list_(pyarrow.string()), {"tags": ";"}),
    ],
)
def test_a_part_at_a_time_gives_the_same_file(labels, kind, options, monkeypatch):
    """There is an empty row, and one part has nothing but that."""
    monkeypatch.setattr(filled_file, "_ROWS_A_PART", 2)
    y = pyarrow.array([*labels, None, None, None, None, None], kind)
    table = pyarrow.table({"x": [*X[:8], None, *X[8:]], "y": y})
    os.mkdir("parts")
    for name, part in enumerate([table[:3], table[3:8], table[8:9], table[9:]]):
        pyarrow.parquet.write_table(part, f"parts/{name}.parquet")
    task = "regression" if isinstance(labels[0], int | Decimal) else None
    result = fit_file(DataFile("parts", **options), "y", task=task, contexts=["linear"])
    fill_file(result, "whole.parquet")
    source = INPUTS[result]
    INPUTS[result] = replace(source, data=replace(source.data, scheduler="disk"))
    fill_file(result, "in-parts")
    whole, in_parts = map(pyarrow.parquet.read_table, ["whole.parquet", "in-parts"])
    assert in_parts == whole
    assert in_parts["source"].to_pylist() == ["label"] * 8 + [None] + ["model"] * 4
