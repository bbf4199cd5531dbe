"""The rows from which names are made, and the shares of a group that something is true of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array

# The groups of one level share this many rows, which gives their shares to a few points.
_ROWS_A_LEVEL = 10_000
_FEWEST_ROWS_A_GROUP = 50


def draw_rows(levels: Sequence[Array], seed: int) -> tuple[Array, Array]:
    """Draw enough rows of every group, however small. Return them, and how many each stands for."""
    chances = np.zeros(len(levels[0]))
    for groups in levels:
        _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        wanted = max(_FEWEST_ROWS_A_GROUP, _ROWS_A_LEVEL / len(sizes))
        chances = np.maximum(chances, np.minimum(1, wanted / sizes[numbers]))
    if len(chances) <= _ROWS_A_LEVEL:
        chances[:] = 1
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(chances)) < chances)
    return rows, 1 / chances[rows]


@dataclass(frozen=True, eq=False)
class Members:
    """Marks which of the drawn rows are `inside` a group. Each stands for its `weights` in rows."""

    inside: Array
    weights: Array

    @property
    def own_weights(self) -> Array:
        return self.weights * self.inside

    @property
    def other_weights(self) -> Array:
        return self.weights * ~self.inside

    def shares(self, is_true: Array) -> tuple[float, float]:
        """Return the share of the group, and of all other rows, of which something is true."""
        own, others = self.own_weights, self.other_weights
        return float(own @ is_true / own.sum()), float(others @ is_true / max(others.sum(), 1))


@dataclass(frozen=True, eq=False)
class Description:
    """The `parts` of a name, and for each drawn row whether the name `is_true` of it.

    The `spare` parts tell the group from another that would have the same name.
    """

    parts: list[str]
    is_true: Array
    spare: tuple[str, ...] = ()
