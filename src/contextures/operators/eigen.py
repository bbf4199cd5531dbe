"""The top eigenpairs of an operator: by a dense factorisation, or by filtered block iteration."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from contextures.core.linalg import inner, rows_at, tall_blocks, times
from contextures.core.operator import Operator
from contextures.runtime.progress import stage
from contextures.runtime.resources import current, parallel, parallel_sum, threaded_blas
from contextures.runtime.types import Array, DeviceArray, inverse_order

_MOST_DEGREE = 120
# A coarse round costs a small share of a full one, and a well-solved start spares a full one.
_COARSE_TOLERANCE = 0.05
_CROWDED = 0.02  # eigenvalues that are nearer to 1 than this get no further smoothing


@dataclass(frozen=True)
class Eigenpairs:
    """Eigenvalues in descending order, their vectors as columns, and ‖Mv − λv‖ for each."""

    values: Array
    vectors: Array
    residuals: Array
    converged: bool = True


def dense_eigenpairs(operator: Operator, count: int) -> Eigenpairs:
    return matrix_eigenpairs(operator.dense(), count)


def matrix_eigenpairs(M: Array, count: int) -> Eigenpairs:
    n = len(M)
    count = min(count, n)
    with threaded_blas(n):
        values, vectors = np.zeros(0), np.zeros((n, 0))
        if 8 * count < n:
            values, vectors = scipy.linalg.eigh(M, subset_by_index=[n - count, n - 1])
        if len(values) < count:  # LAPACK's subset can also come back short when values tie
            values, vectors = np.linalg.eigh(M)
        values, vectors = values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])
        residuals = np.linalg.norm(M @ vectors - vectors * values, axis=0)
    return Eigenpairs(values.astype(np.float64), vectors, residuals)


def block_width(count: int) -> int:
    """Spare vectors speed up convergence; multiples of 16 suit the sparse product."""
    return 16 * math.ceil((count + max(14, count // 4)) / 16)


def iterative_eigenpairs(
    operator: Operator,
    count: int,
    rng: np.random.Generator,
    tolerance: float = 1e-6,
    max_iter: int = 60,
    start: Array | None = None,
) -> Eigenpairs:
    """Chebyshev-filtered subspace iteration, which needs only products and resolves ties.

    A pair has converged when its residual is within `tolerance` of both its singular value and
    the spread of the block's eigenvalues, or near the limit of the precision.
    `start` may hold guesses as columns.
    """
    n, width = len(operator), block_width(count)
    if n <= 2 * width:
        return dense_eigenpairs(operator, count)
    if local := operator.reordered():
        twin, order = local
        guess = None if start is None else start[order]
        pairs = iterative_eigenpairs(twin, count, rng, tolerance, max_iter, guess)
        return replace(pairs, vectors=pairs.vectors[inverse_order(order)])

    backend, dtype = current().backend, operator.dtype
    epsilon = float(np.finfo(dtype).eps)
    V = _starting_block(operator, width, rng, start)
    with stage("Solving") as advance:
        for iteration in range(max_iter):
            values, V, W = _ritz_pairs(operator, V)
            residuals = _residuals(V, W, values)[:count]
            scale = np.minimum(np.sqrt(values[:count]), values[0] - values[-1])
            excess = float((residuals / (tolerance * scale + 1500 * epsilon)).max())
            advance()
            if excess <= 1 or iteration == max_iter - 1:
                break
            V = _filtered(operator, V, W, values, count, excess)
            del W  # which would be held through the next product
    return Eigenpairs(values[:count], backend.get(V)[:, :count], residuals, excess <= 1)


def _starting_block(
    operator: Operator, width: int, rng: np.random.Generator, start: Array | None
) -> DeviceArray:
    """The given guesses, or a coarser operator's eigenvectors, or noise."""
    backend, dtype = current().backend, operator.dtype
    if start is not None or not (coarse := _coarse_eigenpairs(operator, width, rng)):
        V = rng.random((len(operator), width), dtype=np.float32) - np.float32(0.5)
        if start is not None:
            V[:, : start.shape[1]] = start[:, :width]
        return backend.put(V, dtype)
    values, V = np.maximum(coarse[0], 0), backend.put(coarse[1])
    # Merging lowers every eigenvalue, so all below the coarse ones is safe to damp.
    # The steps between merged rows are rough, so a low cut removes them in few products.
    values[-1] = min(values[-1] ** 1.5, 0.975)
    # They matter more where eigenvalues crowd at 1, and a product here is cheaper than a round.
    roughness = 2 / max(1 - values[-2], _CROWDED)
    return _filtered(operator, V, operator.product(V), values, width - 1, roughness)


