"""The trees that a blend falls back on, when a time limit has cut its own."""

from collections.abc import Callable

import numpy as np

from contextures.core.maps import affine
from contextures.learning.folds import Fold
from contextures.predictors.baselines import tune_trees
from contextures.predictors.defaults import LEAST_LABELS_TO_REFIT
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, Trial
from contextures.runtime.resources import parallel
from contextures.targets import Loss, Target

_PULL = 0.1  # it stands for all the learners of trees, and often for most of the kernels


class FallbackTrees(Learner):
    """The test's baseline of boosted trees, tuned and fitted just as that is."""

    name = "tuned boosted trees"
    context = "trees"
    pull = _PULL

    def __init__(self, target: Target) -> None:
        self.gives_probabilities = target.loss is Loss.LOGISTIC

    def suits(self, rows: LabelledRows) -> bool:
        return len(rows) >= LEAST_LABELS_TO_REFIT and len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        fit = _tuned(rows)
        held_out = np.empty(rows.targets.shape)

        def fill(fold: Fold) -> None:
            train, test = fold
            held_out[test] = fit(rows[train]).on(rows[test])

        parallel(fill, rows.trial_folds())
        return Trial(self, held_out, fit)

    def trial_on(self, train: LabelledRows, test: LabelledRows) -> Trial:
        fit = _tuned(train)
        head = fit(train)
        return Trial(self, head.on(test), fit, head=head)


def _tuned(rows: LabelledRows) -> Callable[[LabelledRows], Head]:
    fit_trees = tune_trees(rows)
    learned_outputs = rows.target.compact(np.eye(rows.labels.targets.shape[1]))
    return lambda some: Head(affine(fit_trees(some), learned_outputs))
