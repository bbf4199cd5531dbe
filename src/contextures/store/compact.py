"""Storing tall arrays in fewer bytes, and restoring every bit of them.

Rows are computed in float32 or float64, but most came from something narrower: float16, pixels,
categories or rounded numbers. So each column is stored as float16 if that loses nothing, or as its
distinct values and a code for each row, whichever is smaller.

The array `KEY` then becomes `KEY/like`, which has its type and width but no rows, and for each
column `KEY/NUMBER`, perhaps with `KEY/NUMBER/levels`.
"""

import numpy as np
import pandas as pd

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

# This many rows show whether a column is worth trying. Shorter arrays are left alone.
_TRIAL_ROWS = 2048
# Even 65,536 equally common values, the most that two bytes can tell apart, repeat more often.
_MOST_DISTINCT_SHARE = 0.995
_COLUMNS_AT_ONCE = 32  # few enough that turning them round stays in the cache
_LIKE = "/like"


def compacted(arrays: dict[str, Array]) -> dict[str, Array]:
    stored = {}
    for key, array in arrays.items():
        if not _may_shrink(array):
            stored[key] = array
            continue
        stored[key + _LIKE] = array[:0]
        for span in blocks(array.shape[1], _COLUMNS_AT_ONCE):
            columns = np.ascontiguousarray(array[:, span]).T.copy()
            for number, column in enumerate(columns, span.start):
                stored |= _smallest_form(f"{key}/{number}", column)
    return stored


def restored(stored: dict[str, Array]) -> dict[str, Array]:
    arrays = {key: array for key, array in stored.items() if "/" not in key}
    for key in [name.removesuffix(_LIKE) for name in stored if name.endswith(_LIKE)]:
        like = stored[key + _LIKE]
        array = np.empty((len(stored[f"{key}/0"]), like.shape[1]), like.dtype)
        for span in blocks(like.shape[1], _COLUMNS_AT_ONCE):
            names = [f"{key}/{number}" for number in range(span.start, span.stop)]
            array[:, span] = np.array([_column(stored, name) for name in names], like.dtype).T
        arrays[key] = array
    return arrays


def _column(stored: dict[str, Array], name: str) -> Array:
    levels = stored.get(f"{name}/levels")
    return stored[name] if levels is None else levels.take(stored[name])


def _may_shrink(array: Array) -> bool:
    is_tall = array.ndim == 2 and len(array) >= _TRIAL_ROWS
    return is_tall and array.dtype in (np.float32, np.float64) and bool(_repeats(array).any())


def _repeats(array: Array) -> Array:
    """Say for each column whether its first values repeat, as those of float16 do too."""
    ascending = np.sort(array[:_TRIAL_ROWS], axis=0)
    return (ascending[1:] != ascending[:-1]).mean(axis=0) < _MOST_DISTINCT_SHARE


def _smallest_form(name: str, column: Array) -> dict[str, Array]:
    forms = [{name: column}]
    if _repeats(column):
        bits = column.view(f"u{column.itemsize}")  # which tell −0 from 0, and equal a NaN's own
        with np.errstate(over="ignore", invalid="ignore"):
            halves = column.astype(np.float16)
        if np.array_equal(halves.astype(column.dtype).view(bits.dtype), bits):
            forms.append({name: halves})
        codes, levels = pd.factorize(bits)
        narrow = codes.astype(np.min_scalar_type(len(levels) - 1))
        forms.append({name: narrow, f"{name}/levels": levels.view(column.dtype)})
    return min(forms, key=lambda form: sum(part.nbytes for part in form.values()))
