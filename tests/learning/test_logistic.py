"""The quick fits of a test give what the libraries give."""

from itertools import islice

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from contextures.learning.logistic import logistic_path
from contextures.learning.shared_boosting import shared_trees, summed


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("spread", [0.5, 6])
def test_newtons_method_reaches_scikit_learns_optimum(n_classes, spread):
    X, y = make_blobs(120, 4, centers=n_classes, cluster_std=spread, random_state=0)
    X, strengths = (X - X.mean(axis=0)) / X.std(), [0.03, 1, 1000]
    for strength, (weights, levels) in zip(strengths, logistic_path(X, y, strengths), strict=True):
        theirs = LogisticRegression(C=strength, tol=1e-10, max_iter=10_000).fit(X, y)
        ours = softmax(X @ weights + levels, axis=1)
        np.testing.assert_allclose(ours, theirs.predict_proba(X), atol=0.01)


def test_trees_shared_by_many_classes_are_no_worse_than_a_tree_for_each(rng):
    X, y = make_blobs(1600, 8, centers=40, cluster_std=3, random_state=0)
    logits = summed(list(islice(shared_trees(X[:600], y[:600], 6, rng), 80)))(X[600:])
    theirs = XGBClassifier(n_estimators=40, learning_rate=0.25, n_jobs=1).fit(X[:600], y[:600])
    assert np.mean(logits.argmax(axis=1) == y[600:]) >= theirs.score(X[600:], y[600:])
