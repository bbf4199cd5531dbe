"""Kernels, evaluated a block at a time, and the maps made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.core.maps import RowMap
from contextures.core.radial import RadialBlocks
from contextures.runtime.resources import backend_blocks, blocks, current, on_backend, parallel
from contextures.runtime.types import Array, DeviceArray, Matrix, inner_products, squared_norms
from contextures.store.registry import saved_as

_CENTRE_ROWS = 256  # any point among the rows will do as a centre, so a few of them are enough
_LARGEST_FLOAT32_SQUARE = 200  # beyond this scaled squared norm, float32 would cancel
_DIAGONAL_ROWS = 128  # a block costs its size squared, and only its diagonal is kept
_SPREAD_ROWS = 20_000  # the spread only sets a unit, so evenly spaced rows are enough
_LEAST_SPREAD = 1e-300  # keeps the reciprocal finite
_LEAST_PAIRS_IN_BULK = 5_000_000  # fewer would not repay the compiling of a loop


def scaled_distances(A: Matrix, B: Matrix, scale: float, dtype: Any = np.float64) -> DeviceArray:
    """Return scale·‖a − b‖² for all pairs, of shape (len(A), len(B)), from one matrix product."""
    backend = current().backend
    if sp.issparse(A) or sp.issparse(B):
        A = A.astype(np.float64)
        B = B.astype(np.float64)
        total = squared_norms(A)[:, None] + squared_norms(B) - 2 * inner_products(A, B)
        return backend.put(scale * total, dtype)
    # Distances do not change under a shift, and small norms lose less to cancellation.
    centre = B[:_CENTRE_ROWS].mean(axis=0, dtype=np.float64)
    A = A - centre
    B = B - centre
    a_squares = squared_norms(A)
    b_squares = squared_norms(B)
    left = np.column_stack([A, a_squares, np.ones(len(A))])
    right = scale * np.column_stack([-2 * B, np.ones(len(B)), b_squares])
    if dtype == np.float32 and abs(scale) * a_squares.max(initial=0) > _LARGEST_FLOAT32_SQUARE:
        return backend.put(left @ right.T, dtype)
    return backend.put(left, dtype) @ backend.put(right, dtype).T


class KernelFunction(ABC):
    """A kernel k(a, b). A subclass implements `block`; calling it gives the values on the host."""

    @abstractmethod
    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        """k(a, b) for all pairs, shape (len(A), len(B)), on the current back end."""

    def __call__(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> Array:
        return current().backend.get(self.block(A, B, dtype))

    def against(
        self, B: Matrix, rows: Matrix, dtype: Any = np.float64
    ) -> Callable[[Matrix], DeviceArray]:
        """Return what gives `block(A, B)` soonest, for blocks A that make up the `rows`."""
        is_plain = current().backend.on_host and dtype == np.float64
        is_dense = isinstance(rows, np.ndarray) and isinstance(B, np.ndarray)
        is_bulk = is_plain and is_dense and rows.shape[0] * B.shape[0] >= _LEAST_PAIRS_IN_BULK
        radial = self._radial(np.asarray(B)) if is_bulk else None
        return radial or partial(self.block, B=B, dtype=dtype)

    def _radial(self, anchors: Array) -> RadialBlocks | None:
        """Return the same kernel by compiled loops, if it has such a form."""
        return None

    def anchors(self, rows: Matrix, chosen: Array) -> Matrix:
        """What to pass as B so that it stands for the `chosen` training rows."""
        return rows[chosen]

    def diagonal(self, rows: Matrix) -> Array:
        """Return k(x, x) for each of the training rows."""
        index = np.arange(rows.shape[0])
        spans = blocks(len(index), _DIAGONAL_ROWS)
        return np.hstack([self(rows[at], self.anchors(rows, index[at])).diagonal() for at in spans])


@saved_as("Gaussian")
@dataclass(frozen=True)
class Gaussian(KernelFunction):
    """exp(−gamma·‖a − b‖²)."""

    gamma: float

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        return current().backend.exp(scaled_distances(A, B, -self.gamma, dtype))

    def _radial(self, anchors: Array) -> RadialBlocks:
        return RadialBlocks.of(anchors, np.ones(anchors.shape[1]), self.gamma, is_matern=False)

    def diagonal(self, rows: Matrix) -> Array:
        return np.ones(rows.shape[0])


@saved_as("KernelSum")
@dataclass(frozen=True, eq=False)
class KernelSum(RowMap):
    """Σ_j k(x, anchor_j)·coefficients_j."""

    kernel: KernelFunction
    anchors: Matrix
    coefficients: Array

    def __call__(self, X: Matrix, dtype: Any = np.float64) -> Array:
        backend = current().backend
        # A saved model's arrays are in row order, and BLAS rounds the other order differently.
        coefficients = backend.put(np.ascontiguousarray(self.coefficients), dtype)
        against_anchors = self.kernel.against(self.anchors, X, dtype)

        def block(at: slice) -> Array:
            return backend.get(against_anchors(X[at]) @ coefficients)

        with on_backend():
            return np.concatenate(parallel(block, backend_blocks(X.shape[0], len(coefficients))))


def mean_squared_spread(rows: Matrix, weights: Array | None = None) -> float:
    """Return E‖x − mean‖², or 1 if the rows are all equal. Default widths are set in this unit."""
    step = max(1, rows.shape[0] // _SPREAD_ROWS)
    rows = rows[::step].astype(np.float64)
    weights = np.ones(rows.shape[0]) if weights is None else weights[::step]
    weights = weights / weights.sum()
    mean = weights @ rows
    if sp.issparse(rows):
        spread = weights @ squared_norms(rows) - mean @ mean
    else:
        spread = weights @ squared_norms(rows - mean)
    return float(spread) if spread > _LEAST_SPREAD else 1.0
