"""Ridge regression, with the penalty chosen by closed-form cross-validation."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array

PENALTIES = np.logspace(-4, 2, 13)  # for kernels whose diagonal is about 1


@dataclass(frozen=True)
class Tuned:
    """The best penalty, each row's prediction from the other groups, and its mean square error."""

    penalty: float
    held_out: Array
    error: float


def tune_kernel(K: Array, Y: Array, groups: Array | None = None) -> Tuned:
    """Ridge regression with the Gram matrix `K` and an intercept."""
    values, vectors = np.linalg.eigh(K + 1.0)
    return tune_eigenpairs(vectors, np.maximum(values, 0), Y, groups, PENALTIES)


def tune_features(
    F: Array, Y: Array, groups: Array | None = None, penalties: Array = PENALTIES
) -> Tuned:
    """Ridge regression on the features `F`, shape (n, d), and an intercept."""
    F = np.column_stack([F, np.ones(len(F))])
    if F.shape[1] >= len(F):
        values, vectors = np.linalg.eigh(F @ F.T)
    else:
        values, axes = np.linalg.eigh(F.T @ F)
        keep = values > 1e-12 * values[-1]
        values, vectors = values[keep], F @ (axes[:, keep] / np.sqrt(values[keep]))
    return tune_eigenpairs(vectors, np.maximum(values, 0), Y, groups, penalties)


def tune_eigenpairs(
    U: Array, values: Array, Y: Array, groups: Array | None, penalties: Array
) -> Tuned:
    """From the eigenpairs of the Gram matrix.

    Leaving out a group I turns its residuals r into (1 − H_II)⁻¹ r, with H the hat matrix.
    """
    projected, squares, members = U.T @ Y, U * U, _larger_groups(groups)
    best = Tuned(1.0, np.zeros_like(Y), np.inf)
    for penalty in penalties[::-1]:
        shrink = values / (values + penalty)
        residuals = Y - U @ (shrink[:, None] * projected)
        left_out = residuals / np.maximum(1 - squares @ shrink, 1e-12)[:, None]
        for rows in members:
            hat = (U[rows] * shrink) @ U[rows].transpose(0, 2, 1)
            left_out[rows] = np.linalg.solve(
                (1 + 1e-12) * np.eye(rows.shape[1]) - hat, residuals[rows]
            )
        error = float((left_out**2).mean())
        if error < best.error:
            best = Tuned(float(penalty), Y - left_out, error)
    return best


def _larger_groups(groups: Array | None) -> list[Array]:
    """For each group size above 1, the rows of all such groups, shape (groups, size)."""
    if groups is None:
        return []
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [order[starts[sizes == s, None] + np.arange(s)] for s in np.unique(sizes[sizes > 1])]


def ridge(F: Array, Y: Array, penalty: float) -> tuple[Array, Array]:
    """The coefficients (d, outputs) and intercept of the probe that `tune_features` rates."""
    F = np.column_stack([F, np.ones(len(F))])
    if F.shape[1] > len(F):
        solution = F.T @ np.linalg.solve(F @ F.T + penalty * np.eye(len(F)), Y)
    else:
        solution = np.linalg.solve(F.T @ F + penalty * np.eye(F.shape[1]), F.T @ Y)
    return solution[:-1], solution[-1]
