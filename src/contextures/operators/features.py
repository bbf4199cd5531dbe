"""The operator of a dual kernel that is an inner product of a few features."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import KernelSum
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Extension, Operator, low_rank_product
from contextures.core.sample import Sample
from contextures.operators.eigen import Eigenpairs, matrix_eigenpairs
from contextures.runtime.resources import current, reserve
from contextures.runtime.types import Array, DeviceArray, Matrix, dense


class Features:
    """The features f(x) of a `FeatureOperator`. In this class they are the row itself.

    A subclass gives other features by overriding `__call__` and `combined`.

    Parameters
    ----------
    width : int
        The number of features.
    """

    def __init__(self, width: int) -> None:
        self.width = width

    def __call__(self, rows: Matrix) -> Matrix:
        """Compute the features of some rows.

        Parameters
        ----------
        rows : ndarray or CSR array of shape (n, p)
            The rows.

        Returns
        -------
        ndarray or CSR array of shape (n, width)
            The features, in any precision that is good enough for their covariance.
        """
        return rows if sp.issparse(rows) else rows.astype(np.float64)

    def combined(self, matrix: Array) -> RowMap:
        """Return linear combinations of the features, as a function of the row.

        Parameters
        ----------
        matrix : ndarray of shape (width, d)
            The coefficients of each combination.

        Returns
        -------
        RowMap
            The map x ↦ f(x) @ matrix.
        """
        return affine(None, matrix)

    def extended(self, matrix: Array, sample: Sample) -> Extension:
        """Return linear combinations of the features, with their values on a sample.

        Parameters
        ----------
        matrix : ndarray of shape (width, d)
            The coefficients of each combination.
        sample : Sample
            The rows to evaluate them on.

        Returns
        -------
        function : RowMap
            The map x ↦ f(x) @ matrix.
        values : ndarray of shape (n, d)
            Its values on the sample's rows.
        """
        function = self.combined(matrix)
        return function, function(sample.rows)


class MappedFeatures(Features):
    """Features that a fitted function computes from the row.

    Parameters
    ----------
    function : RowMap
        The function, from rows of shape (n, p) to features of shape (n, width).
    width : int
        The number of features.
    """

    def __init__(self, function: RowMap, width: int) -> None:
        super().__init__(width)
        self.function = function

    def __call__(self, rows: Matrix) -> Array:
        return self.function(rows)

    def combined(self, matrix: Array) -> RowMap:
        return affine(self.function, matrix)


class KernelFeatures(Features):
    """Features that are sums of kernel values, computed in the precision `dtype`."""

    def __init__(self, function: KernelSum, dtype: type) -> None:
        super().__init__(function.coefficients.shape[1])
        self.function, self.dtype = function, dtype

    def __call__(self, rows: Matrix) -> Array:
        return self.function(rows, self.dtype)

    def combined(self, matrix: Array) -> RowMap:
        f = self.function
        return KernelSum(f.kernel, f.anchors, f.coefficients @ matrix)


def moments(features: Features, sample: Sample) -> tuple[Array, Array]:
    """The mean and covariance of `features`, from one pass over the rows."""
    width = features.width
    reserve(40.0 * width**2, f"The covariance of {width:,} features", "use fewer columns")
    first = features(sample.rows[:256])
    shift = np.zeros(width) if sp.issparse(first) else first.mean(axis=0)  # against cancellation

    def summary(rows: Matrix, weights: Array) -> Array:
        F = features(rows)
        root = np.sqrt(weights).astype(F.dtype)
        F = F * root[:, None] if sp.issparse(F) else (F - shift) * root[:, None]
        return np.vstack([root @ F, dense(F.T @ F)], dtype=np.float64)

    total = sample.mean(summary, width // 2)
    return shift + total[0], total[1:] - np.outer(total[0], total[0])


class FeatureOperator(Operator):
    """The operator of the dual kernel k_X(x, x′) = 1 + f̃(x)·f̃(x′), for centred features f̃.

    Parameters
    ----------
    features : Features
        The features, which need not be centred.
    sample : Sample
        The rows and their weights.
    distribution : bool
        Whether the features come from a conditional distribution. If not, the centred kernel is
        divided by its top eigenvalue.

    Attributes
    ----------
    scale : float
        What the centred kernel is divided by: 1 for a distribution, and else its top eigenvalue,
        or infinity if the features are constant.
    """

    #: Whether its principal components need no further pass over the rows to correct rounding.
    _is_exactly_white = False

    def __init__(self, features: Features, sample: Sample, distribution: bool) -> None:
        super().__init__(sample.weights, sample.dtype)
        self.features, self.sample, self.distribution = features, sample, distribution

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return moments(self.features, self.sample)

    @cached_property
    def _eigenpairs(self) -> Eigenpairs:
        return matrix_eigenpairs(self._moments[1], self.sample.dimension)

    @cached_property
    def scale(self) -> float:
        if self.distribution:
            return 1.0
        mean, top = self._moments[0], self._eigenpairs.values[0]
        return float(top) if top > 1e-24 * (mean @ mean) + 1e-300 else np.inf

    def principal(self, count: int) -> Eigenpairs:
        """Return the top eigenpairs in the space of features.

        Parameters
        ----------
        count : int
            The most eigenpairs to return.

        Returns
        -------
        Eigenpairs
            The eigenvalues divided by `scale`, their vectors of length `features.width`, and
            their residuals.
        """
        pairs = self._eigenpairs
        values, vectors = pairs.values[:count] / self.scale, pairs.vectors[:, :count]
        product = self._moments[1] @ vectors / self.scale
        return Eigenpairs(values, vectors, np.linalg.norm(product - vectors * values, axis=0))

    @cached_property
    def _factor(self) -> Array:
        """√p·f̃/√scale, shape (n, width)."""
        size = 12.0 * len(self) * self.features.width
        reserve(size, "Mixing this context", "use fewer rows, columns or landmarks")
        F = dense(self.features(self.sample.rows))
        F = F - (self.weights @ F).astype(F.dtype)
        F *= self.root / np.sqrt(self.scale)
        return F.astype(self.dtype, copy=False)

    @cached_property
    def _on_device(self) -> DeviceArray:
        return current().backend.put(self._factor)

    def product(self, V: DeviceArray) -> DeviceArray:
        return low_rank_product(self._on_device, V, self.dtype)

    def block_product(self, rows: Array) -> Callable[[DeviceArray], DeviceArray]:
        factor = self._on_device[rows]
        return lambda V: low_rank_product(factor, V, self.dtype)

    def extend(self, F: Array) -> Extension:
        matrix = self._factor.T @ (self.root * F).astype(self.dtype) / np.sqrt(self.scale)
        return self.features.extended(matrix.astype(np.float64), self.sample)

    def uncentred(self) -> Array:
        return self._factor @ self._factor.T

    def diagonal(self) -> Array:
        return (self._factor**2).sum(axis=1) / self.weights + 1

    def _trace(self) -> float:
        return float(self._moments[1].trace() / self.scale)
