"""Tables that drift, on which a test in random folds promises more than later rows will give."""

import re

import numpy as np

from contextures.data.timeline import read_times_with_gaps
from contextures.evaluation.nested import HeldOut, Refitter
from contextures.evaluation.plan import forward_folds
from contextures.learning.folds import Fold
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.trees import ExtraTreesLearner
from contextures.predictors.prepare import Problem
from contextures.runtime.errors import InputError, argument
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


def has_times(problem: Problem) -> bool:
    return bool(_time_columns(problem))


def warn_of_time_order(refitter: Refitter, held: HeldOut, metric: str) -> None:
    """Warn if the model does clearly worse on rows that are later by some column of times."""
    rows = held.plan.rows
    _, checked = rows.split(_CHECKED_LABELS)
    for name, times in _time_columns(refitter.fit.problem).items():
        known = checked[np.isfinite(times[checked])]
        if len(known) < _LEAST_LABELS or np.ptp(times[known]) == 0:
            continue
        folds = [
            (known[train], known[test])
            for train, test in forward_folds(times[known], rows.groups[known])
            if len(train) >= _LEAST_TRAINING_LABELS
        ]
        in_order = known[np.argsort(times[known], kind="stable")]
        if folds and (_has_runs(rows, in_order) or _is_harder_forward(rows, known, folds)):
            text = _finding(name, refitter, held, folds, metric)
            if text:
                notify(Code.TIME_ORDER, text, name)
                return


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


def _finding(
    name: str, refitter: Refitter, held: HeldOut, folds: list[Fold], metric: str
) -> str | None:
    """Test the model itself forward, since it may follow a trend that trees cannot."""
    predictions = np.concatenate([refitter.predict(held.kept, fold) for fold in folds])
    truth = held.plan.rows.labels.values[np.concatenate([test for _, test in folds])]
    usual = squared_misses(held.labels.values, held.of_kept).mean()
    if squared_misses(truth, predictions).mean() <= _HARDER * usual:
        return None
    chosen = METRICS["accuracy" if METRICS[metric].binary and np.ptp(truth) == 0 else metric]
    later = chosen.shown(chosen.of(truth, predictions))
    now = chosen.shown(chosen.of(held.labels.values, held.of_kept))
    return (
        f"The data drifts with {name!r}. On rows later than it trained on, the model's "
        f"{chosen.title} is {later}, against {now} on rows from all times. If new rows will come "
        f"later, trust the first, and fit again with {argument('forward')} {name}."
    )
