"""Turning cells of one kind of file into those of another, without a change in what they say."""

import json
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from contextures.data.cells.cells import cell_text

#: A spreadsheet keeps this many digits of a number, and a float hardly more.
EXACT_DIGITS = 15
_ARROW_ERRORS = (pyarrow.ArrowException, OverflowError, TypeError, ValueError)


def python_cells(column: pd.Series) -> list[Any]:
    """Return the cells as Python's objects, with None for a gap."""
    if column.dtype.kind == "f" and column.dtype.itemsize < np.float64().itemsize:
        narrow = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
        column = pd.Series(narrow.astype(str).astype(float))  # 0.1, and not 0.10000000149
    is_arrow = isinstance(column.dtype, pd.ArrowDtype)
    values = pyarrow.array(column).to_pylist() if is_arrow else column.tolist()
    return [None if _is_gap(value) else value for value in values]


def _is_gap(cell: Any) -> bool:
    return cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and np.isnan(cell))


def written(cell: Any) -> str:
    """Return a cell as text. Lists and records become JSON."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=written)
    return cell.hex() if isinstance(cell, bytes) else cell_text(cell)


def plain_numbers(texts: Sequence[str | None], decimal: str | None) -> list[Any] | None:
    """Return a column of text as numbers, or None if that would lose anything, as with 007."""
    mark = decimal or "."
    plain = re.compile(rf"-?(0|[1-9][0-9]*)([{mark}][0-9]+)?")
    numbers: dict[str | None, Any] = {}
    for text in filter(None, set(texts)):
        if not plain.fullmatch(text):
            return None
        number = float(text.replace(mark, "."))
        is_long = sum(map(str.isdigit, text)) > EXACT_DIGITS
        if is_long and repr(number) != text.replace(mark, "."):
            return None
        numbers[text] = number if mark in text else int(text)
    return [numbers.get(text) for text in texts] if numbers else None


def arrow_column(values: list[Any], kind: Any = None) -> Any:
    """Return an Arrow array of this `kind`, or else of any that holds the values, or of text."""
    types = set(map(type, values)) - {type(None)}
    if {date, datetime} <= types:  # a workbook's midnights are dates, and Arrow would cut the rest
        values = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in values]
    mixes_truth = bool in types and len(types) > 1  # Arrow would make 1.0 of True
    for attempt in () if mixes_truth else (kind, None):
        try:
            array = pyarrow.array(values, attempt)
        except _ARROW_ERRORS:
            continue
        is_cut = pyarrow.types.is_integer(array.type) and array.to_pylist() != values
        if not is_cut and "struct<>" not in str(array.type):  # Parquet has no empty records
            return array
    return pyarrow.array([None if cell is None else written(cell) for cell in values], "string")


def arrow_type(column: pd.Series) -> Any:
    """Return the type of a Parquet file's column, or of the values in its dictionary."""
    kind = getattr(column.dtype, "pyarrow_dtype", None)
    return kind.value_type if kind is not None and pyarrow.types.is_dictionary(kind) else kind


def is_text_type(kind: Any) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())
