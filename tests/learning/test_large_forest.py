"""Our random trees for many rows give what scikit-learn's give."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import ExtraTreesRegressor

from contextures.learning.large_forest import large_random_forest


def numbers():
    X, y = make_friedman1(1800, noise=0.5, random_state=0)
    return X, y[:, None] - y.mean()


def classes():
    X, y = load_digits(return_X_y=True)
    return X, np.eye(10)[y] - 0.1


@pytest.mark.parametrize(("make", "smallest_leaf"), [(numbers, 1), (numbers, 5), (classes, 2)])
def test_they_are_as_accurate_as_scikit_learns(make, smallest_leaf, rng):
    X, Y = make()
    n_tried = int(0.7 * X.shape[1])
    ours = large_random_forest(X[::2], Y[::2], 80, n_tried, smallest_leaf, rng)
    theirs = ExtraTreesRegressor(
        80, max_features=n_tried, min_samples_leaf=smallest_leaf, random_state=0
    ).fit(X[::2], Y[::2].squeeze())
    predictions = ours(X[1::2]), theirs.predict(X[1::2]).reshape(Y[1::2].shape)
    our_error, their_error = (np.mean((each - Y[1::2]) ** 2) for each in predictions)
    assert our_error == pytest.approx(their_error, rel=0.06)


@pytest.mark.parametrize("make", [numbers, classes])
def test_each_leaf_holds_the_mean_of_enough_rows(make, rng):
    X, Y = make()
    np.testing.assert_allclose(large_random_forest(X, Y, 2, 3, 1, rng)(X), Y, atol=1e-5)
    tree = large_random_forest(X, Y, 1, 3, 7, rng)
    values, leaf_of_row, sizes = np.unique(tree(X), axis=0, return_inverse=True, return_counts=True)
    means = [Y[leaf_of_row.ravel() == leaf].mean(axis=0) for leaf in range(len(values))]
    assert sizes.min() >= 7
    np.testing.assert_allclose(values, means, atol=1e-5)


def test_columns_that_part_the_rows_alike_are_chosen_alike(rng):
    marks = rng.integers(2, size=(50, 1)).astype(float)
    forest = large_random_forest(np.tile(marks, 3), marks, 300, 3, 1, rng)
    assert np.bincount(forest.columns[forest.roots]).min() > 70


def test_rows_that_no_column_tells_apart_get_their_mean(rng):
    X, Y = np.ones((5, 2)), np.arange(5.0)[:, None] ** 2
    assert large_random_forest(X, Y, 3, 1, 1, rng)(X) == pytest.approx(6)
