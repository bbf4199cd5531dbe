"""Reading the files that a SPEC names."""

from pathlib import Path

import numpy as np
import pandas as pd

from contextures.core.errors import InputError, listing
from contextures.core.types import Array, Matrix
from contextures.io import cells
from contextures.io.dataset import id_text
from contextures.io.preparation import conventions_of, find_column
from contextures.io.tables import Reading, is_matrix, read_matrix, read_table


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
    """A matrix, or a table of numbers, which is put in the order of `ids` if it has their column."""
    if is_matrix(path):
        return read_matrix(path)
    table = read_table(path, reading)
    key = None if ids is None else find_column(table, str(ids.name))
    if ids is None or key is None:
        return _numbers(table, path)
    return _numbers(table.drop(columns=key), path)[_positions(ids, id_text(table[key]), path)]


def read_edges(path: Path, reading: Reading, ids: pd.Series | None) -> Matrix:
    """Source, target and perhaps weight, with the ends as row numbers."""
    if is_matrix(path):
        return read_matrix(path)
    table = read_table(path, reading)
    if table.shape[1] not in (2, 3):
        raise InputError(
            f"The edge list {path} has the columns {listing(table.columns)}. It needs a source, a "
            "target and perhaps a weight."
        )
    if ids is None:
        return _numbers(table, path, " To name the rows by their IDs, pass --id.")
    ends = [_positions(id_text(table[end]), id_text(ids), "the data") for end in table.columns[:2]]
    weights = [_numbers(table[[name]], path) for name in table.columns[2:]]
    return np.column_stack([*ends, *weights])


def _positions(wanted: pd.Series, known: pd.Series, where: object) -> Array:
    if known.duplicated().any():
        raise InputError(f"IDs repeat in {where} ({listing(known[known.duplicated()], 3)}).")
    found = pd.Index(known).get_indexer(wanted)
    if (found < 0).any():
        raise InputError(f"The IDs {listing(wanted[found < 0].unique(), 3)} are not in {where}.")
    return found
