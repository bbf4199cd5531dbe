"""Data as an embedding with factors, for the diagnostics that study one as it is."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.nested import holds_lists_of_numbers
from contextures.data.columns.base import Conventions, Number, is_numeric, read_numbers
from contextures.data.columns.deciding import decide_columns
from contextures.data.columns.embedded import stacked_vectors
from contextures.data.columns.table import Table
from contextures.data.labels.reading import class_names
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.runtime.errors import InputError, counted, listing
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array, dense


def embedding_of(X: Any, path: Path, scale: bool | None) -> Array:
    """Return a matrix; or a table's columns z1, z2, …, or else its numbers. Scale only if asked."""
    if isinstance(X, Table):
        X = _numeric_part(X, path)
    elif not hasattr(X, "dtype") or X.dtype.kind not in "biuf":
        raise InputError(f"{path} holds no embeddings. Make some with embed or transform.")
    elif not isinstance(X, np.ndarray) or X.dtype.kind != "f":
        reserve(8.0 * np.prod(X.shape), "A dense copy of the rows", "use fewer rows")
        X = dense(X).astype(np.float32)
    X = X.reshape(len(X), -1)
    n_gapped = int(np.isnan(X.max(axis=1)).sum())
    if n_gapped:
        rows, hold = counted(n_gapped, "row"), "holds" if n_gapped == 1 else "hold"
        text = f"{rows} of {path.name} {hold} NaN, which took its column's mean."
        notify(Code.FILLED_GAPS, text)
    if scale or n_gapped:
        return dense(MatrixPreparation.fit(X, bool(scale))(X))
    return X


def read_factor(column: pd.Series, conventions: Conventions) -> Array:
    """Return numbers if every value is one, else text in its commonest spelling; None for a gap."""
    codes, text = cells.distinct_text(column)
    numbers = cells.parse_numbers(text, None if is_numeric(column) else conventions.decimal)
    filled = (text != "").to_numpy(bool)
    has_leading_zeros = text.str.fullmatch(cells.PADDED_CODE).any()
    if np.isnan(numbers[filled]).any() or has_leading_zeros:
        counts = np.bincount(codes, minlength=len(text))
        return class_names(text, counts, str(column.name))[codes]
    return np.array([_plainest(number) for number in numbers.tolist()], object)[codes]


def _plainest(number: float) -> float | int | None:
    if np.isnan(number):
        return None
    return int(number) if number.is_integer() else number


def columns_beside_embedding(X: Any) -> list[str]:
    """Return the names of the columns that `embedding_of` leaves out."""
    if not isinstance(X, Table):
        return []
    return [str(label) for label in X.without(_embedding_columns(X)).frame]


def _embedding_columns(table: Table) -> list[Any]:
    labels = list(table.frame.columns)
    used = [label for label in labels if re.fullmatch(r"z\d+", str(label))]
    lists = [label for label in labels if holds_lists_of_numbers(table.frame[label])]
    if not used and not lists:
        with holding():  # doubts about the columns that are left out do not matter
            kinds = decide_columns(table, scale=False)
        used = [
            label for label, kind in zip(labels, kinds, strict=True) if isinstance(kind, Number)
        ]
    return used or lists


def _numeric_part(table: Table, path: Path) -> Array:
    used = _embedding_columns(table)
    if not used:
        raise InputError(f"{path} has no columns of numbers. Make embeddings with embed first.")
    others = table.without(used).frame.columns
    if len(others):
        columns = counted(len(used), "column")
        text = f"The embedding is taken to be {columns}, without {listing(others)}."
        notify(Code.COLUMN_LEFT_OUT, text)
    X = np.column_stack([_values(table.frame[label], table.conventions) for label in used])
    n_gaps = int(np.isnan(X).sum())
    if n_gaps:
        text = f"{n_gaps:,} empty cells of the embedding took their column's mean."
        notify(Code.FILLED_GAPS, text)
    return dense(MatrixPreparation.fit(X, False)(X))


def _values(column: pd.Series, conventions: Conventions) -> Array:
    if holds_lists_of_numbers(column):
        return stacked_vectors(column)
    return read_numbers(column, conventions)
