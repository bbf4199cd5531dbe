"""Columns that mark some rows of one class and no others, as a reason for leaving marks leavers.

A gap, a filled cell or an amount that does so was all but surely written after the answer. One of
a category's values may just as well be a cause, so that is only suspected.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from contextures.data.cells.cells import distinct_text
from contextures.data.columns.embedded import holds_vectors
from contextures.data.columns.table import find_column
from contextures.data.labels.guesses import may_be_guesses
from contextures.data.labels.merging import NamedColumn
from contextures.encoders.thinning import spread_rows
from contextures.predictors.examples import Examples
from contextures.runtime.advice import also, in_lines, rerun
from contextures.runtime.errors import argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets.leaks import LEAST_MISTAKES, Giveaway, Leaks

CHECKED_LABELS = 2000
LEAST_CHECKED_LABELS = 20
# The chance that luck marks a class so in any column of a table. Honest categories often come
# close to marking one, so a value needs far more.
_CHANCE_OF_A_TRACE = 0.01
_CHANCE_OF_A_VALUE = 1e-5
# In a table of counts that are mostly 0, an honest word may occur in half of one class alone.
_LEAST_SHARE_AMONG_COUNTS = 0.6
_LEAST_COLUMNS_OF_COUNTS = 10
_LEAST_AMOUNTS = 6  # among fewer distinct numbers, 0 may be a code like any other
_LEAST_RESTATED = 12  # fewer amounts could lie on a line by luck
_LEAST_RESTATED_SHARE = 0.1
_LEAST_EXPECTED = 12  # unlabelled rows with a value, for it to be missed among them
_ZERO = r"\W*0+([.,]0+)?\W*"


@dataclass(frozen=True)
class Suspect:
    """A column that may give the answer away, and the `finding` in words that follow its name."""

    column: str
    finding: str
    left_out: bool = False


@dataclass(frozen=True)
class _Bar:
    """What it takes for a mark to count."""

    most_chance: float
    least_share: float = 0.0

    def is_met_by(self, giveaway: Giveaway) -> bool:
        return giveaway.chance <= self.most_chance and giveaway.share >= self.least_share


@dataclass(frozen=True)
class _Cells:
    """A column's cells. Equal ones have equal `codes`, and what is no number is NaN."""

    codes: Array
    is_gap: Array
    is_zero: Array
    numbers: Array

    @classmethod
    def of(cls, column: pd.Series) -> "_Cells":
        if column.dtype.kind in "iuf":
            numbers = column.to_numpy(float, na_value=np.nan)
            return cls(pd.factorize(numbers)[0] + 1, np.isnan(numbers), numbers == 0, numbers)
        codes, text = distinct_text(column)
        is_gap, is_zero = (text == "").to_numpy(bool), text.str.fullmatch(_ZERO).to_numpy(bool)
        numbers = pd.to_numeric(text.astype(object), errors="coerce").to_numpy(float)
        return cls(codes, is_gap[codes], is_zero[codes], numbers[codes])

    def __getitem__(self, rows: slice) -> "_Cells":
        return _Cells(self.codes[rows], self.is_gap[rows], self.is_zero[rows], self.numbers[rows])


def marking_columns(examples: Examples) -> list[Suspect]:
    """Find such columns among those of a table that a fit would read, bar those vouched for."""
    table = examples.data.table()
    labels = examples.labels[_independent(examples)]
    if table is None or table.shape[1] < 2 or len(labels) < LEAST_CHECKED_LABELS:
        return []
    others = np.delete(np.arange(len(table)), examples.labels.rows)
    rows = np.concatenate([labels.rows, others[spread_rows(len(others), CHECKED_LABELS)]])
    leaks = labels.target.leaks(labels.values)
    frame = table.frame.iloc[rows]
    share_of_counts = _LEAST_SHARE_AMONG_COUNTS if _is_mostly_zero(frame) else 0.0
    settled = {*examples.known_before, *table.left_out}
    suspects = []
    for label, column in frame.items():
        name = str(label)
        if name in settled or table.kinds.get(name) == "dropped" or holds_vectors(column):
            continue
        cells = _Cells.of(column)
        ours, theirs = cells[: len(labels)], cells[len(labels) :]
        least_share = share_of_counts if cells.is_zero.any() else 0.0
        for_traces = _Bar(_CHANCE_OF_A_TRACE / table.shape[1], least_share)
        for_values = _Bar(_CHANCE_OF_A_VALUE / table.shape[1], least_share)
        if finding := _by_traces(ours, leaks, for_traces):
            suspects.append(Suspect(name, finding, left_out=True))
        elif found := _by_values(ours, theirs, leaks, for_values):
            suspects.append(Suspect(name, *found))
    if sum(each.left_out for each in suspects) + len(table.left_out) == table.shape[1]:
        return [replace(each, left_out=False) for each in suspects]  # there is nothing else to read
    return suspects


