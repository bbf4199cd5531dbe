"""Each row's nearest rows as two plain arrays, nearest first."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.compiled import compiled
from contextures.runtime.types import Array
from contextures.search.index import Found


@dataclass(frozen=True, eq=False)
class Neighbours:
    """For each query, the positions of its nearest `rows`, and their `distances` (not squared)."""

    rows: Array
    distances: Array

    @classmethod
    def of(cls, found: Found, count: int, skip_own: bool) -> "Neighbours":
        """Keep the `count` nearest. With `skip_own`, query i is row i, which is left out."""
        rows, squared = _nearest_first(
            found.lengths, found.columns, found.distances, count, skip_own
        )
        return cls(rows, np.sqrt(squared, out=squared))


@compiled
def _nearest_first(
    lengths: Array, columns: Array, distances: Array, count: int, skip_own: bool
) -> tuple[Array, Array]:
    """An approximate search may find too few rows, and then the last one is repeated."""
    rows = np.empty((len(lengths), count), np.int32)
    squared = np.zeros((len(lengths), count), np.float32)
    start = 0
    for query in range(len(lengths)):
        rows[query] = query if skip_own else 0
        filled = 0
        for at in start + np.argsort(distances[start : start + lengths[query]], kind="mergesort"):
            if filled < count and not (skip_own and columns[at] == query):
                rows[query, filled:] = columns[at]
                squared[query, filled:] = max(distances[at], 0)
                filled += 1
        start += lengths[query]
    return rows, squared
