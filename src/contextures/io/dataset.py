"""Rows from a file, with their IDs and the columns that the user named beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.labels import JoinedLabels, join_labels, merged_column, plain_cells
from contextures.io.sheets import PICK_COLUMN, RANDOM, Fetched
from contextures.prepare.columns import PLAIN, Conventions
from contextures.prepare.table import Table, find_column, group_numbers, id_text, require_column
from contextures.prepare.target_checks import warn_of_markers
from contextures.prepare.targets import read_target, without_markers
from contextures.prepare.timeline import read_times_with_gaps
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array


@dataclass(frozen=True)
class NamedColumn:
    """A target, group or factor column, and how its own file spells numbers.

    If some of its values come from a sheet, `is_random` marks the rows that were drawn at random.
    """

    cells: pd.Series
    conventions: Conventions = PLAIN
    is_random: Array | None = None

    def only(self, rows: Array) -> "NamedColumn":
        is_random = None if self.is_random is None else self.is_random[rows]
        return NamedColumn(self.cells.iloc[rows], self.conventions, is_random)


class NewName(str):
    """The name of a column that is about to be filled in, and so need not exist yet."""


@dataclass(frozen=True)
class Dataset:
    """`X` is without the named columns. Those are in `named`, aligned with its rows."""

    X: Any
    ids: pd.Series | None = None
    named: dict[str, NamedColumn] = field(default_factory=dict)

    def only(self, rows: Array) -> "Dataset":
        ids = None if self.ids is None else self.ids.iloc[rows]
        named = {name: column.only(rows) for name, column in self.named.items()}
        return Dataset(self.X[rows], ids, named)

    def target(self, name: str, task: str | None) -> tuple[Array, bool]:
        """Return the labels in the named column, and whether they are classes."""
        column = self.named[name]
        y, has_classes = read_target(column.cells, name, task, column.conventions)
        warn_of_markers(y, name, in_file=True)
        return y, has_classes

    def without_markers(self, name: str, markers: Sequence[Any]) -> "Dataset":
        """Make the rows unlabelled whose value in the named column is one of the `markers`."""
        column = self.named[name]
        emptied = without_markers(column.cells, markers, column.conventions.decimal)
        return replace(self, named=self.named | {name: replace(column, cells=emptied)})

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
    data: DataFile,
    own: Table,
    names: Sequence[str],
    id_column: str | None,
    are_paths: bool = False,
    fetched: Fetched | None = None,
) -> tuple[pd.Series | None, dict[str, NamedColumn]]:
    """Return the rows' IDs and the columns called `names`.

    Each is taken from the files of labels if it is there, and else from the data's `own` columns.
    `are_paths` says that the IDs are the paths of a folder's files, and `fetched` that `own` holds
    only some of the rows.
    """
    if not data._labels:
        ids = None
        if id_column:
            ids = id_text(own.frame[require_column(own.frame, id_column, data.path)])
        return ids, {name: _own_column(own, name, data) for name in names}
    if not names and not data.id:
        raise InputError(
            f"{argument('labels')} needs {argument('target')}, to say which column of "
            f"{data._labels[0]} it is."
        )
    files = [
        join_labels(path, data, own, names, id_column, are_paths, fetched) for path in data._labels
    ]
    return files[0].ids, {name: _joined_column(files, own, name, data) for name in names}


def _own_column(own: Table, name: str, data: DataFile) -> NamedColumn:
    if isinstance(name, NewName) and find_column(own.frame, name) is None:
        return NamedColumn(pd.Series("", range(len(own)), object))
    return _column(own, name, data.path)


def _joined_column(files: list[JoinedLabels], own: Table, name: str, data: DataFile) -> NamedColumn:
    """A plain file's column replaces the data's own. A sheet adds to it, or corrects it."""
    holders = [file for file in files if find_column(file.table.frame, name) is not None]
    is_own = find_column(own.frame, name) is not None
    if not holders:
        return (
            _column(own, name, data.path)
            if is_own
            else _column(files[0].table, name, files[0].path)
        )
    sheets = [file for file in holders if file.is_sheet]
    if len(holders) == 1 and not sheets:
        return _column(holders[0].table, name, holders[0].path)
    values = merged_column(holders, name)
    if is_own and len(sheets) == len(holders):
        values = values.mask(values == "", plain_cells(own, name, data.path))
    if not sheets:
        return NamedColumn(values)
    were_random = [
        (plain_cells(file.table, PICK_COLUMN, file.path) == RANDOM)
        & (plain_cells(file.table, name, file.path) != "")
        for file in sheets
    ]
    return NamedColumn(values, is_random=np.any(were_random, axis=0))


def unused_columns(frame: pd.DataFrame, data: DataFile, names: Sequence[str]) -> set[Any]:
    """Return the labels of the columns not to learn from: the `names`, the ID and those dropped.

    The column that orders a forward test stays, since new rows have it too.
    """
    apart = list(names)
    if data.forward in apart:
        apart.remove(data.forward)
    unused = {find_column(frame, name) for name in (*apart, data.id) if name}
    for name in data.drop:
        # A list was read as a column for each position, and a record as one for each field.
        positions = {label for label in frame if str(label).startswith((f"{name}[", f"{name}."))}
        if positions and name not in frame:
            unused |= positions
        else:
            unused.add(require_column(frame, name, data.path))
    return unused - {None}


def refuse_dropping(data: DataFile) -> None:
    """Refuse `drop` and `columns` for data that has no named columns."""
    if data.drop or data.columns:
        given = argument("drop") if data.drop else argument("columns")
        raise InputError(f"{given} needs named columns, and {data.path} is a matrix.")


def _column(table: Table, name: str, where: Any) -> NamedColumn:
    return NamedColumn(
        table.frame[require_column(table.frame, name, Path(where))], table.conventions
    )
