"""Fitting and encoding many columns of numbers at once, so that a wide table is quick."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.base import (
    IDENTIFIER,
    ROW_COUNTER,
    Column,
    Dropped,
    Number,
    soft_clip,
)
from contextures.data.columns.categories import MOST_LEVELS
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_ID_NAME = re.compile(r"(?i:(^|[ _.-])(id|uuid)$|^(index|(unnamed: |column )\d+)$)|[a-z]I[dD]$")
_BLOCK_CELLS = 1 << 18  # stays near the cache's size
_MARKED_GAP_SHARE = 0.01  # rarer gaps get no column of their own
_LEAST_ROWS_TO_SEE_A_COUNT = 30
_YEARS = (1500, 2200)  # consecutive numbers in this range are years, and no row count
# An identifier has more distinct values than a category keeps, and than this share of the rows.
_DISTINCT_SHARE = 0.05
# Values that differ by less than this share of their size, like 0.1 + 0.2 and 0.3, are one value.
_ROUNDING = 16 * np.finfo(float).eps


def number_blocks(frame: pd.DataFrame, positions: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """Yield those of the columns at `positions` that NumPy holds as numbers and that are finite.

    Each block is their positions, and their values with a row for each column.
    """
    dtypes = frame.dtypes.tolist()
    chosen = np.array([at for at in positions if _is_plain(dtypes[at])], np.int64)
    for block in blocks(len(chosen), max(1, _BLOCK_CELLS // max(1, len(frame)))):
        values = np.ascontiguousarray(frame.iloc[:, chosen[block]].to_numpy(float).T)
        is_finite = ~np.isinf(values).any(axis=1)
        yield chosen[block][is_finite], values[is_finite]


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def fit_numbers(
    names: Sequence[str], values: Array, scale: bool, decimal: str | None, may_drop: bool = True
) -> list[Column]:
    """Fit a column to each row of `values`. Unless it `may_drop` them, identifiers are kept."""
    n_rows = values.shape[1]
    is_known = ~np.isnan(values)
    n_known = is_known.sum(axis=1)
    counts = np.maximum(n_known, 1)
    ordered = np.sort(values, axis=1)  # NaN comes last
    ranks = np.column_stack([0 * counts, (counts - 1) // 2, counts // 2, counts - 1])
    lowest, below, above, highest = np.take_along_axis(ordered, ranks, axis=1).T
    sizes = np.fmax(np.maximum(np.abs(lowest), np.abs(highest)), 1e-300)
    shrunk = np.where(is_known, values / sizes[:, None], 0)  # squares of huge values would overflow
    means = shrunk.sum(axis=1) / counts
    spreads = np.sqrt((((shrunk - means[:, None]) * is_known) ** 2).sum(axis=1) / counts) * sizes
    is_constant = highest / sizes - lowest / sizes <= _ROUNDING
    are_whole = (values == np.round(values)).all(axis=1)

    def column(at: int, name: str) -> Column:
        n_gaps = int(n_rows - n_known[at])
        marks_gaps = n_gaps >= max(2, _MARKED_GAP_SHARE * n_rows)
        if n_gaps == n_rows:
            return Dropped(name, "empty")
        if is_constant[at] and not marks_gaps:
            return Dropped(name, "the same value in every row")
        if may_drop and are_whole[at] and (why := _why_it_only_names_rows(name, values[at])):
            return Dropped(name, why)
        note = "standardised" if scale else "as it is"
        if n_gaps:
            note += f"; {n_gaps:,} gaps filled with the median"
        if marks_gaps:
            note += " and marked"
        fill = float(below[at] / 2 + above[at] / 2)
        spread = float(sizes[at] if is_constant[at] else spreads[at])
        spread = spread if spread > 1e-300 else 1.0
        centre = float(means[at] * sizes[at])
        return Number(name, note, fill, centre, spread if scale else None, marks_gaps, decimal)

    return [column(at, name) for at, name in enumerate(names)]


def _why_it_only_names_rows(name: str, whole: Array) -> str | None:
    if len(whole) < _LEAST_ROWS_TO_SEE_A_COUNT:
        return None
    are_years = _YEARS[0] <= whole[0] < whole[-1] <= _YEARS[1]
    if whole[1] == whole[0] + 1 and (np.diff(whole) == 1).all() and not are_years:
        return ROW_COUNTER
    many = max(MOST_LEVELS, _DISTINCT_SHARE * len(whole))
    return IDENTIFIER if _ID_NAME.search(name) and len(np.unique(whole)) > many else None


def encode_complete(columns: Sequence[Number], values: Array) -> Array:
    """Return the features of columns without gaps, given a row of `values` for each."""
    is_scaled = np.array([column.spread is not None for column in columns], bool)[:, None]
    centres = np.array([column.centre for column in columns])[:, None]
    spreads = np.array([column.spread or 1.0 for column in columns])[:, None]
    return np.where(is_scaled, soft_clip((values - centres) / spreads), values).T
