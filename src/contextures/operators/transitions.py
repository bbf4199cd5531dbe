"""Operators of contexts whose conditionals P(a | x) are known, on finitely many a."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from contextures.core.linalg import rows_at, sparse_times, tall_blocks
from contextures.core.maps import RowMap
from contextures.core.operator import Extension, Operator, RowBlocks
from contextures.runtime.loops import lowest_linked
from contextures.runtime.resources import blocks, current, parallel, threaded_blas
from contextures.runtime.types import Array, DeviceArray, inverse_order, squared_norms

_MOST_UNCOMPILED_LINKS = 250_000  # SciPy joins these in milliseconds
#: Takes g, shape (m, d), and returns the map x ↦ E[g(A) | x].
Expectation = Callable[[Array], RowMap]


_MOST_ROWS_IN_CACHE = 10_000  # beyond these, products are faster with linked rows side by side
_LEAST_TO_COARSEN = 10_000
_ROWS_AT_ONCE = 4096  # so that what is made of their links stays in the cache


def _reciprocal(mass: Array) -> Array:
    return np.divide(1.0, mass, out=np.zeros_like(mass), where=mass > 0)


def _rescaled(matrix: Any, of_rows: Array, of_columns: Array, dtype: Any) -> Any:
    """Return a CSR matrix with each entry times the factors of its row and its column."""
    values = np.empty(len(matrix.data), dtype)
    of_rows, of_columns = of_rows.astype(dtype), of_columns.astype(dtype)

    def scale(at: slice) -> None:
        starts = matrix.indptr[at.start : at.stop + 1]
        links = slice(starts[0], starts[-1])
        values[links] = matrix.data[links] * np.repeat(of_rows[at], np.diff(starts))
        values[links] *= of_columns.take(matrix.indices[links])

    parallel(scale, blocks(len(of_rows), _ROWS_AT_ONCE))
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


class DenseTransition(Operator):
    """The operator of dense conditionals `P`, of shape (n, m), whose rows sum to 1."""

    def __init__(self, P: RowBlocks, weights: Array, expectation: Expectation, dtype: Any) -> None:
        super().__init__(weights, dtype)
        self.P, self.expectation = P, expectation
        backend = current().backend
        marginal = backend.get(P.transposed_dot(backend.put(weights[:, None], dtype)))
        self._over_marginal = backend.put(_reciprocal(marginal), dtype)

    def _adjoint(self, V: DeviceArray) -> DeviceArray:
        return self._over_marginal * self.P.transposed_dot(self._constant * V)

    def product(self, V: DeviceArray) -> DeviceArray:
        return self._constant * self.P.dot(self._adjoint(V))

    def extend(self, F: Array) -> Extension:
        backend = current().backend
        G = self._adjoint(backend.put(self.root * F, self.dtype))
        return self.expectation(backend.get(G).astype(np.float64)), backend.get(self.P.dot(G))

    def uncentred(self) -> Array:
        B = self.P.toarray() * np.sqrt(current().backend.get(self._over_marginal)).T
        B *= self.root
        B[B < np.sqrt(np.finfo(B.dtype).tiny)] = 0  # their products would be slow subnormals
        with threaded_blas(len(B)):
            return B @ B.T

    def diagonal(self) -> Array:
        squares = self.P.each(lambda block: (block * block) @ self._over_marginal)
        return current().backend.get(squares)[:, 0]

    def _trace(self) -> float:
        return float(self.weights @ self.diagonal()) - 1


class SparseTransition(Operator):
    """The operator of a context in which each row leads to a few of m values of A.

    Parameters
    ----------
    P : CSR array of shape (n, m)
        The conditionals P(a | x), whose rows sum to 1. An empty row stands for a row about which
        the context says nothing: A is independent of it.
    weights : ndarray of shape (n,)
        The probability of each row.
    expectation : callable
        It takes the values of functions g of A, of shape (m, d), and returns the `RowMap`
        x ↦ E[g(A) | x]. This is how new rows are embedded.
    dtype : dtype, default=numpy.float64
        The precision of the products.
    order : ndarray of shape (n,), optional
        For a square `P`, an order of the rows in which linked rows are close together.
    """

    def __init__(
        self,
        P: Any,
        weights: Array,
        expectation: Expectation,
        dtype: Any = np.float64,
        order: Array | None = None,
    ) -> None:
        super().__init__(weights, dtype)
        self.P, self.expectation, self.order = P, expectation, order
        self._over_marginal = _reciprocal((weights.astype(P.dtype) @ P).astype(np.float64))
        self._linked = np.diff(P.indptr) > 0
        self._may_reorder = P.shape[0] == P.shape[1] > _MOST_ROWS_IN_CACHE

    @cached_property
    def _factors(self) -> tuple[Any, Any]:
        """B = √p·P/√q and its transpose, so that the operator is BBᵀ."""
        B = _rescaled(self.P, self.root[:, 0], np.sqrt(self._over_marginal), self.dtype)
        put = current().backend.put_sparse
        return put(B), put(B.T.tocsr())

    @cached_property
    def _linked_constant(self) -> Array:
        root = self.root * self._linked[:, None]
        return root / np.linalg.norm(root)

    def product(self, V: DeviceArray) -> DeviceArray:
        B, Bt = self._factors
        backend = current().backend
        out = sparse_times(B, sparse_times(Bt, V)) if backend.on_host else B @ (Bt @ V)
        if self._linked.all():
            return out
        constant = backend.put(self._linked_constant, self.dtype)
        return out - constant * (constant.T @ V)

    def recur(self, V: DeviceArray, previous: DeviceArray, a: float, b: float) -> DeviceArray:
        if not current().backend.on_host or not self._linked.all():
            return super().recur(V, previous, a, b)
        B, Bt = self._factors
        return sparse_times(B, sparse_times(Bt, V), previous, (a, b, -1), V)

    def block_product(self, rows: Array) -> Callable[[DeviceArray], DeviceArray]:
        if 2 * len(rows) > len(self) or not current().backend.on_host or not self._linked.all():
            return super().block_product(rows)
        B = self._factors[0][rows]
        return lambda V: B @ (B.T @ V)

    def _adjoint(self) -> Any:
        """The conditionals P(x | a) on the host, of shape (m, n)."""
        Bt = self._factors[1] if current().backend.on_host else self._scaled().T.tocsr()
        return _rescaled(Bt, np.sqrt(self._over_marginal), self.root[:, 0], self.dtype)

    def extend(self, F: Array) -> Extension:
        linked = self.weights * self._linked
        mean = (linked / linked.sum()).astype(F.dtype) @ F
        G = sparse_times(self._adjoint(), F.astype(self.dtype, copy=False))
        G -= mean
        return self.expectation(G), sparse_times(self.P, G)

    def _scaled(self) -> Any:
        return sp.csr_array(self.P * self.root * np.sqrt(self._over_marginal))

    def uncentred(self) -> Array:
        B = self._scaled().astype(self.dtype)
        if B.nnz > 0.03 * B.shape[0] * B.shape[1]:
            B = B.toarray()
            M = B @ B.T
        else:
            M = (B @ B.T).toarray()
        if not self._linked.all():
            M -= self._linked_constant @ self._linked_constant.T
        return M

    def diagonal(self) -> Array:
        return np.where(self._linked, squared_norms(self._scaled()) / self.weights, 1.0)

    def _trace(self) -> float:
        P = self.P
        squares = sp.csr_array((P.data * P.data, P.indices, P.indptr), shape=P.shape)
        return float(self.weights @ (squares @ self._over_marginal.astype(P.dtype))) - 1

    def reordered(self) -> tuple[Operator, Array] | None:
        order = self.order
        if order is None and self._may_reorder:
            order = reverse_cuthill_mckee(self.P)
        if order is None:
            return None
        places = inverse_order(np.asarray(order)).astype(self.P.indices.dtype)
        P = self.P[order]
        P = sp.csr_array((P.data, places[P.indices], P.indptr), shape=P.shape)
        return in_order(P, order, self.weights, self.expectation, self.dtype), order

    def coarsened(self, rng: np.random.Generator) -> tuple[Operator, Array] | None:
        """Offer a similar operator on far fewer rows, made by merging linked rows.

        The rows are ranked at random, and each joins the highest of those that it is linked to.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of the ranking.

        Returns
        -------
        tuple of (Operator, ndarray of shape (n,)) or None
            That operator and each row's position among the merged rows. It is None if `P` is not
            square, is small or has an empty row, or if merging leaves too few or too many rows.
        """
        P, n = self.P, len(self)
        if P.shape[1] != n or n < _LEAST_TO_COARSEN or not self._linked.all():
            return None
        ranks, spans = rng.permutation(n).astype(np.int32), blocks(n, _ROWS_AT_ONCE)

        def highest_linked(at: slice) -> Array:
            starts = P.indptr[at.start : at.stop + 1]
            linked = ranks.take(P.indices[starts[0] : starts[-1]])
            return np.maximum.reduceat(linked, starts[:-1] - starts[0])

        leaders = np.concatenate(parallel(highest_linked, spans))
        # Numbered as they first appear, the merged rows stay as close together as the rows were.
        merged = pd.factorize(leaders)[0].astype(P.indices.dtype)
        m, weights = int(merged.max()) + 1, np.bincount(merged, self.weights)
        if not 600 < m < n / 3:
            return None
        shares = (self.weights / weights[merged]).astype(P.dtype)
        starts = np.arange(n + 1, dtype=merged.dtype)
        gather = sp.csc_array((shares, merged, starts), (m, n)).tocsr()

        def merged_links(at: slice) -> Any:
            part = gather[at]
            links = P[part.indices]
            shape = len(part.indices), m
            links = sp.csr_array((links.data, merged.take(links.indices), links.indptr), shape)
            members = np.arange(shape[0], dtype=part.indptr.dtype)
            return sp.csr_array((part.data, members, part.indptr)) @ links

        coarse = sp.vstack(parallel(merged_links, tall_blocks(m)), format="csr")
        smaller = SparseTransition(coarse, weights, self.expectation, self.dtype)
        smaller._may_reorder = False
        return smaller, merged


def in_order(
    P: Any, order: Array, weights: Array, expectation: Expectation, dtype: Any
) -> SparseTransition:
    """The operator of a square `P` whose row and column i both stand for the row `order[i]`.

    `weights` and `expectation` are in the rows' own order.
    """

    def of_ordered(values: Array) -> RowMap:
        return expectation(rows_at(values, inverse_order(order)))

    operator = SparseTransition(P, weights[order], of_ordered, dtype)
    operator._may_reorder = False
    return operator


def group_sizes(links: Any, counts: Array) -> tuple[int, ...]:
    """The sizes of the groups that `links` leaves apart, largest first; () if there is one."""
    if links.nnz <= _MOST_UNCOMPILED_LINKS:
        _, groups = connected_components(links, directed=False)
    else:
        groups = lowest_linked(links.indptr, links.indices)
    sizes = np.bincount(groups, counts)
    sizes = np.sort(sizes[sizes > 0])[::-1]
    return tuple(round(size) for size in sizes) if len(sizes) > 1 else ()
