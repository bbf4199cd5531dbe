"""Threaded products of tall matrices, on the current back end."""

from typing import Any

import numpy as np

from contextures.runtime.compiled import sparse_step
from contextures.runtime.resources import blocks, current, parallel, parallel_sum
from contextures.runtime.types import Array, DeviceArray


def tall_blocks(n: int) -> list[slice]:
    return blocks(n, max(512, min(-(-n // 8), 8192)) if current().backend.on_host else max(n, 1))


def inner(A: DeviceArray, B: DeviceArray) -> Array:
    """AᵀB on the host, summed over blocks in float64."""
    get = current().backend.get
    return parallel_sum(lambda at: get(A[at].T @ B[at]).astype(np.float64), tall_blocks(len(A)))


def times(A: DeviceArray, small: DeviceArray) -> DeviceArray:
    """A @ small."""
    if not isinstance(A, np.ndarray):
        return A @ small
    out = np.empty((len(A), small.shape[1]), np.result_type(A, small))
    parallel(lambda at: np.matmul(A[at], small, out=out[at]), tall_blocks(len(A)))
    return out


def sparse_times(
    matrix: Any,
    V: Array,
    out: Array | None = None,
    factors: tuple[float, float, float] = (1, 0, 0),
    also: Array | None = None,
) -> Array:
    """matrix @ V; with `factors` (a, b, c), a·matrix @ V + b·also + c·out, written into `out`."""
    V = np.ascontiguousarray(V)
    result = np.empty((matrix.shape[0], V.shape[1]), V.dtype) if out is None else out
    other = result if also is None else also
    starts = matrix.indptr.astype(np.int64, copy=False)
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    weights, scale = matrix.data.astype(V.dtype, copy=False), np.array(factors, V.dtype)

    def block(at: slice) -> None:
        span = starts[at.start : at.stop + 1]
        sparse_step(span, columns, weights, V, scale, other[at], result[at])

    parallel(block, blocks(len(result), max(512, -(-len(result) // (2 * current().threads)))))
    return result


def whitener(covariance: Array, floor: float = 1e-10) -> Array:
    """W with WᵀCW = I, strongest direction first, without directions below `floor` of the top."""
    values, vectors = np.linalg.eigh(covariance)
    keep = np.flatnonzero(values > floor * values.max(initial=1e-300))[::-1]
    return vectors[:, keep] / np.sqrt(values[keep])
