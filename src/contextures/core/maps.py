"""Fitted functions of a row. Every encoder and every predictor is a tree of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from contextures.runtime.registry import saved_as
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense


class RowMap(ABC):
    """A function from rows, shape (n, p), to float64 values, shape (n, d), one row at a time."""

    @abstractmethod
    def __call__(self, X: Matrix) -> Array: ...


@saved_as("Affine")
@dataclass(frozen=True, eq=False)
class Affine(RowMap):
    """inner(x) @ matrix + offset, where no `inner` stands for the row itself."""

    matrix: Array
    offset: Array
    inner: RowMap | None = None

    def __call__(self, X: Matrix) -> Array:
        values = X if self.inner is None else self.inner(X)
        spans = row_blocks(*values.shape)
        return np.concatenate(parallel(lambda at: values[at] @ self.matrix + self.offset, spans))


def affine(inner: RowMap | None, matrix: Array, offset: Array | None = None) -> Affine:
    """An `Affine` map after `inner`, folded into it if that is one too."""
    offset = np.zeros(matrix.shape[1]) if offset is None else offset
    if isinstance(inner, Affine):
        return Affine(inner.matrix @ matrix, inner.offset @ matrix + offset, inner.inner)
    return Affine(matrix, offset, inner)


@saved_as("Chain")
@dataclass(frozen=True, eq=False)
class Chain(RowMap):
    """then(first(x))."""

    first: RowMap
    then: RowMap

    def __call__(self, X: Matrix) -> Array:
        return self.then(self.first(X))


def after(first: RowMap | None, then: RowMap) -> RowMap:
    return then if first is None else Chain(first, then)


@saved_as("WeightedSum")
@dataclass(frozen=True, eq=False)
class WeightedSum(RowMap):
    parts: list[RowMap]
    weights: Array

    def __call__(self, X: Matrix) -> Array:
        return np.asarray(sum(w * f(X) for w, f in zip(self.weights, self.parts, strict=True)))


@saved_as("Joined")
@dataclass(frozen=True, eq=False)
class Joined(RowMap):
    """The parts side by side; None stands for the row itself."""

    parts: list[RowMap | None]

    def __call__(self, X: Matrix) -> Array:
        return np.hstack([dense(X) if f is None else f(X) for f in self.parts], dtype=np.float64)
