"""Growing boosted trees on many or sparse rows, by cuts between bins.

A node's histogram holds the sums of its rows' slopes and weights in each bin. Only the smaller
child's is counted: the larger's is what that leaves of their parent's.
"""

from typing import NamedTuple

import numpy as np

from contextures.learning.binning import NOT_FULL, Binned, binned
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
from contextures.runtime.compiled import compiled
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array, Matrix

#: A node that waits for its turn, with its run of the ordered rows and the sums over those.
_WAITING = np.dtype(
    [(name, "i8") for name in ("node", "depth", "start", "end")]
    + [("slope", "f8"), ("weight", "f8")]
)


class _Workspace(NamedTuple):
    """Each place on the `stack` has one of the `histograms`. The rest have an entry a row."""

    stack: Array
    histograms: Array
    slopes: Array
    order: Array
    spare_rows: Array
    spare_codes: Array


class _Split(NamedTuple):
    """The rows up to `last_bin` of the `column` go left, and have these sums."""

    column: int
    last_bin: int
    slope: float
    weight: float


class HistogramGrower:
    def __init__(self, X: Matrix) -> None:
        self.matrix = binned(X)

    def grow(
        self, output: Output, count: int, settings: Boosting, rng: np.random.Generator
    ) -> list[Array]:
        n_rows, width = len(output.targets), len(self.matrix.usual_bins)
        n_levels = min(settings.max_depth, n_rows)
        # The smaller child goes first, so each further place on the stack halves the rows.
        n_places = 1 + min(n_levels, n_rows.bit_length())
        space = _Workspace(
            stack=np.empty(n_places, _WAITING),
            histograms=np.empty((n_places, len(self.matrix.thresholds), 2)),
            slopes=np.empty((n_rows, 2)),
            order=np.empty(n_rows, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            spare_codes=np.empty(n_rows, np.uint8),
        )
        nodes = np.zeros(most_nodes(n_rows, settings), NODE)
        trees = []
        for _ in range(count):
            stop_if_late()
            tried = _start_tree(output, settings, rng, space, n_levels, width)
            n_nodes = _grow_tree(self.matrix, tried, settings, space, nodes, output.scores)
            trees.append(nodes[:n_nodes].copy())
        return trees


@compiled
def _start_tree(
    output: Output,
    settings: Boosting,
    rng: np.random.Generator,
    space: _Workspace,
    n_levels: int,
    width: int,
) -> Array:
    """Draw the rows, and put the root on the stack. Return the columns that each level tries."""
    slopes, order = space.slopes, space.order
    draw_slopes(output, settings, rng, slopes)
    slope, weight = 0.0, 0.0
    for row in range(len(order)):
        order[row] = row
        space.spare_codes[row] = slopes[row, 1] == 0
        slope += slopes[row, 0]
        weight += slopes[row, 1]
    _partition(order, space.spare_codes, np.int64(0), space.spare_rows)  # the drawn rows go first
    zero = np.int64(0)
    _set_waiting(space.stack[0], zero, zero, zero, len(order), slope, weight)

    columns = draw_columns(width, settings, rng)
    tried = np.empty((n_levels, len(columns)), np.int64)
    for level in range(n_levels):
        if level:
            columns = draw_columns(width, settings, rng)
        for at in range(len(columns)):
            tried[level, at] = columns[at]
    return tried


@compiled
def _grow_tree(
    matrix: Binned, tried: Array, settings: Boosting, space: _Workspace, nodes: Array, scores: Array
) -> int:
    """Grow one tree into `nodes`, depth first, and return their number."""
    stack, histograms = space.stack, space.histograms
    _count(matrix, space.order, space.slopes, histograms[0])
    n_nodes, top = 1, 0
    while top >= 0:
        waiting = stack[top]
        node, depth = nodes[waiting["node"]], waiting["depth"]
        start, end = waiting["start"], waiting["end"]
        slope, weight = waiting["slope"], waiting["weight"]
        rows = space.order[start:end]

        split = _Split(LEAF, 0, 0.0, 0.0)
        if depth < len(tried) and len(rows) > 1 and n_nodes + 2 <= len(nodes):
            split = _best_split(matrix, tried[depth], histograms[top], slope, weight, settings)
        node["column"] = split.column
        if split.column == LEAF:
            node["step"] = leaf_step(slope, weight, settings.eta)
            for row in rows:
                scores[row] += node["step"]
            top -= 1
            continue

        node["threshold"], node["left"] = matrix.thresholds[split.last_bin], n_nodes
        codes = _codes_of(matrix, split.column, rows, space.spare_codes)
        last_code = split.last_bin - matrix.first_bins[split.column]
        middle = start + _partition(rows, codes, last_code, space.spare_rows)
        is_left_smaller = middle - start < end - middle
        left, right = stack[top + is_left_smaller], stack[top + 1 - is_left_smaller]
        right_slope, right_weight = slope - split.slope, weight - split.weight
        _set_waiting(left, n_nodes, depth + 1, start, middle, split.slope, split.weight)
        _set_waiting(right, n_nodes + 1, depth + 1, middle, end, right_slope, right_weight)
        n_nodes += 2
        top += 1
        if depth + 1 < len(tried):
            smaller = space.order[stack[top]["start"] : stack[top]["end"]]
            _count(matrix, smaller, space.slopes, histograms[top])
            _subtract(histograms[top - 1], histograms[top])
    return n_nodes


@compiled
def _set_waiting(
    waiting: Array, node: int, depth: int, start: int, end: int, slope: float, weight: float
) -> None:
    waiting["node"], waiting["depth"] = node, depth
    waiting["start"], waiting["end"] = start, end
    waiting["slope"], waiting["weight"] = slope, weight


@compiled
def _count(matrix: Binned, rows: Array, slopes: Array, histogram: Array) -> None:
    """Fill in the `histogram` of some `rows`, among which those that were drawn come first."""
    sums, starts, bins = histogram.ravel(), matrix.row_starts, matrix.bins
    for at in range(len(sums)):
        sums[at] = 0
    one, two = np.uint64(1), np.uint64(2)  # an unsigned index needs no check for being negative
    for row in rows:
        slope, weight = slopes[row, 0], slopes[row, 1]
        if weight == 0:
            break
        for cell in range(starts[row], starts[row + one]):
            place = two * bins[cell]
            sums[place] += slope
            sums[place + one] += weight


@compiled
def _subtract(histogram: Array, part: Array) -> None:
    sums, of_part = histogram.ravel(), part.ravel()
    for at in range(len(sums)):
        sums[at] -= of_part[at]


@compiled
def _best_split(
    matrix: Binned,
    columns: Array,
    histogram: Array,
    all_slope: float,
    all_weight: float,
    settings: Boosting,
) -> _Split:
    """Try the cuts of a column from both ends towards its usual bin, which has no sums."""
    best, best_merit = _Split(LEAF, 0, 0.0, 0.0), merit_to_beat(all_slope, all_weight)
    least_weight = settings.min_child_weight
    if all_weight < 2 * least_weight:
        return best
    first_bins, usual_bins = matrix.first_bins, matrix.usual_bins
    for column in columns:
        for direction in (1, -1):
            outermost = first_bins[column] if direction == 1 else first_bins[column + 1] - 1
            slope, weight = 0.0, 0.0
            for at in range(outermost, usual_bins[column], direction):
                slope += histogram[np.uint64(at), 0]
                weight += histogram[np.uint64(at), 1]
                other_slope, other_weight = all_slope - slope, all_weight - weight
                numerator, denominator = split_merit(slope, weight, other_slope, other_weight)
                is_better = numerator > best_merit * denominator
                if is_better and min(weight, other_weight) >= least_weight:
                    best_merit = numerator / denominator
                    if direction == 1:
                        best = _Split(column, at, slope, weight)
                    else:
                        best = _Split(column, at - 1, other_slope, other_weight)
    return best


@compiled
def _codes_of(matrix: Binned, column: int, rows: Array, spare: Array) -> Array:
    """Return the column's code for each row. At least those of the given `rows` are right."""
    if matrix.places[column] != NOT_FULL:
        return matrix.full[matrix.places[column]]
    usual_code = matrix.usual_bins[column] - matrix.first_bins[column]
    for row in rows:
        spare[row] = usual_code
    for cell in range(matrix.column_starts[column], matrix.column_starts[column + 1]):
        spare[matrix.rows[cell]] = matrix.codes[cell]
    return spare


@compiled
def _partition(rows: Array, codes: Array, last_code: int, spare: Array) -> int:
    """Move the `rows` with codes up to `last_code` to the front, and count them.

    Each side keeps its order. Every row is written to both, which saves a branch.
    """
    n_left, n_right = np.uint64(0), np.uint64(0)
    for at in range(len(rows)):
        row = rows[at]
        rows[n_left], spare[n_right] = row, row
        n_left += np.uint64(codes[row] <= last_code)
        n_right = np.uint64(at + 1) - n_left
    for moved in range(n_right):
        rows[n_left + moved] = spare[moved]
    return np.int64(n_left).item()
