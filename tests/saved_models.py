"""The models that are kept as fixtures, and the program that writes them.

    python tests/saved_models.py NAME...

writes the named fixtures in the current format. It refuses to replace one that exists, since a
fixture stands for what a release saved.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import is_regressor
from sklearn.datasets import load_sample_image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from contextures import (
    Concatenation,
    ContextEncoder,
    ContextureClassifier,
    ContextureRegressor,
    ContextureTagger,
    Sequences,
    Stack,
    evaluate,
    load,
    neural,
)
from contextures import contexts as c
from contextures.cli import main
from contextures.core.side import FromFile
from contextures.neural import objectives
from contextures.neural.networks import CPC, MLP, LeNet, ResNet, ResNet18, ResNet50, ViT
from contextures.neural.pretrained.label_contexture import Bert
from contextures.predictors.learners.tuned_text import TunedTextLearner
from contextures.solvers import Anchors, Auto, Landmarks
from contextures.store.migrations import FORMAT_VERSION

FIXTURES = Path(__file__).with_name("fixtures")
METHODS = ("transform", "predict_proba", "predict")
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: How far each of the unseen rows lies from a training row, in deviations. The last are outliers.
DISTANCES = (0.05, 0.2, 0.5, 1.0, 2.0, 6.0, 40.0)
UNSEEN_TEXTS = (
    "red hat",
    "new blue shoe for sale",
    "OLD  Shoe!",
    "a quite different sentence about the weather",
    "新しい靴",
    "hat " * 300,
    "",
)
UNSEEN_CELLS = {
    "clock": ["0:00", "23:59:59", "3:17 pm", "12:00", "07.30.00", "18:45", ""],
    "month": ["2001-03", "Mar 2002", "1990-01", "2050-12", "2002-07-01", "2001Q2", ""],
    "mass": ["1 kg", "250g", "2 lb", "0.5", "40 kg", "3 mg", ""],
    "gene": ["AA", "Aa", "aa", "aA", " aa ", "BB", ""],
}


def own_kernel(A, B):
    return (A @ B.T + 1) ** 2


def own_change(rows, rng):
    return rows + rng.normal(size=rows.shape)


def open_fixture(folder):
    if (folder / "model.joblib").exists():
        return joblib.load(folder / "model.joblib")
    return load(folder, kernel=own_kernel, function=own_change)


def recorded_rows(record):
    if isinstance(record["rows"], dict):
        return pd.DataFrame(record["rows"])
    rows = np.array(record["rows"], record["dtype"])
    return Sequences(rows, record["rate"]) if record["rate"] else rows


def answers(model, X):
    methods = [name for name in METHODS if hasattr(model, name)]
    if getattr(
        getattr(model, "fitted_", None), "record", None
    ):  # it was tested, so it has more to say
        methods += ["unfamiliar", "predict_interval" if is_regressor(model) else "predict_sure"]
    return {name: np.asarray(getattr(model, name)(X)).tolist() for name in methods}


def write_record(path, model, X):
    """Write the rows `X` and the model's answers on them."""
    if isinstance(X, pd.DataFrame):
        record = {"rows": X.to_dict("list"), "rate": None}
    elif isinstance(X, Sequences):
        record = {"rows": X.data.tolist(), "dtype": X.data.dtype.name, "rate": X.rate}
    else:
        record = {"rows": X.tolist(), "dtype": X.dtype.name, "rate": None}
    path.write_text(json.dumps(record | answers(model, recorded_rows(record))))


def unseen_array(known, rng):
    rows = known[np.arange(len(DISTANCES)) % len(known)].astype(float)
    distances = np.reshape(DISTANCES, (-1,) + (1,) * (rows.ndim - 1))
    rows = (rows + distances * known.std() * rng.normal(size=rows.shape)).round(4)
    if known.dtype == np.uint8:
        rows = rows.clip(0, 255)
    return rows.astype(known.dtype)


def unseen_column(name, known, rng):
    if name == "note":
        return list(UNSEEN_TEXTS)
    if name == "day":
        return [
            "2020-02-29",
            "2020-07-04",
            "2021-12-31",
            "2019-01-01",
            "1950-06-01",
            "2090-01-01",
            "",
        ]
    if name == "kind":
        return ["x", "y", "z", "X", " y ", "never seen", ""]
    if name in UNSEEN_CELLS:
        return UNSEEN_CELLS[name]
    if name == "t":
        return list(range(len(DISTANCES)))
    values = unseen_array(known.to_numpy(float), rng)
    return [*values[:2], None, *values[3:]]


