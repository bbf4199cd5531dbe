"""Tested rows that are unlike the unlabelled ones, so that their score says little of the rest."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from contextures.data.cells.cells import are_gaps, distinct_text
from contextures.encoders.thinning import spread_rows
from contextures.evaluation.comparison import outcome_of
from contextures.evaluation.nested import HeldOut
from contextures.predictors.prepare import Problem
from contextures.runtime.advice import (
    in_lines,
    next_step,
    rerun,
)
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_LEAST_ROWS = 20  # on each side
_COMPARED_ROWS = 1000
_MOST_CELLS = 5_000_000
_PREDICTED_ROWS = 400  # unlabelled ones, in each fold
# The chance that rows drawn at random raise an alarm, by any column and by the predictions.
_FALSE_ALARMS_BY_COLUMNS = 0.004
_FALSE_ALARMS_BY_PREDICTIONS = 0.004
# A tested row ranks above an unlabelled one half the time. A smaller change than this is harmless.
_LEAST_SHIFT = 0.08
_MOST_NAMED = 3
_RANDOM_ROWS_TO_LABEL = 50  # enough for a test of its own


@dataclass(frozen=True)
class _Difference:
    """`how` a column differs, and a sentence `quoting` the category that this is about, if any."""

    how: str
    quoting: str = ""


class _Contrast(NamedTuple):
    """The mean of the model's largest output on each side, and how the tested rows' ones rank."""

    on_tested: float
    on_others: float
    is_higher: bool


class Likeness(NamedTuple):
    """Whether the tested rows `are_unlike` the others, if that was asked, and so may flatter."""

    are_unlike: bool | None = None
    may_flatter: bool = False


def have_unlike_columns(problem: Problem) -> bool:
    """Say whether the labelled rows differ from the others in some column. It needs no test."""
    others, labelled = problem.unlabelled(_COMPARED_ROWS), problem.labels.rows
    if min(len(others), len(labelled)) < _LEAST_ROWS:
        return False
    compared = spread_rows(len(labelled), _COMPARED_ROWS)
    n_independent = _n_independent(problem.hold_out.groups[compared])
    return bool(_differing_columns(problem, labelled[compared], n_independent, others))


def warn_of_unlike_labels(problem: Problem, held: HeldOut, excused: Collection[str]) -> Likeness:
    """Say how the tested rows differ from the unlabelled, other than in the `excused` columns.

    They may flatter the model only if it treats them differently itself.
    """
    others = problem.unlabelled(_COMPARED_ROWS)
    if len(others) < _LEAST_ROWS or len(held.labels) < _LEAST_ROWS:
        return Likeness()
    compared = spread_rows(len(held.labels), _COMPARED_ROWS)
    n_independent = _n_independent(held.plan.groups[compared])
    columns = _differing_columns(problem, held.labels.rows[compared], n_independent, others)
    columns = {name: difference for name, difference in columns.items() if name not in excused}
    named = list(columns)[:_MOST_NAMED]
    findings = [f"{name!r} {columns[name].how}" for name in named]
    if len(columns) > _MOST_NAMED:
        findings.append(f"they also differ in {listing(list(columns)[_MOST_NAMED:])}")
    contrast = None if excused else _differing_predictions(problem, held)
    if contrast:
        findings.append(outcome_of(held).contrast(*contrast))
    if not findings:
        return Likeness(are_unlike=False)
    text = in_lines(
        f"The labelled rows are unlike the others: {'; '.join(findings)}. So the score may not "
        "hold on the rest.",
        next_step(
            "Label some rows that are drawn at random", "suggest", n=_RANDOM_ROWS_TO_LABEL, check=1
        ),
    )
    preparation = problem.scalings[0].preparation
    names = preparation.column_names() or []
    dated = [names[at] for at in preparation.columns_of("date") if names[at] in columns]
    if dated:
        text = in_lines(text, rerun("Or test on later rows", forward=dated[0]))
    quoting = " ".join(columns[name].quoting for name in named if columns[name].quoting)
    notify(Code.UNREPRESENTATIVE_LABELS, text, next(iter(columns), None), quoting=quoting)
    return Likeness(True, contrast is not None and outcome_of(held).may_flatter(contrast.is_higher))


def _n_independent(groups: Array) -> float:
    """Count what some rows are worth if those of a group are alike, by Kish's rule.

    Taking one row of each group would make common rows, which have copies, seem rare.
    """
    return float(len(groups) ** 2 / (np.bincount(groups) ** 2).sum())


def _differing_columns(
    problem: Problem, tested: Array, n_independent: float, others: Array
) -> dict[str, _Difference]:
    """Return how each column differs, by a test of ranks for its level and for its spread."""
    preparation = problem.scalings[0].preparation
    names = preparation.column_names()
    if names is None:
        return {}
    others = others[: max(_LEAST_ROWS, _MOST_CELLS // len(preparation.sources))]
    sample = problem.sample
    features = np.asarray(sample.rows[sample.inverse[np.concatenate([tested, others])]])
    levels = rankdata(features, axis=0) / len(features)
    ranks = np.hstack([levels, 2 * abs(levels - 0.5)])
    shifts = ranks[: len(tested)].mean(axis=0) - ranks[len(tested) :].mean(axis=0)
    errors = ranks.std(axis=0) * np.sqrt(1 / n_independent + 1 / len(others))
    least_z = -ndtri(_FALSE_ALARMS_BY_COLUMNS / 2 / ranks.shape[1])
    differing = np.flatnonzero((abs(shifts) > least_z * errors) & (abs(shifts) > _LEAST_SHIFT))
    found: dict[str, _Difference] = {}
    for at in sorted(differing, key=lambda at: (at >= levels.shape[1], -abs(shifts[at]))):
        is_spread, feature = divmod(at, levels.shape[1])
        column = preparation.sources[feature]
        if names[column] not in found:
            words = ("less spread", "more spread") if is_spread else ("lower", "higher")
            how = _Difference(f"is {words[int(shifts[at] > 0)]} in them")
            is_shown = len(found) < _MOST_NAMED
            found[names[column]] = (is_shown and _by_cells(problem, column, tested, others)) or how
    return found


def _by_cells(problem: Problem, column: int, tested: Array, others: Array) -> _Difference | None:
    """Describe a difference in the gaps or the categories of a table's column."""
    table = problem.data.table()
    if table is None:
        return None
    cells = table.frame.iloc[np.concatenate([tested, others]), [column]]
    is_tested = np.arange(len(cells)) < len(tested)
    kind = problem.scalings[0].preparation.decisions()[column]["kind"]
    values = np.where(are_gaps(cells)[:, 0], "empty", "filled")
    if kind == "category":
        codes, text = distinct_text(cells.iloc[:, 0])
        values = np.array([repr(each) if each else "empty" for each in text])[codes]
    shares = pd.crosstab(values, is_tested, normalize="columns")
    value = (shares[True] - shares[False]).abs().idxmax()
    ours, theirs = shares[True][value], shares[False][value]
    if abs(ours - theirs) < _LEAST_SHIFT:
        return None if kind in ("number", "date") else _Difference("differs")
    how_often = f"in {ours:.0%} of them, and in {theirs:.0%} of the others"
    if value in ("empty", "filled"):
        return _Difference(f"is {value} {how_often}")
    quoting = f"In {cells.columns[0]!r}, that value is {value}."
    return _Difference(f"has one value {how_often}", quoting)


