"""Inputs that could pass for something else are read rightly, or the user is told."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from contextures import ContextEncoder, ContextureClassifier, ContextureWarning, InputError, load
from contextures.contexts import Graph, Linear

QUICKLY = "--context", "linear", "--no-raw", "--out", "run"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.normal(size=(60, 3)).round(4), columns=list("abc"))


def test_a_saved_index_is_no_data(cli, table, rng):
    table.to_csv("one.csv")
    (0 * table + rng.normal(size=table.shape)).to_csv("two.csv")
    assert cli("compare", "one.csv", "two.csv", "--json").json["cka"] < 0.3
    ring = pd.DataFrame({"from": range(60), "to": np.roll(range(60), 1)})
    values = []
    for index in (False, True):
        ring.to_csv("edges.csv", index=index)
        cli("fit", "one.csv", "--context", "graph:edges=edges.csv", "--dim", 2, "-o", f"r{index}")
        values.append(load(f"r{index}").spectrum_.singular_values)
    np.testing.assert_allclose(values, (1 + np.cos(2 * np.pi / 60)) / 2, atol=1e-5)


@pytest.mark.slow
def test_none_among_numbered_classes(cli, table):
    table.assign(y=["none", "1", "2"] * 20).to_csv("t.csv", index=False)
    said = cli("fit", "t.csv", "--target", "y", *QUICKLY, status=2).err
    assert "--unlabelled none" in said and "--real-label none" in said
    cli("fit", "t.csv", "--target", "y", "--task", "classification", *QUICKLY, "--overwrite")
    assert list(load("run").classes_) == ["1", "2", "none"]


def test_typed_cells_ignore_the_training_files_decimal_mark(cli, table):
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    cli("fit", "t.csv", "--context", "linear", "--dim", 2, "-o", "run")
    new = pd.DataFrame({"a": [1.234], "b": [2.125], "c": [1]})
    new.to_excel("new.xlsx", index=False)
    cli("transform", "run", "new.xlsx", "-o", "z.npy")
    np.testing.assert_allclose(np.load("z.npy"), load("run").transform(new), atol=1e-6)
    new.to_csv("new.csv", index=False)
    assert "--decimal" in cli("transform", "run", "new.csv", "-o", "z.npy").err


def test_lost_columns_and_rows_are_named(cli, table):
    table = table.assign(year=range(1960, 2020), paid=[True, False] * 30)
    mass = [f"{n} {['kg', 'km', 'boxes'][n % 3]}" for n in range(60)]
    table.assign(mass=mass).to_csv("t.csv", index=False)
    done = cli("fit", "t.csv", "--context", "linear", "--dim", 2, "-o", "run", "--json")
    assert "'mass' was left out" in done.err
    assert {c["column"]: c["kind"] for c in done.json["columns"]}["year"] == "number"
    table.assign(a=None, paid=[1, 0] * 30).drop(5).reindex(range(60)).to_csv("n.csv", index=False)
    told = cli("transform", "run", "n.csv", "-o", "z.csv").err
    assert "without any 'a': 59" in told and "n.csv: 1 skipped" in told and "unseen" not in told


def test_labels_in_another_order_are_refused(cli, table):
    table.assign(key=range(60)).to_csv("t.csv", index=False)
    pd.DataFrame({"key": range(60)[::-1], "y": [0, 1] * 30}).to_csv("y.csv", index=False)
    line = "fit", "t.csv", "--labels", "y.csv", "--target", "y", *QUICKLY
    assert "--id key" in cli(*line, status=2).err


def test_parquet_lists(cli, table):
    table.assign(tags=[["x", "y"], ["z"]] * 30, emb=table.to_numpy().tolist()).to_parquet("t.pq")
    done = cli("fit", "t.pq", "--drop", "emb", "--context", "linear", "-o", "run", "--json")
    assert [column["column"] for column in done.json["columns"]] == ["a", "b", "c", "tags"]


@pytest.mark.slow
def test_archives_with_text_labels(cli, table):
    y = np.where(table["a"] > 0, "positive", "negative")
    np.savez("t.npz", X=table.to_numpy("f4"), y=y)
    cli("fit", "t.npz", "--target", "y", *QUICKLY)
    assert load("run").n_features_in_ == 3
    np.savez("t.npz", X=table.to_numpy("f4"), y=y.astype(object))
    assert "Python objects" in cli("score", "t.npz", status=2).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--context", "kernel:name=chi2"], "--no-scale"),
        (["--context", "transformation:function=numpy.sin"], "(rows, rng)"),
        (["--context", "linear", "--time", "a"], "context future"),
    ],
)
def test_unusable_settings_name_their_cause(cli, table, flags, cause):
    table.to_csv("t.csv", index=False)
    assert cause in cli("fit", "t.csv", *flags, "-o", "run", status=2).err


@pytest.mark.parametrize("gap", ["", "nan", np.ma.masked])
def test_spellings_of_no_label(table, gap):
    y = np.where(table["a"] > 0, "yes", "no")
    y = np.ma.array(y) if gap is np.ma.masked else y
    y[30:] = gap
    model = ContextureClassifier([Linear()], raw=False).fit(table, y)
    assert list(model.classes_) == ["no", "yes"]
    assert model.score(table, y) == model.score(table[:30], y[:30])
    with pytest.raises(InputError, match="30 entries"):
        model.score(table, y[:30])


def test_a_graph_needs_distinct_rows():
    encoder = ContextEncoder(Graph([(i, (i + 1) % 40) for i in range(40)]), 2)
    with pytest.warns(ContextureWarning, match="only 4 distinct rows"):
        encoder.fit(np.arange(40)[:, None] % 4)
    circle = encoder.fit_transform(sp.eye_array(40, format="csr"))
    np.testing.assert_allclose((circle**2).sum(axis=1), 2, atol=1e-3)


def test_one_mistyped_factor_changes_no_verdict(cli, rng):
    a, b = rng.integers(3, size=(2, 300))
    Z = rng.normal(size=(3, 8))[a] + rng.normal(size=(3, 8))[b] + 0.1 * rng.normal(size=(300, 8))
    Z[7] = np.nan
    np.save("z.npy", Z)
    colours = np.array(["red", "blue", "grey", "rde"])[[3, *a[1:]]]
    pd.DataFrame({"id": range(300), "a": colours, "b": b}).to_csv("f.csv", index=False)
    line = "audit", "z.npy", "--labels", "f.csv", "--id", "id", "--factors", "a,b", "--no-mlp"
    done = cli(*line, "--json")
    assert done.json["decodability"]["a"]["value"] > 0.95
    assert all(words in done.err for words in ("'rde'", "1 row of z.npy holds NaN"))