def record_unseen(folder):
    """Record the answers on rows near to and far from those of expected.json, with gaps."""
    known = recorded_rows(json.loads((folder / "expected.json").read_text()))
    rng = np.random.default_rng(1)
    if isinstance(known, pd.DataFrame):
        rows = pd.DataFrame({name: unseen_column(name, known[name], rng) for name in known})
    elif isinstance(known, Sequences):
        rows = Sequences(unseen_array(known.data, rng), known.rate)
    else:
        rows = unseen_array(known, rng)
    write_record(folder / "unseen.json", open_fixture(folder), rows)


def orders(rng):
    """A table with every plain kind of column, and a skewed number that depends on it."""
    table = pd.DataFrame(rng.gamma(2, size=(60, 2)), columns=["a", "b"])
    table["kind"] = rng.choice(list("xyz"), 60)
    table["day"] = pd.date_range("2020-01-01", periods=60, freq="11D").strftime("%Y-%m-%d")
    table["constant"] = 1
    return table, np.exp(table["a"] + (table["kind"] == "x") + 0.1 * rng.normal(size=60))


def notes(rng):
    words = ["red", "blue", "shoe", "hat", "for", "sale", "old", "new"]
    return pd.DataFrame({"note": [" ".join(rng.choice(words, 5)) for _ in range(40)]})


def trained(context, network, objective=None):
    return ContextEncoder(context, 2, solver=neural.Neural(network, objective, steps=3))


def classifier(rng):
    table, y = orders(rng)
    return ContextureClassifier([c.Neighbors(8)], 3).fit(table, 1 * (y > 9)), table


def regressor(rng):
    table, y = orders(rng)
    return ContextureRegressor([c.Linear()], 3).fit(table, y), table


def encoder(rng):
    X = rng.gamma(2, size=(60, 3))
    return ContextEncoder(c.Neighbors(8), 3, scale=True).fit(X), X


def pipeline(rng):
    X = rng.gamma(2, size=(60, 3))
    steps = StandardScaler(), ContextEncoder(c.RBF(), 3), LogisticRegression()
    return make_pipeline(*steps).fit(X, 1 * (X[:, 0] > 2)), X


def approximate(rng):
    X = rng.normal(size=(5100, 2)).astype(np.float32)
    return ContextEncoder(c.Neighbors(), 2, solver=Auto()).fit(X), X


def rounded_rows(rng):
    """Enough rows for an index of cells, in columns that are stored in each compact form."""
    X = rng.normal(size=(5100, 3)).astype(np.float32)
    X[:, 0], X[:, 1] = X[:, 0].round(1), X[:, 1].astype(np.float16)
    return ContextEncoder(c.Neighbors(), 2, random_state=0).fit(X), X


def precomputed(rng):
    X = rng.gamma(2, size=(60, 3))
    return ContextEncoder(c.Kernel("precomputed"), 2).fit(X @ X.T), X @ X.T


def mixes(rng):
    X = rng.gamma(2, size=(60, 3))
    parts = [
        c.ConvexCombination([c.RBF(), c.Kernel("poly"), c.MaskedNeighbors(5, n_masks=2)]),
        c.Convolution([c.Graph(rng.integers(0, 60, (150, 2))), c.Linear()]),
        c.Composition([c.CutMix(), c.Mask(), c.Transformation(own_change)]),
        c.Teacher(FromFile("teacher.npy", X**2)),
        c.Paired(own_change(X, rng)),
        c.Joint(rng.random((60, 4))),
        c.MaskedRBF(n_masks=2),
        c.Kernel(own_kernel),
        c.TreeTeacher(3),
        c.LearnedMetric(),
        c.Labels(),
        ContextEncoder(c.RBF(), 2, solver=Landmarks()),
    ]
    return Concatenation(parts, 2).fit(X, X[:, 0] > 2), X


def every_objective(rng):
    X = rng.normal(size=(40, 3))
    contexts = {"target": c.Teacher(X**2), "kernel": c.RBF()}
    parts = []
    for name in objectives.__all__:
        objective = getattr(objectives, name)()
        if name in ("BradleyTerry", "CrossEntropy"):  # these are in `from_labels`
            continue
        parts.append(trained(contexts.get(objective.modes[0], c.SCARF()), MLP(4, 1), objective))
    return Concatenation([*parts, c.Noise()], 2).fit(X), X


def images(rng):
    X = rng.integers(0, 255, (40, 8, 8, 3), np.uint8)
    kinds = neural.Blur, neural.Colour, neural.Crop, neural.Flip, neural.Greyscale, neural.PatchMask
    changes = c.Composition([kind() for kind in kinds])
    parts = [trained(changes, network) for network in (LeNet(2), ResNet(1, 2), ViT(1, 1))]
    return Concatenation(parts).fit(X), X


