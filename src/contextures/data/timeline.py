"""Where rows lie in time, so that a test can keep neighbours in time apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.core.sequences import PreparedSequences
from contextures.data.cells import cells
from contextures.data.columns.base import PLAIN, Conventions, is_numeric, read_days, read_numbers
from contextures.runtime.errors import InputError, row_name
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

# Steps that lie this close may share their inputs, so a test keeps them apart.
_GAP_STEPS = 64
# The number of stretches of time that stand in for groups.
_BLOCKS = 20
# With fewer groups than this, stretches of time are held out where there are any.
_LEAST_GROUPS = 4
# A time of day that falls by most of a day suggests that midnight has passed.
_MIDNIGHT_DROP_DAYS = 0.9
# These bound the search for overlap between neighbouring windows.
_PAIRS_TO_COMPARE = 50
_SHIFTS_TO_TRY = 8


def read_times(column: pd.Series, conventions: Conventions = PLAIN) -> Array:
    """Return a number for each cell that puts the rows in the order of time."""
    times = read_times_with_gaps(column, conventions)
    if np.isnan(times).any():
        row = int(np.isnan(times).argmax())
        raise InputError(
            f"In {row_name(row)}, {column.name!r} holds no time, but "
            f"{cells.cell_text(column.iloc[row])!r}. Write a number, or as in 2024-03-31 09:00."
        )
    return times


def read_times_with_gaps(column: pd.Series, conventions: Conventions = PLAIN) -> Array:
    """Return the same, with NaN for a cell that holds no time."""
    if _holds_dates(column):
        return read_days(column, conventions.date_order)[0]
    return _other_times(column, conventions)


def _holds_dates(column: pd.Series) -> bool:
    if is_numeric(column):
        return False
    if column.dtype.kind == "M":
        return True
    _, text = cells.distinct_text(column)
    return bool(cells.looks_like_dates(text).any())


def _other_times(column: pd.Series, conventions: Conventions) -> Array:
    """Read numbers, times of day, durations, months, quarters or ISO weeks."""
    if is_numeric(column):
        return read_numbers(column, conventions)
    codes, text = cells.distinct_text(column)
    if np.isfinite(numbers := cells.parse_numbers(text, conventions.decimal)).any():
        return numbers[codes]
    text = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True).astype(object)
    if text.str.fullmatch(r"\d{4}[ -]?(W\d\d|Q\d)").all():
        return text.str.replace(r"\D", "", regex=True).to_numpy(float)[codes]
    if text.str.contains(":").any() and not text.str.contains("[ap]m", case=False).any():
        days = (pd.to_timedelta(text, errors="coerce") / pd.Timedelta(days=1)).to_numpy(float)
    else:
        days = cells.to_days(pd.to_datetime(text, format="mixed", errors="coerce", utc=True))
    if np.ptp(days) < 1 and (np.diff(days[codes]) < -_MIDNIGHT_DROP_DAYS).any():
        notify(
            Code.ROW_ORDER,
            f"{column.name!r} seems to pass midnight, and is sorted as one day. Add the dates.",
            str(column.name),
        )
    return days[codes]


@dataclass(frozen=True)
class Timeline:
    """Each row's `position` in one order. Rows within `gap` positions may share their inputs."""

    position: Array
    gap: int

    def __getitem__(self, rows: Array) -> "Timeline":
        return Timeline(self.position[rows], self.gap)

    def blocks(self, count: int = _BLOCKS) -> Array:
        """For each row, the number of its stretch of time. Stretches hold equally many rows."""
        return self.position.argsort().argsort() * count // len(self.position)

    def folds(self, count: int = 5) -> list[tuple[Array, Array]]:
        """Return (training rows, held-out rows) for each stretch, with the gap between them."""
        block = self.blocks(count)
        folds = []
        for number in np.unique(block):
            held = self.position[block == number]
            far = (self.position < held.min() - self.gap) | (self.position > held.max() + self.gap)
            folds.append((np.flatnonzero(far), np.flatnonzero(block == number)))
        return folds


def kept_apart(
    data: PreparedSequences, rows: Array, groups: Array | None
) -> tuple[Array, Timeline | None]:
    """The groups in which to hold out `rows`, and their timeline if those are stretches of time."""
    if groups is None and data.groups is not None:
        groups = data.groups[rows if data.steps is None else data.steps[rows, 0]]
    if groups is not None and len(np.unique(groups)) >= _LEAST_GROUPS:
        return groups, None
    if line := _timeline(data):
        return line[rows].blocks(), line[rows]
    if groups is None or np.ptp(groups) == 0:
        return rows, None  # each row is a group of its own
    return groups, None


def _timeline(data: PreparedSequences) -> Timeline | None:
    """Return the timeline of a long table's steps or of overlapping windows, or else None."""
    if data.domain != "series":
        return None
    if data.steps is not None:
        starts = np.cumsum([0, *(len(item) + _GAP_STEPS for item in data.items)])
        return Timeline(starts[data.steps[:, 0]] + data.steps[:, 1], _GAP_STEPS)
    firsts = range(0, len(data.items) - 1, 1 + len(data.items) // _PAIRS_TO_COMPARE)
    spans = [span for i in firsts if (span := _windows_spanned(*data.items[i : i + 2]))]
    overlap = len(spans) > len(firsts) / 2
    return Timeline(np.arange(len(data.items)), 2 * max(spans)) if overlap else None


def _windows_spanned(first: Array, second: Array) -> int:
    """Return how many shifts from `first` to `second` make up a window's length.

    The result is 0 unless `second` starts inside `first` and repeats the rest of it.
    """
    for shift in np.flatnonzero((first == second[0]).all(axis=1))[:_SHIFTS_TO_TRY]:
        rest = first[shift:]
        if shift and np.ptp(rest, axis=0).any() and np.array_equal(rest, second[: len(rest)]):
            return -(-len(first) // int(shift))
    return 0
