"""Operators of contexts whose conditionals P(a | x) are known, on finitely many a."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from contextures.core.linalg import sparse_times
from contextures.core.maps import RowMap
from contextures.core.operator import Extension, Operator, RowBlocks
from contextures.runtime.compiled import lowest_linked
from contextures.runtime.resources import current, threaded_blas
from contextures.runtime.types import Array, DeviceArray, squared_norms

#: Takes g, shape (m, d), and returns the map x ↦ E[g(A) | x].
Expectation = Callable[[Array], RowMap]


_MOST_ROWS_IN_CACHE = 10_000  # beyond these, products are faster with linked rows side by side
_LEAST_TO_COARSEN = 10_000


def _reciprocal(mass: Array) -> Array:
    return np.divide(1.0, mass, out=np.zeros_like(mass), where=mass > 0)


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
        self._over_marginal = _reciprocal(weights @ P)
        self._linked = np.diff(P.indptr) > 0
        self._may_reorder = P.shape[0] == P.shape[1] > _MOST_ROWS_IN_CACHE

    @cached_property
    def _factors(self) -> tuple[Any, Any]:
        """B = √p·P/√q and its transpose, so that the operator is BBᵀ."""
        P = self.P
        values = P.data.astype(self.dtype)
        values *= np.repeat(self.root[:, 0].astype(self.dtype), np.diff(P.indptr))
        values *= np.sqrt(self._over_marginal).astype(self.dtype)[P.indices]
        B = sp.csr_array((values, P.indices, P.indptr), shape=P.shape)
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

    def extend(self, F: Array) -> Extension:
        linked = self.weights * self._linked
        G = sparse_times(self.P.T.tocsr(), np.multiply(F, self.weights[:, None], dtype=self.dtype))
        G *= self._over_marginal[:, None].astype(self.dtype)
        G -= (linked / linked.sum()).astype(F.dtype) @ F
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
        rank = np.argsort(order).astype(self.P.indices.dtype)
        P = self.P[order]
        P = sp.csr_array((P.data, rank[P.indices], P.indptr), shape=P.shape)
        twin = SparseTransition(P, self.weights[order], self.expectation, self.dtype)
        twin._may_reorder = False
        return twin, order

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
        leaders = np.maximum.reduceat(rng.permutation(n).astype(np.int32)[P.indices], P.indptr[:-1])
        _, first, group = np.unique(leaders, return_index=True, return_inverse=True)
        # Numbered as they first appear, the merged rows stay as close together as the rows were.
        merged = first.argsort().argsort().astype(P.indices.dtype)[group]
        m, weights = int(merged.max()) + 1, np.bincount(merged, self.weights)
        if not 600 < m < n / 3:
            return None
        gather = sp.csr_array((self.weights / weights[merged], (merged, np.arange(n))), (m, n))
        coarse = gather @ sp.csr_array((P.data, merged[P.indices], P.indptr), (n, m))
        smaller = SparseTransition(coarse, weights, self.expectation, self.dtype)
        smaller._may_reorder = False
        return smaller, merged


def group_sizes(links: Any, counts: Array) -> tuple[int, ...]:
    """The sizes of the groups that `links` leaves apart, largest first; () if there is one."""
    sizes = np.bincount(lowest_linked(links.indptr, links.indices), counts)
    sizes = np.sort(sizes[sizes > 0])[::-1]
    return tuple(round(size) for size in sizes) if len(sizes) > 1 else ()
