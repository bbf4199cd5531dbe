"""Where in the spectrum a target lies, as a Bayesian linear model infers it from the labels.

On whitened components, the coefficients are independent, with variances that either follow a power
of each component's variance, or stay level up to some rank and then fall. Those shapes, and the
share of signal, are averaged over by their evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from contextures.diagnostics.arrays import TINY
from contextures.diagnostics.size.ridge import shrinkage
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

# The shapes of the prior: powers of the components' variances, and knees, each of which is a rank
# and the power at which the prior falls after it.
_POWERS = (0.5, 1, 1.5, 2)
_KNEES = ((2, 2), (6, 2), (18, 2), (1.5, 8), (4, 8), (9, 8), (20, 8))
# The share of signal in the target. The grid is finer near 1, to cover targets with little noise.
_SHARES = np.concatenate([np.linspace(0.02, 0.98, 25), 1 - np.logspace(-2, -6, 9)])
_LOG_PRIOR = np.log(_SHARES**2 * (1 - _SHARES) * np.gradient(_SHARES))  # Beta(3, 2)

_RANK_TOLERANCE = 1e-12  # An eigenvalue below this share of the largest counts as zero.


@dataclass(frozen=True)
class Signal:
    """The posterior of the coefficients and of the noise.

    Attributes
    ----------
    mean : ndarray of shape (components, outputs)
        The posterior mean of the coefficients.
    doubt : ndarray of shape (components,)
        Their posterior variance, summed over the outputs.
    noise : float
        The variance of the noise, summed over the outputs.
    """

    mean: Array
    doubt: Array
    noise: float

    @classmethod
    def infer(cls, scores: Array, variances: Array, Y: Array) -> "Signal":
        """Infer the signal in `Y` from the rows' `scores` on components of these `variances`."""
        W = (scores - scores.mean(axis=0)) / np.sqrt(variances)
        Y = Y - Y.mean(axis=0)
        n = len(Y) - 1  # Centring takes one degree of freedom.
        outputs = max(1, np.linalg.matrix_rank(Y))

        def posteriors(shape: Array) -> tuple[Array, Array, Array, Array]:
            """Return the log evidence, mean, doubt and noise for each share, under one shape."""
            root = np.sqrt(shape / shape.sum())
            U, values = gram_eigenpairs(W * root)
            V = (W * root).T @ U
            overlap = U.T @ Y
            outside = max((Y**2).sum() - (overlap**2).sum(), 0)
            share = _SHARES[:, None]
            spectrum = share * values + 1 - share
            scale = ((overlap**2).sum(axis=1) @ (1 / spectrum.T) + outside / (1 - _SHARES)) / n
            log_volume = np.log(spectrum).sum(axis=1) + (n - len(values)) * np.log(1 - _SHARES)
            gain = share / spectrum
            means = root[:, None] * (V @ (gain[:, :, None] * overlap))
            doubts = scale[:, None] * share * root**2 * (1 - gain @ (V * V).T).clip(0)
            evidence = _LOG_PRIOR - outputs * (n * np.log(scale) + log_volume) / 2
            return evidence, means, doubts, scale * (1 - _SHARES)

        by_shape = parallel(posteriors, _shapes(variances))
        evidence, means, doubts, noises = map(np.concatenate, zip(*by_shape, strict=True))
        weights = softmax(evidence)
        mean = np.tensordot(weights, means, 1)
        doubt = weights @ (doubts + ((means - mean) ** 2).sum(axis=2))
        return cls(mean, doubt, float(weights @ noises))

    @property
    def energies(self) -> Array:
        """The variance of the target that each component is expected to explain."""
        return (self.mean**2).sum(axis=1) + self.doubt

    @property
    def variance(self) -> float:
        """The variance of the target: the signal's and the noise's."""
        return self.noise + float(self.energies.sum())

    def on_axes(self, variances: Array, axes: Array) -> Array:
        """Return the energy that each of some other `axes` adds to those before it."""
        Q = np.linalg.qr(np.sqrt(variances)[:, None] * axes).Q
        return ((Q.T @ self.mean) ** 2).sum(axis=1) + self.doubt @ (Q * Q)


def _shapes(variances: Array) -> list[Array]:
    """List the candidates for the coefficients' prior variances, each up to a factor."""
    ranks = np.arange(1, len(variances) + 1)
    powers = [variances**power for power in _POWERS]
    knees = [1 / (1 + (ranks / knee) ** power) for knee, power in _KNEES]
    return powers + knees


def expected_fit(c: Array, e: Array, variance: float, n: float) -> tuple[float, float]:
    """Predict how well least squares with an intercept does from `n` labels.

    The features have the variances `c` and the energies `e`. Return the test MSE as a share of the
    target's `variance`, and the fit's squared correlation with the target.
    """
    kept = shrinkage(c, n - 1)
    freedom = 1 - kept @ kept / (n - 2)
    if freedom <= 0:
        return np.inf, 0.0
    error = (1 - e @ (kept * (2 - kept)) / variance) / freedom * (1 + 1 / n)
    covariance = e @ kept / variance
    return float(error), float(covariance**2 / (error - 1 + 2 * covariance))


def gram_eigenpairs(F: Array) -> tuple[Array, Array]:
    """Return the (eigenvectors, eigenvalues) of FFᵀ, without its null space."""
    wide = F.shape[1] >= len(F)
    values, vectors = np.linalg.eigh(F @ F.T if wide else F.T @ F)
    keep = values > max(_RANK_TOLERANCE * values[-1], TINY)
    values = values[keep]
    vectors = vectors[:, keep]
    if not wide:
        vectors = F @ (vectors / np.sqrt(values))
    return vectors, values
