"""The principal components of all rows, and how they would differ with half as many."""

from dataclasses import dataclass

import numpy as np

from contextures.diagnostics.arrays import BLOCK_ROWS
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel_sum, reserve, threaded_blas
from contextures.runtime.types import Array

MOST_COLUMNS = 8192  # The work grows with the cube of the width.
_BYTES_PER_ENTRY = 80.0  # Room for ten square matrices of float64.
_FLOOR = 1e-7  # A share of the top variance. float32 leaves noise below it.


@dataclass(frozen=True)
class Components:
    """The principal components of an embedding.

    Attributes
    ----------
    scores : ndarray of shape (labels, components)
        The labelled rows on the components.
    variances : ndarray of shape (components,)
        The variance of each component on new rows, which is not its eigenvalue.
    rougher : ndarray of shape (components, components)
        The axes from half of the rows, as columns in the coordinates of the components.
    """

    scores: Array
    variances: Array
    rougher: Array

    @classmethod
    def of(cls, X: Array, labelled: Array, rng: np.random.Generator) -> "Components":
        """Find the components of all rows of `X`, and score the rows numbered in `labelled`."""
        width = min(X.shape)
        if width > MOST_COLUMNS:
            raise InputError(
                f"The limit is {MOST_COLUMNS:,} columns, unless there are at most as many rows. "
                f"There are {X.shape[1]:,} columns and {len(X):,} rows."
            )
        reserve(_BYTES_PER_ENTRY * width**2, "The principal components", "use fewer columns")
        mean = X.mean(axis=0, dtype=np.float64)
        if X.shape[1] > len(X):  # Only the rows' span matters, so take coordinates within it.
            values, vectors = _eigenpairs((X - mean) @ (X - mean).T)
            X = vectors * np.sqrt(values)
            mean = np.zeros(len(values))

        def covariance(rows: Array) -> Array:
            def scatter(block: slice) -> Array:
                centred = X[rows[block]] - mean
                return centred.T @ centred

            return parallel_sum(scatter, blocks(len(rows), BLOCK_ROWS)) / len(rows)

        halves = np.array_split(rng.permutation(len(X)), 2)
        first = covariance(np.sort(halves[0]))
        second = covariance(np.sort(halves[1]))
        values, axes = _eigenpairs((first + second) / 2)
        with threaded_blas():
            rougher = np.linalg.eigh(axes.T @ first @ axes)[1][:, ::-1]
            held_out = ((axes @ rougher) * (second @ axes @ rougher)).sum(axis=0)
        # If the eigenvalue is too high by δ, the variance on new rows is too low by δ, and that of
        # an axis from half of the rows by 2δ. These weights therefore give the second.
        variances = (values + 2 * np.sort(held_out)[::-1].clip(0)) / 3
        return cls((X[labelled] - mean) @ axes, variances, rougher)


def _eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """Return the (eigenvalues, eigenvectors) above the floor, largest first."""
    with threaded_blas():
        values, vectors = np.linalg.eigh(matrix)
    if values[-1] <= 0:
        raise InputError("All rows are the same, so there is no dimension to keep.")
    keep = np.flatnonzero(values > _FLOOR * values[-1])[::-1]
    return values[keep], vectors[:, keep]
