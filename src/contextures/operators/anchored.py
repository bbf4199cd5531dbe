"""The operator of rows that are linked to anchors. One pass over the rows determines it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.core.linalg import sparse_times
from contextures.core.maps import RowMap
from contextures.core.operator import Extension, Operator
from contextures.core.sample import Sample
from contextures.operators.eigen import Eigenpairs, iterative_eigenpairs
from contextures.operators.features import FeatureOperator, Features
from contextures.runtime.resources import current, parallel, row_blocks
from contextures.runtime.types import Array, DeviceArray, Matrix

_TOLERANCE = 1e-3  # of the eigenvectors, which is far below what the anchors themselves cost
_BLOCK_WIDTH = 256  # as narrow as `row_blocks` allows, since the links of a block are few


class AnchoredOperator(FeatureOperator):
    """`links` gives P(anchor | row), and `expectation` turns values at the anchors into a map.

    The features are P(a | x)/√P(a). Their covariance is sparse but for the constant, and comes
    from `joint`, the chance that two draws for one row give each pair of anchors.
    """

    _is_exactly_white = True

    def __init__(
        self, links: Callable[[Matrix], Any], expectation: Callable[[Array], RowMap], sample: Sample
    ) -> None:
        def summary(rows: Matrix, weights: Array) -> Any:
            P = links(rows)
            return sp.csr_array(P.T @ (P * weights[:, None]))

        self.joint = sample.mean(summary, _BLOCK_WIDTH)
        self.marginal = self.joint.sum(axis=1)
        is_used = self.marginal > 0
        scales = np.divide(1, np.sqrt(self.marginal), np.zeros(len(is_used)), where=is_used)
        super().__init__(_ScaledLinks(links, expectation, scales), sample, distribution=True)
        self._between = sp.csr_array(self.joint * scales * scales[:, None])

    @cached_property
    def _eigenpairs(self) -> Eigenpairs:
        among_anchors = _Symmetric(self._between, self.marginal)
        rng = self.sample.rng("start")
        return iterative_eigenpairs(among_anchors, self.sample.dimension, rng, _TOLERANCE)

    def principal(self, count: int) -> Eigenpairs:
        return self._eigenpairs

    def _trace(self) -> float:
        return float(self._between.trace()) - 1


class _ScaledLinks(Features):
    def __init__(
        self, links: Callable[[Matrix], Any], expectation: Callable[[Array], RowMap], scales: Array
    ) -> None:
        super().__init__(len(scales))
        self.links, self.expectation, self.scales = links, expectation, scales

    def __call__(self, rows: Matrix) -> Matrix:
        return sp.csr_array(self.links(rows) * self.scales)

    def combined(self, matrix: Array) -> RowMap:
        return self.expectation(self.scales[:, None] * matrix)

    def extended(self, matrix: Array, sample: Sample) -> Extension:
        function = self.combined(matrix)
        values = np.empty((len(sample), matrix.shape[1]))

        def fill(at: slice) -> None:
            values[at] = function(sample.rows[at])

        parallel(fill, row_blocks(len(sample), _BLOCK_WIDTH))
        return function, values


class _Symmetric(Operator):
    """T*T on the anchors, which has the eigenvalues of TT*."""

    def __init__(self, matrix: Any, weights: Array) -> None:
        super().__init__(weights)
        self.matrix = current().backend.put_sparse(matrix)

    def product(self, V: DeviceArray) -> DeviceArray:
        return sparse_times(self.matrix, V) if current().backend.on_host else self.matrix @ V

    def extend(self, F: Array) -> Extension:
        raise NotImplementedError("Anchors are no rows, so nothing extends from them.")
