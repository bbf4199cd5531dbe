"""Tables that drift, on which a test in random folds promises more than later rows will give."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

from contextures.data.timeline import read_times_with_gaps
from contextures.evaluation.nested import HeldOut, Refitter
from contextures.evaluation.plan import forward_folds
from contextures.learning.folds import Fold
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.trees import ExtraTreesLearner
from contextures.predictors.prepare import Problem
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS, squared_misses

_TIME_NAME = re.compile(
    r"(?i)(^|(?<!per)[ _.-])"  # hours_per_week is a rate
    r"(t|time|timestamp|date|datetime|day|week|month|quarter|year|period|step)$"
)
_MOST_COLUMNS = 3
_LEAST_LABELS = 30
_CHECKED_LABELS = 1000
_LEAST_TRAINING_LABELS = 8
# Later rows are harder if their squared error is this many times as large, and clearly so.
_HARDER = 1.25
_LEAST_Z = 2.5
# Labels have runs if neighbours in time are alike by this many standard errors.
_LEAST_Z_OF_RUNS = 3.0
# Slopes are watched along this many main directions, for the slowest few waves in time.
_WATCHED_DIRECTIONS = 20
_WAVES = 3
_FALSE_ALARMS_BY_SLOPES = 0.01


@dataclass(frozen=True)
class Drift:
    """The `column` with which the data drifts, and the labelled rows' `times` in it."""

    column: str
    times: Array


def has_times(problem: Problem) -> bool:
    return bool(_time_columns(problem))


def find_drift(refitter: Refitter, held: HeldOut) -> Drift | None:
    """Find a column of times by which the model does clearly worse on later rows."""
    for name, times in _time_columns(refitter.fit.problem).items():
        folds = suspect_folds(held.plan.rows, times)
        if folds and _does_worse_on(folds, refitter, held):
            return Drift(name, times)
    return None


def suspect_folds(rows: LabelledRows, times: Array) -> list[Fold]:
    """Return forward folds if a quick screen sees signs of drift with `times`, and else none."""
    _, checked = rows.split(_CHECKED_LABELS)
    known = checked[np.isfinite(times[checked])]
    if len(known) < _LEAST_LABELS or np.ptp(times[known]) == 0:
        return []
    folds = [
        (known[train], known[test])
        for train, test in forward_folds(times[known], rows.groups[known])
        if len(train) >= _LEAST_TRAINING_LABELS
    ]
    in_order = known[np.argsort(times[known], kind="stable")]
    has_signs = folds and (
        _has_runs(rows, in_order)
        or _slopes_move(rows[in_order])
        or _is_harder_forward(rows, known, folds)
    )
    return folds if has_signs else []


def note_drift(drift: Drift, mixed: HeldOut, metric: str) -> None:
    """Say why the test goes forward, and what the test in `mixed` folds would have claimed."""
    chosen = METRICS[metric]
    claimed = chosen.shown(chosen.of(mixed.labels.values, mixed.of_kept))
    notify(
        Code.TIME_ORDER,
        f"The data drifts with {drift.column!r}. So the scores and promises rest on rows that are "
        f"later than those the model trained on. On rows from all times, its {chosen.title} is "
        f"{claimed}. Expect that only of rows from those times.",
        drift.column,
    )


def _time_columns(problem: Problem) -> dict[str, Array]:
    """Return the labelled rows' times in each column that holds dates, or is named for time."""
    table = problem.data.table()
    if table is None:
        return {}
    dated = problem.scalings[0].preparation.columns_of("date")
    named = [at for at, label in enumerate(table.frame) if _TIME_NAME.search(str(label))]
    found = {}
    for at in list(dict.fromkeys([*dated, *named]))[:_MOST_COLUMNS]:
        column = table.frame.iloc[:, at]
        try:
            with holding():
                times = read_times_with_gaps(column, table.conventions)
        except (InputError, TypeError):  # the name misled, and it holds no times
            continue
        found[str(column.name)] = times[problem.labels.rows]
    return found


def _has_runs(rows: LabelledRows, in_order: Array) -> bool:
    """Say whether each label is like the one before it. Trees on many columns may miss that."""
    centred = rows.targets[in_order] - rows.targets[in_order].mean(axis=0)
    are_apart = np.diff(rows.groups[in_order]) != 0  # the rows of a group are alike anyway
    products = (centred[1:] * centred[:-1]).sum(axis=1)[are_apart]
    return bool(products.sum() > _LEAST_Z_OF_RUNS * np.linalg.norm(products))


def _slopes_move(rows: LabelledRows) -> bool:
    """Say whether a linear fit to `rows`, which are in the order of time, changes along them.

    If it does not, its misses times any one feature have no slow wave.
    """
    features = np.asarray(rows.X, np.float64)
    count = min(_WATCHED_DIRECTIONS, features.shape[1], len(rows) // 4)
    directions = randomized_svd(features - features.mean(axis=0), count, random_state=0)[0]
    basis = np.column_stack([np.ones(len(rows)), directions])
    misses = rows.targets - basis @ np.linalg.lstsq(basis, rows.targets, rcond=None)[0]
    waves = np.cos(np.outer(np.linspace(0, np.pi, len(rows)), np.arange(1, _WAVES + 1)))
    probes = (basis[:, :, None] * waves[:, None, :]).reshape(len(rows), -1)
    sums = probes.T @ misses
    errors = np.sqrt((probes**2).T @ misses**2)
    least_z = -ndtri(_FALSE_ALARMS_BY_SLOPES / 2 / sums.size)
    return bool((abs(sums) > least_z * errors).any())


def _is_harder_forward(rows: LabelledRows, known: Array, folds: list[Fold]) -> bool:
    """Screen with quick trees, against as many training rows that are drawn from all times."""

    def misses(train: Array, test: Array) -> Array:
        head = ExtraTreesLearner().fit(rows[train], rough=True)
        return ((head.on(rows[test]) - rows.targets[test]) ** 2).sum(axis=1)

    rng = rows.rng("time order")
    forward, mixed = [], []
    for train, test in folds:
        for part in np.array_split(rng.permutation(test), min(3, len(test))):
            others = known[~np.isin(rows.groups[known], rows.groups[part])]
            mixed.append(misses(rng.permutation(others)[: len(train)], part))
            forward.append(misses(train, part))
    later, usual = np.concatenate(forward), np.concatenate(mixed)
    # Roots tame the few large misses, which would otherwise hide a steady difference.
    excess = np.sqrt(later) - np.sqrt(usual)
    is_clear = excess.mean() > _LEAST_Z * excess.std() / np.sqrt(len(excess))
    return bool(is_clear and later.mean() > _HARDER * usual.mean())


def _does_worse_on(folds: list[Fold], refitter: Refitter, held: HeldOut) -> bool:
    """Test the model itself forward, since it may follow a trend that trees cannot."""
    predictions = np.concatenate([refitter.predict(held.kept, fold) for fold in folds])
    truth = held.plan.rows.labels.values[np.concatenate([test for _, test in folds])]
    usual = squared_misses(held.labels.values, held.of_kept).mean()
    return bool(squared_misses(truth, predictions).mean() > _HARDER * usual)
