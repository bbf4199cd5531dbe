"""Extremely randomised trees on many dense rows (Geurts, Ernst and Wehenkel, 2006).

A node reads its rows whole, and rates a cut of every column at once. The processor takes many
neighbouring cells in one step, so that is faster than visiting only the columns that are tried.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from contextures.learning.forest import Forest
from contextures.learning.growing import LEAF
from contextures.runtime.compiled import compiled, part_of_compiled
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

_CELLS_IN_A_STEP = 4  # rows are padded to a multiple of this, with columns that cannot be cut
_TIE_BREAKING = 1e-5  # a gain is raised by a random share of this, which is more than its rounding


class _Rows(NamedTuple):
    """The features, and the targets as a CSR matrix, in which a row of classes has one cell."""

    X: Array
    starts: Array
    outputs: Array
    values: Array


class _Tree(NamedTuple):
    """A node's rows run in `order` from its start to its end. The rest is as in `Forest`."""

    order: Array
    starts: Array
    ends: Array
    columns: Array
    thresholds: Array
    children: Array
    leaves: Array


class _Cuts(NamedTuple):
    """For each column of one node: its range, its cut, and what lies above that."""

    lows: Array
    highs: Array
    thresholds: Array
    counts: Array
    gains: Array
    #: Shape (outputs, columns).
    sums: Array


def large_random_forest(
    X: Array, Y: Array, n_trees: int, n_tried: int, smallest_leaf: int, rng: np.random.Generator
) -> Forest:
    """Grow each tree until its leaves are pure. A split is the best of about `n_tried` random ones.

    Only the cells of `Y` that differ from their column's median cost time.
    """
    n_rows, width = X.shape
    padded = np.zeros((n_rows, width + -width % _CELLS_IN_A_STEP), np.float32)
    padded[:, :width] = X
    usual = np.median(Y, axis=0)
    targets = sp.csr_array(Y - usual, dtype=np.float32)
    starts, outputs = targets.indptr.astype(np.uint64), targets.indices.astype(np.uint32)
    rows = _Rows(padded, starts, outputs, targets.data)

    def grow(generator: np.random.Generator) -> Forest:
        return _tree(rows, usual, n_tried / width, smallest_leaf, generator)

    return Forest.mean_of(parallel(grow, rng.spawn(n_trees)))


