"""What can be said of each kind of column: the conditions that a name may put on it."""

import calendar
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import (
    Amount,
    Category,
    Column,
    Conventions,
    Date,
    Number,
    category_keys,
    read_amounts,
    read_days,
    read_numbers,
)
from contextures.exploring.naming.members import Members
from contextures.exploring.naming.phrases import Phrases
from contextures.exploring.naming.scales import DATES, TIMES_OF_DAY, NumberScale, Scale, Threshold
from contextures.runtime.types import Array

# A condition's fit is between 0 and 1. These are taken off it, so that the plainer one wins.
_COST_OF_A_DIGIT = 0.006
_COST_OF_A_SECOND_BOUND = 0.03
_COST_OF_ANOTHER_VALUE = 0.03
_COST_OF_A_DENIAL = 0.02

_LEAST_SHARE_KEPT = 0.8  # of a group, or the name would not be true of it
_MOST_THRESHOLDS = 60  # common values may double these, and a bin's number must fit in a byte
_MOST_VALUES = 3
_LONGEST_VALUE = 40  # characters
_PHRASES_TO_TRY = 5
_WEEK, _YEAR = 7, 365
_WEEKDAY_OF_DAY_0 = calendar.THURSDAY
_EMPTY = "empty"


@dataclass(frozen=True, eq=False)
class Condition:
    """`cost` is what it lacks in plainness, and `fit` is that of `WeighedRows`, less the cost."""

    text: str
    is_true: Array
    fit: float
    cost: float


@dataclass(frozen=True, eq=False)
class WeighedRows:
    """The `rows` that meet a name's other conditions, with their weights in and outside a group."""

    members: Members
    rows: Array
    own: Array
    others: Array
    size: float

    @classmethod
    def of(cls, members: Members, is_left: Array) -> "WeighedRows":
        rows = np.flatnonzero(is_left)
        own = members.own_weights
        return cls(members, rows, own[rows], members.other_weights[rows], own.sum())

    def by(self, codes: Array, n_codes: int) -> tuple[Array, Array]:
        """Add up both weights for each code."""
        codes = codes[self.rows].astype(np.intp)
        return np.bincount(codes, self.own, n_codes), np.bincount(codes, self.others, n_codes)

    def fit(self, own: Array, others: Array) -> Array:
        """Return the F1 score of conditions that keep these weights, or 0 if they keep too few."""
        keeps_group = own >= _LEAST_SHARE_KEPT * self.size
        return np.where(keeps_group, 2 * own / (self.size + own + others), 0)


class Facet(ABC):
    """One thing to say of a column."""

    @abstractmethod
    def best(self, tally: WeighedRows) -> Condition:
        """Return the condition that best keeps the group, and leaves out other rows."""


class Ordered(Facet):
    """Numbers or times, which lie over a threshold, under one, or between two."""

    def __init__(self, name: str, values: Array, scale: Scale) -> None:
        self._name, self._scale, self._values = name, scale, values
        thresholds = _thresholds(values[~np.isnan(values)], scale)
        self._edges = [None, *thresholds, None]
        self._n_bins = len(thresholds) + 1
        bins = np.searchsorted([each.value for each in thresholds], values)
        self._codes = np.where(np.isnan(values), self._n_bins, bins).astype(np.uint8)
        in_bins = pd.Series(values).groupby(self._codes)
        self._sole_values = in_bins.min()[in_bins.min() == in_bins.max()].to_dict()
        self._starts, self._ends = np.triu_indices(len(self._edges), 1)
        digits = np.array([each.digits if each else 0 for each in self._edges])
        has_two_bounds = (self._starts > 0) & (self._ends < self._n_bins)
        self._costs = _COST_OF_A_DIGIT * (digits[self._starts] + digits[self._ends])
        self._costs += _COST_OF_A_SECOND_BOUND * has_two_bounds

    def best(self, tally: WeighedRows) -> Condition:
        own, others = tally.by(self._codes, self._n_bins + 1)
        fits = tally.fit(self._in_ranges(own), self._in_ranges(others)) - self._costs
        best = int(fits.argmax())
        fit_of_gaps = float(tally.fit(own[-1], others[-1]))
        if fit_of_gaps > fits[best]:
            return Condition(f"{self._name} is {_EMPTY}", np.isnan(self._values), fit_of_gaps, 0)
        start, end = int(self._starts[best]), int(self._ends[best])
        is_true = (start <= self._codes) & (self._codes < end)
        text = f"{self._name} {self._words(start, end)}"
        return Condition(text, is_true, fits[best], self._costs[best])

    def _in_ranges(self, weights: Array) -> Array:
        totals = weights.cumsum() - weights
        return totals[self._ends] - totals[self._starts]

    def _words(self, start: int, end: int) -> str:
        if isinstance(self._scale, NumberScale) and end == start + 1 and start in self._sole_values:
            return f"is {self._scale.spelt(self._sole_values[start])}"
        return self._scale.words(self._edges[start], self._edges[end]) or f"is not {_EMPTY}"


def _thresholds(values: Array, scale: Scale) -> list[Threshold]:
    """Return a round threshold between each two of the values' quantiles."""
    marks = np.unique(values)
    if len(marks) > _MOST_THRESHOLDS:
        shares = np.linspace(0, 1, _MOST_THRESHOLDS)
        quantiles = np.quantile(values, shares, method="nearest")
        # The value after a common one, such as the first after 0, lets that one stand alone.
        common = quantiles[1:][np.diff(quantiles) == 0]
        next_ones = marks[np.minimum(np.searchsorted(marks, common) + 1, len(marks) - 1)]
        marks = np.union1d(quantiles, next_ones)
    return [scale.threshold(*pair) for pair in pairwise(marks)]