def patches(rng):
    X = rng.integers(0, 255, (40, 8, 8, 3), np.uint8)
    return trained(c.Future(1), CPC(None, 4, 4)).fit(X), X


def series(rng):
    X = rng.normal(size=(20, 8, 2))
    return trained(c.Future(2), CPC("lstm", 4, 4)).fit(X), X


def long_table(rng):
    steps = pd.DataFrame({"t": range(80), "level": rng.normal(size=80).cumsum()})
    return trained(c.Future(2), CPC("transformer", 4, 8)).fit(Sequences(steps, time="t")), steps


def sound(rng):
    X = Sequences(rng.normal(0, [[0.1], [0.3]] * 6, (12, 400)).round(3), 4000)
    solver = neural.Neural(CPC("gru", 4, 4), steps=3)
    return ContextureClassifier([c.Future(2)], solver=solver).fit(X, [0, 1] * 6), X


def words(rng):
    table = notes(rng)
    return ContextEncoder(c.Linear(), 2).fit(table), table


def sentences(rng):
    table = notes(rng)
    return trained(c.Future(1), CPC(None, 6, 4)).fit(table), table


def pretrained(rng):
    table = notes(rng)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.to_csv("d.csv", index=False)
        main(f"fit d.csv --model {TEXT_MODEL} --context linear --dim 2 --out run".split())
        return load("run"), table


def counted_text(rng):
    table = notes(rng)
    y = 1 * table["note"].str.startswith(("red", "blue", "old"))
    return ContextureClassifier([c.MaskWords()], 2, random_state=0).fit(table, y), table


def embedded_text(rng):
    table = notes(rng)
    y = 1 * table["note"].str.contains("red")
    model = ContextureClassifier([c.Linear()], 2, pretrained=TEXT_MODEL, random_state=0)
    return model.fit(table, y), table


def rare_class(rng):
    X = rng.normal(size=(150, 3))
    y = 1 * (X.sum(axis=1) + rng.logistic(0, 0.5, 150) > 3.2)
    return ContextureClassifier([c.Linear()], 2, random_state=0).fit(X, y), X


def tested_classifier(rng):
    """The label needs both the number and a word that is lost among many others."""
    words = [
        f"{first}{second}" for first in "bcdfghjklm" for second in ("ab", "eg", "ip", "ox", "ut")
    ]
    sign = rng.choice([-1, 1], 160)
    note = [" ".join([*rng.choice(words, 8), "red" if each > 0 else "hat"]) for each in sign]
    X = pd.DataFrame({"note": note, "size": rng.normal(size=160)})
    y = (X["size"] + 0.7 * sign > 0).where(X.index < 100)
    return evaluate(
        ContextureClassifier([c.Linear()], 2, random_state=0), X, y, keep="linear"
    ).model, X


def tested_regressor(rng):
    X = rng.normal(size=(40, 2))
    return evaluate(
        ContextureRegressor([c.Linear()], 2, random_state=0), X, X.prod(axis=1)
    ).model, X


def withheld(rng):
    """One column restates the label, so the model promises nothing."""
    X = rng.normal(size=(40, 2))
    return evaluate(ContextureClassifier([c.Linear()], 2, random_state=0), X, X[:, 0] > 0).model, X


def small_trees(rng):
    X = rng.normal(size=(70, 2))
    return evaluate(ContextureClassifier([c.Linear()], 2, random_state=0), X, X[:, 0] > 0).model, X


def tags(rng, keep="model"):
    X = rng.normal(size=(40, 2))
    y = pd.DataFrame({"right": X[:, 0] > 0, "up": X[:, 1] > 0.5}, dtype=float)[:14].reindex(
        range(40)
    )
    return evaluate(ContextureTagger([c.Linear()], 2, random_state=0), X, y, keep=keep).model, X


def linear_tags(rng):
    return tags(rng, keep="linear")


def usual_words(rng):
    X = notes(rng)
    y = X["note"].str.contains("red").where(X.index < 14)
    return evaluate(ContextureClassifier([c.Linear()], 2, random_state=0), X, y).model, X


def written_columns(rng):
    hours, grams = rng.integers(0, 24, 60), rng.integers(100, 3000, 60)
    X = pd.DataFrame(
        {
            "clock": [f"{hour}:15" for hour in hours],
            "month": [f"{2000 + at // 12}-{at % 12 + 1:02}" for at in rng.integers(0, 40, 60)],
            "mass": [f"{each} g" if each < 1000 else f"{each / 1000} kg" for each in grams],
            "gene": rng.choice(["AA", "Aa", "aa"], 60),
        }
    )
    return ContextureRegressor([c.Linear()], 2, random_state=0).fit(X, grams + 50.0 * hours), X


