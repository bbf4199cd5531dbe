import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from contextures import load
from contextures.cli import main
from contextures.data.files import tables


@pytest.fixture(scope="module")
def run(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shop.to_csv(folder / "shop.csv", index=False)
    arguments = ["fit", folder / "shop.csv", "--target", "returned", "--id", "order", "--dim", 5]
    assert main([*map(str, arguments), "--out", str(folder / "run")]) == 0
    return folder / "run", folder / "shop.csv"


def test_fit_predict_and_transform(run, shop, cli, tmp_path, monkeypatch):
    summary = json.loads((run[0] / "summary.json").read_text())
    assert (summary["rows"], summary["labelled"], summary["task"]) == (240, 60, "classification")
    monkeypatch.setattr(tables, "CHUNK_CELLS", 300)
    cli("predict", *run, "-o", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv", dtype={"order": str})
    assert list(found) == ["order", "prediction", "p_no", "p_yes"]
    assert list(found["order"]) == list(shop["order"])
    assert (
        (found["prediction"] == "yes") == ((shop["price"] > 1200) ^ (shop["city"] == "Oslo"))
    ).mean() > 0.85
    for name, read in [("z.npy", np.load), ("z.parquet", lambda p: pd.read_parquet(p).iloc[:, 1:])]:
        cli("transform", *run, "-o", tmp_path / name)
        np.testing.assert_allclose(read(tmp_path / name), load(run[0]).transform(shop), atol=1e-9)
    assert list(pd.read_parquet(tmp_path / "z.parquet")) == ["order", "z1", "z2", "z3", "z4", "z5"]


def test_warnings_count_over_all_chunks(run, shop, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 300)
    shop.assign(city="Riga").to_csv(tmp_path / "new.csv", index=False)
    assert (
        "unseen in training: 240"
        in cli("predict", run[0], tmp_path / "new.csv", "-o", tmp_path / "p.csv").err
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit {data} --target retrned --out {out}", "Did you mean 'returned'"),
        ("fit {tmp}/one.csv --target returned --out {out}", "only one class"),
        ("fit {tmp}/none.csv --target returned --out {out}", "no labels"),
        ("fit {tmp}/empty.csv --out {out}", "is empty"),
        ("fit {tmp}/absent.csv --out {out}", "does not exist"),
        ("fit {data} --labels {tmp}/short.csv --target y --out {out}", "2 rows, but"),
        ("fit {data} --target returned --metric rmse --out {out}", "metric for numbers"),
        ("fit {data} --target returned --task regression --out {out}", "'yes'"),
        ("fit {data} --context rbf:gamma=-1 --out {out}", "gamma must be a positive"),
        ("fit {data} --context rbf:gamma=1e-12 --out {out}", "Raise gamma"),
        ("fit {data} --context trees --out {out}", "needs --target"),
        ("fit {data} --dim 0 --out {out}", "--dim"),
        ("fit {data} --memory lots --out {out}", "like 4GB"),
        ("fit {data} --out {run}", "--overwrite"),
        ("fit {data} --out {tmp} --overwrite", "holds other files"),
        ("fit {data}", "--out"),
        ("score {data} --out {run} --overwrite", "holds a model"),
        ("predict {tmp} {data} -o {out}.csv", "not a saved model"),
        ("predict {run} {tmp}/short.csv -o {out}.csv", "lacks the columns 'price'"),
        ("predict {run} {data} -o {data}", "also an input"),
        ("predict {run} {data} -o {out}.npy", "is text"),
        ("transform {run} {data} -o {out}.doc", "must end in"),
        ("compare {data} {data}", "--id or --drop"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(
    arguments, message, run, shop, cli, tmp_path
):
    shop.assign(returned="no").to_csv(tmp_path / "one.csv", index=False)
    shop.assign(returned=None).to_csv(tmp_path / "none.csv", index=False)
    (tmp_path / "empty.csv").touch()
    (tmp_path / "short.csv").write_text("y\na\nb\n")
    before = set(tmp_path.iterdir())
    line = arguments.format(data=run[1], run=run[0], tmp=tmp_path, out=tmp_path / "out")
    assert message in cli(*line.split(), status=2).err
    assert set(tmp_path.iterdir()) == before


@pytest.mark.slow
def test_matrices_with_labels_beside_or_inside(cli, rng, tmp_path):
    X = rng.normal(size=(150, 4)).astype(np.float16)
    y = np.where(np.arange(150) < 40, X[:, 0] * 2.0, np.nan)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    np.savez(tmp_path / "both.npz", rows=X, y=y, name=np.arange(150) + 7)
    sp.save_npz(tmp_path / "sparse.npz", sp.csr_array(X.astype(np.float32)))
    cli(
        "fit",
        tmp_path / "X.npy",
        "--labels",
        tmp_path / "y.npy",
        "--target",
        "y",
        "--out",
        tmp_path / "a",
    )
    cli("fit", tmp_path / "both.npz", "--target", "y", "--id", "name", "--out", tmp_path / "b")
    cli("predict", tmp_path / "b", tmp_path / "both.npz", "-o", tmp_path / "named.csv")
    assert list(pd.read_csv(tmp_path / "named.csv")["name"]) == list(range(7, 157))
    for name in "ab":
        cli("predict", tmp_path / name, tmp_path / "sparse.npz", "-o", tmp_path / f"{name}.npy")
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy")[:, 0], 2 * X[:, 0], atol=0.5)


def test_score_says_which_tau_to_ignore(run, cli):
    options = ["--id", "order", "--drop", "returned", "--context=neighbors:k=20"]
    assert "in brackets" not in cli("score", run[1], *options).out
    printed = cli("score", run[1], *options, "--context=rbf:gamma=0.001").out
    assert "Ignore a τ in brackets" in printed
    lines = [line for line in printed.splitlines() if re.search(r" \(\d\.\d+\) ", line)]
    assert len(lines) == 1 and "rbf" in lines[0]


def test_score_recommends_a_spec_that_fit_takes(run, cli, tmp_path):
    given = ["rbf:gamma=1e9", "Neighbours:k=20", "linear"]
    options = ["--id", "order", "--drop", "returned", *(f"--context={spec}" for spec in given)]
    found = cli("score", run[1], *options, "--json").json
    assert {row["context"] for row in found["contexts"]} == set(given)
    assert (
        found["contexts"][-1]["association"] == "too strong"
        and found["contexts"][-1]["tau"] is None
    )
    assert found["recommended"] in given[1:]
    labelled = cli("score", run[1], "--id", "order", "--target", "returned", "--json").json
    blind = cli("score", run[1], "--id", "order", "--drop", "returned", "--json").json
    usable = [row for row in labelled["contexts"] if row["association"] in ("moderate", None)]
    on_labels = min(usable, key=lambda row: row["label_error"])
    assert labelled["recommended"] == on_labels["context"] and on_labels["compatibility"]
    summary = cli("fit", run[1], *options[:4], "--out", tmp_path / "run", "--json").json
    assert summary["context"] == blind["recommended"]
    assert (
        "only transform"
        in cli("predict", tmp_path / "run", run[1], "-o", tmp_path / "p.csv", status=2).err
    )


def test_side_files_are_matched_by_id_and_not_needed_later(run, shop, cli, rng, tmp_path):
    pd.DataFrame({"from": shop["order"], "to": rng.permutation(shop["order"])}).to_csv(
        tmp_path / "e.csv", index=False
    )
    teacher = pd.DataFrame({"order": shop["order"], "t": np.sqrt(shop["price"])})
    teacher.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    inner = f"convex(graph:edges={tmp_path}/e.csv,rbf):weights=minimax"
    spec = f"concat(teacher:file={tmp_path}/t.csv,{inner})"
    cli(
        "fit",
        run[1],
        "--id",
        "order",
        "--drop",
        "returned",
        "--context",
        spec,
        "--dim",
        4,
        "--out",
        tmp_path / "r",
    )
    (tmp_path / "t.csv").unlink()
    cli("transform", tmp_path / "r", run[1], "-o", tmp_path / "z.csv")
    assert abs(pd.read_csv(tmp_path / "z.csv")["z1"].corr(teacher["t"])) > 0.9999
    (tmp_path / "e.csv").write_text("from,to\n00001,nobody\n")
    failed = cli(
        "score", run[1], "--id", "order", "--context", f"graph:edges={tmp_path}/e.csv", status=2
    )
    assert "'nobody' are not in the data" in failed.err


def test_compare_joins_on_ids(cli, rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc")).assign(id=range(80))
    table.to_csv(tmp_path / "a.csv", index=False)
    table[::-1].to_parquet(tmp_path / "b.parquet")
    found = cli(
        "compare",
        tmp_path / "a.csv",
        tmp_path / "b.parquet",
        "--id",
        "id",
        "--json",
        "--out",
        tmp_path / "c",
    ).json
    assert [found[key] for key in ("cca", "cka", "mutual_knn")] == pytest.approx([1, 1, 1])
    assert "Shared directions" in (tmp_path / "c" / "report.html").read_text()


@pytest.mark.slow
def test_help_and_import_load_nothing_heavy():
    code = (
        "import sys, contextures.cli as c; c.main(['fit', '--help']);"
        "assert not {'numpy', 'sklearn', 'pandas'} & set(sys.modules);"
        "from contextures import *; assert not {'torch', 'dask'} & set(sys.modules)"
    )
    assert (
        "--target"
        in subprocess.run(
            [sys.executable, "-c", code], check=True, capture_output=True, text=True
        ).stdout
    )


def test_predict_without_an_output_writes_a_new_file_each_time(run, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("predict", *run).out == "Wrote 240 rows to predictions.csv.\n"
    assert cli("predict", *run).out == "Wrote 240 rows to predictions-2.csv.\n"
    assert len(pd.read_csv("predictions-2.csv")["prediction"]) == 240
