"""Where rows lie in time, so that a test can keep neighbours in time apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.core.errors import InputError
from contextures.core.sequences import PreparedSequences
from contextures.core.types import Array
from contextures.io import cells
from contextures.io.columns import is_numeric, read_days, read_numbers
from contextures.io.preparation import conventions_of

_GAP_STEPS, _BLOCKS, _LEAST_GROUPS = 64, 20, 4


def read_times(column: pd.Series) -> Array:
    conventions = conventions_of(column)
    dated = not is_numeric(column) and (
        column.dtype.kind == "M" or cells.looks_like_dates(cells.distinct_text(column)[1]).any()
    )
    times = read_days(column, conventions.date_order)[0] if dated else _clock_or_number(column)
    if np.isnan(times).any():
        row = np.isnan(times).argmax() + 1
        raise InputError(f"Row {row:,} has no time in {column.name!r}. Fill it, or remove the row.")
    return times


def _clock_or_number(column: pd.Series) -> Array:
    if not is_numeric(column) and column.astype(str).str.contains(":").any():
        return pd.to_timedelta(column.astype(str), errors="coerce").dt.total_seconds().to_numpy()
    return read_numbers(column, conventions_of(column))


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
        """Each stretch, after the rows that lie further than the gap from it."""
        block, folds = self.blocks(count), []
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
    return rows if groups is None or np.ptp(groups) == 0 else groups, None


def _timeline(data: PreparedSequences) -> Timeline | None:
    """For the steps of a long table, and for windows that were cut from a series with overlap."""
    if data.domain != "series":
        return None
    if data.steps is not None:
        starts = np.cumsum([0, *(len(item) + _GAP_STEPS for item in data.items)])
        return Timeline(starts[data.steps[:, 0]] + data.steps[:, 1], _GAP_STEPS)
    firsts = range(0, len(data.items) - 1, 1 + len(data.items) // 50)
    spans = [span for i in firsts if (span := _windows_spanned(*data.items[i : i + 2]))]
    overlap = len(spans) > len(firsts) / 2
    return Timeline(np.arange(len(data.items)), 2 * max(spans)) if overlap else None


def _windows_spanned(first: Array, second: Array) -> int:
    """If `second` goes on from inside `first`, how many such shifts make up a window; else 0."""
    for shift in np.flatnonzero((first == second[0]).all(axis=1))[:8]:
        rest = first[shift:]
        if shift and np.ptp(rest, axis=0).any() and np.array_equal(rest, second[: len(rest)]):
            return -(-len(first) // int(shift))
    return 0
