"""Boosted trees on few rows, by second-order steps and exact splits (Chen and Guestrin, 2016).

A test fits hundreds of tiny models, and XGBoost spends most of each round on its own upkeep.
The loops are spelt out, since Numba takes seconds to compile an expression on whole arrays.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from contextures.core.maps import RowMap
from contextures.learning.forest import Forest
from contextures.runtime.compiled import compiled
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix

#: Beyond these, XGBoost's histograms are the faster.
MOST_ROWS = 1000

_LEAF = -1
_PENALTY = 1.0  # on each leaf's value; this and the next are XGBoost's defaults
_LEAST_GAIN = 1e-6
# What the search for a split holds of a node: the sums over its rows so far and over all of them,
# the last value seen, and the best gain.
_SLOPE, _WEIGHT, _ALL_SLOPE, _ALL_WEIGHT, _LAST, _BEST = range(6)


class Boosting(NamedTuple):
    """The settings, under XGBoost's names. `base_score` is the prediction before any tree."""

    eta: float
    max_depth: int
    subsample: float
    min_child_weight: float
    colsample_bylevel: float = 1.0
    base_score: float = 0.0
    is_logistic: bool = False


class _Sorted(NamedTuple):
    """Each column's `rows` and `values`, largest first, down to the last that is above its least.

    Most cells of a category's column hold its least value, and need never be visited.
    """

    rows: Array
    values: Array
    lengths: Array
    least: Array


class _Trees(NamedTuple):
    """A row of nodes for each tree, with its root first. A right child follows the left one."""

    splits: Array
    thresholds: Array
    left_children: Array
    steps: Array


@saved_as("Logistic")
@dataclass(frozen=True, eq=False)
class Logistic(RowMap):
    """The probabilities whose log odds are inner(x) + offset."""

    inner: RowMap
    offset: float

    def __call__(self, X: Matrix) -> Array:
        return expit(self.inner(X) + self.offset)


def boost_small(
    X: Array, Y: Array, rounds: int, settings: Boosting, rng: np.random.Generator
) -> RowMap:
    """Fit each column of `Y` with trees of its own. Under the square loss, `Y` must be centred."""
    return next(small_stages(X, Y, [rounds], settings, rng))


def small_stages(
    X: Array, Y: Array, rounds: Sequence[int], settings: Boosting, rng: np.random.Generator
) -> Iterator[RowMap]:
    """Yield the model of `boost_small` once it has grown to each of the numbers of `rounds`."""
    by_column = np.ascontiguousarray(X.T, np.float32)
    order = np.argsort(-by_column, axis=1, kind="stable")
    values = np.take_along_axis(by_column, order, axis=1)
    least = values[:, -1].copy()
    columns = _Sorted(order.astype(np.uint32), values, (values > least[:, None]).sum(axis=1), least)
    start = float(logit(settings.base_score)) if settings.is_logistic else 0.0
    room = min(2 * len(Y), 2 << settings.max_depth)  # the most nodes in a tree
    shape = (Y.shape[1], rounds[-1], room)
    splits = np.full(shape, _LEAF, np.int32)
    nodes = (splits, np.zeros(shape), np.zeros(shape, np.int32), np.zeros(shape))
    targets = np.ascontiguousarray(Y.T, np.float64)
    scores = np.full(targets.shape, start)
    for done, count in pairwise([0, *rounds]):
        for output in range(len(targets)):
            trees = _Trees(*(each[output, done:count] for each in nodes))
            _boost(by_column, columns, targets[output], scores[output], settings, rng, trees)
        so_far = _Trees(*(each[:, :count].reshape(-1, room) for each in nodes))
        forest = _as_forest(so_far, len(targets))
        yield Logistic(forest, start) if settings.is_logistic else forest


def on_columns(model: Any, columns: Array) -> RowMap:
    """Let a model that was boosted on some `columns` of the rows take the whole rows."""
    if isinstance(model, Logistic):
        return replace(model, inner=on_columns(model.inner, columns))
    moved = np.where(model.columns == _LEAF, _LEAF, columns[model.columns])
    return replace(model, columns=moved.astype(np.int32))


def _as_forest(trees: _Trees, n_outputs: int) -> Forest:
    """Pack the trees' nodes together. Each output has an equal run of the trees."""
    n_trees, room = trees.splits.shape
    sizes = 1 + 2 * (trees.splits != _LEAF).sum(axis=1)
    roots = sizes.cumsum() - sizes
    is_used = np.arange(room) < sizes[:, None]
    tree_of_node = np.repeat(np.arange(n_trees), sizes)
    splits = trees.splits[is_used]
    lefts = trees.left_children[is_used] + roots[tree_of_node]
    is_leaf = splits == _LEAF
    lefts[is_leaf] = np.arange(is_leaf.sum())
    outputs = tree_of_node[is_leaf] * n_outputs // n_trees
    values = n_trees * trees.steps[is_used][is_leaf]  # a forest takes its trees' mean
    leaves = (np.eye(n_outputs)[outputs] * values[:, None]).astype(np.float32)
    children = np.column_stack([lefts, lefts + 1]).astype(np.int32)
    return Forest(roots, splits, trees.thresholds[is_used], children, leaves)


