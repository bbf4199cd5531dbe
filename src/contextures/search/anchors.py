"""Anchors: a few thousand centres that stand for all the rows (Liu, He and Chang, 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.core.maps import RowMap
from contextures.runtime.progress import listening, stage
from contextures.runtime.types import Array, Matrix, dense
from contextures.search.cells import nearest_centroid
from contextures.search.index import Index
from contextures.store.registry import saved_as

_ROUNDS = 4  # of k-means; with few rows to each centre, it settles quickly
# Every linked anchor gets this share of the reach at least, so rows at equal distances have weight.
_LEAST_GAP = 1e-6


def place_anchors(rows: Matrix, weights: Array, count: int) -> Array:
    """Find at most `count` centres by k-means, starting from the first of the shuffled `rows`."""
    rows = dense(rows)
    origin = rows.mean(axis=0, dtype=np.float64)
    unit = float(np.abs(rows - origin).max()) or 1.0
    points = ((rows - origin) / unit).astype(np.float32)
    centres = points[:count]
    with stage("Placing anchors", _ROUNDS) as advance:
        for _ in range(_ROUNDS):
            cell = np.unique(nearest_centroid(points, centres), return_inverse=True)[1]
            shares = (weights / np.bincount(cell, weights)[cell]).astype(np.float32)
            centres = sp.csr_array((shares, (cell, np.arange(len(cell))))) @ points
            advance()
    return (origin + unit * centres).astype(rows.dtype)


@saved_as("AnchorLinks")
@dataclass(frozen=True, eq=False)
class AnchorLinks:
    """Links a row, after any `reduce`, to its `count` nearest anchors in the `index`.

    A link weighs the square of how much nearer its anchor is than the first that is not linked. So
    it fades out as its anchor leaves the nearest, and a row's embedding never jumps.
    """

    index: Index
    count: int
    reduce: RowMap | None

    def __len__(self) -> int:
        return self.index.rows.shape[0]

    def __call__(self, X: Matrix) -> Any:
        """Return P(anchor | row) as a CSR array."""
        with listening(None):
            found = self.index.search(X if self.reduce is None else self.reduce(X))
        queries, starts = found.queries, np.append(0, found.lengths.cumsum())
        distances = found.distances.astype(np.float64)
        ascending = distances[np.lexsort((distances, queries))]
        reach = ascending[starts[:-1] + np.minimum(self.count, found.lengths - 1)][queries]
        gaps = 1 - distances / np.maximum(reach, 1e-300)
        weights = np.where(gaps >= 0, (gaps + _LEAST_GAP) ** 2, 0)
        weights /= np.bincount(queries, weights)[queries]
        links = sp.csr_array((weights, found.columns, starts), shape=(X.shape[0], len(self)))
        links.eliminate_zeros()
        return links


@saved_as("AnchorMean")
@dataclass(frozen=True, eq=False)
class AnchorMean(RowMap):
    """The mean of the anchors' `values` under a row's links."""

    links: AnchorLinks
    values: Array

    def __call__(self, X: Matrix) -> Array:
        return self.links(X) @ self.values
