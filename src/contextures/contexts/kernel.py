"""Any positive semi-definite kernel as a context."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import KERNEL_PARAMS, pairwise_kernels

from contextures.contexts.rbf import resolved_gamma
from contextures.core.context import Context, Trait
from contextures.core.kernels import Gaussian, KernelFunction, KernelSum
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Extension, Operator, RowBlocks
from contextures.core.sample import Sample
from contextures.operators.eigen import iterative_eigenpairs
from contextures.operators.features import FeatureOperator, KernelFeatures
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.resources import current, fits_on_backend
from contextures.runtime.types import Array, DeviceArray, Matrix, dense
from contextures.store.registry import saved_as

_CHECKED_ROWS = 1000  # the check of definiteness takes time cubic in the rows
_CHECK_TOLERANCE = 1e-5  # a smaller relative asymmetry or negative eigenvalue counts as rounding
_SCALE_ROWS = 300  # the top eigenvalue only scales the sketch's error, so a rough one will do
# An error ε in an eigenvalue moves a small singular value by up to √ε, so the aim is tightened.
_SKETCH_TOLERANCE = 0.02
_ROUNDING_UNITS = 100  # a top eigenvalue within this many machine epsilons counts as zero
_TINY = 1e-300  # keeps a divisor positive

UserKernel = Callable[[Matrix, Matrix], Any]


@saved_as("Kernel")
class Kernel(Context):
    """A kernel that stands in for the dual kernel. Its contexture is kernel PCA.

    The kernel is centred and divided by its top eigenvalue, so τ does not apply to it.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        A name that scikit-learn's `pairwise_kernels` knows, a function of two matrices that
        returns the values of all pairs, or "precomputed". With "precomputed", `fit` takes the
        n × n kernel matrix, and `transform` takes the values between new rows and training rows.
    gamma : float, optional
        The scale of a named kernel. By default "rbf" takes it from the data as `RBF` does, and
        the others use one over the number of columns.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the named kernels that have one.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Kernel
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> encoder = ContextEncoder(Kernel("poly", degree=2), n_components=4, random_state=0)
    >>> encoder.fit_transform(X).shape
    (100, 4)
    """

    spec_name = "kernel"
    spec_aliases = {"name": "kernel"}

    def __init__(
        self,
        kernel: str | UserKernel = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def has(self, trait: Trait) -> bool:
        if self.kernel == "precomputed":
            return trait in (Trait.PAIRWISE, Trait.SIDE)
        return trait in (Trait.KERNEL, Trait.STREAMS)

    def operator(self, sample: Sample) -> Operator:
        function = self._function(sample)
        if not isinstance(function, Gaussian) and self.kernel != "linear":
            _check_definite(function, sample)
        return kernel_operator(function, sample)

    def _function(self, sample: Sample) -> KernelFunction:
        if callable(self.kernel):
            return CalledKernel(self.kernel)
        name = check_choice("kernel", self.kernel, [*sorted(KERNEL_PARAMS), "precomputed"])
        if name == "precomputed":
            if sample.rows.shape[0] != sample.rows.shape[1]:
                raise InputError(f"A precomputed kernel must be square, not {sample.rows.shape}.")
            return Precomputed()
        if name == "rbf":
            return Gaussian(resolved_gamma(self.gamma, sample))
        gamma = resolved_gamma(self.gamma or 1 / sample.rows.shape[1], sample)
        given = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        return NamedKernel(name, {key: given[key] for key in sorted(KERNEL_PARAMS[name])})


@saved_as("NamedKernel")
@dataclass(frozen=True)
class NamedKernel(KernelFunction):
    """One of scikit-learn's pairwise kernels."""

    name: str
    arguments: dict[str, float]

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        A = A.astype(np.float64)
        B = B.astype(np.float64)
        try:
            values = pairwise_kernels(A, B, self.name, **self.arguments)
        except ValueError as error:
            cause = f"The kernel {self.name} cannot take these rows: {error}"
            remedy = retry("Scaling makes values negative. To keep them as they are", scale=False)
            raise InputError(in_lines(cause, remedy)) from error
        return current().backend.put(values, dtype)


@saved_as("CalledKernel")
@dataclass(frozen=True)
class CalledKernel(KernelFunction):
    """A kernel that the user gave as a function, whose results are checked."""

    kernel: UserKernel

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        values = dense(self.kernel(A, B))
        if values.shape != (A.shape[0], B.shape[0]) or not np.isfinite(values).all():
            raise InputError(
                f"The kernel function was given {A.shape[0]} and {B.shape[0]} rows, and returned "
                f"shape {values.shape}. It must return a finite value for each pair of rows."
            )
        return current().backend.put(values.astype(dtype))


@saved_as("Precomputed")
@dataclass(frozen=True)
class Precomputed(KernelFunction):
    """Rows hold their kernel values with every training row, and anchors are column numbers."""

    def block(self, A: Matrix, B: Matrix, dtype: Any = np.float64) -> DeviceArray:
        return current().backend.put(dense(A[:, dense(B)]), dtype)

    def anchors(self, rows: Matrix, chosen: Array) -> Matrix:
        return chosen


