"""A logistic regression for each of many tags, all solved at once."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array, Matrix
from contextures.targets.tag_link import smoothed_shares

# A short memory bounds the cost for many words times many tags.
_SEARCH: Any = {"maxiter": 200, "maxcor": 5, "ftol": 1e-6}


def tag_logistic_path(
    X: Matrix, marks: Array, strengths: Iterable[float]
) -> Iterator[tuple[Array, Array]]:
    """Yield the log odds' weights and intercepts at each of the `strengths`, scikit-learn's C.

    `marks` has a column of 0s and 1s for each tag. One that does not vary keeps its share.
    """
    varies = np.ptp(marks, axis=0) > 0
    usual = logit(smoothed_shares(marks))
    solution = np.vstack([np.zeros((X.shape[1], len(usual))), usual])
    for strength in strengths:
        if varies.any():
            solution[:, varies] = _solved(X, marks[:, varies], strength, solution[:, varies])
        yield solution[:-1].copy(), solution[-1].copy()


def _solved(X: Matrix, marks: Array, strength: float, start: Array) -> Array:
    """The last row of `start` holds the intercepts."""

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        stop_if_late()
        weights, levels = np.split(flat.reshape(start.shape), [-1])
        logits = X @ weights + levels
        misses = expit(logits) - marks
        loss = np.logaddexp(0, logits).sum() - np.vdot(marks, logits)
        gradient = np.vstack([X.T @ misses + weights / strength, misses.sum(axis=0)])
        return float(loss + np.vdot(weights, weights) / strength / 2), gradient.ravel()

    found = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=_SEARCH)
    return found.x.reshape(start.shape)
