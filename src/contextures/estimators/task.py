"""The labelled rows that one choice or fit may see, and the parts that learn from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from contextures.core.labels import Labels
from contextures.core.maps import RowMap
from contextures.learning.folds import Fold, make_folds
from contextures.runtime.types import Array, Matrix


@dataclass(frozen=True, eq=False)
class Task:
    """Prepared rows `X` with their `labels`. Rows of one of the `groups` are held out together."""

    X: Matrix
    labels: Labels
    groups: Array
    seed: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, subset: Any) -> "Task":
        return replace(
            self, X=self.X[subset], labels=self.labels[subset], groups=self.groups[subset]
        )

    @property
    def classify(self) -> bool:
        return self.labels.classes is not None

    @property
    def targets(self) -> Array:
        """Shape (n, outputs): the numbers, one-hot classes, or the second of two classes."""
        targets = self.labels.targets
        return targets[:, 1:] if targets.shape[1] == 2 else targets

    @cached_property
    def mean(self) -> Array:
        return self.targets.mean(axis=0)

    @cached_property
    def centred(self) -> Array:
        return self.targets - self.mean

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self), *purpose.encode()])

    def folds(self, purpose: str = "inner", count: int = 5) -> list[Fold]:
        return make_folds(self.labels.values, self.groups, count, self.rng(purpose))

    def split(self, most: int) -> Fold:
        """The rest, and a stratified part of at most `most` rows that splits no group if it can."""
        if len(self) <= most:
            return np.zeros(0, np.int64), np.arange(len(self))
        folds = self.folds("split", max(20, 2 * -(-len(self) // most)))
        sizes = np.cumsum([len(test) for _, test in folds])
        taken = max(2, int(np.searchsorted(sizes, most, "right")))
        part = np.concatenate([test for _, test in folds[:taken]])
        rest = np.setdiff1d(np.arange(len(self)), part)
        return rest, np.sort(self.rng("trim").permutation(part)[:most])


@dataclass(frozen=True)
class Head:
    """A fitted part. `known` gives its output on rows of the data set, without a search."""

    function: RowMap
    known: Callable[[Array], Array] | None = None

    def on(self, task: Task) -> Array:
        return self.known(task.labels.rows) if self.known else self.function(task.X)


@dataclass(frozen=True)
class Trial:
    """A part's predictions of rows whose labels it did not see, and how to fit it for good."""

    part: "Part"
    held_out: Array
    fit: Callable[[Task], Head]
    setting: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    #: The one head that made `held_out`, if there was no cross-validation.
    head: Head | None = None


class Part(ABC):
    """One way to predict the targets. The model is a weighted mean of several."""

    #: What the report calls it, and the SPEC of the context that it probes.
    name: str
    context: str | None = None
    #: Whether it learns from rows without labels.
    uses_unlabelled = False
    tuning_labels = 2000
    #: How hard the blend holds its weight down. A kind with few members gets less.
    pull = 1.0

    def suits(self, task: Task) -> bool:
        return True

    @abstractmethod
    def trial(self, task: Task) -> Trial:
        """Predict each of the task's rows from the others."""

    def trial_on(self, train: Task, test: Task) -> Trial:
        """Predict `test` from `train`, which is enough when labels are many."""
        tuned = self.trial(train[train.split(self.tuning_labels)[1]])
        head = tuned.fit(train)
        return replace(tuned, held_out=head.on(test), head=head)


class RefittedPart(Part):
    """A part that has no closed form for its held-out error, and is refitted in each fold."""

    @abstractmethod
    def fit(self, task: Task, rough: bool = False) -> Head:
        """`rough` allows a cheaper fit, for a fold."""

    def suits(self, task: Task) -> bool:
        return len(task) >= 15 and len(np.unique(task.groups)) > 1

    def trial(self, task: Task) -> Trial:
        held_out = np.empty(task.targets.shape)
        for train, test in task.folds():
            held_out[test] = self.fit(task[train], rough=True).on(task[test])
        return Trial(self, held_out, self.fit)

    def trial_on(self, train: Task, test: Task) -> Trial:
        head = self.fit(train)
        return Trial(self, head.on(test), self.fit, head=head)
