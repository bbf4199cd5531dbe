"""Finding rows by the cells that a sheet shows of them, whatever a spreadsheet made of those.

A cell's *look* is what a spreadsheet keeps of it: six digits of a fraction, the day and the minute
of a time, and the letters of a text. This serves lines that have no key, and data that has itself
been through a spreadsheet.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells, times
from contextures.data.columns.table import Table, find_column
from contextures.data.joining.digests import (
    exact_numbers,
    mixed,
    number_digests,
    text_digests,
    written_numbers,
)
from contextures.data.joining.matching import rows_with
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array

_MOST = 0.5  # the share that is more than all the others
_KEPT_DIGITS = 6
_LONGEST_WHOLE = 1e11  # from here on, Excel writes a whole number with an exponent
_TIE_BREAK = 1e-6  # so that a 5 rounds up, whichever program wrote it
_COMPARED_CHARACTERS = 1000
_LONGEST_TIME = 40  # characters
_MINUTES_IN_A_DAY = 1440
# Where a point groups thousands, a spreadsheet reads 0.784 as 784.
_THOUSAND = 1000
_MOST_SHOWN_DECIMALS = 6


@dataclass(frozen=True)
class Lookalikes:
    """For each line, the `rows` that look as it does, or None if it shows nothing to compare.

    If columns were `left_out` because they are gone or were rewritten, the rest say less.
    They still say enough if they `tell_apart` all the data's rows.
    """

    rows: list[Array | None]
    left_out: list[str]
    tell_apart: bool


def find_lookalikes(shown: Table, data: Table, may_leave_out: bool) -> Lookalikes:
    """Compare the columns of a sheet that are `shown` with the data's of the same names."""
    of_lines = np.zeros(len(shown), np.uint64)
    of_rows = np.zeros(len(data), np.uint64)
    shows_some = np.zeros(len(shown), bool)
    left_out = []
    for name, written in shown.frame.items():
        is_filled = (written != "").to_numpy(bool)
        label = find_column(data.frame, str(name))
        if not is_filled.any() or (label is not None and counts_rows(data.frame[label])):
            continue
        if label is None:
            left_out.append(str(name))
            continue
        actual = data.frame[label]
        line_looks, row_looks = _comparable(written, actual, shown, data)
        if may_leave_out and _was_rewritten(written[is_filled], line_looks[is_filled], row_looks):
            left_out.append(str(name))
            continue
        of_lines = mixed(of_lines) + line_looks
        of_rows = mixed(of_rows) + row_looks
        shows_some |= is_filled
    found = rows_with(of_lines, of_rows)
    rows = [each if shows else None for each, shows in zip(found, shows_some, strict=True)]
    return Lookalikes(rows, left_out, tell_apart=pd.Index(of_rows).is_unique)


def resemble(shown: Table, data: Table) -> bool | None:
    """Say whether some lines are plainly about as many rows, each about its own.

    They are if most cells agree, or those of a column that tells them apart. Without a column in
    common, return None.
    """
    shares = []
    for name, written in shown.frame.items():
        label = find_column(data.frame, str(name))
        if label is not None and (written != "").any():
            of_lines, of_rows = _comparable(written, data.frame[label], shown, data)
            shares.append(np.mean(of_lines == of_rows))
            is_telling = 2 * len(set(of_lines)) > len(of_lines) and not counts_rows(
                data.frame[label]
            )
            if is_telling and shares[-1] > _MOST:
                return True
    return bool(np.mean(shares) > _MOST) if shares else None


def row_looks(data: Table, labels: Iterable[Any]) -> Array:
    """Return a digest of each row's looks in some columns."""
    total = np.zeros(len(data), np.uint64)
    for label in labels:
        if not counts_rows(data.frame[label]):
            total = mixed(total) + cell_looks(data.frame[label], data.conventions.decimal)
    return total


