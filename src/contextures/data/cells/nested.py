"""Cells that hold more than one value: vectors and records."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.cells import GAPS, LARGEST_WHOLE
from contextures.runtime.types import Array

#: Stands between a survey's question and one of its options, in the name of a column.
OPTION_MARK = " – "
_UNNAMED = re.compile(r"column (\d+)")
_REPEAT = re.compile(r"(.+) \(repeat \d+\)")
_POSITION = re.compile(r"(.+)\[(\d+)\]")
_WRITTEN_VECTOR = re.compile(r"\s*[\[({]([^\[\]]*)[\])}]\s*")
_CELLS_TO_JUDGE = 50  # a column is told to be nested by this many of its first filled cells
_LISTS = list | tuple | np.ndarray


def as_vector(cell: Any) -> Array | None:
    """Return a list or an array of numbers, or text such as "[0.1, 0.2]", as an array."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return cell
    if isinstance(cell, _LISTS):
        are_numbers = all(item is None or isinstance(item, Real) for item in cell)
        return np.array(cell, float) if are_numbers else None
    written = _WRITTEN_VECTOR.fullmatch(cell) if isinstance(cell, str) else None
    try:
        return np.array(written[1].replace(",", " ").split(), float) if written else None
    except ValueError:
        return None


def is_gap(cell: Any) -> bool:
    if isinstance(cell, _LISTS):
        return not len(cell)
    return cell.strip().lower() in (*GAPS, "[]") if isinstance(cell, str) else pd.isna(cell) is True


def first_cells(column: pd.Series) -> list[Any]:
    """Return the first cells that are no gaps, of a column of objects or text."""
    if column.dtype.kind not in "OU":
        return []
    found = []
    for cell in column:
        if not is_gap(cell):
            found.append(cell)
        if len(found) == _CELLS_TO_JUDGE:
            break
    return found


def holds_lists_of_numbers(column: pd.Series) -> bool:
    """Accountants write (2) for −2, so some written list must have several numbers."""
    cells = first_cells(column)
    if not cells or any(as_vector(cell) is None for cell in cells):
        return False
    return any(not isinstance(cell, str) or re.search(r"[\[{]|\d,? ", cell) for cell in cells)


def _holds_records(column: pd.Series) -> bool:
    return any(isinstance(cell, Mapping) for cell in first_cells(column))


def with_every_digit(frame: pd.DataFrame, records: list[Any]) -> pd.DataFrame:
    """Put back the long whole numbers of `records`, which pandas rounds if they are beside gaps."""
    for name, column in frame.items():
        if column.dtype.kind in "iuf" and column.hasnans and (column.abs() >= LARGEST_WHOLE).any():
            frame[name] = pd.Series([record.get(name) for record in records], dtype=object)
    return frame


def _inferred(column: pd.Series) -> pd.Series:
    """Give a column of objects its type, unless floats would then round its whole numbers."""
    typed = column.infer_objects()
    may_be_rounded = typed.dtype.kind == "f" and (typed.abs() >= LARGEST_WHOLE).any()
    return column if may_be_rounded else typed


def _field(column: pd.Series, key: Any) -> pd.Series:
    values = [cell.get(key) if isinstance(cell, Mapping) else None for cell in column]
    return _inferred(pd.Series(values, column.index, object))


def unnested(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace each column of records by a column for each field, such as "address.city"."""
    are_nested = [
        _can_hold_records(dtype) and _holds_records(frame.iloc[:, at])
        for at, dtype in enumerate(frame.dtypes)
    ]
    if not any(are_nested):
        return frame
    parts = []
    for (name, column), is_nested in zip(frame.items(), are_nested, strict=True):
        if not is_nested:
            parts.append(column.to_frame())
            continue
        keys = dict.fromkeys(key for cell in column if isinstance(cell, Mapping) for key in cell)
        fields = {f"{name}.{key}": _field(column, key) for key in keys}
        parts.append(unnested(pd.DataFrame(fields, column.index)))
    return pd.concat(parts, axis=1)


def _can_hold_records(dtype: Any) -> bool:
    return dtype.kind in "OV" and not isinstance(dtype, pd.StringDtype | pd.CategoricalDtype)


def repeat_of(name: str, number: int) -> str:
    """Name the second or a later one of a file's columns that share a name."""
    return f"{name} (repeat {number})"


def with_derived(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Add each of the `names` that the frame lacks, but holds in a nested or a spread-out form."""
    wanted = [name for name in names if name not in frame.columns]
    if not wanted:
        return frame
    flat = unnested(frame)
    found = {name: _derived(frame, flat, name) for name in wanted}
    added = {name: values for name, values in found.items() if values is not None}
    return pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1)


def _derived(frame: pd.DataFrame, flat: pd.DataFrame, name: str) -> Any:
    if name in flat.columns:
        return flat[name]
    if f"{name}[0]" in flat.columns:  # a Parquet file's list, read as a column for each position
        spread = [label for label in flat.columns if str(label).startswith(f"{name}[")]
        return list(flat[spread].to_numpy(float))
    position = _POSITION.fullmatch(name)
    if position and position[1] in flat.columns:
        at = int(position[2])
        vectors = map(as_vector, flat[position[1]])
        return [np.nan if each is None or len(each) <= at else each[at] for each in vectors]
    repeat = _REPEAT.fullmatch(name)
    if repeat and repeat[1] in frame.columns:  # an export has as many as its fullest row needs
        return [None] * len(frame)
    unnamed = _UNNAMED.fullmatch(name)
    if unnamed and 0 < int(unnamed[1]) <= frame.shape[1]:
        column = frame.iloc[:, int(unnamed[1]) - 1]
        if OPTION_MARK in str(column.name):  # a saved model may know it by its position
            return column
    root = name.partition(".")[0]
    if root in frame.columns and (_holds_records(frame[root]) or frame[root].isna().all()):
        return [None] * len(frame)  # none of these records has the field
    return None
