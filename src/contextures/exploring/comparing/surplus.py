"""Places where one data set has many rows and the other next to none.

Around some rows, balls of growing size are tested. If both sets came from one source, the number
of a ball's rows that belong to each would be hypergeometric. The level of the test allows for
a ball of each size around every row, so it holds however the tested rows were picked.
"""

import numpy as np
from scipy.stats import hypergeom

from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, squared_norms

FALSE_ALARMS = 0.01  # at most this share of comparisons between two draws from one source
_BALL_SIZES = (12, 18, 27, 40, 60, 90, 135, 200, 300, 450, 700, 1000, 1500, 2300)
_MOST_OTHERS = 0.2  # the other set's share of rows in the ball, over this set's


def in_surplus(rows: Array, others: Array, centres: Array, rng: np.random.Generator) -> Array:
    """Mark the `rows` in such places. `centres` holds the positions of those to test around."""
    order = rng.permutation(len(rows) + len(others))  # so that ties favour neither set
    pooled = np.vstack([rows, others])[order] - rows[0]
    norms = squared_norms(pooled)
    sizes = np.array([size for size in _BALL_SIZES if size < len(pooled)])
    most_others = _most_others(sizes, len(rows), len(others))

    def marked_around(at: slice) -> Array:
        distances = norms - 2 * (rows[centres[at]] - rows[0]) @ pooled.T
        nearest = order[_nearest_first(distances, sizes[-1])]
        n_others = (nearest >= len(rows)).cumsum(axis=1)[:, sizes - 1]
        largest = (sizes * (n_others <= most_others)).max(axis=1)
        return nearest[np.arange(sizes[-1]) < largest[:, None]]

    is_marked = np.zeros(len(pooled), bool)
    for marked in parallel(marked_around, row_blocks(len(centres), len(pooled))):
        is_marked[marked] = True
    return is_marked[: len(rows)]


def _most_others(sizes: Array, n_rows: int, n_others: int) -> Array:
    """For each size of ball, return how many of the other set it may hold, or −1."""
    level = FALSE_ALARMS / (n_rows * len(sizes))
    n_pooled = n_rows + n_others
    # The row at the centre is known to be this set's.
    beyond_chance = hypergeom.ppf(level, n_pooled - 1, n_others, sizes - 1) - 1
    few_enough = sizes * _MOST_OTHERS * n_others / (n_rows + _MOST_OTHERS * n_others)
    return np.minimum(beyond_chance, few_enough)


def _nearest_first(distances: Array, count: int) -> Array:
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(), 1)
