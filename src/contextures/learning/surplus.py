"""Places where one data set has many rows and the other next to none.

Rows of both sets are put in some order, and the first few are counted. If both sets came from one
source, the count of each would be hypergeometric. Each test's level allows for all the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom, hypergeom

from contextures.learning.contrast import FITTED_ROWS, Contrast
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, squared_norms

FALSE_ALARMS = 0.005  # for each of the two ways, between two draws from one source
_ALARMS_AT_DOUBLE = 0.1  # the same, if some kind of row has only become twice as common
#: In such a place, the one set has at least this many times the other's share of rows.
LEAST_FACTOR = 5.0
_FACTOR_AT_EDGE = 3.0  # a kind reaches as far as this holds of the rows that it gains
_COUNTS = np.geomspace(6, 2500, 24).astype(int)
_FOCUSED_SHARES = (0.2, 0.05, 0.02)  # of the rows, to which a direction is fitted in turn
_LEAST_FOCUSED = 5
_RANDOM_CENTRES = 300


@dataclass(frozen=True, eq=False)
class Surplus:
    """A kind of row that the other set has next to none of.

    Attributes:
        found: the positions of the rows that showed it.
        contrast, direction: what scores a row by how much it is like those.
        edge: the least score of a row of this kind.
        others_at_core: the share of the other set that scores as high as this kind's median row.
    """

    found: Array
    contrast: Contrast
    direction: Array
    edge: float
    others_at_core: float

    def holds(self, rows: Array) -> Array:
        """Mark the rows of this kind."""
        return self.contrast.scores(rows, self.direction) >= self.edge


def find_surplus(
    rows: Array, others: Array, rng: np.random.Generator, suspects: Array | None = None
) -> Surplus | None:
    """Look for a kind of row that `others` lacks, also around any `suspects` among the `rows`.

    Both sets must be in random order. If they come from one source, a kind is found in at most
    1 of 100 searches.
    """
    centres = np.arange(min(len(rows), _RANDOM_CENTRES))
    if suspects is not None:
        centres = np.union1d(centres, suspects)
    tight = _around_centres(rows, others, centres, rng)
    found = np.union1d(tight, _along_contrasts(rows, others, rng))
    if not len(found):
        return None
    contrast = Contrast.of(rows, others, rng)
    direction = contrast.direction(rows[found])
    scores, of_others = (contrast.scores(each, direction) for each in (rows, others))
    edge = _edge(scores, of_others)
    others_at_core = np.mean(of_others >= np.median(scores[scores >= edge]))
    return Surplus(found, contrast, direction, edge, float(others_at_core))


def _around_centres(rows: Array, others: Array, centres: Array, rng: np.random.Generator) -> Array:
    """Return the `rows` in such places around some of them, which finds small, tight kinds.

    The level allows for every row as a centre, so it holds however the `centres` were picked.
    """
    order = rng.permutation(len(rows) + len(others))  # so that ties favour neither set
    pooled = np.vstack([rows, others])[order] - rows[0]
    norms = squared_norms(pooled)
    test = _Test(len(rows), len(others), n_orders=len(rows), n_given=1)

    def found_around(at: slice) -> Array:
        distances = norms - 2 * (rows[centres[at]] - rows[0]) @ pooled.T
        return test.found(order[_least_first(distances, test.counts[-1])])

    return np.unique(np.concatenate(parallel(found_around, row_blocks(len(centres), len(pooled)))))


def _along_contrasts(rows: Array, others: Array, rng: np.random.Generator) -> Array:
    """Return the `rows` at the far end of some direction, which finds large, loose kinds.

    Both sets must be in random order. Directions are fitted to one half and tested on the other.
    """
    found = []
    for fitted, tested in ((0, 1), (1, 0)):
        own, rival = rows[tested::2], others[tested::2]
        contrast = Contrast.of(rows[fitted::2], others[fitted::2], rng)
        order = rng.permutation(len(own) + len(rival))
        pooled = np.vstack([own, rival])[order]
        directions = _ever_more_focused(contrast, rows[fitted::2][:FITTED_ROWS])
        test = _Test(len(own), len(rival), n_orders=2 * directions.shape[1], n_given=0)
        scores = contrast.scores(pooled, directions).T
        found.append(tested + 2 * test.found(order[_least_first(-scores, test.counts[-1])]))
    return np.unique(np.concatenate(found))


def _ever_more_focused(contrast: Contrast, rows: Array) -> Array:
    """Fit directions to the rows that lie furthest along the one before. Each is a column."""
    chosen, directions = np.arange(len(rows)), []
    for share in _FOCUSED_SHARES:
        count = max(round(share * len(rows)), _LEAST_FOCUSED)
        chosen = np.argsort(-contrast.towards(rows, chosen))[:count]
        directions.append(contrast.direction(rows[chosen]))
    return np.column_stack(directions)


class _Test:
    """For each of `counts` of first rows, the `most_others` that may be among them.

    There are `n_orders` to test. In each, the first `n_given` rows are known to be no others.
    """

    def __init__(self, n_rows: int, n_others: int, n_orders: int, n_given: int) -> None:
        self.n_rows = n_rows
        self.counts = _COUNTS[: np.searchsorted(_COUNTS, n_rows + n_others)]
        n_tests, n_drawn = n_orders * len(self.counts), self.counts - n_given
        by_chance = hypergeom.ppf(
            FALSE_ALARMS / n_tests, n_rows + n_others - n_given, n_others, n_drawn
        )
        at_double = binom.ppf(
            _ALARMS_AT_DOUBLE / n_tests, n_drawn, n_others / (2 * n_rows + n_others)
        )
        few_enough = self.counts * n_others / (LEAST_FACTOR * n_rows + n_others)
        self.most_others = np.min([by_chance - 1, at_double - 1, few_enough], axis=0)

    def found(self, orders: Array) -> Array:
        """Return the rows that lead some order. In the `orders`, the others follow our rows."""
        n_others = (orders >= self.n_rows).cumsum(axis=1)[:, self.counts - 1]
        least = np.where(n_others <= self.most_others, self.counts, np.inf).min(axis=1)
        leading = orders[
            np.isfinite(least)[:, None] & (np.arange(orders.shape[1]) < least[:, None])
        ]
        return leading[leading < self.n_rows]


def _edge(scores: Array, scores_of_others: Array) -> float:
    """Return the score below which the rows no longer far outnumber the others."""
    descending = np.sort(scores)[::-1]
    n_others = len(scores_of_others) - np.searchsorted(np.sort(scores_of_others), descending)
    shares = np.arange(1, len(scores) + 1) / len(scores)
    surplus = shares - _FACTOR_AT_EDGE * n_others / len(scores_of_others)
    return float(descending[surplus.argmax()])


def _least_first(values: Array, count: int) -> Array:
    least = np.argpartition(values, count - 1, axis=1)[:, :count]
    return np.take_along_axis(least, np.take_along_axis(values, least, 1).argsort(), 1)