@compiled
def _boost(
    by_column: Array,
    columns: _Sorted,
    targets: Array,
    scores: Array,
    settings: Boosting,
    rng: np.random.Generator,
    trees: _Trees,
) -> None:
    """Grow each of the `trees` in turn, a level at a time."""
    slopes = np.zeros((len(targets), 2))
    node_of_row = np.empty(len(targets), np.int64)
    for tree in range(len(trees.splits)):
        splits, thresholds = trees.splits[tree], trees.thresholds[tree]
        _draw_slopes(scores, targets, settings, rng, slopes)
        node_of_row[:] = 0
        # The nodes of a level run from first to end.
        first, end, depth = np.int64(0), np.int64(1), 0
        while first < end:
            totals = _totals(slopes, node_of_row, first, end)
            if depth < settings.max_depth:
                level = splits[first:end], thresholds[first:end]
                _find_splits(columns, slopes, node_of_row, first, totals, settings, rng, level)
            n_nodes = end
            for node in range(first, end):
                slope, weight = totals[node - first, 0], totals[node - first, 1]
                trees.steps[tree, node] = -settings.eta * slope / (weight + _PENALTY)
                if splits[node] != _LEAF:
                    trees.left_children[tree, node] = n_nodes
                    n_nodes += 2
            for row in range(len(targets)):
                node = node_of_row[row]
                if splits[node] != _LEAF:
                    goes_right = by_column[splits[node], row] > thresholds[node]
                    node_of_row[row] = trees.left_children[tree, node] + goes_right
            first, end, depth = end, n_nodes, depth + 1
        for row in range(len(targets)):
            scores[row] += trees.steps[tree, node_of_row[row]]


@compiled
def _draw_slopes(
    scores: Array, targets: Array, settings: Boosting, rng: np.random.Generator, slopes: Array
) -> None:
    """Write the loss's first and second derivative for each row, or zeros if it is not drawn."""
    for row in range(len(scores)):
        prediction, weight = scores[row], 1.0
        if settings.is_logistic:
            prediction = 1 / (1 + np.exp(-prediction))
            weight = max(prediction * (1 - prediction), 1e-16)
        is_drawn = rng.random() < settings.subsample
        slopes[row, 0] = is_drawn * (prediction - targets[row])
        slopes[row, 1] = is_drawn * weight


@compiled
def _totals(slopes: Array, node_of_row: Array, first: int, end: int) -> Array:
    totals = np.zeros((end - first, 2))
    for row in range(len(slopes)):
        if node_of_row[row] >= first:
            totals[node_of_row[row] - first, 0] += slopes[row, 0]
            totals[node_of_row[row] - first, 1] += slopes[row, 1]
    return totals


@compiled
def _find_splits(
    columns: _Sorted,
    slopes: Array,
    node_of_row: Array,
    first: int,
    totals: Array,
    settings: Boosting,
    rng: np.random.Generator,
    level: tuple[Array, Array],
) -> None:
    """Write each node's best column and threshold to `level`, whose nodes start at `first`."""
    splits, thresholds = level
    # Rows that were not drawn, or are in a leaf, go to a spare place that never has a best split.
    # That, and comparing gains without dividing, leaves the inner loop one branch, seldom taken.
    spare = len(totals)
    place_of_row = np.empty(len(slopes), np.uint32)
    for row in range(len(slopes)):
        is_active = node_of_row[row] >= first and slopes[row, 1] > 0
        place_of_row[row] = node_of_row[row] - first if is_active else spare
    state = np.zeros((spare + 1, 6))
    for place in range(spare):
        slope, weight = totals[place, 0], totals[place, 1]
        state[place, _ALL_SLOPE], state[place, _ALL_WEIGHT] = slope, weight
        state[place, _BEST] = slope**2 / (weight + _PENALTY) + _LEAST_GAIN
    state[spare, _ALL_WEIGHT] = -1
    least_weight = settings.min_child_weight

    def consider(place: int, column: int, value: float) -> None:
        """Try the cut between the node's rows so far and a lower `value`."""
        slope, weight = state[place, _SLOPE], state[place, _WEIGHT]
        other_slope = state[place, _ALL_SLOPE] - slope
        other_weight = state[place, _ALL_WEIGHT] - weight
        numerator = slope**2 * (other_weight + _PENALTY) + other_slope**2 * (weight + _PENALTY)
        denominator = (weight + _PENALTY) * (other_weight + _PENALTY)
        is_better = numerator > state[place, _BEST] * denominator
        is_allowed = (min(weight, other_weight) >= least_weight) & (value < state[place, _LAST])
        if is_better & is_allowed:
            state[place, _BEST] = numerator / denominator
            splits[place] = column
            thresholds[place] = (value + state[place, _LAST]) / 2

    width = len(columns.lengths)
    n_wanted = max(1, int(settings.colsample_bylevel * width))
    for column in range(width):
        if n_wanted < width - column and rng.random() * (width - column) >= n_wanted:
            continue
        n_wanted -= 1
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
