"""Logistic regression, for labels in which a class is rare, and for tags."""

from collections.abc import Sequence

import numpy as np

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import affine
from contextures.learning.logistic import logistic_path
from contextures.learning.probabilities import Logistic, Softmax
from contextures.learning.tag_logistic import tag_logistic_path
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, Trial
from contextures.runtime.types import Array

_STRENGTHS = (0.3, 1.5, 8, 40)  # scikit-learn's C, on rows of unit spread
# A handful of rare labels cannot tell learners apart, and the simplest is then the best bet.
_PULL = 0.05
_MOST_STEPS = 100  # of the solver; stopping there also regularises
_ABSENT_LOGIT = -30.0  # for a class that a fold's training rows lack
_MOST_WEIGHTS = 20_000  # beyond these, the folds cost more than all the other learners
_TAG_STRENGTHS = (1.5, 12, 100)
_PULL_FOR_TAGS = 0.25  # it is the one learner of its kind, beside many of least squares
_MOST_WEIGHTS_FOR_TAGS = 5000


class LogisticLearner(Learner):
    """Least squares barely moves a rare class's score, where this ranks its rows well."""

    name = "logistic regression"
    pull = _PULL
    is_costly = True
    gives_probabilities = True

    def suits(self, rows: LabelledRows) -> bool:
        is_small = rows.X.shape[1] * rows.targets.shape[1] <= _MOST_WEIGHTS
        return rows.has_rare_class() and is_small and len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        held_out = np.empty((len(_STRENGTHS), *rows.targets.shape))
        for train, test in rows.trial_folds():
            held_out[:, test] = [head.on(rows[test]) for head in _fits(rows[train], _STRENGTHS)]
        best = int(np.argmin([_log_loss(each, rows.targets) for each in held_out]))
        return Trial(self, held_out[best], lambda rows: _fits(rows, [_STRENGTHS[best]])[0])


class TagLogisticLearner(Learner):
    """Most tags are rare, so the same holds for them. They all share one strength."""

    name = "logistic regression of each tag"
    pull = _PULL_FOR_TAGS
    is_costly = True
    gives_probabilities = True

    def suits(self, rows: LabelledRows) -> bool:
        is_small = rows.X.shape[1] * rows.targets.shape[1] <= _MOST_WEIGHTS_FOR_TAGS
        return rows.target.takes_several and is_small and len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        held_out = np.empty((len(_TAG_STRENGTHS), *rows.targets.shape))
        for train, test in rows.trial_folds():
            heads = _tag_fits(rows[train], _TAG_STRENGTHS)
            held_out[:, test] = [head.on(rows[test]) for head in heads]
        best = int(((held_out - rows.targets) ** 2).sum(axis=(1, 2)).argmin())
        return Trial(self, held_out[best], lambda rows: _tag_fits(rows, [_TAG_STRENGTHS[best]])[0])


def _tag_fits(rows: LabelledRows, strengths: Sequence[float]) -> list[Head]:
    unit = np.sqrt(mean_squared_spread(rows.X))
    is_dense = isinstance(rows.X, np.ndarray)
    centre = rows.X.mean(axis=0) if is_dense else np.zeros(rows.X.shape[1])
    X = (rows.X - centre if is_dense else rows.X) / unit
    return [
        Head(Logistic(affine(None, weights / unit), levels - centre @ weights / unit))
        for weights, levels in tag_logistic_path(X, rows.targets, strengths)
    ]


def _fits(rows: LabelledRows, strengths: Sequence[float]) -> list[Head]:
    unit = np.sqrt(mean_squared_spread(rows.X))
    present = np.unique(rows.labels.values)
    is_dense = isinstance(rows.X, np.ndarray)
    centre = rows.X.mean(axis=0) if is_dense else np.zeros(rows.X.shape[1])  # it speeds the solver

    def head(weights: Array, levels: Array) -> Head:
        matrix = np.zeros((rows.X.shape[1], rows.labels.targets.shape[1]))
        offset = np.full(matrix.shape[1], _ABSENT_LOGIT)
        matrix[:, present] = weights / unit
        offset[present] = levels - centre @ weights / unit
        return Head(Softmax(affine(None, matrix, offset)))

    if len(present) == 1:
        return [head(np.zeros((len(centre), 1)), np.zeros(1))] * len(strengths)
    X = (rows.X - centre if is_dense else rows.X) / unit
    return [head(*fit) for fit in logistic_path(X, rows.labels.values, strengths, _MOST_STEPS)]


def _log_loss(probabilities: Array, targets: Array) -> float:
    if targets.shape[1] == 1:
        of_truth = np.where(targets == 1, probabilities, 1 - probabilities)
    else:
        of_truth = probabilities[targets == 1]
    return float(-np.log(np.maximum(of_truth, 1e-6)).mean())
