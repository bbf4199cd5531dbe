"""Data that a context holds beside the rows: edges, views, a teacher's embeddings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contextures.runtime.errors import InputError, row_name
from contextures.runtime.types import Array, dense
from contextures.store.registry import saved_as


@saved_as("FromFile")
@dataclass(frozen=True, eq=False)
class FromFile:
    """Side data that a SPEC named. A saved model keeps only the path."""

    path: str
    values: Any = field(default=None, repr=False, metadata={"saved": False})


def side_values(data: Any) -> Any:
    """Return the data itself, whether it was given directly or read from a file."""
    if not isinstance(data, FromFile):
        return data
    if data.values is None:
        raise InputError(f"A saved model does not hold {data.path}. Build the context again.")
    return data.values


def side_matrix(data: Any, what: str) -> Array:
    """`data` as a finite numeric array of shape (n, q)."""
    matrix = dense(side_values(data))
    if matrix.dtype.kind not in "biuf" or matrix.ndim == 0 or not matrix.size:
        raise InputError(f"{what} must be an array of numbers, with a row for each training row.")
    matrix = matrix.reshape(len(matrix), -1)
    faulty = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if len(faulty):
        raise InputError(f"{what} has NaN or infinite values, first in {row_name(faulty[0])}.")
    return matrix
