"""Array aliases, and the one conversion from a user's matrix to the one we compute on."""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Array | sp.csr_array
DeviceArray: TypeAlias = Any  # an array of the current back end

#: Up to this size, a float64 holds every whole number.
LARGEST_EXACT_INTEGER = 2**53
_CACHE_LINE = 64  # bytes


def working_dtype(dtype: Any) -> np.dtype[Any]:
    """float32 where it holds every value of `dtype` exactly, else float64."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def as_matrix(X: Any, dtype: Any = None) -> Matrix:
    """`X` as a C-ordered float array or a canonical CSR array, copied only when needed."""
    dtype = dtype or working_dtype(X.dtype)
    if not hasattr(X, "tocsr"):
        return np.ascontiguousarray(X, dtype=dtype)
    rows = sp.csr_array(X, dtype=dtype, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def dense(X: Matrix | sp.sparray) -> Array:
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def stack_rows(blocks: list[Matrix]) -> Matrix:
    if any(sp.issparse(block) for block in blocks):
        return sp.csr_array(sp.vstack([sp.csr_array(block) for block in blocks]))
    return np.concatenate([dense(block) for block in blocks])


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array that starts on a cache line, so that compiled loops read fewer lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def inverse_order(order: Array) -> Array:
    """Return where each number stands in `order`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order), dtype=order.dtype)
    return places


def squared_norms(X: Matrix) -> Array:
    if sp.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def inner_products(A: Matrix, B: Matrix) -> Array:
    """Return a·b for every row a of `A` and every row b of `B`."""
    products: Any = A @ B.T
    return dense(products)
