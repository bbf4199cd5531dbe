"""Learners that are ridge regression on the columns, or under a kernel of them."""

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import Gaussian, mean_squared_spread, scaled_distances
from contextures.core.maps import RowMap, affine, after
from contextures.learning.gaussian_process import METRIC_ROWS, column_weights, gradient_metric
from contextures.learning.kernel_ridge import kernel_ridge
from contextures.learning.ridge import ridge, tune_features, tune_kernel
from contextures.learning.warps import Reskew, Unskew
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, RefittedLearner, Trial
from contextures.runtime.backend import Backend
from contextures.runtime.resources import current
from contextures.runtime.types import Array, Matrix, dense

# From nearly linear to local, in units of one over the rows' mean squared spread.
_GAMMAS = (0.03, 0.15, 0.6, 2)
# A target is also learned on a log scale from this skewness on.
_LEAST_TARGET_SKEW = 0.5
# On that scale, a prediction may pass the largest label by this much. The exponential would
# turn a larger error into an absurd number.
_LOG_HEADROOM = 0.3
_ROUGH_METRIC_ROWS = METRIC_ROWS // 2  # enough to judge the learner in a fold


class LinearLearner(Learner):
    name = "linear model"
    context = "linear"
    essential = True

    def trial(self, rows: LabelledRows) -> Trial:
        unit = np.sqrt(mean_squared_spread(rows.X))
        if isinstance(rows.X, sp.csr_array):
            tuned = tune_kernel(dense(rows.X @ rows.X.T) / unit**2, rows.centred, rows.groups)
        else:
            centred = rows.X - rows.X.mean(axis=0, dtype=np.float64)
            tuned = tune_features(centred / unit, rows.centred, rows.groups)

        def fit(rows: LabelledRows) -> Head:
            if isinstance(rows.X, sp.csr_array):
                matrix, level = _sparse_ridge(rows.X / unit, rows.centred, tuned.penalty)
                return Head(affine(None, matrix / unit, rows.mean + level))
            centre = rows.X.mean(axis=0, dtype=np.float64)
            matrix, level = ridge((rows.X - centre) / unit, rows.centred, tuned.penalty)
            return Head(affine(None, matrix / unit, rows.mean + level - centre @ matrix / unit))

        return Trial(self, tuned.held_out + rows.mean, fit)


def _sparse_ridge(X: sp.csr_array, Y: Array, penalty: float) -> tuple[Array, Array]:
    with_intercept = sp.hstack([X, sp.csr_array(np.ones((X.shape[0], 1)))], format="csr")
    columns = [sp.linalg.lsqr(with_intercept, y, np.sqrt(penalty))[0] for y in Y.T]
    solution = np.column_stack(columns)
    return solution[:-1], solution[-1]


class GaussianLearner(Learner):
    """`unskew` was fitted without labels, and may be None."""

    name = "Gaussian kernel"
    context = "kernel"
    essential = True
    is_costly = True
    is_slow = True
    tuning_labels = 1000  # each width costs an eigendecomposition

    def __init__(self, unskew: RowMap | None) -> None:
        self.unskew = unskew

    def trial(self, rows: LabelledRows) -> Trial:
        X = self._features(rows)
        spread = mean_squared_spread(X)
        kernels = [Gaussian(gamma / spread) for gamma in _GAMMAS]
        squares = np.maximum(current().backend.get(scaled_distances(X, X, 1.0)), 0)
        grams = (Backend().exp(-kernel.gamma * squares) for kernel in kernels)
        tunings = [tune_kernel(gram, rows.centred, rows.groups) for gram in grams]
        kernel, tuned = min(zip(kernels, tunings, strict=True), key=lambda pair: pair[1].error)

        def fit(rows: LabelledRows) -> Head:
            fitted = kernel_ridge(kernel, self._features(rows), rows.targets, tuned.penalty)
            return Head(after(self.unskew, fitted))

        return Trial(self, tuned.held_out + rows.mean, fit, f"gamma {kernel.gamma:.2g}")

    def _features(self, rows: LabelledRows) -> Matrix:
        return rows.X if self.unskew is None else self.unskew(rows.X)


class MetricLearner(RefittedLearner):
    """A Matérn kernel whose metric is learned from the labels.

    With a `freedom`, the metric weighs each column, and a larger one lets the weights differ more.
    Without, it also finds oblique directions. With `log_target`, a skewed numeric target is learned
    on a log scale.
    """

    is_costly = True
    is_slow = True

    def __init__(
        self,
        name: str,
        freedom: float | None,
        unskew: RowMap | None = None,
        log_target: bool = False,
    ) -> None:
        self.name = name
        self.context = "metric:kind=full" if freedom is None else "metric"
        self.freedom = freedom
        self.unskew = unskew
        self.log_target = log_target

    def suits(self, rows: LabelledRows) -> bool:
        if self.log_target and not _has_skewed_target(rows):
            return False
        return super().suits(rows) and not sp.issparse(rows.X)

    def has_rough_fit(self, rows: LabelledRows) -> bool:
        return len(rows) > _ROUGH_METRIC_ROWS

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        X = dense(rows.X).astype(np.float64) if self.unskew is None else self.unskew(rows.X)
        warp = Unskew.fit(rows.targets, least_skew=0.0) if self.log_target else None
        Y = warp(rows.targets) if warp else rows.targets
        most = _ROUGH_METRIC_ROWS if rough else METRIC_ROWS
        some = rows.rng("metric").permutation(len(rows))[:most]
        centred = Y[some] - Y[some].mean(axis=0)
        if self.freedom is None:
            kernel, penalty = gradient_metric(X[some], centred)
        else:
            kernel, penalty = column_weights(X[some], centred, self.freedom)
        fitted = kernel_ridge(kernel, X, Y, penalty)
        if warp and len(warp.columns):
            fitted = Reskew(fitted, warp, float(Y.max() + _LOG_HEADROOM * warp.gain[0]))
        return Head(after(self.unskew, fitted))


def _has_skewed_target(rows: LabelledRows) -> bool:
    return len(Unskew.fit(rows.targets, _LEAST_TARGET_SKEW).columns) > 0
