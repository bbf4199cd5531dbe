"""The errors of ridge or least squares on features of any spectrum, in the proportional limit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from contextures.runtime.checks import check_between, check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


@dataclass(frozen=True)
class RegressionErrors:
    """Mean squared errors, noise included. `estimation` is E‖b̂ − b‖² on the given features."""

    test: float
    training: float
    estimation: float


def regression_errors(
    variances: Any, energies: Any, target_variance: float, n_labels: float, ridge: float = 0.0
) -> RegressionErrors:
    """For the fit that minimises ‖y − Zb‖²/n + ridge·‖b‖², or has least norm if that is open.

    The features are uncorrelated, with the `variances` c_i, and `energies` are Cov(z_i, y)²/c_i.
    """
    c, e = np.asarray(variances, float), np.asarray(energies, float)
    if c.ndim != 1 or c.shape != e.shape or not len(c) or not (c > 0).all() or not (e >= 0).all():
        raise InputError("Give a positive variance for each feature, and an energy of at least 0.")
    if e.sum() > check_positive("target_variance", target_variance) * (1 + 1e-9):
        raise InputError("The energies are parts of the target's variance, and cannot exceed it.")
    n = check_positive("n_labels", n_labels)
    t = shrinkage(c, n, check_between("ridge", ridge, 0, math.inf))
    if (free := 1 - t @ t / n) <= 1e-12:
        return RegressionErrors(math.inf, 0.0, math.inf)
    test = (target_variance - e @ (t * (2 - t))) / free
    estimation = (e / c) @ (1 - t) ** 2 + test / n * (t * t / c).sum()
    return RegressionErrors(float(test), float(test * (1 - t.sum() / n) ** 2), float(estimation))


def shrinkage(c: Array, n: float, ridge: float = 0.0) -> Array:
    """c_i/(c_i + κ), where the effective penalty κ solves 1 − ridge/κ = Σ c_i/(c_i + κ)/n."""
    if not ridge and len(c) <= n:
        return np.ones(len(c))

    def excess(log_kappa: float) -> float:
        kappa = math.exp(log_kappa)
        return 1 - ridge / kappa - (c / (c + kappa)).sum() / n

    low, high = ridge or 1e-12 * c.min(), ridge + c.sum() / n
    return c / (c + math.exp(brentq(excess, math.log(low) - 1, math.log(high) + 1)))
