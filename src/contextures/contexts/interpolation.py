"""Embedding new rows from their columns, for contexts that know only the training rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import Gaussian, KernelSum, mean_squared_spread
from contextures.core.linalg import whitener
from contextures.core.maps import Joined, RowMap, WeightedSum, affine
from contextures.core.sample import Sample
from contextures.operators.features import MappedFeatures, moments
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import parallel_sum, row_blocks
from contextures.runtime.types import Array, Matrix
from contextures.search.cells import principal_axes
from contextures.search.graph import search_sample
from contextures.search.index import Index

_NEIGHBORS = 8


def smooth_basis(sample: Sample, size: int) -> MappedFeatures:
    """Principal axes, and Gaussian bumps on up to `size` of the rows, each set of unit total size.

    On a sample of at most `size` distinct rows, they span every function.
    """
    rows, rng = sample.rows, sample.rng("basis")
    spread = mean_squared_spread(rows, sample.counts)
    mean, axes, _ = principal_axes(rows, min(rows.shape[1], len(sample), 384), rng)
    anchors = rows[np.sort(rng.permutation(len(sample))[:size])]
    kernel = Gaussian(1 / spread)
    bumps = KernelSum(kernel, anchors, whitener(kernel(anchors, anchors), 1e-9))
    linear = affine(None, axes / np.sqrt(spread), -mean @ axes / np.sqrt(spread))
    return MappedFeatures(Joined([linear, bumps]), axes.shape[1] + bumps.coefficients.shape[1])


def regression(sample: Sample, values: Array) -> RowMap:
    """Ridge regression of `values` on the smooth basis, tuned by generalised cross-validation."""
    basis, weights, n = smooth_basis(sample, 256), sample.weights, len(sample)
    mean, covariance = moments(basis, sample)
    level = weights @ values
    weighted = weights[:, None] * (values - level)
    cross = parallel_sum(
        lambda at: basis(sample.rows[at]).T @ weighted[at], row_blocks(n, basis.width)
    )
    variances, axes = np.linalg.eigh(covariance)
    variances, cross = np.maximum(variances, 0), axes.T @ cross
    total, explained = (weighted * (values - level)).sum(), (cross**2).sum(axis=1)

    def error(penalty: float) -> float:
        left = total - explained @ ((variances + 2 * penalty) / (variances + penalty) ** 2)
        spent = 1 + 1.2 * (variances / (variances + penalty)).sum()
        return left / (n - spent) ** 2 if spent < n else np.inf

    penalty = min(np.logspace(1, -4, 11) / n, key=error)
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
        closeness = (self.reach / (found.distances + 1e-9 * self.reach)) ** 2
        shape = (X.shape[0], len(self.values))
        W = sp.csr_array((closeness, found.columns, np.append(0, found.lengths.cumsum())), shape)
        W.check_format()
        return (W @ self.values) / (W.sum(axis=1)[:, None] + _NEIGHBORS)


def interpolant(sample: Sample, values: Array) -> RowMap:
    """A continuous function of x that equals `values` on the sample's rows.

    It is a regression, plus its residuals at the nearest rows.
    """
    trend = regression(sample, values)
    index, found = search_sample(sample, _NEIGHBORS)
    starts = found.lengths.cumsum() - found.lengths
    nearest = np.minimum.reduceat(np.where(found.distances > 0, found.distances, np.inf), starts)
    reach = float(np.median(nearest)) if np.isfinite(nearest).all() else 1.0
    residuals = InverseDistance(index, values - trend(sample.rows), reach)
    return WeightedSum([trend, residuals], np.ones(2))
