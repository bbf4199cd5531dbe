"""Deciding what kind each column is, and fitting it."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from contextures.prepare import cells
from contextures.prepare.columns import (
    Category,
    Column,
    Conventions,
    Date,
    Dropped,
    Number,
    category_keys,
    is_numeric,
    read_days,
    read_numbers,
)
from contextures.prepare.counted_text import fit_counted_text
from contextures.prepare.embedded import Vectors, holds_vectors
from contextures.prepare.ngrams import count_words
from contextures.prepare.table import Table
from contextures.runtime.errors import listing
from contextures.runtime.types import Array

#: A category gets a feature for at most this many values. Few labels could not use more.
MOST_LEVELS = 64
_MANY_VALUES = 2 * MOST_LEVELS
_ALL_LEVELS_KEPT = 12  # with no more values than this, even one that occurs once gets a feature
# A column is names, and no category, if its features would cover few rows and values seldom repeat.
_LEAST_COVERED_SHARE = 0.2
_LEAST_MEAN_REPEATS = 30
_MOST_LISTED_RARE_VALUES = 5000

_MOST_CELLS = 0.9  # the share of filled cells that decides a column's kind; the rest are typos
_PADDED_SHARE = 0.05  # of cells with a leading zero, from which the column holds codes
_WORDS_IN_A_TEXT = 3  # on average; fewer make a name or a label
_MARKED_GAP_SHARE = 0.01  # rarer gaps get no column of their own
_LEAST_ROWS_TO_SEE_A_COUNT = 30
_YEARS = (1500, 2200)  # consecutive numbers in this range are years, and no row count
_CYCLES = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}  # in days

_MEASURED = r"[<>≤≥~]?=? ?-?\d[\d.,]* ?[^\d\s]{0,6}"
_ID_NAME = re.compile(r"(?i:(^|[ _.-])(id|uuid)$|^(index|(unnamed: |column )\d+)$)|[a-z]I[dD]$")
_CODE_NAME = re.compile(r"(?i)post_? ?(al)?_? ?code|(^|[ _])(zip|plz)(_? ?code)?$")


def decide_column(table: Table, label: Hashable, scale: bool) -> Column:
    name = str(label)
    column = table.frame[label]
    conventions = table.conventions
    if name in table.embedded or holds_vectors(column):
        return Vectors.fit(name, column, table.embedded.get(name))
    if column.dtype.kind == "M":
        return _date(name, column, conventions)
    is_postcode = bool(_CODE_NAME.search(name))
    if is_numeric(column) and not is_postcode:
        return _number(name, read_numbers(column, conventions), scale, conventions.decimal)

    values = _Values(column)
    is_code = is_postcode or values.are_padded()
    numbers = cells.parse_numbers(values.text, conventions.decimal)
    if not (is_code or isinstance(column.dtype, pd.CategoricalDtype)):
        if values.mostly(~np.isnan(numbers)):
            return _number(name, read_numbers(column, conventions), scale, conventions.decimal)
        if values.mostly(cells.looks_like_dates(values.text)):
            return _date(name, column, conventions)
    if values.are_free_text():
        return fit_counted_text(name, values.text, alone=table.shape[1] == 1)
    category = _category(name, values, is_postcode)
    if isinstance(category, Dropped) and not is_code:
        return _marked_numbers(name, values, numbers) or category
    return category


class _Values:
    """A column's distinct cells as `text`, with their `counts`. `filled` counts no gaps."""

    def __init__(self, column: pd.Series) -> None:
        codes, self.text = cells.distinct_text(column)
        self.counts = np.bincount(codes, minlength=len(self.text))
        self.filled = self.counts * ~cells.is_number_gap(self.text)

    def mostly(self, holds: Array) -> bool:
        """Say whether something `holds` of most filled cells, given an entry for each value."""
        return bool(self.filled @ holds >= _MOST_CELLS * self.filled.sum() > 0)

    def are_padded(self) -> bool:
        """Say whether they are codes with leading zeros."""
        has_zero = self.text.str.fullmatch(r"0\d+").to_numpy(bool)
        one_length = self.text.str.len()[self.filled > 0].nunique() == 1
        often = self.filled @ has_zero > _PADDED_SHARE * self.filled.sum()
        return bool(has_zero.any() and (one_length or often))

    def are_free_text(self) -> bool:
        if len(self.text) <= min(_MANY_VALUES, self.counts.sum() / 2):
            return False
        n_words = self.filled @ count_words(self.text)
        return bool(n_words >= _WORDS_IN_A_TEXT * self.filled.sum() > 0)


