"""Matrices, dense or sparse: rows of numbers whose geometry is taken as it is."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from contextures.data.columns.table import Table
from contextures.data.dataset import (
    Dataset,
    Wanted,
    known_rows,
    refuse_dropping,
    with_named_columns,
)
from contextures.data.files.matrices import archive_columns, read_matrix
from contextures.data.forms import as_matrix_rows, as_table
from contextures.data.input import Input
from contextures.data.joining.digests import MatrixContents
from contextures.data.joining.rows import MOST_LISTED_CELLS, listed_cells
from contextures.data.matrix.preparation import MatrixPreparation, spaced_rows
from contextures.data.moments import column_moments
from contextures.data.preparation import Preparation
from contextures.data.signals.showing import Curves
from contextures.data.source import Chunk, Reader, Source
from contextures.data.views import RowView
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix, dense, stack_rows

# Columns whose deviations differ by more than this factor may be in different units.
_UNEVEN_SPREAD = 2
# A column of a narrow matrix that is this many times as wide as most would hide all the others.
_DOMINANT_SPREAD = 4
_WIDEST_MEASUREMENTS = 100
# A file is read about this many cells at a time, which bounds the memory that it takes.
_CHUNK_CELLS = 16_000_000
_LEAST_CHUNK_ROWS = 256


class MatrixInput(Input):
    def __init__(self, X: Any) -> None:
        self.rows: Matrix = as_matrix_rows(X)

    def views(self, rows: Array) -> list[RowView]:
        chosen = dense(self.rows[rows])
        if self.width() > MOST_LISTED_CELLS:
            return [RowView(shown=Curves(row[:, None])) for row in chosen]
        return [RowView(listed_cells(row)) for row in chosen]

    def preparation(self, scale: bool | None) -> Preparation:
        return MatrixPreparation.fit(as_matrix_rows(self.rows, least_rows=2), bool(scale))

    def other_preparation(self) -> Preparation | None:
        """A matrix whose columns differ much in spread is also tried standardised."""
        spread = column_moments(spaced_rows(self.rows))[1]
        spread = spread[spread > 0]
        if len(spread) and spread.max() > _UNEVEN_SPREAD * spread.min():
            return MatrixPreparation.fit(self.rows, scale=True)
        return None

    def with_unlabelled(self, more: Any) -> Input:
        return self.like(stack_rows([self.rows, self._same_kind(more)]))

    def without(self, names: Sequence[str]) -> Input:
        kept = [at for at in range(self.width()) if f"x{at}" not in names]
        return self.like(self.rows[:, kept])

    def part(self, rows: Array) -> Input:
        return self.like(self.rows[rows])

    def scale_without_labels(self) -> bool:
        spread = column_moments(spaced_rows(self.rows))[1]
        spread = spread[spread > 0]
        is_narrow = 0 < len(spread) <= _WIDEST_MEASUREMENTS
        return bool(is_narrow and spread.max() > _DOMINANT_SPREAD * np.median(spread))

    def like(self, rows: Matrix) -> Input:
        """Return other flat rows as an input of this kind."""
        return MatrixInput(rows)

    def _same_kind(self, more: Any) -> Matrix:
        table = as_table(more)
        rows = as_matrix_rows(more if table is None else table.frame)
        if rows.shape[1] != self.width():
            raise InputError("X_unlabelled must be of the same kind as X, with the same columns.")
        return rows


class MatrixFile(Source):
    """A .npy or .npz file. The latter's other arrays serve as named columns."""

    def read(self, wanted: Wanted) -> Dataset:
        refuse_dropping(self.data)
        X = self._matrix()
        own = Table(archive_columns(self.path, X.shape[0]))
        known = known_rows(self.data, own, MatrixContents(X))
        return with_named_columns(X, self.data, known, wanted)

    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        X = self._matrix()
        ids = self.ids_in(archive_columns(self.path, X.shape[0]), reader)
        size = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // math.prod(X.shape[1:]))
        for at in blocks(X.shape[0], size):
            yield Chunk(X[at], np.arange(at.start, at.stop), None if ids is None else ids.iloc[at])

    def _matrix(self) -> Any:
        X = read_matrix(self.path)
        return np.reshape(dense(X), (-1, 1)) if X.ndim == 1 else X
