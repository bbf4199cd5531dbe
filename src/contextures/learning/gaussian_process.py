"""Fitting the metric of a Gaussian process with a Matérn kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from contextures.core.kernels import KernelFunction, scaled_distances
from contextures.core.linalg import whitener
from contextures.core.radial import RadialBlocks
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.resources import current
from contextures.runtime.types import Array, DeviceArray, Matrix, dense, squared_norms
from contextures.store.registry import saved_as

METRIC_ROWS = 1000  # the most labels that a metric is learned from, as the cost is cubic in them

_LARGEST_EXPONENT = 30  # keeps exp(−r), and products of two such values, from underflowing
_ROWS_FOR_LAPACK = 64
_TINY = 1e-300  # keeps the logarithm finite when the targets are all zero

# The search in `column_weights`. Its steps are in the logarithms of the parameters.
_START_LENGTH = 1.5  # the first length scale, in typical distances between rows
_START_PENALTY = 0.1
_RPROP_STEPS = 12  # few, because stopping early regularises
_FIRST_STEP = 0.4
_LARGEST_STEP = 0.8
_STEP_GROWTH = 1.2  # while a gradient keeps its sign
_STEP_SHRINKAGE = 0.5  # when a gradient changes its sign, as the step has passed the optimum
# The steps use only the gradient's signs, for which float32 will do while the penalty is at least
# this much for each row, and no mapped row has a larger squared norm than this.
_LEAST_FLOAT32_PENALTY = 5e-6
_LARGEST_FLOAT32_SQUARE = 300

# The refitting in `gradient_metric`.
_METRIC_ROUNDS = 3
_METRIC_LENGTH = 1.2  # the length scale, in typical distances between rows
_METRIC_PENALTY = 0.02  # of the fits whose gradients are taken
_MOST_OUTPUTS = 32  # each output costs a product with the kernel matrix
_PENALTIES = (1e-3, 0.01, 0.05, 0.25, 1.0, 5.0)  # the candidates for the final fit


@saved_as("Matern")
@dataclass(frozen=True, eq=False)
class Matern(KernelFunction):
    """The kernel (1 + √3·r)·exp(−√3·r), where r is the distance between mapped rows.

    `metric` maps the rows. It is either a weight for each column, or a matrix.
    """

    metric: Array

    def mapped(self, X: Matrix) -> Array:
        return dense(X) * self.metric if self.metric.ndim == 1 else X @ self.metric

    def anchors(self, rows: Matrix, chosen: Array) -> Matrix:
        return self.mapped(rows[chosen])

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        squares = current().backend.get(scaled_distances(self.mapped(A), B, 3.0))
        return current().backend.put(_matern(squares)[0], dtype)

    def _radial(self, anchors: Array) -> RadialBlocks:
        return RadialBlocks.of(anchors, self.metric, 3.0, is_matern=True)

    def diagonal(self, rows: Matrix) -> Array:
        return np.ones(rows.shape[0])


def _matern(squares: Array) -> tuple[Array, Array]:
    """Return the kernel and its factor exp(−√3·r), given `squares` = 3r², which is overwritten.

    That factor is −1/3 of the kernel's derivative in r²/2, so gradients reuse it.
    """
    r = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    decay = np.negative(np.minimum(r, _LARGEST_EXPONENT, out=r))
    np.exp(decay, out=decay)
    r += 1
    r *= decay
    return r, decay


def _gram(Z: Array) -> tuple[Array, Array]:
    """Return the two results of `_matern` for all pairs of the mapped rows `Z`."""
    norms = 3 * squared_norms(Z)
    squares = (-6 * Z) @ Z.T
    squares += norms
    squares += norms[:, None]
    return _matern(squares)


def _inverse(K: Array, penalty: float) -> Array:
    """(K + 1 + penalty·I)⁻¹, where the 1 is the intercept."""
    K = K + 1
    K.flat[:: len(K) + 1] += penalty
    inverse_root = _inverse_root(K)
    return inverse_root.T @ inverse_root


def _inverse_root(K: Array) -> Array:
    """Return the inverse of K's lower Cholesky factor, by halves.

    SciPy's LAPACK holds the GIL, so that folds would wait for each other. Matrix products do not.
    """
    if len(K) <= _ROWS_FOR_LAPACK:
        routines: Any = scipy.linalg.get_lapack_funcs(("potrf", "trtri"), (K,))
        factorise, invert = routines
        return invert(factorise(K, lower=True)[0], lower=True)[0]
    half = len(K) // 2
    result = np.zeros_like(K)
    first = result[:half, :half] = _inverse_root(K[:half, :half])
    across = K[half:, :half] @ first.T
    second = result[half:, half:] = _inverse_root(K[half:, half:] - across @ across.T)
    result[half:, :half] = -second @ (across @ first)
    return result


def _typical_distance(X: Array) -> float:
    """Return the root mean squared distance between rows, or 1 if they are all equal."""
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


def log_posterior_gradient(X: Array, Y: Array, logs: Array, freedom: float) -> Array:
    """Return the gradient in `logs` of the objective that `column_weights` climbs.

    The objective is √q times the mean log evidence of the q outputs, plus the log prior of the
    weights. The outputs share one amplitude, which is set to its most probable value. They count
    as √q and not as q because one-hot outputs are not independent.

    Parameters
    ----------
    X : ndarray of shape (n, p)
        The rows, whose precision is that of the work.
    Y : ndarray of shape (n, q)
        The centred targets, which must not all be zero.
    logs : ndarray of shape (p + 1,)
        The logarithms of the column weights, and then that of the ridge penalty.
    freedom : float
        The deviation of the normal prior of the weights' logarithms about their mean.

    Returns
    -------
    ndarray of shape (p + 1,)
        The derivative in each entry of `logs`.
    """
    n_outputs = Y.shape[1]
    log_weights = logs[:-1]
    penalty = float(np.exp(logs[-1]))
    Z = X * np.exp(log_weights).astype(X.dtype)
    K, decay = _gram(Z)
    inverse = _inverse(K, penalty)
    dual = inverse @ Y
    amplitude = (dual * Y).mean()

    # Twice the derivative of the mean log evidence in each entry of the kernel matrix.
    slope = (dual / (n_outputs * amplitude)) @ dual.T
    slope -= inverse
    to_penalty = penalty * np.trace(slope) / 2

    # The derivative of K[i, j] in the log weight of column c is −3·decay·(Z[i, c] − Z[j, c])².
    slope *= decay
    to_weights = 3 * ((Z * (slope @ Z)).sum(axis=0) - slope.sum(axis=1) @ (Z * Z))

    gradient = np.sqrt(n_outputs) * np.append(to_weights, to_penalty)
    gradient[:-1] -= (log_weights - log_weights.mean()) / freedom**2
    return gradient


def column_weights(X: Array, Y: Array, freedom: float = 0.7) -> tuple[Matern, float]:
    """Find the column weights and the ridge penalty that make centred targets `Y` most probable.

    The weights' logarithms have a normal prior of deviation `freedom` about their mean. A few
    sign steps of adaptive size (Rprop) get most of the way, and stopping there also regularises.
    Return the kernel with those weights, and the penalty.
    """
    X = X - X.mean(axis=0)
    unit = _typical_distance(X)
    log_weights = np.full(X.shape[1], -np.log(_START_LENGTH * unit))
    logs = np.append(log_weights, np.log(_START_PENALTY))
    steps = np.full(len(logs), _FIRST_STEP)
    previous = np.zeros(len(logs))
    n_steps = _RPROP_STEPS if Y.any() else 0  # constant targets say nothing about the columns
    # The gradient does not depend on the size of either, and at size 1 float32 holds both.
    single_X = (X / unit).astype(np.float32)
    single_Y = (Y / max(np.abs(Y).max(), _TINY)).astype(np.float32)
    squares = single_X**2
    to_unit = np.append(np.full(X.shape[1], np.log(unit)), 0)
    for _ in range(n_steps):
        stop_if_late()
        if _suits_float32(squares, logs + to_unit):
            gradient = log_posterior_gradient(single_X, single_Y, logs + to_unit, freedom)
        else:
            gradient = log_posterior_gradient(X, Y, logs, freedom)
        agreement = gradient * previous
        steps[agreement > 0] *= _STEP_GROWTH
        steps[agreement < 0] *= _STEP_SHRINKAGE
        logs += np.sign(gradient) * np.minimum(steps, _LARGEST_STEP)
        previous = gradient
    return Matern(np.exp(logs[:-1])), float(np.exp(logs[-1]))


def _suits_float32(squares: Array, logs: Array) -> bool:
    """Say whether rounding is small beside the penalty, given the squares of the rows' cells."""
    largest_square = (squares @ np.exp(2 * logs[:-1]).astype(np.float32)).max()
    has_penalty = np.exp(logs[-1]) >= _LEAST_FLOAT32_PENALTY * len(squares)
    return bool(has_penalty and largest_square <= _LARGEST_FLOAT32_SQUARE)


