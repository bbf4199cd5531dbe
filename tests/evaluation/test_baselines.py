"""A verdict means something only if the baselines are as good as a user's own would be."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import brier_score_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier, XGBRegressor

from contextures.core.labels import read_labels
from contextures.predictors import baselines
from contextures.predictors.labelled import LabelledRows

TRAINING = 200
TREE_GRID = {"max_depth": [2, 6], "n_estimators": [20, 80]}


def split(X, y, classify):
    rows = LabelledRows(X, read_labels(y, classify), np.arange(len(y)), seed=0)
    return rows[:TRAINING], rows[TRAINING:]


def test_baselines_for_numbers_match_scikit_learns_tuned_ones():
    X, y = make_friedman1(1500, noise=1, random_state=0)
    train, test = split(X, y, False)
    trees = GridSearchCV(XGBRegressor(learning_rate=0.1, n_jobs=1), TREE_GRID, cv=3)
    pairs = [
        (baselines.linear([(train, test)]), RidgeCV(np.logspace(-3, 3, 13))),
        (baselines.boosted(train, test), trees),
    ]
    for ours, peer in pairs:
        theirs = peer.fit(X[:TRAINING], y[:TRAINING]).predict(X[TRAINING:])
        assert mean_squared_error(y[TRAINING:], ours) < 1.05 * mean_squared_error(
            y[TRAINING:], theirs
        )
    assert baselines.guess(train, test) == pytest.approx(y[:TRAINING].mean())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("width", [10, 300])
def test_baselines_for_classes_match_scikit_learns_tuned_ones(width):
    X, y = make_classification(1500, width, n_informative=5, random_state=0)
    train, test = split(X, y, True)
    trees = XGBClassifier(learning_rate=0.1, n_jobs=1)
    pairs = [
        (baselines.linear([(train, test)]), LogisticRegressionCV(scoring="neg_brier_score")),
        (
            baselines.boosted(train, test),
            GridSearchCV(trees, TREE_GRID, cv=3, scoring="neg_brier_score"),
        ),
    ]
    for ours, peer in pairs:
        theirs = peer.fit(X[:TRAINING], y[:TRAINING]).predict_proba(X[TRAINING:])
        errors = [brier_score_loss(y[TRAINING:], each[:, 1]) for each in (ours, theirs)]
        assert errors[0] < 1.1 * errors[1]


def test_the_linear_baseline_takes_the_better_version_of_the_rows(rng):
    X = rng.normal(size=(400, 3))
    y = X @ [1.0, 2.0, 3.0]
    versions = [split(rng.normal(size=X.shape), y, False), split(X, y, False)]
    np.testing.assert_allclose(baselines.linear(versions)[:, 0], y[TRAINING:], atol=1e-3)


def test_a_class_that_training_lacks_gets_no_probability(rng):
    X = rng.normal(size=(300, 2))
    y = np.where(np.arange(300) >= 290, 1, 2 * (X[:, 0] > 0))
    train, test = split(X, y, True)
    for probabilities in (baselines.linear([(train, test)]), baselines.boosted(train, test)):
        assert not probabilities[:, 1].any()
        assert (probabilities.argmax(axis=1) == y[TRAINING:])[:90].mean() > 0.95
