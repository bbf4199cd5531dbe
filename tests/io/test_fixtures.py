"""Models saved in each format version still give the output that they gave then.

To write the fixtures of a new version, run this file. Never rewrite an earlier version's.
"""

import contextlib
import json
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from contextures import (
    Concatenation,
    ContextEncoder,
    ContextureClassifier,
    ContextureRegressor,
    Sequences,
    load,
    neural,
)
from contextures import contexts as c
from contextures.cli import main
from contextures.core.side import FromFile
from contextures.estimators.extras import image_contexts
from contextures.io.migrations import FORMAT_VERSION
from contextures.neural.networks import CPC, MLP, LeNet, ResNet, ViT
from contextures.neural.solver import OBJECTIVES
from contextures.runtime.registry import SAVED_CLASSES
from contextures.solvers import Auto, Landmarks

FIXTURES = Path(__file__).parents[1] / "fixtures"


def own_kernel(A, B):
    return (A @ B.T + 1) ** 2


def own_change(rows, rng):
    return rows + rng.normal(size=rows.shape)


def outputs(model, record):
    rows = record["rows"]
    X = pd.DataFrame(rows) if isinstance(rows, dict) else np.array(rows, record["dtype"])
    X = Sequences(X, record["rate"]) if record["rate"] else X
    methods = [name for name in ("transform", "predict_proba", "predict") if hasattr(model, name)]
    return {name: getattr(model, name)(X).tolist() for name in methods}


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("v*/*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_a_saved_model_gives_its_recorded_output(folder):
    record = json.loads((folder / "expected.json").read_text())
    model = load(folder, kernel=own_kernel, function=own_change)
    for name, found in outputs(model, record).items():
        np.testing.assert_allclose(found, record[name], atol=1e-3, rtol=1e-4)


def test_every_class_of_the_format_is_in_a_fixture():
    saved = "".join(file.read_text() for file in FIXTURES.glob(f"v{FORMAT_VERSION}/*/model.json"))
    assert not [name for name in SAVED_CLASSES if f'["{name}", {{' not in saved]


def row_models(rng):
    X, many = rng.gamma(2, size=(60, 3)), rng.normal(size=(5100, 2)).astype(np.float32)
    days = pd.date_range("2020-01-01", periods=60, freq="11D").strftime("%Y-%m-%d")
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": rng.choice(list("xyz"), 60)})
    table = table.assign(day=days, constant=1)
    y = np.exp(X[:, 0] + (table["kind"] == "x") + 0.1 * rng.normal(size=60))
    yield "classifier", ContextureClassifier([c.Neighbors(8)], 3).fit(table, 1 * (y > 9)), table
    yield "regressor", ContextureRegressor([c.Linear()], 3).fit(table, y), table
    yield "approximate", ContextEncoder(c.Neighbors(), 2, solver=Auto()).fit(many), many
    yield "precomputed", ContextEncoder(c.Kernel("precomputed"), 2).fit(X @ X.T), X @ X.T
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
    yield "mixes", Concatenation(parts, 2).fit(X, X[:, 0] > 2), X


def trained(context, network, objective=None):
    return ContextEncoder(context, 2, solver=neural.Neural(network, objective, steps=3))


def network_models(rng):
    X, images = rng.normal(size=(40, 3)), rng.integers(0, 255, (40, 8, 8, 3), np.uint8)
    parts = []
    for objective in OBJECTIVES.values():
        context = {"target": c.Teacher(X**2), "kernel": c.RBF()}.get(objective.modes[0], c.SCARF())
        parts.append(trained(context, MLP(4, 1), objective()))
    yield "objectives", Concatenation([*parts, c.Noise()], 2).fit(X), X
    changes = c.Composition([context() for context in image_contexts().values()])
    parts = [trained(changes, network) for network in (LeNet(2), ResNet(1, 2), ViT(1, 1))]
    yield "images", Concatenation(parts).fit(images), images
    yield "patches", trained(c.Future(1), CPC(None, 4, 4)).fit(images), images
    series = rng.normal(size=(20, 8, 2))
    yield "series", trained(c.Future(2), CPC("lstm", 4, 4)).fit(series), series
    steps = pd.DataFrame({"t": range(80), "level": rng.normal(size=80).cumsum()})
    model = trained(c.Future(2), CPC("transformer", 4, 8))
    yield "long-table", model.fit(Sequences(steps, time="t")), steps
    sound = Sequences(rng.normal(0, [[0.1], [0.3]] * 6, (12, 400)).round(3), 4000)
    solver = neural.Neural(CPC("gru", 4, 4), steps=3)
    yield "sound", ContextureClassifier([c.Future(2)], solver=solver).fit(sound, [0, 1] * 6), sound


def text_models(rng):
    words = ["red", "blue", "shoe", "hat", "for", "sale", "old", "new"]
    table = pd.DataFrame({"note": [" ".join(rng.choice(words, 5)) for _ in range(40)]})
    yield "words", ContextEncoder(c.Linear(), 2).fit(table), table
    yield "sentences", trained(c.Future(1), CPC(None, 6, 4)).fit(table), table
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.to_csv("d.csv", index=False)
        model = "sentence-transformers/all-MiniLM-L6-v2"
        main(f"fit d.csv --model {model} --context linear --dim 2 --out run".split())
        fitted = load("run")
    yield "pretrained", fitted, table


if __name__ == "__main__":
    (version := FIXTURES / f"v{FORMAT_VERSION}").mkdir()
    rng = np.random.default_rng(0)
    for name, model, X in chain(row_models(rng), network_models(rng), text_models(rng)):
        model.save(version / name)
        rows, rate = (X.data[:3], X.rate) if isinstance(X, Sequences) else (X[:3], None)
        if isinstance(rows, pd.DataFrame):
            record = {"rows": rows.to_dict("list"), "rate": None}
        else:
            record = {"rows": rows.tolist(), "dtype": rows.dtype.name, "rate": rate}
        (version / name / "expected.json").write_text(json.dumps(record | outputs(model, record)))
