"""An index finds candidates, exactly or through cells, and ranks them by their true distances."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.runtime.progress import stage
from contextures.runtime.resources import backend_blocks, blocks, current, on_backend, parallel
from contextures.runtime.types import Array, Matrix, as_matrix, dense, squared_norms
from contextures.search.cells import Cells, Projection, nearest_centroid
from contextures.search.compiled import nearest_shares, pair_distances
from contextures.store.registry import saved_as

_CHECKED_ROWS = 200
_AIMED_RECALL = 0.975


@dataclass(frozen=True)
class Found:
    """Each query's neighbours, unsorted: `lengths[q]` consecutive columns and squared distances."""

    lengths: Array
    columns: Array
    distances: Array
    tie: float

    def shares(self, k: int, n_rows: int) -> Any:
        """CSR, shape (queries, n_rows): 1 for the k nearest, with tied rows sharing a place."""
        starts = np.append(0, self.lengths.cumsum())

        def block(at: slice) -> tuple[Array, Array, Array]:
            span = slice(starts[at.start], starts[at.stop])
            kept, shares = nearest_shares(self.lengths[at], self.distances[span], k, self.tie)
            return kept, self.columns[span][shares > 0], shares[shares > 0]

        parts = parallel(block, blocks(len(self.lengths), 4096))
        kept, columns, shares = (np.concatenate(part) for part in zip(*parts, strict=True))
        starts = np.append(0, kept.cumsum()).astype(sp.get_index_dtype(maxval=len(columns)))
        return sp.csr_array((shares, columns, starts), shape=(len(kept), n_rows))

    def reordered(self, order: Array) -> "Found":
        starts = np.append(0, self.lengths.cumsum()).astype(
            sp.get_index_dtype(maxval=len(self.columns))
        )
        shape = (len(self.lengths), int(self.columns.max(initial=0)) + 1)
        rows = sp.csr_array((self.distances, self.columns, starts), shape=shape)[order]
        return Found(self.lengths[order], rows.indices.astype(np.int32), rows.data, self.tie)

    @property
    def reach(self) -> Array:
        """Each query's squared distance to its last neighbour."""
        return np.maximum.reduceat(self.distances, self.lengths.cumsum() - self.lengths)

    @property
    def queries(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


@saved_as("Index")
@dataclass(frozen=True, eq=False)
class Index:
    """Finds the `width` nearest of `rows`, by their `columns` if given, and all tied with them.

    With `cells`, it ranks `candidates` rows from `probes` cells, and `recall` is measured. If
    `thorough`, it also scans each cell that could hold a closer row.
    """

    rows: Matrix
    width: int
    columns: Array | None = None
    cells: Cells | None = None
    probes: int = 0
    candidates: int = 0
    thorough: bool = False
    recall: float | None = None

    def __post_init__(self) -> None:
        fits = self.cells is None or (
            len(self.cells.members) == self.rows.shape[0] and min(self.probes, self.candidates) > 0
        )
        if not fits or not 0 < self.width <= self.rows.shape[0]:
            raise ValueError("the neighbour index is inconsistent")

    @classmethod
    def build(
        cls, rows: Matrix, width: int, exact: bool, seed: int, columns: Array | None = None
    ) -> "Index":
        """An approximate index is used only where it is allowed and would be the faster."""
        n, rng = rows.shape[0], np.random.default_rng(seed)
        index = cls(rows, min(width, n), columns)
        if exact or sp.issparse(rows) or n < max(2000, 40 * width):
            return index
        if not current().backend.on_host or not (
            projection := Projection.fit(dense(index._rows), rng)
        ):
            return index
        return index._calibrated(Cells.fit(dense(index._rows), projection, rng), rng)

    def _calibrated(self, cells: Cells, rng: np.random.Generator) -> "Index":
        """Set the effort on some rows whose neighbours are known, and measure recall on others."""
        n, n_features = self._rows.shape
        tune, check = np.split(dense(self.rows[rng.permutation(n)[: 2 * _CHECKED_ROWS]]), 2)
        truth, answer = parallel(self.search, [tune, check])
        points = cells.projection(dense(self._selected(tune)))
        projected = points.shape[1] < n_features
        share = (1 + _AIMED_RECALL) / 2 if projected else _AIMED_RECALL + 0.005
        probes = cells.probes_needed(points, truth.queries, truth.columns, share)
        index = replace(self, cells=cells, probes=probes, candidates=self.width)
        # On clustered rows, the few links that probes miss decide which clusters are joined.
        if not projected and cells.within_reach(points, truth.reach) <= max(20, 1.5 * probes):
            index = replace(index, probes=2, thorough=True)
        while projected and index.candidates < 32 * self.width:
            index = replace(index, candidates=round(1.25 * index.candidates) + 2)
            if _recall(index.search(tune), truth, self.width) >= _AIMED_RECALL:
                break
        scanned = probes * n / len(cells.centroids) * (points.shape[1] + 8)
        recall = _recall(index.search(check), answer, self.width)
        if 2 * scanned + 8 * index.candidates * n_features > n * (n_features + 32) or recall < 0.9:
            return self
        return replace(index, recall=recall)

    def _selected(self, X: Matrix) -> Matrix:
        X = X if self.columns is None else X[:, self.columns]
        return as_matrix(sp.csr_array(X) if sp.issparse(self.rows) else dense(X), self.rows.dtype)

    @cached_property
    def _rows(self) -> Matrix:
        return self._selected(self.rows)

    @cached_property
    def _norms(self) -> tuple[Array, Array]:
        """A centre, and the rows' squared distances from it."""
        rows = self._rows
        if sp.issparse(rows):
            return np.zeros(0), squared_norms(rows.astype(np.float64))
        centre = rows[:: max(1, len(rows) // 256)].mean(axis=0)
        parts = parallel(lambda at: squared_norms(rows[at] - centre), blocks(len(rows), 512))
        return centre, np.concatenate(parts)

    def search(self, X: Matrix | None = None) -> Found:
        """The neighbours of each row of `X`, or of the index's own rows."""
        queries = self._rows if X is None else self._selected(X)
        n, cells = queries.shape[0], self.cells
        tie = 1e-7 if self.rows.dtype == np.float64 else 2e-6
        if cells is None:
            order, spans = np.arange(n), backend_blocks(n, self.rows.shape[0] // 2)
            candidates = self._exhaustive()
        else:  # queries that follow each other then read the same cells
            points = cells.points if X is None else cells.projection(dense(queries))
            order, spans = cells.members, blocks(n, 1024)
            if X is not None:
                order = np.argsort(nearest_centroid(points, cells.centroids), kind="stable")
                points = points[order]

        def block(at: slice) -> tuple[Array, Array, Array]:
            some = queries[order[at]]
            if cells is None:
                lengths, columns, distances = candidates(some)
            else:
                lengths, columns = cells.candidates(
                    points[at], self.probes, self.candidates, self.thorough
                )
                distances = pair_distances(some, self._rows, lengths, columns)
            kept, shares = nearest_shares(lengths, distances, self.width, tie)
            advance()
            return kept, columns[shares > 0], distances[shares > 0]

        with stage("Finding neighbours", len(spans)) as advance, on_backend():
            parts = zip(*parallel(block, spans), strict=True)
        lengths, columns, distances = map(np.concatenate, parts)
        found = Found(lengths, columns, distances, tie)
        return found if cells is None else found.reordered(np.argsort(order))

    def _exhaustive(self) -> Any:
        """A function from queries to candidates among all rows, with their distances."""
        backend, rows, (centre, norms) = current().backend, self._rows, self._norms
        if sp.issparse(rows):
            transposed = rows.T.tocsr().astype(np.float64)

            def by_sparse_product(queries: Matrix) -> tuple[Array, Array, Array]:
                own = squared_norms(queries.astype(np.float64))
                block = np.maximum(norms + own[:, None] - 2 * dense(queries @ transposed), 0)
                lengths, columns = backend.smallest(backend.put(block), self.width, 1e-5 * own)
                return lengths, columns, block[np.repeat(np.arange(len(own)), lengths), columns]

            return by_sparse_product
        held, held_norms = backend.put(rows), backend.put(norms)
        rounding = 8 * np.finfo(rows.dtype).eps * np.log2(2 + rows.shape[1])

        def by_product(queries: Array) -> tuple[Array, Array, Array]:
            centred = queries - centre
            block = backend.put(-2 * centred) @ held.T  # the distances, less a term for each query
            block += held_norms
            own = squared_norms(centred).astype(np.float64)
            reach = own + np.median(norms[:256])
            slack = (rounding + 4e-7) * reach + rounding * np.sqrt(own * (centre @ centre))
            lengths, columns = backend.smallest(block, self.width, slack)
            return lengths, columns, pair_distances(queries, rows, lengths, columns)

        return by_product


def _recall(found: Found, truth: Found, width: int) -> float:
    """The share of the `width` places filled by a row as close as the true last neighbour."""
    hits = np.bincount(
        found.queries, found.distances <= truth.reach[found.queries] * (1 + found.tie)
    )
    return float(np.minimum(hits, width).mean() / width)
