"""The principal components of all rows, and how they would differ with half as many."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel_sum, reserve, threaded_blas
from contextures.runtime.types import Array

MOST_COLUMNS = 8192
_FLOOR = 1e-7  # of the top variance; float32 leaves noise below it


@dataclass(frozen=True)
class Components:
    """
    Attributes:
        scores: the labelled rows on the components.
        variances: of each component on new rows, which is not its eigenvalue.
        rougher: the axes from half of the rows, as columns in the coordinates of the components.
    """

    scores: Array
    variances: Array
    rougher: Array

    @classmethod
    def of(cls, X: Array, labelled: Array, rng: np.random.Generator) -> "Components":
        if (width := min(X.shape)) > MOST_COLUMNS:
            raise InputError(
                f"The limit is {MOST_COLUMNS:,} columns, and there are {X.shape[1]:,}."
            )
        reserve(80.0 * width**2, "The principal components", "use fewer columns")
        mean = X.mean(axis=0, dtype=np.float64)
        if X.shape[1] > len(X):  # only the rows' span matters
            values, vectors = _eigenpairs((X - mean) @ (X - mean).T)
            X, mean = vectors * np.sqrt(values), np.zeros(len(values))

        def scatter(rows: Array) -> Array:
            def term(at: slice) -> Array:
                block = X[rows[at]] - mean
                return block.T @ block

            return parallel_sum(term, blocks(len(rows), 4096)) / len(rows)

        first, second = (
            scatter(np.sort(half)) for half in np.array_split(rng.permutation(len(X)), 2)
        )
        values, axes = _eigenpairs((first + second) / 2)
        with threaded_blas():
            rougher = np.linalg.eigh(axes.T @ first @ axes)[1][:, ::-1]
            crossed = ((axes @ rougher) * (second @ axes @ rougher)).sum(axis=0)
        # An eigenvalue errs by +δ, and half of the rows by −2δ, where the truth is −δ.
        variances = (values + 2 * np.sort(crossed)[::-1].clip(0)) / 3
        return cls((X[labelled] - mean) @ axes, variances, rougher)


def _eigenpairs(matrix: Array) -> tuple[Array, Array]:
    with threaded_blas():
        values, vectors = np.linalg.eigh(matrix)
    if values[-1] <= 0:
        raise InputError("All rows are the same, so there is no dimension to keep.")
    keep = np.flatnonzero(values > _FLOOR * values[-1])[::-1]
    return values[keep], vectors[:, keep]
