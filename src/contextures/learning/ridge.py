"""Ridge regression, with the penalty chosen by closed-form cross-validation."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array

PENALTIES = np.logspace(-4, 2, 13)  # For kernels whose diagonal is about 1.
_RANK_TOLERANCE = 1e-12  # An eigenvalue below this share of the largest counts as zero.
_MOST_TUNED_OUTPUTS = 32  # Of more, this many random mixes choose the penalty about as well.
_JITTER = 1e-12  # Keeps 1 − H invertible where the fit passes through a row.


@dataclass(frozen=True)
class Tuned:
    """The outcome of cross-validating the penalty.

    Attributes
    ----------
    penalty : float
        The best penalty.
    held_out : ndarray of shape (n, outputs)
        Each row's prediction from the rows of the other groups.
    error : float
        The mean squared error of those predictions.
    """

    penalty: float
    held_out: Array
    error: float


def tune_kernel(K: Array, Y: Array, groups: Array | None = None) -> Tuned:
    """Tune ridge regression with the Gram matrix `K`, of shape (n, n), and an intercept."""
    values, vectors = np.linalg.eigh(K + 1.0)
    return tune_eigenpairs(vectors, np.maximum(values, 0), Y, groups, PENALTIES)


def tune_features(F: Array, Y: Array, groups: Array | None = None) -> Tuned:
    """Tune ridge regression on the features `F`, of shape (n, d), and an intercept."""
    F = np.column_stack([F, np.ones(len(F))])
    # FFᵀ and FᵀF have the same non-zero eigenvalues, so decompose the smaller.
    if F.shape[1] >= len(F):
        values, vectors = np.linalg.eigh(F @ F.T)
    else:
        values, axes = np.linalg.eigh(F.T @ F)
        keep = values > _RANK_TOLERANCE * values[-1]
        values = values[keep]
        vectors = F @ (axes[:, keep] / np.sqrt(values))
    return tune_eigenpairs(vectors, np.maximum(values, 0), Y, groups, PENALTIES)


def tune_eigenpairs(
    U: Array, values: Array, Y: Array, groups: Array | None, penalties: Array
) -> Tuned:
    """Tune ridge regression, given the Gram matrix's eigenvectors `U` and eigenvalues `values`.

    Each of the `groups` is left out in turn, or each row if there are none. Leaving out a group I
    turns its residuals r into (1 − H_II)⁻¹ r, where H is the hat matrix.
    """
    if Y.shape[1] > _MOST_TUNED_OUTPUTS and len(penalties) > 1:
        mixes = np.random.default_rng(0).normal(size=(Y.shape[1], _MOST_TUNED_OUTPUTS))
        penalty = tune_eigenpairs(U, values, Y @ mixes, groups, penalties).penalty
        penalties = np.array([penalty])
    projected = U.T @ Y
    squares = U * U
    groups_by_size = _larger_groups(groups)
    best = Tuned(1.0, np.zeros_like(Y), np.inf)
    for penalty in penalties[::-1]:  # The largest comes first, so that it wins a tie.
        stop_if_late()
        shrink = values / (values + penalty)
        residuals = Y - U @ (shrink[:, None] * projected)
        leverage = squares @ shrink
        left_out = residuals / np.maximum(1 - leverage, _JITTER)[:, None]
        for rows in groups_by_size:
            hat = (U[rows] * shrink) @ U[rows].transpose(0, 2, 1)
            identity = (1 + _JITTER) * np.eye(rows.shape[1])
            left_out[rows] = np.linalg.solve(identity - hat, residuals[rows])
        error = float((left_out**2).mean())
        if error < best.error:
            best = Tuned(float(penalty), Y - left_out, error)
    return best


def _larger_groups(groups: Array | None) -> list[Array]:
    """For each group size above 1, list the rows of all such groups, in shape (groups, size)."""
    if groups is None:
        return []
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [
        order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes[sizes > 1])
    ]


def ridge(F: Array, Y: Array, penalty: float) -> tuple[Array, Array]:
    """Fit the probe that `tune_features` rates.

    Return its coefficients, of shape (d, outputs), and its intercept.
    """
    F = np.column_stack([F, np.ones(len(F))])
    if F.shape[1] > len(F):
        solution = F.T @ np.linalg.solve(F @ F.T + penalty * np.eye(len(F)), Y)
    else:
        solution = np.linalg.solve(F.T @ F + penalty * np.eye(F.shape[1]), F.T @ Y)
    return solution[:-1], solution[-1]
