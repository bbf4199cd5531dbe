"""Sorting each column's values into a few bins, between which a tree may cut.

Each column has a usual value: 0 in a sparse matrix, and else the median, which is the commonest
wherever one value fills most cells. That has a bin of its own, whose cells are not listed. So
one-hot and sparse columns cost only as much as their other cells.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from contextures.runtime.compiled import compiled
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array, Matrix

_MOST_BINS = 256  # so that a byte numbers those of a column
_LEAST_BINS = 16
_ROWS_PER_BIN = 8  # fewer rows get coarser bins
_SPARE_BINS = 3  # for the usual value, and for the rest that is left over on either side of it
_CELLS_AT_ONCE = 1 << 20  # bounds the memory for sorting
_LEAST_FULL_SHARE = 1 / 16  # with this share of cells listed, a column is also stored in full
#: The place in `Binned.full` of a column that is not there.
NOT_FULL = -1


class Binned(NamedTuple):
    """A matrix in bins, which are numbered through all the columns. A code counts within one."""

    #: For each column, its first bin and its usual one. The first has a last entry for the end.
    first_bins: Array
    usual_bins: Array
    #: For each bin but a column's last, the value that parts it from the next.
    thresholds: Array
    #: The listed cells by row, as in a CSR matrix.
    row_starts: Array
    bins: Array
    #: The listed cells by column, as in a CSC matrix.
    column_starts: Array
    rows: Array
    codes: Array
    #: The codes of all rows, for the columns that have a place here.
    full: Array
    places: Array


class _Columns(NamedTuple):
    """Some columns in bins: the listed cells' rows and codes, and what each column has."""

    rows: Array
    codes: Array
    n_cells: Array
    n_bins: Array
    usual_codes: Array
    thresholds: Array


def most_bins(n_rows: int) -> int:
    return min(_MOST_BINS, max(_LEAST_BINS, n_rows // _ROWS_PER_BIN))


def binned(X: Matrix) -> Binned:
    n_rows, width = X.shape
    if isinstance(X, np.ndarray):
        spans = blocks(width, max(1, _CELLS_AT_ONCE // n_rows))
        parts = parallel(lambda at: _dense_columns(X[:, at]), spans)
        columns = _Columns(*map(np.concatenate, zip(*parts, strict=True)))
    else:
        columns = _sparse_columns(X)
    first_bins = np.append(0, columns.n_bins.cumsum())
    column_starts = np.append(0, columns.n_cells.cumsum())
    bins = np.repeat(first_bins[:-1].astype(np.uint32), columns.n_cells) + columns.codes
    by_row = sp.csc_array((bins, columns.rows, column_starts), shape=X.shape).tocsr()

    full_columns = np.flatnonzero(columns.n_cells >= _LEAST_FULL_SHARE * n_rows)
    places = np.full(width, NOT_FULL)
    places[full_columns] = np.arange(len(full_columns))
    full = np.empty((len(full_columns), n_rows), np.uint8)
    for codes, column in zip(full, full_columns, strict=True):
        cells = slice(column_starts[column], column_starts[column + 1])
        codes[:] = columns.usual_codes[column]
        codes[columns.rows[cells]] = columns.codes[cells]
    return Binned(
        first_bins=first_bins,
        usual_bins=first_bins[:-1] + columns.usual_codes,
        thresholds=columns.thresholds,
        row_starts=by_row.indptr.astype(np.uint64),
        bins=by_row.data,
        column_starts=column_starts,
        rows=columns.rows,
        codes=columns.codes,
        full=full,
        places=places,
    )


def _dense_columns(X: Array) -> _Columns:
    by_column = np.ascontiguousarray(X.T, np.float32)
    rows = np.argsort(by_column, axis=1)
    values = np.take_along_axis(by_column, rows, axis=1)
    middle = len(X) // 2
    usual = values[:, middle].copy()
    is_kept = values != usual[:, None]
    is_kept[:, middle] = True
    return _in_bins(rows[is_kept], values[is_kept], is_kept.sum(axis=1), usual, len(X))


def _sparse_columns(X: sp.csr_array) -> _Columns:
    cells = sp.coo_array(X.astype(np.float32))
    cells.eliminate_zeros()
    usual = np.zeros(X.shape[1], np.float32)
    rows = np.append(cells.row, np.zeros(len(usual), np.int32))
    columns = np.append(cells.col, np.arange(len(usual)))
    values = np.append(cells.data, usual)
    order = np.lexsort((values, columns))
    return _in_bins(rows[order], values[order], np.bincount(columns), usual, X.shape[0])


def _in_bins(rows: Array, values: Array, lengths: Array, usual: Array, n_rows: int) -> _Columns:
    """Each column has a run of ascending `values`, among which its `usual` one stands once."""
    codes, thresholds = _cut(values, lengths, usual, most_bins(n_rows))
    is_listed = values != np.repeat(usual, lengths)
    last_codes = codes[lengths.cumsum() - 1]
    return _Columns(
        rows=rows[is_listed].astype(np.int32),
        codes=codes[is_listed],
        n_cells=lengths - 1,
        n_bins=last_codes.astype(np.int64) + 1,
        usual_codes=codes[~is_listed],
        thresholds=thresholds.copy(),
    )


@compiled
def _cut(values: Array, lengths: Array, usual: Array, most: int) -> tuple[Array, Array]:
    """Return each value's code, and each bin's threshold.

    A column with few distinct values gets a bin for each, and another gets bins of like sizes.
    """
    codes = np.zeros(len(values), np.uint8)
    thresholds = np.zeros(len(values))
    start, first_bin = 0, 0
    for column in range(len(lengths)):
        end = start + lengths[column]
        n_distinct = 1
        for at in range(start + 1, end):
            n_distinct += values[at] > values[at - 1]
        size = 1.0 if n_distinct <= most else lengths[column] / (most - _SPARE_BINS)
        code, bin_start = 0, start
        for at in range(start + 1, end):
            lower, upper = np.float64(values[at - 1]), np.float64(values[at])
            borders_usual = lower == usual[column] or upper == usual[column]
            if lower < upper and (borders_usual or at - bin_start >= size):
                thresholds[first_bin + code] = (lower + upper) / 2
                code, bin_start = code + 1, at
            codes[at] = code
        start, first_bin = end, first_bin + code + 1
    return codes, thresholds[:first_bin]
