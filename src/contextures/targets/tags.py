"""The target that gives each row any number of tags."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.loss import Loss
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets.base import HasValues, Target
from contextures.targets.leaks import TagLeaks
from contextures.targets.metrics import BRIER, TAG_METRICS
from contextures.targets.tag_link import TagLink
from contextures.targets.tag_metrics import thresholds_for
from contextures.targets.tag_outcome import TagOutcome, chance_of_all_right

#: Says "no tag" where the separator is blank, since readers trim a cell.
EMPTY_LIST = "[]"
_EVEN_ODDS = 0.5


def joined(tags: Any, separator: str) -> str:
    """Write some tags as one cell. A lone separator stands for none."""
    return separator.join(map(str, tags)) or separator.strip() or EMPTY_LIST


@dataclass(frozen=True)
class TagCell:
    """One row's label on its way from a reader: its `tags`, and how the user writes those.

    It is no sequence, so an array holds it as it holds a class. `columns` names all the tags of an
    indicator matrix.
    """

    tags: tuple[Any, ...]
    separator: str
    columns: tuple[Any, ...] | None = None

    def __str__(self) -> str:
        return joined(self.tags, self.separator)


@saved_as("Tags")
@dataclass(frozen=True, eq=False)
class Tags(Target):
    """A value is a row of 0s and 1s, one for each of the `classes`. The outputs are their chances.

    A tag is given from its threshold on, which is a half until a fit has set the `thresholds`.
    `is_matrix` says that the user gave an indicator matrix, and not the tags' names.
    """

    classes: Array
    separator: str
    is_matrix: bool = False
    thresholds: Array | None = None

    task = "tags"
    noun = "tags"
    metrics = TAG_METRICS
    default_metric = "micro_f1"
    second_metric = BRIER
    promise = "accuracy"
    loss = Loss.LOGISTIC
    unseen_mistakes = 3
    takes_several = True
    gives_shares = True

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def as_given(self, values: Array) -> Array:
        return np.array([joined(tags, self.separator) for tags in self.lists(values)], object)

    def lists(self, values: Array) -> list[list[Any]]:
        """Return the names of each row's tags."""
        return [self.classes[row].tolist() for row in values.astype(bool)]

    def encode(self, values: Array) -> Array:
        return values.astype(np.float64)

    def marks(self, outputs: Array) -> Array:
        """Return the values that these outputs answer with."""
        return (outputs >= self._cuts).astype(np.int8)

    def decode(self, outputs: Array) -> Array:
        return self.as_given(self.marks(outputs))

    def shown(self, outputs: Array) -> str:
        return str(self.decode(outputs[None])[0])

    def answering_for(self, metric: str, held_out: Array) -> "Tags":
        return replace(self, thresholds=thresholds_for(held_out, metric))

    def as_answered(self, outputs: Array) -> Array:
        return self.encode(self.marks(outputs))

    def cut_at(self, threshold: float) -> "Tags":
        """Return the target that gives every tag from that probability on."""
        return replace(self, thresholds=np.full(self.n_outputs, threshold))

    def confidences(self, outputs: Array) -> Array:
        return chance_of_all_right(outputs, self.marks(outputs))

    def link(self, held_out: Array, values: Array) -> TagLink:
        return TagLink.of_scores(held_out, self.encode(values))

    def link_of_probabilities(self, held_out: Array, values: Array) -> TagLink:
        return TagLink.of_probabilities(held_out, self.encode(values))

    def outcome(self, values: Array, outputs: Array, groups: Array) -> TagOutcome:
        return TagOutcome(values, outputs, groups, self.classes.tolist(), self._cuts_for(outputs))

    def leaks(self, values: Array) -> TagLeaks:
        return TagLeaks(values, self.classes.tolist())

    def one_of_each(self, values: Array) -> Array:
        return np.unique(values.argmax(axis=0)[values.any(axis=0)])

    def margins(self, outputs: Array) -> Array:
        """Return how far the tag that is most in doubt lies from its threshold."""
        return abs(outputs - self._cuts_for(outputs)).min(axis=1)

    def columns(self, outputs: Array) -> pd.DataFrame:
        frame = pd.DataFrame(outputs, columns=[f"p_{name}" for name in self.classes])
        frame.insert(0, "prediction", self.decode(outputs))
        return frame

    def class_counts(self, labels: HasValues) -> list[dict[str, Any]]:
        pairs = zip(self.classes.tolist(), labels.values.sum(axis=0).tolist(), strict=True)
        return [{"class": name, "labels": count} for name, count in pairs]

    @property
    def _cuts(self) -> Array:
        return np.full(self.n_outputs, _EVEN_ODDS) if self.thresholds is None else self.thresholds

    def _cuts_for(self, outputs: Array) -> Array:
        """Return the thresholds, or without any those that these rows' `outputs` would get."""
        if self.thresholds is None:
            return thresholds_for(outputs, self.default_metric)
        return self.thresholds
