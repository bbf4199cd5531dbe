"""Which groups really grew or shrank since the older data."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
from scipy.stats import hypergeom

from contextures.learning.surplus import LEAST_FACTOR
from contextures.runtime.types import Array

# The chance of any change between two draws from one source. It is set low, since rows that share
# a nearest row are not quite independent.
_FALSE_CHANGES = 0.002
_LEAST_CHANGE = 1.25  # a smaller change is no news, however many rows show it


class Trend(StrEnum):
    NEW = auto()
    GREW = auto()
    SHRANK = auto()
    SAME = auto()  # or too little changed to tell


@dataclass(frozen=True)
class Change:
    """A group's share of the older rows, and of the newer."""

    old_share: float
    new_share: float
    trend: Trend


@dataclass(frozen=True, eq=False)
class Counterparts:
    """For rows of both sets, the nearest other newer row, whose group they are counted in.

    A group was drawn around its own rows, so only this count treats both sets alike. `of_older`
    leaves out the rows of a kind that is gone, which `n_older` includes.
    """

    of_newer: Array
    of_older: Array
    n_older: int

    def changes(self, groups: Array, is_new: Array, n_levels: int) -> list[Change]:
        """Compare each group's size, given every newer row's group and whether it `is_new`."""
        sizes = np.bincount(groups)
        newer = np.bincount(groups[self.of_newer], minlength=len(sizes))
        older = np.bincount(groups[self.of_older], minlength=len(sizes))
        new_shares, old_shares = sizes / len(groups), older / self.n_older
        level = _FALSE_CHANGES / (2 * len(sizes) * n_levels)
        is_evident = (np.bincount(groups, is_new) > sizes / 2) | _are_more(newer, older, level)
        are_new = is_evident & (new_shares >= LEAST_FACTOR * old_shares)

        # A new group takes share from all the others, which have not shrunk for that.
        sizes, newer, older = (np.where(are_new, 0, counts) for counts in (sizes, newer, older))
        now, before = (counts / max(counts.sum(), 1) for counts in (sizes, older))
        grew = _are_more(newer, older, level) & _are_more(sizes, older, level)
        grew &= _is_much_more(now, before)
        shrank = _are_more(older, newer, level) & _are_more(older, sizes, level)
        shrank &= _is_much_more(before, now)
        trends = np.select(
            [are_new, grew & (new_shares > old_shares), shrank & (new_shares < old_shares)],
            [Trend.NEW, Trend.GREW, Trend.SHRANK],
            Trend.SAME,
        )
        parts = old_shares.tolist(), new_shares.tolist(), map(Trend, trends)
        return [Change(*each) for each in zip(*parts, strict=True)]


def _are_more(counts: Array, others: Array, level: float) -> Array:
    """Mark the groups whose share of `counts` exceeds that of `others`, by Fisher's exact test."""
    chances = hypergeom.sf(counts - 1, counts.sum() + others.sum(), counts.sum(), counts + others)
    return np.asarray(chances <= level)


def _is_much_more(shares: Array, others: Array) -> Array:
    """Compare the odds, so that a group that holds most of the rows can grow too."""
    return shares * (1 - others) >= _LEAST_CHANGE * others * (1 - shares)
