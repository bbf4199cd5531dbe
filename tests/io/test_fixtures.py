"""Models saved in each format version still give the output that they gave then.

To write the fixtures of a new version, run this file. Never rewrite an earlier version's.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from contextures import (
    Concatenation,
    ContextEncoder,
    ContextureClassifier,
    ContextureRegressor,
    load,
)
from contextures import contexts as c
from contextures.io.saved import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"


def outputs(model, X):
    methods = [name for name in ("transform", "predict_proba", "predict") if hasattr(model, name)]
    return {name: getattr(model, name)(X).tolist() for name in methods}


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("v*/*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_a_saved_model_gives_its_recorded_output(folder):
    record = json.loads((folder / "expected.json").read_text())
    X = (
        pd.DataFrame(record["rows"])
        if isinstance(record["rows"], dict)
        else np.array(record["rows"])
    )
    for name, found in outputs(load(folder), X).items():
        np.testing.assert_allclose(found, record[name], atol=1e-3, rtol=1e-4)


def test_the_current_version_has_fixtures():
    assert len(list(FIXTURES.glob(f"v{FORMAT_VERSION}/*/model.json"))) >= 5


def fitted_models():
    from contextures.neural import Neural
    from contextures.neural.networks import MLP

    rng = np.random.default_rng(0)
    X, many = rng.gamma(2, size=(60, 3)), rng.normal(size=(5100, 2)).astype(np.float32)
    days = pd.date_range("2020-01-01", periods=60, freq="11D").strftime("%Y-%m-%d")
    table = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "kind": rng.choice(list("xyz"), 60), "day": days}
    )
    y = np.exp(X[:, 0] / 2) + (table["kind"] == "x") + 0.3 * rng.normal(size=60)
    parts = [
        c.ConvexCombination([c.RBF(), c.Kernel("poly"), c.MaskedNeighbors(5, n_masks=2)]),
        c.Convolution([c.Graph(rng.integers(0, 60, (150, 2))), c.Linear()]),
        c.TreeTeacher(3),
        c.LearnedMetric(),
        c.Labels(),
        ContextEncoder(c.RBF(), 2, solver="landmarks"),
    ]
    yield (
        "classifier",
        ContextureClassifier([c.Neighbors(8)], 3).fit(table, (y > 3).astype(int)),
        table,
    )
    yield "regressor", ContextureRegressor([c.Linear()], 3).fit(table, y), table
    yield "mixes", Concatenation(parts, 2).fit(X, X[:, 0] > 2), X
    yield "approximate", ContextEncoder(c.Neighbors(), 2).fit(many), many
    yield "network", ContextEncoder(c.SCARF(), 2, solver=Neural(MLP(8, 1), steps=20)).fit(X), X


if __name__ == "__main__":
    (version := FIXTURES / f"v{FORMAT_VERSION}").mkdir()
    for name, model, X in fitted_models():
        model.save(version / name)
        rows = X[:5].to_dict("list") if isinstance(X, pd.DataFrame) else X[:5].tolist()
        (version / name / "expected.json").write_text(
            json.dumps({"rows": rows, **outputs(model, X[:5])})
        )
