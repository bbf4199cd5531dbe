"""Whether one column gives the labels away: all of them, or those of the rows that it marks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import hypergeom, rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from contextures.runtime.types import Array

# A leak leaves at most this share of a guess's mistakes, or of a number's variance. Strong honest
# columns, such as a diamond's weight for its price, leave more.
_MISTAKES_LEFT = 0.2
_VARIANCE_LEFT = 0.03
# A guess must make this many mistakes, or an honest column could avoid them all by luck.
LEAST_MISTAKES = 6
_MOST_LEAVES_FOR_NUMBERS = 32
# A mark on half of a class shows on at least this share of 30 labels, 19 times in 20.
_LEAST_MARKED_SHARE = 0.36
# Fewer marked rows than this must be the whole class.
_LEAST_FOR_A_PART = 11
# Records have slips, so a mark may stray into this share of the other rows, and of its own.
_STRAYS_AMONG_OTHERS = 0.01
_STRAYS_AMONG_MARKED = 0.05
_MOST_EXTREME_SHARE = 0.5

Folds = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Giveaway:
    """Where a mark lies, in words that follow its name.

    It is on a `share` of the class, and luck would put it there with this `chance`.
    """

    where: str
    share: float
    chance: float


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

    @abstractmethod
    def by_mark(self, is_marked: Array) -> Giveaway | None:
        """Say which labels a mark gives away, if it is on much of them and on next to no other."""

    def by_amounts(self, amounts: Array) -> str | None:
        """Say how well some `amounts`, one for each label, restate those, if almost perfectly."""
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

    def by_mark(self, is_marked: Array) -> Giveaway | None:
        code = np.bincount(self.y[is_marked]).argmax()
        return _giveaway(is_marked, self.y == code, f"labelled {self.names[code]!r}")


@dataclass(frozen=True)
class TagLeaks(Leaks):
    names: list[Any]

    @property
    def _combinations(self) -> ClassLeaks:
        distinct, codes = np.unique(self.y, axis=0, return_inverse=True)
        return ClassLeaks(codes.ravel(), distinct.tolist())

    def roughness(self, orders: Array) -> Array:
        return self._combinations.roughness(orders)

    def by_values(self, features: Array, folds: Folds) -> str | None:
        return self._combinations.by_values(features, folds)

    def by_mark(self, is_marked: Array) -> Giveaway | None:
        """Only a tag on most of the marked rows can be given away. Luck has a try on each tag."""
        found = [
            _giveaway(is_marked, self.y[:, at] == 1, f"tagged {self.names[at]!r}")
            for at in np.flatnonzero(2 * self.y[is_marked].sum(axis=0) > is_marked.sum())
        ]
        best = min(filter(None, found), key=lambda each: each.chance, default=None)
        return best and replace(best, chance=best.chance * len(self.names))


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
            left = min(left, _left_by_a_line(features[:, 0], self.y))
        return _explaining(left)

    def by_mark(self, is_marked: Array) -> Giveaway | None:
        """The highest labels stand for a class, and so do the lowest. Neither is the most."""
        n_strays = _most_strays(int(is_marked.sum()), len(self.y) // 2)
        for side, y in (("highest", self.y), ("lowest", -self.y)):
            is_extreme = y >= np.sort(y[is_marked])[n_strays]
            if is_extreme.mean() <= _MOST_EXTREME_SHARE:
                return _giveaway(is_marked, is_extreme, f"with the {side} labels")
        return None

    def by_amounts(self, amounts: Array) -> str | None:
        if np.ptp(amounts) == 0 or np.ptp(self.y) == 0:
            return None
        return _explaining(_left_by_a_line(amounts, self.y))


def _giveaway(is_marked: Array, is_in_class: Array, described: str) -> Giveaway | None:
    n_rows, n_in_class = len(is_marked), int(is_in_class.sum())
    n_marked, n_hits = int(is_marked.sum()), int((is_marked & is_in_class).sum())
    n_others, n_strays = n_rows - n_in_class, n_marked - n_hits
    is_enough = n_hits >= max(_LEAST_MARKED_SHARE * n_in_class, min(_LEAST_FOR_A_PART, n_in_class))
    if not is_enough or n_others < LEAST_MISTAKES or n_strays > _most_strays(n_marked, n_others):
        return None
    where = (
        f"in {n_hits:,} of the {n_in_class:,} rows {described}, and in {n_strays or 'none'} of "
        f"the other {n_others:,}"
    )
    chance = float(hypergeom.sf(n_hits - 1, n_rows, n_in_class, n_marked))
    return Giveaway(where, n_hits / n_in_class, chance)


def _most_strays(n_marked: int, n_others: int) -> int:
    return int(min(_STRAYS_AMONG_MARKED * n_marked, round(_STRAYS_AMONG_OTHERS * n_others)))


def _left_by_a_line(values: Array, y: Array) -> float:
    """Return the share of the variance that a line leaves, through the numbers or their ranks."""
    pairs = [(values, y), (rankdata(values), rankdata(y))]
    return min(1 - np.corrcoef(*pair)[0, 1] ** 2 for pair in pairs)


def _explaining(left: float) -> str | None:
    return f"alone explains {1 - left:.0%} of the target" if left <= _VARIANCE_LEFT else None


def _held_out(tree: Any, features: Array, y: Array, folds: Folds) -> Array:
    predictions = np.full(len(y), -1.0)
    for train, test in folds:
        if len(train):
            predictions[test] = tree.fit(features[train], y[train]).predict(features[test])
    return predictions
