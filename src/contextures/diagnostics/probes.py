"""Spectrally transformed kernel regression (STKR): ways to weigh a contexture's components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.core.spectrum import Spectrum
from contextures.diagnostics.usefulness import as_spectrum
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

# The candidate transforms. A "fall" is the logarithm of the first weight over the last.
_POWER_FALLS = (2, 5, 11)  # From mild to steep.
_LEAST_EIGENVALUE = 1e-12  # Keeps the spectrum's fall finite.
_LEAST_FALL = 1e-3  # Keeps it above zero for a flat spectrum.
_MOST_DECAY = 300  # The top weight stays above exp(−300), since higher powers would underflow.
_LEAST_DECAY = 0.15  # Caps the power at 2,000 when the top eigenvalue is near 1.
_POLE_MARGIN = 0.01  # The most by which eta·λ_1 stays below the inverse Laplacian's pole at 1.
_POLE_MARGINS_IN_FALL = 20  # A flat spectrum needs a nearer pole to tell its components apart.
_TRUNCATIONS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)


@dataclass(frozen=True)
class Polynomial:
    """The transform s(λ) = Σ_p coefficients[p − 1]·λ^p. Call it on an array of eigenvalues.

    Parameters
    ----------
    coefficients : tuple of float, default=(1.0,)
        The coefficients of λ, λ² and so on. None may be negative.
    """

    coefficients: tuple[float, ...] = (1.0,)

    def __call__(self, eigenvalues: Array) -> Array:
        if min(self.coefficients, default=-1) < 0:
            raise InputError("A polynomial transform needs coefficients that are not negative.")
        return np.polynomial.polynomial.polyval(eigenvalues, (0, *self.coefficients))

    def __str__(self) -> str:
        return f"polynomial STKR of degree {len(self.coefficients)}"


@dataclass(frozen=True)
class InverseLaplacian:
    """The transform s(λ) = λ/(1 − eta·λ). Call it on an array of eigenvalues.

    Parameters
    ----------
    eta : float, default=0.99
        How strongly the top eigenvalues are favoured. It is at least 0, and its product with the
        top eigenvalue must be below 1.
    """

    eta: float = 0.99

    def __call__(self, eigenvalues: Array) -> Array:
        if check_between("eta", self.eta, 0, np.inf) * eigenvalues.max(initial=0) >= 1:
            raise InputError(f"eta times the top eigenvalue must be below 1. Lower eta={self.eta}.")
        return eigenvalues / (1 - self.eta * eigenvalues)

    def __str__(self) -> str:
        return "inverse-Laplacian STKR"


@dataclass(frozen=True)
class Truncated:
    """The transform s(λ) = 1 for the top `d` eigenvalues, else 0. Call it on an array of them.

    Parameters
    ----------
    d : int
        The number of components to keep.
    """

    d: int

    def __call__(self, eigenvalues: Array) -> Array:
        ranks = np.argsort(-eigenvalues, kind="stable").argsort()
        return (ranks < check_count("d", self.d)).astype(np.float64)

    def __str__(self) -> str:
        return f"truncated STKR on {self.d} components"


Transform = Polynomial | InverseLaplacian | Truncated
PROBES = {"polynomial": Polynomial, "inverse_laplacian": InverseLaplacian, "truncated": Truncated}


def stkr_features(embedding: Any, spectrum: Spectrum | Any, transform: Transform) -> Array:
    """Weigh a contexture's components, so that ridge regression on them is STKR.

    That holds within the components that the embedding has.

    Parameters
    ----------
    embedding : array-like of shape (n, d)
        The contexture's components μ_i.
    spectrum : Spectrum or array-like of shape (d,)
        Their singular values, whose squares are the eigenvalues λ_i.
    transform : Polynomial, InverseLaplacian or Truncated
        The transform s.

    Returns
    -------
    ndarray of shape (n, d)
        Features whose inner product is the transformed kernel Σ s(λ_i) μ_i(x) μ_i(x′).
    """
    return np.asarray(embedding) * np.sqrt(transform(as_spectrum(spectrum).singular_values ** 2))


def candidate_transforms(eigenvalues: Array) -> list[Transform]:
    """List a few transforms of each kind, from mild to steep for this spectrum."""
    top = float(eigenvalues.max())
    bottom = max(eigenvalues.min(), _LEAST_EIGENVALUE)
    fall = max(float(np.log(top / bottom)), _LEAST_FALL)
    highest_power = _MOST_DECAY / max(-np.log(top), _LEAST_DECAY)
    powers = sorted({max(1, int(min(wanted / fall, highest_power))) for wanted in _POWER_FALLS})
    margin = min(_POLE_MARGIN, fall / _POLE_MARGINS_IN_FALL)
    sizes = sorted({min(len(eigenvalues), size) for size in _TRUNCATIONS})
    return [
        *(Polynomial((0.0,) * (power - 1) + (1.0,)) for power in powers),
        InverseLaplacian((1 - margin) / top),
        *(Truncated(size) for size in sizes),
    ]
