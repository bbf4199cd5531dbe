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
    blocks,
    current,
    parallel,
    parallel_sum,
    reserve,
    row_blocks,
)
from contextures.runtime.types import Array, DeviceArray

Extension = tuple[RowMap, Array]


class Operator(ABC):
    """TT* on n weighted rows. Subclasses implement `product` and `extend`."""

    #: False for a kernel that is no conditional distribution.
    distribution = True

    def __init__(self, weights: Array, dtype: Any = np.float64) -> None:
        self.weights = weights
        self.dtype = dtype
        self.root = np.sqrt(weights)[:, None]

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def product(self, V: DeviceArray) -> DeviceArray:
        """The symmetric matrix times V, shape (n, b), before the constant is projected out."""

    @abstractmethod
    def extend(self, F: Array) -> Extension:
        """TT*F for centred functions F, shape (n, d): as a map, and on the rows.

        Both may be off by the same constant in each column.
        """

    @cached_property
    def _constant(self) -> DeviceArray:
        return current().backend.put(self.root, self.dtype)

    def centred(self, V: DeviceArray, overwrite: bool = False) -> DeviceArray:
        constant = self._constant
        if not isinstance(V, np.ndarray) or V.size < 1 << 18:
            return V - constant * (constant.T @ V)
        along = inner(constant, V).astype(V.dtype)
        out = V if overwrite else np.empty_like(V)

        def subtract(span: slice) -> None:
            for at in blocks(span.stop - span.start, 512):  # small enough to stay in the cache
                np.subtract(V[span][at], constant[span][at] * along, out=out[span][at])

        parallel(subtract, tall_blocks(len(V)))
        return out

    def matmat(self, V: DeviceArray) -> DeviceArray:
        return self.centred(self.product(self.centred(V)))

    def recur(self, V: DeviceArray, previous: DeviceArray, a: float, b: float) -> DeviceArray:
        """a·MV + b·V − previous for centred V, the step of a polynomial filter.

        It may overwrite `previous`, and may leave rounding errors along the constant.
        """
        return a * self.centred(self.product(V)) + b * V - previous

    def apply(self, F: Array) -> Array:
        """TT*F for functions F on the host, shape (n, d), centred."""
        backend = current().backend
        return backend.get(self.matmat(backend.put(self.root * F, self.dtype))) / self.root

    def uncentred(self) -> Array:
        """The matrix that `product` applies, shape (n, n)."""
        backend = current().backend
        return backend.get(self.product(backend.put(np.eye(len(self)), self.dtype)))

    def dense(self) -> Array:
        """The matrix that `matmat` applies, shape (n, n)."""
        M, root = self.uncentred(), self.root.astype(self.dtype)
        side = M @ root
        side -= root * (root.T @ side) / 2
        return M - np.hstack([root, side]) @ np.hstack([side, root]).T

    def diagonal(self) -> Array:
        """The dual kernel k_X(x, x), shape (n,), with the constant's share of 1."""
        reserve(32.0 * len(self) ** 2, "This kernel's diagonal", "use fewer rows")
        return self.dense().diagonal() / self.weights + 1

    def block_product(self, rows: Array) -> Callable[[DeviceArray], DeviceArray]:
        """The product with the part of the matrix on `rows` and `rows`, for centred vectors."""
        backend = current().backend
        if len(rows) == len(self):
            return self.product

        def product(V: DeviceArray) -> DeviceArray:
            whole = np.zeros((len(self), V.shape[1]), self.dtype)
            whole[rows] = backend.get(V)
            return self.product(backend.put(whole))[rows]

        return product

    def block(self, rows: Array) -> Array:
        """That part of the matrix itself, without the constant."""
        backend, parts = current().backend, []
        for at in blocks(len(rows), 256):
            units = np.zeros((len(self), at.stop - at.start), self.dtype)
            units[rows[at], np.arange(units.shape[1])] = 1
            parts.append(backend.get(self.matmat(backend.put(units)))[rows])
        return np.hstack(parts)

    @cached_property
    def own_share(self) -> Array:
        """The matrix's diagonal, without the constant."""
        return (self.diagonal() - 1) * self.weights

    def reordered(self) -> "tuple[Operator, Array] | None":
        """The same operator on rows in an order that makes products faster, and that order."""
        return None

    def coarsened(self, rng: np.random.Generator) -> "tuple[Operator, Array] | None":
        """A like operator on far fewer, merged rows, and each row's position among those."""
        return None


class RowBlocks:
    """An n × m matrix given by its row blocks, which are kept if asked or else recomputed."""

    def __init__(
        self, shape: tuple[int, int], block: Callable[[slice], DeviceArray], keep: bool
    ) -> None:
        self.shape = shape
        self.spans = row_blocks(shape[0], shape[1] // 2)
        self._compute = block
        self._kept = parallel(block, self.spans) if keep else None

    def _block(self, i: int) -> DeviceArray:
        return self._kept[i] if self._kept else self._compute(self.spans[i])

    def each(self, function: Callable[[DeviceArray], DeviceArray]) -> DeviceArray:
        parts = parallel(lambda i: function(self._block(i)), range(len(self.spans)))
        return current().backend.join(parts)

    def dot(self, V: DeviceArray) -> DeviceArray:
        return self.each(lambda block: block @ V)

    def transposed_dot(self, V: DeviceArray) -> DeviceArray:
        return parallel_sum(lambda i: self._block(i).T @ V[self.spans[i]], range(len(self.spans)))

    def toarray(self) -> Array:
        return current().backend.get(self.each(lambda block: block))


def low_rank_product(factor: DeviceArray, V: DeviceArray, dtype: Any) -> DeviceArray:
    return times(factor, current().backend.put(inner(factor, V), dtype))
