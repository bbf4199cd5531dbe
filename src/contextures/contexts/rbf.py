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
from contextures.runtime.resources import (
    backend_blocks,
    current,
    fits_on_backend,
    on_backend,
    parallel,
)
from contextures.runtime.types import Array, DeviceArray, Matrix
from contextures.store.registry import saved_as

_DEGREE_ROWS = 1000  # the degrees only guide the choice of landmarks, so rough ones will do
_ERROR_POWER = 8  # a sum of high powers stands in for a maximum, which `Sample.mean` cannot take
# These keep a second moment positive definite, so that it has a Cholesky factor.
_RELATIVE_JITTER = 1e-6
_ABSOLUTE_JITTER = 1e-30


@saved_as("RBF")
class RBF(Context):
    """A is a training row a, drawn in proportion to exp(−gamma·‖x − a‖²).

    Parameters
    ----------
    gamma : float, optional
        The scale of the squared distances. A larger one makes the association stronger. By
        default it is one over the rows' mean squared distance from their centre.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import RBF
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> weak = ContextEncoder(RBF(gamma=0.1), n_components=2, random_state=0).fit(X)
    >>> strong = ContextEncoder(RBF(gamma=1.0), n_components=2, random_state=0).fit(X)
    >>> strong.spectrum_.singular_values > weak.spectrum_.singular_values
    array([ True,  True])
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
    """Return `gamma` after checking it, or the default for this sample if it is None."""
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
        """Return P(a | x) for each row of `X` and each anchor, on the current back end."""
        if self.masks is None or self.mask_weights is None:
            return self.softmax(scaled_distances(X, self.anchors, -self.gamma, dtype), 1.0, dtype)
        total = 0
        for mask, weight in zip(self.masks, self.mask_weights, strict=True):
            logits = scaled_distances(X[:, mask], self.anchors[:, mask], -self.gamma, dtype)
            total += self.softmax(logits, float(weight), dtype)
        return total

    def softmax(self, block: DeviceArray, mass: float, dtype: Any) -> DeviceArray:
        """Turn the logits `block`, which is overwritten, into rows that each sum to `mass`."""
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
        spans = backend_blocks(X.shape[0], len(self.counts))
        with on_backend():
            parts = parallel(lambda at: backend.get(self.conditionals(X[at]) @ values), spans)
        return np.concatenate(parts)


def gaussian_transition(law: GaussianMean, sample: Sample) -> Operator:
    """Return the exact operator of the conditionals that `law` gives on the sample's rows."""
    shape = (len(sample), len(law.counts))
    keep = fits_on_backend(2.0 * shape[0] * shape[1] * np.dtype(sample.dtype).itemsize)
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

    def _times(self, matrix: Array) -> RowMap:
        denominator, numerators = np.hsplit(self.sums.coefficients, [1])
        sums = replace(self.sums, coefficients=np.hstack([denominator, numerators @ matrix]))
        return replace(self, sums=sums)


class _RatioFeatures(Features):
    """Features that are the values of a `KernelRatio`, computed in the precision `dtype`."""

    def __init__(self, ratio: KernelRatio, dtype: Any) -> None:
        super().__init__(ratio.sums.coefficients.shape[1] - 1)
        self.ratio = ratio
        self.dtype = dtype

    def __call__(self, rows: Matrix) -> Array:
        return self.ratio(rows, self.dtype)

    def combined(self, matrix: Array) -> RowMap:
        return self.ratio._times(matrix)


def _sketched(kernel: Gaussian, sample: Sample, sketcher: Sketcher) -> Operator:
    """The context with exp(−gamma·‖x − a‖²) replaced by f(x)·f(a), from three passes of sums.

    With the degree d(x) = E k(x, A) and e(a) = E[k(X, a)/d(X)], the dual kernel is
    f(x)ᵀ E[f fᵀ/e] f(x′) / (d(x) d(x′)). Rows of low degree carry the top singular functions,
    which is why the landmarks are drawn by error over degree and not uniformly.
    """
    dtype = sample.dtype
    floor = 1 / sample.n_inputs  # a training row's degree is at least its own weight
    pilot = sample.pilot()
    few = pilot.subset(np.arange(min(len(pilot), _DEGREE_ROWS)))
    rough_degrees = KernelSum(kernel, few.rows, few.weights[:, None])(pilot.rows, dtype)[:, 0]
    sketch = sketcher(kernel, pilot, 1 / (rough_degrees + pilot.weights))
    anchors = sketch.anchors
    m = len(sketch.matrix)

    def kernel_mean(divisor: Array | None) -> Array:
        """Return the coefficients of x ↦ E[k(x, A)/s(A)], given those of s, or None for s = 1."""

        def summary(rows: Matrix, weights: Array) -> Array:
            block = kernel(rows, anchors)
            if divisor is not None:
                weights = weights / np.maximum(block @ divisor, floor)
            return weights @ block

        return sketch.matrix @ (sample.mean(summary, 4 * m) @ sketch.matrix)

    degree = kernel_mean(None)  # the coefficients of d
    arrival = kernel_mean(degree)  # the coefficients of e
    features = KernelSum(kernel, anchors, np.column_stack([degree, arrival, sketch.matrix]))

    def second_moment(rows: Matrix, weights: Array) -> Array:
        """Return the sum of f fᵀ/e, flattened, and then that of a power of the rows' errors."""
        values = features(rows, dtype)
        d = np.maximum(values[:, 0], floor)
        e = np.maximum(values[:, 1], floor / d)
        F = values[:, 2:]
        missed = np.maximum(1 - np.einsum("ij,ij->i", F, F), 0) * floor / d
        F = F * np.sqrt(weights / e).astype(F.dtype)[:, None]
        return np.append(F.T @ F, weights @ missed.astype(np.float64) ** _ERROR_POWER)

    total = sample.mean(second_moment, m // 2)
    moment = total[:-1].reshape(m, m)
    root = np.linalg.cholesky(
        moment + _RELATIVE_JITTER * np.diag(moment.diagonal()) + _ABSOLUTE_JITTER * np.eye(m)
    )

    # This error covers all the rows, so it sees an outlier that the pilot did not hold.
    worst_row = (total[-1] / floor) ** (1 / _ERROR_POWER)
    sample.ledger.approximate = True
    sample.ledger.value_error = max(sample.ledger.value_error, sketch.error, min(worst_row, 1.0))

    sums = KernelSum(kernel, anchors, np.column_stack([degree, sketch.matrix @ root]))
    ratios = _RatioFeatures(KernelRatio(sums, floor), dtype)
    return FeatureOperator(ratios, sample, distribution=True)