def _centred_eigenvalues(K: Array) -> Array:
    """Return the eigenvalues of the centred kernel matrix, in ascending order."""
    return np.linalg.eigvalsh(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())


def _check_definite(kernel: KernelFunction, sample: Sample) -> None:
    """Refuse a kernel that is not symmetric and positive semi-definite on some random rows."""
    chosen = np.sort(sample.rng("definite").permutation(len(sample))[:_CHECKED_ROWS])
    K = kernel(sample.rows[chosen], kernel.anchors(sample.rows, chosen))
    size = np.abs(K).max()
    if np.abs(K - K.T).max() > _CHECK_TOLERANCE * size:
        raise InputError("The kernel is not symmetric: k(x, y) differs from k(y, x).")
    values = _centred_eigenvalues(K)
    if values[0] < -_CHECK_TOLERANCE * max(values[-1], size):
        raise InputError(
            f"The kernel is indefinite: its centred matrix has the eigenvalue {values[0]:.3g} "
            f"beside a largest of {values[-1]:.3g}. A context needs a positive semi-definite "
            "kernel; if these are distances, pass exp(−distance)."
        )


def kernel_operator(kernel: KernelFunction, sample: Sample) -> Operator:
    """Return the kernel's operator: on landmarks if the solver asks for them, and else exact."""
    if not sample.sketcher:
        return GramOperator(kernel, sample)
    pilot = sample if isinstance(kernel, Precomputed) else sample.pilot()
    spaced = np.arange(0, len(pilot), max(1, len(pilot) // _SCALE_ROWS))
    K = kernel(pilot.rows[spaced], kernel.anchors(pilot.rows, spaced))
    top = max(_centred_eigenvalues(K)[-1] / len(spaced), _TINY)
    importance = np.full(len(pilot), 1 / top)
    sketch = sample.sketcher(kernel, pilot, importance, tolerance=_SKETCH_TOLERANCE)
    kind = _LinearFeatures if _is_linear(kernel) else KernelFeatures
    features = kind(KernelSum(kernel, sketch.anchors, sketch.matrix), np.float64)
    sample.ledger.approximate = True
    sample.ledger.square_error = max(sample.ledger.square_error, sketch.error)
    return FeatureOperator(features, sample, distribution=False)


def _is_linear(kernel: KernelFunction) -> bool:
    return isinstance(kernel, NamedKernel) and kernel.name == "linear"


class _LinearFeatures(KernelFeatures):
    """Their combinations are weights on the columns, so the encoder need not hold the landmarks."""

    def combined(self, matrix: Array) -> RowMap:
        return affine(None, self.function.anchors.T @ (self.function.coefficients @ matrix))


class GramOperator(Operator):
    """A kernel's own matrix, centred and divided by its top eigenvalue."""

    distribution = False

    def __init__(self, kernel: KernelFunction, sample: Sample) -> None:
        super().__init__(sample.weights, sample.dtype)
        self.kernel = kernel
        self.rows = sample.rows
        self.anchors = kernel.anchors(self.rows, np.arange(len(sample)))
        self.linear = _is_linear(kernel)
        # Dividing by the trace first brings the eigenvalues under 1, as the eigensolver expects.
        trace = max(float(np.abs(kernel.diagonal(self.rows) @ self.weights)), _TINY)
        self.scale = trace
        top = iterative_eigenpairs(self, 1, sample.rng("scale")).values[0]
        self.scale = trace * top if top > _ROUNDING_UNITS * np.finfo(self.dtype).eps else np.inf

    @cached_property
    def _gram(self) -> RowBlocks:
        n = len(self)
        keep = fits_on_backend(2.0 * n * n * np.dtype(self.dtype).itemsize)
        return RowBlocks(
            (n, n), lambda at: self.kernel.block(self.rows[at], self.anchors, self.dtype), keep
        )

    def _times(self, V: DeviceArray) -> DeviceArray:
        backend = current().backend
        if self.linear and sp.issparse(self.rows):
            return backend.put(self.rows @ (self.rows.T @ backend.get(V)), self.dtype)
        return self._gram.dot(V)

    def product(self, V: DeviceArray) -> DeviceArray:
        return self._constant * self._times(self._constant * V) / float(self.scale)

    def extend(self, F: Array) -> Extension:
        backend = current().backend
        coefficients = self.weights[:, None] * F / self.scale
        coefficients -= self.weights[:, None] * coefficients.sum(axis=0)
        values = backend.get(self._times(backend.put(coefficients, self.dtype)))
        if self.linear:
            return affine(None, self.rows.T @ coefficients), values
        return KernelSum(self.kernel, self.anchors, coefficients), values

    def uncentred(self) -> Array:
        return self._gram.toarray() * (self.root / self.scale) * self.root.T
