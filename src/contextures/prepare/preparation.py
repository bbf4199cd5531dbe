"""From what the user passes to the matrix that contexts see."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from contextures.core.sample import Sample
from contextures.prepare.column_types import MARKED_NUMBERS, decide_column
from contextures.prepare.columns import Column, Conventions, Number, read_numbers, soft_clip
from contextures.prepare.sequences import Sequences
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, ContextureWarning, notify
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import blocks, reserve
from contextures.runtime.types import Array, Matrix, as_matrix, dense, working_dtype


class Preparation(ABC):
    #: For each feature, the number of the input column that it came from.
    sources: Array
    image_shape: tuple[int, ...] | None

    @property
    @abstractmethod
    def standardises(self) -> bool:
        """Whether the columns are taken as measurements in units of their own."""

    @abstractmethod
    def __call__(self, X: Any) -> Matrix: ...

    @abstractmethod
    def decisions(self) -> list[dict[str, Any]]:
        """What was done with each column, for the report."""

    def numbers(self, X: Any) -> Array:
        """The numeric columns as they are, for `column_sums`."""
        return X

    def with_sums(self, sums: Array, shift: Array) -> "Preparation":
        """This preparation, standardising by the `column_sums` of more rows."""
        return self

    def sample(self, X: Any, seed: int, merge: bool = True) -> Sample:
        layout = {"sources": self.sources, "image_shape": self.image_shape}
        return Sample.of(self(X), merge=merge, seed=seed, **layout)


def name_key(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def find_column(table: pd.DataFrame, name: str) -> Any:
    """The column called `name`, or else the only one that differs by case or spaces; or None."""
    for key in (str, name_key):
        found = [label for label in table.columns if key(label) == key(name)]
        if len(found) == 1:
            return found[0]
    return None


def _check_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Several columns are called {listing(set(names[names.duplicated()]))}.")


def conventions_of(table: pd.DataFrame) -> Conventions:
    return Conventions(**table.attrs.get("conventions", {}))


@saved_as("TablePreparation")
@dataclass(frozen=True, eq=False)
class TablePreparation(Preparation):
    columns: list[Column]
    single: bool = False
    image_shape = None

    @classmethod
    def fit(cls, table: pd.DataFrame, scale: bool) -> "TablePreparation":
        _check_distinct(table.columns.map(str))
        conventions = conventions_of(table)
        with warnings.catch_warnings(action="ignore", category=ContextureWarning):  # encoding warns
            columns = [decide_column(str(name), table[name], conventions, scale) for name in table]
        for column in (c for c in columns if c.note.startswith(MARKED_NUMBERS)):
            notify(
                Code.COLUMN_LEFT_OUT,
                f"{column.name!r} was left out. It holds {column.note}; make them plain numbers.",
            )
        width = sum(column.width for column in columns)
        if not width:
            reasons = "; ".join(f"{column.name!r}: {column.note}" for column in columns[:5])
            raise InputError(f"No column is left to learn from ({reasons or 'there are none'}).")
        return cls(columns, single=scale and width * len(table) > 2e7)

    @property
    def standardises(self) -> bool:
        return any(isinstance(c, Number) and c.spread is not None for c in self.columns)

    @property
    def sources(self) -> Array:  # type: ignore[override]
        return np.repeat(np.arange(len(self.columns)), [c.width for c in self.columns])

    def __call__(self, X: Any) -> Matrix:
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(dense(X), columns=[column.name for column in self.columns])
        used = [column for column in self.columns if column.width]
        labels = [c.name if c.name in X.columns else find_column(X, c.name) for c in used]
        if missing := [c.name for c, label in zip(used, labels, strict=True) if label is None]:
            raise InputError(
                f"The data lacks the column{'s' * (len(missing) > 1)} {listing(missing)}, which "
                f"the model was fitted on. It has {listing(X.columns, 12)}."
            )
        _check_distinct(X.columns[X.columns.isin(labels)])
        shape, dtype = (len(X), len(self.sources)), np.dtype("f4" if self.single else "f8")
        reserve(shape[0] * shape[1] * dtype.itemsize, "The table's features", "drop columns")
        out, start, conventions = np.empty(shape, dtype), 0, conventions_of(X)
        for column, label in zip(used, labels, strict=True):
            out[:, start : start + column.width] = column.encode(X[label], conventions)
            start += column.width
        return out

    def numbers(self, X: Any) -> Array:
        numeric = [X[c.name] for c in self.columns if isinstance(c, Number)]
        return np.column_stack([read_numbers(column, conventions_of(X)) for column in numeric])

    def with_sums(self, sums: Array, shift: Array) -> Preparation:
        moments, columns = zip(*_from_sums(sums, shift), strict=True), list(self.columns)
        for i, column in enumerate(columns):
            if isinstance(column, Number):
                centre, spread = map(float, next(moments))
                columns[i] = replace(column, centre=centre, spread=spread or 1.0)
        return replace(self, columns=columns)

    def decisions(self) -> list[dict[str, Any]]:
        return [
            {"column": c.name, "kind": c.kind, "features": c.width, "note": c.note}
            for c in self.columns
        ]


@saved_as("MatrixPreparation")
@dataclass(frozen=True, eq=False)
class MatrixPreparation(Preparation):
    """Gaps take their column's mean. With a `spread`, columns are standardised.

    Sparse columns are divided but not centred, which leaves all distances the same.
    """

    mean: Array
    spread: Array | None
    single: bool
    sparse: bool
    image_shape: tuple[int, ...] | None = None

    @classmethod
    def fit(
        cls, X: Matrix, scale: bool, image_shape: tuple[int, ...] | None = None
    ) -> "MatrixPreparation":
        mean, spread = column_moments(X if scale else X[:: 1 + X.shape[0] // 2048])
        single = working_dtype(X.dtype) == np.float32
        sparse = sp.issparse(X) and (X.shape[1] > 2000 or X.shape[0] * X.shape[1] > 5e7)
        return cls(
            mean, np.where(spread > 0, spread, 1) if scale else None, single, sparse, image_shape
        )

    @property
    def standardises(self) -> bool:
        return self.spread is not None

    @property
    def sources(self) -> Array:  # type: ignore[override]
        return np.arange(len(self.mean))

    def __call__(self, X: Any) -> Matrix:
        dtype = np.dtype("f4" if self.single else "f8")
        if self.sparse:
            X = as_matrix(sp.csr_array(X), dtype)
            X.data = _without_gaps(X.data, self.mean[X.indices])
            if self.spread is not None:
                X.data /= self.spread[X.indices].astype(dtype)
            return X
        if sp.issparse(X) or X.dtype != dtype or self.spread is not None:
            reserve(
                X.shape[0] * X.shape[1] * dtype.itemsize, "A copy of the rows", "use fewer rows"
            )
        X = _without_gaps(as_matrix(dense(X), dtype), self.mean)
        if self.spread is None:
            return X
        out = np.empty_like(X)
        for at in blocks(len(X), 1024):
            out[at] = soft_clip((X[at] - self.mean) / self.spread)
        return out

    def with_sums(self, sums: Array, shift: Array) -> Preparation:
        mean, spread = _from_sums(sums, shift)
        return replace(self, mean=mean, spread=np.where(spread > 0, spread, 1))

    def decisions(self) -> list[dict[str, Any]]:
        note = "as they are" if self.spread is None else "standardised"
        width = len(self.mean)
        return [{"column": f"all {width:,}", "kind": "number", "features": width, "note": note}]


def _without_gaps(values: Array, fill: Array) -> Array:
    with np.errstate(all="ignore"):
        flat = values.reshape(-1)
        if flat @ flat < np.finfo(values.dtype).max / 100:  # one fast pass finds all faults
            return values
    values = np.where(np.isnan(values), fill.astype(values.dtype), values)
    if np.abs(values).max() > np.sqrt(np.finfo(values.dtype).max) / 1e4:
        raise InputError(
            "The matrix holds infinity, or values too large to square. Rescale them, or replace "
            "them by NaN, which marks a gap."
        )
    return values


def column_moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean and standard deviation without its gaps; 0 for a constant column."""
    if sp.issparse(X):
        X = as_matrix(X, np.float64)
        X.data = np.nan_to_num(X.data, posinf=0, neginf=0)
        mean = X.mean(axis=0)
        return mean, np.sqrt(np.maximum(X.multiply(X).mean(axis=0) - mean**2, 0))
    shift = np.nan_to_num(np.fmax.reduce(X[:1024].astype(np.float64), axis=0), posinf=0, neginf=0)
    return _from_sums(column_sums(X, shift), shift)


