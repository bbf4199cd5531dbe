"""Our own loops for tiny fits give what the libraries give."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor

from contextures.learning.forest import Forest
from contextures.learning.small_forest import random_forest


def test_random_trees_fit_their_rows_and_are_as_accurate_as_scikit_learns(rng):
    X, y = make_friedman1(1200, noise=0.5, random_state=0)
    ours = random_forest(X[:200], y[:200, None], 200, 7, rng)
    theirs = ExtraTreesRegressor(200, max_features=7, random_state=0).fit(X[:200], y[:200])
    np.testing.assert_allclose(ours(X[:200])[:, 0], y[:200], rtol=1e-5)
    errors = [np.mean((p - y[200:]) ** 2) for p in (ours(X[200:])[:, 0], theirs.predict(X[200:]))]
    assert errors[0] == pytest.approx(errors[1], rel=0.06)


def test_rows_that_no_column_tells_apart_get_their_mean(rng):
    X, Y = np.ones((5, 2)), np.arange(5.0)[:, None] - 2
    assert random_forest(X, Y + 1, 3, 1, rng)(X) == pytest.approx(1)


def test_many_rows_reach_the_leaves_that_scikit_learn_finds_and_that_each_reaches_alone(rng):
    X = rng.integers(5, size=(5100, 6)) / 10
    theirs = ExtraTreesRegressor(5, random_state=0).fit(X[:100], X[:100, :2] ** 2)
    trees = [each.tree_ for each in theirs.estimators_]
    for tree in trees:  # cuts that float32 would round onto the cells, from below and from above
        tree.threshold[:] = tree.threshold.round(1).astype("f4") + rng.choice(
            [-1e-12, 1e-12], tree.node_count
        )
    ours = Forest.of(trees)
    np.testing.assert_allclose(ours(X), theirs.predict(X), atol=1e-7)
    np.testing.assert_array_equal(ours(X)[-50:], ours(X[-50:]))
