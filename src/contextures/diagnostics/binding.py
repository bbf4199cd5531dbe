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
from contextures.diagnostics.arrays import aligned, embedding, standardised, whitening
from contextures.inputs.kinds import as_input
from contextures.operators.eigen import matrix_eigenpairs
from contextures.operators.sketch import pivoted_sketch
from contextures.runtime.resources import using
from contextures.runtime.types import Array

# An exact kernel's cost grows with the square of the rows. Beyond this many it is sketched, with
# landmarks added within these limits until the error is below the aim.
_EXACT_ROWS = 5000
_LEAST_LANDMARKS = 256
_MOST_LANDMARKS = 2000
_SKETCH_AIM = 0.03
_RANK_TOLERANCE = 1e-6  # A singular value below this share of the largest counts as zero.


def bind(context: Context, X: Any, y: Any = None, seed: int = 0) -> tuple[Operator, Sample]:
    """Build the context's operator on `X`, prepared as `ContextEncoder` would prepare it.

    The operator is exact up to 5,000 rows.
    """
    data = as_input(X).for_labels()
    sample = data.sample(data.preparation(None), seed, merge=not context.has(Trait.PAIRWISE))
    if y is not None and context.has(Trait.LABELS):
        sample = replace(sample, labels=read_labels(y, None))
    if len(sample) > _EXACT_ROWS:
        sketcher = partial(
            pivoted_sketch, least=_LEAST_LANDMARKS, most=_MOST_LANDMARKS, aim=_SKETCH_AIM
        )
        sample = replace(sample, exact_search=False, sketcher=sketcher)
    return context.operator(sample), sample


def post_hoc_spectrum(Z: Any, context: Context, X: Any, y: Any = None) -> Spectrum:
    """Find the singular values that an embedding attains under a context.

    Their squares λ solve Cov[T*Φ]v = λ·Cov[Φ]v, and each is at most the context's own. Pass rows
    that the encoder has not seen: the context is built on them, so an overfitted encoder gains
    nothing.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding of the rows `X`.
    context : Context
        The context to judge it by.
    X : array-like or DataFrame of shape (n, columns)
        The rows. They are prepared as `ContextEncoder` would prepare them.
    y : array-like of shape (n,), optional
        Labels, for a context that uses them.

    Returns
    -------
    Spectrum
        One singular value for each dimension of the embedding's span.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures.contexts import RBF
    >>> X, noise = np.random.default_rng(0).normal(size=(2, 200, 2))
    >>> informed = post_hoc_spectrum(X, RBF(0.5), X).singular_values
    >>> unrelated = post_hoc_spectrum(noise, RBF(0.5), X).singular_values
    >>> len(informed), bool(informed.min() > unrelated.max())
    (2, True)
    """
    with using():
        operator, sample = bind(context, X, y)
        Z = embedding(Z)
        # The sample holds each distinct row once, so average the embedding over its copies.
        Z = sample.merger("The embedding", len(Z)) @ Z / sample.counts[:, None]
        weighted = operator.centred(operator.root * standardised(Z))
        basis, lengths, _ = np.linalg.svd(weighted, full_matrices=False)
        basis = basis[:, lengths > _RANK_TOLERANCE * lengths[0]]
        restricted = basis.T @ operator.matmat(np.ascontiguousarray(basis))
    exact = not sample.ledger.approximate
    return _spectrum(
        restricted, exact=exact, n_rows=len(sample), distribution=operator.distribution
    )


def two_view_spectrum(first: Any, second: Any) -> Spectrum:
    """Find the post-hoc spectrum of an encoder of the context variable A, from pairs of views.

    Parameters
    ----------
    first : array-like of shape (n, d)
        The encoder's output on one view of each row.
    second : array-like of shape (n, d)
        Its output on another view of the same rows.

    Returns
    -------
    Spectrum
        The estimated singular values.
    """
    first, second = aligned(first, second)
    both = np.vstack([first, second])
    first, second = np.split((both - both.mean(axis=0)) @ whitening(both), 2)
    cross = first.T @ second / len(first)
    return _spectrum((cross + cross.T) / 2, exact=False, n_rows=len(first))


def _spectrum(matrix: Array, **fields: Any) -> Spectrum:
    """Return the spectrum whose squared singular values are the eigenvalues of `matrix`."""
    values = matrix_eigenpairs(matrix, len(matrix)).values if len(matrix) else np.zeros(0)
    return Spectrum(np.sqrt(np.clip(values, 0, 1)), solver="post-hoc", **fields)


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
    """

    kappa: float
    mean: float
    by_percentile: dict[float, float]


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
        operator, _ = bind(context, X, y)
        diagonal = np.maximum(operator.diagonal(), 1)
        weights = operator.weights
    kappas = np.percentile(diagonal, percentiles, weights=weights, method="inverted_cdf") ** 0.5
    return Complexity(
        kappa=float(diagonal.max() ** 0.5),
        mean=float((weights @ diagonal) ** 0.5),
        by_percentile=dict(zip(percentiles, kappas.tolist(), strict=True)),
    )
