"""Ridge probes whose penalty comes from closed-form cross-validation, and STKR on top of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.core.errors import InputError, check_between, check_count
from contextures.core.spectrum import Spectrum
from contextures.core.types import Array
from contextures.diagnostics.usefulness import as_spectrum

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


@dataclass(frozen=True)
class Polynomial:
    """s(λ) = Σ_p coefficients[p − 1]·λ^p."""

    coefficients: tuple[float, ...] = (1.0,)

    def __call__(self, eigenvalues: Array) -> Array:
        if min(self.coefficients, default=-1) < 0:
            raise InputError("A polynomial transform needs coefficients that are not negative.")
        return np.polynomial.polynomial.polyval(eigenvalues, (0, *self.coefficients))

    def __str__(self) -> str:
        return f"polynomial STKR of degree {len(self.coefficients)}"


@dataclass(frozen=True)
class InverseLaplacian:
    """s(λ) = λ/(1 − eta·λ)."""

    eta: float = 0.99

    def __call__(self, eigenvalues: Array) -> Array:
        if check_between("eta", self.eta, 0, np.inf) * eigenvalues.max(initial=0) >= 1:
            raise InputError(f"eta times the top eigenvalue must be below 1. Lower eta={self.eta}.")
        return eigenvalues / (1 - self.eta * eigenvalues)

    def __str__(self) -> str:
        return "inverse-Laplacian STKR"


@dataclass(frozen=True)
class Truncated:
    """s(λ) = 1 for the top `d` eigenvalues, and 0 for the others."""

    d: int

    def __call__(self, eigenvalues: Array) -> Array:
        ranks = np.argsort(-eigenvalues, kind="stable").argsort()
        return (ranks < check_count("d", self.d)).astype(np.float64)

    def __str__(self) -> str:
        return f"truncated STKR on {self.d} components"


Transform = Polynomial | InverseLaplacian | Truncated
PROBES = {"polynomial": Polynomial, "inverse_laplacian": InverseLaplacian, "truncated": Truncated}


def stkr_features(embedding: Any, spectrum: Spectrum | Any, transform: Transform) -> Array:
    """Features whose inner product is the spectrally transformed kernel Σ s(λ_i) μ_i(x) μ_i(x′).

    Ridge regression on them is STKR, within the components that the embedding holds.
    """
    return np.asarray(embedding) * np.sqrt(transform(as_spectrum(spectrum).singular_values ** 2))


def candidate_transforms(eigenvalues: Array) -> list[Transform]:
    """A few transforms of each kind, from mild to steep for this spectrum."""
    d, top = len(eigenvalues), float(eigenvalues.max())
    fall = max(float(np.log(top / max(eigenvalues.min(), 1e-12))), 1e-3)
    most = 300 / max(-np.log(top), 0.15)  # higher powers would underflow
    powers = sorted({max(1, int(min(drop / fall, most))) for drop in (2, 5, 11)})
    sizes = sorted({min(d, 2**j) for j in range(1, 11)})
    return [
        *(Polynomial((0.0,) * (power - 1) + (1.0,)) for power in powers),
        InverseLaplacian((1 - min(0.01, fall / 20)) / top),
        *(Truncated(size) for size in sizes),
    ]
