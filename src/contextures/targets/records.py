"""What a model's held-out predictions let it promise about new rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, argument, counted
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets.metrics import answer_codes, rarer_class
from contextures.targets.usual_miss import UsualMiss

# A promised accuracy holds with this confidence. The best of many thresholds is taken, which
# spends some of that.
_CONFIDENCE = 0.95

UNTESTED = (
    "This model was not tested on held-out labels. The command fit and Python's evaluate do "
    "that, given at least 10 labels that were drawn at random."
)


@saved_as("ClassRecord")
@dataclass(frozen=True, eq=False)
class ClassRecord:
    """The held-out answers, most confident first, and whether each was `right`.

    `worth` is what one row counts for, which is less than 1 if the rows of a group err together.
    Of two classes, `rarer` is the position of the one that a threshold is for, if that is known.
    """

    confidences: Array
    right: Array
    worth: float
    rarer: int | None = None

    @classmethod
    def of(
        cls, probabilities: Array, truth: Array, groups: Array, usual: Array | None = None
    ) -> "ClassRecord":
        answers = answer_codes(probabilities, usual)
        confidences = probabilities[np.arange(len(truth)), answers]
        rarer = rarer_class(truth) if probabilities.shape[1] == 2 else None
        return replace(cls.of_answers(confidences, answers == truth, groups), rarer=rarer)

    @classmethod
    def of_answers(cls, confidences: Array, right: Array, groups: Array) -> "ClassRecord":
        order = np.argsort(-confidences, kind="stable")
        centred = right - right.mean()
        sizes = np.bincount(groups)
        worth = float(sizes.sum() / (sizes**2).sum())  # without a mistake, assume the worst
        if centred.any():
            together = (np.bincount(groups, centred) ** 2).sum()
            worth = float((centred**2).sum() / max(together, (centred**2).sum()))
        return cls(confidences[order], right[order], worth)

    def lower_bounds(self) -> Array:
        """For the first 1, 2, … answers, the accuracy that they show: Clopper and Pearson's."""
        hits = self.worth * self.right.cumsum()
        misses = self.worth * (~self.right).cumsum()
        return np.where(
            hits > 0, betaincinv(np.maximum(hits, 1e-9), misses + 1, 1 - _CONFIDENCE), 0
        )

    def n_sure(self, accuracy: float) -> int:
        """Count the most answers, from the first on, that can be promised to be that accurate."""
        ends_a_tie = np.diff(self.confidences, append=-1) < 0
        enough = np.flatnonzero((self.lower_bounds() >= accuracy) & ends_a_tie)
        return int(enough[-1]) + 1 if len(enough) else 0

    def n_to_add(self, accuracy: float) -> int:
        """Count the further labels that a promise would need even if every answer were right."""
        return max(0, math.ceil(_clean_run_for(accuracy) / self.worth) - len(self.right))

    def least_confidence(self, accuracy: float) -> float | None:
        """Return the confidence from which answers are that accurate, or None if none is known."""
        count = self.n_sure(accuracy)
        return float(self.confidences[count - 1]) if count else None


def _clean_run_for(accuracy: float) -> int:
    return math.ceil(math.log(1 - _CONFIDENCE) / math.log(accuracy))


def why_nothing_is_sure(record: ClassRecord | None, accuracy: float) -> str:
    """Explain why no answer can be promised to have an `accuracy`."""
    promise = f"an accuracy of {100 * accuracy:g}%"
    lead = f"The labels are too few to promise {promise}, so no row is marked as sure."
    if record is None:
        return f"{lead} {UNTESTED} For this promise, add at least {_clean_run_for(accuracy):,}."
    n_more = record.n_to_add(accuracy)
    if n_more > 0:
        return f"{lead} Label at least {counted(n_more, 'more row')}, drawn at random."
    best = math.floor(100 * record.lower_bounds().max())
    return (
        f"{lead} The {len(record.right):,} tested ones promise at most {best}%. Ask for that, or "
        "label more rows, drawn at random."
    )


@saved_as("NumberRecord")
@dataclass(frozen=True, eq=False)
class NumberRecord:
    """The held-out `misses` in ascending order, each over the usual miss at its prediction.

    The usual miss is `usual` at some predictions, the `ends`, and runs in lines between them.
    """

    ends: Array
    usual: Array
    misses: Array

    @classmethod
    def of(cls, predictions: Array, truth: Array) -> "NumberRecord":
        misses = abs(predictions - truth)
        usual = UsualMiss.of(predictions, misses)
        return cls(usual.knots, usual.sizes, np.sort(misses / usual.without_own))

    def with_more(self, predictions: Array, truth: Array) -> "NumberRecord":
        """Add the misses of further rows, which do not move the usual miss."""
        more = abs(predictions - truth) / self.usual_miss(predictions)
        return replace(self, misses=np.sort(np.concatenate([self.misses, more])))

    def usual_miss(self, predictions: Array) -> Array:
        return np.interp(predictions, self.ends, self.usual)

    def allows(self, coverage: float) -> bool:
        return self.rank(coverage) <= len(self.misses)

    def half_widths(self, predictions: Array, coverage: float) -> Array:
        """Return how far the truth may lie from each prediction, by the conformal rule."""
        if not self.allows(coverage):
            n_tested = len(self.misses)
            cause = (
                f"{argument('coverage')} {coverage:g} needs at least "
                f"{math.ceil(round(coverage / (1 - coverage), 6)):,} tested labels, and the model "
                f"has {n_tested:,}. Label more rows."
            )
            most = math.floor(100 * n_tested / (n_tested + 1)) / 100
            raise InputError(in_lines(cause, retry("Or ask for less", coverage=most)))
        return self.misses[self.rank(coverage) - 1] * self.usual_miss(predictions)

    def rank(self, coverage: float) -> int:
        """Return which miss, from the smallest as 1, bounds that share of new ones."""
        return math.ceil(round(coverage * (len(self.misses) + 1), 6))
