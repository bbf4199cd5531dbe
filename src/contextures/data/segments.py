"""Cutting the rows into segments by one column, so that each segment can be counted."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import PLAIN, Conventions
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array

_EMPTY, _RARE = "(empty)", "(rare values)"
_MOST_SEGMENTS = 200
# The report names the segments. A value of fewer rows than these would name those rows.
_LEAST_ROWS = 3
# More numbers than these are amounts, and are cut into bands. Whole ones may be codes for longer.
_MOST_WHOLE_NUMBERS, _MOST_FRACTIONS = 50, 12
_BANDS = 4
# More dates than these are gathered into the shortest periods of which a chart can show all.
_MOST_DATES, _MOST_PERIODS = 50, 24
#: For each length of period, its code in pandas and how it is named by its first day.
_PERIODS = {
    "D": "{0:%Y-%m-%d}",
    "W": "week of {0:%Y-%m-%d}",
    "M": "{0:%Y-%m}",
    "Q": "{0.year} Q{0.quarter}",
    "Y": "{0.year}",
}


@dataclass(frozen=True)
class Segments:
    """Each row's place in `names`, the values of the column that is called `by`.

    If only some of the rows are at hand, `sizes` counts all the rows of each segment.
    """

    by: str
    names: list[str]
    codes: Array
    sizes: Array | None = None

    @classmethod
    def of(cls, by: str, column: pd.Series, conventions: Conventions = PLAIN) -> "Segments":
        codes, texts = cells.written_text(column)
        return cls.of_values(by, texts, np.bincount(codes), conventions).only(codes)

    @classmethod
    def of_values(
        cls, by: str, texts: pd.Series, sizes: Array, conventions: Conventions
    ) -> "Segments":
        """Return the segment of each of some `texts`, of which there are `sizes` rows.

        Spellings that differ only by case are one segment, under the commonest of them.
        """
        n_rows = int(sizes.sum())
        numbers = cells.parse_numbers(texts, conventions.decimal)
        is_gap = np.asarray(cells.is_number_gap(texts)) | (texts == "").to_numpy(bool)
        values = pd.DataFrame({"name": texts.to_numpy(object), "size": sizes})
        if (np.isfinite(numbers) | is_gap).all() and not is_gap.all():
            values["key"] = numbers = np.where(is_gap, np.inf, numbers)
            values.loc[is_gap, "name"] = ""
            if _are_amounts(numbers[~is_gap], sizes[~is_gap]):
                values = _in_bands(values)
        elif (days := _as_days(texts, is_gap, conventions)) is not None:
            values["key"] = np.where(is_gap, np.inf, days)
            values.loc[is_gap, "name"] = ""
            if len(np.unique(days[~is_gap])) > _MOST_DATES:
                values = _in_periods(values)
        else:
            values["key"] = cells.folded(texts).to_numpy(object)
        commonest = values.sort_values("size", ascending=False, kind="stable").groupby("key")
        segments = commonest.agg({"name": "first", "size": "sum"})
        is_rare = (segments["size"] < _LEAST_ROWS) & (segments["name"] != "")
        if 2 * segments["size"][is_rare].sum() > n_rows or (~is_rare).sum() > _MOST_SEGMENTS:
            raise InputError(
                f"{by!r} has {len(segments):,} different values in {n_rows:,} rows, so its "
                f"segments would be too small to count. Give {argument('by')} a column with few "
                "values, such as a region or a month."
            )
        named = segments["name"].mask(is_rare, _RARE).replace("", _EMPTY)
        names = sorted(named.unique(), key=(_RARE, _EMPTY).__contains__)
        return cls(by, names, pd.Index(names).get_indexer(named.loc[values["key"]]))

    def with_empty_rows(self, n_others: int) -> "Segments":
        """Count some more rows, which are not at hand and have no value."""
        names = list(dict.fromkeys([*self.names, _EMPTY]))
        sizes = np.bincount(self.codes, minlength=len(names))
        sizes[names.index(_EMPTY)] += n_others
        return replace(self, names=names, sizes=sizes)

    def only(self, rows: Array) -> "Segments":
        return replace(self, codes=self.codes[rows])


def _are_amounts(numbers: Array, sizes: Array) -> bool:
    """Whole numbers that count through the rows are IDs, and no amounts."""
    if not (numbers == numbers.round()).all():
        return len(np.unique(numbers)) > _MOST_FRACTIONS
    return len(np.unique(numbers)) > _MOST_WHOLE_NUMBERS and sizes.max() > 1


def _in_bands(values: pd.DataFrame) -> pd.DataFrame:
    """Give each value the key and the name of its band. The cuts are round, and so no cells."""
    known = values[np.isfinite(values["key"])].sort_values("key")
    least = known["key"].iloc[0]
    cuts = _quantiles(known, np.arange(1, _BANDS) / _BANDS)
    if cuts[-1] == least:  # most rows have the least value, such as 0
        cuts = _quantiles(known[known["key"] > least], np.array([0.5]))
    spread = np.ptp(cuts) or cuts[0] - least
    cuts = np.unique(cuts.round(1 - int(np.floor(np.log10(spread)))))
    texts = [np.format_float_positional(cut + 0.0, trim="-") for cut in cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(texts))
    names = np.array([f"under {texts[0]}", *between, f"{texts[-1]} or more", ""], object)
    bands = np.searchsorted([*cuts, np.inf], values["key"], side="right")
    return values.assign(key=bands, name=names[bands])


def _quantiles(values: pd.DataFrame, shares: Array) -> Array:
    """The `values` ascend, and each stands for `size` rows. Between two rows, take the higher."""
    ends = values["size"].to_numpy().cumsum()
    ranks = np.ceil(shares * (ends[-1] - 1))
    return values["key"].to_numpy()[np.searchsorted(ends, ranks, side="right")]


def _as_days(texts: pd.Series, is_gap: Array, conventions: Conventions) -> Array | None:
    """Return days since 1970, if all the `texts` but the gaps are dates that can be read."""
    if is_gap.all() or not cells.looks_like_dates(texts[~is_gap]).all():
        return None
    try:
        order = cells.date_order(texts, "", conventions.date_order)
    except InputError:  # as plain values they can be counted all the same
        return None
    days = cells.parse_dates(texts, order)
    return None if np.isnan(days[~is_gap]).any() else days


def _in_periods(values: pd.DataFrame) -> pd.DataFrame:
    """Give each date the key and the name of its day, week, month, quarter or year."""
    is_date = np.isfinite(values["key"])
    moments = pd.DatetimeIndex(np.floor(values["key"][is_date]).to_numpy(int).astype("M8[D]"))
    few_enough = (each for each in _PERIODS if moments.to_period(each).nunique() <= _MOST_PERIODS)
    length = next(few_enough, "Y")
    places, periods = moments.to_period(length).factorize(sort=True)
    names = np.array([_PERIODS[length].format(each.start_time) for each in periods], object)
    values = values.copy()
    values.loc[is_date, "key"] = places
    values.loc[is_date, "name"] = names[places]
    return values
