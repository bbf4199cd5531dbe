"""Boosting for many classes, with one tree a round for them all (Iosipoi and Vakhrushev, 2022).

A tree's splits are found on a few random mixes of the classes' gradients. Its leaves then take a
Newton step for every class.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeRegressor

from contextures.learning.forest import Forest
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array, Matrix

_MIXES = 6
_STEP = 0.3
_PENALTY = 1.0  # on each leaf's value, as in XGBoost
_LEAST_ROWS_IN_A_LEAF = 5
_MOST_ROWS_FOR_SPLITS = 1000  # each round draws these afresh; all the rows set the leaves


@dataclass(frozen=True)
class _Tree:
    """What `Forest.of` reads of one of scikit-learn's trees, with values of our own."""

    node_count: int
    feature: Array
    threshold: Array
    children_left: Array
    children_right: Array
    value: Array


def shared_trees(X: Matrix, codes: Array, depth: int, rng: np.random.Generator) -> Iterator[Any]:
    """Yield one tree after another, for the logits of the classes numbered by `codes`."""
    one_hot = np.eye(codes.max() + 1, dtype=np.float32)[codes]
    return _trees(X, one_hot, partial(softmax, axis=1), depth, rng)


def shared_tag_trees(
    X: Matrix, marks: Array, start: Array, depth: int, rng: np.random.Generator
) -> Iterator[Any]:
    """Do the same for what the log odds of tags add to their `start`."""
    return _trees(X, marks, lambda logits: expit(logits + start), depth, rng)


def _trees(
    X: Matrix, Y: Array, link: Callable[[Array], Array], depth: int, rng: np.random.Generator
) -> Iterator[Any]:
    rows: Any = X.astype(np.float32)
    if sp.issparse(X):
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    n_rows = len(Y)
    logits = np.zeros(Y.shape, np.float32)
    while True:
        stop_if_late()
        probabilities = link(logits)
        curvatures = probabilities * (1 - probabilities)
        misses = Y - probabilities

        some = rng.permutation(n_rows)[:_MOST_ROWS_FOR_SPLITS]
        mixes = rng.standard_normal((Y.shape[1], _MIXES), np.float32)
        splitter = DecisionTreeRegressor(
            max_depth=depth,
            min_samples_leaf=_LEAST_ROWS_IN_A_LEAF,
            max_features="sqrt",
            random_state=int(rng.integers(2**31)),
        )
        tree = splitter.fit(rows[some], misses[some] @ mixes).tree_

        leaf = splitter.apply(rows)
        members = (np.ones(n_rows, np.float32), (leaf, np.arange(n_rows)))
        totals = sp.csr_array(members, shape=(tree.node_count, n_rows))
        steps = _STEP * (totals @ misses) / (totals @ curvatures + _PENALTY)
        logits += steps[leaf]
        splits = tree.feature, tree.threshold, tree.children_left, tree.children_right
        yield _Tree(tree.node_count, *splits, steps[:, :, None])


def summed(trees: list[Any]) -> Forest:
    """Return the logits that some of those trees give together."""
    forest = Forest.of(trees)
    forest.leaves[:] *= len(trees)  # a forest takes its trees' mean
    return forest
