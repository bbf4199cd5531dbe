"""Threaded products of tall matrices, on the current back end."""

import math
from typing import Any

import numpy as np

from contextures.runtime.loops import sparse_step
from contextures.runtime.resources import blocks, current, parallel, parallel_sum
from contextures.runtime.types import Array, DeviceArray, aligned_empty

# Rows are cut into this many blocks, within the bounds below. The count does not depend on the
# number of threads, so neither do the sums.
_BLOCKS = 8
_LEAST_BLOCK_ROWS = 512
_MOST_BLOCK_ROWS = 8192
_CACHED_ROWS = 2048  # NumPy copies a block that it is to overwrite, which should stay in the cache
_SPARSE_BLOCKS_PER_THREAD = 2


def tall_blocks(n: int) -> list[slice]:
    """Cut `n` rows into blocks for the host's threads. A device takes them as one block."""
    if not current().backend.on_host:
        return blocks(n, max(n, 1))
    size = min(math.ceil(n / _BLOCKS), _MOST_BLOCK_ROWS)
    return blocks(n, max(_LEAST_BLOCK_ROWS, size))


def inner(A: DeviceArray, B: DeviceArray) -> Array:
    """AᵀB on the host, summed over blocks in float64."""
    get = current().backend.get
    return parallel_sum(lambda at: get(A[at].T @ B[at]).astype(np.float64), tall_blocks(len(A)))


def times(A: DeviceArray, small: DeviceArray, overwrite: bool = False) -> DeviceArray:
    """A @ small. If `overwrite`, `small` is square and of A's type, and A may take the result."""
    if not isinstance(A, np.ndarray):
        return A @ small
    out = A if overwrite else np.empty((len(A), small.shape[1]), np.result_type(A, small))
    spans = blocks(len(A), _CACHED_ROWS) if overwrite else tall_blocks(len(A))
    parallel(lambda at: np.matmul(A[at], small, out=out[at]), spans)
    return out


def rows_at(A: Array, positions: Array) -> Array:
    """A[positions], for positions that are known to be in range."""
    out = aligned_empty((len(positions), A.shape[1]), A.dtype)
    parallel(lambda at: A.take(positions[at], 0, out[at], "clip"), tall_blocks(len(out)))
    return out


def sparse_times(
    matrix: Any,
    V: Array,
    out: Array | None = None,
    factors: tuple[float, float, float] = (1, 0, 0),
    also: Array | None = None,
) -> Array:
    """Return matrix @ V, for a CSR matrix.

    With `factors` (a, b, c), write a·matrix @ V + b·also + c·out into `out`, and return that.
    If c is 0, neither `also` nor `out` is read, so b must be 0 too.
    """
    V = np.ascontiguousarray(V)
    result = aligned_empty((matrix.shape[0], V.shape[1]), V.dtype) if out is None else out
    other = result if also is None else also
    starts = matrix.indptr.astype(np.int64, copy=False)
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    weights = matrix.data.astype(V.dtype, copy=False)
    scale = np.array(factors, V.dtype)

    def block(at: slice) -> None:
        span = starts[at.start : at.stop + 1]
        sparse_step(span, columns, weights, V, scale, other[at], result[at])

    size = math.ceil(len(result) / (_SPARSE_BLOCKS_PER_THREAD * current().threads))
    parallel(block, blocks(len(result), max(_LEAST_BLOCK_ROWS, size)))
    return result


def whitener(covariance: Array, floor: float = 1e-10) -> Array:
    """Return W such that WᵀCW = I for the covariance C, with the strongest direction first.

    Directions whose variance is below `floor` times the largest are left out.
    """
    values, vectors = np.linalg.eigh(covariance)
    keep = np.flatnonzero(values > floor * values.max(initial=1e-300))[::-1]
    return vectors[:, keep] / np.sqrt(values[keep])
