"""The rows that were explored, as their owner knows them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells.cells import cell_text
from contextures.data.columns.base import Conventions
from contextures.data.input import Input
from contextures.data.joining.rows import listed_cells
from contextures.data.matrix.input import MatrixInput
from contextures.data.table.input import TableInput
from contextures.data.views import RowView
from contextures.runtime.types import Array, dense

#: Each column takes its bytes in every row, so a wider table would leave room for few rows.
MOST_COLUMNS = 120
_JUDGED_ROWS = 200


@dataclass(frozen=True)
class Pile:
    """`data` has the columns that may be shown, and `beside` more of them, by their names.

    If each row is a file, the `ids` are paths from the `folder`. `text` names the column that the
    user wants to decide alone. `rows_read` has each row's position among a folder's files, as a
    sheet counts them, or among a cluster's rows.
    """

    data: Input
    ids: pd.Series | None = None
    beside: dict[str, pd.Series] = field(default_factory=dict)
    folder: Path | None = None
    text: str | None = None
    rows_read: Array | None = None

    @cached_property
    def positions(self) -> Array:
        """The number by which the user knows each row."""
        return np.arange(len(self.data)) if self.rows_read is None else self.rows_read

    @property
    def conventions(self) -> Conventions:
        table = self.data.table()
        return Conventions() if table is None else table.conventions

    @property
    def n_columns_left_out(self) -> int:
        return 0 if self.data.table() is None else self.data.width() - self._narrow.width()

    @property
    def has_named_columns(self) -> bool:
        table = self.data.table()
        return table is not None and table.named and self.folder is None

    @property
    def paths(self) -> list[str] | None:
        return None if self.folder is None or self.ids is None else self.ids.tolist()

    def longest_column(self, names: list[str]) -> str:
        """Say which of these columns has the most text."""
        rows = np.arange(0, len(self.data), 1 + len(self.data) // _JUDGED_ROWS)
        views = self.views(rows)
        return max(names, key=lambda name: sum(len(view.cells.get(name, "")) for view in views))

    def views(self, rows: Array) -> list[RowView]:
        beside = {name: column.iloc[rows].tolist() for name, column in self.beside.items()}
        return [
            replace(view, cells={name: cell_text(beside[name][at]) for name in beside} | view.cells)
            for at, view in enumerate(self._own_views(rows))
        ]

    def _own_views(self, rows: Array) -> list[RowView]:
        table = self.data.table()
        are_documents = table is not None and table.files is None
        if self.folder is not None and self.ids is not None and not are_documents:
            return [RowView(file=self.folder / path) for path in self.ids.iloc[rows]]
        if type(self.data) is MatrixInput and self.data.width() <= MOST_COLUMNS:
            return [RowView(listed_cells(row)) for row in dense(self.data.rows[rows])]
        return self._narrow.views(rows)

    @cached_property
    def _narrow(self) -> Input:
        """The data with its first columns, and any that holds its texts or files."""
        table = self.data.table()
        if table is None:
            return self.data
        names = table.frame.columns.map(str)
        is_kept = (np.arange(len(names)) < MOST_COLUMNS) | names.isin([self.text, *table.embedders])
        return TableInput(table.without(table.frame.columns[~is_kept]))
