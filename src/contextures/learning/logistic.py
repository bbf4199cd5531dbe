"""Logistic regression along a path of penalties, with the objective of scikit-learn's."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from contextures.runtime.types import Array, Matrix

# A test makes hundreds of small fits, of which a library spends most on its checks. Up to this
# many weights, a few steps of Newton's method are much faster.
_MOST_WEIGHTS_FOR_NEWTON = 260
_MOST_NEWTON_STEPS = 50
_SETTLED_FALL = 1e-4  # of the loss for each row, that a step foresees
_LEAST_STEP = 1e-4
_INTERCEPT_PENALTY = 1e-8  # a shift of all the classes' intercepts would otherwise be free


def logistic_path(
    X: Matrix, codes: Array, strengths: Iterable[float], max_iter: int = 500
) -> Iterator[tuple[Array, Array]]:
    """Yield the logits' weights and intercepts at each of the `strengths`, scikit-learn's C.

    They have a column for each class in `codes`, in order. Each fit starts from the last.
    """
    classes, codes = np.unique(codes, return_inverse=True)
    n_outputs = 1 if len(classes) == 2 else len(classes)
    if isinstance(X, np.ndarray) and (X.shape[1] + 1) * n_outputs <= _MOST_WEIGHTS_FOR_NEWTON:
        path = _by_newton(X, np.eye(len(classes))[:, -n_outputs:][codes], strengths)
    else:
        path = _by_library(X, codes, strengths, max_iter)
    first = len(classes) - n_outputs  # of two classes, the first has the logit 0
    for weights, levels in path:
        yield np.pad(weights, [(0, 0), (first, 0)]), np.pad(levels, (first, 0))


def _by_library(
    X: Matrix, codes: Array, strengths: Iterable[float], max_iter: int
) -> Iterator[tuple[Array, Array]]:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(warm_start=True, max_iter=max_iter)
    for strength in strengths:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(C=strength).fit(X, codes)
        yield model.coef_.T, model.intercept_


def _by_newton(X: Array, Y: Array, strengths: Iterable[float]) -> Iterator[tuple[Array, Array]]:
    X = np.column_stack([X, np.ones(len(X))])
    weights = np.zeros((Y.shape[1], X.shape[1]))
    for strength in strengths:
        penalties = np.append(np.full(X.shape[1] - 1, 1 / strength), _INTERCEPT_PENALTY)
        weights = _minimised(X, Y, penalties, weights)
        yield weights[:, :-1].T, weights[:, -1]


def _minimised(X: Array, Y: Array, penalties: Array, weights: Array) -> Array:
    """Take Newton's steps from `weights`, each halved until the loss falls."""
    loss, probabilities = _loss(X, Y, penalties, weights)
    for _ in range(_MOST_NEWTON_STEPS):
        gradient = (probabilities - Y.T) @ X + penalties * weights
        step = np.linalg.solve(_hessian(X, probabilities, penalties), gradient.ravel())
        step = step.reshape(weights.shape)
        if np.vdot(step, gradient) < _SETTLED_FALL * len(X):
            return weights - step
        length = 1.0
        while True:
            new_loss, probabilities = _loss(X, Y, penalties, weights - length * step)
            if new_loss < loss or length < _LEAST_STEP:
                break
            length /= 2
        weights, loss = weights - length * step, new_loss
    return weights


def _loss(X: Array, Y: Array, penalties: Array, weights: Array) -> tuple[float, Array]:
    """Return the penalised log loss, and the probabilities, of shape (outputs, rows)."""
    logits = weights @ X.T
    if len(logits) == 1:
        log_totals = np.logaddexp(0, logits[0])
    else:
        largest = logits.max(axis=0)
        log_totals = largest + np.log(np.exp(logits - largest).sum(axis=0))
    loss = log_totals.sum() - np.vdot(logits, Y.T) + (weights**2 @ penalties).sum() / 2
    return float(loss), np.exp(logits - log_totals)


def _hessian(X: Array, probabilities: Array, penalties: Array) -> Array:
    n_outputs, width = len(probabilities), X.shape[1]
    weighted = probabilities[:, None, :] * X.T
    stacked = weighted.reshape(n_outputs * width, len(X))
    hessian = -(stacked @ stacked.T)
    outputs = np.arange(n_outputs)
    by_output = hessian.reshape(n_outputs, width, n_outputs, width)
    by_output[outputs, :, outputs, :] += weighted @ X + np.diag(penalties)
    return hessian
