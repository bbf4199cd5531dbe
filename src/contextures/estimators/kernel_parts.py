"""Parts that are ridge regression under a kernel of the columns: STKR with s(λ) = λ."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from contextures.core.kernels import Gaussian, KernelFunction, KernelSum, mean_squared_spread
from contextures.core.maps import RowMap, affine, after
from contextures.estimators.task import Head, Part, RefittedPart, Task, Trial
from contextures.learning.gaussian_process import METRIC_ROWS, column_weights, gradient_metric
from contextures.learning.ridge import ridge, tune_features, tune_kernel
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import parallel_sum, row_blocks, threaded_blas
from contextures.runtime.types import Array, Matrix, dense

_EXACT_LABELS, _CENTRES = 3500, 1500


def kernel_ridge(kernel: KernelFunction, X: Matrix, Y: Array, penalty: float) -> RowMap:
    """With an intercept. Beyond 3,500 rows, all rows are fitted by a kernel on 1,500 of them."""
    n, mean = X.shape[0], Y.mean(axis=0)
    centres = np.arange(n) if n <= _EXACT_LABELS else np.linspace(0, n - 1, _CENTRES).astype(int)
    anchors = kernel.anchors(X, centres)
    K, right = kernel(X[centres], anchors) + 1, Y - mean
    if n > _EXACT_LABELS:

        def normal_equations(at: slice) -> Array:
            block = kernel(X[at], anchors) + 1
            return np.hstack([block.T @ block, block.T @ right[at]])

        total = parallel_sum(normal_equations, row_blocks(n, _CENTRES // 8))
        K, right = total[:, :_CENTRES] + penalty * K, total[:, _CENTRES:]
        penalty = 1e-12 * K.diagonal().mean()
    K.flat[:: len(K) + 1] += penalty
    with threaded_blas():
        dual = scipy.linalg.lu_solve(scipy.linalg.lu_factor(K.T, True, False), right)
    return affine(KernelSum(kernel, anchors, dual), np.eye(len(mean)), mean + dual.sum(axis=0))


class LinearPart(Part):
    name, context = "linear model", "linear"

    def trial(self, task: Task) -> Trial:
        unit = np.sqrt(mean_squared_spread(task.X))
        if sp.issparse(task.X):
            tuned = tune_kernel(dense(task.X @ task.X.T) / unit**2, task.centred, task.groups)
        else:
            centred = task.X - task.X.mean(axis=0, dtype=np.float64)
            tuned = tune_features(centred / unit, task.centred, task.groups)

        def fit(task: Task) -> Head:
            centre = np.asarray(task.X.mean(axis=0, dtype=np.float64)).ravel()
            if sp.issparse(task.X):
                matrix, level = _sparse_ridge(task.X / unit, task.centred, tuned.penalty)
                return Head(affine(None, matrix / unit, task.mean + level))
            matrix, level = ridge((task.X - centre) / unit, task.centred, tuned.penalty)
            return Head(affine(None, matrix / unit, task.mean + level - centre @ matrix / unit))

        return Trial(self, tuned.held_out + task.mean, fit)


def _sparse_ridge(X: Matrix, Y: Array, penalty: float) -> tuple[Array, Array]:
    X = sp.hstack([X, np.ones((X.shape[0], 1))], format="csr")
    solution = np.column_stack([sp.linalg.lsqr(X, y, np.sqrt(penalty))[0] for y in Y.T])
    return solution[:-1], solution[-1]


def _skewness(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return (centred**3).mean(axis=0) / np.maximum((centred**2).mean(axis=0) ** 1.5, 1e-300)


@saved_as("Unskew")
@dataclass(frozen=True, eq=False)
class Unskew(RowMap):
    """Replaces skewed `columns` by gain·log(sign·x − start), which turns linear below `knee`."""

    columns: Array
    sign: Array
    start: Array
    knee: Array
    gain: Array

    @classmethod
    def fit(cls, X: Array, least_skew: float = 1.0) -> "Unskew":
        """For each column, the shift of the logarithm that leaves it most nearly symmetric."""
        X = X.astype(np.float64)
        low, high = X.min(axis=0), X.max(axis=0)
        graded = ((X > low) & (X < high)).any(axis=0)
        columns = np.flatnonzero(graded & (np.abs(_skewness(X)) > least_skew))
        sign = np.sign(_skewness(X[:, columns]))
        values = sign * X[:, columns]
        above = values - values.min(axis=0, initial=np.inf)
        knees = np.array([0.03, 0.1, 0.3, 1, 3])[:, None] * above.mean(axis=0)
        left = [np.abs(_skewness(np.log(above + knee))) for knee in knees]
        knee = knees[np.argmin(left, axis=0), np.arange(len(columns))]
        gain = above.std(axis=0) / np.log(above + knee).std(axis=0)
        return cls(columns, sign, values.min(axis=0, initial=np.inf) - knee, knee, gain)

    def __call__(self, X: Matrix) -> Array:
        X = X.astype(np.float64)
        ratio = (self.sign * X[:, self.columns] - self.start) / self.knee
        logs = np.where(ratio > 1, np.log(np.maximum(ratio, 1)), np.maximum(ratio - 1, -2))
        X[:, self.columns] = self.gain * logs
        return X


@saved_as("Reskew")
@dataclass(frozen=True, eq=False)
class Reskew(RowMap):
    """Undoes `warp` on the one output of `inner`, which is first capped at `ceiling`."""

    inner: RowMap
    warp: Unskew
    ceiling: float

    def __call__(self, X: Matrix) -> Array:
        logs = np.minimum(self.inner(X), self.ceiling) / self.warp.gain
        return self.warp.sign * (self.warp.knee * np.exp(logs) + self.warp.start)


class GaussianPart(Part):
    """`unskew` is fitted without labels, and may be None."""

    name, context = "Gaussian kernel", "kernel"
    tuning_labels = 1000

    def __init__(self, unskew: RowMap | None) -> None:
        self.unskew = unskew

    def _rows(self, task: Task) -> Matrix:
        return task.X if self.unskew is None else self.unskew(task.X)

    def trial(self, task: Task) -> Trial:
        X = self._rows(task)
        kernels = [Gaussian(width / mean_squared_spread(X)) for width in (0.03, 0.15, 0.6, 2)]
        found = [tune_kernel(kernel(X, X), task.centred, task.groups) for kernel in kernels]
        kernel, tuned = min(zip(kernels, found, strict=True), key=lambda pair: pair[1].error)

        def fit(task: Task) -> Head:
            fitted = kernel_ridge(kernel, self._rows(task), task.targets, tuned.penalty)
            return Head(after(self.unskew, fitted))

        return Trial(self, tuned.held_out + task.mean, fit, f"gamma {kernel.gamma:.2g}")


class MetricPart(RefittedPart):
    """A Matérn kernel under column weights of the given `freedom`, or under a full metric if None.

    With `warp`, a skewed numeric target is learned on a log scale.
    """

    def __init__(
        self, name: str, freedom: float | None, unskew: RowMap | None = None, warp: bool = False
    ) -> None:
        self.name, self.freedom, self.unskew, self.warp = name, freedom, unskew, warp
        self.context = "metric:kind=full" if freedom is None else "metric"

    def suits(self, task: Task) -> bool:
        if self.warp and (task.classify or not len(Unskew.fit(task.targets, 0.5).columns)):
            return False
        return super().suits(task) and not sp.issparse(task.X)

    def fit(self, task: Task, rough: bool = False) -> Head:
        X = task.X.astype(np.float64) if self.unskew is None else self.unskew(task.X)
        warp = Unskew.fit(task.targets, 0.0) if self.warp else None
        Y = warp(task.targets) if warp else task.targets
        some = task.rng("metric").permutation(len(task))[
            : METRIC_ROWS // 2 if rough else METRIC_ROWS
        ]
        rows, centred = X[some], Y[some] - Y[some].mean(axis=0)
        if self.freedom is None:
            kernel, penalty = gradient_metric(rows, centred)
        else:
            kernel, penalty = column_weights(rows, centred, self.freedom)
        fitted = kernel_ridge(kernel, X, Y, penalty)
        if warp and len(warp.columns):
            fitted = Reskew(fitted, warp, float(Y.max() + 0.3 * warp.gain[0]))
        return Head(after(self.unskew, fitted))
