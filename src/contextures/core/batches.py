"""The batch view of a context: what a trainer can draw from it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from contextures.core.operator import Operator
from contextures.core.sequences import Horizon
from contextures.runtime.types import Array, DeviceArray

#: Takes rows, shape (b, p), and a generator; returns one view of each.
Corruption = Callable[[Array, np.random.Generator], Array]


@dataclass(frozen=True)
class DeviceCorruption:
    """A corruption that can also work `on_device`, so that a trainer need not fetch its views."""

    on_device: Callable[[DeviceArray, np.random.Generator], DeviceArray]
    put: Callable[[Array], DeviceArray]

    def __call__(self, rows: Array, rng: np.random.Generator) -> Array:
        return self.on_device(self.put(rows), rng).cpu().numpy()


@dataclass(frozen=True)
class Partners:
    """Given pairs: `values[i]` is the A of the sample's row `rows[i]`.

    `classes` says whether the values encode classes.
    """

    rows: Array
    values: Array
    classes: bool = False


@dataclass(frozen=True)
class Batches:
    """What a trainer can draw from one context. Any of the fields may be missing.

    Parameters
    ----------
    operator : Operator, optional
        Access to the context's kernel.
    corruption : callable, optional
        Access by transformation. `corruption(rows, rng)` takes rows of shape (b, p), and returns
        a fresh view of each, which is a row itself.
    partners : Partners, optional
        Access to given pairs (x, a).
    horizon : Horizon, optional
        Access to the frames ahead in the sample's sequences.
    pairs_first : bool, default=False
        Whether the pairs are the context itself, and the operator only an estimate of it.
    parts : list of Batches, default=[]
        For a convex combination, the batches of its parts.
    shares : ndarray of shape (len(parts),), optional
        The weights of those parts. None asks for the minimax weights.
    comparisons : ndarray of shape (n_pairs, 2), optional
        Access to preferences: the position of a preferred row, and of the other.
    """

    operator: Operator | None = None
    corruption: Corruption | None = None
    partners: Partners | None = None
    horizon: Horizon | None = None
    pairs_first: bool = False
    parts: list["Batches"] = field(default_factory=list)
    shares: Array | None = None
    comparisons: Array | None = None

    def is_distribution(self) -> bool:
        return self.comparisons is None and (self.operator is None or self.operator.distribution)


def partner_sampler(
    operator: Operator, rows: Array
) -> Callable[[Array, np.random.Generator], Array]:
    """Return a function that draws pairs from the operator's kernel.

    The function takes positions in `rows`. For the row x at each, it draws the position of a row
    x′ in proportion to k(x, x′) and the weight of x′. That is a step to A and back, so the pairs
    have the same singular functions as the context.
    """
    root = operator.root[rows]
    steps = np.maximum(operator.block(rows) + root * root.T, 0) * root.T
    # Each row of steps sums to 1, so row i covers the running totals from i to i + 1.
    totals = np.cumsum(steps / steps.sum(axis=1, keepdims=True), dtype=np.float64)

    def draw(positions: Array, rng: np.random.Generator) -> Array:
        found = np.searchsorted(totals, positions + rng.random(len(positions)))
        return np.clip(found - positions * len(rows), 0, len(rows) - 1)

    return draw
