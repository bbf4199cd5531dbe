import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from contextures import ContextEncoder, ContextureClassifier, ContextureRegressor, ContextureWarning
from contextures.contexts import RBF, Linear, Neighbors
from contextures.diagnostics import usefulness


@pytest.mark.slow
@parametrize_with_checks([ContextEncoder(), ContextureClassifier(), ContextureRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search_on_digits():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(ContextEncoder(Neighbors(), 20, random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"contextencoder__context__n_neighbors": [10, 500]}, cv=2)
    search.fit(X[:1200], y[:1200])
    assert search.best_params_ == {"contextencoder__context__n_neighbors": 10}
    assert pickle.loads(pickle.dumps(search)).score(X[1200:], y[1200:]) > 0.92


@pytest.mark.parametrize("context", [Neighbors(10), RBF(), Linear()])
def test_conventions_hold_with_copies_and_any_row_order(context, rng):
    X = rng.gamma(2, size=(50, 4)).repeat(40, axis=0)
    Z = ContextEncoder(context, 3).fit_transform(X)
    np.testing.assert_array_equal(Z, Z[::40].repeat(40, axis=0))
    np.testing.assert_allclose([Z.mean(axis=0), Z.std(axis=0)], [[0] * 3, [1] * 3], atol=1e-9)
    np.testing.assert_allclose(
        ContextEncoder(context, 3).fit(rng.permutation(X)).transform(X), Z, atol=1e-6
    )


def test_low_rank_reduces_the_dimension_with_a_notice(rng):
    X = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 12))
    encoder = ContextEncoder(Linear(), 10)
    with pytest.warns(ContextureWarning, match="only 3 components"):
        Z = encoder.fit_transform(X)
    assert Z.shape == (100, 3)
    np.testing.assert_allclose(encoder.transform(X + 1e-9), Z, atol=1e-6)


def test_auto_dimension_is_the_one_that_tau_suggests(rng):
    X = rng.normal(size=(700, 3))
    full = ContextEncoder(Neighbors(20), 513).fit(X)
    auto = ContextEncoder(Neighbors(20), "auto").fit(X)
    assert auto.n_components_ == usefulness(full.spectrum_).dimension
    np.testing.assert_allclose(
        auto.transform(X), full.transform(X)[:, : auto.n_components_], atol=1e-8
    )


@pytest.mark.parametrize("context", [Neighbors(10), RBF(), Linear()])
def test_sparse_half_precision_and_mapped_input(context, rng, tmp_path):
    X = np.zeros((150, 3100), np.float16)
    X[:, :8] = rng.gamma(2, size=(150, 8)) * np.arange(1, 9)
    np.save(tmp_path / "X.npy", X)
    expected = ContextEncoder(context, 3).fit_transform(X.astype(float))
    for given in (np.load(tmp_path / "X.npy", mmap_mode="r"), sp.csr_matrix(X.astype(float))):
        encoder = ContextEncoder(context, 3).fit(given)
        np.testing.assert_allclose(encoder.transform(given), expected, atol=1e-4)
        np.testing.assert_allclose(encoder.transform(X[:3].astype(float)), expected[:3], atol=1e-4)


def test_tables_are_scaled_and_matrices_are_not(rng):
    X = rng.random((200, 2)) * [1000, 1]

    def second(data, **settings):
        return ContextEncoder(Linear(), 2, **settings).fit(data).spectrum_.singular_values[1]

    assert max(second(X), second(pd.DataFrame(X), scale=False)) < 0.01
    assert (
        second(pd.DataFrame(X)) == pytest.approx(second(X, scale=True))
        and second(X, scale=True) > 0.8
    )
    named = (
        ContextEncoder(Linear(), 2).set_output(transform="pandas").fit_transform(pd.DataFrame(X))
    )
    assert list(named) == ["z1", "z2"]
