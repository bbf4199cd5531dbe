"""Reading files of numbers beside the data: edges, views and embeddings."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.io.dataset import id_text, require_column
from contextures.io.tables import Reading, is_matrix, read_matrix, read_table
from contextures.prepare import cells
from contextures.prepare.preparation import conventions_of, find_column
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, Matrix


def _table(path: Path, reading: Reading) -> pd.DataFrame:
    """Without the unnamed first column of whole numbers that pandas and R write."""
    table = read_table(path, reading)
    first = table.columns[0]
    if table.shape[1] > 1 and re.fullmatch("column 1|Unnamed: 0", str(first)):
        labels = id_text(table[first])
        if labels.is_unique and labels.str.fullmatch(r"\d+").all():
            notify(
                Code.COLUMN_LEFT_OUT,
                f"{path.name}: its unnamed first column was left out as an index.",
            )
            return table.drop(columns=first)
    return table


def _numbers(table: pd.DataFrame, path: Path, hint: str = "") -> Array:
    columns = []
    for name, column in table.items():
        codes, text = cells.distinct_text(column)
        values = cells.parse_numbers(text, conventions_of(table).decimal)[codes]
        if np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise InputError(
                f"Row {row + 1:,} of {path} has {text[codes[row]]!r} in the column {name!r}, where "
                f"a number is needed.{hint}"
            )
        columns.append(values)
    return np.column_stack(columns)


def read_side_matrix(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """A matrix, or a table of numbers, put in the order of `ids` if it has their column."""
    if is_matrix(path):
        return read_matrix(path)
    table = _table(path, reading)
    key = None if ids is None else find_column(table, str(ids.name))
    if ids is None or key is None:
        return _numbers(table, path)
    return _numbers(table.drop(columns=key), path)[_positions(ids, id_text(table[key]), path)]


def read_edges(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """Source, target and perhaps weight, with the ends as row numbers."""
    if is_matrix(path):
        return read_matrix(path)
    table = _table(path, reading)
    ends = [find_column(table, name) for name in ("source", "target")]
    if all(ends):
        rest = table.drop(columns=ends)
        weight = find_column(rest, "weight") or (rest.columns[0] if rest.shape[1] == 1 else None)
        if weight or rest.empty:
            table = table[[*ends, *([weight] if weight else [])]]
    if table.shape[1] not in (2, 3):
        raise InputError(
            f"The edge list {path} has the columns {listing(table.columns)}. It needs a source, a "
            "target and perhaps a weight, under those names if there are others."
        )
    if all(str(name).isdigit() for name in table.columns[:2]):
        raise InputError(
            f"The edge list {path} has no header. Add a first line such as source,target."
        )
    if table.shape[1] == 3 and find_column(table, "weight") is None:
        notify(
            Code.EDGE_WEIGHTS,
            f"{path.name}: the column {table.columns[2]!r} was read as the edges' weights.",
        )
    if ids is None:
        return _numbers(table, path, " To name the rows by their IDs, pass --id.")
    found = [_positions(id_text(table[end]), id_text(ids), "the data") for end in table.columns[:2]]
    weights = [_numbers(table[[name]], path) for name in table.columns[2:]]
    return np.column_stack([*found, *weights])


def _positions(wanted: pd.Series, known: pd.Series, where: object) -> Array:
    if known.duplicated().any():
        raise InputError(f"IDs repeat in {where} ({listing(known[known.duplicated()], 3)}).")
    found = pd.Index(known).get_indexer(wanted)
    if (found < 0).any():
        raise InputError(f"The IDs {listing(wanted[found < 0].unique(), 3)} are not in {where}.")
    return found


def read_embeddings(
    paths: list[Path], reading: Reading, id_column: str | None, drop: Sequence[str]
) -> list[Matrix]:
    """Matrices or tables of numbers, the tables in the row order of the first one's IDs."""
    files = [read_matrix(path) if is_matrix(path) else _table(path, reading) for path in paths]
    tables = [data for data in files if isinstance(data, pd.DataFrame)]
    for name in drop:
        if all(find_column(table, name) is None for table in tables):
            raise InputError(f"No file has a column {name!r} to drop.")
    found, ids = [], None
    for path, data in zip(paths, files, strict=True):
        if isinstance(data, pd.DataFrame):
            keys = [require_column(data, id_column, path)] if id_column else []
            unused = [label for name in drop if (label := find_column(data, name))]
            order: Any = slice(None)
            if keys:
                ids = id_text(data[keys[0]]) if ids is None else ids
                order = _positions(ids, id_text(data[keys[0]]), path)
            hint = " Name it with --id or --drop."
            data = _numbers(data.drop(columns=keys + unused), path, hint)[order]
        found.append(data)
    return found
