"""What a cut of a tree is worth, and so how many groups to show first."""

from dataclasses import dataclass

import numpy as np

from contextures.exploring.tree import Tree
from contextures.runtime.types import Array

# The choice weighs what the groups tell of a row, in nats, against the share of links that leak.
# The power makes the first leaks the dearest, so rows that leak at any cut still get many groups.
_PRICE_OF_LEAKS, _LEAK_POWER = 10.5, 0.75
# Many rows in few dimensions leak little however they are cut. The finest cut costs at least this.
_LEAST_PRICE_OF_FINEST = 3.0
_LEAST_LEAK = 1e-4
_MOST_LEAK = 0.4  # groups that leak more are too vague to show in large numbers
# Where the rows leave it open, about ten groups show more than two, and are easier than a hundred.
_USUAL_COUNT, _PULL_TO_USUAL = 10, 0.05
# A cut is plainly right if the joins above it are far looser than those below. Any rows have some
# such gap, and a wider one near the top of the tree.
_USUAL_GAP, _USUAL_TOP_GAP = 1.0, 1.5
_WIDEST_GAP, _WORTH_OF_GAP = 1.5, 2.0


@dataclass(frozen=True)
class Worth:
    """Judges the cuts of a `tree`, of which one into `finest` groups is the finest to consider."""

    tree: Tree
    finest: int

    def of(self, counts: Array | int) -> Array:
        """Return what the cuts into these numbers of groups tell, less what they leak."""
        return self.tree.entropies[counts] - self._price * self.tree.leaks[counts] ** _LEAK_POWER

    def best_count(self, most_share: float = 1.0) -> int:
        """Choose among the cuts in which no group has more than `most_share` of the links."""
        counts = np.arange(2, self.finest + 1)
        entropies = self.tree.entropies[counts]
        worth = self.of(counts) - _PULL_TO_USUAL * (entropies - np.log(_USUAL_COUNT)) ** 2
        evenness = entropies / np.log(counts)  # a gap that only sets a crumb apart means little
        worth += _WORTH_OF_GAP * evenness * self._unusual_gaps(counts)
        worth[(self.tree.leaks[counts] > _MOST_LEAK) & (counts > _USUAL_COUNT)] = -np.inf
        worth[self.tree.largest_shares[counts] > most_share] = -np.inf
        return int(counts[worth.argmax()])

    def marginal_price(self, count: int) -> float:
        """Return the cost of a little more leak among `count` groups, for each unit of it."""
        leak = max(self.tree.leaks[count], _LEAST_LEAK)
        return self._price * _LEAK_POWER * leak ** (_LEAK_POWER - 1)

    @property
    def _price(self) -> float:
        finest_leak = max(self.tree.leaks[self.finest], _LEAST_LEAK)
        return max(_PRICE_OF_LEAKS, _LEAST_PRICE_OF_FINEST / finest_leak**_LEAK_POWER)

    def _unusual_gaps(self, counts: Array) -> Array:
        gaps = self.tree.heights[counts] - self.tree.heights[counts - 1]
        return np.clip(gaps - _USUAL_GAP - _USUAL_TOP_GAP / (counts - 1), 0, _WIDEST_GAP)
