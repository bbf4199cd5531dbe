"""Encoding a few rows cell by cell, as a web service needs.

On so few cells, pandas' work on a column is nearly all upkeep. Only plain cells are encoded here.
A column with any other goes the usual way, so the features and the warnings are always the same.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.characters import frame_with_whole_characters, with_whole_characters
from contextures.data.columns.base import PLAIN, Category, Column, Number
from contextures.runtime.types import Array

# From about these sizes on, whole columns are the faster.
_MOST_ROWS = 64
_MOST_CELLS = 2000
_LARGEST_NUMBER = 1e300


def encode_records(X: Any, columns: list[Column]) -> Array | None:
    """Return the features of a dict, a few dicts or a short DataFrame that names every column."""
    records = _as_records(X)
    if not records or len(records) * len(columns) > _MOST_CELLS:
        return None
    if not all(column.name in record for record in records for column in columns):
        return None
    parts = []
    for column in columns:
        cells = [with_whole_characters(record[column.name]) for record in records]
        values = _plainly(column, cells)
        if values is None:
            whole = pd.DataFrame({column.name: cells})
            if isinstance(X, pd.DataFrame):
                whole = frame_with_whole_characters(X[[column.name]])
            values = column.encode(whole[column.name], PLAIN)
        parts.append(values)
    return np.hstack(parts)


def _as_records(X: Any) -> list[Mapping[str, Any]] | None:
    if isinstance(X, pd.DataFrame):
        if len(X) > _MOST_ROWS or not X.columns.is_unique:
            return None
        names = X.columns.tolist()
        return [dict(zip(names, row, strict=True)) for row in X.to_numpy(object)]
    if type(X) is dict:
        return None if all(map(pd.api.types.is_list_like, X.values())) else [X]
    are_few = isinstance(X, list) and len(X) <= _MOST_ROWS
    return X if are_few and all(isinstance(record, dict) for record in X) else None


def _plainly(column: Column, cells: list[Any]) -> Array | None:
    if isinstance(column, Number) and all(map(_is_plain_number, cells)):
        return column.scaled(np.array(cells, float))
    if isinstance(column, Category):
        return column.encode_known(cells)
    return None


def _is_plain_number(cell: Any) -> bool:
    is_number = isinstance(cell, Real) and not isinstance(cell, np.timedelta64)
    return cell is None or (is_number and not abs(cell) > _LARGEST_NUMBER)
