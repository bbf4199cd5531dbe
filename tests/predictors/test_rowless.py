"""A model whose predictions need no training rows holds none, and still knows far rows."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from safetensors.numpy import load_file

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureWarning,
    Sequences,
    evaluate,
    load,
)
from contextures.contexts import Linear, Neighbors, Paired
from contextures.core.sequences import UsualFeatures
from contextures.encoders.model import outputs_of
from contextures.learning.ellipsoid import Ellipsoid
from contextures.runtime.types import dense
from contextures.solvers import Landmarks
from contextures.store.compact import restored

N_ROWS = 83
WORDS = [first + rest for first in "bcdfghjklm" for rest in ("ab", "eg", "ip", "ox", "ut", "ynn")]


def table(n_rows, rng):
    frame = pd.DataFrame(rng.gamma(3, size=(n_rows, 4)), columns=list("abcd"))
    return frame.assign(kind=rng.choice(list("xyz"), n_rows, p=[0.6, 0.37, 0.03]))


def texts(n_rows, rng):
    return [f"where is the {' '.join(rng.choice(WORDS, 6))} ?" for _ in range(n_rows)]


KINDS = {
    "table": table,
    "wide": lambda n, rng: rng.normal(size=(n, 300)),
    "sparse": lambda n, rng: sp.random_array((n, 3100), density=0.02, format="csr", rng=rng),
    "text": texts,
    "images": lambda n, rng: rng.integers(0, 255, (n, 10, 12), np.uint8),
    "series": lambda n, rng: Sequences(rng.normal(size=(n, 20, 12))),
}


def kept_model(keep, X, n_rows, contexts=None):
    """Fewer than 10 labels are not tested, which saves time."""
    y = [0, 1] * 4 + [None] * (n_rows - 8)
    estimator = ContextureClassifier(contexts or [Neighbors(5)], raw=False, random_state=0)
    return evaluate(estimator, X, y, keep=keep).model


def pickled_arrays(model):
    found = []

    class Collector(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray) or sp.issparse(value):
                found.append(dense(value))
            return NotImplemented

    Collector(io.BytesIO()).dump(model)
    return found


def count_readable(rows, arrays):
    """Count the `rows` that stand in an array, or in wide data lie in the span of one."""
    rows = dense(rows).astype(float)
    centred = rows - rows.mean(axis=0)
    width = rows.shape[1]
    is_read = np.zeros(len(rows), bool)
    for array in [*arrays, *(each.T for each in arrays)]:
        if array.ndim != 2 or array.shape[1] != width or not len(array):
            continue
        is_read |= [np.isclose(array, row, atol=1e-5).all(axis=1).any() for row in rows]
        if len(array) < width and len(rows) < width:
            basis = np.linalg.qr(array.T.astype(float))[0]
            for each in (rows, centred):
                is_read |= ((each @ basis) ** 2).sum(axis=1) > 0.97 * (each**2).sum(axis=1)
    return is_read.sum()


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["model", "linear", "trees"])
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_blend_holds_rows(rng, tmp_path, kind, keep):
    X = KINDS[kind](N_ROWS, rng)
    model = kept_model(keep, X, N_ROWS)
    model.save(tmp_path / "model")
    saved = restored(load_file(tmp_path / "model/model.safetensors"))
    arrays = [*saved.values(), *pickled_arrays(model)]
    rows = outputs_of(model, lambda prepared: dense(UsualFeatures()(prepared)), X)
    if keep == "model":  # which shows that the search would find them
        assert count_readable(rows, arrays) == N_ROWS
        return
    assert count_readable(rows, arrays) == 0
    assert not [array.shape for array in arrays if N_ROWS in array.shape]
    opened = load(tmp_path / "model")
    np.testing.assert_array_equal(opened.unfamiliar(X), model.unfamiliar(X))
    Z = opened.transform(X)
    np.testing.assert_allclose(np.cov(Z.T, ddof=0), np.eye(opened.n_components_), atol=1e-4)


@pytest.mark.parametrize("n_rows", [8, 20])
def test_a_few_rows_or_texts_are_not_spanned(rng, n_rows):
    X = rng.normal(size=(n_rows, 300))
    assert count_readable(X, pickled_arrays(kept_model("linear", X, n_rows))) == 0
    notes = pd.DataFrame({"note": texts(n_rows, rng)})
    estimator = ContextureClassifier([Linear()], raw=False, columns={"note": "text"})
    model = evaluate(estimator, notes, [0, 1] * 4 + [None] * (n_rows - 8), keep="linear").model
    words = model.preparation_.for_model(notes).words
    assert count_readable(words, pickled_arrays(model)) == 0


@pytest.mark.parametrize("n_rows", [8, 80])
def test_an_outlier_does_not_become_a_direction(rng, n_rows):
    X = rng.normal(size=(n_rows, 300))
    X[3] *= 8
    model = kept_model("linear", X, n_rows)
    assert count_readable(X, pickled_arrays(model)) == 0
    assert model.transform(X).std(axis=0) == pytest.approx(1)


def test_quantiles_of_columns_that_rise_together_are_no_rows_and_still_show_drift(rng):
    X = rng.normal(size=(300, 1)) * [1, 2, 3]
    model = kept_model("linear", X, 300, [Linear()])
    assert count_readable(model.preparation_(X), pickled_arrays(model)) == 0
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    with pytest.warns(ContextureWarning, match="'x0'"):
        model.predict(X + np.array([1, 0, 0]))


def test_the_arguments_of_a_context_are_dropped_too(rng):
    X = rng.normal(size=(N_ROWS, 5))
    assert count_readable(X, pickled_arrays(kept_model("trees", X, N_ROWS, [Paired(X)]))) == 0


def test_a_linear_encoder_holds_no_landmarks(rng):
    X = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3100)) / 3 + rng.normal(size=(60, 3100))
    encoder = ContextEncoder(Linear(), 2, solver=Landmarks(), random_state=0).fit(X)
    assert count_readable(X, pickled_arrays(encoder)) == 0
    exact = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :2] * np.sqrt(60)
    np.testing.assert_allclose(abs(encoder.transform(X)), abs(exact), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_few_usual_rows_are_marked_and_far_ones_are(rng, kind):
    model = kept_model("linear", KINDS[kind](600, rng), 600, [Linear()])
    assert model.unfamiliar(KINDS[kind](2000, rng)).mean() < 0.035
    far = {
        "table": lambda: table(20, rng).assign(a=40.0),
        "text": lambda: ["My invoice was wrong", "Guten Morgen"],
        "images": lambda: np.full((2, 10, 12), 255, np.uint8),
        "series": lambda: Sequences(rng.normal(1, 2, (20, 20, 12))),
    }.get(kind, lambda: 3 * KINDS[kind](20, rng))
    assert model.unfamiliar(far()).all()


def test_a_row_that_breaks_a_correlation_is_marked(rng):
    X = rng.normal(size=(500, 1)) + 0.2 * rng.normal(size=(500, 2))
    model = kept_model("trees", X, 500, [Linear()])
    assert model.unfamiliar([[1.5, 1.5], [1.5, -1.5]]).tolist() == [False, True]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_an_ellipsoid_with_all_axes_measures_mahalanobis_distances(rng, form):
    X = 5 + rng.normal(size=(300, 3)) @ (np.eye(3) + 0.3)
    centred = X - X.mean(axis=0)
    truth = (centred * np.linalg.solve(np.cov(X.T, ddof=0), centred.T).T).sum(axis=1)
    np.testing.assert_allclose(Ellipsoid.of(form(X)).squared_distances(form(X)), truth, rtol=1e-6)
