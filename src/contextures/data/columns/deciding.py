"""Deciding what kind each column is, and fitting it."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from contextures.data.cells import cells, nested, times
from contextures.data.cells.units import CURRENCY, MEASURED, Amounts
from contextures.data.columns.base import (
    Amount,
    Column,
    Conventions,
    Date,
    Dropped,
    Number,
    WrongKind,
    is_numeric,
    read_amounts,
    read_days,
    read_numbers,
)
from contextures.data.columns.categories import Values, fit_category
from contextures.data.columns.counted_text import fit_counted_text
from contextures.data.columns.embedded import Vectors, holds_vectors
from contextures.data.columns.numbers import fit_numbers, number_blocks
from contextures.data.columns.table import Table
from contextures.runtime.advice import (
    also,
    in_lines,
    rerun,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.types import Array

_CYCLES = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}  # in days
_CYCLES_OF_FORM = {"date": list(_CYCLES), "period": ["season"], "clock": ["hour"]}
_CODE_NAME = re.compile(r"(?i)post_? ?(al)?_? ?code|(^|[ _])(zip|plz)(_? ?code)?$")
_CLOCK_NAME = re.compile(r"(?i)^(time|hour|clock|(uhr)?zeit)$")
_STARTS_AS_NUMBER = rf"[<>≤≥~= +-]*{CURRENCY}?[ -]*\d"
_STARTS_AS_AMOUNT = rf"(?:{_STARTS_AS_NUMBER}|P[T\d])"  # pandas 2.2 would anchor only the first
# What identifiers look like: words without digits, one run of letters and digits with dashes
# such as INV-0042, or an address or a path. Other unique values may hold something of use.
_IDENTIFIER = r"\D*|#?[\w-]+|\S*@\S+|.*[A-Za-z].*[/\\].*|.*\.[A-Za-z]\w{1,4}|[^\d{\[]+[ #]\d+"
_STARTS_AS_CLOCK = r"(?i)\d{1,2}(?:[:.h]\d\d(?:[:. apz+-]|$)| ?[ap]\.?m)"
_FEWEST_AMOUNTS = 3  # two values, such as 2D and 3D, lose nothing as categories
# So many fixed phrases, such as "Varies with device", may stand for gaps among amounts.
_MOST_GAP_PHRASES = 2
_MANY_AMOUNTS = 20


def decide_columns(table: Table, scale: bool) -> list[Column]:
    """Fit every column. Those that are plain numbers are fitted together."""
    names = [str(label) for label in table.frame.columns]
    special = {*table.kinds, *table.embedded, *table.left_out}
    usual = [at for at, name in enumerate(names) if name not in special and not _is_postcode(name)]
    decided: dict[int, Column] = {}
    for positions, values in number_blocks(table.frame, usual):
        block_names = [names[at] for at in positions]
        columns = fit_numbers(block_names, values, scale, table.conventions.decimal)
        decided.update(zip(positions.tolist(), columns, strict=True))
    labels = enumerate(table.frame.columns)
    return [decided.get(at) or decide_column(table, label, scale) for at, label in labels]


def decide_column(table: Table, label: Hashable, scale: bool) -> Column:
    name = str(label)
    column = table.frame[label]
    conventions = table.conventions
    if name in table.left_out:
        return Dropped(name, table.left_out[name])
    if name in table.embedded:
        return Vectors.fit(name, column, table.embedded[name])
    if name in table.kinds:
        return _as_told(table.kinds[name], name, column, table, scale)
    if holds_vectors(column) or nested.holds_lists_of_numbers(column):
        return _vectors(name, column)
    if column.dtype.kind == "M":
        return _date(name, column, conventions, "date")
    if isinstance(column.dtype, pd.PeriodDtype):
        return _date(name, column, conventions, _form_of_periods(column))
    is_postcode = _is_postcode(name)
    if is_numeric(column) and not is_postcode:
        return _number(name, read_numbers(column, conventions), scale, conventions.decimal)

    values = Values(column)
    is_code = is_postcode or values.are_padded()
    may_be_ordered = not (is_code or isinstance(column.dtype, pd.CategoricalDtype))
    if may_be_ordered and (ordered := _ordered(name, column, values, conventions, scale)):
        return ordered
    if values.are_free_text():
        return fit_counted_text(name, values.text, alone=table.shape[1] == 1)
    category = fit_category(name, values, is_postcode)
    category = _with_doubts(category, values) if may_be_ordered else category
    if not isinstance(category, Dropped):
        return category
    if not category.remedy and values.are_words_with_codes():
        return fit_counted_text(name, values.text, alone=table.shape[1] == 1)
    return _with_remedy(category, values)


def holds_free_text(name: str, column: pd.Series, conventions: Conventions) -> bool:
    """Say whether a column of strings would be fitted as free text, without fitting it."""
    values = Values(column)
    if not values.are_free_text() or nested.holds_lists_of_numbers(column):
        return False
    with holding():  # the notices come when the whole column is fitted
        try:
            return _ordered(name, column, values, conventions, scale=False) is None
        except InputError:  # such as dates whose order the whole column may settle
            return False


def _is_postcode(name: str) -> bool:
    return bool(_CODE_NAME.search(name))


def _as_told(kind: str, name: str, column: pd.Series, table: Table, scale: bool) -> Column:
    """Fit the column as the `kind` that the user named."""
    if kind == "dropped":
        return Dropped(name, "as asked")
    values = Values(column)
    if kind == "text":
        return fit_counted_text(name, values.text, alone=table.shape[1] == 1)
    if kind in ("category", "code"):
        return fit_category(name, values, is_postcode=False, keeps_case=kind == "code")
    conventions = table.conventions
    try:
        if kind == "vectors" and nested.holds_lists_of_numbers(column):
            return Vectors.fit(name, column, None)
        if kind == "date":
            return _date(name, column, conventions, _form_of_time(name, values) or "date")
        if kind == "number":
            if amount := _amount(name, column, values, conventions, scale, is_told=True):
                return amount
            numbers = read_numbers(column, conventions)
            return _number(name, numbers, scale, conventions.decimal, may_drop=False)
    except WrongKind:
        pass
    raise InputError(f"Column {name!r} cannot be read as {kind}. {values.quoted()}")


def _ordered(
    name: str, column: pd.Series, values: Values, conventions: Conventions, scale: bool
) -> Column | None:
    """Fit text that spells numbers, times or amounts. Return None for any other."""
    is_number = ~np.isnan(cells.parse_numbers(values.text, conventions.decimal))
    n_numbers = int(values.filled @ is_number)
    if not values.mostly(is_number) and (form := _form_of_time(name, values)):
        return _date(name, column, conventions, form)
    if n_numbers < values.filled.sum():
        amount = _amount(name, column, values, conventions, scale, n_numbers=n_numbers)
        if amount:
            return amount
    if values.mostly(is_number):
        return _number(name, read_numbers(column, conventions), scale, conventions.decimal)
    return None


def _number(
    name: str, values: Array, scale: bool, decimal: str | None = None, may_drop: bool = True
) -> Column:
    return fit_numbers([name], values[None], scale, decimal, may_drop)[0]


def _amount(
    name: str,
    column: pd.Series,
    values: Values,
    conventions: Conventions,
    scale: bool,
    is_told: bool = False,
    n_numbers: int = 0,
) -> Column | None:
    """Fit numbers with units, if those read more cells than the `n_numbers` plain ones."""
    n_filled = values.filled.sum()
    could_be = values.text.str.match(_STARTS_AS_AMOUNT).to_numpy(bool)
    if is_numeric(column) or 2 * (values.filled @ could_be) <= n_filled:
        return None
    amounts = Amounts.of(values.text, conventions.decimal)
    family, unit = amounts.best_scale(values.filled)
    is_read = ~np.isnan(amounts.measured_in(family, unit))
    if values.filled @ is_read <= n_numbers:
        return None
    is_unread = ~is_read & (values.filled > 0)
    rest_are_phrases = is_unread.sum() <= _MOST_GAP_PHRASES and not (is_unread & could_be).any()
    is_plain = values.mostly(is_read) or (rest_are_phrases and is_read.sum() > _MANY_AMOUNTS)
    if not is_told and not (is_plain and is_read.sum() >= _FEWEST_AMOUNTS):
        return None
    numbers = read_amounts(column, conventions, family, unit)
    number = _number(name, numbers, scale, conventions.decimal, may_drop=not is_told)
    if not isinstance(number, Number):
        return number
    return Amount(name, f"{_form_of_amounts(family, unit)}; {number.note}", number, family, unit)


def _form_of_amounts(family: str, unit: str) -> str:
    if not unit:
        return "numbers with marks such as k, M, + or <"
    # A unit of no known family may be any word of the cells, which a note must not quote.
    return f"amounts in {unit}" if family else "amounts in one unit"


def _with_doubts(category: Column, values: Values) -> Column:
    """Warn of values that seem to have an order, which a category does not keep."""
    is_measured = values.text.astype(object).str.match(MEASURED).to_numpy(bool)
    starts_as_number = values.text.str.match(_STARTS_AS_NUMBER).to_numpy(bool)
    are_amounts = 2 * (values.filled @ starts_as_number) >= values.filled.sum()
    if is_measured.sum() <= _MANY_AMOUNTS or not are_amounts:
        return category
    as_they_are = rerun("Or, if they are categories", columns=also({category.name: "category"}))
    remedy = in_lines("write them in one unit.", as_they_are)
    held = "numbers mixed with words or unlike units"
    if isinstance(category, Dropped):
        return Dropped(category.name, held, remedy, values.quoted())
    text = f"{category.name!r} was read as categories, without an order. It holds {held}; {remedy}"
    notify(Code.COLUMN_IN_DOUBT, text, category.name, quoting=values.quoted())
    return category


def _with_remedy(dropped: Dropped, values: Values) -> Dropped:
    """Have the user warned, unless the values that were left out are plainly identifiers."""
    if dropped.remedy or np.count_nonzero(values.filled) < 2:
        return dropped
    is_identifier = values.text.astype(object).str.fullmatch(_IDENTIFIER).to_numpy(bool)
    if values.mostly(is_identifier) and not _CLOCK_NAME.search(dropped.name):
        return dropped
    remedy = "if they are no identifiers, write them as numbers or times, a column for each part."
    return Dropped(dropped.name, "values that seldom repeat", remedy, values.quoted())


def _vectors(name: str, column: pd.Series) -> Column:
    try:
        return Vectors.fit(name, column, None)
    except InputError:
        held = "lists that are not all of numbers and of one length"
        return Dropped(name, held, remedy="pad them, or sum each up in a few columns")


def _form_of_time(name: str, values: Values) -> str | None:
    """Return "date", "clock" or "period", if most cells are one of those."""
    if not values.mostly(values.text.str.contains(r"\d").to_numpy(bool)):
        return None
    are_dates = values.mostly(cells.looks_like_dates(values.text))
    could_be_clock = values.text.str.match(_STARTS_AS_CLOCK).to_numpy(bool)
    if values.mostly(could_be_clock):
        is_clock = ~np.isnan(times.parse_clocks(values.text))
        # One 26:10 makes the others durations too.
        if values.mostly(is_clock) and not (could_be_clock & ~is_clock).any():
            # 10.11.12 may be a date, but no date has a month or a day of 00 or over 31.
            is_no_date = values.text.str.contains(r"^00|^..\.(?:00|3[2-9]|[45])").any()
            if not are_dates or is_no_date or _CLOCK_NAME.match(name):
                return "clock"
    if are_dates:
        return "date"
    has_year = values.text.str.contains(r"\d{4}|^[A-Za-z]+-\d\d$").to_numpy(bool)
    is_period = values.mostly(has_year) and values.mostly(
        ~np.isnan(times.parse_periods(values.text))
    )
    return "period" if is_period else None


def _form_of_periods(column: pd.Series) -> str:
    """Periods of a day or less are written as dates, and have weekdays and hours."""
    return "date" if cells.looks_like_dates(Values(column).text).any() else "period"


def _date(name: str, column: pd.Series, conventions: Conventions, form: str) -> Column:
    days, order = read_days(column, conventions.date_order, form)
    time = _number(name, days, scale=True, may_drop=False)
    if not isinstance(time, Number):
        return time
    span = np.nanmax(days) - np.nanmin(days)
    periods = {label: _CYCLES[label] for label in _CYCLES_OF_FORM[form]}
    cycles = {
        label: period
        for label, period in periods.items()
        if form == "clock" or (span > period and np.ptp(days[~np.isnan(days)] % period) > 0)
    }
    note = ", ".join(["time of day" if form == "clock" else "time", *cycles])
    zoned = times.has_zone(column) if form == "date" else None
    return Date(name, note, replace(time, note=""), list(cycles.values()), order, form, zoned)
