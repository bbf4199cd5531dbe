"""Rows from a file, with their IDs and the columns that the user named beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.labels import join_labels
from contextures.prepare.columns import PLAIN, Conventions
from contextures.prepare.table import Table, find_column, group_numbers, id_text, require_column
from contextures.prepare.targets import read_target
from contextures.prepare.timeline import read_times_with_gaps
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array


@dataclass(frozen=True)
class NamedColumn:
    """A target, group or factor column, and how its own file spells numbers."""

    cells: pd.Series
    conventions: Conventions = PLAIN


@dataclass(frozen=True)
class Dataset:
    """`X` is without the named columns. Those are in `named`, aligned with its rows."""

    X: Any
    ids: pd.Series | None = None
    named: dict[str, NamedColumn] = field(default_factory=dict)

    def only(self, rows: Array) -> "Dataset":
        ids = None if self.ids is None else self.ids.iloc[rows]
        named = {
            name: NamedColumn(column.cells.iloc[rows], column.conventions)
            for name, column in self.named.items()
        }
        return Dataset(self.X[rows], ids, named)

    def target(self, name: str, task: str | None) -> tuple[Array, bool]:
        """Return the labels in the named column, and whether they are classes."""
        column = self.named[name]
        return read_target(column.cells, name, task, column.conventions)

    def times(self, name: str) -> Array:
        """Return a number for each row that orders the rows by the named column, or NaN."""
        column = self.named[name]
        return read_times_with_gaps(column.cells, column.conventions)

    def groups(self, name: str | None) -> Array | None:
        """Number the values of the named column, or else IDs that repeat. A gap gets NaN."""
        if name is not None:
            return group_numbers(self.named[name].cells)
        if self.ids is None or self.ids.is_unique:
            return None
        return group_numbers(self.ids)


def named_columns(
    data: DataFile, own: Table, names: Sequence[str], id_column: str | None, are_paths: bool = False
) -> tuple[pd.Series | None, dict[str, NamedColumn]]:
    """Return the rows' IDs and the columns called `names`.

    Each is taken from the file of labels if it is there, and else from the data's `own` columns.
    `are_paths` says that the IDs are the paths of a folder's files.
    """
    if data.labels is None:
        ids = None
        if id_column:
            ids = id_text(own.frame[require_column(own.frame, id_column, data.path)])
        return ids, {name: _column(own, name, data.path) for name in names}
    if not names and not data.id:
        raise InputError(
            f"{argument('labels')} needs {argument('target')}, to say which column of "
            f"{data.labels} it is."
        )
    ids, labels = join_labels(data, own, names, id_column, are_paths)
    named = {}
    for name in names:
        only_own = find_column(labels.frame, name) is None
        if only_own and find_column(own.frame, name) is not None:
            named[name] = _column(own, name, data.path)
        else:
            named[name] = _column(labels, name, data.labels)
    return ids, named


def unused_columns(frame: pd.DataFrame, data: DataFile, names: Sequence[str]) -> set[Any]:
    """Return the labels of the columns not to learn from: the `names`, the ID and those dropped.

    The column that orders a forward test stays, since new rows have it too.
    """
    apart = list(names)
    if data.forward in apart:
        apart.remove(data.forward)
    unused = {find_column(frame, name) for name in (*apart, data.id) if name}
    for name in data.drop:
        # A column of lists of numbers was read as one column for each position.
        positions = {label for label in frame if str(label).startswith(f"{name}[")}
        if positions and name not in frame:
            unused |= positions
        else:
            unused.add(require_column(frame, name, data.path))
    return unused - {None}


def refuse_dropping(data: DataFile) -> None:
    """Refuse `drop` for data that has no named columns."""
    if data.drop:
        raise InputError(f"{argument('drop')} needs named columns, and {data.path} is a matrix.")


def _column(table: Table, name: str, where: Any) -> NamedColumn:
    return NamedColumn(
        table.frame[require_column(table.frame, name, Path(where))], table.conventions
    )
