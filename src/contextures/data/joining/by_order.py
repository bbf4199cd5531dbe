"""Joining a plain file of labels to the data line by line."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.table import Table, find_column, id_text, name_key, require_column
from contextures.data.joining.looks import cell_looks
from contextures.data.joining.matching import NO_ROW, Doubt, Placement
from contextures.data.joining.rows import KnownRows
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, argument, counted
from contextures.runtime.types import Array

#: What we, pandas and R call a column that numbers the rows.
_NUMBERINGS = ("row", "index", "column 1", "unnamed: 0")
_LONGEST_NUMBERED_ID = 40  # characters; padding to this sorts numbered IDs by their value


def place_by_order(
    labels: Table, path: Path, known: KnownRows, names: Collection[str]
) -> Placement:
    """`labels` still has its empty lines. `names` are the columns that are taken from it."""
    has_row = known.table.filled_lines
    if has_row is None:
        has_row = np.ones(len(known), bool)
    has_label = cells.filled_rows(labels.frame)
    _check_not_sorted(labels, path, known)
    row_of_line = _row_of_each_line(has_row, has_label)
    if row_of_line is None:
        rows = counted(len(has_label), "row")
        raise InputError(
            f"{path} has {rows}, but {known.path} has {len(has_row):,}, with the "
            "empty ones counted. Files joined by order need a line for each row, and no other: add "
            f"empty labels or delete stray empty lines, or join with {argument('id')}."
        )
    _check_shared_columns(labels, row_of_line, path, known, names)
    orphans = np.flatnonzero(has_label & (row_of_line == NO_ROW))
    return Placement(row_of_line, dict.fromkeys(orphans.tolist(), Doubt.EMPTY))


def _row_of_each_line(has_row: Array, has_label: Array) -> Array | None:
    """Pair the files' lines, empty ones too. Failing that, skip the empty lines of one file.

    Return None if neither way fits, or if the first puts a label on an empty line and both fit.
    """
    n_rows = int(has_row.sum())
    data_lines, label_lines = (np.trim_zeros(each, "b") for each in (has_row, has_label))
    rows = np.full(max(len(has_label), len(has_row)), NO_ROW)
    if len(label_lines) <= len(has_row) and len(data_lines) <= len(has_label):
        rows[np.flatnonzero(has_row)] = np.arange(n_rows)
        has_orphan = (label_lines & ~has_row[: len(label_lines)]).any()
        if has_orphan and len(label_lines) == n_rows:
            return None
    elif data_lines.all() and has_label.sum() == n_rows:
        rows[np.flatnonzero(has_label)] = np.arange(n_rows)
    elif not data_lines.all() and n_rows in (len(has_label), len(label_lines)):
        rows[:n_rows] = np.arange(n_rows)
    else:
        return None
    return rows[: len(has_label)]


def _check_not_sorted(labels: Table, path: Path, known: KnownRows) -> None:
    """Refuse a file whose own numbering of its rows does not rise, or leaves some out."""
    for label, column in labels.frame.items():
        if name_key(label) not in _NUMBERINGS or find_column(known.table.frame, str(label)):
            continue
        written = id_text(column)
        numbers = cells.parse_numbers(written[written != ""], None)
        is_partial = name_key(label) == _NUMBERINGS[0] and len(labels) < len(known)
        if np.isfinite(numbers).all() and (is_partial or (np.diff(numbers) < 0).any()):
            raise InputError(
                f"{path} would be joined by order, but its {label!r} shows that it does not list "
                "all rows in their order. If that holds their positions from 0, call it 'row' and "
                "add an empty column 'pick'. If the orders do agree, delete it."
            )


def _check_shared_columns(
    labels: Table, rows: Array, path: Path, known: KnownRows, names: Collection[str]
) -> None:
    """Refuse the join where a column of both files shows that their orders differ."""
    taken = set(map(name_key, names))
    for name, column in labels.frame.items():
        shared = find_column(known.table.frame, str(name))
        if shared is None or name_key(name) in taken:
            continue
        is_compared = (rows != NO_ROW) & (id_text(column) != "").to_numpy(bool)
        theirs = cell_looks(column, labels.conventions.decimal)[is_compared]
        ours = cell_looks(known.table.frame[shared], known.table.conventions.decimal)
        if (np.isin(theirs, ours) & (theirs != ours[rows[is_compared]])).any():
            raise InputError(
                in_lines(
                    f"{path} has the data's values of {name!r} in another order. If the orders do "
                    f"agree, delete that column from {path.name}.",
                    retry("If those values name the rows, join the files by them", id=str(name)),
                )
            )


def ids_for_matrix(
    labels: Table, rows: Array, path: Path, known: KnownRows, name: str
) -> pd.Series:
    """Return the IDs that a file gives to a matrix. Only their order can show that it is right."""
    label = require_column(labels.frame, name, path)
    ids = id_text(labels.frame[label][rows != NO_ROW])
    given = ids[ids != ""]
    padded = given.str.zfill(_LONGEST_NUMBERED_ID)
    if not (given.is_monotonic_increasing or padded.is_monotonic_increasing):
        raise InputError(
            f"{known.path} has no IDs, so {path} can only be joined by order, and its {label!r} is "
            "not in ascending order. If it was sorted, sort it back. If its lines are in the "
            f"order of the matrix, leave out {argument('id')}; or save the IDs with the matrix, "
            f"as numpy.savez(FILE, X=matrix, {label}=ids) does."
        )
    return ids
