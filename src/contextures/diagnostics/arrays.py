"""Checking and whitening the embeddings that diagnostics are given."""

from typing import Any

import numpy as np

from contextures.core.linalg import whitener
from contextures.core.side import side_matrix
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array


def embedding(Z: Any, what: str = "The embedding") -> Array:
    Z = side_matrix(Z, what).astype(np.float64, copy=False)
    if len(Z) < 2:
        raise InputError(f"{what} needs at least two rows.")
    return Z


def large_embedding(Z: Any, least_rows: int = 2) -> Array:
    """As `embedding`, but a matrix of floats keeps its type and is not copied."""
    if not (isinstance(Z, np.ndarray) and Z.ndim == 2 and Z.dtype.kind == "f"):
        Z = side_matrix(Z, "The embedding").astype(np.float64)
    if len(Z) < least_rows:
        raise InputError("The embedding has too few rows.")
    for at in blocks(len(Z), 4096):
        if not (finite := np.isfinite(Z[at]).all(axis=1)).all():
            row = at.start + int(finite.argmin()) + 1
            raise InputError(f"Row {row:,} of the embedding has a gap or an infinite value.")
    return Z


def aligned(A: Any, B: Any) -> tuple[Array, Array]:
    A, B = embedding(A, "The first embedding"), embedding(B, "The second embedding")
    if len(A) != len(B):
        raise InputError(
            f"The embeddings have {len(A):,} and {len(B):,} rows. They must describe the same rows."
        )
    return A, B


def whitening(Z: Array) -> Array:
    """W such that (Z − mean) @ W has unit covariance, without Z's null space."""
    spread = np.where(np.ptp(Z, axis=0) > 0, Z.std(axis=0), np.inf)
    standard = (Z - Z.mean(axis=0)) / spread
    return whitener(standard.T @ standard / len(Z)) / spread[:, None]


def whitened(Z: Array) -> Array:
    return (Z - Z.mean(axis=0)) @ whitening(Z)
