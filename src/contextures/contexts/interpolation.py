"""Embedding new rows from their columns, for contexts that know only the training rows."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import Gaussian, KernelSum, mean_squared_spread
from contextures.core.linalg import whitener
from contextures.core.maps import Joined, RowMap, WeightedSum, affine
from contextures.core.sample import Sample
from contextures.operators.features import MappedFeatures, moments
from contextures.runtime.resources import parallel_sum, row_blocks
from contextures.runtime.types import Array, Matrix
from contextures.search.cells import principal_axes
from contextures.search.graph import search_sample
from contextures.search.index import Index
from contextures.store.registry import saved_as

# Saved models read these two when they embed new rows, so they are part of the model format.
_NEIGHBORS = 8  # the rows whose residuals reach a new row
_SOFTENING = 1e-9  # of the reach; keeps the weight finite at a distance of zero

_MOST_AXES = 384  # bounds the width of the basis on wide data
_REGRESSION_BUMPS = 256  # bounds the cost of the regression; the residuals supply the detail
_BUMP_FLOOR = 1e-9  # directions with a smaller share of the top eigenvalue are dropped
_FREEDOM_COST = 1.2  # above 1, so that cross-validation leans to the smoother fit
_PENALTIES = np.logspace(1, -4, 11)  # the candidates, before they are divided by the rows


def smooth_basis(sample: Sample, size: int) -> MappedFeatures:
    """Return smooth features: principal axes, and Gaussian bumps on up to `size` of the rows.

    Each of the two sets is scaled to a total size of 1. On a sample of at most `size` distinct
    rows, they span every function.
    """
    rows = sample.rows
    rng = sample.rng("basis")
    spread = mean_squared_spread(rows, sample.counts)
    mean, axes, _ = principal_axes(rows, min(rows.shape[1], len(sample), _MOST_AXES), rng)
    linear = affine(None, axes / np.sqrt(spread), -mean @ axes / np.sqrt(spread))

    anchors = rows[np.sort(rng.permutation(len(sample))[:size])]
    kernel = Gaussian(1 / spread)
    bumps = KernelSum(kernel, anchors, whitener(kernel(anchors, anchors), _BUMP_FLOOR))
    return MappedFeatures(Joined([linear, bumps]), axes.shape[1] + bumps.coefficients.shape[1])


def regression(sample: Sample, values: Array) -> RowMap:
    """Ridge regression of `values` on the smooth basis, tuned by generalised cross-validation."""
    n = len(sample)
    weights = sample.weights
    basis = smooth_basis(sample, _REGRESSION_BUMPS)
    mean, covariance = moments(basis, sample)
    level = weights @ values
    weighted = weights[:, None] * (values - level)
    cross = parallel_sum(
        lambda at: basis(sample.rows[at]).T @ weighted[at], row_blocks(n, basis.width)
    )

    # Along the covariance's eigenvectors, each penalty's error has a closed form.
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 0)
    cross = axes.T @ cross
    total = (weighted * (values - level)).sum()
    explained = (cross**2).sum(axis=1)

    def error(penalty: float) -> float:
        residual = total - explained @ ((variances + 2 * penalty) / (variances + penalty) ** 2)
        freedom = 1 + _FREEDOM_COST * (variances / (variances + penalty)).sum()
        return residual / (n - freedom) ** 2 if freedom < n else np.inf

    penalty = min(_PENALTIES / n, key=error)
    matrix = axes @ (cross / (variances + penalty)[:, None])
    return affine(basis.function, matrix, level - mean @ matrix)


@saved_as("InverseDistance")
@dataclass(frozen=True, eq=False)
class InverseDistance(RowMap):
    """Equals `values` on the index's rows, and fades to zero beyond `reach`, a squared distance."""

    index: Index
    values: Array
    reach: float

    def __call__(self, X: Matrix) -> Array:
        found = self.index.search(X)
        closeness = (self.reach / (found.distances + _SOFTENING * self.reach)) ** 2
        shape = (X.shape[0], len(self.values))
        row_starts = np.append(0, found.lengths.cumsum())
        W = sp.csr_array((closeness, found.columns, row_starts), shape)
        W.check_format()
        return (W @ self.values) / (W.sum(axis=1)[:, None] + _NEIGHBORS)

    def _times(self, matrix: Array) -> RowMap:
        return replace(self, values=self.values @ matrix.astype(self.values.dtype))


def interpolant(sample: Sample, values: Array) -> RowMap:
    """Extend values that are known on the sample's rows to a continuous function of any row.

    The function is a regression on the columns, plus that regression's residuals at the nearest
    rows.

    Parameters
    ----------
    sample : Sample
        The n distinct rows.
    values : ndarray of shape (n, d)
        The values at those rows.

    Returns
    -------
    RowMap
        A function that equals `values` on the sample's rows.
    """
    trend = regression(sample, values)
    index, found = search_sample(sample, _NEIGHBORS)
    starts = found.lengths.cumsum() - found.lengths
    to_other_rows = np.where(found.distances > 0, found.distances, np.inf)
    nearest = np.minimum.reduceat(to_other_rows, starts)
    reach = float(np.median(nearest)) if np.isfinite(nearest).all() else 1.0
    residuals = (values - trend(sample.rows)).astype(sample.dtype)
    return WeightedSum([trend, InverseDistance(index, residuals, reach)], np.ones(2))
