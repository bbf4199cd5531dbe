"""Whether one column gives the labels away."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from contextures.runtime.types import Array

# A leak leaves at most this share of a guess's mistakes, or of a number's variance. Strong honest
# columns, such as a diamond's weight for its price, leave more.
_MISTAKES_LEFT = 0.2
_VARIANCE_LEFT = 0.03
# A guess must make this many mistakes, or an honest column could avoid them all by luck.
LEAST_MISTAKES = 6
_MOST_LEAVES_FOR_NUMBERS = 32

Folds = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Leaks(ABC):
    """Tests of a column against the labels `y`. A finding is words that follow its name."""

    y: Array

    @abstractmethod
    def roughness(self, orders: Array) -> Array:
        """Return how much neighbouring labels differ in each column of `orders`."""

    @abstractmethod
    def by_values(self, features: Array, folds: Folds) -> str | None:
        """Say how well a column's `features` predict the labels, if that is almost perfectly."""

    def by_gaps(self, is_filled: Array) -> str | None:
        """Say which label a column's gaps give away, if any."""
        return None


@dataclass(frozen=True)
class ClassLeaks(Leaks):
    names: list[Any]

    def roughness(self, orders: Array) -> Array:
        return (np.diff(self.y[orders], axis=0) != 0).mean(axis=0)

    def by_values(self, features: Array, folds: Folds) -> str | None:
        y = self.y
        counts = np.bincount(y)
        tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(counts), random_state=0)
        learnable = counts[y] > 1  # nothing can predict the only row of a class
        mistakes = (_held_out(tree, features, y, folds) != y)[learnable].sum()
        of_guess = learnable.sum() - counts.max()
        if of_guess < LEAST_MISTAKES or mistakes > _MISTAKES_LEFT * (of_guess - LEAST_MISTAKES):
            return None
        return f"alone predicts {1 - mistakes / learnable.sum():.0%} of the labels"

    def by_gaps(self, is_filled: Array) -> str | None:
        if min(is_filled.sum(), (~is_filled).sum()) < LEAST_MISTAKES:
            return None
        for state, marks in (("empty", ~is_filled), ("filled", is_filled)):
            code = self.y[marks.argmax()]
            if np.array_equal(marks, self.y == code):
                return f"is {state} exactly for {self.names[code]!r}"
        return None


class NumberLeaks(Leaks):
    def roughness(self, orders: Array) -> Array:
        return abs(np.diff(rankdata(self.y)[orders], axis=0)).mean(axis=0)

    def by_values(self, features: Array, folds: Folds) -> str | None:
        if np.ptp(self.y) == 0:
            return None
        ranks = rankdata(self.y)
        tree = DecisionTreeRegressor(max_leaf_nodes=_MOST_LEAVES_FOR_NUMBERS, random_state=0)
        left = np.mean((_held_out(tree, features, ranks, folds) - ranks) ** 2) / ranks.var()
        if np.ptp(features[:, 0]) > 0:
            pairs = [(features[:, 0], self.y), (rankdata(features[:, 0]), ranks)]
            left = min(left, *(1 - np.corrcoef(*pair)[0, 1] ** 2 for pair in pairs))
        return f"alone explains {1 - left:.0%} of the target" if left <= _VARIANCE_LEFT else None


def _held_out(tree: Any, features: Array, y: Array, folds: Folds) -> Array:
    predictions = np.full(len(y), -1.0)
    for train, test in folds:
        if len(train):
            predictions[test] = tree.fit(features[train], y[train]).predict(features[test])
    return predictions
