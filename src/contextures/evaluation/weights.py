"""Tested rows that were drawn with unequal chances, and so count unequally."""

import numpy as np

from contextures.runtime.types import Array


def weights_of(chances: Array | None) -> Array | None:
    """Return a weight for each label, or None if all that were drawn had the same chance."""
    if chances is None or len(np.unique(chances[chances > 0])) < 2:
        return None
    return np.divide(1, chances, out=np.zeros(len(chances)), where=chances > 0)


def as_if_random(weights: Array, outputs: Array, rng: np.random.Generator) -> Array:
    """Return the places of rows that are like a uniform draw, as many as the weighted are worth.

    They lie at even steps along the weights, from the least sure row to the surest. A heavy row
    may come twice.
    """
    count = int(weights.sum() ** 2 / (weights**2).sum())
    order = np.argsort(outputs.max(axis=1), kind="stable")
    ends = weights[order].cumsum() * count / weights.sum()
    return np.sort(order[np.searchsorted(ends[:-1], rng.random() + np.arange(count))])
