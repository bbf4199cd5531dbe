"""A small fit, save, load and predict of each kind of data.

`make test` runs this file at the lowest versions that pyproject.toml allows.
"""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import soundfile
from distributed import Client, LocalCluster
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tiny_models import WIDTH, save_bert

from contextures import ContextureClassifier, load
from contextures.neural import Pretrained
from contextures.pretrained.catalogue import ENGLISH, PHOTOS

pytestmark = pytest.mark.slow

N_ROWS = 60
N_LABELLED = 24
TRUTH = np.array(["low", "high"] * (N_ROWS // 2), object)
IS_HIGH = TRUTH == "high"
LABELS = np.where(np.arange(N_ROWS) < N_LABELLED, TRUTH, None)
LEAST_ACCURACY = 0.85  # each kind's classes are far apart


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "key": [f"r{row:03}" for row in range(N_ROWS)],
            "size": (rng.normal(size=N_ROWS) + 6 * IS_HIGH).round(2),
            "weight": [f"{3 + 9 * high + row % 5} kg" for row, high in enumerate(IS_HIGH)],
            "city": rng.choice(["Köln", "Lyon", None], N_ROWS),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, N_ROWS), "D"),
            "level": LABELS,
        }
    )


@pytest.fixture
def matrix(rng):
    return rng.random((N_ROWS, 6)) * (np.arange(6) % 2 == IS_HIGH[:, None])


def check_commands(cli, data, *options):
    """Fit on `data`, and predict it from the saved model."""
    cli("fit", data, "--target", "level", "--out", "run", *options)
    cli("predict", "run", data, "-o", "predictions.csv")
    assert (pd.read_csv("predictions.csv")["prediction"] == TRUTH).mean() >= LEAST_ACCURACY


def check_estimator(X, **options):
    model = ContextureClassifier(random_state=0, **options).fit(X, LABELS)
    model.save("model")
    np.testing.assert_allclose(load("model").predict_proba(X), model.predict_proba(X), atol=1e-6)
    assert (model.predict(X) == TRUTH).mean() >= LEAST_ACCURACY


def write_labels_of(names):
    labels = pd.DataFrame({"path": names, "level": LABELS})
    labels.dropna().to_csv("labels.csv", index=False)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_table(cli, table, suffix):
    write = {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}[suffix]
    write(f"table.{suffix}", index=False)
    check_commands(cli, f"table.{suffix}", "--id", "key")


def test_exploring(cli, table):
    table.to_csv("table.csv", index=False)
    cli("explore", "table.csv", "--id", "key", "--show", "level", "--out", "explored")
    assert pd.read_csv("explored/rows.csv")["key"].equals(pd.read_csv("table.csv")["key"])


def test_text(rng):
    words = {False: ["cold", "wet", "grey", "冷たい"], True: ["warm", "dry", "sunny!", "晴れ"]}
    check_estimator([" ".join(rng.choice(words[high], 8)) for high in IS_HIGH.tolist()])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array], ids=["dense", "sparse"])
def test_a_matrix(matrix, form):
    check_estimator(form(matrix))


def test_images(cli, rng, tmp_path):
    (tmp_path / "images").mkdir()
    names = [f"{row:02}.png" for row in range(N_ROWS)]
    for name, high in zip(names, IS_HIGH, strict=True):
        pixels = rng.integers(0, 80, (12, 12, 3)) + 150 * high
        Image.fromarray(pixels.astype(np.uint8)).save(f"images/{name}")
    write_labels_of(names)
    check_commands(cli, "images", "--labels", "labels.csv", "--steps", 3)


def test_prose_and_photos_get_their_pretrained_models(auto, cli, rng):
    words = {False: ["cold", "wet", "grey", "the"], True: ["warm", "dry", "sunny", "the"]}
    texts = [" ".join(rng.choice(words[high], 8)) for high in IS_HIGH.tolist()]
    names = [f"{row:02}.png" for row in range(N_ROWS)]
    for name, high in zip(names, IS_HIGH, strict=True):
        pixels = rng.integers(0, 80, (32, 32, 3)) + ([170, 0, 0] if high else [0, 0, 170])
        Image.fromarray(pixels.astype(np.uint8)).save(name)
    pd.DataFrame({"text": texts, "photo": names, "level": LABELS}).to_csv("t.csv", index=False)
    check_commands(cli, "t.csv")
    models = [column["model"] for column in load("run").preparation_.decisions()]
    assert models == [ENGLISH.name, PHOTOS.name]


def test_recordings(cli, rng, tmp_path):
    (tmp_path / "sounds").mkdir()
    names = [f"{row:02}.wav" for row in range(N_ROWS)]
    for name, high in zip(names, IS_HIGH, strict=True):
        tone = np.sin(np.arange(2400) * (1.5 if high else 0.2))
        soundfile.write(f"sounds/{name}", tone / 2 + rng.normal(0, 0.02, 2400), 8000)
    write_labels_of(names)
    check_commands(cli, "sounds", "--labels", "labels.csv", "--steps", 3)


def test_series(cli, table):
    series = table[["size", "level"]].assign(step=np.arange(N_ROWS))
    series.to_csv("series.csv", index=False)
    check_commands(cli, "series.csv", "--context", "future", "--time", "step", "--steps", 3)


def test_a_pretrained_model_and_its_recipe(rng):
    texts = [" ".join(f"w{n}" for n in rng.integers(0, 5, 8) + 5 * high) for high in IS_HIGH]
    check_estimator(texts, pretrained=save_bert("bert"), fine_tune=True)
    steps = [modules.Transformer("bert"), modules.Pooling(WIDTH), modules.Dense(WIDTH, 4)]
    reference = SentenceTransformer(modules=steps, device="cpu")
    reference.save("recipe", create_model_card=False)
    reference.max_seq_length = 5
    found = Pretrained("recipe", max_length=5).transform(texts)
    np.testing.assert_allclose(found, reference.encode(texts), atol=1e-5)


def test_a_folder_on_a_cluster(cli, matrix, tmp_path):
    (tmp_path / "parts").mkdir()
    table = pd.DataFrame(matrix, columns=list("abcdef")).assign(level=LABELS)
    table[:30].to_parquet("parts/0.parquet", index=False)
    table[30:].to_parquet("parts/1.parquet", index=False)
    cluster = LocalCluster(1, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        check_commands(cli, "parts", "--scheduler", client.scheduler.address)


def test_suggest_and_then_fit_on_the_answers(cli, table):
    table.drop(columns="level").to_csv("table.csv", index=False)
    cli("suggest", "table.csv", "--id", "key", "--target", "level", "-n", 24, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet["level"] = sheet["key"].map(dict(zip(table["key"], TRUTH, strict=True)))
    sheet.to_csv("sheet.csv", index=False)
    check_commands(cli, "table.csv", "--id", "key", "--labels", "sheet.csv")
