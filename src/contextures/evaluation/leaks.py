"""Columns that give the answer away."""

import numpy as np

from contextures.data.cells.cells import are_gaps
from contextures.evaluation.plan import TEST_SEED
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.prepare import Problem
from contextures.runtime.errors import argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_CHECKED_LABELS = 2000
_LEAST_LABELS = 20
_SUSPECTS = 6  # the columns that pass a quick screen, and get a tree


def warn_of_leaks(problem: Problem) -> list[str]:
    """Warn of each column that seems to restate the label, and return their names."""
    preparation = problem.scalings[0].preparation
    names = preparation.column_names()
    if names is None:
        return []
    sources = preparation.sources
    if len(np.unique(sources)) < 2 or len(problem.labels) < _LEAST_LABELS:
        return []
    first = problem.scalings[0].labelled
    rows = LabelledRows(first.X, first.labels, problem.hold_out.groups, TEST_SEED)
    rows = rows.at_most(_CHECKED_LABELS)
    findings = _by_gaps(problem)
    leaks = rows.target.leaks(rows.labels.values)
    for column in _suspects(rows, sources):
        finding = leaks.by_values(np.asarray(rows.X)[:, sources == column], rows.folds("leaks"))
        if finding:
            findings.setdefault(names[column], finding)
    used = {names[column] for column in np.unique(sources)}
    findings = {name: finding for name, finding in findings.items() if name in used}
    for name, finding in findings.items():
        notify(
            Code.LEAK,
            f"{name!r} {finding}. If it is only known once the answer is, the score will not hold "
            f"on new rows. Then leave it out, with {argument('drop')}, and fit again.",
            name,
        )
    return list(findings)


def _by_gaps(problem: Problem) -> dict[str, str]:
    """Find the columns that are filled just for one class."""
    table = problem.data.table()
    if table is None:
        return {}
    labels = problem.labels[:: 1 + len(problem.labels) // _CHECKED_LABELS]
    filled = ~are_gaps(table.frame.iloc[labels.rows])
    findings = {}
    for at in np.flatnonzero(~filled.all(axis=0)):
        if finding := labels.target.leaks(labels.values).by_gaps(filled[:, at]):
            findings[str(table.frame.columns[at])] = finding
    return findings


def _suspects(rows: LabelledRows, sources: Array) -> Array:
    """Return the columns along which neighbouring rows have the most similar labels."""
    rng = rows.rng("leaks")
    shuffled = rows[rng.permutation(len(rows))]  # so that ties do not keep the file's order
    columns, starts = np.unique(sources, return_index=True)
    keys = np.add.reduceat(np.asarray(shuffled.X) * rng.uniform(1, 2, len(sources)), starts, axis=1)
    orders = np.argsort(keys, axis=0, kind="stable")
    roughness = rows.target.leaks(shuffled.labels.values).roughness(orders)
    return columns[np.argsort(roughness, kind="stable")[:_SUSPECTS]]
