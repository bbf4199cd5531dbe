"""Columns that only the labelled rows have. They came with the answer, and new rows lack them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from contextures.data.cells.cells import are_gaps, cell_text
from contextures.encoders.thinning import spread_rows
from contextures.predictors.examples import Examples
from contextures.runtime.advice import also, in_lines, rerun
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_COMPARED_ROWS = 2000  # on each side
_SCREENED_ROWS = 20  # a column that is mostly empty all but surely has a gap among so many
_LEAST_LABELS = 10
# A column is there for the labels alone if it is filled this much more often in their rows.
_FILLED_GAP = 0.7
_LEAST_OTHERS_FOR_A_GAP = 20
# Or if it is filled in some of theirs, and in no other row, where this many would be expected.
_LEAST_FILLED = 6
_LEAST_EXPECTED = 12
_LEAST_AMOUNTS = 6  # among fewer distinct numbers, 0 may be a code like any other


def without_labelled_only_columns(examples: Examples) -> Examples:
    """Leave out such columns, and name each. No label's value is read, so a test stays fair."""
    table, labelled = examples.data.table(), examples.labels.rows
    others = np.delete(np.arange(len(examples.data)), labelled)
    if table is None or len(labelled) < _LEAST_LABELS or not len(others):
        return examples
    screened = _some(table.frame, others, _SCREENED_ROWS)
    has_gaps = are_gaps(screened)
    if has_gaps.all():  # the other rows are blank, so they say nothing of new rows
        return examples
    suspects = table.frame.iloc[:, has_gaps.any(axis=0) | _are_constant(screened)]
    ours, theirs = _filled(*(_some(suspects, rows, _COMPARED_ROWS) for rows in (labelled, others)))
    reasons = {}
    for at in np.flatnonzero(_are_only_for_labels(ours, theirs)):
        name = str(suspects.columns[at])
        if table.kinds.get(name) == "dropped" or name in examples.known_before:
            continue
        reasons[name] = (
            f"filled in {ours[:, at].mean():.0%} of the labelled rows, and in "
            f"{theirs[:, at].mean():.0%} of the others"
        )
        text = in_lines(
            f"{name!r} was left out. Placeholders aside, it is {reasons[name]}. So a score that "
            "rests on it would not hold for those.",
            rerun("If new rows will have it, vouch for it", known_before=also(name)),
        )
        notify(Code.LEAK, text, name)
    return replace(examples, data=examples.data.leaving_out(reasons)) if reasons else examples


def _some(frame: pd.DataFrame, rows: Array, most: int) -> pd.DataFrame:
    return frame.iloc[rows[spread_rows(len(rows), most)]]


def _are_constant(frame: pd.DataFrame) -> Array:
    texts = np.frompyfunc(str, 1, 1)(frame.to_numpy(object))
    return (texts == texts[0]).all(axis=0)


def _filled(labelled: pd.DataFrame, others: pd.DataFrame) -> tuple[Array, Array]:
    """Mark the cells of each that hold neither a gap nor a placeholder."""
    ours, theirs = ~are_gaps(labelled), ~are_gaps(others)
    if len(others) < _LEAST_OTHERS_FOR_A_GAP:
        return ours, theirs
    for at in np.flatnonzero(theirs.all(axis=0) & _are_constant(others)):
        value = cell_text(others.iloc[0, at])
        texts = labelled.iloc[:, at].astype(object).map(cell_text)
        if _is_placeholder(value, texts[ours[:, at]]):
            ours[:, at] &= (texts != value).to_numpy(bool)
            theirs[:, at] = False
    return ours, theirs


def _is_placeholder(value: str, of_labelled: pd.Series) -> bool:
    """Say whether the `value` of all unlabelled rows means "not yet", as 0 or "open" may."""
    if value == "0":
        return of_labelled.nunique() >= _LEAST_AMOUNTS
    is_word = not any(map(str.isdigit, value))
    return is_word and of_labelled.nunique() > 1 and not (of_labelled == value).any()


def _are_only_for_labels(ours: Array, theirs: Array) -> Array:
    """Mark the columns, given which cells are filled in labelled rows and in the others."""
    has_gap = ours.mean(axis=0) - theirs.mean(axis=0) >= _FILLED_GAP
    is_never_elsewhere = ~theirs.any(axis=0) & (ours.sum(axis=0) >= _LEAST_FILLED)
    is_beyond_luck = len(theirs) * ours.mean(axis=0) >= _LEAST_EXPECTED
    are_enough = len(theirs) >= _LEAST_OTHERS_FOR_A_GAP
    return (has_gap & are_enough) | (is_never_elsewhere & is_beyond_luck)
