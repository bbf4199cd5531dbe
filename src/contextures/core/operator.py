"""The operator view of a context: matrix-free products with TT*, and its extension to new rows.

With row weights p, a function f on the rows is held as the vector √p·f. In those coordinates
TT* is a symmetric matrix with eigenvalues s², all in [0, 1]. The constant is projected out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from contextures.core.linalg import inner, tall_blocks, times
from contextures.core.maps import RowMap
from contextures.runtime.resources import (
    backend_blocks,
    blocks,
    current,
    on_backend,
    parallel,
    parallel_sum,
    reserve,
)
from contextures.runtime.types import Array, DeviceArray

_LEAST_TO_CENTRE_IN_BLOCKS = 1 << 18  # entries; a smaller array is not worth the threads
_CENTRING_ROWS = 512  # rows at a time, few enough to stay in the cache
_UNIT_VECTORS = 256  # multiplied at a time, which bounds the memory that `block` needs
_DENSE_BYTES = 32.0  # for each entry of the dense matrix: four arrays of float64

#: A function as a map of any row, and its values on the sample's rows.
Extension = tuple[RowMap, Array]


class Operator(ABC):
    """The operator TT* on n weighted rows.

    A function f on the rows is held as the vector √weights·f, which makes TT* a symmetric matrix
    with eigenvalues in [0, 1]. A subclass implements `product` and `extend`. It may override the
    other methods where it has a faster way.

    Parameters
    ----------
    weights : ndarray of shape (n,)
        The probability of each row.
    dtype : dtype, default=numpy.float64
        The precision of the products.

    Attributes
    ----------
    root : ndarray of shape (n, 1)
        The square roots of the weights, which is the constant function as a vector.
    distribution : bool
        False for a kernel that is not a conditional distribution.
    """

    distribution = True

    def __init__(self, weights: Array, dtype: Any = np.float64) -> None:
        self.weights = weights
        self.dtype = dtype
        self.root = np.sqrt(weights)[:, None]

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def product(self, V: DeviceArray) -> DeviceArray:
        """Multiply by the symmetric matrix, without projecting out the constant.

        Parameters
        ----------
        V : array of shape (n, b)
            Vectors on the current back end.

        Returns
        -------
        array of shape (n, b)
            The product, on the same back end.
        """

    @abstractmethod
    def extend(self, F: Array) -> Extension:
        """Apply TT* to functions on the rows, so that the result is defined on new rows too.

        The two results may both be off by the same constant in each column.

        Parameters
        ----------
        F : ndarray of shape (n, d)
            The values of centred functions.

        Returns
        -------
        function : RowMap
            TT*F as a function of any row.
        values : ndarray of shape (n, d)
            Its values on the operator's own rows.
        """

    @cached_property
    def _constant(self) -> DeviceArray:
        return current().backend.put(self.root, self.dtype)

    def centred(self, V: DeviceArray, overwrite: bool = False) -> DeviceArray:
        """Project the constant out of vectors.

        Parameters
        ----------
        V : array of shape (n, b)
            Vectors on the current back end.
        overwrite : bool, default=False
            Whether the result may be written into `V`.

        Returns
        -------
        array of shape (n, b)
            The centred vectors.
        """
        constant = self._constant
        if not isinstance(V, np.ndarray) or V.size < _LEAST_TO_CENTRE_IN_BLOCKS:
            return V - constant * (constant.T @ V)
        along_constant = inner(constant, V).astype(V.dtype)
        out = V if overwrite else np.empty_like(V)

        def subtract(span: slice) -> None:
            for at in blocks(span.stop - span.start, _CENTRING_ROWS):
                np.subtract(V[span][at], constant[span][at] * along_constant, out=out[span][at])

        parallel(subtract, tall_blocks(len(V)))
        return out

    def matmat(self, V: DeviceArray) -> DeviceArray:
        """Multiply by the symmetric matrix, with the constant projected out on both sides.

        Parameters
        ----------
        V : array of shape (n, b)
            Vectors on the current back end.

        Returns
        -------
        array of shape (n, b)
            The centred product.
        """
        return self.centred(self.product(self.centred(V)))

    def recur(self, V: DeviceArray, previous: DeviceArray, a: float, b: float) -> DeviceArray:
        """Take one step of a polynomial filter in the matrix M.

        Parameters
        ----------
        V : array of shape (n, b)
            The current vectors, which must be centred.
        previous : array of shape (n, b)
            The vectors of the step before. They may be overwritten.
        a, b : float
            The coefficients of the step.

        Returns
        -------
        array of shape (n, b)
            a·MV + b·V − previous, perhaps with rounding errors along the constant.
        """
        return a * self.centred(self.product(V)) + b * V - previous

    def apply(self, F: Array) -> Array:
        """Apply TT* to functions on the rows.

        Parameters
        ----------
        F : ndarray of shape (n, d)
            The functions' values, on the host.

        Returns
        -------
        ndarray of shape (n, d)
            The values of TT*F, centred.
        """
        backend = current().backend
        V = backend.put(self.root * F, self.dtype)
        return backend.get(self.matmat(V)) / self.root

    def uncentred(self) -> Array:
        """Form the matrix that `product` applies.

        Returns
        -------
        ndarray of shape (n, n)
            The matrix, on the host.
        """
        backend = current().backend
        return backend.get(self.product(backend.put(np.eye(len(self)), self.dtype)))

    def dense(self) -> Array:
        """Form the matrix that `matmat` applies.

        Returns
        -------
        ndarray of shape (n, n)
            The matrix with the constant projected out, on the host.
        """
        M = self.uncentred()
        root = self.root.astype(self.dtype)
        # Projecting on both sides is an update of rank two: M − root·sideᵀ − side·rootᵀ.
        side = M @ root
        side -= root * (root.T @ side) / 2
        return M - np.hstack([root, side]) @ np.hstack([side, root]).T

    def diagonal(self) -> Array:
        """Compute the dual kernel between each row and itself.

        Returns
        -------
        ndarray of shape (n,)
            k_X(x, x), including the 1 that the constant contributes.
        """
        reserve(_DENSE_BYTES * len(self) ** 2, "This kernel's diagonal", "use fewer rows")
        return self.dense().diagonal() / self.weights + 1

    def _trace(self) -> float | None:
        """Return Σ s_i² without the constant's 1, if that is quick to compute."""
        return None

    def block_product(self, rows: Array) -> Callable[[DeviceArray], DeviceArray]:
        """Return a function that multiplies by the submatrix on some of the rows.

        Parameters
        ----------
        rows : ndarray of shape (m,)
            The positions of the submatrix's rows, which are also those of its columns.

        Returns
        -------
        callable
            It takes centred vectors of shape (m, b), and returns their product.
        """
        backend = current().backend
        if len(rows) == len(self):
            return self.product

        def product(V: DeviceArray) -> DeviceArray:
            whole = backend.zeros((len(self), V.shape[1]), like=V)
            whole[rows] = V
            return self.product(whole)[rows]

        return product

    def block(self, rows: Array) -> Array:
        """Form the submatrix on some of the rows.

        Parameters
        ----------
        rows : ndarray of shape (m,)
            The positions of the submatrix's rows, which are also those of its columns.

        Returns
        -------
        ndarray of shape (m, m)
            The submatrix, without the constant.
        """
        backend = current().backend
        parts = []
        for at in blocks(len(rows), _UNIT_VECTORS):
            units = np.zeros((len(self), at.stop - at.start), self.dtype)
            units[rows[at], np.arange(units.shape[1])] = 1
            parts.append(backend.get(self.matmat(backend.put(units)))[rows])
        return np.hstack(parts)

    @cached_property
    def own_share(self) -> Array:
        """The matrix's diagonal without the constant, of shape (n,)."""
        return (self.diagonal() - 1) * self.weights

    def reordered(self) -> "tuple[Operator, Array] | None":
        """Offer the same operator with its rows in an order that makes products faster.

        Returns
        -------
        tuple of (Operator, ndarray of shape (n,)) or None
            That operator and the order of its rows, or None if there is no better order.
        """
        return None

    def coarsened(self, rng: np.random.Generator) -> "tuple[Operator, Array] | None":
        """Offer a similar operator on far fewer rows, made by merging rows.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of any random choice of what to merge.

        Returns
        -------
        tuple of (Operator, ndarray of shape (n,)) or None
            That operator and each row's position among the merged rows, or None if there is none.
        """
        return None


