"""Regression trees in flat arrays, which can be saved without pickle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from contextures.core.maps import RowMap
from contextures.runtime.ahead import wait_for_compiler
from contextures.runtime.compiled import compiled
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as

_ROWS_AT_ONCE = 256  # which stay in the cache while every tree reads them
# A forest of more nodes is fetched anew for each block of rows, so it gets larger blocks.
_MOST_NODES_IN_THE_CACHE = 100_000
_ROWS_AT_ONCE_IN_LARGE_FORESTS = 4096
# Down to here, few rows have reached a leaf, and it is cheaper not to look which have.
_MOST_COMMON_STEPS = 6
# Small trees are swept, and not walked, if the rows are enough to repay compiling that loop.
_MOST_NODES_TO_SWEEP = 500
_LEAST_ROWS_TO_SWEEP = 5000
_SWEPT_ROWS = 1024  # at once
_PADDING = 16  # columns a power of two apart would compete for the same places in the cache


class _Walk(NamedTuple):
    """A forest's nodes, of which a leaf reads column 0 and leads to itself.

    A node's two children stand at twice its number in `children`, and in the next place.
    Each threshold is rounded down to float32, which parts cells of that type in the same way.
    All rows take `n_common_steps`, and need more only if some tree `goes_deeper`.
    """

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaf_rows: Array
    n_common_steps: int
    goes_deeper: bool
    rows_at_once: int


@compiled
def _add_leaves(X: Array, walk: _Walk, leaves: Array, first_outputs: Array, sums: Array) -> None:
    """Many rows take each step down a tree together, so that none waits on a branch."""
    roots, columns, thresholds, children, leaf_rows, n_common_steps, goes_deeper, at_once = walk
    node_of_row = np.empty(at_once, np.uint32)
    walking = np.empty(at_once, np.uint32)
    two = np.uint64(2)  # an unsigned index needs no check for being negative

    def step(rows: Array, row: int) -> None:
        node = node_of_row[row]
        side = np.uint64(rows[row, columns[node]] > thresholds[node])
        node_of_row[row] = children[two * node + side]

    for start in range(0, len(X), at_once):
        rows, totals = X[start : start + at_once], sums[start : start + at_once]
        for tree in range(len(roots)):
            root = roots[tree]
            for row in range(len(rows)):
                node_of_row[row], walking[row] = root, row
            for _ in range(n_common_steps):
                for row in range(len(rows)):
                    step(rows, row)
            n_walking = len(rows) if goes_deeper else 0
            while n_walking:
                n_still = np.uint32(0)
                for at in range(n_walking):
                    one = walking[at]
                    step(rows, one)
                    walking[n_still] = one
                    n_still += np.uint32(children[two * node_of_row[one]] != node_of_row[one])
                n_walking = int(n_still)
            for place in range(leaves.shape[1]):
                output = np.uint32(first_outputs[tree] + place)
                for row in range(len(rows)):
                    totals[row, output] += leaves[leaf_rows[node_of_row[row]], place]


@compiled
def _add_leaves_by_sweeping(
    X: Array, walk: _Walk, leaves: Array, first_outputs: Array, sums: Array
) -> None:
    """Each node in turn looks at all the rows, and passes on those that have reached it.

    That is more comparisons than a walk makes, but the processor makes many of them at once.
    """
    roots, columns, thresholds, children, leaf_rows, _, _, _ = walk
    node_of_row = np.empty(_SWEPT_ROWS, np.uint32)
    by_column = np.empty((X.shape[1], _SWEPT_ROWS + _PADDING), np.float32)
    for start in range(0, len(X), _SWEPT_ROWS):
        rows, totals = X[start : start + _SWEPT_ROWS], sums[start : start + _SWEPT_ROWS]
        for column in range(X.shape[1]):
            for row in range(len(rows)):
                by_column[column, row] = rows[row, column]
        for tree in range(len(roots)):
            root = roots[tree]
            for row in range(len(rows)):
                node_of_row[row] = root
            for number in range(root, roots[tree + 1] if tree + 1 < len(roots) else len(columns)):
                node = np.uint32(number)
                left, right = children[2 * number], children[2 * number + 1]
                if left == node:  # a leaf
                    continue
                read, threshold = columns[node], thresholds[node]
                for row in range(len(rows)):
                    child = right if by_column[read, row] > threshold else left
                    node_of_row[row] = child if node_of_row[row] == node else node_of_row[row]
            for place in range(leaves.shape[1]):
                output = np.uint32(first_outputs[tree] + place)
                for row in range(len(rows)):
                    totals[row, output] += leaves[leaf_rows[node_of_row[row]], place]


@saved_as("Forest")
@dataclass(frozen=True, eq=False)
class Forest(RowMap):
    """The mean of some trees.

    Each node has a column, a threshold and two children. A leaf has a negative column, and its
    first child is a row of `leaves`.

    With `outputs`, a leaf holds one number, and each tree gives 0 for all outputs but its own.
    A cell that a sparse matrix lacks is 0, unless `absent_goes_right` tells its way at each node.
    """

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaves: Array
    outputs: Array | None = None
    absent_goes_right: Array | None = None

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
            and self._first_outputs.shape == self.roots.shape
            and self._first_outputs.min() >= 0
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

    @classmethod
    def mean_of(cls, forests: list["Forest"]) -> "Forest":
        """Join forests of equally many trees, each of which gives all the outputs."""
        roots, children = [], []
        n_nodes = n_leaves = 0
        for forest in forests:
            roots.append(forest.roots + n_nodes)
            offsets = np.where(forest.columns < 0, n_leaves, n_nodes).astype(np.int32)
            children.append(forest.children + offsets[:, None])
            n_nodes, n_leaves = n_nodes + len(forest.columns), n_leaves + len(forest.leaves)
        return cls(
            np.concatenate(roots),
            np.concatenate([forest.columns for forest in forests]),
            np.concatenate([forest.thresholds for forest in forests]),
            np.concatenate(children),
            np.concatenate([forest.leaves for forest in forests]),
        )

    @classmethod
    def summing(
        cls,
        sizes: Array,
        columns: Array,
        thresholds: Array,
        children: Array,
        values: Array,
        outputs: Array,
    ) -> "Forest":
        """Return the sums of some trees, of which each adds to one of the `outputs`.

        The trees have these `sizes`, and their nodes follow each other in the next four arrays.
        The `children` are counted within their tree, and only the `values` of leaves are read.
        """
        roots = sizes.cumsum() - sizes
        children = (children + np.repeat(roots, sizes)[:, None]).astype(np.int32)
        is_leaf = columns < 0
        children[is_leaf, 0] = np.arange(is_leaf.sum())
        leaves = (len(sizes) * values[is_leaf, None]).astype(np.float32)  # to undo the mean
        columns, thresholds = columns.astype(np.int32), thresholds.astype(np.float64)
        return cls(roots, columns, thresholds, children, leaves, outputs)

    @cached_property
    def n_outputs(self) -> int:
        return int(self._first_outputs.max()) + self.leaves.shape[1]

    @cached_property
    def _first_outputs(self) -> Array:
        return np.zeros(len(self.roots), np.int64) if self.outputs is None else self.outputs

    @cached_property
    def _last_column(self) -> int:
        return int(self.columns.max())

    @cached_property
    def _walk(self) -> _Walk:
        is_leaf = self.columns < 0
        n_steps, splits = 0, self.roots[~is_leaf[self.roots]]
        while len(splits) and n_steps < _MOST_COMMON_STEPS:
            level = self.children[splits].ravel()
            n_steps, splits = n_steps + 1, level[~is_leaf[level]]
        children = self.children.astype(np.uint32, order="C")
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        fits_cache = len(is_leaf) <= _MOST_NODES_IN_THE_CACHE
        return _Walk(
            roots=self.roots.astype(np.uint32),
            columns=np.maximum(self.columns, 0).astype(np.uint32),
            thresholds=_rounded_down(self.thresholds),
            children=children.ravel(),
            leaf_rows=self.children[:, 0].astype(np.uint32),
            n_common_steps=n_steps,
            goes_deeper=len(splits) > 0,
            rows_at_once=_ROWS_AT_ONCE if fits_cache else _ROWS_AT_ONCE_IN_LARGE_FORESTS,
        )

    @cached_property
    def _suits_sweeping(self) -> bool:
        """Say whether the trees are small, and each has its nodes together, from its root on."""
        ends = np.append(self.roots[1:], len(self.columns))
        sizes = ends - self.roots
        if self.roots[0] or sizes.min() < 1 or sizes.mean() > _MOST_NODES_TO_SWEEP:
            return False
        stays_in_tree = self.children.max(axis=1) < np.repeat(ends, sizes)
        return bool(stays_in_tree[self.columns >= 0].all())

    @cached_property
    def _narrowed(self) -> "_Narrowed":
        return _Narrowed.of(self.columns, self.absent_goes_right)

    def __call__(self, X: Matrix) -> Array:
        if self._last_column >= X.shape[1]:
            raise ValueError("a forest is inconsistent")
        narrowed = self._narrowed if sp.issparse(X) else None
        walk = self._walk._replace(columns=narrowed.places) if narrowed else self._walk
        width = len(narrowed.columns) if narrowed else X.shape[1]
        sums = np.zeros((X.shape[0], self.n_outputs))
        sweeps = X.shape[0] >= _LEAST_ROWS_TO_SWEEP and self._suits_sweeping
        add_leaves = _add_leaves_by_sweeping if sweeps else _add_leaves

        def add_block(at: slice) -> None:
            rows = narrowed.dense(X[at]) if narrowed else np.array(X[at], np.float32, order="C")
            add_leaves(rows, walk, self.leaves, self._first_outputs, sums[at])

        wait_for_compiler(__file__)
        parallel(add_block, row_blocks(X.shape[0], width))
        sums /= len(self.roots)
        return sums


def _rounded_down(values: Array) -> Array:
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
    return np.nextafter(nearest, np.float32(-np.inf), out=nearest, where=nearest > values)


@dataclass(frozen=True, eq=False)
class _Narrowed:
    """The `columns` of a sparse matrix that a forest reads, and each node's place among those.

    An absent cell takes its column's value in `fills`. A column is listed twice if some nodes
    send such a cell to the left, and others to the right.
    """

    columns: Array
    fills: Array
    places: Array

    @classmethod
    def of(cls, node_columns: Array, absent_goes_right: Array | None) -> "_Narrowed":
        fills = np.zeros(len(node_columns))
        if absent_goes_right is not None:
            fills = np.where(absent_goes_right, np.inf, -np.inf)
        is_split = node_columns >= 0
        pairs = np.column_stack([node_columns, fills])[is_split]
        distinct, numbers = np.unique(pairs, axis=0, return_inverse=True)
        places = np.zeros(len(node_columns), np.uint32)
        places[is_split] = numbers.ravel()
        return cls(distinct[:, 0].astype(np.int64), distinct[:, 1].astype(np.float32), places)

    def dense(self, X: Any) -> Array:
        cells = sp.coo_array(sp.csr_array(X)[:, self.columns])
        rows = np.tile(self.fills, (X.shape[0], 1))
        rows[cells.row, cells.col] = cells.data
        return rows
