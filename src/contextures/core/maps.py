"""Fitted functions of a row. Every encoder and every predictor is a tree of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense
from contextures.store.registry import saved_as


class RowMap(ABC):
    """A fitted function of a row.

    A subclass implements `__call__`. The result for a row must not depend on the other rows that
    are passed with it.
    """

    @abstractmethod
    def __call__(self, X: Matrix) -> Array:
        """Evaluate the function on each row.

        Parameters
        ----------
        X : ndarray or CSR array of shape (n, p)
            The rows.

        Returns
        -------
        ndarray of shape (n, d)
            The values, in float64.
        """

    def _times(self, matrix: Array) -> "RowMap":
        """Return this map times a matrix. One that stores values for each row multiplies those."""
        return affine(self, matrix)


@saved_as("Affine")
@dataclass(frozen=True, eq=False)
class Affine(RowMap):
    """The map inner(x) @ matrix + offset. Without `inner`, it is x @ matrix + offset."""

    matrix: Array
    offset: Array
    inner: RowMap | None = None

    def __call__(self, X: Matrix) -> Array:
        values = X if self.inner is None else self.inner(X)
        spans = row_blocks(*values.shape)
        return np.concatenate(parallel(lambda at: values[at] @ self.matrix + self.offset, spans))


def affine(inner: RowMap | None, matrix: Array, offset: Array | None = None) -> Affine:
    """Return an affine map of `inner`'s values. If `inner` is affine too, they become one map."""
    offset = np.zeros(matrix.shape[1]) if offset is None else offset
    if isinstance(inner, Affine):
        return Affine(inner.matrix @ matrix, inner.offset @ matrix + offset, inner.inner)
    return Affine(matrix, offset, inner)


def narrowed(function: RowMap) -> RowMap:
    """Return the same function, storing no more values for each training row than it puts out."""
    if not isinstance(function, Affine) or function.inner is None:
        return function
    n_inputs, n_outputs = function.matrix.shape
    if not 0 < n_outputs < n_inputs:
        return function
    sizes = np.abs(function.matrix).max(axis=0)  # these stay outside, as float32 may not hold them
    unit_matrix = function.matrix / np.where(sizes > 0, sizes, 1)
    return affine(function.inner._times(unit_matrix), np.diag(sizes), function.offset)


@saved_as("Chain")
@dataclass(frozen=True, eq=False)
class Chain(RowMap):
    """The map then(first(x))."""

    first: RowMap
    then: RowMap

    def __call__(self, X: Matrix) -> Array:
        return self.then(self.first(X))

    def _times(self, matrix: Array) -> RowMap:
        return Chain(self.first, self.then._times(matrix))


def after(first: RowMap | None, then: RowMap) -> RowMap:
    """Return the map that applies `then` after `first`, or `then` alone if `first` is None."""
    return then if first is None else Chain(first, then)


@saved_as("WeightedSum")
@dataclass(frozen=True, eq=False)
class WeightedSum(RowMap):
    """The sum of the parts' values, each times its weight."""

    parts: list[RowMap]
    weights: Array

    def __call__(self, X: Matrix) -> Array:
        terms = (weight * part(X) for weight, part in zip(self.weights, self.parts, strict=True))
        return np.asarray(sum(terms))

    def _times(self, matrix: Array) -> RowMap:
        return WeightedSum([part._times(matrix) for part in self.parts], self.weights)


@saved_as("Joined")
@dataclass(frozen=True, eq=False)
class Joined(RowMap):
    """The parts' values side by side. A part that is None stands for the row itself."""

    parts: list[RowMap | None]

    def __call__(self, X: Matrix) -> Array:
        columns = [dense(X) if part is None else part(X) for part in self.parts]
        return np.hstack(columns, dtype=np.float64)