def without_traces(examples: Examples, suspects: list[Suspect]) -> Examples:
    """Leave out the `suspects` that are to be, and name each."""
    reasons = {}
    for suspect in suspects:
        if suspect.left_out:
            reasons[suspect.column] = f"may give the answer away; see {argument('known_before')}"
            warn_of(suspect, examples)
    return replace(examples, data=examples.data.leaving_out(reasons)) if reasons else examples


def warn_of(suspect: Suspect, examples: Examples) -> None:
    name = suspect.column
    if suspect.left_out:
        effect = "It seems to be written once the answer is known, so the model leaves it out."
    else:
        effect = (
            "If it is only known once the answer is, the model will fail on new rows. So it "
            "promises nothing until you settle that."
        )
    dropping = "If it comes after the answer, take it out of the matrix."
    if examples.data.table() is not None:
        dropping = rerun("If it comes after the answer, drop it", drop=also(name))
    text = in_lines(
        f"{name!r} {suspect.finding}. {effect}",
        dropping,
        rerun("If it is known before, vouch for it", known_before=also(name)),
        _if_a_guess(name, examples),
    )
    notify(Code.LEAK, text, name)


def _if_a_guess(name: str, examples: Examples) -> str:
    """Offer to take the column for guesses, if it mostly holds values that the labels have."""
    table = examples.data.table()
    label = None if table is None else find_column(table.frame, name)
    if table is None or label is None or examples.guesses:
        return ""
    if not may_be_guesses(NamedColumn(table.frame[label], table.conventions), examples.labels):
        return ""
    return rerun("If it holds guesses, such as a language model's, say so", guess=name)


def _is_mostly_zero(frame: pd.DataFrame) -> bool:
    """Say whether most columns hold amounts, and yet 0 in most rows. Flags do not count."""
    numbers = frame.select_dtypes("number").to_numpy(float, na_value=np.nan)
    is_zero = numbers == 0
    are_counts = (is_zero.mean(axis=0) > 0.5) & (~is_zero & (numbers != 1)).any(axis=0)
    return bool(are_counts.sum() >= max(frame.shape[1] / 2, _LEAST_COLUMNS_OF_COUNTS))


def _independent(examples: Examples) -> Array:
    """Return the places of the labels to check. A group's rows with one label count once."""
    groups = examples.of_labelled(examples.groups)
    places = np.arange(len(examples.labels))
    if groups is not None:
        places = places[~pd.DataFrame(examples.labels.values).assign(group=groups).duplicated()]
    return places[spread_rows(len(places), CHECKED_LABELS)]


def _by_traces(cells: _Cells, leaks: Leaks, bar: _Bar) -> str | None:
    """Say what a column's gaps or amounts give away."""
    marks = {"is filled": ~cells.is_gap, "is empty": cells.is_gap}
    has_amount = ~cells.is_gap & ~cells.is_zero
    if cells.is_zero.any() and len(np.unique(cells.codes[has_amount])) >= _LEAST_AMOUNTS:
        marks["is other than 0"] = has_amount
    for state, is_marked in marks.items():
        if where := _where(is_marked, leaks, bar):
            return f"{state} {where}"
    return _by_amounts(cells, has_amount, leaks)


def _by_amounts(cells: _Cells, has_amount: Array, leaks: Leaks) -> str | None:
    """Say whether a column restates the labels in the part of the rows that has it."""
    known = has_amount & np.isfinite(cells.numbers)
    is_a_part = _LEAST_RESTATED_SHARE <= has_amount.mean() <= 1 - _LEAST_RESTATED_SHARE
    if not is_a_part or len(np.unique(cells.numbers[known])) < _LEAST_RESTATED:
        return None
    finding = replace(leaks, y=leaks.y[known]).by_amounts(cells.numbers[known])
    return finding and f"{finding} in the {known.sum():,} labelled rows that have it"


def _by_values(ours: _Cells, theirs: _Cells, leaks: Leaks, bar: _Bar) -> tuple[str, bool] | None:
    """Say what a column's values give away, and whether the unlabelled rows lack those."""
    for state, values in _telling_values(ours):
        is_marked = np.isin(ours.codes, values)
        if where := _where(is_marked, leaks, bar):
            n_expected = len(theirs.codes) * is_marked.mean()
            if n_expected >= _LEAST_EXPECTED and not np.isin(theirs.codes, values).any():
                return f"{state} {where}, nor in any unlabelled row", True
            return f"{state} {where}", False
    return None


def _telling_values(cells: _Cells) -> Iterator[tuple[str, Array]]:
    """Yield each value that repeats, and all but the usual one. No message may quote a cell."""
    counts = np.bincount(cells.codes)
    if counts.max() >= LEAST_MISTAKES:
        yield "differs from its usual value", np.flatnonzero((counts > 0) & (counts < counts.max()))
    for code in np.flatnonzero(counts >= LEAST_MISTAKES):
        yield "has one value", np.array([code])


def _where(is_marked: Array, leaks: Leaks, bar: _Bar) -> str | None:
    if min(is_marked.sum(), (~is_marked).sum()) < LEAST_MISTAKES:
        return None
    giveaway = leaks.by_mark(is_marked)
    return giveaway.where if giveaway and bar.is_met_by(giveaway) else None
