"""The batch view of a context: what a trainer can draw from it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from contextures.core.operator import Operator
from contextures.core.sequences import Horizon
from contextures.runtime.types import Array

#: Takes rows, shape (b, p), and a generator; returns one view of each.
Corruption = Callable[[Array, np.random.Generator], Array]


@dataclass(frozen=True)
class Partners:
    """Given pairs: `values[i]` is the A of the sample's row `rows[i]`."""

    rows: Array
    values: Array
    classes: bool = False


@dataclass(frozen=True)
class Batches:
    """The ways into one context, of which any may be missing.

    Attributes:
        operator: kernel access.
        corruption: transformation access, by fresh views that are rows themselves.
        partners: pair access.
        horizon: access to the frames ahead in the sample's sequences.
        pairs_first: whether the pairs are the context itself, and the operator only an estimate.
        parts: for a convex combination, its parts' batches, with `shares`, or None for minimax.
    """

    operator: Operator | None = None
    corruption: Corruption | None = None
    partners: Partners | None = None
    horizon: Horizon | None = None
    pairs_first: bool = False
    parts: list["Batches"] = field(default_factory=list)
    shares: Array | None = None


def partner_sampler(
    operator: Operator, rows: Array
) -> Callable[[Array, np.random.Generator], Array]:
    """From a kernel to pairs: for positions in `rows`, draws x′ among them by k(x, x′).

    That is a step to A and back, so the pairs' singular functions are the context's own.
    """
    root = operator.root[rows]
    steps = np.maximum(operator.block(rows) + root * root.T, 0) * root.T
    totals = np.cumsum(steps / steps.sum(axis=1, keepdims=True), dtype=np.float64)

    def draw(positions: Array, rng: np.random.Generator) -> Array:
        found = np.searchsorted(totals, positions + rng.random(len(positions)))
        return np.clip(found - positions * len(rows), 0, len(rows) - 1)

    return draw
