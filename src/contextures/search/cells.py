"""The approximate index: k-means cells in a principal projection of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from contextures.runtime.resources import blocks, parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense, squared_norms
from contextures.search.compiled import LANES, scan_cells
from contextures.store.registry import saved_as

_WIDEST_UNPROJECTED = 48
_MOST_AXES = 192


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

        def block(at: slice) -> Array:
            points = rows[at].astype(np.float64, copy=False) @ self.axes - offset
            return np.clip(points, -1e15, 1e15).astype(np.float32)

        return np.concatenate(parallel(block, row_blocks(len(rows), 4 * rows.shape[1])))


@saved_as("Cells")
@dataclass(frozen=True, eq=False)
class Cells:
    """Cell c holds the rows `members[bounds[c]:bounds[c + 1]]`; nearby cells have nearby numbers.

    `points` holds the projected rows in the order of `members`.
    """

    projection: Projection
    centroids: Array
    bounds: Array
    members: Array
    points: Array

    def __post_init__(self) -> None:
        """The compiled scan does not check its indices, so a loaded index is checked here."""
        n, width = self.points.shape
        if not (
            self.centroids.shape == (len(self.bounds) - 1, width)
            and self.projection.axes.shape[1] == width
            and width % 4 == 0
            and (self.bounds[0], self.bounds[-1], len(self.members)) == (0, n, n)
            and (np.diff(self.bounds) >= 0).all()
            and 0 <= self.members.min() <= self.members.max() < n
        ):
            raise ValueError("the neighbour index is inconsistent")

    @classmethod
    def fit(cls, rows: Array, projection: Projection, rng: np.random.Generator) -> "Cells":
        points = projection(rows)
        n_cells = max(2, round(min(2.8 * np.sqrt(len(rows)), len(rows) / 160)))
        some = points[rng.permutation(len(points))[: 32 * n_cells]]
        centroids = np.array(_bisected(some, n_cells))
        for _ in range(4):
            cell = nearest_centroid(some, centroids)
            sizes = np.bincount(cell, minlength=n_cells)[:, None]
            ones = np.ones(len(cell), np.float32)
            sums = sp.csr_array((ones, (cell, np.arange(len(cell)))), (n_cells, len(cell))) @ some
            centroids = np.where(sizes > 0, sums / np.maximum(sizes, 1), centroids).astype("f4")
        cell = nearest_centroid(points, centroids)
        members = np.argsort(cell, kind="stable").astype(np.int32)
        bounds = np.append(0, np.bincount(cell, minlength=n_cells).cumsum())
        return cls(projection, centroids, bounds, members, points[members])

    @cached_property
    def _panels(self) -> tuple[Array, Array, Array]:
        """The centroids and the cells, coordinate by coordinate, and the cells' padded bounds."""
        width = self.points.shape[1]
        padded = np.append(0, np.cumsum(-(-np.diff(self.bounds) // LANES) * LANES))
        panels = np.zeros(padded[-1] * width + 16, np.float32)
        panels = panels[-panels.ctypes.data % 64 // 4 :]  # to start on a cache line
        for c, cell in enumerate(np.split(self.points, self.bounds[1:-1])):
            panel = panels[padded[c] * width : padded[c + 1] * width]
            panel.reshape(width, -1)[:, : len(cell)] = cell.T
        return self.centroids.T.ravel(), panels, padded

    @cached_property
    def _apart(self) -> Array:
        return cdist(self.centroids, self.centroids).astype(np.float32)

    @cached_property
    def _boxes(self) -> Array:
        """Shape (2, cells, coordinates): each cell's least and greatest coordinates."""
        cells = np.split(self.points, self.bounds[1:-1])
        low = [cell.min(axis=0, initial=1e15) for cell in cells]
        return np.array([low, [cell.max(axis=0, initial=-1e15) for cell in cells]])

    def candidates(
        self, points: Array, probes: int, count: int, thorough: bool
    ) -> tuple[Array, Array]:
        apart = self._apart if thorough else np.zeros((0, 0), np.float32)
        layout = *self._panels, self.bounds, self.members, apart, self._boxes
        return scan_cells(points, *layout, probes, count)

    def within_reach(self, points: Array, reach: Array) -> float:
        """How many cells a thorough search may scan on average, for squared distances `reach`."""
        squares = cdist(points, self.centroids, "sqeuclidean")
        reach = np.sqrt(reach)[:, None] * np.linalg.norm(self.projection.axes[:, 0])
        beyond = squares - squares.min(axis=1, keepdims=True)
        return float((beyond <= 2 * reach * self._apart[squares.argmin(axis=1)]).sum(axis=1).mean())

    def probes_needed(self, points: Array, query: Array, neighbor: Array, share: float) -> int:
        """How many cells reach `share` of the pairs (points[query], row `neighbor`)."""
        cell = np.empty(len(self.members), np.int64)
        cell[self.members] = np.repeat(np.arange(len(self.centroids)), np.diff(self.bounds))
        closeness = squared_norms(self.centroids) - 2 * points @ self.centroids.T
        rank = closeness.argsort(axis=1).argsort(axis=1)
        return max(2, int(np.quantile(rank[query, cell[neighbor]], share)) + 1)


def nearest_centroid(points: Array, centroids: Array) -> Array:
    right = np.vstack([-2 * centroids.T, squared_norms(centroids)])

    def block(at: slice) -> Array:
        return (np.pad(points[at], [(0, 0), (0, 1)], constant_values=1) @ right).argmin(axis=1)

    return np.concatenate(parallel(block, row_blocks(len(points), 4 * len(centroids))))


def _bisected(points: Array, count: int) -> list[Array]:
    """The means of `count` equal parts, cut again and again along a long direction."""
    mean = points.mean(axis=0)
    if count == 1:
        return [mean]
    centred = points - mean
    direction = centred.T @ (centred @ centred[len(points) // 2])
    order = np.argsort(centred @ (direction / (np.abs(direction).max() + 1e-30)))
    half, cut = count // 2, len(points) * (count // 2) // count
    return _bisected(points[order[:cut]], half) + _bisected(points[order[cut:]], count - half)
