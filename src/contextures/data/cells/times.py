"""Times of day, and periods such as months, as people write them."""

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.runtime.types import Array

_CLOCK = (
    r"(?i)^(?P<hour>\d{1,2})"
    r"(?:[:.h](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r"(?:z|[+-]\d\d:\d\d)?$"  # the time on the local clock counts, so its zone is passed over
)
_YEAR = r"((?:1[6-9]|2[01])\d\d)"
_QUARTERS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct"}
# Each spelling of a period, and the date on which it starts, in a form that pandas reads.
_PERIODS = {
    rf"{_YEAR}[-/m](0?[1-9]|1[0-2])": r"\1-\2-01",
    rf"(0?[1-9]|1[0-2])[-/]{_YEAR}": r"\2-\1-01",
    rf"{cells.MONTH}\.?[ -]{_YEAR}": r"1 \1 \2",
    rf"{cells.MONTH}-([0-4]\d)": r"1 \1 20\2",  # as Excel shows a month
    rf"{cells.MONTH}-([5-9]\d)": r"1 \1 19\2",
    rf"{_YEAR}[ -]{cells.MONTH}": r"1 \2 \1",
    **{rf"{_YEAR}[ -]?{name}": rf"1 {month} \1" for name, month in _QUARTERS.items()},
    **{rf"{name}[ -]{_YEAR}": rf"1 {month} \1" for name, month in _QUARTERS.items()},
    r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d": r"\1",  # a week of pandas
}
_ISO_WEEK = rf"{_YEAR}-?w(\d\d)"
_ZONED = r"(?i).*\d:\d\d(:\d\d(\.\d+)?)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)"
_SECONDS_IN_A_DAY = 86_400


def parse_clocks(text: pd.Series) -> Array:
    """Return the share of the day that has passed, and NaN where a cell is no time of day."""
    parts = text.astype(object).str.extract(_CLOCK)
    hour, minute, second = parts[["hour", "minute", "second"]].to_numpy(float).T
    has_half = parts["half"].notna().to_numpy()
    is_afternoon = parts["half"].isin(["p", "P"]).to_numpy()
    hour = np.where(has_half & (hour <= 12), hour % 12 + 12 * is_afternoon, hour)
    days = (3600 * hour + 60 * np.nan_to_num(minute) + np.nan_to_num(second)) / _SECONDS_IN_A_DAY
    is_fraction = text.str.fullmatch(r"\d+\.\d+").to_numpy(bool)
    return np.where((days <= 1) & ~is_fraction, days, np.nan)


def parse_periods(text: pd.Series) -> Array:
    """Return the day since 1970 on which each month, quarter or week starts, or NaN.

    A spreadsheet turns 2005-03 into 2005-03-01, so that is read too.
    """
    lower = text.str.lower()
    days = cells.to_days(pd.to_datetime(text, format="%Y-%m-%d", errors="coerce"))
    for pattern, start in _PERIODS.items():
        fits = lower.str.fullmatch(pattern).to_numpy(bool)
        starts = lower[fits].str.replace(pattern + "$", start, regex=True)
        days[fits] = cells.to_days(pd.to_datetime(starts, format="mixed", errors="coerce"))
    fits = lower.str.fullmatch(_ISO_WEEK).to_numpy(bool)
    mondays = lower[fits].str.replace(_ISO_WEEK, r"\1 \2 1", regex=True)
    days[fits] = cells.to_days(pd.to_datetime(mondays, format="%G %V %u", errors="coerce"))
    return days


def has_zone(column: pd.Series) -> bool:
    """Say whether a column of dates names its time zone."""
    if column.dtype.kind == "M":
        return column.dt.tz is not None
    return bool(cells.distinct_text(column)[1].str.fullmatch(_ZONED).any())
