"""The student: a function of a row that has learned the guesses of the other rows.

It reads no true label, so one student serves every fold of a test.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.core.sequences import UsualFeatures
from contextures.core.texts import MiddleLayers, Words
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.learning.directions import UnitFeatures
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Learner, Trial
from contextures.predictors.learners.kernels import LinearLearner
from contextures.predictors.learners.spaces import CosineSpace, UnitBlock
from contextures.predictors.learners.trees import BoostedLearner
from contextures.predictors.learners.words import SpaceRidge
from contextures.predictors.links import Linked
from contextures.runtime.notices import holding
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as

_LOTS = 5
# Each standard deviation of the rows is cut into this many stripes, which take the lots in turn.
# So near rows are in different lots, and yet rounding moves hardly any row to another.
_STRIPES = 40
_LEAST_GUESSES = 40  # that each lot must leave to learn from
_MOST_GUESSES = 10_000  # more would teach little more
_TRIAL_GUESSES = 2500
_TUNING_GUESSES = 800
_ROWS_PER_JUDGED = 4
_WIDEST_FOR_TREES = 300  # wider rows are pixels or an embedding
_MOST_WEIGHTS = 10_000_000  # on words, in all lots together; this bounds the size of a model


@saved_as("Lots")
@dataclass(frozen=True, eq=False)
class Lots(RowMap):
    """Deals each row into a lot by its features alone, so that it is in the same one each time."""

    direction: Array
    count: int

    @classmethod
    def of(cls, features: Matrix, rng: np.random.Generator) -> "Lots":
        direction = np.asarray(rng.normal(size=features.shape[1]))
        return cls(direction * _STRIPES / (np.std(features @ direction) or 1.0), _LOTS)

    def __call__(self, X: Any) -> Array:
        return np.rint(UsualFeatures()(X) @ self.direction).astype(np.int64) % self.count


@saved_as("Student")
@dataclass(frozen=True, eq=False)
class Student(RowMap):
    """Each row is answered by the one of the `parts` that saw no guess of that row's lot.

    So a row that it learned from is answered like a new one, in the test and in `predict` alike.
    """

    lots: Lots
    parts: list[RowMap]

    def __call__(self, X: Any) -> Array:
        lots = self.lots(X)
        return np.array([part(X) for part in self.parts])[lots, np.arange(len(lots))]


def learn_student(
    data: Input,
    preparation: Preparation,
    sample: Sample,
    guessed: EncodedLabels,
    labelled: Array,
    groups: Array | None = None,
) -> Student | None:
    """Learn the `guessed` labels, or return None if they are too few or all alike.

    The part that answers for one of the `labelled` rows sees no guess of its group either.
    """
    guessed = guessed[np.sort(sample.rng("student").permutation(len(guessed))[:_MOST_GUESSES])]
    if len(guessed) < _LEAST_GUESSES or np.ptp(guessed.values) == 0:
        return None
    copies = sample.inverse[guessed.rows]
    rows = LabelledRows(sample.rows[copies], guessed, copies, sample.seed)
    lots = Lots.of(rows.X, sample.rng("lots"))
    of_guessed, of_labelled = lots(rows.X), lots(sample.rows[sample.inverse[labelled]])

    if groups is not None:  # rows that were given apart have none
        groups = np.pad(groups.astype(float), (0, len(data) - len(groups)), constant_values=np.nan)

    def lesson(lot: int) -> Array:
        is_apart = of_guessed != lot
        if groups is not None:
            is_apart &= ~np.isin(groups[guessed.rows], groups[labelled[of_labelled == lot]])
        return np.flatnonzero(is_apart)

    lessons = [lesson(lot) for lot in range(_LOTS)]
    if min(map(len, lessons)) < _LEAST_GUESSES:
        return None
    trial, judged = _best_trial(_learners(data, preparation, rows), rows)
    link = rows.target.link(trial.held_out, judged.labels.values)

    def part(lesson: Array) -> RowMap:
        function = trial.fit(rows[lesson]).function
        if not trial.learner.takes_prepared:
            function = preparation.on_features(function)
        return Linked(function, link)

    return Student(lots, parallel(part, lessons))


def _best_trial(learners: list[Learner], rows: LabelledRows) -> tuple[Trial, LabelledRows]:
    """Return the trial of the learner that predicts the guesses best, and the rows that it did."""
    some = rows.at_most(_TRIAL_GUESSES)
    train, test = (some[part] for part in some.split(len(some) // _ROWS_PER_JUDGED))
    trials = [learner.trial_on(train, test) for learner in learners if learner.suits(train)]
    return replace(min(trials, key=lambda trial: trial.error(test)), head=None), test


def _learners(data: Input, preparation: Preparation, rows: LabelledRows) -> list[Learner]:
    learners: list[Learner] = []
    is_narrow = rows.X.shape[1] <= _WIDEST_FOR_TREES
    if is_narrow:
        learners += [LinearLearner(), BoostedLearner(deep=True), BoostedLearner(deep=False)]
    if preparation.words or not is_narrow:
        learners.append(SpaceRidge(_space(data, preparation, rows), most_exact=_TUNING_GUESSES))
    for learner in learners:
        learner.tuning_labels = _TUNING_GUESSES
    return learners


def _space(data: Input, preparation: Preparation, rows: LabelledRows) -> CosineSpace:
    """Return the features, beside any words and middle layers."""
    unit_features = UnitFeatures.fit(rows.X)
    blocks = [UnitBlock(unit_features, unit_features(rows.X))]
    if preparation.words:
        with holding():  # the user has had the notices about these rows
            texts = preparation.for_model(data.rows[rows.labels.rows])
        if _LOTS * texts.words.shape[1] * rows.targets.shape[1] <= _MOST_WEIGHTS:
            blocks.append(UnitBlock(Words(), Words()(texts)))
        if texts.layers is not None:
            blocks.append(UnitBlock(MiddleLayers(), MiddleLayers()(texts)))
    return CosineSpace("the guessed rows", blocks, rows.labels.rows)
