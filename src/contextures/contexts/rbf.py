"""The row-normalised Gaussian context."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from contextures.core.context import Context, Trait
from contextures.core.kernels import Gaussian, KernelSum, mean_squared_spread, scaled_distances
from contextures.core.maps import RowMap
from contextures.core.operator import Operator, RowBlocks
from contextures.core.sample import Sample, Sketcher
from contextures.operators.features import FeatureOperator, Features
from contextures.operators.transitions import DenseTransition
from contextures.runtime.checks import check_positive
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current, fits, parallel, row_blocks
from contextures.runtime.types import Array, DeviceArray, Matrix


@saved_as("RBF")
class RBF(Context):
    """A is a training row a, drawn in proportion to exp(−gamma·‖x − a‖²).

    Without `gamma`, it is one over the rows' mean squared distance from their centre.
    """

    spec_name = "rbf"
    strength = ("gamma", True)
    traits = frozenset({Trait.KERNEL, Trait.STREAMS})

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma

    def operator(self, sample: Sample) -> Operator:
        gamma = resolved_gamma(self.gamma, sample)
        if sample.sketcher:
            return _sketched(Gaussian(gamma), sample, sample.sketcher)
        law = GaussianMean(gamma, sample.rows, sample.counts, np.zeros((0, 0)))
        return gaussian_transition(law, sample)


def resolved_gamma(gamma: float | None, sample: Sample) -> float:
    if gamma is not None:
        return check_positive("gamma", gamma)
    pilot = sample.pilot()
    return 1 / mean_squared_spread(pilot.rows, pilot.counts)


@saved_as("GaussianMean")
@dataclass(frozen=True, eq=False)
class GaussianMean(RowMap):
    """The mean of `values` over `anchors`, weighted by `counts` and a Gaussian of the distance.

    With `masks`, shape (m, p), the conditionals on each mask's columns are averaged.
    """

    gamma: float
    anchors: Matrix
    counts: Array
    values: Array
    masks: Array | None = None
    mask_weights: Array | None = None

    def conditionals(self, X: Matrix, dtype: Any = np.float64) -> DeviceArray:
        if self.masks is None or self.mask_weights is None:
            return self.softmax(scaled_distances(X, self.anchors, -self.gamma, dtype), 1.0, dtype)
        total = 0
        for mask, weight in zip(self.masks, self.mask_weights, strict=True):
            logits = scaled_distances(X[:, mask], self.anchors[:, mask], -self.gamma, dtype)
            total += self.softmax(logits, float(weight), dtype)
        return total

    def softmax(self, block: DeviceArray, mass: float, dtype: Any) -> DeviceArray:
        backend = current().backend
        block -= backend.row_maxima(block)  # a far row still finds its nearest anchors
        block = backend.exp(block)
        if self.counts.max() > 1:
            block *= backend.put(self.counts, dtype)
        block *= mass / block.sum(1)[:, None]
        return block

    def __call__(self, X: Matrix) -> Array:
        backend = current().backend
        values = backend.put(self.values)
        spans = row_blocks(X.shape[0], len(self.counts))
        return np.concatenate(
            parallel(lambda at: backend.get(self.conditionals(X[at]) @ values), spans)
        )


def gaussian_transition(law: GaussianMean, sample: Sample) -> Operator:
    shape = (len(sample), len(law.counts))
    keep = fits(2.0 * shape[0] * shape[1] * np.dtype(sample.dtype).itemsize)
    distances = None
    if keep and law.masks is None and sample.shared.keeps_distances:
        compute = partial(scaled_distances, sample.rows, sample.rows, 1.0, sample.dtype)
        distances = sample.shared.once(("distances", sample.dtype), compute)

    def block(at: slice) -> DeviceArray:
        if distances is None:
            return law.conditionals(sample.rows[at], sample.dtype)
        return law.softmax(-law.gamma * distances[at], 1.0, sample.dtype)

    P = RowBlocks(shape, block, keep)
    return DenseTransition(P, sample.weights, lambda g: replace(law, values=g), sample.dtype)


@saved_as("KernelRatio")
@dataclass(frozen=True, eq=False)
class KernelRatio(RowMap):
    """The columns of `sums` after the first, divided by the first, which is at least `floor`."""

    sums: KernelSum
    floor: float

    def __call__(self, X: Matrix, dtype: Any = np.float64) -> Array:
        sums = self.sums(X, dtype)
        return sums[:, 1:] / np.maximum(sums[:, :1], self.floor)


class _RatioFeatures(Features):
    def __init__(self, ratio: KernelRatio, dtype: Any) -> None:
        super().__init__(ratio.sums.coefficients.shape[1] - 1)
        self.ratio, self.dtype = ratio, dtype

    def __call__(self, rows: Matrix) -> Array:
        return self.ratio(rows, self.dtype)

    def combined(self, matrix: Array) -> RowMap:
        old = self.ratio.sums.coefficients
        sums = replace(self.ratio.sums, coefficients=np.hstack([old[:, :1], old[:, 1:] @ matrix]))
        return replace(self.ratio, sums=sums)


def _sketched(kernel: Gaussian, sample: Sample, sketcher: Sketcher) -> Operator:
    """The context with exp(−gamma·‖x − a‖²) replaced by f(x)·f(a), from three passes of sums.

    With the degree d(x) = E k(x, A) and e(a) = E[k(X, a)/d(X)], the dual kernel is
    f(x)ᵀ E[f fᵀ/e] f(x′) / (d(x) d(x′)). Rows of low degree carry the top singular functions,
    which is why the landmarks are drawn by error over degree and not uniformly.
    """
    pilot, dtype, floor = sample.pilot(), sample.dtype, 1 / sample.n_inputs
    some = pilot.subset(np.arange(min(len(pilot), 1000)))
    degrees = KernelSum(kernel, some.rows, some.weights[:, None])(pilot.rows, dtype)[:, 0]
    sketch = sketcher(kernel, pilot, 1 / (degrees + pilot.weights))
    anchors, m = sketch.anchors, len(sketch.matrix)

    def towards(scale: Array | None) -> Array:
        """The coefficients of x ↦ E[k(x, A)/s(A)], where s has the coefficients `scale`."""

        def summary(rows: Matrix, weights: Array) -> Array:
            block = kernel(rows, anchors)
            return (
                weights if scale is None else weights / np.maximum(block @ scale, floor)
            ) @ block

        return sketch.matrix @ (sample.mean(summary, 4 * m) @ sketch.matrix)

    degree = towards(None)
    arrival = towards(degree)
    features = KernelSum(kernel, anchors, np.column_stack([degree, arrival, sketch.matrix]))

    def second_moment(rows: Matrix, weights: Array) -> Array:
        F = features(rows, dtype)
        d, e, F = np.maximum(F[:, 0], floor), F[:, 1], F[:, 2:]
        missed = np.maximum(1 - np.einsum("ij,ij->i", F, F), 0) * floor / d
        F = F * np.sqrt(weights / np.maximum(e, floor / d)).astype(F.dtype)[:, None]
        return np.append(F.T @ F, weights @ missed.astype(np.float64) ** 8)

    total = sample.mean(second_moment, m // 2)
    moment = total[:-1].reshape(m, m)
    root = np.linalg.cholesky(moment + 1e-6 * np.diag(moment.diagonal()) + 1e-30 * np.eye(m))
    worst_row = (total[-1] / floor) ** (1 / 8)  # sees an outlier that the pilot did not hold
    sample.ledger.approximate = True
    sample.ledger.value_error = max(sample.ledger.value_error, sketch.error, min(worst_row, 1.0))
    sums = KernelSum(kernel, anchors, np.column_stack([degree, sketch.matrix @ root]))
    return FeatureOperator(_RatioFeatures(KernelRatio(sums, floor), dtype), sample, True)