def _coarse_eigenpairs(
    operator: Operator, width: int, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """The eigenvalues of any coarser operator, and its vectors spread over the rows it merged."""
    if not (coarse := operator.coarsened(rng)):
        return None
    smaller, merged = coarse
    pairs = iterative_eigenpairs(smaller, width, rng, _COARSE_TOLERANCE, max_iter=8)
    V = rows_at((pairs.vectors / smaller.root).astype(operator.dtype), merged)
    root = operator.root.astype(operator.dtype)
    parallel(lambda at: np.multiply(V[at], root[at], out=V[at]), tall_blocks(len(V)))
    return pairs.values, V


def _ritz_pairs(operator: Operator, V: DeviceArray) -> tuple[Array, DeviceArray, DeviceArray]:
    """The best eigenvalues and vectors within V's span, and the operator times those vectors."""
    backend, dtype = current().backend, operator.dtype
    epsilon = float(np.finfo(dtype).eps)
    V = operator.centred(V, overwrite=True)
    for attempt in range(6):
        gram = inner(V, V)
        norms = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        sizes, axes = np.linalg.eigh(gram / norms / norms[:, None])
        basis = axes / norms[:, None] / np.sqrt(np.maximum(sizes, epsilon * sizes[-1]))
        if sizes[0] > 0.02 * sizes[-1] or attempt == 5:
            break
        V = operator.centred(times(V, backend.put(basis, dtype), overwrite=True), overwrite=True)
    W = operator.centred(operator.product(V), overwrite=True)
    values, vectors = np.linalg.eigh(basis.T @ inner(V, W) @ basis)
    rotation = backend.put(basis @ vectors[:, ::-1], dtype)
    W = times(W, rotation, overwrite=W is not V)
    return np.maximum(values[::-1], 0.0), times(V, rotation, overwrite=True), W


def _residuals(V: DeviceArray, W: DeviceArray, values: Array) -> Array:
    backend = current().backend
    scale = backend.put(values, backend.get(V[:1]).dtype)

    def squares(at: slice) -> Array:
        difference = W[at] - V[at] * scale
        return backend.get((difference * difference).sum(0)).astype(np.float64)

    return np.sqrt(parallel_sum(squares, tall_blocks(len(V))))


def _filtered(
    operator: Operator, V: DeviceArray, W: DeviceArray, values: Array, count: int, excess: float
) -> DeviceArray:
    """A Chebyshev polynomial of the operator times V, small on the unwanted [0, cut]."""
    epsilon = float(np.finfo(operator.dtype).eps)
    last = max(float(values[count - 1]), 100 * epsilon)
    cut = max(min(float(values[-1]), last * (1 - (2 / _MOST_DEGREE) ** 2)), last / 100)
    gain = math.acosh(2 * last / cut - 1)  # for each degree, on a log scale
    # An eigenvalue may be as large as 1. Its growth must not drown the block's last vectors.
    safe = -0.55 * math.log(epsilon) / math.acosh(2 / min(cut, 1 - 1e-9) - 1)
    wanted = math.log(2.5 * excess) / gain
    degree = max(1, min(math.ceil(wanted), round(safe), _MOST_DEGREE))

    def first_step(at: slice) -> None:
        W[at] *= 2 / cut
        W[at] -= V[at]

    parallel(first_step, tall_blocks(len(V)))
    for _ in range(degree - 1):
        V, W = W, operator.recur(W, V, 4 / cut, -2.0)
    return W
