"""Spectrally transformed kernel regression (STKR): ways to weigh a contexture's components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.core.spectrum import Spectrum
from contextures.diagnostics.usefulness import as_spectrum
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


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
