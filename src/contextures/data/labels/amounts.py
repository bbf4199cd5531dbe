"""The numbers in a target's cells, which may have units as those of any column may."""

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.units import CURRENCY, Amounts
from contextures.data.columns.base import is_numeric
from contextures.runtime.types import Array

# Some cells may be unreadable among more amounts than this. Among fewer, all are taken for names.
_MANY_AMOUNTS = 20


def label_numbers(text: pd.Series, counts: Array, decimal: str | None) -> tuple[Array, str | None]:
    """Return the number in each distinct text, or NaN; and their unit, or None if they are plain.

    The unit is the commonest one, and is "" for marks such as k or <.
    """
    plain = cells.parse_numbers(text, decimal)
    is_filled = ~cells.is_number_gap(text) & ~text.str.lower().isin(cells.GAPS).to_numpy(bool)
    has_digit = text.str.contains("[0-9]").to_numpy(bool)
    if not (has_digit & np.isnan(plain)).any() or 2 * has_digit.sum() <= is_filled.sum():
        return plain, None
    measured, unit = _in_one_unit(Amounts.of(text, decimal), counts * np.isnan(plain))
    numbers = np.where(np.isnan(plain), measured, plain)
    n_read, n_unread = np.isfinite(numbers).sum(), (np.isnan(numbers) & is_filled).sum()
    reads_more = n_read > np.isfinite(plain).sum()
    if reads_more and (not n_unread or n_read > max(_MANY_AMOUNTS, n_unread)):
        return numbers, unit
    return plain, None


def unit_of(column: pd.Series, decimal: str | None) -> str | None:
    """Return the unit in which a column of amounts is read, or else its one sign of money."""
    if is_numeric(column):
        return None
    codes, text = cells.distinct_text(column)
    _, unit = label_numbers(text, np.bincount(codes, minlength=len(text)), decimal)
    signs = text.astype(object).str.extract(f"({CURRENCY})")[0].dropna().unique()
    return unit or (signs[0] if len(signs) == 1 else None)


def _in_one_unit(amounts: Amounts, counts: Array) -> tuple[Array, str]:
    """`counts` leaves out the plain numbers, which take the unit of the others."""
    family, unit = amounts.best_scale(counts)
    units = amounts.units.dropna().unique()
    are_metres = amounts.text.str.endswith(" m").any() and set(units) <= {"", "m"}
    if are_metres or (len(units) == 1 and not unit):  # predict in the labels' own terms
        return amounts.numbers, max(units)
    needs_no_change = (amounts.units == unit).to_numpy(bool)  # converting would round them
    return np.where(needs_no_change, amounts.numbers, amounts.measured_in(family, unit)), unit
