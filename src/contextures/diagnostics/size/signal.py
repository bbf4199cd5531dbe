"""Where in the spectrum a target lies, as a Bayesian linear model infers it from the labels.

On whitened components, the coefficients are independent, with variances that either follow a power
of each component's variance, or stay level up to some rank and then fall. Those shapes, and the
share of signal, are averaged over by their evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from contextures.diagnostics.size.ridge import shrinkage
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

_POWERS = 0.5, 1, 1.5, 2
_KNEES = (2, 2), (6, 2), (18, 2), (1.5, 8), (4, 8), (9, 8), (20, 8)  # a rank, and the fall after it
_SHARES = np.concatenate([np.linspace(0.02, 0.98, 25), 1 - np.logspace(-2, -6, 9)])
_PRIOR = np.log(_SHARES**2 * (1 - _SHARES) * np.gradient(_SHARES))  # Beta(3, 2)


@dataclass(frozen=True)
class Signal:
    """The posterior of the coefficients, shape (components, outputs), and of the noise.

    `doubt` and `noise` are variances, summed over the outputs.
    """

    mean: Array
    doubt: Array
    noise: float

    @classmethod
    def infer(cls, scores: Array, variances: Array, Y: Array) -> "Signal":
        W, Y = (scores - scores.mean(axis=0)) / np.sqrt(variances), Y - Y.mean(axis=0)
        n, outputs = len(Y) - 1, max(1, np.linalg.matrix_rank(Y))

        def under(shape: Array) -> tuple[Array, Array, Array, Array]:
            root = np.sqrt(shape / shape.sum())
            U, values = gram_eigenpairs(W * root)
            V, overlap, f = (W * root).T @ U, U.T @ Y, _SHARES[:, None]
            spectrum, rest = f * values + 1 - f, max((Y**2).sum() - (overlap**2).sum(), 0)
            scale = ((overlap**2).sum(axis=1) @ (1 / spectrum.T) + rest / (1 - _SHARES)) / n
            volume = np.log(spectrum).sum(axis=1) + (n - len(values)) * np.log(1 - _SHARES)
            means = root[:, None] * (V @ ((f / spectrum)[:, :, None] * overlap))
            doubts = scale[:, None] * f * root**2 * (1 - (f / spectrum) @ (V * V).T).clip(0)
            evidence = _PRIOR - outputs * (n * np.log(scale) + volume) / 2
            return evidence, means, doubts, scale * (1 - _SHARES)

        evidence, means, doubts, noises = map(
            np.concatenate, zip(*parallel(under, _shapes(variances)), strict=True)
        )
        weights = softmax(evidence)
        mean = np.tensordot(weights, means, 1)
        doubt = weights @ (doubts + ((means - mean) ** 2).sum(axis=2))
        return cls(mean, doubt, float(weights @ noises))

    @property
    def energies(self) -> Array:
        return (self.mean**2).sum(axis=1) + self.doubt

    @property
    def variance(self) -> float:
        return self.noise + float(self.energies.sum())

    def on_axes(self, variances: Array, axes: Array) -> Array:
        """The energies that other `axes` add, one after another."""
        Q = np.linalg.qr(np.sqrt(variances)[:, None] * axes).Q
        return ((Q.T @ self.mean) ** 2).sum(axis=1) + self.doubt @ (Q * Q)


def _shapes(variances: Array) -> list[Array]:
    ranks = np.arange(1, len(variances) + 1)
    return [*(variances**a for a in _POWERS), *(1 / (1 + (ranks / k) ** a) for k, a in _KNEES)]


def expected_fit(c: Array, e: Array, variance: float, n: float) -> tuple[float, float]:
    """For least squares with an intercept on n labels: its test MSE as a share of the `variance`,
    and its squared correlation with the target."""
    t = shrinkage(c, n - 1)
    if (free := 1 - t @ t / (n - 2)) <= 0:
        return np.inf, 0.0
    error, shared = (1 - e @ (t * (2 - t)) / variance) / free * (1 + 1 / n), e @ t / variance
    return float(error), float(shared**2 / (error - 1 + 2 * shared))


def gram_eigenpairs(F: Array) -> tuple[Array, Array]:
    """The eigenvectors of FFᵀ and their eigenvalues, without its null space."""
    wide = F.shape[1] >= len(F)
    values, vectors = np.linalg.eigh(F @ F.T if wide else F.T @ F)
    keep = values > max(1e-12 * values[-1], 1e-300)
    values, vectors = values[keep], vectors[:, keep]
    return (vectors if wide else F @ (vectors / np.sqrt(values))), values
