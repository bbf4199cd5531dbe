"""The approximate index: k-means cells in a principal projection of the rows."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from contextures.runtime.resources import blocks, parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense, squared_norms
from contextures.search.scanner import FAR, FEW_GROUPS, GROUP, Scanner, group_means, nearest_cells
from contextures.store.registry import saved_as

_WIDEST_UNPROJECTED = 48
_MOST_AXES = 192
_CELL_ROWS = 160  # on average, however many rows there are, so that a query's cost stays level
_FITTED_ROWS_A_CELL = 32
_ROUNDS = 4  # of k-means
_SHARE_IN_GROUPS = 0.997  # a group costs a fifth of a cell to scan, so it pays to miss few


def principal_axes(
    rows: Matrix, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The mean, top axes (p, count) and shares of variance of a few thousand of the rows."""
    n, width = rows.shape
    chosen = np.sort(rng.permutation(n)[: max(512, min(4096, (1 << 25) // width))])
    X = dense(rows[chosen]).astype(np.float64)
    mean = X.mean(axis=0)
    X -= mean
    X = (X / max(np.abs(X).max(), 1e-300)).astype(np.float32)
    basis = rng.standard_normal((width, min(count + 16, width)), dtype=np.float32)

    def scatter(V: Array) -> Array:
        return np.sum(parallel(lambda at: X[at].T @ (X[at] @ V), blocks(len(X), 1024)), axis=0)

    for _ in range(2):
        basis = scipy.linalg.qr(scatter(basis), mode="economic", check_finite=False)[0]
    variances, rotation = np.linalg.eigh((basis.T @ scatter(basis)).astype(np.float64))
    shares = variances[::-1][:count] / max(squared_norms(X).sum(), 1e-30)
    return mean, basis @ rotation[:, ::-1][:, :count], shares


@saved_as("Projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """Rows to float32 points of unit size, whose number of coordinates is a multiple of 4."""

    mean: Array
    axes: Array

    @classmethod
    def fit(cls, rows: Array, rng: np.random.Generator) -> "Projection | None":
        """None if no projection of few coordinates keeps the distances well enough."""
        width = rows.shape[1]
        some = rows[:: max(1, len(rows) // 2048)].astype(np.float64)
        if width <= _WIDEST_UNPROJECTED:
            mean, axes = some.mean(axis=0), np.eye(width)
        else:
            for most in (80, _MOST_AXES):
                mean, axes, shares = principal_axes(rows, most, rng)
                if shares.sum() >= 0.86:
                    break
            if shares.sum() < 0.7:
                return None
            axes = axes[:, : max(32, 8 * (np.searchsorted(shares.cumsum(), 0.86) // 8 + 1))]
        size = max(np.sqrt(squared_norms(some - mean).mean()), 1e-150)
        return cls(mean, np.pad(axes / size, [(0, 0), (0, -axes.shape[1] % 4)]))

    def __call__(self, rows: Array) -> Array:
        # In float64, the rounding that depends on a row's batch is lost in the cast to float32.
        offset = self.mean @ self.axes
        points = np.empty((len(rows), self.axes.shape[1]), np.float32)

        def block(at: slice) -> None:
            exact = rows[at].astype(np.float64, copy=False) @ self.axes - offset
            points[at] = np.clip(exact, -FAR, FAR, out=exact)

        parallel(block, row_blocks(len(rows), 4 * rows.shape[1]))
        return points


@saved_as("Cells")
@dataclass(frozen=True, eq=False)
class Cells:
    """Cell c holds the rows `members[bounds[c]:bounds[c + 1]]`. Near cells have near numbers."""

    projection: Projection
    centroids: Array
    bounds: Array
    members: Array

    def __post_init__(self) -> None:
        """The compiled scan does not check its indices, so a loaded index is checked here."""
        n, width = len(self.members), self.projection.axes.shape[1]
        if not (
            self.centroids.shape == (len(self.bounds) - 1, width)
            and np.isfinite(self.centroids).all()
            and width % 4 == 0
            and (self.bounds[0], self.bounds[-1]) == (0, n)
            and (np.diff(self.bounds) >= 0).all()
            and 0 <= self.members.min() <= self.members.max() < n
        ):
            raise ValueError("the neighbour index is inconsistent")

    @classmethod
    def fit(cls, points: Array, projection: Projection, rng: np.random.Generator) -> "Cells":
        """`points` are the projected rows."""
        n_cells = max(2, round(len(points) / _CELL_ROWS))
        some = points[rng.permutation(len(points))[: _FITTED_ROWS_A_CELL * n_cells]]
        centroids = np.array(_bisected(some, n_cells))
        for _ in range(_ROUNDS):
            cell = nearest_cells(some, centroids)
            sizes = np.bincount(cell, minlength=n_cells)[:, None]
            ones = np.ones(len(cell), np.float32)
            sums = sp.csc_array((ones, cell, np.arange(len(cell) + 1)), (n_cells, len(cell))) @ some
            centroids = np.where(sizes > 0, sums / np.maximum(sizes, 1), centroids).astype("f4")
        cell = nearest_cells(points, centroids)
        members = by_cell(cell).astype(np.int32)
        bounds = np.append(0, np.bincount(cell, minlength=n_cells).cumsum())
        return cls(projection, centroids, bounds, members)

    def scanner(self, points: Array) -> Scanner:
        return Scanner(self.centroids, self.bounds, self.members, points)

    def effort_needed(
        self, points: Array, query: Array, neighbor: Array, share: float
    ) -> tuple[int, int]:
        """How many groups and cells reach `share` of the pairs (points[query], row `neighbor`).

        The number of groups is 0 if all are to be taken.
        """
        cell = np.empty(len(self.members), np.int32)
        cell[self.members] = np.repeat(np.arange(len(self.centroids)), np.diff(self.bounds))
        cell, means = cell[neighbor], group_means(self.centroids)
        n_groups = _count_to_reach(points, means, query, cell // GROUP, _SHARE_IN_GROUPS)
        if len(means) <= max(FEW_GROUPS, 2 * n_groups):
            n_groups = 0
        return n_groups, _count_to_reach(points, self.centroids, query, cell, share)


def _count_to_reach(points: Array, centres: Array, query: Array, own: Array, share: float) -> int:
    """How many of the centres nearest `points[query]` include `own`, for `share` of the pairs."""
    closeness = squared_norms(centres) - 2 * points @ centres.T
    rank = closeness.argsort(axis=1).argsort(axis=1)
    return max(2, int(np.quantile(rank[query, own], share)) + 1)


def by_cell(cell: Array) -> Array:
    """Return the stable order of these numbers. NumPy sorts narrow ones in linear time."""
    return np.argsort(cell.astype(np.min_scalar_type(cell.max(initial=0))), kind="stable")


def nearest_centroid(points: Array, centroids: Array) -> Array:
    right = np.vstack([-2 * centroids.T, squared_norms(centroids)])

    def block(at: slice) -> Array:
        return (np.pad(points[at], [(0, 0), (0, 1)], constant_values=1) @ right).argmin(axis=1)

    return np.concatenate(parallel(block, row_blocks(len(points), 4 * len(centroids))))


def _bisected(points: Array, count: int) -> list[Array]:
    """The means of `count` equal parts, cut again and again along a long direction.

    No group of them lies on both sides of an earlier cut.
    """
    mean = points.mean(axis=0)
    if count == 1:
        return [mean]
    centred = points - mean
    direction = centred.T @ (centred @ centred[len(points) // 2])
    order = np.argsort(centred @ (direction / (np.abs(direction).max() + 1e-30)))
    half = count // 2 if count <= GROUP else GROUP * max(1, round(count / GROUP / 2))
    cut = len(points) * half // count
    return _bisected(points[order[:cut]], half) + _bisected(points[order[cut:]], count - half)
