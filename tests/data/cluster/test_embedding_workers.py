"""Texts and photos on a cluster: the results of one machine, with each row embedded once."""

import os
import shutil
from collections import Counter
from pathlib import Path

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from tiny_models import distinct_texts, known_dinov2

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureWarning,
    InputError,
    evaluate,
    explore,
    suggest,
)
from contextures.contexts import Linear
from contextures.data.cluster import embedding, rows
from contextures.data.cluster.workers import worker_address
from contextures.encoders import auto_model, large_piles
from contextures.pretrained.embedders import TextEmbedder, fastest_embedder
from contextures.pretrained.texts import text_network
from contextures.runtime.resources import current

pytestmark = pytest.mark.slow

N_ROWS, N_LABELS, N_DRAWN, N_KEPT, PIECE = 900, 40, 200, 100, 80
FIT = ["--target", "topic", "--id", "id", "--context", "linear", "--json"]


@pytest.fixture(scope="module")
def client():
    """Its workers have no cache, so whatever is asked for twice is embedded twice."""
    environment = {"CONTEXTURES_CACHE_SIZE": "0"}
    with (
        LocalCluster(2, threads_per_worker=1, dashboard_address=None, env=environment) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def far(client):
    return ["--scheduler", client.scheduler.address]


@pytest.fixture(autouse=True)
def small_world(auto, bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they started
    monkeypatch.setattr(auto_model, "ENGLISH", bert)
    monkeypatch.setattr(rows, "PILOT_ROWS", N_DRAWN)
    monkeypatch.setattr(large_piles, "UNLABELLED_FROM_A_CLUSTER", N_KEPT)
    monkeypatch.setattr(large_piles, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(embedding, "_TEXTS_A_PIECE", PIECE)


@pytest.fixture
def table(rng):
    """Three files, of which the last holds the only rows from Oslo."""
    texts, truth = distinct_texts(rng, N_ROWS)
    table = pd.DataFrame({"id": [f"{at:04}" for at in range(N_ROWS)], "text": texts})
    table["city"] = [*rng.choice(["Lyon", "Köln"], N_ROWS - 3), *["Oslo"] * 3]
    table["topic"] = pd.Series(truth).where(rng.permutation(N_ROWS) < N_LABELS)
    table["count"] = pd.array(rng.integers(9, size=N_ROWS), "Int8")
    Path("parts").mkdir()
    for at, part in enumerate(np.split(np.arange(N_ROWS), [50, 600])):
        table.iloc[part].to_parquet(f"parts/{at}.parquet", index=False)
    return table.assign(truth=truth)


@pytest.fixture
def embedded(client, tmp_path):
    """Counts each text that is embedded. The first process to meet the one in `fatal` dies."""
    log, fatal = tmp_path / "embedded", tmp_path / "fatal"
    log.mkdir()

    def watch():
        plain = TextEmbedder.plain = getattr(TextEmbedder, "plain", TextEmbedder.entries_by)

        def entries_by(embedder, network, texts):
            assert worker_address() is None or current().threads == 1
            with (log / str(os.getpid())).open("a") as file:
                file.writelines(f"{text}\n" for text in texts)
            if fatal.exists() and fatal.read_text() in texts:
                fatal.unlink()
                os._exit(1)
            return plain(embedder, network, texts)

        TextEmbedder.entries_by = entries_by

    def counts():
        assert not (log / str(os.getpid())).exists(), "The client embedded."
        found = Counter(line for file in log.iterdir() for line in file.read_text().splitlines())
        for file in log.iterdir():
            file.unlink()
        return found

    client.register_worker_callbacks(watch)  # a new worker is watched too
    watch()
    yield counts
    TextEmbedder.entries_by = TextEmbedder.plain


def test_fit_fill_and_predict_embed_each_row_once(table, client, far, embedded, cli):
    summary = cli("fit", "parts", *FIT, "--out", "run", "--by", "city", "--fill", "full", *far).json
    assert embedded() == Counter(table["text"])
    assert (summary["rows"], summary["rows_used"]) == (N_ROWS, N_LABELS + N_KEPT)
    assert "rows_left_out" in [notice["code"] for notice in summary["notices"]]
    sizes = {each["segment"]: each["rows"] for each in summary["counting"]["segments"]}
    assert sizes == table["city"].value_counts().to_dict()
    held = pd.read_csv("run/held-out.csv")
    assert (held["label"] == table["truth"][held["id"]].to_numpy()).all() and len(held) == N_LABELS

    cli("predict", "run", "parts", "-o", "answers", "--threads", 2, *far)
    assert embedded() == Counter(table["text"])
    assert max(client.run(lambda: text_network.cache_info().misses).values()) == 1
    cli("predict", "run", "parts", "-o", "near.parquet")
    near = pd.read_parquet("near.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("answers"), near, atol=1e-5)
    assert (near["prediction"] == table["truth"]).mean() > 0.9

    filled, own = map(pyarrow.parquet.read_table, ("full", "parts"))
    assert filled.schema.types[:5] == own.schema.types
    assert filled.drop_columns(["topic", "source", "confidence"]) == own.drop_columns("topic")
    assert filled["topic"].to_pylist() == table["topic"].fillna(near["prediction"]).tolist()
    is_given = table["topic"].notna()
    assert filled["source"].to_pylist() == np.where(is_given, "label", "model").tolist()
    confidences = near[["p_a", "p_b"]].max(axis=1).mask(is_given)
    np.testing.assert_allclose(filled["confidence"].to_numpy(), confidences, atol=6e-4)
    assert summary["filled"]["predicted"] == N_ROWS - N_LABELS


def test_a_small_pile_gives_the_model_of_one_machine(table, client):
    few = table[table["topic"].notna() | (table.index < 60)][["text", "topic"]]
    frame = dask.dataframe.from_pandas(few, 3)
    far, near = (
        ContextureClassifier([Linear()], raw=False, random_state=0).fit(X[["text"]], X["topic"])
        for X in (frame, few)
    )
    np.testing.assert_array_equal(far.predict_proba(table), near.predict_proba(table))


def test_a_lost_worker_costs_only_its_piece(table, client, far, embedded, cli):
    Path("fatal").write_text(table["text"][500])
    cli("embed", "parts", "--id", "id", "-o", "far.parquet", *far)
    counts = embedded()
    assert not Path("fatal").exists() and counts[table["text"][500]] == 2
    # The piece that it had just finished may not have been fetched yet.
    assert counts.total() <= N_ROWS + 2 * PIECE
    cli("embed", "parts", "--id", "id", "-o", "near.parquet")
    cli("embed", "parts", "--id", "id", "-o", "disk", "--scheduler", "disk")
    for found in ("far.parquet", "disk"):
        pd.testing.assert_frame_equal(pd.read_parquet(found), pd.read_parquet("near.parquet"))
    client.wait_for_workers(2)


def test_suggest_names_the_datas_own_rows(table, far, embedded, cli):
    options = ["--target", "topic", "--id", "id", "-n", 30, *far]
    cli("suggest", "parts", "--goal", "count", "-o", "sheet.csv", *options)
    assert set(embedded().values()) == {1}
    sheet = pd.read_csv("sheet.csv")
    assert (sheet["text"] == table["text"][sheet["row"]].to_numpy()).all()
    assert table["topic"][sheet["row"]].isna().all() and len(sheet) == 30
    refusal = cli("suggest", "parts", "--find", "a", "-o", "found.csv", *options, status=2)
    assert "--scheduler" in refusal.err


def test_rows_that_a_file_names_have_no_better_chance(table, cli):
    """Each seed draws anew, and the first 300 rows are a third of the unlabelled ones."""
    table[:300].assign(new="")[["id", "new"]].to_csv("empty.csv", index=False)
    options = ["--target", "new", "--id", "id", "--labels", "empty.csv", "--goal", "count"]
    drawn = []
    for seed in range(4):
        more = ["-n", 150, "--seed", seed, "--scheduler", "disk"]
        cli("suggest", "parts", "-o", "sheet.csv", *options, *more)
        drawn += pd.read_csv("sheet.csv")["row"].tolist()
    assert np.mean(np.array(drawn) < 300) == pytest.approx(1 / 3, abs=0.06)
    assert len(set(drawn)) > 2 * N_DRAWN


@pytest.mark.filterwarnings("ignore::contextures.ContextureWarning")
def test_a_dask_frame_takes_the_same_way(table, client, embedded):
    frame = dask.dataframe.read_parquet(Path("parts").absolute(), columns=["text", "topic", "city"])
    with pytest.warns(ContextureWarning, match=f"read {N_LABELS + N_KEPT} of the {N_ROWS} rows"):
        result = evaluate(ContextureClassifier([Linear()], raw=False), frame, "topic", by="city")
    assert embedded().total() == N_LABELS + N_KEPT
    held = result.held_out
    assert (held["label"] == table["truth"][held["row"]].to_numpy()).all()
    picks = suggest(frame[["text"]], frame["topic"], n=60)
    assert embedded().total() <= N_LABELS + N_DRAWN
    assert table["topic"][picks["row"]].isna().all() and picks["row"].max() > 2 * N_DRAWN
    encoder = ContextEncoder(Linear(), 3)
    lazy = encoder.fit_transform(frame["text"]).compute()
    np.testing.assert_allclose(lazy, encoder.transform(table["text"]), atol=1e-4)
    found = result.model.predict_proba(frame).compute()
    np.testing.assert_allclose(found, result.model.predict_proba(table), atol=1e-5)


def test_a_worker_without_the_model_says_so(table, far, bert, cli, monkeypatch):
    shutil.copytree(bert.name, "model")
    copy = type(bert)(**vars(bert) | {"name": str(Path("model").absolute())})
    monkeypatch.setattr(auto_model, "ENGLISH", copy)
    ContextEncoder(Linear(), 2).fit(table[["text"]][:50]).save("run")
    shutil.rmtree("model")
    said = " ".join(cli("transform", "run", "parts", "-o", "z", *far, status=2).err.split())
    assert "On the worker" in said and "--carry-model" in said and not Path("z").exists()


@pytest.fixture
def photos(rng, tmp_path, monkeypatch):
    """The last file of the table names only photos that are gone."""
    monkeypatch.setattr(auto_model, "PHOTOS", known_dinov2(tmp_path / "dino"))
    for folder in ("photos", "parts"):
        Path(folder).mkdir()
    for at in range(24):
        pixels = rng.integers(0, 120, (40, 40, 3), np.uint8)
        pixels[..., at % 2] += 130
        Image.fromarray(pixels).save(f"photos/{at}.png")
    table = pd.DataFrame({"id": range(30), "photo": [f"photos/{at}.png" for at in range(30)]})
    table["topic"] = ["red", "green"] * 8 + [None] * 14
    for at, part in enumerate((table[:24], table[24:])):
        part.to_parquet(f"parts/{at}.parquet", index=False)
    return table


def test_photos_are_found_from_the_tables_folder(photos, far, cli):
    os.chmod("photos/20.png", 0o600)
    cli("fit", "parts", *FIT, "--out", "run", "--fill", "full.csv", *far)
    filled = pd.read_csv("full.csv")
    assert filled["topic"][:24].tolist() == ["red", "green"] * 12
    assert filled["topic"][24:].isna().all()
    said = cli("predict", "run", "parts", "-o", "far.csv", *far).err
    assert "cannot be read or are too short: 6" in said
    assert Path("far.csv").stat().st_mode & 0o077 == 0
    shutil.rmtree("photos")
    assert "No file in the column" in cli("predict", "run", "parts", "-o", "z", *far, status=2).err


def test_a_file_that_only_a_worker_lacks_is_no_gap(photos, client):
    """The workers started in another folder, where these relative paths lead nowhere."""
    table = rows.ClusterRows.read(Path("parts"))
    pieces = embedding.Pieces(table, embedders={"photo": fastest_embedder(auto_model.PHOTOS)})
    with pytest.raises(InputError, match=r"The worker .* cannot find photos/0\.png"):
        list(pieces.results(lambda piece, start: None))


def test_explore_places_every_row(table, far, embedded, cli):
    options = ["--id", "id", "--text", "text", "--groups", 2, "--json", *far]
    summary = cli("explore", "parts", "--out", "seen", *options).json
    assert embedded() == Counter(table["text"])
    found = pd.read_csv("seen/rows.csv", dtype={"id": str})
    assert found["id"].equals(table["id"]) and found["row"].tolist() == list(range(N_ROWS))
    assert (summary["rows"], summary["rows_used"]) == (N_ROWS, N_DRAWN)
    sizes = {each["group"]: each["size"] for each in summary["groups"]}
    assert sizes == found["group"].value_counts().to_dict()
    assert f"only within a random {N_DRAWN} rows" in Path("seen/explore.html").read_text()
    assert "--since" in cli("explore", "parts", "--since", "parts", "-o", "z", *far, status=2).err


def test_rows_outside_the_draw_follow_their_kind(rng):
    X, blob = make_blobs([500, 300, 100], n_features=6, random_state=0)
    X[::100] += 6 * rng.normal(size=(9, 6))
    with dask.config.set(scheduler="synchronous"):
        found = explore(dask.array.from_array(X, (250, 6)))
    is_usual = np.arange(N_ROWS) % 100 > 0
    assert (found.rows["group"] == blob + 1)[is_usual].all()
    assert found.rows["oddness"][~is_usual].min() > found.rows["oddness"][is_usual].max()
    assert found.rows["oddness"].median() == pytest.approx(1, abs=0.1)
    assert 9 <= found.summary["odd_rows"] < 15
    places = found.rows[["x", "y"]][is_usual]
    assert KNeighborsClassifier().fit(places, blob[is_usual]).score(places, blob[is_usual]) == 1
    for group in found.summary["groups"]:
        assert set(blob[group["typical_rows"]]) == {group["group"] - 1}
