"""Diagnostics that need a context's operator on some rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from contextures.core.context import Context, Trait
from contextures.core.labels import read_labels
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.spectrum import Spectrum
from contextures.diagnostics.arrays import aligned, embedding, whitening
from contextures.operators.eigen import matrix_eigenpairs
from contextures.operators.sketch import pivoted_sketch
from contextures.prepare.preparation import fit_preparation
from contextures.runtime.resources import using
from contextures.runtime.types import Array

_EXACT_ROWS = 5000


def bind(context: Context, X: Any, y: Any = None, seed: int = 0) -> tuple[Operator, Sample]:
    """The operator on `X`, prepared as `ContextEncoder` would. It is exact up to 5,000 rows."""
    preparation, X = fit_preparation(X, None)
    sample = preparation.sample(X, seed, merge=not context.has(Trait.PAIRWISE))
    if y is not None and context.has(Trait.LABELS):
        sample = replace(sample, labels=read_labels(y, None))
    if len(sample) > _EXACT_ROWS:
        sketcher = partial(pivoted_sketch, least=256, most=2000, aim=0.03)
        sample = replace(sample, exact_search=False, sketcher=sketcher)
    return context.operator(sample), sample


def post_hoc_spectrum(Z: Any, context: Context, X: Any, y: Any = None) -> Spectrum:
    """The singular values that the embedding `Z` of the rows `X` attains under `context`.

    They solve Cov[T*Φ]v = λ·Cov[Φ]v, and each is at most the context's own. Pass rows that the
    encoder has not seen: the context is built on them, so an overfitted encoder gains nothing.
    """
    with using():
        operator, sample = bind(context, X, y)
        Z = embedding(Z)
        Z = sample.merger("The embedding", len(Z)) @ Z / sample.counts[:, None]
        V, sizes, _ = np.linalg.svd(
            operator.centred(operator.root * _level(Z)), full_matrices=False
        )
        V = V[:, sizes > 1e-6 * sizes[0]]
        B = V.T @ operator.matmat(np.ascontiguousarray(V))
    exact = not sample.ledger.approximate
    return _spectrum(B, exact=exact, n_rows=len(sample), distribution=operator.distribution)


def _level(Z: Array) -> Array:
    """Columns of equal spread, with constant ones at zero."""
    return (Z - Z.mean(axis=0)) / np.where(np.ptp(Z, axis=0) > 0, Z.std(axis=0), np.inf)


def two_view_spectrum(first: Any, second: Any) -> Spectrum:
    """The post-hoc spectrum of an encoder of A, from its output on two views of each row."""
    first, second = aligned(first, second)
    both = np.vstack([first, second])
    first, second = np.split((both - both.mean(axis=0)) @ whitening(both), 2)
    cross = first.T @ second / len(first)
    return _spectrum((cross + cross.T) / 2, exact=False, n_rows=len(first))


def _spectrum(B: Array, **facts: Any) -> Spectrum:
    values = matrix_eigenpairs(B, len(B)).values if len(B) else np.zeros(0)
    return Spectrum(np.sqrt(np.clip(values, 0, 1)), solver="post-hoc", **facts)


@dataclass(frozen=True)
class Complexity:
    """κ = √sup k_X(x, x), and the same with percentiles of the rows in place of the supremum.

    `mean` is √E k_X(X, X) = √Σ s_i², with s_0. A κ far above the 99th percentile's is set by a
    few unusual rows.
    """

    kappa: float
    mean: float
    by_percentile: dict[float, float]


def complexity(
    context: Context, X: Any, y: Any = None, percentiles: tuple[float, ...] = (50, 90, 99, 99.9)
) -> Complexity:
    """The complexity of `context` on the rows `X`. Bounds on generalisation grow with it."""
    with using():
        operator, _ = bind(context, X, y)
        own, weights = np.maximum(operator.diagonal(), 1), operator.weights
    found = np.percentile(own, percentiles, weights=weights, method="inverted_cdf") ** 0.5
    by_percentile = dict(zip(percentiles, found.tolist(), strict=True))
    return Complexity(float(own.max() ** 0.5), float((weights @ own) ** 0.5), by_percentile)
