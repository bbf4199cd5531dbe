"""What the guesses add to the choice of rows."""

from dataclasses import dataclass, field

import numpy as np

from contextures.choosing.greedy import TakenRows
from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.data.input import Input
from contextures.data.labels.guesses import check_takes_guesses, guessed_names, read_guesses
from contextures.data.labels.merging import NamedColumn
from contextures.data.preparation import Preparation
from contextures.data.sequences.samples import model_input
from contextures.predictors.guidance import Guidance
from contextures.predictors.student import learn_student
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

_LEAST_ROWS_OF_A_CLASS = 5  # a rarer guess is a slip, or one of many numbers
_LEAST_SHARE_IN_CLASSES = 0.8


@dataclass(frozen=True)
class PoolGuesses:
    """The `column` of guesses for a pool's rows, and what it takes to learn from them."""

    column: NamedColumn
    data: Input
    preparation: Preparation
    sample: Sample
    _by_classes: dict[tuple[object, ...], Guidance] = field(default_factory=dict)

    def guidance(self, labels: EncodedLabels) -> Guidance:
        """It is learned again only when the labels bring a new class."""
        check_takes_guesses(labels.target)
        key = tuple(labels.target.classes.tolist())
        if key not in self._by_classes:
            self._by_classes.clear()
            self._by_classes[key] = self._learned(labels)
        return self._by_classes[key]

    def _learned(self, labels: EncodedLabels) -> Guidance:
        everywhere = np.arange(len(self.data))
        with (
            holding()
        ):  # classes without a label are to be expected here, and the fit names the rest
            guesses = read_guesses(self.column, labels.target)
            student = learn_student(
                self.data, self.preparation, self.sample, guesses.as_labels(), everywhere
            )
            if student is None:
                return Guidance(guesses)
            prepared = model_input(self.sample, everywhere)
            if self.preparation.words:
                prepared = self.preparation.for_model(self.data.rows)
        return Guidance(guesses, student, everywhere, student(prepared))

    def take_unchecked(self, places: Array, known: Array, most: int, picks: TakenRows) -> None:
        """Take a row of each guessed class that no `known` row was guessed as, the commonest first.

        `picks` is among the `places`, which are in random order.
        """
        names = guessed_names(self.column.cells)
        found, sizes = np.unique(names[names >= 0], return_counts=True)
        is_class = sizes >= _LEAST_ROWS_OF_A_CLASS
        if sizes[is_class].sum() < _LEAST_SHARE_IN_CLASSES * sizes.sum():
            return
        is_checked = np.isin(found, names[np.concatenate([known, places[picks.taken]]).astype(int)])
        wanted = np.flatnonzero(is_class & ~is_checked)
        for name in found[wanted[np.argsort(-sizes[wanted], kind="stable")]][:most]:
            is_offered = picks.is_open & (names[places] == name)
            if is_offered.any():
                picks.take(int(is_offered.argmax()))
