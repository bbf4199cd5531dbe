"""Rows from a file, with their IDs and the columns that the user named beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from contextures.data.columns.table import (
    Table,
    find_column,
    group_numbers,
    id_text,
    require_column,
)
from contextures.data.files.data_file import DataFile
from contextures.data.files.matrices import is_matrix
from contextures.data.joining.digests import Contents
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.files import JoinedFile, join_files
from contextures.data.labels.hints import Hints
from contextures.data.labels.merging import NamedColumn, merged_column
from contextures.data.labels.reading import Evidence, reading_task, without_markers
from contextures.data.labels.turns import Trail
from contextures.data.segments import Segments
from contextures.data.timeline import read_times_with_gaps
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Wanted:
    """The columns to set apart from the rows: any `target`, and `others` such as the groups.

    `task` is the user's. A target that `is_new` is about to be filled in, and need not exist yet.
    The columns to count `by` stay among the rows. If only some rows are fetched to choose from,
    `seed` draws them.
    """

    target: str | None = None
    others: Sequence[str | None] = ()
    task: str | None = None
    is_new: bool = False
    by: Sequence[str] = ()
    seed: int | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.target, *self.others) if name is not None]


@dataclass(frozen=True)
class Dataset:
    """`X` is without the named columns. Those are in `named`, aligned with its rows.

    `known` is kept if a column is about to be filled in, to name the rows in a sheet. If these
    are only some of the rows that were read, `whole` has the IDs and named columns of all.
    `trail` goes with `known`, and holds the turns of any search. If only some of the rows were
    read, `fetched` holds their positions.
    """

    X: Any
    ids: pd.Series | None = None
    named: dict[str, NamedColumn] = field(default_factory=dict)
    known: KnownRows | None = None
    whole: "Dataset | None" = None
    trail: Trail = ()
    segments: Sequence[Segments] = ()
    fetched: Array | None = None

    def only(self, rows: Array) -> "Dataset":
        ids = None if self.ids is None else self.ids.iloc[rows]
        named = {name: column.only(rows) for name, column in self.named.items()}
        whole = self.whole or replace(self, X=None, known=None, trail=())
        fetched = None if self.fetched is None else self.fetched[rows]
        known = self.known and self.known.only(rows)
        segments = [each.only(rows) for each in self.segments]
        return Dataset(self.X[rows], ids, named, known, whole, segments=segments, fetched=fetched)

    def target(
        self, name: str, task: str | None, evidence: Evidence | None = None
    ) -> tuple[Array, bool]:
        """Return the labels in the named column, and whether they are classes."""
        return self.named[name].as_target(name, task, evidence)

    def without_markers(self, name: str, markers: Sequence[Any]) -> "Dataset":
        """Make the rows unlabelled whose value in the named column is one of the `markers`."""
        column = self.named[name]
        emptied = without_markers(column.cells, markers, column.conventions.decimal)
        return replace(self, named=self.named | {name: replace(column, cells=emptied)})

    def guesses(self, name: str | None) -> NamedColumn | None:
        """Return the named column of guesses, if one is named."""
        if name is None:
            return None
        return replace(self.named[name], cells=self.named[name].cells.rename(name))

    def times(self, name: str) -> pd.Series:
        """Return a number for each row that orders the rows by the named column, or NaN."""
        column = self.named[name]
        return pd.Series(read_times_with_gaps(column.cells, column.conventions), name=name)

    def groups(self, name: str | None) -> Array | None:
        """Number the values of the named column, or else IDs that repeat. A gap gets NaN."""
        if name is not None:
            return group_numbers(self.named[name].cells)
        if self.ids is None or self.ids.is_unique:
            return None
        return group_numbers(self.ids)


def known_rows(data: DataFile, own: Table, contents: Contents) -> KnownRows:
    """`own` holds the data's own columns. A matrix may leave its IDs to a file of labels."""
    known = KnownRows(data.location, own, contents)
    lacks_ids = is_matrix(data.location) and find_column(own.frame, data.id or "") is None
    if not data.id or (lacks_ids and data.label_files):
        return known
    return replace(known, ids=id_text(own.frame[require_column(own.frame, data.id, data.path)]))


def with_named_columns(X: Any, data: DataFile, known: KnownRows, wanted: Wanted) -> Dataset:
    """Return the rows with their IDs, and with the `wanted` columns from all the files."""
    names = wanted.names
    if data.label_files and not names and not data.id:
        raise InputError(
            f"{argument('labels')} needs {argument('target')}, to say which column of "
            f"{data.label_files[0]} it is."
        )
    known, files = join_files(data, known, names)
    hints = Hints(data.real_labels, tags=data.tags)
    task = reading_task(wanted.task, data.tags)
    named = {}
    for name in names:
        holders = [file for file in files if file.has(name)]
        is_own = find_column(known.table.frame, name) is not None
        if holders and name == wanted.target:
            named[name] = merged_column(holders, known, name, True, data.unlabelled, task, hints)
        elif holders:
            named[name] = merged_column(holders, known, name, must_agree=wanted.target is None)
        elif files and not is_own:
            require_column(files[0].content.frame, name, files[0].path)
        elif wanted.is_new and not is_own:
            named[name] = NamedColumn(pd.Series("", range(len(known)), object), hints=hints)
        else:
            label = require_column(known.table.frame, name, data.path)
            named[name] = NamedColumn(
                known.table.frame[label], known.table.conventions, hints=hints
            )
    if not wanted.is_new:
        segments = [_segments(name, known, files) for name in wanted.by]
        return Dataset(X, known.ids, named, segments=segments)
    trails = (file.trail(names[0]) for file in files if file.has(names[0]))
    return Dataset(X, known.ids, named, known, trail=sum(trails, ()))


def _segments(name: str, known: KnownRows, files: list[JoinedFile]) -> Segments:
    """The data's own column counts before a sheet's copy of it, which a spreadsheet may respell."""
    frame, holders = known.table.frame, [file for file in files if file.has(name)]
    if holders and find_column(frame, name) is None:
        column = merged_column(holders, known, name, must_agree=False)
        return Segments.of(name, column.cells, column.conventions)
    label = require_column(frame, name, known.path)
    return Segments.of(str(label), frame[label], known.table.conventions)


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