def column_sums(X: Array, shift: Array) -> Array:
    """The count, sum and sum of squares of each column's finite values, less `shift`."""
    sums = np.zeros((3, X.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for at in blocks(len(X), 1024):
            block = X[at] - shift
            known = np.isfinite(block)
            block[~known] = 0
            sums += [known.sum(axis=0), block.sum(axis=0), np.einsum("ij,ij->j", block, block)]
    return sums


def _from_sums(sums: Array, shift: Array) -> tuple[Array, Array]:
    mean, square = sums[1:] / np.maximum(sums[0], 1)
    with np.errstate(over="ignore", invalid="ignore"):
        return shift + mean, np.sqrt(np.maximum(square - mean**2, 0))


def checked(X: Any, least_rows: int = 1) -> pd.DataFrame | Matrix:
    """A table or `Sequences` as it is, or a numeric matrix in which images are flattened."""
    if isinstance(X, Sequences):
        return X
    if isinstance(X, pd.DataFrame):
        if len(X) < least_rows:
            raise InputError(f"The table has {len(X)} rows, and at least {least_rows} are needed.")
        return X
    if isinstance(X, np.ndarray) and X.ndim > 2:
        X = X.reshape(len(X), -1)
    try:
        X = check_array(
            X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=least_rows
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    return sp.csr_array(X) if sp.issparse(X) else X


def fit_preparation(X: Any, scale: bool | None) -> tuple[Preparation, Any]:
    """Tables are scaled and matrices are not, unless `scale` says otherwise."""
    if isinstance(X, Sequences):
        from contextures.prepare.sequence_preparation import (
            fit_sequence_preparation,  # it builds on this
        )

        return fit_sequence_preparation(X, scale), X
    shape = X.shape[1:] if isinstance(X, np.ndarray) and X.ndim > 2 else None
    X = checked(X, least_rows=2)
    if isinstance(X, pd.DataFrame):
        return TablePreparation.fit(X, scale is None or bool(scale)), X
    return MatrixPreparation.fit(X, bool(scale), shape), X