class RowBlocks:
    """An n × m matrix given by its row blocks. They are stored if `keep`, and else recomputed."""

    def __init__(
        self, shape: tuple[int, int], block: Callable[[slice], DeviceArray], keep: bool
    ) -> None:
        self.shape = shape
        self.spans = backend_blocks(shape[0], shape[1] // 2)
        self._compute = block
        with on_backend():
            self._kept = parallel(block, self.spans) if keep else None

    def _block(self, i: int) -> DeviceArray:
        return self._kept[i] if self._kept else self._compute(self.spans[i])

    def each(self, function: Callable[[DeviceArray], DeviceArray]) -> DeviceArray:
        """Apply `function` to each block, and stack the results."""
        with on_backend():
            parts = parallel(lambda i: function(self._block(i)), range(len(self.spans)))
        return current().backend.join(parts)

    def dot(self, V: DeviceArray) -> DeviceArray:
        return self.each(lambda block: block @ V)

    def transposed_dot(self, V: DeviceArray) -> DeviceArray:
        numbers = range(len(self.spans))
        with on_backend():
            return parallel_sum(lambda i: self._block(i).T @ V[self.spans[i]], numbers)

    def toarray(self) -> Array:
        return current().backend.get(self.each(lambda block: block))


def low_rank_product(factor: DeviceArray, V: DeviceArray, dtype: Any) -> DeviceArray:
    """Return factor @ factorᵀ @ V, without forming the square matrix."""
    return times(factor, current().backend.put(inner(factor, V), dtype))