def _marked_numbers(name: str, values: _Values, numbers: Array) -> Dropped | None:
    """Recognise numbers with units, which would otherwise be dropped as names without a word."""
    marked = values.text[np.isnan(numbers) & (values.filled > 0)]
    if not len(marked) or not values.mostly(values.text.str.fullmatch(_MEASURED).to_numpy(bool)):
        return None
    note = f"numbers with units or marks, such as {listing(marked, 2)}"
    return Dropped(name, note, remedy="make them plain numbers")


def _number(name: str, values: Array, scale: bool, decimal: str | None = None) -> Column:
    known = values[~np.isnan(values)]
    n_gaps = len(values) - len(known)
    marks_gaps = n_gaps >= max(2, _MARKED_GAP_SHARE * len(values))
    if not len(known):
        return Dropped(name, "empty")
    if known.min() == known.max() and not marks_gaps:
        return Dropped(name, "the same value in every row")
    if not n_gaps and (why := _why_it_only_names_rows(name, known)):
        return Dropped(name, why)
    size = max(np.abs(known).max(), 1e-300)  # squares of huge values would overflow
    spread = float((known / size).std() * size) or 1.0
    note = "standardised" if scale else "as it is"
    if n_gaps:
        note += f"; {n_gaps:,} gaps filled with the median"
    if marks_gaps:
        note += " and marked"
    fill = float(np.median(known))
    return Number(
        name, note, fill, float(known.mean()), spread if scale else None, marks_gaps, decimal
    )


def _why_it_only_names_rows(name: str, values: Array) -> str | None:
    if len(values) < _LEAST_ROWS_TO_SEE_A_COUNT or (values != np.round(values)).any():
        return None
    are_years = _YEARS[0] <= values[0] < values[-1] <= _YEARS[1]
    if (np.diff(values) == 1).all() and not are_years:
        return "counts the rows"
    if _ID_NAME.search(name) and len(np.unique(values)) > max(MOST_LEVELS, len(values) / 20):
        return "an identifier"
    return None


def _date(name: str, column: pd.Series, conventions: Conventions) -> Column:
    days, order = read_days(column, conventions.date_order)
    noon = _number("", days + 0.5, scale=True)  # the half keeps daily rows from passing as a count
    if not isinstance(noon, Number):
        return Dropped(name, noon.note)
    time = Number(name, "", noon.fill - 0.5, noon.centre - 0.5, noon.spread, noon.marks_gaps)
    span = np.nanmax(days) - np.nanmin(days)
    cycles = {
        label: period
        for label, period in _CYCLES.items()
        if span > period and np.nanmax(days % period) > np.nanmin(days % period)
    }
    return Date(name, ", ".join(["time", *cycles]), time, list(cycles.values()), order)


def _category(name: str, values: _Values, is_postcode: bool) -> Column:
    padded = values.are_padded()

    def sizes_by(prefix: int | None) -> pd.Series:
        keys = category_keys(values.text, prefix, padded).to_numpy(object)
        totals = pd.Series(values.counts).groupby(keys).sum()
        return totals.sort_values(ascending=False, kind="stable")

    prefix = None
    sizes = sizes_by(None)
    if len(sizes) == 1:
        return Dropped(name, "the same value in every row" if sizes.index[0] else "empty")
    if is_postcode and len(sizes) > _MANY_VALUES:  # its first characters name the region
        prefix = next((length for length in (3, 2) if len(sizes_by(length)) <= _MANY_VALUES), 1)
        sizes = sizes_by(prefix)
    kept = sizes if len(sizes) <= _ALL_LEVELS_KEPT else sizes[sizes > 1].iloc[:MOST_LEVELS]
    filled = sizes.drop("", errors="ignore")
    covers_few = kept.drop("", errors="ignore").sum() < _LEAST_COVERED_SHARE * filled.sum()
    if covers_few and filled.mean() < _LEAST_MEAN_REPEATS:
        return Dropped(name, f"an identifier or name: {len(sizes):,} values that seldom repeat")
    note = f"{len(sizes):,} categories"
    if prefix:
        note += f" by their first {prefix} characters"
    if len(kept) < len(sizes):
        note += f"; the {len(sizes) - len(kept):,} rarest share one bucket"
    rare = sorted(sizes.index[len(kept) :]) if len(sizes) <= _MOST_LISTED_RARE_VALUES else None
    return Category(name, note, sorted(kept.index), rare, prefix, padded)
