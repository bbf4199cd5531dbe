"""How much of its input an embedding keeps. This is what can be known of it without labels."""

from dataclasses import dataclass

import numpy as np

from contextures.core.sample import Sample
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, Matrix, inner_products

_ROWS = 2000  # both shares are steady by then, and cost the square of the rows
_NEIGHBORS = 10
_LEAST_ROWS = 4 * _NEIGHBORS  # with fewer, most rows are each other's neighbours anyway
# An embedding is warned of if it keeps less than these of both.
_LEAST_VARIANCE = 0.5
_LEAST_NEIGHBORHOODS = 0.25
_WIDENING = 4  # how many times more components to advise


@dataclass(frozen=True)
class Retention:
    """Two shares from 0 to 1, measured on `rows` rows.

    `neighborhoods` is that of a row's `k` nearest rows in the input which are also among its `k`
    nearest in the embedding. `variance` is that of the input's which a linear map from the
    embedding recovers, on rows that the map was not fitted on.
    """

    neighborhoods: float
    variance: float
    k: int
    rows: int


def measure_retention(sample: Sample, embedding: Array) -> Retention | None:
    """Compare the sample's rows with their `embedding`, and warn if it keeps little of them."""
    if len(sample) < _LEAST_ROWS:
        return None
    some = sample.rng("retention").permutation(len(sample))[:_ROWS]
    gram = _centred_gram(sample.rows[some])
    shared = _nearest(gram) & _nearest(_centred_gram(embedding[some]))
    retention = Retention(
        neighborhoods=float(shared.sum() / (_NEIGHBORS * len(some))),
        variance=_recovered_share(gram, embedding[some]),
        k=_NEIGHBORS,
        rows=len(some),
    )
    if retention.variance < _LEAST_VARIANCE and retention.neighborhoods < _LEAST_NEIGHBORHOODS:
        notify(
            Code.LITTLE_KEPT,
            in_lines(
                f"The embedding keeps only {retention.variance:.0%} of the input's variance and "
                f"{retention.neighborhoods:.0%} of its neighbourhoods, so a target that the "
                "context does not share will be lost. Check it with some labels.",
                rerun("Or keep more components", n_components=_WIDENING * embedding.shape[1]),
            ),
        )
    return retention


def _centred_gram(rows: Matrix) -> Array:
    rows = rows.astype(np.float64)
    if isinstance(rows, np.ndarray):
        rows = rows - rows.mean(axis=0)  # against cancellation
    gram = inner_products(rows, rows)
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def _nearest(gram: Array) -> Array:
    """Mark each row's nearest other rows."""
    distances = gram.diagonal() - 2 * gram  # a row's own norm does not change its order
    np.fill_diagonal(distances, np.inf)
    marks = np.zeros(gram.shape, bool)
    np.put_along_axis(marks, distances.argpartition(_NEIGHBORS, axis=1)[:, :_NEIGHBORS], True, 1)
    return marks


def _recovered_share(gram: Array, embedding: Array) -> float:
    """Return the leave-one-out R² of the rows on their embedding, at the best penalty."""
    axes, sizes, _ = np.linalg.svd(embedding - embedding.mean(axis=0), full_matrices=False)
    with_axes = gram @ axes
    among_axes = axes.T @ with_axes
    best = 0.0
    for penalty in np.logspace(-9, 0, 7) * sizes[0] ** 2:
        fitted = axes * (sizes**2 / (sizes**2 + penalty))
        cross = (fitted * with_axes).sum(axis=1)
        misses = gram.diagonal() - 2 * cross + ((fitted @ among_axes) * fitted).sum(axis=1)
        leverage = (fitted * axes).sum(axis=1) + 1 / len(gram)
        left_out = misses / np.maximum(1 - leverage, 1e-6) ** 2
        best = max(best, 1 - left_out.sum() / max(gram.trace(), 1e-300))
    return float(min(best, 1.0))
