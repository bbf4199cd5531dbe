import os
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from contextures import ContextEncoder, InputError, load
from contextures.contexts import RBF, Kernel, Linear, Neighbors
from contextures.solvers import Anchors

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def X():
    rows = np.random.default_rng(0).gamma(3, size=(34_000, 3)) * [1, 0.7, 0.4]
    return np.vstack([rows, rows[:2000]])


def encoder(context, **settings):
    return ContextEncoder(context, 3, solver="landmarks", random_state=0, **settings)


@pytest.mark.parametrize("context", [RBF(0.05), Kernel(gamma=0.05), Linear()])
def test_a_cluster_matches_one_machine(context, client, X):
    alone, spread = encoder(context).fit(X), encoder(context).fit(da.from_array(X, (7000, 2)))
    np.testing.assert_allclose(
        spread.spectrum_.singular_values, alone.spectrum_.singular_values, atol=1e-5
    )
    lazy = spread.transform(da.from_array(X, 9000))
    np.testing.assert_allclose(lazy.compute(), alone.transform(X), atol=1e-3, rtol=1e-3)


def test_a_worker_that_dies_mid_fit_changes_nothing(client, X, tmp_path):
    def fragile(block, folder):
        """The process that makes the twelfth read of a partition exits."""
        (Path(folder) / f"{os.getpid()}-{np.random.default_rng().integers(2**62)}").touch()
        if len(os.listdir(folder)) >= 12:
            try:
                os.close(os.open(Path(folder) / "died", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return block
            os._exit(1)
        return block

    rows = da.from_array(X, 9000)
    shaken = encoder(RBF(0.05)).fit(rows.map_blocks(fragile, str(tmp_path), meta=X[:0]))
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(
        shaken.transform(X[:99]), encoder(RBF(0.05)).fit(rows).transform(X[:99])
    )


def test_a_context_that_needs_all_rows_is_refused(client, X):
    with pytest.raises(InputError, match="needs all rows on one machine"):
        ContextEncoder(Neighbors(), solver="iterative").fit(da.from_array(X, 9000))


def test_anchors_on_a_cluster_match_one_machine(client, X):
    alone, spread = (
        ContextEncoder(Neighbors(), 3, solver=Anchors(300), random_state=0).fit(rows)
        for rows in (X, da.from_array(X, 7000))
    )
    np.testing.assert_allclose(spread.transform(X[:500]), alone.transform(X[:500]), atol=1e-3)


def test_the_commands_work_on_a_folder_of_parquet_files(client, X, cli, tmp_path):
    table = pd.DataFrame(X, columns=list("abc")).assign(id=np.arange(len(X)))
    table["big"] = np.where(table["id"] % 400, None, np.where(X[:, 0] > 3, "yes", "no"))
    (folder := tmp_path / "parts").mkdir()
    for part in range(4):
        table.iloc[9000 * part : 9000 * (part + 1)].to_parquet(folder / f"{part}.parquet")
    cluster = ["--scheduler", client.scheduler.address]
    options = ["--id", "id", "--drop", "big", "--context", "rbf:gamma=0.1", "--dim", 3]
    cli("fit", folder, "--out", tmp_path / "far", *options, *cluster)
    cli("fit", folder, "--out", tmp_path / "near", *options)
    cli("transform", tmp_path / "far", folder, "-o", tmp_path / "z", *cluster)
    found = pd.read_parquet(tmp_path / "z").drop(columns="id")
    # Scaling rounds differently by partition, which picks other landmarks.
    near = load(tmp_path / "near").transform(table)
    assert (found.to_numpy() * near).mean(axis=0).min() > 0.9999

    summary = cli(
        "fit",
        folder,
        "--target",
        "big",
        "--id",
        "id",
        "--out",
        tmp_path / "run",
        "--json",
        *cluster,
    ).json
    assert (summary["rows"], summary["labelled"]) == (36_000, 90)
    cli("predict", tmp_path / "run", folder, "-o", tmp_path / "p.csv", *cluster)
    predictions = pd.read_csv(tmp_path / "p.csv")
    assert (predictions["id"] == table["id"]).all()
    assert ((predictions["prediction"] == "yes") == (X[:, 0] > 3)).mean() > 0.95


@pytest.mark.parametrize("by_id", [False, True])
def test_the_labelling_loop_names_the_datas_own_rows(by_id, client, X, cli, tmp_path):
    table = pd.DataFrame(X, columns=list("abc")).assign(id=[f"{i:06}" for i in range(len(X))])
    table.to_parquet(data := tmp_path / "rows.parquet", row_group_size=7000)
    key = "id" if by_id else "row"
    options = ["--target", "big", "--id" if by_id else "--drop", "id"]
    options += ["--scheduler", client.scheduler.address if by_id else "disk"]
    answered = []
    for sheet in (tmp_path / "first.csv", tmp_path / "second.csv"):
        cli("suggest", data, "-n", 20, "--check", 0.5, "-o", sheet, *options)
        picks = pd.read_csv(sheet)
        np.testing.assert_allclose(picks["a"], X[picks[key], 0])
        picks.assign(big=np.where(picks["a"] > 3, "yes", "no")).to_csv(sheet, index=False)
        answered += picks[key].tolist()
        options += ["--labels", sheet]
    cli("fit", data, "--context", "linear", "--out", tmp_path / "run", *options)
    held = pd.read_csv(tmp_path / "run" / "held-out.csv")
    assert sorted(held[key]) == sorted(set(answered)) and len(held) == 40
    assert ((held["label"] == "yes") == (X[held[key], 0] > 3)).all()


def test_rows_that_do_not_fit_are_read_from_disk(cli, tmp_path, rng):
    np.save(data := tmp_path / "line.npy", line := rng.random((120_000, 1)))
    options = ["--context", "neighbors", "--dim", 2, "--memory", "100MB", "--json"]
    summary = cli("fit", data, "--out", tmp_path / "run", *options).json
    assert "streamed" in [notice["code"] for notice in summary["notices"]]
    assert (summary["contexts"][0]["solver"], summary["rows_used"]) == ("anchors", 120_000)
    assert (tmp_path / "run" / "model.safetensors").stat().st_size < line.nbytes
