"""Checking and whitening the embeddings that diagnostics are given."""

from typing import Any

import numpy as np

from contextures.core.linalg import whitener
from contextures.core.side import side_matrix
from contextures.data.in_memory import row_by_row
from contextures.runtime.errors import InputError, row_name
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

BLOCK_ROWS = 4096  # Rows handled at a time, so that a large embedding is never copied whole.
TINY = 1e-300  # Keeps a divisor, or the argument of a logarithm, above zero.


def embedding(Z: Any, what: str = "The embedding") -> Array:
    """Return `Z` as a float64 matrix of two rows or more. Errors call it `what`."""
    Z = side_matrix(Z, what).astype(np.float64, copy=False)
    if len(Z) < 2:
        raise InputError(f"{what} needs at least two rows.")
    return Z


def large_embedding(Z: Any, least_rows: int = 2) -> Array:
    """Check `Z` as `embedding` does, but neither convert nor copy a matrix of floats."""
    if not (isinstance(Z, np.ndarray) and Z.ndim == 2 and Z.dtype.kind == "f"):
        Z = side_matrix(Z, "The embedding").astype(np.float64)
    if len(Z) < least_rows:
        raise InputError("The embedding has too few rows.")
    for block in blocks(len(Z), BLOCK_ROWS):
        finite = np.isfinite(Z[block]).all(axis=1)
        if not finite.all():
            row = block.start + int(finite.argmin())
            raise InputError(f"The embedding has a gap or an infinite value in {row_name(row)}.")
    return Z


@row_by_row("A", "B")
def aligned(A: Any, B: Any) -> tuple[Array, Array]:
    """Return two embeddings as float64 matrices, and check that they have equally many rows."""
    A = embedding(A, "The first embedding")
    B = embedding(B, "The second embedding")
    if len(A) != len(B):
        raise InputError(
            f"The embeddings have {len(A):,} and {len(B):,} rows. They must describe the same rows."
        )
    return A, B


def _spread(Z: Array) -> Array:
    """Return each column's standard deviation, or infinity for a constant column."""
    return np.where(np.ptp(Z, axis=0) > 0, Z.std(axis=0), np.inf)


def standardised(Z: Array) -> Array:
    """Give each column mean 0 and variance 1. Constant columns become zero."""
    return (Z - Z.mean(axis=0)) / _spread(Z)


def whitening(Z: Array) -> Array:
    """Return W such that (Z − mean) @ W has unit covariance. Z's null space is left out."""
    spread = _spread(Z)
    standard = (Z - Z.mean(axis=0)) / spread
    return whitener(standard.T @ standard / len(Z)) / spread[:, None]


def whitened(Z: Array) -> Array:
    """Return `Z` centred and with unit covariance, in as many columns as its rank."""
    return (Z - Z.mean(axis=0)) @ whitening(Z)
