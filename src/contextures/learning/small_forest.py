"""Extremely randomised trees on few rows (Geurts, Ernst and Wehenkel, 2006).

A test fits thousands of tiny trees, and a library spends most of each fit on checks and objects.
The loops are spelt out, since Numba takes seconds to compile an expression on whole arrays.
"""

from typing import NamedTuple

import numpy as np

from contextures.learning.forest import Forest
from contextures.learning.growing import LEAF
from contextures.runtime.ahead import wait_for_compiler
from contextures.runtime.compiled import compiled, part_of_compiled
from contextures.runtime.types import Array


class _Nodes(NamedTuple):
    """Room for the largest forest, in the layout of `Forest`."""

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaves: Array


class _Workspace(NamedTuple):
    """Each node's rows run in `order` from its place in `starts` to that in `ends`."""

    order: Array
    starts: Array
    ends: Array
    candidates: Array
    totals: Array
    rows_above: Array


def random_forest(
    X: Array, Y: Array, n_trees: int, n_tried: int, rng: np.random.Generator
) -> Forest:
    """Grow each tree until its leaves are pure. A split is the best of `n_tried` random ones."""
    by_column = np.ascontiguousarray(X.T, np.float32)
    Y = np.ascontiguousarray(Y, np.float64)
    n_rows, n_outputs = Y.shape
    most_nodes = 2 * n_rows * n_trees
    nodes = _Nodes(
        roots=np.empty(n_trees, np.int64),
        columns=np.empty(most_nodes, np.int32),
        thresholds=np.zeros(most_nodes),
        children=np.zeros((most_nodes, 2), np.int32),
        leaves=np.empty((n_rows * n_trees, n_outputs), np.float32),
    )
    space = _Workspace(
        order=np.arange(n_rows, dtype=np.uint32),
        starts=np.empty(most_nodes, np.int64),
        ends=np.empty(most_nodes, np.int64),
        candidates=np.arange(len(by_column)),
        totals=np.empty(n_outputs),
        rows_above=np.empty(n_rows, np.uint32),
    )
    wait_for_compiler(__file__)
    n_nodes, n_leaves = _grow(by_column, Y, n_tried, rng, space, nodes)
    splits = (each[:n_nodes].copy() for each in (nodes.columns, nodes.thresholds, nodes.children))
    columns, thresholds, children = splits  # the copies free the unused room
    return Forest(nodes.roots, columns, thresholds, children, nodes.leaves[:n_leaves].copy())


@compiled
def _grow(
    by_column: Array,
    Y: Array,
    n_tried: int,
    rng: np.random.Generator,
    space: _Workspace,
    nodes: _Nodes,
) -> tuple[int, int]:
    """Fill `nodes`, and return the numbers of nodes and of leaves."""
    roots, columns, thresholds, children, leaves = nodes
    order, starts, ends, candidates, totals, rows_above = space
    n_nodes = n_leaves = 0
    for tree in range(len(roots)):
        node = roots[tree] = n_nodes
        starts[node], ends[node] = 0, len(Y)
        n_nodes += 1
        while node < n_nodes:
            start, end = starts[node], ends[node]
            rows = order[start:end]
            column, threshold = LEAF, 0.0
            if _sum_unless_pure(Y, rows, totals):
                column, threshold = _best_split(
                    by_column, Y, rows, totals, candidates, n_tried, rng, rows_above
                )
            columns[node] = column
            if column == LEAF:
                for output in range(len(totals)):
                    leaves[n_leaves, output] = totals[output] / len(rows)
                children[node, 0] = n_leaves
                n_leaves += 1
            else:
                middle = start + _partition(rows, by_column[column], threshold)
                thresholds[node] = threshold
                children[node, 0], children[node, 1] = n_nodes, n_nodes + 1
                starts[n_nodes], ends[n_nodes] = start, middle
                starts[n_nodes + 1], ends[n_nodes + 1] = middle, end
                n_nodes += 2
            node += 1
    return n_nodes, n_leaves


@part_of_compiled
def _sum_unless_pure(Y: Array, rows: Array, totals: Array) -> bool:
    """Put the rows' summed targets in `totals`, and say whether any two of them differ."""
    for output in range(len(totals)):
        totals[output] = 0
    differ = False
    for row in rows:
        for output in range(len(totals)):
            totals[output] += Y[row, output]
            differ |= Y[row, output] != Y[rows[0], output]
    return differ


@part_of_compiled
def _best_split(
    by_column: Array,
    Y: Array,
    rows: Array,
    totals: Array,
    candidates: Array,
    n_tried: int,
    rng: np.random.Generator,
    rows_above: Array,
) -> tuple[int, float]:
    """Draw columns until `n_tried` are seen and one of them varies, and cut each at random."""
    best_gain, best_column, best_threshold = -1.0, LEAF, 0.0
    for drawn in range(len(candidates)):
        if drawn >= n_tried and best_column != LEAF:
            break
        pick = drawn + int(rng.random() * (len(candidates) - drawn))
        column = candidates[pick]
        candidates[pick], candidates[drawn] = candidates[drawn], column
        values = by_column[column]
        low = high = values[rows[0]]
        for row in rows:
            low, high = min(low, values[row]), max(high, values[row])
        threshold = low + rng.random() * (np.float64(high) - low)
        if threshold >= high:
            continue
        n_above = 0
        for row in rows:  # without a branch, which a random cut would make unpredictable
            rows_above[n_above] = row
            n_above += values[row] > threshold
        gain = 0.0
        per_above, per_below = 1 / n_above, 1 / (len(rows) - n_above)
        for output in range(len(totals)):
            above = 0.0
            for at in range(n_above):
                above += Y[rows_above[at], output]
            gain += above**2 * per_above + (totals[output] - above) ** 2 * per_below
        if gain > best_gain:
            best_gain, best_column, best_threshold = gain, column, threshold
    return best_column, best_threshold


@part_of_compiled
def _partition(rows: Array, values: Array, threshold: float) -> int:
    """Move the rows that are not above the threshold to the front, and count them."""
    count = 0
    for at in range(len(rows)):
        if values[rows[at]] <= threshold:
            rows[count], rows[at] = rows[at], rows[count]
            count += 1
    return count
