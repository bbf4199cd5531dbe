"""What a user would do without this package: a tuned linear model, and tuned boosted trees.

Each takes the training labels and returns its predictions for the test rows.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

from contextures.core.kernels import mean_squared_spread
from contextures.estimators.kernel_parts import LinearPart
from contextures.estimators.task import Task
from contextures.learning.boosting import Boosted, boost
from contextures.runtime.types import Array, Matrix

_TUNING_LABELS = 3000


def guess(train: Task, test: Task) -> Array:
    """The class shares, or the mean."""
    return np.tile(train.labels.targets.mean(axis=0), (len(test), 1))


def _miss(predictions: Array, task: Task) -> float:
    return float(((predictions - task.labels.targets) ** 2).sum())


def _tuned(path: Any, settings: list[Any], train: Task) -> tuple[float, Any, int]:
    """The held-out miss, the setting and the step of `path` that do best in three folds."""
    few = train[train.split(_TUNING_LABELS)[1]]
    folds = [(few[fit], few[held]) for fit, held in few.folds("baseline", 3) if len(fit)]
    found = []
    for setting in settings:
        misses = [[_miss(p, held) for p in path(fit, held, setting)] for fit, held in folds]
        total = np.sum(misses, axis=0) if folds else np.zeros(1)
        found.append((float(total.min()), setting, int(total.argmin())))
    return min(found, key=lambda candidate: candidate[0])


def _widened(probabilities: Array, present: Array, task: Task) -> Array:
    full = np.zeros((len(probabilities), task.labels.targets.shape[1]))
    full[:, present] = probabilities
    return full


def linear(pairs: list[tuple[Task, Task]]) -> Array:
    """Logistic or ridge regression, on the best of several preparations of the same rows."""
    found = []
    for train, test in pairs:
        if train.classify:
            miss, _, step = _tuned(_logistic_path, [None], train)
            found.append((miss, _logistic_path(train, test, step)[-1]))
        else:
            few = train[train.split(_TUNING_LABELS)[1]]
            trial = LinearPart().trial(few)
            found.append((_miss(trial.held_out, few), trial.fit(train).on(test)))
    return min(found, key=lambda candidate: candidate[0])[1]


def _logistic_path(train: Task, test: Task, only: int | None) -> list[Array]:
    strengths = np.logspace(-1.5, 3, 7)
    strengths = strengths if only is None else strengths[only : only + 1]
    if len(np.unique(train.labels.values)) < 2:
        return [guess(train, test)] * len(strengths)
    unit, centre = np.sqrt(mean_squared_spread(train.X)), train.X.mean(axis=0)

    def scaled(X: Matrix) -> Matrix:
        return (X if sp.issparse(X) else X - centre) / unit

    X, X_test = scaled(train.X), scaled(test.X)
    if not sp.issparse(X) and X.shape[1] > len(X):  # the solution lies in the span of the rows
        basis = np.linalg.qr(X.T)[0]
        X, X_test = X @ basis, X_test @ basis
    model, path = LogisticRegression(warm_start=True, max_iter=500), []
    for strength in strengths:
        model.set_params(C=strength).fit(X, train.labels.values)
        path.append(_widened(model.predict_proba(X_test), model.classes_, train))
    return path


def boosted(train: Task, test: Task) -> Array:
    """XGBoost, with its depth and its number of rounds chosen by cross-validation."""
    _, depth, step = _tuned(_boosted_path, [2, 6], train)
    more = max(1.0, len(train) / _TUNING_LABELS) ** 0.5  # more labels bear more rounds
    return _boosted_path(train, test, depth, round(more * _rounds(train)[step]))[0]


def _rounds(task: Task) -> list[int]:
    return [5, 10, 20, 40] + ([80, 160] if task.targets.shape[1] <= 3 else [])


def _boosted_path(train: Task, test: Task, depth: int, only: int | None = None) -> list[Array]:
    rounds = _rounds(train) if only is None else [only]
    settings: dict[str, Any] = {"max_depth": depth, "subsample": 0.8, "eta": 0.1}
    Y: Array
    if train.classify:
        present, Y = np.unique(train.labels.values, return_inverse=True)
        if len(present) < 2:
            return [guess(train, test)] * len(rounds)
        settings.update(objective="binary:logistic", min_child_weight=0.5)
        if len(present) > 2:
            settings.update(objective="multi:softprob", num_class=len(present), eta=0.25)
    else:
        unit = float(train.centred.std()) or 1.0
        Y = train.centred / unit
    settings["colsample_bytree"] = min(1.0, 10 / np.sqrt(train.X.shape[1]))
    model = Boosted.of(boost(train.X, Y, rounds[-1], train.seed, **settings))
    path = [model(test.X, count) for count in rounds]
    if not train.classify:
        return [train.mean + unit * scores for scores in path]
    return [_widened(np.hstack([1 - p, p]) if p.shape[1] == 1 else p, present, train) for p in path]
