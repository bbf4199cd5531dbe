"""Fitting the metric of a Gaussian process with a Matérn kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from contextures.core.kernels import KernelFunction, scaled_distances
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current
from contextures.runtime.types import Array, DeviceArray, Matrix, dense, squared_norms

METRIC_ROWS = 1000  # a metric is learned from at most this many labels


@saved_as("Matern")
@dataclass(frozen=True, eq=False)
class Matern(KernelFunction):
    """(1 + √3·r)·exp(−√3·r), with r the distance after `metric`: column weights, or a matrix."""

    metric: Array

    def mapped(self, X: Matrix) -> Array:
        return dense(X) * self.metric if self.metric.ndim == 1 else X @ self.metric

    def anchors(self, rows: Matrix, chosen: Array) -> Matrix:
        return self.mapped(rows[chosen])

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        squares = current().backend.get(scaled_distances(self.mapped(A), B, 3.0))
        return current().backend.put(_matern(squares)[0], dtype)

    def diagonal(self, rows: Matrix) -> Array:
        return np.ones(rows.shape[0])


def _matern(squares: Array) -> tuple[Array, Array]:
    """The kernel at 3r², and exp(−√3·r), which is −1/3 of its slope in r²/2."""
    r = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    decay = np.exp(-np.minimum(r, 300))
    r += 1
    r *= decay
    return r, decay


def _gram(Z: Array) -> tuple[Array, Array]:
    norms = 3 * squared_norms(Z)
    squares = (-6 * Z) @ Z.T
    squares += norms
    squares += norms[:, None]
    return _matern(squares)


def _inverse(K: Array, penalty: float) -> Array:
    """(K + 1 + penalty·I)⁻¹, where the 1 is the intercept."""
    K = K + 1
    K.flat[:: len(K) + 1] += penalty
    root, _ = scipy.linalg.lapack.dpotrf(K.T, overwrite_a=True)
    half, _ = scipy.linalg.lapack.dpotri(root, overwrite_c=True)
    full = half + half.T
    full.flat[:: len(K) + 1] /= 2
    return full


def _typical_distance(X: Array) -> float:
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


def column_weights(X: Array, Y: Array, freedom: float = 0.7) -> tuple[Matern, float]:
    """The column weights and the ridge penalty that make centred targets `Y` most probable.

    The weights' logarithms have a normal prior of deviation `freedom` about their mean. A few
    sign steps of adaptive size (Rprop) get most of the way, and stopping there also regularises.
    """
    X, outputs = X - X.mean(axis=0), Y.shape[1]
    logs = np.append(np.full(X.shape[1], -np.log(1.5 * _typical_distance(X))), np.log(0.1))
    steps, last = np.full(len(logs), 0.4), np.zeros(len(logs))
    for _ in range(12 if Y.any() else 0):
        Z, penalty = X * np.exp(logs[:-1]), np.exp(logs[-1])
        K, decay = _gram(Z)
        inverse = _inverse(K, penalty)
        dual = inverse @ Y
        # The evidence's slope in K. One-hot outputs are not independent, so they count as √outputs.
        slope = (dual / (outputs * (dual * Y).mean())) @ dual.T
        slope -= inverse
        to_penalty = penalty * np.trace(slope) / 2
        slope *= decay
        to_weights = 3 * ((Z * (slope @ Z)).sum(axis=0) - slope.sum(axis=1) @ (Z * Z))
        gradient = np.sqrt(outputs) * np.append(to_weights, to_penalty)
        gradient[:-1] -= (logs[:-1] - logs[:-1].mean()) / freedom**2
        steps *= np.where(gradient * last > 0, 1.2, np.where(gradient * last < 0, 0.5, 1))
        logs += np.sign(gradient) * np.minimum(steps, 0.8)
        last = gradient
    return Matern(np.exp(logs[:-1])), float(np.exp(logs[-1]))


def gradient_metric(X: Array, Y: Array) -> tuple[Matern, float]:
    """Three rounds of refitting under the root of the average gradient outer product."""
    X = X - X.mean(axis=0)
    basis = np.linalg.qr(X.T)[0] if X.shape[1] > len(X) else np.eye(X.shape[1])
    X, metric = X @ basis, np.eye(basis.shape[1])
    for _ in range(3):
        metric /= 1.2 * _typical_distance(X @ metric)
        Z = X @ metric
        K, decay = _gram(Z)
        outer = np.zeros((Z.shape[1],) * 2)
        duals = (_inverse(K, 0.02) @ Y).T
        if len(duals) > 32:
            duals = np.linalg.svd(duals, full_matrices=False)[2][:32]
        np.fill_diagonal(decay, 0)
        for dual in duals:
            gradients = decay @ (dual[:, None] * Z) - (decay @ dual)[:, None] * Z
            outer += gradients.T @ gradients
        values, vectors = np.linalg.eigh(metric @ outer @ metric.T)
        if values[-1] > 0:
            metric = vectors * np.sqrt(np.maximum(values / values[-1], 0))
    metric /= 1.2 * _typical_distance(X @ metric)
    return Matern(basis @ metric), _evident_penalty(_gram(X @ metric)[0], Y)


def _evident_penalty(K: Array, Y: Array) -> float:
    def evidence(penalty: float) -> float:
        root = np.linalg.cholesky(K + 1 + penalty * np.eye(len(K)))
        fit = (scipy.linalg.solve_triangular(root, Y, lower=True, check_finite=False) ** 2).sum()
        return float(-len(K) / 2 * np.log(fit + 1e-300) - np.log(root.diagonal()).sum())

    return max((1e-3, 0.01, 0.05, 0.25, 1.0, 5.0), key=evidence)