class Listed(Facet):
    """Categories, of which a row has one among a few, or any but one."""

    def __init__(self, name: str, codes: Array, spellings: list[str]) -> None:
        self._name, self._codes = name, codes
        self._spellings = [_shortened(each) or _EMPTY for each in spellings]

    def best(self, tally: WeighedRows) -> Condition:
        own, others = tally.by(self._codes, len(self._spellings))
        found = [self._one_of(tally, own, others), self._all_but_one(tally, own, others)]
        return max(found, key=lambda condition: condition.fit)

    def _one_of(self, tally: WeighedRows, own: Array, others: Array) -> Condition:
        order = np.argsort(-own * own / np.maximum(own + others, 1), kind="stable")[:_MOST_VALUES]
        costs = _COST_OF_ANOTHER_VALUE * np.arange(len(order))
        fits = tally.fit(own[order].cumsum(), others[order].cumsum()) - costs
        last = int(fits.argmax())
        values = order[: last + 1]
        text = f"{self._name} is {' or '.join(self._spellings[each] for each in values)}"
        return Condition(text, np.isin(self._codes, values), fits[last], costs[last])

    def _all_but_one(self, tally: WeighedRows, own: Array, others: Array) -> Condition:
        fits = tally.fit(own.sum() - own, others.sum() - others) - _COST_OF_A_DENIAL
        value = int(fits.argmax())
        text = f"{self._name} is not {self._spellings[value]}"
        return Condition(text, self._codes != value, fits[value], _COST_OF_A_DENIAL)


def _shortened(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 1] + "…"


class Worded(Facet):
    """A text beside other columns, which has a phrase."""

    def __init__(self, name: str, texts: list[str]) -> None:
        self._name, self._phrases = name, Phrases(texts)
        self._is_blank = np.array([not text for text in texts])
        self._said_of: tuple[Members | None, dict[str, Array]] = (None, {})

    def best(self, tally: WeighedRows) -> Condition:
        found = [
            Condition(text, is_true, float(tally.fit(*tally.by(is_true, 2))[1]), 0)
            for text, is_true in self._statements(tally.members).items()
        ]
        return max(found, key=lambda condition: condition.fit)

    def _statements(self, members: Members) -> dict[str, Array]:
        if self._said_of[0] is not members:
            statements = {f"{self._name} is {_EMPTY}": self._is_blank}
            for phrase in self._phrases.best(members, _PHRASES_TO_TRY):
                text = f"{self._name} has “{self._phrases.spelling(phrase, members)}”"
                statements[text] = self._phrases.rows_with(phrase)
            self._said_of = (members, statements)
        return self._said_of[1]


def facets_of(column: Column, values: pd.Series, conventions: Conventions) -> Iterator[Facet]:
    """Yield what can be said of a column that holds no text."""
    if isinstance(column, Category) or (isinstance(column, Number) and values.dtype.kind == "b"):
        yield _listed(column, values)
    elif isinstance(column, Number | Amount):
        yield _numbers(column, values, conventions)
    elif isinstance(column, Date):
        yield from _dates(column, values, conventions)


def _listed(column: Category | Number, values: pd.Series) -> Listed:
    codes, text = cells.distinct_text(values)
    keys = text
    if isinstance(column, Category):
        keys = category_keys(text, column.prefix, column.padded, column.keeps_case)
        if column.prefix:
            text = (text.str.slice(0, column.prefix) + "…").mask(text == "", "")
    numbers = pd.factorize(keys)[0]
    commonest_first = np.argsort(-np.bincount(codes), kind="stable")
    spelt_by = commonest_first[np.unique(numbers[commonest_first], return_index=True)[1]]
    return Listed(column.name, numbers[codes], text.iloc[spelt_by].tolist())


def _numbers(column: Number | Amount, values: pd.Series, conventions: Conventions) -> Ordered:
    number = column.number if isinstance(column, Amount) else column
    conventions = replace(conventions, decimal=conventions.decimal or number.decimal)
    unit = "s" if values.dtype.kind == "m" else None
    if isinstance(column, Amount):
        numbers, unit = read_amounts(values, conventions, column.family, column.unit), column.unit
    else:
        numbers = read_numbers(values, conventions)
    text = cells.distinct_text(values.iloc[:: 1 + len(values) // 1000])[1]
    return Ordered(column.name, numbers, NumberScale.like(text, conventions.decimal, unit))


def _dates(column: Date, values: pd.Series, conventions: Conventions) -> Iterator[Facet]:
    name = column.name
    days, _ = read_days(values, conventions.date_order or column.order, column.form, is_part=True)
    if column.form == "clock":
        yield Ordered(name, days, TIMES_OF_DAY)
        return
    yield Ordered(name, days, DATES)
    whole_days = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole_days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    weekdays = (whole_days + _WEEKDAY_OF_DAY_0) % _WEEK
    for period in map(int, column.periods):
        if period == _YEAR:
            yield _cycle(name, days, months, [f"in {each}" for each in calendar.month_name[1:]])
        elif period == _WEEK:
            yield _cycle(name, days, weekdays, [f"a {each}" for each in calendar.day_name])
        else:
            yield Ordered(name, days % 1, TIMES_OF_DAY)


def _cycle(name: str, days: Array, codes: Array, spellings: list[str]) -> Listed:
    return Listed(name, np.where(np.isnan(days), len(spellings), codes), [*spellings, ""])
