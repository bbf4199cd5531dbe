"""Our own loops for tiny fits give what the libraries give."""

import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor

from contextures.learning.small_boosting import Boosting, boost_small, small_stages
from contextures.learning.small_forest import random_forest


@pytest.mark.parametrize("is_logistic", [False, True])
def test_boosting_without_sampling_equals_xgboosts(rng, is_logistic):
    X = np.column_stack([rng.normal(size=(300, 3)), rng.random(300) < 0.2])
    signal = X[:, :2] * X[:, 2:] + rng.normal(size=(300, 2))
    Y = (signal > 0) * 1.0 if is_logistic else signal - signal.mean(axis=0)
    settings = Boosting(0.2, 3, 1.0, 1.0, 1.0, 0.3 * is_logistic, is_logistic)
    options = settings._asdict() | {"tree_method": "exact", "nthread": 1}
    options["objective"] = "binary:logistic" if options.pop("is_logistic") else "reg:squarederror"
    theirs = xgboost.train(options, xgboost.DMatrix(X, Y), 12).inplace_predict(X)
    np.testing.assert_allclose(boost_small(X, Y, 12, settings, rng)(X), theirs, atol=1e-4)


def test_the_first_rounds_are_a_shorter_fit(rng):
    X = rng.normal(size=(80, 3))
    settings = Boosting(0.2, 3, 0.8, 0.5, 0.7, 0.5, True)
    Y = X[:, :1] > 0
    stages = list(small_stages(X, Y, [4, 9], settings, np.random.default_rng(0)))
    for stage, rounds in zip(stages, (4, 9), strict=True):
        whole = boost_small(X, Y, rounds, settings, np.random.default_rng(0))
        np.testing.assert_allclose(stage(X), whole(X), rtol=1e-5)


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
    assert boost_small(X, Y, 3, Boosting(0.1, 2, 1.0, 1.0), rng)(X) == pytest.approx(0)
