"""Logistic regression, for labels in which a class is rare."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import RowMap, affine
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, Trial
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix

_STRENGTHS = (0.3, 1.5, 8, 40)  # scikit-learn's C, on rows of unit spread
# A handful of rare labels cannot tell learners apart, and the simplest is then the best bet.
_PULL = 0.05
_ABSENT_LOGIT = -30.0  # for a class that a fold's training rows lack
_MOST_WEIGHTS = 20_000  # beyond these, the folds cost more than all the other learners


@saved_as("Softmax")
@dataclass(frozen=True, eq=False)
class Softmax(RowMap):
    """The probabilities for the logits of `inner`. Of two classes, only the second's is given."""

    inner: RowMap

    def __call__(self, X: Matrix) -> Array:
        probabilities = softmax(self.inner(X), axis=1)
        return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


class LogisticLearner(Learner):
    """Least squares barely moves a rare class's score, where this ranks its rows well."""

    name = "logistic regression"
    pull = _PULL
    gives_probabilities = True

    def suits(self, rows: LabelledRows) -> bool:
        is_small = rows.X.shape[1] * rows.targets.shape[1] <= _MOST_WEIGHTS
        return rows.has_rare_class() and is_small and len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        folds = [(rows[train], test) for train, test in rows.folds()]
        held_out = np.empty((len(_STRENGTHS), *rows.targets.shape))
        for predictions, strength in zip(held_out, _STRENGTHS, strict=True):
            for train, test in folds:
                predictions[test] = _fit(train, strength).function(rows.X[test])
        best = int(np.argmin([_log_loss(each, rows.targets) for each in held_out]))
        return Trial(self, held_out[best], lambda rows: _fit(rows, _STRENGTHS[best]))


def _fit(rows: LabelledRows, strength: float) -> Head:
    unit = np.sqrt(mean_squared_spread(rows.X))
    present = np.unique(rows.labels.values)
    matrix = np.zeros((rows.X.shape[1], rows.labels.targets.shape[1]))
    offset = np.full(matrix.shape[1], _ABSENT_LOGIT)
    offset[present] = 0
    if len(present) > 1:
        X = rows.X / unit
        centre = X.mean(axis=0) if isinstance(X, np.ndarray) else None  # it speeds the solver
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=strength)
            model.fit(X if centre is None else X - centre, rows.labels.values)
        fitted = present[-len(model.coef_) :]  # of two classes, only the second has weights
        matrix[:, fitted] = model.coef_.T / unit
        offset[fitted] = model.intercept_ - (0 if centre is None else model.coef_ @ centre)
    return Head(Softmax(affine(None, matrix, offset)))


def _log_loss(probabilities: Array, targets: Array) -> float:
    if targets.shape[1] == 1:
        of_truth = np.where(targets == 1, probabilities, 1 - probabilities)
    else:
        of_truth = probabilities[targets == 1]
    return float(-np.log(np.maximum(of_truth, 1e-6)).mean())
