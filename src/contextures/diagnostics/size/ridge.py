"""The errors of ridge or least squares on features of any spectrum, in the proportional limit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from contextures.runtime.checks import check_between, check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_ROUNDING = 1e-9  # Lets the energies sum to the whole variance, however they were rounded.
_NEARLY_ZERO = 1e-12


@dataclass(frozen=True)
class RegressionErrors:
    """The expected errors of a linear fit.

    Attributes
    ----------
    test, training : float
        The mean squared errors on new rows and on the labelled ones, noise included.
    estimation : float
        E‖b̂ − b‖² on the given features.
    """

    test: float
    training: float
    estimation: float


def regression_errors(
    variances: Any, energies: Any, target_variance: float, n_labels: float, ridge: float = 0.0
) -> RegressionErrors:
    """Predict the errors of ridge regression or least squares on uncorrelated features.

    The fit minimises ‖y − Zb‖²/n + ridge·‖b‖². If several do, it is the one of least norm.

    Parameters
    ----------
    variances : array-like of shape (d,)
        The positive variance c_i of each feature.
    energies : array-like of shape (d,)
        Cov(z_i, y)²/c_i, the variance of the target that each feature explains.
    target_variance : float
        The variance of the target, which is at least the sum of the energies.
    n_labels : float
        The number of labels, n.
    ridge : float, default=0.0
        The penalty.

    Returns
    -------
    RegressionErrors
        The `test`, `training` and `estimation` errors.
    """
    c = np.asarray(variances, float)
    e = np.asarray(energies, float)
    if c.ndim != 1 or c.shape != e.shape or not len(c) or not (c > 0).all() or not (e >= 0).all():
        raise InputError("Give a positive variance for each feature, and an energy of at least 0.")
    if e.sum() > check_positive("target_variance", target_variance) * (1 + _ROUNDING):
        raise InputError("The energies are parts of the target's variance, and cannot exceed it.")
    n = check_positive("n_labels", n_labels)
    kept = shrinkage(c, n, check_between("ridge", ridge, 0, math.inf))
    freedom = 1 - kept @ kept / n
    if freedom <= _NEARLY_ZERO:  # This is the interpolation peak.
        return RegressionErrors(math.inf, 0.0, math.inf)
    test = (target_variance - e @ (kept * (2 - kept))) / freedom
    training = test * (1 - kept.sum() / n) ** 2
    estimation = (e / c) @ (1 - kept) ** 2 + test / n * (kept * kept / c).sum()
    return RegressionErrors(float(test), float(training), float(estimation))


def shrinkage(c: Array, n: float, ridge: float = 0.0) -> Array:
    """Return the share c_i/(c_i + κ) of each coefficient that a fit to `n` labels keeps.

    `c` holds the features' variances. The effective penalty κ solves
    1 − ridge/κ = Σ c_i/(c_i + κ)/n.
    """
    if not ridge and len(c) <= n:
        return np.ones(len(c))

    def excess(log_kappa: float) -> float:
        kappa = math.exp(log_kappa)
        return 1 - ridge / kappa - (c / (c + kappa)).sum() / n

    low = ridge or _NEARLY_ZERO * c.min()
    high = ridge + c.sum() / n
    log_kappa = brentq(excess, math.log(low) - 1, math.log(high) + 1)
    return c / (c + math.exp(log_kappa))
