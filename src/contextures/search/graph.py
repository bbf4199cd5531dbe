"""The neighbour rule as conditionals, for training rows and new rows alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contextures.core.linalg import sparse_times
from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.runtime.resources import blocks, parallel, reserve
from contextures.runtime.types import Array, Matrix
from contextures.search.index import Found, Index
from contextures.store.registry import saved_as

# On so few rows, an index saves hundredths of a second, and takes seconds to compile.
_MOST_ROWS_SEARCHED_EXACTLY = 5000


def conditionals(found: Found, k: int, counts: Array, dtype: Any = np.float64) -> Any:
    """P(a | query), CSR: uniform on the k nearest distinct rows, each weighted by its copies."""
    P = found.shares(k, len(counts), dtype)

    def normalise(at: slice) -> None:
        starts = P.indptr[at.start : at.stop + 1]
        mass = P.data[starts[0] : starts[-1]]
        mass *= counts.take(P.indices[starts[0] : starts[-1]])
        mass /= np.repeat(np.add.reduceat(mass, starts[:-1] - starts[0]), np.diff(starts))

    parallel(normalise, blocks(P.shape[0], 2048))
    return P


def search_sample(
    sample: Sample,
    k: int,
    key: Any = None,
    rows: Matrix | None = None,
    columns: Array | None = None,
) -> tuple[Index, Found]:
    """The index and neighbours of the sample's rows, or of `rows` derived from them."""
    index, found = search_sample_in_order(sample, k, key, rows, columns)
    return index, found if index.order is None else found.renumbered(index.order)


def search_sample_in_order(
    sample: Sample,
    k: int,
    key: Any = None,
    rows: Matrix | None = None,
    columns: Array | None = None,
) -> tuple[Index, Found]:
    """The same, with the rows numbered by their places in the index's `order`, if it has one.

    The search is kept under `key`, so that it serves every smaller k too.
    """
    rows = sample.rows if rows is None else rows
    width = min(max(k, sample.shared.widest_search), len(sample))
    work = f"Finding {width:,} neighbours of {len(sample):,} rows"
    reserve(48.0 * width * len(sample), work, "use fewer neighbours")

    def search() -> tuple[Index, Found]:
        is_exact = sample.exact_search or len(sample) <= _MOST_ROWS_SEARCHED_EXACTLY
        index = Index.build(rows, width, is_exact, sample.seed, columns)
        return index, index.search_in_order()

    index, found = sample.shared.once(("search", key, width, sample.exact_search), search)
    if index.recall is not None:
        sample.ledger.approximate = True
        sample.ledger.recall = min(index.recall, sample.ledger.recall or 1.0)
    return index, found


@saved_as("NeighborMean")
@dataclass(frozen=True, eq=False)
class NeighborMean(RowMap):
    """The mean of `values` over a row's k nearest rows of each index, averaged with `weights`."""

    indexes: list[Index]
    weights: Array
    k: int
    counts: Array
    values: Array

    def __post_init__(self) -> None:
        sizes = {len(self.counts), len(self.values), *(i.rows.shape[0] for i in self.indexes)}
        if len(sizes) != 1 or self.values.ndim != 2 or self.k < 1:
            raise ValueError("the neighbour map is inconsistent")

    def __call__(self, X: Matrix) -> Array:
        total = np.zeros((X.shape[0], self.values.shape[1]))
        for index, weight in zip(self.indexes, self.weights, strict=True):
            P = conditionals(index.search(X), self.k, self.counts)
            total += weight * sparse_times(P, self.values)
        return total

    def _times(self, matrix: Array) -> RowMap:
        return replace(self, values=self.values @ matrix.astype(self.values.dtype))
