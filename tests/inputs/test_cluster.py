import os
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from contextures import ContextEncoder, InputError, load
from contextures.contexts import RBF, Kernel, Linear, Neighbors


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
        ContextEncoder(Neighbors()).fit(da.from_array(X, 9000))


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
