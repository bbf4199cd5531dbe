"""Preparing a table: each column becomes features in the way that its kind asks for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.maps import RowMap
from contextures.prepare.column_types import decide_column
from contextures.prepare.columns import Column, Dropped, Number, read_numbers
from contextures.prepare.embedded import Embedder, Vectors
from contextures.prepare.moments import moments_from_sums
from contextures.prepare.preparation import Preparation, check_width, row_chunks
from contextures.prepare.rows import as_rows
from contextures.prepare.table import Table, find_column
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array, dense

# Standardised features lose nothing that matters in float32, which halves a large table's memory.
_MOST_DOUBLE_CELLS = 2e7


@saved_as("TablePreparation")
@dataclass(frozen=True, eq=False)
class TablePreparation(Preparation):
    """Columns are matched by name. `single` asks for float32."""

    columns: list[Column]
    single: bool = False
    image_shape = None

    @classmethod
    def fit(cls, table: Table, scale: bool) -> "TablePreparation":
        _check_distinct(table.frame.columns.map(str))
        with holding():  # the same notices come again when the rows are encoded
            columns = [decide_column(table, label, scale) for label in table.frame]
        for column in columns:
            if isinstance(column, Dropped) and column.remedy:
                text = f"{column.name!r} was left out. It holds {column.note}; {column.remedy}."
                notify(Code.COLUMN_LEFT_OUT, text, column.name)
        width = sum(column.width for column in columns)
        if not width:
            reasons = "; ".join(f"{column.name!r}: {column.note}" for column in columns[:5])
            raise InputError(f"No column is left to learn from ({reasons or 'there are none'}).")
        return cls(columns, single=scale and width * len(table) > _MOST_DOUBLE_CELLS)

    @property
    def standardises(self) -> bool:
        return any(column.spread is not None for column in self._numbers())

    @property
    def sources(self) -> Array:  # type: ignore[override]
        widths = [column.width for column in self.columns]
        return np.repeat(np.arange(len(self.columns)), widths)

    def __call__(self, X: Any) -> Array:
        table = self._named(X)
        used = self._used()
        labels = self._labels(table.frame, used)
        shape = (len(table), len(self.sources))
        dtype = np.dtype("f4" if self.single else "f8")
        reserve(shape[0] * shape[1] * dtype.itemsize, "The table's features", "drop columns")
        features = np.empty(shape, dtype)
        start = 0
        for column, label in zip(used, labels, strict=True):
            end = start + column.width
            features[:, start:end] = column.encode(table.frame[label], table.conventions)
            start = end
        return features

    def apply(self, function: RowMap, X: Any, model_name: str) -> Array:
        rows = as_rows(X)
        if isinstance(rows, Table):  # whole, since a column's spelling is judged on all its cells
            chunks = row_chunks(self(rows))
        else:
            check_width(rows.shape[1], len(self.columns), model_name)
            chunks = map(self, row_chunks(rows))
        return np.concatenate([function(chunk) for chunk in chunks])

    def sole_embedder(self) -> Embedder | None:
        first, *others = self.columns
        if others or not isinstance(first, Vectors):
            return None
        return first.embedder

    def numbers(self, X: Any) -> Array:
        table = self._named(X)
        cells = [table.frame[column.name] for column in self._numbers()]
        return np.column_stack([read_numbers(each, table.conventions) for each in cells])

    def with_sums(self, sums: Array, shift: Array) -> Preparation:
        centres, spreads = moments_from_sums(sums, shift)
        updated: dict[Column, Column] = {
            column: replace(column, centre=float(centre), spread=float(spread) or 1.0)
            for column, centre, spread in zip(self._numbers(), centres, spreads, strict=True)
        }
        return replace(self, columns=[updated.get(column, column) for column in self.columns])

    def decisions(self) -> list[dict[str, Any]]:
        return [
            {"column": each.name, "kind": each.kind, "features": each.width, "note": each.note}
            for each in self.columns
        ]

    def _used(self) -> list[Column]:
        return [column for column in self.columns if column.width]

    def _numbers(self) -> list[Number]:
        return [column for column in self.columns if isinstance(column, Number)]

    def _named(self, X: Any) -> Table:
        """Return `X` as a table. A matrix or a bare list takes the names from training."""
        rows = as_rows(X, least_rows=0)
        if not isinstance(rows, Table):
            names = [column.name for column in self.columns]
            return Table(pd.DataFrame(dense(rows), columns=names))
        used = self._used()
        if not rows.named and len(used) == 1:
            return replace(rows, frame=rows.frame.set_axis([used[0].name], axis=1))
        return rows

    @staticmethod
    def _labels(frame: pd.DataFrame, columns: list[Column]) -> list[Any]:
        """Return the label in `frame` of each of the `columns`."""
        names = [column.name for column in columns]
        labels = [name if name in frame.columns else find_column(frame, name) for name in names]
        missing = [name for name, label in zip(names, labels, strict=True) if label is None]
        if missing:
            noun = "column" if len(missing) == 1 else "columns"
            raise InputError(
                f"The data lacks the {noun} {listing(missing)}, which the model was fitted on. "
                f"It has {listing(frame.columns, 12)}."
            )
        _check_distinct(frame.columns[frame.columns.isin(labels)])
        return labels


def _check_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Several columns are called {listing(set(names[names.duplicated()]))}.")