def stack(rng):
    X = rng.gamma(2, size=(60, 3))
    mix = Concatenation([c.Linear(), c.Kernel()], 3, weighted=True, total=4)
    return Stack([mix, trained(c.SCARF(), MLP(4, 1)), c.Neighbors(8)], 2).fit(X), X


def anchored(rng):
    X = rng.normal(size=(90, 2)) + 5 * (y := np.arange(90) % 2)[:, None]
    return ContextureClassifier([c.Neighbors()], 2, solver=Anchors(12), random_state=0).fit(X, y), X


def from_labels(rng):
    X = rng.normal(size=(40, 3))
    pairs = np.argsort(-X[:, 0]).reshape(2, 20).T
    parts = [
        trained(c.Preferences(pairs), MLP(4, 1), objectives.BradleyTerry()),
        trained(c.Labels(), MLP(4, 1), objectives.CrossEntropy()),
        trained(c.Mask(), MLP(4, 1), objectives.MaskedAutoencoder(4)),
    ]
    return Concatenation(parts).fit(X, np.arange(40) % 3), X


def large_networks(rng):
    """They are named in the settings but not trained, since their weights take 140 MB."""
    X = rng.normal(size=(30, 2))
    unused = [trained(neural.Crop(), network) for network in (ResNet18(), ResNet50())]
    return Concatenation([c.Linear()], 2).fit(X).set_params(contexts=unused), X


def convolved_series(rng):
    y = np.arange(24) % 2
    X = np.sin(np.arange(16) * (1 + y[:, None]) + rng.uniform(0, 6, (24, 1)))[..., None].round(3)
    solver = neural.Neural(CPC("gru", 4, 4), steps=3)
    model = ContextureClassifier([c.Future(2)], solver=solver, fine_tune=True, random_state=0)
    return model.fit(X, y), X


def _animals_and_fruit():
    animals = "cat dog horse sheep mouse tiger otter eagle shark goat wolf camel"
    fruit = "apple pear plum mango lemon peach grape melon cherry fig lime banana"
    named = f"{animals} {fruit}".split()
    table = pd.DataFrame({"note": [f"this is about one {word}" for word in named]})
    return table, np.repeat([0, 1], 12)


def tuned_vectors(rng):
    """Only the changes of the layer norms are kept, since those of all weights take 11 MB."""
    table, y = _animals_and_fruit()
    model = ContextureClassifier([c.Linear()], 2, pretrained=TEXT_MODEL, fine_tune=True)
    changes = Bert.changes

    def of_layer_norms(bert, layers):
        return changes(bert, {name: layers[name] for name in layers if "LayerNorm" in name})

    with (
        mock.patch.object(Bert, "changes", of_layer_norms),
        mock.patch.object(TunedTextLearner, "least_gain", 0),
    ):
        return model.set_params(random_state=0).fit(table, y), table


def tuned_text(rng):
    """Only two layer norms are tuned, since two whole layers take 14 MB."""
    table, y = _animals_and_fruit()
    in_torch = neural.Pretrained(TEXT_MODEL)
    model = ContextureClassifier([c.Linear()], 2, pretrained=in_torch, fine_tune=True)
    layer_norm = re.compile(r".*?\.\d+\.output\.LayerNorm\.")
    with mock.patch("contextures.neural.pretrained.fine_tuning._LAYER", layer_norm):
        return model.set_params(random_state=0).fit(table, y), table


def sparse_trees(rng):
    """Three classes are told apart by cells that most rows lack. It is too wide to be dense."""
    X = np.zeros((150, 2001), np.uint8)
    X[:, :6] = rng.integers(1, 9, (150, 6)) * (rng.random((150, 6)) < 0.5)
    y = 1 * (X[:, 0] % 8 < 3) + (X[:, 1] % 8 < 2)
    model = ContextureClassifier([c.TreeTeacher(4)], 3, raw=False, scale=False, random_state=0)
    return evaluate(model, sp.csr_array(X), y, keep="trees").model, X


def _by_default_model(X, y):
    """It is in float32, since int8 rounds differently on other processors."""
    with (
        mock.patch.dict(os.environ, CONTEXTURES_MODEL="auto"),
        mock.patch("contextures.pretrained.embedders.fastest_precision", lambda: "float32"),
    ):
        return ContextureClassifier([c.Linear()], 2, fine_tune=False, random_state=0).fit(X, y), X


