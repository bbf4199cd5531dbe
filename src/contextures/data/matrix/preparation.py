"""Preparing a matrix: filling its gaps, and standardising it if that is asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.core.maps import RowMap
from contextures.data.columns.base import read_numbers, soft_clip
from contextures.data.columns.table import Table
from contextures.data.forms import as_rows
from contextures.data.moments import column_moments, moments_from_sums
from contextures.data.preparation import Preparation, check_width, row_chunks
from contextures.data.shapes import is_series
from contextures.runtime.errors import InputError, counted
from contextures.runtime.resources import blocks, reserve
from contextures.runtime.types import Array, Matrix, as_matrix, dense, working_dtype
from contextures.store.registry import saved_as

# Means that only fill gaps need not be exact, so they come from about this many rows.
_ROWS_FOR_MEANS = 2048
# Dense products are faster, so a sparse matrix stays sparse only beyond either of these.
_MOST_DENSE_COLUMNS = 2000
_MOST_DENSE_CELLS = 5e7
_BLOCK_ROWS = 1024
_MOST_NAMED_COLUMNS = 100  # a wider matrix is taken for an embedding


@saved_as("MatrixPreparation")
@dataclass(frozen=True, eq=False)
class MatrixPreparation(Preparation):
    """Gaps take their column's mean. With a `spread`, columns are standardised.

    Sparse columns are divided but not centred, which leaves all distances the same. `single` asks
    for float32.
    """

    mean: Array
    spread: Array | None
    single: bool
    sparse: bool
    image_shape: tuple[int, ...] | None = None
    reads_by_position = True

    @classmethod
    def fit(
        cls, X: Matrix, scale: bool, image_shape: tuple[int, ...] | None = None
    ) -> "MatrixPreparation":
        n_rows, width = X.shape
        mean, spread = column_moments(X if scale else spaced_rows(X))
        large = width > _MOST_DENSE_COLUMNS or n_rows * width > _MOST_DENSE_CELLS
        return cls(
            mean=mean,
            spread=np.where(spread > 0, spread, 1) if scale else None,
            single=working_dtype(X.dtype) == np.float32,
            sparse=sp.issparse(X) and large,
            image_shape=image_shape,
        )

    @property
    def standardises(self) -> bool:
        return self.spread is not None

    @property
    def sources(self) -> Array:  # type: ignore[override]
        return np.arange(len(self.mean))

    def __call__(self, X: Any) -> Matrix:
        dtype = np.dtype("f4" if self.single else "f8")
        return self._sparse(X, dtype) if self.sparse else self._dense(X, dtype)

    def apply(self, function: RowMap, X: Any, model_name: str) -> Array:
        rows = as_rows(X)
        if isinstance(rows, Table):
            columns = [read_numbers(cells, rows.conventions) for _, cells in rows.frame.items()]
            rows = np.column_stack(columns)
        check_width(rows.shape[1], len(self.mean), model_name)
        return np.concatenate([function(self(chunk)) for chunk in row_chunks(rows)])

    def column_names(self) -> list[str] | None:
        """As in scikit-learn, they are x0, x1, and so on."""
        if self.sparse or self.image_shape or len(self.mean) > _MOST_NAMED_COLUMNS:
            return None
        return [f"x{number}" for number in range(len(self.mean))]

    def numbers(self, X: Any) -> Array:
        """Return the numeric columns as they are, for `column_sums`."""
        return X

    def with_sums(self, sums: Array, shift: Array) -> Preparation:
        """Return this preparation, standardising by the `column_sums` of more rows."""
        mean, spread = moments_from_sums(sums, shift)
        return replace(self, mean=mean, spread=np.where(spread > 0, spread, 1))

    def decisions(self) -> list[dict[str, Any]]:
        note = "standardised" if self.standardises else "as they are"
        if self.image_shape and len(self.image_shape) == 2:
            height, breadth = self.image_shape
            series = f"series of {height:,} steps and {counted(breadth, 'channel')}"
            images = f"grey images of {height:,} × {breadth:,} pixels"
            note += f"; read as {series if is_series(self.image_shape) else images}"
        width = len(self.mean)
        return [{"column": f"all {width:,}", "kind": "number", "features": width, "note": note}]

    def _sparse(self, X: Matrix, dtype: np.dtype[Any]) -> Matrix:
        rows = sp.csr_array(as_matrix(sp.csr_array(X), dtype))
        rows.data = _without_gaps(rows.data, self.mean[rows.indices])
        if self.spread is not None:
            rows.data /= self.spread[rows.indices].astype(dtype)
        return rows

    def _dense(self, X: Matrix, dtype: np.dtype[Any]) -> Array:
        if sp.issparse(X) or X.dtype != dtype or self.standardises:
            size = X.shape[0] * X.shape[1] * dtype.itemsize
            reserve(size, "A copy of the rows", "use fewer rows")
        rows = _without_gaps(np.ascontiguousarray(dense(X), dtype), self.mean)
        if self.spread is None:
            return rows
        standardised = np.empty_like(rows)
        for at in blocks(len(rows), _BLOCK_ROWS):
            standardised[at] = soft_clip((rows[at] - self.mean) / self.spread)
        return standardised


def spaced_rows(X: Matrix) -> Matrix:
    """Return evenly spaced rows, enough for a rough mean and deviation."""
    return X[:: 1 + X.shape[0] // _ROWS_FOR_MEANS]


def _without_gaps(values: Array, fill: Array) -> Array:
    largest = np.finfo(values.dtype).max
    with np.errstate(all="ignore"):
        flat = values.reshape(-1)
        if flat @ flat < largest / 100:  # one fast pass shows that there is no NaN or huge value
            return values
    values = np.where(np.isnan(values), fill.astype(values.dtype), values)
    if np.abs(values).max() > np.sqrt(largest) / 1e4:  # room to sum many squares
        raise InputError(
            "The matrix holds infinity, or values too large to square. Rescale them, or replace "
            "them by NaN, which marks a gap."
        )
    return values