def gradient_metric(X: Array, Y: Array) -> tuple[Matern, float]:
    """Find a full metric that stretches the directions along which centred targets `Y` change.

    Each round fits the targets, and takes as the next metric the square root of the average outer
    product of that fit's gradients. Return the kernel with the last metric, and a ridge penalty.
    """
    X = X - X.mean(axis=0)
    # With more columns than rows, work within the span of the rows.
    is_wide = X.shape[1] > len(X) and X.any()
    basis = X.T @ whitener(X @ X.T) if is_wide else np.eye(X.shape[1], min(X.shape))
    X = X @ basis
    metric = np.eye(basis.shape[1])
    for _ in range(_METRIC_ROUNDS):
        stop_if_late()
        metric /= _METRIC_LENGTH * _typical_distance(X @ metric)
        outer = _gradient_outer_product(X @ metric, Y)
        values, vectors = np.linalg.eigh(metric @ outer @ metric.T)
        if values[-1] > 0:
            metric = vectors * np.sqrt(np.maximum(values / values[-1], 0))
    metric /= _METRIC_LENGTH * _typical_distance(X @ metric)
    K = _gram(X @ metric)[0]
    return Matern(basis @ metric), _most_probable_penalty(K, Y)


def _gradient_outer_product(Z: Array, Y: Array) -> Array:
    """Fit `Y` on rows `Z`, and sum the outer products of the fit's gradients, up to a factor."""
    K, decay = _gram(Z)
    duals = (_inverse(K, _METRIC_PENALTY) @ Y).T
    if len(duals) > _MOST_OUTPUTS:
        _, _, directions = np.linalg.svd(duals, full_matrices=False)
        duals = directions[:_MOST_OUTPUTS]
    np.fill_diagonal(decay, 0)
    outer = np.zeros((Z.shape[1], Z.shape[1]))
    for dual in duals:
        gradients = decay @ (dual[:, None] * Z) - (decay @ dual)[:, None] * Z
        outer += gradients.T @ gradients
    return outer


def _most_probable_penalty(K: Array, Y: Array) -> float:
    """Return the candidate penalty under which `Y` has the highest evidence."""

    def log_evidence(penalty: float) -> float:
        root = np.linalg.cholesky(K + 1 + penalty * np.eye(len(K)))
        whitened = scipy.linalg.solve_triangular(root, Y, lower=True, check_finite=False)
        misfit = (whitened**2).sum()
        return float(-len(K) / 2 * np.log(misfit + _TINY) - np.log(root.diagonal()).sum())

    return max(_PENALTIES, key=log_evidence)