def default_text(rng):
    return _by_default_model(*_animals_and_fruit())


def default_photos(rng):
    noise = rng.integers(0, 200, (8, 32, 32, 3), np.uint8)
    china = load_sample_image("china.jpg")
    tiles = [china[top : top + 32, 200:232] for top in range(0, 384, 48)]
    return _by_default_model(np.concatenate([tiles, noise]), np.arange(16) // 8)


def default_recordings(rng):
    pitches = np.tile([0.3, 1.2], 6) * rng.uniform(0.9, 1.1, 12)
    waves = 0.3 * np.sin(pitches[:, None] * np.arange(400)) + rng.normal(0, 0.02, (12, 400))
    return _by_default_model(Sequences(waves.round(3), 4000), np.arange(12) % 2)


def rowless_text(rng):
    X = notes(rng)
    y = X["note"].str.contains("red")
    model = ContextureClassifier([c.Linear()], 2, raw=False, random_state=0)
    return evaluate(model, X, y, keep="linear").model, X


def _guessed(rng, estimator, label):
    """The guesses are a column of the recorded rows, and every fourth is empty."""
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    truth = table["a"] + rng.normal(0, 0.5, 200)
    table["guess"] = label(truth + rng.normal(0, 0.3, 200)).where(table.index % 4 != 1)
    y = label(truth).where(table.index < 60)
    model = estimator([c.Linear()], 2, raw=False, random_state=0)
    with mock.patch("contextures.predictors.student._WIDEST_FOR_TREES", 0):  # for a small file
        return evaluate(model, table, y, guess="guess").model, table


def guessed_classes(rng):
    return _guessed(rng, ContextureClassifier, lambda values: 1.0 * (values > 0))


def guessed_numbers(rng):
    return _guessed(rng, ContextureRegressor, lambda values: values)


SAVED = {
    "anchored": anchored,
    "convolved-series": convolved_series,
    "from-labels": from_labels,
    "large-networks": large_networks,
    "tuned-text": tuned_text,
    "tuned-vectors": tuned_vectors,
    "approximate": approximate,
    "classifier": classifier,
    "counted-text": counted_text,
    "default-photos": default_photos,
    "default-recordings": default_recordings,
    "default-text": default_text,
    "embedded-text": embedded_text,
    "guessed-classes": guessed_classes,
    "guessed-numbers": guessed_numbers,
    "images": images,
    "linear-tags": linear_tags,
    "long-table": long_table,
    "mixes": mixes,
    "objectives": every_objective,
    "patches": patches,
    "precomputed": precomputed,
    "pretrained": pretrained,
    "rare-class": rare_class,
    "regressor": regressor,
    "rounded-rows": rounded_rows,
    "rowless-text": rowless_text,
    "sentences": sentences,
    "series": series,
    "sound": sound,
    "small-trees": small_trees,
    "sparse-trees": sparse_trees,
    "stack": stack,
    "tags": tags,
    "tested-classifier": tested_classifier,
    "tested-regressor": tested_regressor,
    "usual-words": usual_words,
    "withheld": withheld,
    "words": words,
    "written-columns": written_columns,
}
#: A pipeline can be stored in no other way than by pickling, and a network holds torch modules.
PICKLED = {
    "anchored": anchored,
    "convolved-series": convolved_series,
    "classifier": classifier,
    "counted-text": counted_text,
    "encoder": encoder,
    "images": images,
    "pipeline": pipeline,
    "rare-class": rare_class,
    "regressor": regressor,
    "rowless-text": rowless_text,
    "small-trees": small_trees,
    "sound": sound,
    "sparse-trees": sparse_trees,
    "tested-regressor": tested_regressor,
}


def write_answers(folder, model, X):
    write_record(folder / "expected.json", model, X[:3])
    record_unseen(folder)


def write_saved(name, folder):
    folder.mkdir(parents=True)
    model, X = SAVED[name](np.random.default_rng(0))
    model.save(folder)
    write_answers(folder, model, X)


def write_pickle(name, folder):
    folder.mkdir(parents=True)
    model, X = PICKLED[name](np.random.default_rng(0))
    joblib.dump(model, folder / "model.joblib", compress=3)
    write_answers(folder, model, X)


if __name__ == "__main__":
    os.environ["CONTEXTURES_MODEL"] = "none"
    for asked in sys.argv[1:]:
        if asked.startswith("joblib/"):
            plain = asked.removeprefix("joblib/")
            write_pickle(plain, FIXTURES / f"joblib-v{FORMAT_VERSION}" / plain)
        else:
            write_saved(asked, FIXTURES / f"v{FORMAT_VERSION}" / asked)
