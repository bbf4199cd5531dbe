"""The post-hoc eigenproblem, which orders anyone's embedding by what a context keeps of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.core.context import Context
from contextures.core.spectrum import Spectrum
from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import aligned, embedding, standardised, whitening
from contextures.diagnostics.binding import sample_for
from contextures.runtime.errors import InputError
from contextures.runtime.resources import using
from contextures.runtime.types import Array

_RANK_TOLERANCE = 1e-6  # A singular value below this share of the largest counts as zero.


@dataclass(frozen=True, eq=False)
class PostHoc:
    """The best estimate of a contexture within the span of an embedding.

    Attributes
    ----------
    spectrum : Spectrum
        The singular values that the functions attain, in descending order.
    matrix : ndarray of shape (d, components)
        The functions are (Z − centre) @ matrix.
    centre : ndarray of shape (d,)
        The embedding's mean.
    """

    spectrum: Spectrum
    matrix: Array
    centre: Array

    def transform(self, Z: Any) -> Array:
        """Evaluate the functions on any rows.

        Parameters
        ----------
        Z : array-like of shape (n, d)
            Their embedding, by the same encoder.

        Returns
        -------
        ndarray of shape (n, components)
            On the rows that they were found from, uncorrelated and of unit variance.
        """
        Z = embedding(Z)
        if Z.shape[1] != len(self.centre):
            raise InputError(f"Z has {Z.shape[1]:,} columns, and not {len(self.centre):,}.")
        return (Z - self.centre) @ self.matrix


@row_by_row("X", "Z", "y", "context")
def post_hoc(Z: Any, context: Context, X: Any, y: Any = None) -> PostHoc:
    """Estimate a context's singular functions, and their values, from anyone's embedding.

    Pass the result to `compatibility`, to estimate ρ of a task.

    Parameters
    ----------
    Z, context, X, y
        As for `post_hoc_spectrum`.

    Returns
    -------
    PostHoc
        With the `spectrum`, and `transform` for the functions.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures.contexts import RBF
    >>> from contextures.diagnostics import compatibility
    >>> X, noise = np.random.default_rng(0).normal(size=(2, 300, 2))
    >>> Z = np.hstack([X + noise, noise])
    >>> found = post_hoc(Z, RBF(1.0), X)
    >>> compatibility(found.transform(Z), found.spectrum, X[:, 0]).value > 0.7
    True
    """
    with using():
        sample = sample_for(context, X, y)
        operator = context.operator(sample)
        Z = embedding(Z)
        # The sample holds each distinct row once, so average the embedding over its copies.
        Z = sample.merger("The embedding", len(Z)) @ Z / sample.counts[:, None]
        centre = operator.weights @ Z
        weighted = operator.centred(operator.root * standardised(Z))
        basis, lengths, _ = np.linalg.svd(weighted, full_matrices=False)
        basis = np.ascontiguousarray(basis[:, lengths > _RANK_TOLERANCE * lengths[0]])
        values, vectors = np.linalg.eigh(basis.T @ operator.matmat(basis))
    functions = basis @ vectors[:, ::-1]
    functions *= np.where((functions**3 / operator.root).sum(axis=0) < 0, -1, 1)
    deviations = np.where(np.ptp(Z, axis=0) > 0, Z.std(axis=0), np.inf)
    matrix = np.linalg.lstsq(operator.root * (Z - centre) / deviations, functions)[0]
    spectrum = Spectrum(
        np.sqrt(np.clip(values[::-1], 0, 1)),
        solver="post-hoc",
        exact=not sample.ledger.approximate,
        n_rows=len(sample),
        distribution=operator.distribution,
    )
    return PostHoc(spectrum, matrix / deviations[:, None], centre)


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
    return post_hoc(Z, context, X, y).spectrum


@row_by_row("first", "second")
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
    values = np.linalg.eigvalsh((cross + cross.T) / 2)[::-1]
    return Spectrum(np.sqrt(np.clip(values, 0, 1)), "post-hoc", exact=False, n_rows=len(first))
