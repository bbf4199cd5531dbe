"""What held-out probabilities show about a model of tags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.class_outcome import scores_of_class, trust_in
from contextures.targets.metrics import LEAST_WEIGHT, squared_misses
from contextures.targets.outcome import Outcome, Records
from contextures.targets.records import ClassRecord

# A calibrated model is seldom this sure that a tag is missing or wrong, however hard the task.
_SURE_OF_A_SLIP = 0.9
# With fewer labels than these, the model hardly knows a tag, and so cannot call it wrong.
_LEAST_LABELS_TO_DOUBT = 5


def chance_of_all_right(outputs: Array, marks: Array) -> Array:
    """Return the chance that each row has just the marked tags, if tags were independent."""
    return np.where(marks, outputs, 1 - outputs).prod(axis=1)


@dataclass(frozen=True)
class TagOutcome(Outcome):
    """`names` are the tags, and `thresholds` the probabilities from which they are given."""

    names: list[Any]
    thresholds: Array

    usual_exponent = 0.13  # as for classes

    @cached_property
    def record(self) -> ClassRecord:
        """An answer is right if all its tags are. That for a skipped row counts as wrong."""
        outputs = np.concatenate([self.outputs, self.skipped])
        answers = outputs >= self.thresholds
        truth = np.concatenate([self.truth, self.worst_labels(self.skipped)])
        own_groups = self.groups.max() + 1 + np.arange(len(self.skipped))
        return ClassRecord.of_answers(
            chance_of_all_right(outputs, answers),
            (answers == truth).all(axis=1),
            np.concatenate([self.groups, own_groups]),
        )

    def worst_labels(self, outputs: Array) -> Array:
        return (outputs < self.thresholds).astype(np.int8)

    def mistakes(self) -> dict[str, Records]:
        return {"by_tag": [self._of_tag(at) for at in range(len(self.names))]}

    def _of_tag(self, at: int) -> dict[str, Any]:
        threshold = float(self.thresholds[at])
        is_labelled, is_given = self.truth[:, at] == 1, self.outputs[:, at] >= threshold
        n_either = int(is_labelled.sum() + is_given.sum())
        n_hits = int((is_labelled & is_given).sum())
        return {
            **scores_of_class(
                self.names[at], is_labelled, is_given, self.skipped[:, at] >= threshold
            ),
            "threshold": threshold,
            "f1": 2 * n_hits / n_either if n_either else None,
            "missed": int(is_labelled.sum()) - n_hits,
            "wrongly_given": int(is_given.sum()) - n_hits,
        }

    def trust(self) -> dict[str, Records]:
        return trust_in(self.record)

    def suspicion(self) -> Array:
        """Return the doubt about each row's most suspect tag, which it may have or lack.

        A tag that it has is weighed against the tag's share, so that none is suspect for being
        rare.
        """
        shares = np.minimum(self.truth.mean(axis=0), 0.5)
        against, in_favour = (1 - self.outputs) * shares, self.outputs * (1 - shares)
        of_given = against / np.maximum(against + in_favour, LEAST_WEIGHT)
        is_known = self.truth.sum(axis=0) >= _LEAST_LABELS_TO_DOUBT
        return np.where(self.truth, of_given * is_known, self.outputs).max(axis=1)

    def are_doubted(self) -> Array:
        return self.suspicion() > 0.5

    def stand_out(self) -> Array:
        return self.suspicion() >= _SURE_OF_A_SLIP

    def chance(self, guessed: Array) -> Array:
        """Chance is a level, as it is for classes."""
        return np.tile(self.truth.mean(axis=0), (len(self.truth), 1))

    def steady_error(self) -> float:
        return float(squared_misses(self.truth, self.outputs).mean())

    def may_flatter(self, is_higher: bool) -> bool:
        return is_higher

    def contrast(self, on_tested: float, on_others: float, is_higher: bool) -> str:
        return (
            f"the likeliest tag has a probability of {on_tested:.0%} on them, and of "
            f"{on_others:.0%} on the others"
        )
