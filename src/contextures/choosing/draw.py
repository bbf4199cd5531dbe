"""Drawing the rows among which labels are chosen. It reads none of them, and takes no time."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array

# Every pair of these is compared. More would find few better rows to label.
_DRAWN_ROWS = 4000
# The first rows of the random order are always drawn, since the test's rows come from those.
_STEADY_ROWS = 1000
# Of the others, each answer puts this many new ones in place of the oldest. So the next batch
# finds most vectors in the cache, and a few hundred labels were chosen among twice the rows.
_NEW_ROWS_AN_ANSWER = 10


@dataclass(frozen=True)
class Draw:
    """The input `rows` in ascending order: those that have an answer, and some of the others.

    `order` lists the places of those others, in a random order.
    """

    rows: Array
    order: Array

    @classmethod
    def of(cls, n_rows: int, answered: Array, seed: int) -> "Draw":
        shuffled = np.random.default_rng([seed, n_rows]).permutation(n_rows)
        drawn = shuffled[~np.isin(shuffled, answered)]
        if len(drawn) > _DRAWN_ROWS:
            steady, others = np.split(drawn, [_STEADY_ROWS])
            moved_on = np.roll(others, -_NEW_ROWS_AN_ANSWER * len(answered))
            drawn = np.concatenate([steady, moved_on])[:_DRAWN_ROWS]
        rows = np.union1d(drawn, answered).astype(np.int64)
        return cls(rows, np.searchsorted(rows, drawn))

    def places(self, rows: Array) -> Array:
        return np.searchsorted(self.rows, rows)