def _differing_predictions(problem: Problem, held: HeldOut) -> _Contrast | None:
    """Compare what each fold's model makes of its test rows and of unlabelled rows.

    It has seen the labels of neither, so if both were drawn alike it cannot tell them apart.
    """
    others = problem.unlabelled(_PREDICTED_ROWS)
    ranks, groups, values = [], [], []
    for fitted, _, test in held.folds():
        test = test[:: 1 + len(test) // _COMPARED_ROWS]
        rows = np.concatenate([problem.labels.rows[test], others])
        outputs = fitted.function(problem.prepared(fitted.scaling, rows)).max(axis=1)
        ours, theirs = outputs[: len(test), None], outputs[len(test) :]
        below = (ours > theirs).mean(axis=1) + (ours == theirs).mean(axis=1) / 2
        ranks.append(below)
        groups.append(held.plan.groups[np.searchsorted(held.plan.tested, test)])
        values.append((ours.mean(), theirs.mean()))
    shift = np.concatenate(ranks).mean() - 0.5
    n_independent = _n_independent(np.concatenate(groups))
    error = np.sqrt((1 / n_independent + 1 / len(others)) / 12)  # ranks are uniform if all is well
    least_t = -stdtrit(n_independent - 1, _FALSE_ALARMS_BY_PREDICTIONS / 2)
    if not abs(shift) > max(least_t * error, _LEAST_SHIFT):
        return None
    on_tested, on_others = np.mean(values, axis=0)
    return _Contrast(on_tested, on_others, is_higher=bool(shift > 0))
