"""Scikit-learn's regression trees in flat arrays, which can be saved without pickle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from contextures.core.maps import RowMap
from contextures.runtime.compiled import compiled
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense

_ROWS_AT_ONCE = 256  # which stay in the cache while every tree reads them


@compiled
def _mean_of_leaves(
    X: Array, roots: Array, columns: Array, thresholds: Array, children: Array, leaves: Array
) -> Array:
    """Many rows take each step down a tree together, so that none waits on a branch."""
    means = np.zeros((len(X), leaves.shape[1]))
    node_of_row = np.empty(_ROWS_AT_ONCE, np.uint32)
    walking = np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(X), _ROWS_AT_ONCE):
        rows, totals = X[start : start + _ROWS_AT_ONCE], means[start : start + _ROWS_AT_ONCE]
        for root in roots:
            for row in range(len(rows)):
                node_of_row[row], walking[row] = root, row
            n_walking = len(rows) if columns[root] >= 0 else 0
            while n_walking:
                n_still = np.uint32(0)
                for at in range(n_walking):
                    one = walking[at]
                    node = node_of_row[one]
                    side = np.uint32(rows[one, np.uint32(columns[node])] > thresholds[node])
                    node = node_of_row[one] = np.uint32(children[node, side])
                    walking[n_still] = one
                    n_still += np.uint32(columns[node] >= 0)
                n_walking = int(n_still)
            for output in range(leaves.shape[1]):
                for row in range(len(rows)):
                    totals[row, output] += leaves[np.uint32(children[node_of_row[row], 0]), output]
    return means / len(roots)


@saved_as("Forest")
@dataclass(frozen=True, eq=False)
class Forest(RowMap):
    """The mean of some trees.

    Each node has a column, a threshold and two children. A leaf has a negative column, and its
    first child is a row of `leaves`.
    """

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaves: Array

    def __post_init__(self) -> None:
        """The compiled walk does not check its indices, so a loaded forest is checked here."""
        n_nodes = len(self.columns)
        is_leaf = self.columns < 0
        leads_forward = (self.children > np.arange(n_nodes)[:, None]) & (self.children < n_nodes)
        leaf_rows = self.children[is_leaf, 0]
        if not (
            self.children.shape == (len(self.thresholds), 2) == (n_nodes, 2)
            and leads_forward[~is_leaf].all()
            and 0 <= leaf_rows.min() <= leaf_rows.max() < len(self.leaves)
            and 0 <= self.roots.min() <= self.roots.max() < n_nodes
        ):
            raise ValueError("a forest is inconsistent")

    @classmethod
    def of(cls, trees: list[Any]) -> "Forest":
        """Join the `tree_` of each of some fitted trees."""
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        columns = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        children = np.concatenate(
            [
                root + np.column_stack([tree.children_left, tree.children_right])
                for tree, root in zip(trees, roots, strict=True)
            ]
        )
        is_leaf = columns < 0
        children[is_leaf, 0] = np.arange(is_leaf.sum())
        leaves = np.concatenate([tree.value[tree.feature < 0, :, 0] for tree in trees], dtype="f4")
        return cls(roots, columns, thresholds, children.astype(np.int32), leaves)

    @cached_property
    def _last_column(self) -> int:
        return int(self.columns.max())

    def __call__(self, X: Matrix) -> Array:
        if self._last_column >= X.shape[1]:
            raise ValueError("a forest is inconsistent")

        def of_block(at: slice) -> Array:
            rows = np.array(dense(X[at]), np.float32, order="C")
            return _mean_of_leaves(
                rows, self.roots, self.columns, self.thresholds, self.children, self.leaves
            )

        return np.concatenate(parallel(of_block, row_blocks(*X.shape)))