def cell_looks(column: pd.Series, decimal: str | None) -> Array:
    """Return a digest of each cell's look."""
    numbers = exact_numbers(column)
    if numbers is not None:
        return _number_looks(numbers)
    codes, text = cells.distinct_text(column)
    text = cells.folded(text.str.slice(0, _COMPARED_CHARACTERS)).astype("string[pyarrow]")
    stop_if_late()
    numbers = written_numbers(text.replace({"false": "0", "true": "1"}), decimal)
    looks = _number_looks(numbers)
    is_word = np.isnan(numbers)
    looks[is_word] = text_digests(_word_looks(text[is_word]))
    return looks[codes]


def counts_rows(column: pd.Series) -> bool:
    """Say whether it holds each of a run of whole numbers once. Programs number such anew."""
    numbers = exact_numbers(column)
    if numbers is None:
        if not column.iloc[:1].astype(str).str.fullmatch("[0-9]+").all():
            return False
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return bool(np.nanmin(numbers, initial=2) in (0, 1) and (np.diff(np.sort(numbers)) == 1).all())


def _number_looks(numbers: Array) -> Array:
    with np.errstate(all="ignore"):
        unit = 10.0 ** (np.floor(np.log10(np.abs(numbers))) - _KEPT_DIGITS + 1)
        rounded = np.sign(numbers) * np.round(np.abs(numbers) / unit + _TIE_BREAK) * unit
    is_kept_whole = (numbers == np.round(numbers)) & (np.abs(numbers) < _LONGEST_WHOLE)
    return number_digests(np.where(is_kept_whole | np.isinf(numbers), numbers, rounded))


def _word_looks(text: pd.Series) -> pd.Series:
    """Where a text has plain letters, only those count, since an encoding may garble the rest."""
    plain = text.str.replace("[^a-z0-9]", "", regex=True)
    looks = plain.where(plain.str.contains("[a-z]"), text).astype(object)
    could_be_time = (text.str.len() <= _LONGEST_TIME) & text.str.contains("[0-9]")
    looks.update(_time_looks(text[could_be_time]))
    return looks


def _time_looks(text: pd.Series) -> pd.Series:
    """Locales order the day and the month differently, so their order does not count."""
    days = cells.parse_dates(text, "dmy")
    is_unread = np.isnan(days)
    days[is_unread] = cells.parse_dates(text[is_unread], "mdy")
    is_unread = np.isnan(days)
    days[is_unread] = times.parse_clocks(text[is_unread])
    is_time = ~np.isnan(days)
    minutes = np.floor(days[is_time] * _MINUTES_IN_A_DAY + _TIE_BREAK).astype("datetime64[m]")
    looks = [(at.year, *sorted((at.month, at.day)), at.hour, at.minute) for at in minutes.tolist()]
    return pd.Series(map(str, looks), text.index[is_time], object)


def _comparable(
    written: pd.Series, actual: pd.Series, shown: Table, data: Table
) -> tuple[Array, Array]:
    """Return the looks of a sheet's column and of the data's, allowing for respelt numbers."""
    line_looks = cell_looks(written, shown.conventions.decimal)
    row_looks = cell_looks(actual, data.conventions.decimal)
    numbers = written_numbers(written, shown.conventions.decimal)
    for respelt in (numbers / _THOUSAND, numbers * _THOUSAND):
        other_looks = _number_looks(respelt)
        is_respelt = ~np.isin(line_looks, row_looks) & np.isin(other_looks, row_looks)
        line_looks = np.where(is_respelt & ~np.isnan(numbers), other_looks, line_looks)
    values = exact_numbers(actual)
    if values is None or np.isin(line_looks, row_looks).mean() > _MOST:
        return line_looks, row_looks
    for decimals in range(1, _MOST_SHOWN_DECIMALS):  # a spreadsheet saves what its format shows
        if np.array_equal(numbers.round(decimals), numbers, equal_nan=True):
            return _number_looks(numbers), _number_looks(values.round(decimals))
    return line_looks, row_looks


def _was_rewritten(written: pd.Series, line_looks: Array, row_looks: Array) -> bool:
    """Say whether most cells occur nowhere in the data, or some number has become a date."""
    is_absent = ~np.isin(line_looks, row_looks)
    is_number = ~np.isnan(written_numbers(written, None))
    return bool(is_absent.mean() > _MOST or (is_number.any() and (is_absent & ~is_number).any()))
