"""PCA followed by least squares, when the covariance has one spike."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from contextures.runtime.checks import check_between, check_count, check_positive

_DERIVATIVE_STEP = 1e-5  # The relative step of a central difference.
_PEAK_MARGIN = 1e-9  # The search for α* stays this far from the peak, where the error is infinite.
_GRID_POINTS = 25  # Its coarse search, whose best point is then refined.
_LEAST_IMPROVEMENT = 1e-12  # The grid wins a tie, so that α* can be exactly 0 or 1.
_MOST_SIMULATED = 10_000  # A simulation decomposes a p × p matrix in each repetition.
_NEARLY_ZERO = 1e-4  # Below this, `_mass` takes its limit, since the formula divides by a².


@dataclass(frozen=True)
class Errors:
    """The errors of fitted coefficients ŵ.

    Attributes
    ----------
    estimation : float
        ‖ŵ − w‖².
    generalisation : float
        The same under the covariance of x. Add the noise to get the test MSE.
    training : float
        The MSE on the labelled rows.
    """

    estimation: float
    generalisation: float
    training: float


@dataclass(frozen=True)
class Boundaries:
    """Margins that change sign at the phase boundaries.

    Attributes
    ----------
    low : float
        Not negative where, below the interpolation peak, the top component alone is best.
    high : float
        For γ_l < 1, not negative where keeping everything is best. For γ_l > 1, not negative
        where the best size lies beyond the peak; α* jumps as it passes 0.
    """

    low: float
    high: float


@dataclass(frozen=True)
class SpikedModel:
    """x ~ N(0, I + θvvᵀ) in p dimensions, and y = w·x + ε with ‖v‖ = ‖w‖ = 1, as p grows.

    PCA keeps the share α of the dimensions, and least squares of least norm fits the labels on
    those. α = 0 stands for the top component alone.

    Parameters
    ----------
    gamma_u : float
        p over the number of unlabelled rows.
    gamma_l : float
        p over the number of labels.
    theta : float
        The spike's strength θ.
    eta : float
        The alignment (w·v)², from 0 to 1.
    noise : float
        The variance of ε.
    """

    gamma_u: float
    gamma_l: float
    theta: float
    eta: float
    noise: float

    def __post_init__(self) -> None:
        check_positive("gamma_u", self.gamma_u)
        check_positive("gamma_l", self.gamma_l)
        check_between("theta", self.theta, 0, math.inf)
        check_between("eta", self.eta, 0, 1)
        check_between("noise", self.noise, 0, math.inf)

    def overlap(self, alpha: float) -> float:
        """Compute how much of the spike PCA keeps.

        Parameters
        ----------
        alpha : float
            The share of the dimensions that is kept, from 0 to 1.

        Returns
        -------
        float
            q, the share of the spike's direction that lies in those dimensions.
        """
        gamma = self.gamma_u
        theta = self.theta
        root = math.sqrt(gamma)
        # The spike's eigenvalue stands out from the bulk only if θ > √γ.
        outlier = (theta**2 - gamma) / (theta * (theta + gamma)) if theta > root else 0.0
        if check_between("alpha", alpha) == 0:
            return outlier
        angle = math.pi
        if alpha < _mass(root, angle):
            angle = brentq(lambda phi: _mass(root, phi) - alpha, 0, math.pi, xtol=1e-14)
        bulk = (gamma * alpha + theta * _mass(-theta / root, angle)) / (theta + gamma)
        return min(1.0, outlier + bulk)

    def errors(self, alpha: float) -> Errors:
        """Compute the errors of least squares after PCA.

        Parameters
        ----------
        alpha : float
            The share of the dimensions that is kept, from 0 to 1.

        Returns
        -------
        Errors
            The `estimation`, `generalisation` and `training` errors. The first two are infinite at
            the interpolation peak, α·γ_l = 1.
        """
        q = self.overlap(alpha)
        eta = self.eta
        top = 1 + self.theta  # The variance along the spike.
        delta = alpha * self.gamma_l  # Kept dimensions for each label.
        if delta == 1:
            return Errors(math.inf, math.inf, 0.0)
        kept = 1 + self.theta * q  # The variance along the kept part of the spike.
        kappa = max(delta - 1, 0)  # The penalty that choosing the least norm amounts to.
        bulk = (1 - eta) * alpha * (kappa / (1 + kappa)) ** 2
        discarded = eta * top * (1 - q) / kept + (1 - eta) * (1 - alpha)
        shrunk = eta * q / kept * (top * kappa / (kept + kappa)) ** 2 + bulk
        spike_bias = eta * (1 - q + q * (top / (kept + kappa) - 1) ** 2)
        bias = spike_bias + (1 - eta) * (1 - alpha) + bulk
        variance = min(delta, 1) / abs(1 - delta) * (self.noise + discarded + shrunk)
        training = (self.noise + discarded) * max(1 - delta, 0)
        return Errors(bias + variance, discarded + shrunk + variance, training)

    def optimal_fraction(self) -> float:
        """Find the best share of the dimensions to keep.

        Returns
        -------
        float
            α*, which has the least generalisation error.
        """
        _, alpha = min(self._branches())
        return alpha

    def phase(self) -> str:
        """Name what α* keeps.

        Returns
        -------
        {"top", "part", "all"}
            The top component alone, a part of the dimensions, or all of them.
        """
        return {0.0: "top", 1.0: "all"}.get(self.optimal_fraction(), "part")

    def boundaries(self) -> Boundaries:
        """Compute on which side of each phase boundary the model lies.

        Returns
        -------
        Boundaries
            The margins `low` and `high`, which change sign at the boundaries.
        """
        gamma = self.gamma_u
        theta = self.theta
        eta = self.eta
        top = 1 + theta
        root = math.sqrt(gamma)
        kept = 1 + theta * self.overlap(0)
        gain = eta * top**3 * gamma / ((theta - root) * kept) ** 2 if theta != root else math.inf
        low = self.gamma_l * (self.noise + self.errors(0).generalisation) - (1 - eta + gain)
        if self.gamma_l > 1:
            (error_below, _), (error_beyond, _) = self._branches()
            return Boundaries(low, error_below - error_beyond)
        slope = top * gamma / (theta + root) ** 2 if gamma <= 1 else gamma / (theta + gamma)
        return Boundaries(low, 1 - eta + eta * slope - self.errors(1).generalisation)

    def substitution_rate(self) -> float:
        """Compute how many unlabelled rows one more label is worth, at α*.

        Returns
        -------
        float
            The number of rows. It is infinite where PCA keeps all dimensions.
        """
        alpha = self.optimal_fraction()

        def gain(name: str) -> float:
            """Return the error that one more row of this kind removes, up to a common factor."""
            value = getattr(self, name)
            less = replace(self, **{name: value * (1 - _DERIVATIVE_STEP)}).errors(alpha)
            more = replace(self, **{name: value * (1 + _DERIVATIVE_STEP)}).errors(alpha)
            return value * (more.generalisation - less.generalisation)

        gain_of_row = gain("gamma_u") if alpha < 1 else 0.0
        return gain("gamma_l") / gain_of_row if gain_of_row else math.inf

    def simulate(
        self, p: int, n_components: int, repetitions: int = 100, random_state: int = 0
    ) -> tuple[Errors, Errors]:
        """Measure the errors in a finite dimension, drawing rows and labels afresh each time.

        Parameters
        ----------
        p : int
            The dimension, from 2 to 10,000.
        n_components : int
            The number of principal components to keep, at most `p`.
        repetitions : int, default=100
            The number of draws, at least 2.
        random_state : int, default=0
            Seeds the draws.

        Returns
        -------
        means : Errors
            The mean errors.
        standard_errors : Errors
            The standard errors of those means.
        """
        most = check_count("p", p, 2, _MOST_SIMULATED)
        kept = check_count("n_components", n_components, 1, most)
        rng = np.random.default_rng(random_state)
        # The spike lies along the first axis, and w in the plane of the first two.
        scales = np.ones(p)
        scales[0] = math.sqrt(1 + self.theta)
        w = np.zeros(p)
        w[:2] = np.sqrt([self.eta, 1 - self.eta])
        n_rows = max(1, round(p / self.gamma_u))
        n_labels = max(1, round(p / self.gamma_l))
        errors = []
        for _ in range(check_count("repetitions", repetitions, 2)):
            rows = rng.standard_normal((n_rows, p)) * scales
            U = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, : min(kept, n_rows)]
            if kept > n_rows:  # Beyond the rows' span, directions are random.
                U = np.linalg.qr(np.hstack([U, rng.standard_normal((p, kept - n_rows))])).Q
            X = rng.standard_normal((n_labels, p)) * scales
            y = X @ w + math.sqrt(self.noise) * rng.standard_normal(n_labels)
            fitted = U @ np.linalg.lstsq(X @ U, y)[0]
            miss = (fitted - w) ** 2
            errors.append([miss.sum(), miss @ scales**2, np.mean((X @ fitted - y) ** 2)])
        standard_errors = np.std(errors, axis=0, ddof=1) / math.sqrt(repetitions)
        return Errors(*np.mean(errors, axis=0).tolist()), Errors(*standard_errors.tolist())

    def _branches(self) -> list[tuple[float, float]]:
        """Return (least error, its α) below the peak, and then beyond it if α can get there."""
        peak = 1 / self.gamma_l
        spans = [(0.0, 1.0)] if peak > 1 else [(0.0, peak * (1 - _PEAK_MARGIN))]
        if peak < 1:
            spans.append((min(1.0, peak * (1 + _PEAK_MARGIN)), 1.0))

        def error(alpha: float) -> float:
            return self.errors(float(alpha)).generalisation

        branches = []
        for span in spans:
            grid = np.linspace(*span, _GRID_POINTS).tolist()
            best = int(np.argmin([error(alpha) for alpha in grid]))
            bracket = (grid[max(best - 1, 0)], grid[min(best + 1, _GRID_POINTS - 1)])
            search = minimize_scalar(error, bounds=bracket, options={"xatol": 1e-9})
            coarse = (error(grid[best]), grid[best])
            refined = (search.fun + _LEAST_IMPROVEMENT, float(search.x))
            branches.append(min(coarse, refined))
        return branches


def _mass(a: float, phi: float) -> float:
    """Return (2/π)∫ sin²t/(1 + a² + 2a·cos t) dt on [0, φ], a share of the Marchenko–Pastur law."""
    if abs(a) < _NEARLY_ZERO:
        return (phi - math.sin(phi) * math.cos(phi)) / math.pi
    turn = math.atan2(abs(1 - a) * math.sin(phi / 2), abs(1 + a) * math.cos(phi / 2))
    area = (1 + a * a) * phi - 2 * a * math.sin(phi) - 2 * abs(1 - a * a) * turn
    return area / (2 * math.pi * a * a)
