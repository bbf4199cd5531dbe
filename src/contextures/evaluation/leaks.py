"""Columns that give the answer away."""

import numpy as np
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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
# A leak leaves at most this share of a guess's mistakes, or of a number's variance. Strong honest
# columns, such as a diamond's weight for its price, leave more.
_MISTAKES_LEFT = 0.2
_VARIANCE_LEFT = 0.03
# A guess must make this many mistakes, or an honest column could avoid them all by luck.
_LEAST_MISTAKES = 6
_MOST_LEAVES_FOR_NUMBERS = 32
# A column is there for the labels alone if it is filled this much more often in their rows.
_FILLED_GAP = 0.7
_UNLABELLED_ROWS = 2000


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
    for column in _suspects(rows, sources):
        finding = _predicts_alone(np.asarray(rows.X)[:, sources == column], rows)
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
    """Find the columns that are filled just where there is a label, or just for one class."""
    table = problem.data.table()
    if table is None:
        return {}
    labels = problem.labels[:: 1 + len(problem.labels) // _CHECKED_LABELS]
    others = problem.unlabelled(_UNLABELLED_ROWS)
    filled = ~are_gaps(table.frame.iloc[np.concatenate([labels.rows, others])])
    findings = {}
    for at in np.flatnonzero(~filled.all(axis=0)):
        name = str(table.frame.columns[at])
        ours, theirs = filled[: len(labels), at], filled[len(labels) :, at]
        if len(theirs) >= _LEAST_LABELS and _is_only_for_labels(ours, theirs):
            findings[name] = (
                f"is filled in {ours.mean():.0%} of the labelled rows, and in {theirs.mean():.0%} "
                "of the others"
            )
        elif labels.classes is not None and min(ours.sum(), (~ours).sum()) >= _LEAST_MISTAKES:
            for state, marks in (("filled", ours), ("empty", ~ours)):
                code = labels.values[marks.argmax()]
                if np.array_equal(marks, labels.values == code):
                    findings[name] = f"is {state} exactly for {labels.classes.tolist()[code]!r}"
    return findings


def _is_only_for_labels(ours: Array, theirs: Array) -> bool:
    is_never_elsewhere = not theirs.any() and ours.sum() >= _LEAST_MISTAKES
    is_beyond_luck = len(theirs) * ours.mean() >= 2 * _LEAST_MISTAKES
    return bool(
        ours.mean() - theirs.mean() >= _FILLED_GAP or (is_never_elsewhere and is_beyond_luck)
    )


def _suspects(rows: LabelledRows, sources: Array) -> Array:
    """Return the columns along which neighbouring rows have the most similar labels."""
    rng = rows.rng("leaks")
    shuffled = rows[rng.permutation(len(rows))]  # so that ties do not keep the file's order
    columns, starts = np.unique(sources, return_index=True)
    keys = np.add.reduceat(np.asarray(shuffled.X) * rng.uniform(1, 2, len(sources)), starts, axis=1)
    values = shuffled.labels.values if rows.classify else rankdata(shuffled.labels.values)
    steps = np.diff(values[np.argsort(keys, axis=0, kind="stable")], axis=0)
    roughness = (steps != 0 if rows.classify else abs(steps)).mean(axis=0)
    return columns[np.argsort(roughness, kind="stable")[:_SUSPECTS]]


def _predicts_alone(features: Array, rows: LabelledRows) -> str | None:
    """Say how well one column's `features` predict the labels, if that is almost perfectly."""
    y = rows.labels.values
    if rows.classify:
        counts = np.bincount(y)
        tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(counts), random_state=0)
        learnable = counts[y] > 1  # nothing can predict the only row of a class
        mistakes = (_held_out(tree, features, y, rows) != y)[learnable].sum()
        of_guess = learnable.sum() - counts.max()
        if of_guess < _LEAST_MISTAKES or mistakes > _MISTAKES_LEFT * (of_guess - _LEAST_MISTAKES):
            return None
        return f"alone predicts {1 - mistakes / learnable.sum():.0%} of the labels"
    if np.ptp(y) == 0:
        return None
    ranks = rankdata(y)
    tree = DecisionTreeRegressor(max_leaf_nodes=_MOST_LEAVES_FOR_NUMBERS, random_state=0)
    left = np.mean((_held_out(tree, features, ranks, rows) - ranks) ** 2) / ranks.var()
    if np.ptp(features[:, 0]) > 0:
        pairs = [(features[:, 0], y), (rankdata(features[:, 0]), ranks)]
        left = min(left, *(1 - np.corrcoef(*pair)[0, 1] ** 2 for pair in pairs))
    return f"alone explains {1 - left:.0%} of the target" if left <= _VARIANCE_LEFT else None


def _held_out(
    tree: DecisionTreeClassifier | DecisionTreeRegressor,
    features: Array,
    y: Array,
    rows: LabelledRows,
) -> Array:
    predictions = np.full(len(y), -1.0)
    for train, test in rows.folds("leaks"):
        if len(train):
            predictions[test] = tree.fit(features[train], y[train]).predict(features[test])
    return predictions
