"""What a learner is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contextures.core.maps import RowMap
from contextures.learning.folds import Fold
from contextures.predictors.defaults import (
    CHOICE_LABELS,
    FOLDS,
    LEAST_LABELS_TO_REFIT,
    MOST_LABELS_FOR_FULL_TRIALS,
)
from contextures.predictors.labelled import LabelledRows
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array, Matrix

# A kernel's head holds its rows, so heads of more cells than this are not kept for a second use.
_MOST_KEPT_CELLS = 500_000


@dataclass(frozen=True)
class Head:
    """A fitted learner.

    `known` gives its output for input rows by their numbers, which saves embedding them again.
    """

    function: RowMap
    known: Callable[[Array], Array] | None = None

    def on(self, rows: LabelledRows) -> Array:
        return self.at(rows.labels.rows, rows.X)

    def at(self, rows: Array, X: Matrix) -> Array:
        """Predict the input `rows`, whose features are `X`."""
        return self.known(rows) if self.known else self.function(X)


@dataclass(frozen=True)
class Trial:
    """A learner's predictions of labels that it did not see, and how to fit it for good."""

    learner: "Learner"
    held_out: Array
    #: Fits the learner on some labels, with the settings that this trial chose.
    fit: Callable[[LabelledRows], Head]
    #: Those settings, in words.
    setting: str = ""
    #: For a contexture, the mean squared error of plain ridge on its first components.
    error_by_dimension: dict[int, float] = field(default_factory=dict)
    #: The one head that made `held_out`, if there was no cross-validation.
    head: Head | None = None
    #: Whether that head is a cheaper one than `fit` would make of the same labels.
    is_rough: bool = False

    def error(self, rows: LabelledRows) -> float:
        """Return the mean squared error on the `rows` that were held out."""
        return float(((self.held_out - rows.targets) ** 2).mean())


class Learner(ABC):
    """One way to predict the labels."""

    #: What the report calls it, and the SPEC of the context that it probes.
    name: str
    context: str | None = None
    #: Whether it learns from rows without labels.
    uses_unlabelled = False
    #: Whether it is tried even when the time is spent.
    essential = False
    #: Whether its head takes all that the preparation gives, such as words, and not only features.
    takes_prepared = False
    #: Whether its outputs are probabilities already, and need no link.
    gives_probabilities = False
    #: Its settings are tuned on at most this many labels.
    tuning_labels = CHOICE_LABELS
    #: How hard the blend holds its weight down. A kind with few members gets less.
    pull = 1.0
    #: It gets no weight unless it lowers the blend's held-out error by this share.
    least_gain = 0.0
    #: Whether it shares its own folds among the threads. If so, it is tried after the others.
    is_tried_alone = False
    #: Whether each further label costs it much time. If so, a time limit lowers `most_labels`.
    is_costly = False
    most_labels = math.inf
    #: Whether it takes long to predict. If so, the blend drops it when the others can stand in.
    is_slow = False
    #: Whether it is made of trees. If a time limit cuts such a one, the baseline's trees stand in.
    has_trees = False

    def suits(self, rows: LabelledRows) -> bool:
        """Say whether it can be tried on these labels."""
        return True

    def affordable(self, rows: LabelledRows) -> LabelledRows:
        """Return the rows, or as many of them as it has time to fit."""
        return rows.drawn(self.most_labels)

    @abstractmethod
    def trial(self, rows: LabelledRows) -> Trial:
        """Predict each of the rows from the others."""

    def trial_on(self, train: LabelledRows, test: LabelledRows) -> Trial:
        """Predict `test` from `train`, which is enough when labels are many."""
        tuned = self.trial(train.at_most(self.tuning_labels))
        head = tuned.fit(train)
        return replace(tuned, held_out=head.on(test), head=head)

    def rough_trial_on(self, train: LabelledRows, test: LabelledRows) -> Trial:
        """Do the same, but sooner, for a slow learner on very many labels."""
        return self.trial_on(train.drawn(MOST_LABELS_FOR_FULL_TRIALS), test)


class RefittedLearner(Learner):
    """A learner that has no closed form for its held-out error, and is refitted in each fold."""

    @abstractmethod
    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        """Fit the labels. `rough` allows a cheaper fit, for a fold."""

    def has_rough_fit(self, rows: LabelledRows) -> bool:
        """Say whether `rough` changes the fit of these rows."""
        return False

    def suits(self, rows: LabelledRows) -> bool:
        return len(rows) >= LEAST_LABELS_TO_REFIT and len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        return self.cross_validated(rows, FOLDS)

    def cross_validated(self, rows: LabelledRows, n_folds: int) -> Trial:
        held_out = np.empty(rows.targets.shape)

        def fill(fold: Fold) -> None:
            train, test = fold
            held_out[test] = self._shared_fit(rows[train], rough=True).on(rows[test])

        parallel(fill, rows.trial_folds(n_folds))
        return Trial(self, held_out, self._shared_fit)

    @cached_property
    def _kept_heads(self) -> dict[Hashable, Head]:
        return {}

    def _shared_fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        """Fit the labels, unless this very fit was made before. A test asks for most fits twice."""
        stop_if_late()
        if rows.X.size > _MOST_KEPT_CELLS:
            return self.fit(rows, rough)
        labels = rows.labels.rows.tobytes(), rows.targets.tobytes(), rows.groups.tobytes()
        key = (*labels, rows.seed, rough and self.has_rough_fit(rows))
        head = self._kept_heads.pop(key, None)
        if head is None:
            head = self._kept_heads[key] = self.fit(rows, rough)
        return head

    def trial_on(self, train: LabelledRows, test: LabelledRows) -> Trial:
        head = self.fit(train)
        return Trial(self, head.on(test), self.fit, head=head)
