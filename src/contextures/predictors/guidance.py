"""How a fit draws on guesses. The student corrects the blend, and a row's own guess corrects that.

So the model's function needs no guess, and serves the rows that have none.
"""

from dataclasses import dataclass

import numpy as np

from contextures.core.maps import RowMap
from contextures.data.labels.guesses import Guesses
from contextures.predictors.blend import Blend
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.student import Student
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as
from contextures.targets.corrections import Correction

_LEAST_LABELS = 3  # fewer leave nothing to hold out


@saved_as("Corrected")
@dataclass(frozen=True, eq=False)
class Corrected(RowMap):
    """correction(inner(x), opinion(x))."""

    inner: RowMap
    opinion: RowMap
    correction: Correction

    def __call__(self, X: Matrix) -> Array:
        return self.correction(self.inner(X), self.opinion(X))


@dataclass(frozen=True)
class Guidance:
    """The `guesses` of all input rows, and any `student`. Neither has seen a true label.

    `of_student` holds its outputs for some input `rows`, in ascending order: at least the labelled.
    """

    guesses: Guesses
    student: Student | None = None
    rows: Array | None = None
    of_student: Array | None = None

    def student_at(self, rows: Array) -> Array:
        assert self.rows is not None
        assert self.of_student is not None
        return self.of_student[np.searchsorted(self.rows, rows)]

    def fit(self, blend: Blend, judged_on: LabelledRows) -> "Corrections":
        """Learn how far to follow each, from the labels on which the `blend` was weighed."""
        labels, held_out = judged_on.labels, blend.held_out()
        by_student = by_guess = None
        if self.student and len(labels) >= _LEAST_LABELS:
            opinion = self.student_at(labels.rows)
            by_student = labels.target.correction(held_out, opinion, labels.values, is_student=True)
            held_out = by_student(held_out, opinion)
        own = self.guesses[labels.rows]
        given = np.flatnonzero(own.is_given)
        if len(given) >= _LEAST_LABELS:
            opinion = own[given].as_outputs()
            by_guess = labels.target.correction(held_out[given], opinion, labels.values[given])
        return Corrections(self, by_student, by_guess)


@dataclass(frozen=True)
class Corrections:
    """What the labels have made of some `guidance`. The `rows` of each method are input rows."""

    guidance: Guidance
    by_student: Correction | None
    by_guess: Correction | None

    def function(self, blend: RowMap) -> RowMap:
        """Return the same as `after_student`, as a function of any prepared rows."""
        student = self.guidance.student
        return Corrected(blend, student, self.by_student) if student and self.by_student else blend

    def after_student(self, outputs: Array, rows: Array) -> Array:
        if self.by_student is None:
            return outputs
        return self.by_student(outputs, self.guidance.student_at(rows))

    def after_guess(self, outputs: Array, rows: Array) -> Array:
        return with_guesses(outputs, self.guidance.guesses[rows], self.by_guess)

    def after_both(self, outputs: Array, rows: Array) -> Array:
        return self.after_guess(self.after_student(outputs, rows), rows)


def with_guesses(outputs: Array, guesses: Guesses, correction: Correction | None) -> Array:
    """Correct the `outputs` of the rows that have a guess."""
    if correction is None:
        return outputs
    corrected = correction(outputs, guesses.as_outputs())
    return np.where(guesses.is_given[:, None], corrected, outputs)
