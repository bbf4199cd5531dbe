"""Joining pieces two at a time, until one group is left."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

from contextures.exploring.links import membership, unit_rows
from contextures.runtime.types import Array

# Two groups are joined first if they have many links for their sizes (Bonald et al., 2018). With
# this power above 1, small ones go a little sooner, which leaves fewer crumbs at coarse levels.
_SIZE_POWER = 1.2
_STRAY_LINKS = 1e-5  # of those expected by chance, so that islands too are joined in the end
_ACROSS_GROUPS = 1e3  # puts a join after all others


@dataclass(frozen=True, eq=False)
class Tree:
    """Pieces and their joins. Entry k of the other arrays is about the cut into k groups.

    Attributes:
        pieces: each row's piece.
        cuts: each piece's group, named by one of its pieces.
        entropies: of the groups' shares of the links.
        largest_shares: the largest of those shares.
        leaks: the share of the links that join different groups, over that share by chance.
        heights: the logarithm of how closely the two groups are linked whose join gives this cut.
    """

    pieces: Array
    cuts: Array
    entropies: Array
    largest_shares: Array
    leaks: Array
    heights: Array

    @classmethod
    def of(cls, pieces: Array, links: Any, centred: Array, within: Array | None = None) -> "Tree":
        """Join the rows' `pieces`. With `within`, each piece's group, those are completed first."""
        forest = _Forest(pieces, links, centred, within)
        count = len(forest.sizes)
        cuts = np.zeros((count + 1, count), np.int32)
        entropies, largest_shares, leaks, heights = np.zeros((4, count + 1))
        for left in range(count, 0, -1):
            if left < count:
                heights[left] = forest.join_closest()
            cuts[left] = forest.owners
            entropies[left] = entr(forest.sizes).sum()
            largest_shares[left] = forest.sizes.max()
            if left > 1:
                leaks[left] = max(1 - forest.links.trace(), 0) / (1 - forest.sizes @ forest.sizes)
        return cls(pieces, cuts, entropies, largest_shares, leaks, heights)

    def cut(self, count: int) -> Array:
        """Return each piece's group, of `count`."""
        return np.unique(self.cuts[count], return_inverse=True)[1]


def links_between(labels: Array, links: Any) -> Array:
    """Return the share of all links that joins each two labels."""
    members = membership(labels)
    between = (members.T @ links @ members).toarray().astype(np.float64)
    return between / between.sum()


class _Forest:
    """Groups that are being joined. One that has been joined to another has the size 0."""

    def __init__(self, pieces: Array, links: Any, centred: Array, within: Array | None) -> None:
        self.links = links_between(pieces, links)
        self.sizes = self.links.sum(axis=1)
        self.owners = np.arange(len(self.sizes))
        self._sums = membership(pieces).T @ centred
        self._directions = unit_rows(self._sums)
        self._within = np.zeros_like(self.owners) if within is None else within
        self._closeness = np.array([self._closeness_to(group) for group in range(len(self.sizes))])
        self._closest = self._closeness.argmax(axis=1)

    def join_closest(self) -> float:
        """Join the two closest groups, and return how close they were."""
        everyone = np.arange(len(self.sizes))
        kept = int(self._closeness[everyone, self._closest].argmax())
        gone = self._closest[kept]
        height = float(self._closeness[kept, gone])
        for totals in (self.links, self.links.T, self.sizes, self._sums):
            totals[kept] += totals[gone]
            totals[gone] = 0
        self.owners[self.owners == gone] = kept
        self._directions[kept] = unit_rows(self._sums[kept])
        self._closeness[gone] = self._closeness[:, gone] = -np.inf
        self._closeness[kept] = self._closeness[:, kept] = self._closeness_to(kept)
        is_stale = (self._closest == kept) | (self._closest == gone)
        self._closest[is_stale] = self._closeness[is_stale].argmax(axis=1)
        return height

    def _closeness_to(self, group: int) -> Array:
        is_other = self.sizes > 0
        is_other[group] = False
        by_chance = np.where(is_other, self.sizes[group] * self.sizes, 1)
        closeness = np.log((self.links[group] + _STRAY_LINKS * by_chance) / by_chance**_SIZE_POWER)
        closeness += self._directions @ self._directions[group]
        closeness -= _ACROSS_GROUPS * (self._within != self._within[group])
        return np.where(is_other, closeness, -np.inf)
