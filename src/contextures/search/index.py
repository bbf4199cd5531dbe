"""An index finds candidates, exactly or through cells, and ranks them by their true distances."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.runtime.errors import InputError
from contextures.runtime.progress import stage
from contextures.runtime.resources import backend_blocks, blocks, current, on_backend, parallel
from contextures.runtime.types import Array, Matrix, as_matrix, dense, inverse_order, squared_norms
from contextures.search.cells import Cells, Projection, by_cell
from contextures.search.compiled import nearest_shares, pair_distances
from contextures.search.scanner import Scanner, nearest_cells
from contextures.store.registry import saved_as

_CHECKED_ROWS = 200
_AIMED_RECALL = 0.975
_SHARE_IN_PROBES = 0.99  # of the true neighbours, where the scan's own distances are the true ones
# All the cells within a row's reach are scanned if they are few, or not many more than the probes.
_FEW_CELLS = 24
_CELLS_A_PROBE = 2
_FEW_PROBES = 2  # in a thorough search they only set the reach
# A projection's candidates grow by steps, up to this many for each neighbour.
_GROWTH_OF_CANDIDATES = 1.25
_MOST_CANDIDATES_A_NEIGHBOR = 32
_LEAST_RECALL = 0.9  # below this, brute force is used
_QUERIES_AT_ONCE = 1024
_BLOCKS_A_WAVE = 32  # for each thread, so that few wait for the last

#: How many each query has, their columns, and a value for each.
_Candidates = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Found:
    """Each query's neighbours, unsorted: `lengths[q]` consecutive columns and squared distances."""

    lengths: Array
    columns: Array
    distances: Array
    tie: float

    def shares(self, k: int, n_rows: int, dtype: Any = np.float64) -> Any:
        """CSR, shape (queries, n_rows): 1 for the k nearest, with tied rows sharing a place."""
        starts = np.append(0, self.lengths.cumsum())
        shares, columns = np.empty(len(self.columns), dtype), np.empty_like(self.columns)

        def block(at: slice) -> Array:
            span = slice(starts[at.start], starts[at.stop])
            kept, shares[span] = nearest_shares(self.lengths[at], self.distances[span], k, self.tie)
            columns[span] = self.columns[span]  # SciPy may sort a matrix's columns in place
            return kept

        kept = np.concatenate(parallel(block, blocks(len(self.lengths), 4096)))
        if kept.sum() < len(columns):
            columns, shares = columns[shares > 0], shares[shares > 0]
        starts = np.append(0, kept.cumsum()).astype(sp.get_index_dtype(maxval=len(columns)))
        return sp.csr_array((shares, columns, starts), shape=(len(kept), n_rows))

    def renumbered(self, order: Array) -> "Found":
        """Return a search of rows among themselves, in which number i becomes `order[i]`."""
        found = replace(self, columns=order.take(self.columns))
        return found.reordered(inverse_order(order))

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

    With `cells`, it ranks `candidates` rows from `probes` cells, and `recall` is measured. Those
    cells are the nearest in `n_groups` groups of them, or in all if that is 0. If `thorough`, it
    scans each cell that could hold a closer row.
    """

    rows: Matrix
    width: int
    columns: Array | None = None
    cells: Cells | None = None
    probes: int = 0
    candidates: int = 0
    thorough: bool = False
    recall: float | None = None
    n_groups: int = 0

    def __post_init__(self) -> None:
        fits = self.cells is None or (
            len(self.cells.members) == self.rows.shape[0]
            and min(self.probes, self.candidates) > 0
            and self.n_groups >= 0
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
        points = projection(dense(index._rows))
        cells = Cells.fit(points, projection, rng)
        scanner = cells.scanner(points)
        del points
        return index._calibrated(cells, scanner, rng)

    def _calibrated(self, cells: Cells, scanner: Scanner, rng: np.random.Generator) -> "Index":
        """Set the effort on some rows whose neighbours are known, and measure recall on others."""

        def changed(index: Index, **fields: Any) -> Index:
            index = replace(index, **fields)
            vars(index).update(_rows=self._rows, _scanner=scanner)  # which spares making them again
            return index

        n, n_features = self._rows.shape
        tune, check = np.split(dense(self.rows[rng.choice(n, 2 * _CHECKED_ROWS, replace=False)]), 2)
        truth = self.search(tune)
        points = cells.projection(dense(self._selected(tune)))
        projected = points.shape[1] < n_features
        share = (1 + _AIMED_RECALL) / 2 if projected else _SHARE_IN_PROBES
        n_groups, probes = cells.effort_needed(points, truth.queries, truth.columns, share)
        index = changed(self, cells=cells, n_groups=n_groups, probes=probes, candidates=self.width)
        # On clustered rows, the few links that probes miss decide which clusters are joined.
        if not projected:
            reach = truth.reach * squared_norms(cells.projection.axes.T)[0]
            within_reach = len(scanner.cells_within(points, reach).numbers) / len(points)
            if within_reach <= max(_FEW_CELLS, _CELLS_A_PROBE * probes):
                index = changed(index, probes=_FEW_PROBES, thorough=True)
        while projected and index.candidates < _MOST_CANDIDATES_A_NEIGHBOR * self.width:
            index = changed(index, candidates=round(_GROWTH_OF_CANDIDATES * index.candidates) + 2)
            if _recall(index.search(tune), truth, self.width) >= _AIMED_RECALL:
                break
        if index.thorough:  # it has no effort that could have been fitted to those rows
            recall = _recall(index.search(tune), truth, self.width)
        else:
            recall = _recall(index.search(check), self.search(check), self.width)
        # Rough times of one query. Their unit is what brute force takes for one value of a row.
        n_scanned = probes * n / len(cells.centroids)
        time_to_scan = 2 * n_scanned * (points.shape[1] + 8)
        time_to_rank = 8 * index.candidates * n_features
        time_by_brute_force = n * (n_features + 32)
        if time_to_scan + time_to_rank > time_by_brute_force or recall < _LEAST_RECALL:
            return self
        return changed(index, recall=recall)

    @cached_property
    def _scanner(self) -> Scanner:
        assert self.cells
        return self.cells.scanner(self.cells.projection(dense(self._rows)))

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

    @property
    def order(self) -> Array | None:
        """An order of the rows in which neighbours are close together, if it knows one."""
        return None if self.cells is None else self.cells.members

    def search(self, X: Matrix | None = None) -> Found:
        """The neighbours of each row of `X`, or of the index's own rows."""
        if X is None:
            found = self.search_in_order()
            return found if self.order is None else found.renumbered(self.order)
        queries, cells = self._selected(X), self.cells
        _check_finite(queries)
        if cells is None:
            return self._search_exhaustively(queries)
        points = cells.projection(dense(queries))
        order = np.arange(len(points))
        if len(points) > len(cells.centroids):  # queries that follow each other then share cells
            order = by_cell(nearest_cells(points, cells.centroids))
        found = self._search_cells(dense(queries), order, lambda at: points[order[at]])
        found = replace(found, columns=cells.members.take(found.columns))
        return found.reordered(inverse_order(order))

    def search_in_order(self) -> Found:
        """The neighbours of its own rows, all numbered by their places in any `order`."""
        if self.order is None:
            return self._search_exhaustively(self._rows)
        return self._search_cells(dense(self._rows), self.order, self._scanner.points)

    def _search_exhaustively(self, queries: Matrix) -> Found:
        candidates = self._exhaustive()
        n = queries.shape[0]
        n_spans = len(backend_blocks(n, self.rows.shape[0] // 2))
        spans = blocks(n, max(1, math.ceil(n / n_spans)))  # of one size, so that no thread waits
        return self._ranked(lambda at: candidates(queries[at]), spans)

    def _search_cells(
        self, queries: Array, order: Array, points: Callable[[slice], Array]
    ) -> Found:
        """Search for `queries[order]`, given their `points`. Its columns are places in `cells`."""
        assert self.cells
        scanner, members = self._scanner, self.cells.members
        effort = self.n_groups, self.probes, self.candidates, self.thorough

        def candidates(at: slice) -> _Candidates:
            starts, places = scanner.candidates(points(at), *effort)
            some, lengths = queries.take(order[at], axis=0), np.diff(starts)
            return lengths, places, pair_distances(some, self._rows, lengths, members.take(places))

        return self._ranked(candidates, blocks(len(order), _QUERIES_AT_ONCE))

    def _ranked(self, candidates: Callable[[slice], _Candidates], spans: list[slice]) -> Found:
        """Keep the nearest of the candidates for each span of queries."""
        tie = 1e-7 if self.rows.dtype == np.float64 else 2e-6

        def block(at: slice) -> _Candidates:
            lengths, columns, distances = candidates(at)
            kept, shares = nearest_shares(lengths, distances, self.width, tie)
            advance()
            return kept, columns[shares > 0], distances[shares > 0]

        with stage("Finding neighbours", len(spans)) as advance, on_backend():
            lengths, columns, distances = _joined(block, spans)
        return Found(lengths, columns, distances, tie)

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


def _check_finite(queries: Matrix) -> None:
    """No row is near infinity, so the scan would widen its search until memory ran out."""
    if not np.isfinite(queries if isinstance(queries, np.ndarray) else queries.data).all():
        raise InputError(
            "Some rows hold values so large that their features overflow, and so they have no "
            "neighbours. Rescale them, or leave them out."
        )


def _joined(block: Callable[[slice], _Candidates], spans: list[slice]) -> list[Array]:
    """Join the blocks' arrays a wave at a time, so that they are never all held twice."""
    joined: list[Array] = []
    for wave in blocks(len(spans), _BLOCKS_A_WAVE * current().threads):
        parts = [np.concatenate(each) for each in zip(*parallel(block, spans[wave]), strict=True)]
        if not joined:
            joined = parts
            continue
        for whole, part in zip(joined, parts, strict=True):
            whole.resize(len(whole) + len(part), refcheck=False)  # large ones are moved, not copied
            whole[len(whole) - len(part) :] = part
    return joined


def _recall(found: Found, truth: Found, width: int) -> float:
    """The share of the `width` places filled by a row as close as the true last neighbour."""
    hits = np.bincount(
        found.queries, found.distances <= truth.reach[found.queries] * (1 + found.tie)
    )
    return float(np.minimum(hits, width).mean() / width)
