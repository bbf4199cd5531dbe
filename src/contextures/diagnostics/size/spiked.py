"""PCA followed by least squares, when the covariance has one spike."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from contextures.runtime.checks import check_between, check_count, check_positive


@dataclass(frozen=True)
class Errors:
    """‖ŵ − w‖², the same under the covariance (add the noise for test MSE), and training MSE."""

    estimation: float
    generalisation: float
    training: float


@dataclass(frozen=True)
class Boundaries:
    """Margins that change sign at the phase boundaries.

    Attributes:
        low: not negative where, below the interpolation peak, the top component alone is best.
        high: for γ_l < 1, not negative where keeping everything is best. For γ_l > 1, not negative
            where the best size lies beyond the peak; α* jumps as it passes 0.
    """

    low: float
    high: float


@dataclass(frozen=True)
class SpikedModel:
    """x ~ N(0, I + θvvᵀ) in p dimensions, and y = w·x + ε with ‖v‖ = ‖w‖ = 1, as p grows.

    PCA keeps the share α of the dimensions, and least squares of least norm fits the labels on
    those. α = 0 stands for the top component alone.

    Args:
        gamma_u: p over the number of unlabelled rows.
        gamma_l: p over the number of labels.
        theta: the spike's strength θ.
        eta: the alignment (w·v)².
        noise: the variance of ε.
    """

    gamma_u: float
    gamma_l: float
    theta: float
    eta: float
    noise: float

    def __post_init__(self) -> None:
        for name in ("gamma_u", "gamma_l"):
            check_positive(name, getattr(self, name))
        for name, most in (("theta", math.inf), ("eta", 1), ("noise", math.inf)):
            check_between(name, getattr(self, name), 0, most)

    def overlap(self, alpha: float) -> float:
        """q, the share of the spike that PCA keeps."""
        gamma, theta, root = self.gamma_u, self.theta, math.sqrt(self.gamma_u)
        outlier = (theta**2 - gamma) / (theta * (theta + gamma)) if theta > root else 0.0
        if check_between("alpha", alpha) == 0:
            return outlier
        angle = math.pi
        if alpha < _mass(root, angle):
            angle = brentq(lambda phi: _mass(root, phi) - alpha, 0, math.pi, xtol=1e-14)
        bulk = (gamma * alpha + theta * _mass(-theta / root, angle)) / (theta + gamma)
        return min(1.0, outlier + bulk)

    def errors(self, alpha: float) -> Errors:
        """Two of them are infinite at the interpolation peak, α·γ_l = 1."""
        q, eta, top, delta = self.overlap(alpha), self.eta, 1 + self.theta, alpha * self.gamma_l
        if delta == 1:
            return Errors(math.inf, math.inf, 0.0)
        c, kappa = 1 + self.theta * q, max(delta - 1, 0)
        bulk = (1 - eta) * alpha * (kappa / (1 + kappa)) ** 2
        discarded = eta * top * (1 - q) / c + (1 - eta) * (1 - alpha)
        shrunk = eta * q / c * (top * kappa / (c + kappa)) ** 2 + bulk
        bias = eta * (1 - q + q * (top / (c + kappa) - 1) ** 2) + (1 - eta) * (1 - alpha) + bulk
        variance = min(delta, 1) / abs(1 - delta) * (self.noise + discarded + shrunk)
        training = (self.noise + discarded) * max(1 - delta, 0)
        return Errors(bias + variance, discarded + shrunk + variance, training)

    def optimal_fraction(self) -> float:
        """α*, which has the least generalisation error."""
        return min(self._branches())[1]

    def phase(self) -> str:
        """What α* keeps: "top" (one component), "part" or "all"."""
        return {0.0: "top", 1.0: "all"}.get(self.optimal_fraction(), "part")

    def boundaries(self) -> Boundaries:
        gamma, theta, eta, top = self.gamma_u, self.theta, self.eta, 1 + self.theta
        root, c = math.sqrt(gamma), 1 + theta * self.overlap(0)
        gain = eta * top**3 * gamma / ((theta - root) * c) ** 2 if theta != root else math.inf
        low = self.gamma_l * (self.noise + self.errors(0).generalisation) - (1 - eta + gain)
        if self.gamma_l > 1:
            below, beyond = self._branches()
            return Boundaries(low, below[0] - beyond[0])
        slope = top * gamma / (theta + root) ** 2 if gamma <= 1 else gamma / (theta + gamma)
        return Boundaries(low, 1 - eta + eta * slope - self.errors(1).generalisation)

    def substitution_rate(self) -> float:
        """The unlabelled rows that one more label is worth at α*: infinite where PCA keeps all."""
        alpha = self.optimal_fraction()

        def gain(name: str) -> float:
            value = getattr(self, name)
            less, more = (
                replace(self, **{name: value * step}).errors(alpha).generalisation
                for step in (1 - 1e-5, 1 + 1e-5)
            )
            return value * (more - less)

        of_rows = gain("gamma_u") if alpha < 1 else 0.0
        return gain("gamma_l") / of_rows if of_rows else math.inf

    def simulate(
        self, p: int, n_components: int, repetitions: int = 100, random_state: int = 0
    ) -> tuple[Errors, Errors]:
        """The mean errors and their standard errors, with both stages drawn afresh each time."""
        m = check_count("n_components", n_components, 1, check_count("p", p, 2, 10_000))
        rng, w, scales = np.random.default_rng(random_state), np.zeros(p), np.ones(p)
        w[:2], scales[0] = np.sqrt([self.eta, 1 - self.eta]), math.sqrt(1 + self.theta)
        n_u, n_l = (max(1, round(p / gamma)) for gamma in (self.gamma_u, self.gamma_l))
        found = []
        for _ in range(check_count("repetitions", repetitions, 2)):
            rows = rng.standard_normal((n_u, p)) * scales
            U = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, : min(m, n_u)]
            if m > n_u:  # beyond the rows' span, directions are random
                U = np.linalg.qr(np.hstack([U, rng.standard_normal((p, m - n_u))])).Q
            X = rng.standard_normal((n_l, p)) * scales
            y = X @ w + math.sqrt(self.noise) * rng.standard_normal(n_l)
            fitted = U @ np.linalg.lstsq(X @ U, y)[0]
            miss = (fitted - w) ** 2
            found.append([miss.sum(), miss @ scales**2, np.mean((X @ fitted - y) ** 2)])
        spread = np.std(found, axis=0, ddof=1) / math.sqrt(repetitions)
        return Errors(*np.mean(found, axis=0).tolist()), Errors(*spread.tolist())

    def _branches(self) -> list[tuple[float, float]]:
        """The least error and its α, on each side of the peak that there is."""
        peak = 1 / self.gamma_l
        spans = [(0.0, 1.0)] if peak > 1 else [(0.0, peak * (1 - 1e-9))]
        if peak < 1:
            spans.append((min(1.0, peak * (1 + 1e-9)), 1.0))

        def error(alpha: float) -> float:
            return self.errors(float(alpha)).generalisation

        found = []
        for span in spans:
            grid = np.linspace(*span, 25).tolist()
            at = int(np.argmin([error(alpha) for alpha in grid]))
            around = grid[max(at - 1, 0)], grid[min(at + 1, 24)]
            inner = minimize_scalar(error, bounds=around, options={"xatol": 1e-9})
            found.append(min((error(grid[at]), grid[at]), (inner.fun + 1e-12, float(inner.x))))
        return found


def _mass(a: float, phi: float) -> float:
    """(2/π)∫ sin²t/(1 + a² + 2a·cos t) dt from 0 to φ: a share of the Marchenko–Pastur bulk."""
    if abs(a) < 1e-4:
        return (phi - math.sin(phi) * math.cos(phi)) / math.pi
    turn = math.atan2(abs(1 - a) * math.sin(phi / 2), abs(1 + a) * math.cos(phi / 2))
    area = (1 + a * a) * phi - 2 * a * math.sin(phi) - 2 * abs(1 - a * a) * turn
    return area / (2 * math.pi * a * a)
