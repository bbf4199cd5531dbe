"""The labelled rows that one choice or one fit may see."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.learning.folds import Fold, make_folds
from contextures.predictors.defaults import FOLDS
from contextures.runtime.types import Array, Matrix
from contextures.targets import Target

# A part of the rows is made of at least this many small folds, so it can be near any size.
_LEAST_PIECES = 20
#: Trials and the test deal their folds alike, so that under one seed they ask for the same fits.
FIRST_DEAL = "inner"


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Features `X` with their `labels`. The rows of one of the `groups` are held out together."""

    X: Matrix
    labels: EncodedLabels
    groups: Array
    seed: int
    #: Each row's fold for the learners' trials, if a test has dealt those already.
    dealt: Array | None = None
    #: Shape (n, outputs): the numbers, one-hot classes, or the second of two classes.
    targets: Array = field(init=False)
    mean: Array = field(init=False)
    centred: Array = field(init=False)

    def __post_init__(self) -> None:
        targets = self.target.compact(self.labels.targets)
        mean = targets.mean(axis=0) if len(targets) else np.zeros(targets.shape[1])
        object.__setattr__(self, "targets", targets)
        object.__setattr__(self, "mean", mean)
        object.__setattr__(self, "centred", targets - mean)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, subset: Any) -> "LabelledRows":
        return replace(
            self,
            X=self.X[subset],
            labels=self.labels[subset],
            groups=self.groups[subset],
            dealt=None if self.dealt is None else self.dealt[subset],
        )

    @property
    def target(self) -> Target:
        return self.labels.target

    def has_rare_class(self) -> bool:
        return self.target.has_rare_class(self.labels.values)

    def has_very_few_numbers(self) -> bool:
        """Say whether the labels are too few to tune much, or extrapolate."""
        return len(self) < self.target.least_to_tune

    def variance(self) -> float:
        """Return the mean squared error of always predicting the mean, or 1 if that is 0."""
        return float((self.centred**2).mean()) or 1.0

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self), *purpose.encode()])

    def folds(self, purpose: str = FIRST_DEAL, count: int = FOLDS) -> list[Fold]:
        return make_folds(self.labels.values, self.groups, count, self.rng(purpose))

    def trial_folds(self, count: int = FOLDS) -> list[Fold]:
        """Return the folds in which a learner is tried: those that were dealt, if they will do."""
        if self.dealt is None or count != FOLDS:
            return self.folds(count=count)
        return [
            (np.flatnonzero(self.dealt != fold), np.flatnonzero(self.dealt == fold))
            for fold in np.unique(self.dealt)
        ]

    def split(self, most: int) -> Fold:
        """Split the rows in two, and return the positions of (the rest, a part of at most `most`).

        The part has the same spread of labels as the whole, and splits no group if it can.
        """
        if len(self) <= most:
            return np.zeros(0, np.int64), np.arange(len(self))
        n_pieces = max(_LEAST_PIECES, 2 * math.ceil(len(self) / most))
        pieces = [held_out for _, held_out in self.folds("split", n_pieces)]
        sizes_so_far = np.cumsum([len(piece) for piece in pieces])
        n_taken = max(2, int(np.searchsorted(sizes_so_far, most, "right")))
        part = np.concatenate(pieces[:n_taken])
        rest = np.setdiff1d(np.arange(len(self)), part)
        return rest, np.sort(self.rng("trim").permutation(part)[:most])

    def drawn(self, most: float) -> "LabelledRows":
        """Return about `most` of the rows at random, with every class among them."""
        if len(self) <= most:
            return self
        return self[self.labels.fewer(int(most), self.rng("affordable"))]

    def at_most(self, most: int) -> "LabelledRows":
        """Return at most `most` of the rows, with the same spread of labels."""
        _, part = self.split(most)
        return self[part]
