"""Columns that only the labelled rows have. They came with the answer, and new rows lack them."""

from dataclasses import replace

import numpy as np

from contextures.data.cells.cells import are_gaps
from contextures.encoders.thinning import spread_rows
from contextures.predictors.examples import Examples
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_COMPARED_ROWS = 2000  # on each side
_LEAST_LABELS = 10
# A column is there for the labels alone if it is filled this much more often in their rows.
_FILLED_GAP = 0.7
_LEAST_OTHERS_FOR_A_GAP = 20
# Or if it is filled in some of theirs, and in no other row, where this many would be expected.
_LEAST_FILLED = 6
_LEAST_EXPECTED = 12


def without_labelled_only_columns(examples: Examples) -> Examples:
    """Leave out such columns, and name each. No label's value is read, so a test stays fair."""
    table, labelled = examples.data.table(), examples.labels.rows
    others = np.delete(np.arange(len(examples.data)), labelled)
    if table is None or len(labelled) < _LEAST_LABELS or not len(others):
        return examples
    ours, theirs = (
        ~are_gaps(table.frame.iloc[rows[spread_rows(len(rows), _COMPARED_ROWS)]])
        for rows in (labelled, others)
    )
    if not theirs.any():  # the other rows are blank, so they say nothing of new rows
        return examples
    reasons = {}
    for at in np.flatnonzero(_are_only_for_labels(ours, theirs)):
        name = str(table.frame.columns[at])
        if table.kinds.get(name) == "dropped":
            continue
        reasons[name] = (
            f"filled in {ours[:, at].mean():.0%} of the labelled rows, and in "
            f"{theirs[:, at].mean():.0%} of the others"
        )
        notify(
            Code.LEAK,
            f"{name!r} was left out. It is {reasons[name]}, so a score that rests on it would not "
            "hold for those. If new rows will have it, fit on only the rows that have it.",
            name,
        )
    return replace(examples, data=examples.data.leaving_out(reasons)) if reasons else examples


def _are_only_for_labels(ours: Array, theirs: Array) -> Array:
    """Mark the columns, given which cells are filled in labelled rows and in the others."""
    has_gap = ours.mean(axis=0) - theirs.mean(axis=0) >= _FILLED_GAP
    is_never_elsewhere = ~theirs.any(axis=0) & (ours.sum(axis=0) >= _LEAST_FILLED)
    is_beyond_luck = len(theirs) * ours.mean(axis=0) >= _LEAST_EXPECTED
    are_enough = len(theirs) >= _LEAST_OTHERS_FOR_A_GAP
    return (has_gap & are_enough) | (is_never_elsewhere & is_beyond_luck)
