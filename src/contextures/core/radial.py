"""Kernels of a distance, between very many rows and fixed anchors, by compiled loops.

NumPy passes over a block of distances once for each step of the formula, and multiplies all the
zeros of one-hot columns. These loops do neither, and agree with it up to rounding.
"""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.compiled import compiled
from contextures.runtime.types import Array, Matrix, dense, squared_norms

_MOST_CELLS_FOR_A_LOOP = 32  # with more cells in a row that are not zero, BLAS is faster
_COLUMNS_AT_ONCE = 4
_LARGEST_EXPONENT = 36.0  # beyond this, exp(−x) is lost in the rounding of 1
# exp(−x) is that of a small part of x, squared again and again. A short series gives the first.
_SQUARINGS = 6
_TERMS = 8


@dataclass(frozen=True, eq=False)
class RadialBlocks:
    """With d = scale·‖x·metric − anchor‖², the kernel exp(−d), or Matérn's (1 + √d)·exp(−√d).

    A `metric` is a matrix, or a weight for each column. Then d is a term of the row, plus one of
    the anchor, plus x @ `slopes`.
    """

    metric: Array
    scale: float
    is_matern: bool
    centre: Array
    slopes: Array
    anchor_terms: Array

    @classmethod
    def of(cls, anchors: Array, metric: Array, scale: float, is_matern: bool) -> "RadialBlocks":
        centre = anchors.mean(axis=0, dtype=np.float64)  # small norms lose less to cancellation
        centred = anchors - centre
        mapped_back = (centred * metric).T if metric.ndim == 1 else metric @ centred.T
        slopes = np.ascontiguousarray(-2 * scale * mapped_back)
        anchor_terms = scale * (squared_norms(centred) + 2 * centred @ centre)
        return cls(metric, scale, is_matern, centre, slopes, anchor_terms)

    def __call__(self, X: Matrix) -> Array:
        """Return the kernel's values, of shape (rows, anchors)."""
        rows = np.ascontiguousarray(dense(X), np.float64)
        mapped = rows * self.metric if self.metric.ndim == 1 else rows @ self.metric
        mapped -= self.centre
        block = np.empty((len(rows), len(self.anchor_terms)))
        some = rows[:: 1 + len(rows) // 16]
        if np.count_nonzero(some) > _MOST_CELLS_FOR_A_LOOP * len(some):
            np.matmul(rows, self.slopes, out=block)
        else:
            columns = np.zeros(rows.shape[1] + _COLUMNS_AT_ONCE, np.uint32)
            _multiply_skipping_zeros(rows, self.slopes, columns, np.empty(len(columns)), block)
        _finish(block, self.scale * squared_norms(mapped), self.anchor_terms, self.is_matern)
        return block


@compiled
def _multiply_skipping_zeros(
    X: Array, matrix: Array, columns: Array, values: Array, products: Array
) -> None:
    """Write X @ matrix. `columns` and `values` are room for the cells of one row."""
    for row in range(len(X)):
        n_cells = 0
        for column in range(X.shape[1]):
            columns[n_cells], values[n_cells] = column, X[row, column]
            n_cells += X[row, column] != 0
        for at in range(n_cells, n_cells + _COLUMNS_AT_ONCE):
            values[at] = 0
        for place in range(matrix.shape[1]):
            products[row, place] = 0
        for at in range(0, n_cells, _COLUMNS_AT_ONCE):
            c0, c1, c2, c3 = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
            v0, v1, v2, v3 = values[at], values[at + 1], values[at + 2], values[at + 3]
            for place in range(matrix.shape[1]):
                first_half = v0 * matrix[c0, place] + v1 * matrix[c1, place]
                products[row, place] += first_half + v2 * matrix[c2, place] + v3 * matrix[c3, place]


@compiled
def _finish(block: Array, row_terms: Array, anchor_terms: Array, is_matern: bool) -> None:
    """Turn the products in `block` into the kernel's values."""
    for row in range(len(block)):
        row_term = row_terms[row]
        for place in range(len(anchor_terms)):
            distance = max(block[row, place] + row_term + anchor_terms[place], 0.0)
            exponent = min(np.sqrt(distance) if is_matern else distance, _LARGEST_EXPONENT)
            part = exponent * (-1 / 2**_SQUARINGS)
            less_one = 0.0  # exp(part) − 1, which keeps the digits that the 1 would crowd out
            for term in range(_TERMS, 0, -1):
                less_one = (less_one + 1) * (part * (1 / term))
            for _ in range(_SQUARINGS):
                less_one *= less_one + 2
            block[row, place] = (less_one + 1) * (1 + exponent if is_matern else 1.0)