def _tree(
    rows: _Rows, usual: Array, share_tried: float, smallest_leaf: int, rng: np.random.Generator
) -> Forest:
    n_rows, width = rows.X.shape
    most_leaves = max(1, n_rows // smallest_leaf)
    most_nodes = 2 * most_leaves
    tree = _Tree(
        order=np.arange(n_rows, dtype=np.uint32),
        starts=np.empty(most_nodes, np.int64),
        ends=np.empty(most_nodes, np.int64),
        columns=np.empty(most_nodes, np.int32),
        thresholds=np.zeros(most_nodes),
        children=np.zeros((most_nodes, 2), np.int32),
        leaves=np.empty((most_leaves, len(usual)), np.float32),
    )
    lows, highs, thresholds, counts, gains = np.empty((5, width), np.float32)
    cuts = _Cuts(lows, highs, thresholds, counts, gains, np.empty((len(usual), width), np.float32))
    draws = rng.random((2, most_nodes + width), np.float32)
    totals, waiting = np.empty(len(usual)), np.empty(most_nodes, np.int64)
    n_nodes, n_leaves = _grow(rows, draws, share_tried, smallest_leaf, tree, cuts, totals, waiting)
    return Forest(
        roots=np.zeros(1, np.int64),
        columns=tree.columns[:n_nodes].copy(),
        thresholds=tree.thresholds[:n_nodes].copy(),
        children=tree.children[:n_nodes].copy(),
        leaves=(tree.leaves[:n_leaves] + usual).astype(np.float32),
    )


@compiled
def _grow(
    rows: _Rows,
    draws: Array,
    share_tried: float,
    smallest_leaf: int,
    tree: _Tree,
    cuts: _Cuts,
    totals: Array,
    waiting: Array,
) -> tuple[int, int]:
    """Fill the `tree`, and return its numbers of nodes and of leaves.

    It goes depth first, so that a node's rows are still in the cache. Each node reads the random
    `draws` from its own number on.
    """
    tree.starts[0], tree.ends[0], waiting[0] = 0, len(tree.order), 0
    n_nodes, n_leaves, n_waiting = 1, 0, 1
    while n_waiting:
        n_waiting -= 1
        node = waiting[n_waiting]
        start, end = tree.starts[node], tree.ends[node]
        members = tree.order[start:end]
        column = LEAF
        if _sum_unless_pure(rows, members, totals) and len(members) >= 2 * smallest_leaf:
            _find_ranges(rows.X, members, cuts.lows, cuts.highs)
            for share in (share_tried, 1.0):  # if no column that was drawn will do, all are tried
                if column == LEAF:
                    _cut_at_random(rows, members, draws[0, node:], share, totals, cuts)
                    column = _best_cut(cuts, totals, len(members), smallest_leaf, draws[1, node:])
        tree.columns[node] = column
        if column == LEAF:
            for output in range(len(totals)):
                tree.leaves[n_leaves, output] = totals[output] / len(members)
            tree.children[node, 0] = n_leaves
            n_leaves += 1
            continue
        tree.thresholds[node] = cuts.thresholds[column]
        middle = start + _partition(members, rows.X, column, cuts.thresholds[column])
        tree.starts[n_nodes], tree.ends[n_nodes] = start, middle
        tree.starts[n_nodes + 1], tree.ends[n_nodes + 1] = middle, end
        for side in range(2):
            tree.children[node, side] = waiting[n_waiting] = n_nodes
            n_nodes += 1
            n_waiting += 1
    return n_nodes, n_leaves


@part_of_compiled
def _sum_unless_pure(rows: _Rows, members: Array, totals: Array) -> bool:
    """Put the members' summed targets in `totals`, and say whether any two of them differ."""
    _, starts, outputs, values = rows
    for output in range(len(totals)):
        totals[output] = 0
    one = np.uint64(1)  # an unsigned index needs no check for being negative
    first_start = starts[members[0]]
    first_length = starts[members[0] + one] - first_start
    differ = False
    for row in members:
        start, end = starts[row], starts[row + one]
        differ |= end - start != first_length
        for cell in range(start, end):
            totals[outputs[cell]] += values[cell]
            if not differ:
                twin = first_start + cell - start
                differ = outputs[cell] != outputs[twin] or values[cell] != values[twin]
    return differ


@part_of_compiled
def _find_ranges(X: Array, members: Array, lows: Array, highs: Array) -> None:
    """Take two rows at a time, which halves the writing. An odd one out is taken twice."""
    for column in range(len(lows)):
        lows[column], highs[column] = np.inf, -np.inf
    for at in range((len(members) + 1) // 2):
        first, second = members[at], members[len(members) - 1 - at]
        for column in range(len(lows)):
            one, other = X[first, column], X[second, column]
            lows[column] = min(min(one, other), lows[column])
            highs[column] = max(max(one, other), highs[column])


@part_of_compiled
def _cut_at_random(
    rows: _Rows, members: Array, draws: Array, share: float, totals: Array, cuts: _Cuts
) -> None:
    """Cut a `share` of the columns within their range, and the others beyond it."""
    X, starts, outputs, values = rows
    lows, highs, thresholds, counts, _, sums = cuts
    stretch = np.float32(1 / share)
    for column in range(len(lows)):
        thresholds[column] = lows[column] + stretch * draws[column] * (highs[column] - lows[column])
        counts[column] = 0
    for output in range(len(totals)):
        for column in range(len(lows)):
            sums[output, column] = 0
    for row in members:
        for column in range(len(lows)):
            counts[column] += np.float32(X[row, column] > thresholds[column])
        for cell in range(starts[row], starts[row + np.uint64(1)]):
            output, value = outputs[cell], values[cell]
            for column in range(len(lows)):
                sums[output, column] += value * np.float32(X[row, column] > thresholds[column])


@part_of_compiled
def _best_cut(cuts: _Cuts, totals: Array, n_members: int, smallest_leaf: int, draws: Array) -> int:
    """Return the column whose cut lowers the squared error most, or `LEAF` if none is allowed."""
    _, _, _, counts, gains, sums = cuts
    size, least = np.float32(n_members), np.float32(smallest_leaf)
    for column in range(len(gains)):
        gains[column] = 0
    for output in range(len(totals)):
        mean = np.float32(totals[output] / n_members)
        for column in range(len(gains)):
            excess = sums[output, column] - mean * counts[column]
            gains[column] += excess * excess
    for column in range(len(gains)):
        above, below = counts[column], size - counts[column]
        gain = gains[column] / (above * below)
        gain += gain * np.float32(_TIE_BREAKING) * draws[column]
        gains[column] = gain if (above >= least) & (below >= least) else np.float32(-1)
    best, best_gain = LEAF, np.float32(-1)
    for column in range(len(gains)):
        if gains[column] > best_gain:
            best, best_gain = column, gains[column]
    return best


@part_of_compiled
def _partition(members: Array, X: Array, column: int, threshold: float) -> int:
    """Move the rows that are not above the threshold to the front, and count them.

    Every row is swapped, which saves a branch.
    """
    count = np.uint64(0)
    for at in range(len(members)):
        row = members[at]
        members[at], members[count] = members[count], row
        count += np.uint64(X[row, np.uint64(column)] <= threshold)
    return np.int64(count).item()
