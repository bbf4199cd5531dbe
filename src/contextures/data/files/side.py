"""Reading files of numbers beside the data: edges, pairs, views and embeddings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.table import Table, find_column, id_text, require_column
from contextures.data.files.matrices import is_matrix, read_matrix
from contextures.data.files.tables import Reading, read_table
from contextures.runtime.errors import InputError, argument, listing, row_name
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, Matrix


def read_side_matrix(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """Read a matrix or a table of numbers, in the order of `ids` if it has their column."""
    table = _rows(path, reading)
    if not isinstance(table, Table):
        return table
    key = None if ids is None else find_column(table.frame, str(ids.name))
    if ids is None or key is None:
        return _numbers(table, path)
    order = _positions(ids, id_text(table.frame[key]), path)
    return _numbers(table.without([key]), path)[order]


def read_edges(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """Read a source, a target and perhaps a weight for each edge, with the ends as row numbers."""
    table = _rows(path, reading)
    if not isinstance(table, Table):
        return table
    table = replace(table, frame=_edge_columns(table.frame, path))
    columns = _named_rows(table, path, ids)
    if table.shape[1] == 3:
        columns.append(_numbers(table.without(table.frame.columns[:2]), path))
    return np.column_stack(columns)


def read_pairs(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """Read the preferred row and the other one of each pair, as row numbers."""
    if is_matrix(path):
        return read_matrix(path)
    table = read_table(path, replace(reading, header=True))
    named = [find_column(table.frame, name) for name in ("preferred", "other")]
    if all(named):
        table = replace(table, frame=table.frame[named])
    elif table.shape[1] > 2:
        table = _table(path, reading)
    names = [str(name) for name in table.frame.columns]
    known = set() if ids is None else set(id_text(ids))
    if len(names) != 2 or all(name.isdigit() or name in known for name in names):
        raise InputError(
            f"{path} needs two columns, and a first line such as preferred,other. "
            f"Its first line has {listing(names)}."
        )
    return np.column_stack(_named_rows(table, path, ids))


def _named_rows(table: Table, path: Path, ids: pd.Series | None) -> list[Array]:
    """Return the row numbers that the first two columns give, as they are or by the `ids`."""
    if ids is None:
        hint = f" To name the rows by their IDs, pass {argument('id')}."
        return [_numbers(table.without(table.frame.columns[2:]), path, hint)]
    ends = table.frame.columns[:2]
    return [_positions(id_text(table.frame[end]), id_text(ids), "the data") for end in ends]


def read_embeddings(
    paths: list[Path], reading: Reading, id_column: str | None, drop: Sequence[str]
) -> list[Matrix]:
    """Read matrices or tables of numbers, the tables in the row order of the first one's IDs."""
    files = [_rows(path, reading) for path in paths]
    frames = [data.frame for data in files if isinstance(data, Table)]
    if not id_column:
        _check_same_empty_lines(paths, files)
    for name in drop:
        if all(find_column(frame, name) is None for frame in frames):
            raise InputError(f"No file has a column {name!r} to drop.")
    hint = f" Name it with {argument('id')} or {argument('drop')}."
    matrices = []
    first_ids = None
    for path, data in zip(paths, files, strict=True):
        if not isinstance(data, Table):
            matrices.append(data)
            continue
        unused = [label for name in drop if (label := find_column(data.frame, name))]
        order = np.arange(len(data))
        if id_column:
            key = require_column(data.frame, id_column, path)
            unused.append(key)
            own_ids = id_text(data.frame[key])
            first_ids = own_ids if first_ids is None else first_ids
            order = _positions(first_ids, own_ids, path)
        matrices.append(_numbers(data.without(unused), path, hint)[order])
    return matrices


def _check_same_empty_lines(paths: list[Path], files: list[Matrix | Table]) -> None:
    """Tables that lose empty lines in different places would be out of step between those."""
    marks = [file.filled_lines for file in files if isinstance(file, Table)]
    inner = {tuple(np.trim_zeros(each, "b")) for each in marks if each is not None}
    if len([each for each in inner if not all(each)]) > 1:
        raise InputError(
            f"{paths[0]} and {paths[1]} have empty rows in different places, so they cannot be "
            f"joined by order. Delete the same rows from both, or join with {argument('id')}."
        )


def _rows(path: Path, reading: Reading) -> Matrix | Table:
    return read_matrix(path) if is_matrix(path) else _table(path, reading)


def _table(path: Path, reading: Reading) -> Table:
    """Read a table without the unnamed first column of whole numbers that pandas and R write."""
    table = read_table(path, reading)
    first = table.frame.columns[0]
    if table.shape[1] == 1 or not re.fullmatch("column 1|Unnamed: 0", str(first)):
        return table
    labels = id_text(table.frame[first])
    if not (labels.is_unique and labels.str.fullmatch(r"\d+").all()):
        return table
    notify(Code.COLUMN_LEFT_OUT, f"{path.name}: its unnamed first column was left out as an index.")
    return table.without([first])


def _edge_columns(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the columns of the source, the target and perhaps the weight, in that order."""
    ends = [find_column(frame, name) for name in ("source", "target")]
    if all(ends):
        rest = frame.drop(columns=ends)
        weight = find_column(rest, "weight")
        if weight:
            frame = frame[[*ends, weight]]
        elif rest.shape[1] <= 1:
            frame = frame[[*ends, *rest.columns]]
    if frame.shape[1] not in (2, 3):
        raise InputError(
            f"The edge list {path} has the columns {listing(frame.columns)}. It needs a source, a "
            "target and perhaps a weight, under those names if there are others."
        )
    if all(str(name).isdigit() for name in frame.columns[:2]):
        raise InputError(
            f"The edge list {path} has no header. Add a first line such as source,target."
        )
    if frame.shape[1] == 3 and find_column(frame, "weight") is None:
        text = f"{path.name}: the column {frame.columns[2]!r} was read as the edges' weights."
        notify(Code.EDGE_WEIGHTS, text)
    return frame


def _numbers(table: Table, path: Path, hint: str = "") -> Array:
    columns = []
    for name, column in table.frame.items():
        codes, text = cells.distinct_text(column)
        values = cells.parse_numbers(text, table.conventions.decimal)[codes]
        if np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise InputError(
                f"In {path}, {row_name(row)} has {text[codes[row]]!r} in the column {name!r}, "
                f"where a number is needed.{hint}"
            )
        columns.append(values)
    return np.column_stack(columns)


def _positions(wanted: pd.Series, known: pd.Series, where: object) -> Array:
    if known.duplicated().any():
        raise InputError(f"IDs repeat in {where} ({listing(known[known.duplicated()], 3)}).")
    found = pd.Index(known).get_indexer(wanted)
    if (found < 0).any():
        raise InputError(f"The IDs {listing(wanted[found < 0].unique(), 3)} are not in {where}.")
    return found
