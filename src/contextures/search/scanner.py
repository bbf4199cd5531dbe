"""Cells laid out for the compiled scan. All this follows from the rows, so none of it is saved.

There are three levels: the means of groups of cells, the cells' centroids by group, and the rows
by cell. So a query looks at about as many points, however many rows there are.
"""

from functools import cached_property

import numpy as np

from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array, aligned_empty
from contextures.search.scan import (
    BLOCK,
    Lists,
    Panel,
    boxes_within,
    nearest,
    sizes_of,
    widen_boxes,
)

#: Each this many cells in a row are a group, whose centroids fill one block.
GROUP = BLOCK
#: Among up to this many groups, choosing some would save less time than it takes.
FEW_GROUPS = 24
_HOME_GROUPS = 8  # a row that misses its nearest centroid in these only makes a cell less round
_QUERIES_AT_ONCE = 2048
_BLOCKS_AT_ONCE = 128  # few enough that turning them round stays in the cache
#: No coordinate is larger, so that float32 holds every squared distance.
FAR = 1e15
# Squared distances in the scan are rounded, so ties are sought within these factors.
_ROW_SLACK = 1.0001
_BOX_SLACK = 1.001


def _panel(points: Array, bounds: Array, members: Array | None = None) -> Panel:
    """Lay out the parts `points[members[bounds[i]:bounds[i + 1]]]`, padded with their last."""
    n_blocks = -(-np.diff(bounds) // BLOCK)
    starts = np.append(0, n_blocks.cumsum())
    firsts = BLOCK * np.arange(starts[-1]) + np.repeat(bounds[:-1] - BLOCK * starts[:-1], n_blocks)
    lasts = np.repeat(bounds[1:] - 1, n_blocks)
    laid_out = aligned_empty((starts[-1], points.shape[1], BLOCK), np.float32)

    def fill(at: slice) -> None:
        places = np.minimum(firsts[at, None] + np.arange(BLOCK), lasts[at, None])
        chosen = places if members is None else members[places]
        laid_out[at] = points.take(chosen, axis=0).transpose(0, 2, 1)

    parallel(fill, blocks(len(laid_out), _BLOCKS_AT_ONCE))
    return Panel(laid_out, starts, bounds.astype(np.int64))


def _group_bounds(n_cells: int) -> Array:
    return np.append(np.arange(0, n_cells, GROUP), n_cells)


def group_means(centroids: Array) -> Array:
    bounds = _group_bounds(len(centroids))
    return np.add.reduceat(centroids, bounds[:-1]) / np.diff(bounds)[:, None].astype(np.float32)


def _upper_levels(of_groups: Array, of_cells: Array) -> tuple[Panel, Panel]:
    top = _panel(of_groups, np.array([0, len(of_groups)]))
    return top, _panel(of_cells, _group_bounds(len(of_cells)))


def _all_parts(queries: Array, panel: Panel) -> Lists:
    n_parts = len(panel.bounds) - 1
    numbers = np.tile(np.arange(n_parts, dtype=np.int32), len(queries))
    return Lists(n_parts * np.arange(len(queries) + 1), numbers)


def _near_cells(
    queries: Array, means: Panel, centroids: Panel, n_groups: int | Array, n_cells: int | Array
) -> Lists:
    """The nearest cells within the nearest groups, or within all if `n_groups` is 0."""
    if np.any(n_groups):
        groups = nearest(queries, means, _all_parts(queries, means), n_groups)[0]
    else:
        groups = _all_parts(queries, centroids)
    return nearest(queries, centroids, groups, n_cells)[0]


def nearest_cells(points: Array, centroids: Array) -> Array:
    """Return each point's nearest centroid. Among very many, it may be only nearly the nearest."""
    means = group_means(centroids)
    levels = _upper_levels(means, centroids)
    n_groups = 0 if len(means) <= FEW_GROUPS else _HOME_GROUPS

    def block(at: slice) -> Array:
        cells = _near_cells(points[at], *levels, n_groups, 1)
        return cells.numbers[cells.starts[:-1]]

    return np.concatenate(parallel(block, blocks(len(points), _QUERIES_AT_ONCE)))


class Scanner:
    """Cell c has its centroid, and the projected rows `points[members[bounds[c]:bounds[c + 1]]]`.

    It numbers the rows by their places in `members`.
    """

    def __init__(self, centroids: Array, bounds: Array, members: Array, points: Array) -> None:
        self.means, self.centroids = _upper_levels(group_means(centroids), centroids)
        self.rows = _panel(points, bounds, members)

    def points(self, span: slice) -> Array:
        """The projected rows at those places."""
        places = np.arange(span.start, span.stop)
        cell = np.searchsorted(self.rows.bounds, places, side="right") - 1
        block, lane = np.divmod(places - self.rows.bounds[cell], BLOCK)
        return np.ascontiguousarray(self.rows.blocks[self.rows.starts[cell] + block, :, lane])

    @cached_property
    def _boxes(self) -> tuple[Panel, Panel]:
        """The least and greatest coordinates of groups and cells. Nothing is near an empty one."""
        shape = len(self.rows.bounds) - 1, self.rows.blocks.shape[1]
        low, high = np.full(shape, FAR, np.float32), np.full(shape, -FAR, np.float32)
        widen_boxes(self.rows, low, high)
        firsts = _group_bounds(len(low))[:-1]
        of_groups = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        return _upper_levels(np.hstack(of_groups), np.hstack([low, high]))

    def candidates(
        self, queries: Array, n_groups: int, probes: int, count: int, thorough: bool
    ) -> Lists:
        """The places of each query's `count` closest rows, and a few more, in its nearest cells.

        Those are the `probes` nearest within `n_groups` groups, or within all if that is 0. If
        `thorough`, they are all the cells that could hold a closer row, so the search is exact.
        """
        means, centroids, rows = self.means, self.centroids, self.rows
        effort = np.ones(len(queries), np.int64)
        while True:
            cells = _near_cells(queries, means, centroids, effort * n_groups, effort * probes)
            has_too_few = sizes_of(rows, cells) < min(2 * count, rows.bounds[-1])
            if not has_too_few.any():
                break
            effort[has_too_few] *= 2
        found, reach = nearest(queries, rows, cells, count, _ROW_SLACK)
        if not thorough:
            return found
        return nearest(queries, rows, self.cells_within(queries, reach), count, _ROW_SLACK)[0]

    def cells_within(self, queries: Array, reach: Array) -> Lists:
        """The cells whose boxes are within each query's squared distance `reach`."""
        of_groups, of_cells = self._boxes
        reach = _BOX_SLACK * reach.astype(np.float64)
        groups = boxes_within(queries, of_groups, _all_parts(queries, of_groups), reach)
        return boxes_within(queries, of_cells, groups, reach)
