"""The fitted model: all that the stages of a fit leave, and all that is saved of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from contextures.core.labels import check_one_each
from contextures.core.maps import RowMap
from contextures.data.labels.guesses import Guesses
from contextures.data.preparation import Preparation
from contextures.encoders.encoder import Encoder
from contextures.predictors.familiarity import BaseFamiliarity, Marked, Watched
from contextures.predictors.guessing import Guessing
from contextures.predictors.guidance import with_guesses
from contextures.predictors.withheld import WithheldRecord
from contextures.runtime.checks import check_between, check_share
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets import Target
from contextures.targets.records import UNTESTED, why_nothing_is_sure


@saved_as("FittedModel")
@dataclass(frozen=True, eq=False)
class FittedModel:
    """`function` takes what `preparation` makes of some rows, and gives the `target`'s outputs.

    `encoder` is the best contexture's, and `learners` describes the blend. `familiarity` knows what
    the training rows were like. A test adds its `record`, on which all promises rest. That is
    withheld if a finding undermines the test. All that is for rows without a guess. `guessing`
    holds the rest, if the model has learned from guesses.
    """

    preparation: Preparation
    function: RowMap
    encoder: Encoder
    learners: list[dict[str, Any]]
    target: Target
    familiarity: BaseFamiliarity | None
    record: Any
    id_column: str | None
    guessing: Guessing | None = None

    def guesses_of(self, X: Any, given: Any) -> Guesses | None:
        """Return any guesses of the rows: those `given` as values or by name, or else their own."""
        if self.guessing is None and given is not None:
            raise InputError(f"This model reads no guesses, so leave out {argument('guess')}.")
        return self.guessing.read(X, given, self.target) if self.guessing else None

    def with_guesses(self, outputs: Array, guesses: Guesses | None) -> Array:
        """Correct the function's outputs by the rows' own guesses. Any mark stays at their end."""
        if guesses is None or self.guessing is None:
            return outputs
        check_one_each("guess", guesses.values, len(outputs))
        own, marks = np.hsplit(outputs, [self.target.n_outputs])
        return np.hstack([with_guesses(own, guesses, self.guessing.correction), marks])

    def watched(self) -> RowMap:
        """Return the function, with a warning if the rows have moved from the training rows."""
        if isinstance(self.record, WithheldRecord) and self.record.leaks:
            self.record.warn()
        if self.familiarity is None:
            return self.function
        return Watched(self.function, self.familiarity, self.preparation)

    def marked(self, function: RowMap | None) -> RowMap:
        """Add a last output to `function`, which is 1 for an unfamiliar row."""
        return Marked(function, self.familiarity)

    def check_familiarity(self) -> None:
        if self.familiarity is None:
            raise InputError("This model does not know its training rows. Fit it again.")

    def sure(self, marked_outputs: Array, least_confidence: float | Array) -> Array:
        """Mark the familiar rows whose answer has that confidence."""
        is_familiar = marked_outputs[:, -1] == 0
        return is_familiar & (self.target.confidences(marked_outputs[:, :-1]) >= least_confidence)

    def sure_from(self, accuracy: float) -> Callable[[Guesses | None], float | Array]:
        """Return `least_confidence` as a function of the guesses. If it reads none, warn now."""
        check_share(argument("accuracy"), accuracy)
        if self.guessing:
            return partial(self.least_confidence, accuracy)
        least = self.least_confidence(accuracy)
        return lambda _: least

    def least_confidence(self, accuracy: float, guesses: Guesses | None = None) -> float | Array:
        """Return the confidence from which that `accuracy` is promised, or warn and give ∞.

        With `guesses`, each row may have its own.
        """
        check_share(argument("accuracy"), accuracy)
        if isinstance(self.record, WithheldRecord):
            self.record.warn()
            return np.inf
        if guesses and self.guessing and self.guessing.of_guessed:
            return self.guessing.least_confidences(accuracy, guesses, self.record)
        least = None if self.record is None else self.record.least_confidence(accuracy)
        if least is None:
            notify(Code.TOO_FEW_LABELS, why_nothing_is_sure(self.record, accuracy))
        return np.inf if least is None else least

    def cut_at(self, threshold: float) -> Callable[[Array], Array]:
        """Return what answers with the rarer of two classes from that probability on.

        For tags, it answers with each tag that reaches that probability.
        """
        if cut := self.target.cut_at(threshold):
            check_between(argument("threshold"), threshold)
            return lambda outputs: cut.decode(outputs[:, : cut.n_outputs])
        classes = self.target.classes
        if len(classes) != 2:
            raise InputError(
                f"{argument('threshold')} needs two classes, and the model has {len(classes):,}."
            )
        check_between(argument("threshold"), threshold)
        rarer = None if self.record is None else self.record.rarer
        if rarer is None:
            rarer = 1
            notify(
                Code.THRESHOLD_CLASS,
                "This model does not know its rarer class, so the threshold is for the second.",
                quoting=f"That is {listing(classes[1:])}.",
            )
        return lambda outputs: classes[np.where(outputs[:, rarer] >= threshold, rarer, 1 - rarer)]

    def check_coverage(self, coverage: float) -> None:
        check_share(argument("coverage"), coverage)
        if self.record is None:
            raise InputError(f"No interval is known. {UNTESTED}")
        if isinstance(self.record, WithheldRecord):
            raise InputError(f"No interval is known. {self.record.doubt()}")
        self.record.half_widths(np.zeros(0), coverage)

    def interval(self, outputs: Array, coverage: float, guesses: Guesses | None = None) -> Array:
        """Return the low and the high end for each row's number."""
        half = self.record.half_widths(outputs[:, 0], coverage)
        if guesses and self.guessing and self.guessing.of_guessed:
            half = self.guessing.half_widths(outputs[:, 0], coverage, guesses, half)
        ends = outputs[:, :1] - half[:, None], outputs[:, :1] + half[:, None]
        return np.column_stack([self.target.decode(end) for end in ends])
