"""Growing boosted trees on few dense rows, where every cut can be tried."""

from typing import NamedTuple

import numpy as np

from contextures.learning.growing import (
    LEAF,
    NODE,
    Boosting,
    Output,
    draw_columns,
    draw_slopes,
    leaf_step,
    merit_to_beat,
    most_nodes,
    split_merit,
)
from contextures.runtime.ahead import wait_for_compiler
from contextures.runtime.compiled import compiled, part_of_compiled
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array

#: Beyond these, histograms are the faster.
MOST_ROWS = 1000

# What the search for a split holds of a node: the sums over its rows so far and over all of them,
# the last value seen, and the best merit.
_SLOPE, _WEIGHT, _ALL_SLOPE, _ALL_WEIGHT, _LAST, _BEST = range(6)


class _Sorted(NamedTuple):
    """Each column's `rows` and `values`, largest first, down to the last that is above its least.

    Most cells of a category's column hold its least value, and need never be visited.
    """

    rows: Array
    values: Array
    lengths: Array
    least: Array


class ExactGrower:
    """Grows many trees in one compiled call, since a call costs as much as a tiny tree."""

    def __init__(self, X: Array) -> None:
        self.by_column = np.ascontiguousarray(X.T, np.float32)
        order = np.argsort(-self.by_column, axis=1, kind="stable")
        values = np.take_along_axis(self.by_column, order, axis=1)
        least = values[:, -1].copy()
        lengths = (values > least[:, None]).sum(axis=1)
        self.columns = _Sorted(order.astype(np.uint32), values, lengths, least)

    def grow(
        self, output: Output, count: int, settings: Boosting, rng: np.random.Generator
    ) -> list[Array]:
        stop_if_late()
        trees = np.zeros((count, most_nodes(len(output.targets), settings)), NODE)
        trees["column"] = LEAF
        sizes = np.empty(count, np.int64)
        wait_for_compiler(__file__)
        _grow_trees(self.by_column, self.columns, output, settings, rng, trees, sizes)
        return [tree[:size] for tree, size in zip(trees, sizes, strict=True)]


@compiled
def _grow_trees(
    by_column: Array,
    columns: _Sorted,
    output: Output,
    settings: Boosting,
    rng: np.random.Generator,
    trees: Array,
    sizes: Array,
) -> None:
    """Grow each of the `trees` in turn, a level at a time. Write their numbers of nodes."""
    n_rows = len(output.targets)
    slopes = np.zeros((n_rows, 2))
    node_of_row = np.empty(n_rows, np.uint32)
    for number in range(len(trees)):
        tree = trees[number]
        draw_slopes(output, settings, rng, slopes)
        for row in range(n_rows):
            node_of_row[row] = 0
        # The nodes of a level run from first to end.
        first, end, depth = np.int64(0), np.int64(1), 0
        while first < end:
            totals = _totals(slopes, node_of_row, first, end)
            level = tree[first:end]
            if depth < settings.max_depth:
                tried = draw_columns(len(by_column), settings, rng)
                _find_splits(columns, tried, slopes, node_of_row, first, totals, settings, level)
            n_nodes = end
            for place in range(len(level)):
                level[place]["step"] = leaf_step(totals[place, 0], totals[place, 1], settings.eta)
                if level[place]["column"] != LEAF:
                    level[place]["left"] = n_nodes
                    n_nodes += 2
            for row in range(n_rows):
                node = tree[node_of_row[row]]
                if node["column"] != LEAF:
                    goes_right = by_column[node["column"], row] > node["threshold"]
                    node_of_row[row] = node["left"] + goes_right
            first, end, depth = end, n_nodes, depth + 1
        sizes[number] = end
        for row in range(n_rows):
            output.scores[row] += tree[node_of_row[row]]["step"]


@part_of_compiled
def _totals(slopes: Array, node_of_row: Array, first: int, end: int) -> Array:
    totals = np.zeros((end - first, 2))
    for row in range(len(slopes)):
        if node_of_row[row] >= first:
            totals[node_of_row[row] - first, 0] += slopes[row, 0]
            totals[node_of_row[row] - first, 1] += slopes[row, 1]
    return totals


@part_of_compiled
def _find_splits(
    columns: _Sorted,
    tried: Array,
    slopes: Array,
    node_of_row: Array,
    first: int,
    totals: Array,
    settings: Boosting,
    level: Array,
) -> None:
    """Write each node's best column and threshold to `level`, whose nodes start at `first`."""
    # Rows that were not drawn, or are in a leaf, go to a spare place that never has a best split.
    # That, and comparing merits without dividing, leaves the inner loop one branch, seldom taken.
    spare = len(totals)
    place_of_row = np.empty(len(slopes), np.uint32)
    for row in range(len(slopes)):
        is_active = node_of_row[row] >= first and slopes[row, 1] > 0
        place_of_row[row] = node_of_row[row] - first if is_active else spare
    state = np.zeros((spare + 1, 6))
    for place in range(spare):
        slope, weight = totals[place, 0], totals[place, 1]
        state[place, _ALL_SLOPE], state[place, _ALL_WEIGHT] = slope, weight
        state[place, _BEST] = merit_to_beat(slope, weight)
    state[spare, _ALL_WEIGHT] = -1
    least_weight = settings.min_child_weight

    def consider(place: int, column: int, value: float) -> None:
        """Try the cut between the node's rows so far and a lower `value`."""
        slope, weight = state[place, _SLOPE], state[place, _WEIGHT]
        other_slope = state[place, _ALL_SLOPE] - slope
        other_weight = state[place, _ALL_WEIGHT] - weight
        numerator, denominator = split_merit(slope, weight, other_slope, other_weight)
        is_better = numerator > state[place, _BEST] * denominator
        is_allowed = (min(weight, other_weight) >= least_weight) & (value < state[place, _LAST])
        if is_better & is_allowed:
            state[place, _BEST] = numerator / denominator
            level[place]["column"] = column
            level[place]["threshold"] = (value + state[place, _LAST]) / 2

    for column in tried:
        rows, values = columns.rows[column], columns.values[column]
        for at in range(columns.lengths[column]):
            row = rows[at]
            place = place_of_row[row]
            consider(place, column, values[at])
            state[place, _SLOPE] += slopes[row, 0]
            state[place, _WEIGHT] += slopes[row, 1]
            state[place, _LAST] = values[at]
        for place in range(spare):
            consider(place, column, columns.least[column])
            state[place, _SLOPE] = state[place, _WEIGHT] = 0
