"""The complexity κ of a context, with which the bounds on generalisation grow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from contextures.contexts.pairs import Augmentation
from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.data.in_memory import row_by_row
from contextures.diagnostics.binding import sample_for
from contextures.runtime.resources import using
from contextures.runtime.types import Array

# A draw of views compares every pair of rows, so more rows get fewer draws, and have a limit.
_MOST_COMPARED_ROWS = 2000
_COMPARED_PAIRS = 3e8
_MOST_DRAWS = 1000


@dataclass(frozen=True)
class Complexity:
    """The complexity of a context.

    Attributes
    ----------
    kappa : float
        κ = √sup k_X(x, x). A κ far above the 99th percentile's is set by a few unusual rows.
    mean : float
        √E k_X(X, X), which is √Σ s_i² with s_0 included.
    by_percentile : dict of float to float
        κ with each percentile of the rows in place of the supremum.
    estimated : bool
        Whether they are estimates. For `Mask`, `CutMix`, `SCARF` and `Noise` they come from random
        views of up to 2,000 rows. For other augmentations and for `Paired` they come from a
        smooth basis, and may be off by several times.
    """

    kappa: float
    mean: float
    by_percentile: dict[float, float]
    estimated: bool = False


@row_by_row("X", "y", "context")
def complexity(
    context: Context, X: Any, y: Any = None, percentiles: tuple[float, ...] = (50, 90, 99, 99.9)
) -> Complexity:
    """Measure the complexity κ of a context. Bounds on generalisation grow with it.

    Parameters
    ----------
    context : Context
        The context to measure.
    X : array-like or DataFrame of shape (n, columns)
        The rows to build it on.
    y : array-like of shape (n,), optional
        Labels, for a context that uses them.
    percentiles : tuple of float, default=(50, 90, 99, 99.9)
        The percentiles of the rows to report, from 0 to 100.

    Returns
    -------
    Complexity
        `kappa` = √sup k_X(x, x), with its `mean` and `by_percentile` forms.
    """
    with using():
        diagonal, weights, estimated = _diagonal(context, sample_for(context, X, y))
    diagonal = np.maximum(diagonal, 1)
    kappas = np.percentile(diagonal, percentiles, weights=weights, method="inverted_cdf") ** 0.5
    return Complexity(
        kappa=float(diagonal.max() ** 0.5),
        mean=float((weights @ diagonal) ** 0.5),
        by_percentile=dict(zip(percentiles, kappas.tolist(), strict=True)),
        estimated=estimated,
    )


def _diagonal(context: Context, sample: Sample) -> tuple[Array, Array, bool]:
    """Return k_X(x, x) on some rows, their weights, and whether that is only an estimate."""
    if isinstance(context, Augmentation):
        some = sample.subset(
            sample.rng("complexity").permutation(len(sample))[:_MOST_COMPARED_ROWS]
        )
        likelihoods = context.view_likelihoods(some)
        if likelihoods is not None:
            # k_X(x, x) is the mean over x's views a of P(a | x)/P(a), which is P(x | a)/P(x).
            rng, log_weights = sample.rng("views"), np.log(some.weights)
            n_draws = min(_MOST_DRAWS, int(_COMPARED_PAIRS / len(some) ** 2))
            own = np.zeros(len(some))
            for _ in range(n_draws):
                own += softmax(likelihoods(rng) + log_weights, axis=1).diagonal()
            return own / n_draws / some.weights, some.weights, True
    operator = context.operator(sample)
    return operator.diagonal(), operator.weights, sample.ledger.approximate
